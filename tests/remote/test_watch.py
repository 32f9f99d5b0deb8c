import asyncio

import pytest

import rankboard
from rankboard import BoardNotFound, IncompatibleStore, InvalidInput, StoreUnavailable
from rankboard.boards.api.remote import watching
from tests.support import proxy as faults
from tests.support.checks import refused
from tests.support.server import ADMIN_KEY, serving


def run(url, scenario):
    async def main():
        async with asyncio.timeout(60), rankboard.connect_async(url, key=ADMIN_KEY) as boards:
            await scenario(boards, await boards.create("b", keep="sum"))

    asyncio.run(main())


def test_a_slow_reader_skips_to_the_latest(url):
    async def scenario(boards, board):
        slow, quick = board.watch(), board.watch()
        assert await anext(slow) == await anext(quick) == await board.view()
        for _ in range(5):
            await board.submit("ana", 1)
            await anext(quick)
        # It may not yet have received the last, but it has not kept the first.
        assert (await anext(slow)).top[0].score >= 4

    run(url, scenario)


def test_a_watch_ends_when_the_connection_is_closed(url):
    async def scenario(boards, board):
        views = board.watch()
        await anext(views)
        waiting = asyncio.ensure_future(anext(views, "ended"))
        await asyncio.sleep(0)
        await boards.close()
        assert await waiting == "ended"

    run(url, scenario)


def test_an_error_becomes_its_exception(url):
    async def scenario(boards, board):
        with refused(InvalidInput, "period"):
            await anext(board.watch(period="weekly"))
        views = board.watch()
        await anext(views)
        await boards.delete("b")
        with refused(BoardNotFound):
            await anext(views)

    run(url, scenario)


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        (faults.dropped, StoreUnavailable),
        (faults.answering(200, b"<html>", applied=False), IncompatibleStore),
        (lambda caller, ask: caller.recv(1), StoreUnavailable),
    ],
)
def test_a_watch_that_gets_no_first_view_fails(proxy, fault, kind, monkeypatch):
    monkeypatch.setattr(watching, "SILENCE_SECONDS", 0.5 if kind is StoreUnavailable else 30)

    async def scenario(boards, board):
        proxy.faults.append(fault)
        with refused(kind):
            await anext(board.watch())

    run(proxy.url, scenario)


def test_a_watch_waits_out_an_outage(proxy, direct):
    async def scenario(boards, board):
        views = board.watch()
        await anext(views)
        proxy.faults += [faults.dropped, faults.problem(503, "store_unavailable")]
        proxy.faults += [faults.answering(status, applied=False) for status in (502, 404)]
        proxy.cut()
        direct.get("b").submit("ana", 1)
        assert (await anext(views)).total == 1
        assert proxy.faults == []

    run(proxy.url, scenario)


def test_a_server_that_fails_is_no_outage(proxy):
    async def scenario(boards, board):
        views = board.watch()
        await anext(views)
        proxy.faults.append(faults.problem(500, "error"))
        proxy.cut()
        with refused(rankboard.StoreError):
            await anext(views)

    run(proxy.url, scenario)


def test_a_watch_outlasts_a_restart(path, direct):
    with serving(path, keys=True) as server:

        async def scenario(boards, board):
            views = board.watch()
            await anext(views)
            await asyncio.to_thread(server.stop)
            direct.get("b").submit("ana", 1)
            with serving(path, keys=True, port=server.port):
                assert (await anext(views)).total == 1

        run(server.url, scenario)
