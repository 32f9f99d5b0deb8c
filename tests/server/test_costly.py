"""The costliest legal requests hold the event loop for a bounded amount of work."""

import asyncio

import httpx
import msgspec

import rankboard
from rankboard.server import create_app
from tests.support.work import longest_turn

HEAVY = {"a": [[]] * 1300}


def test_a_page_of_metadata_is_sent_without_being_decoded(monkeypatch):
    async def main():
        async with rankboard.connect_async(":memory:") as boards:
            board = await boards.create("b")
            await board.submit_many(rankboard.Submission(n, n, metadata=HEAVY) for n in range(20))
            transport = httpx.ASGITransport(create_app(boards))
            async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as http:
                await http.get("/leaderboards/b/settings")
                monkeypatch.delattr(msgspec.json, "decode")
                return (await http.get("/leaderboards/b")).json()["entries"]

    assert [entry["metadata"] for entry in asyncio.run(main())] == [HEAVY] * 20


def test_a_long_list_with_metadata_is_checked_over_many_turns():
    async def turn(count):
        async with rankboard.connect_async(":memory:") as boards:
            items = [rankboard.Submission(n, n, metadata=HEAVY) for n in range(count)]
            return await longest_turn((await boards.create("b")).submit_many(items))

    assert asyncio.run(turn(100)) < 2 * asyncio.run(turn(10))
