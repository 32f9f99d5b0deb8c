"""Requests for a first page that arrive together. They go straight to the application, so that
they do arrive together."""

import asyncio

import httpx
import pytest

import rankboard
from rankboard.server import create_app
from rankboard.stores.sqlite.store import SQLiteBoard
from tests.support.server import ADMIN_KEY, TOKEN_SECRET, WRITE_KEY, token


@pytest.fixture
def reads(monkeypatch):
    """For each page that the store has read, an event that lets the answer out."""
    gates, window = [], SQLiteBoard.read

    async def gated(*arguments, **options):
        found = await window(*arguments, **options)
        gates.append(gate := asyncio.Event())
        await gate.wait()
        return found

    monkeypatch.setattr(SQLiteBoard, "read", gated)
    return gates


def play(scenario, **settings):
    async def main():
        async with rankboard.connect_async(":memory:") as boards:
            board = await boards.create("b", **settings)
            await board.submit_many([{"player": "ana", "score": 2}, {"player": "bo", "score": 1}])
            app = create_app(
                boards, admin_key=ADMIN_KEY, write_key=WRITE_KEY, token_secret=TOKEN_SECRET
            )
            async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as http:

                def get(query="", key=None):
                    headers = {"Authorization": f"Bearer {key}"} if key else {}
                    url = f"http://localhost/leaderboards/b?{query}"
                    return asyncio.create_task(http.get(url, headers=headers))

                await asyncio.wait_for(scenario(board, get), 30)

    asyncio.run(main())


async def answers(requests, reads):
    while not all(request.done() for request in requests):
        for gate in reads:
            gate.set()
        await asyncio.sleep(0)
    return [request.result() for request in requests]


def players(reply):
    return [entry["player"] for entry in reply.json()["entries"]]


def test_equal_requests_share_one_read_and_others_do_not(reads):
    async def scenario(board, get):
        queries = ["", "page=1", "size=1", "size=1&page=2"] * 5
        replies = await answers([get(query) for query in queries], reads)
        assert list(map(players, replies)) == [["ana", "bo"], ["ana", "bo"], ["ana"], ["bo"]] * 5
        assert len(reads) == 1 + 1 + 5
        assert len({reply.headers["x-request-id"] for reply in replies}) == 20

    play(scenario)


def test_a_request_never_joins_a_read_that_has_begun(reads):
    async def scenario(board, get):
        early = get()
        while not reads:  # noqa: ASYNC110
            await asyncio.sleep(0)
        await board.submit("cy", 3)
        late = get()
        for _ in range(100):
            await asyncio.sleep(0)
        before, after = await answers([early, late], reads)
        assert (players(before), players(after)) == (["ana", "bo"], ["cy", "ana", "bo"])

    play(scenario)


def test_a_caller_who_leaves_takes_no_one_with_them(reads):
    async def scenario(board, get):
        first, second = get(), get()
        while not reads:  # noqa: ASYNC110
            await asyncio.sleep(0)
        first.cancel()
        assert players((await answers([second], reads))[0]) == ["ana", "bo"]

    play(scenario)


@pytest.mark.parametrize(
    ("setting", "statuses"),
    [("private", [200, 200, 200, 403, 401]), ("blind", [200, 403, 403, 403, 403])],
)
def test_rights_are_not_shared(reads, setting, statuses):
    async def scenario(board, get):
        keys = [ADMIN_KEY, WRITE_KEY, token("ana", boards=["b"]), token("ana", boards=["c"]), None]
        for order in (1, -1):
            replies = await answers([get(key=key) for key in keys[::order]], reads)
            assert [reply.status_code for reply in replies] == statuses[::order]

    play(scenario, **{setting: True})
