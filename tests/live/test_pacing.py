"""A crowd's reads share one pace. These tests count reads, and hold on a machine of any speed."""

import asyncio
import time
from contextlib import ExitStack

import pytest

import rankboard
from rankboard.boards.core.access import OWNER
from rankboard.boards.views.overview import GetView

CROWD = 400


class Scene:
    def __init__(self, boards, leaving):
        self.boards = boards
        self.leaving = leaving
        self.reads = []  # the player of each, in order

    def viewer(self, board, player):
        return self.boards._backend.hub.viewer(GetView(board.name, 3, player, 1), OWNER)

    async def crowd(self, board, size=CROWD):
        """Viewers who each name their own player, and are all up to date."""
        viewers = [self.leaving.enter_context(self.viewer(board, n)) for n in range(size)]
        await board.submit("first", 1)
        await all_see(viewers, 1)
        await asyncio.sleep(0.3)  # for each feed's own rest to end
        self.reads.clear()
        return viewers

    async def until_read(self, count):
        while len(self.reads) < count:  # noqa: ASYNC110
            await asyncio.sleep(0)


async def all_see(viewers, attempts):
    for viewer in viewers:
        while (await anext(viewer)).view.attempts < attempts:
            pass


@pytest.fixture
def run(monkeypatch, clock):
    async def main(scenario):
        async with asyncio.timeout(60), rankboard.connect_async(":memory:", clock=clock) as boards:
            with ExitStack() as leaving:
                scene, view = Scene(boards, leaving), GetView.on

                def counted(request, *arguments):
                    scene.reads.append(request.player and request.player.encode())
                    return view(request, *arguments)

                monkeypatch.setattr(GetView, "on", counted)
                await scenario(scene, await boards.create("b", periods=["daily"]))

    return lambda scenario: asyncio.run(main(scenario))


def test_a_crowd_with_their_own_players_does_not_hold_up_writes(run):
    @run
    async def _(scene, board):
        viewers, behind = await scene.crowd(board), []
        while len(scene.reads) < 2 * CROWD:
            before = len(scene.reads)
            await board.submit("ana", len(behind))
            behind.append(len(scene.reads) - before)
        assert max(behind) < CROWD / 8
        assert len(set(scene.reads[:CROWD])) == CROWD  # nobody has a second turn before that
        await all_see(viewers, len(behind) + 1)


def test_a_crowd_rests_for_longer_than_it_works(run, monkeypatch):
    @run
    async def _(scene, board):
        viewers, cost = await scene.crowd(board, 100), 0.002
        monkeypatch.setattr(time, "thread_time", lambda: 1 + cost * len(scene.reads))
        started = time.monotonic()
        await board.submit("ana", 1)
        await all_see(viewers, 2)
        assert time.monotonic() - started > 2 * cost * len(viewers)


def test_a_newcomer_and_another_board_do_not_queue_behind_a_crowd(run):
    @run
    async def _(scene, board):
        small = await scene.boards.create("small")
        with scene.viewer(small, "lone") as lone:
            await anext(lone)
            await scene.crowd(board)
            await board.submit("ana", 1)
            await scene.until_read(1)
            last = max((n for n in range(CROWD) if b"%d" % n not in scene.reads), default=0)
            lone.refresh()
            with scene.viewer(board, "new") as new, scene.viewer(board, last) as sharing:
                await asyncio.gather(anext(lone), anext(new), anext(sharing))
                assert len(scene.reads) < CROWD / 4


@pytest.mark.parametrize("trick", ["reconnecting", "refreshing"])
def test_no_viewer_gets_round_the_pace(run, trick):
    @run
    async def _(scene, board):
        async def pester(player):
            while True:
                with scene.viewer(board, player) as viewer:
                    await anext(viewer)
                    while trick == "refreshing":
                        viewer.refresh()
                        await anext(viewer)

        patient = await scene.crowd(board, 100)
        pests = [asyncio.create_task(pester(f"pest{n}")) for n in range(200)]
        await board.submit("ana", 1)
        catching_up, in_one_pass = asyncio.create_task(all_see(patient, 2)), []
        while not catching_up.done():
            before = len(scene.reads)
            await asyncio.sleep(0)
            in_one_pass.append(len(scene.reads) - before)
        for pest in pests:
            pest.cancel()
        await asyncio.wait(pests)
        assert max(in_one_pass) < 50


def test_reads_that_wait_for_the_store_hold_up_no_others(run, monkeypatch):
    @run
    async def _(scene, board):
        viewers, view, waiting = await scene.crowd(board, 100), GetView.on, asyncio.Barrier(100)

        async def once_all_have_asked(*arguments):
            await waiting.wait()
            return await view(*arguments)

        monkeypatch.setattr(GetView, "on", once_all_have_asked)
        await board.submit("ana", 1)
        await all_see(viewers, 2)


def test_idle_feeds_cost_nothing_and_still_notice_a_reset(run, clock, monkeypatch):
    @run
    async def _(scene, board):
        viewers, session, looks = await scene.crowd(board, 100), scene.boards._backend._session, []
        read_clock = session.clock
        monkeypatch.setattr(session, "clock", lambda: looks.append(1) or read_clock())
        await asyncio.sleep(1.2)
        assert scene.reads == []
        assert len(looks) < 20
        clock.advance(days=1)
        for viewer in viewers:
            assert (await anext(viewer)).view.total == 0
