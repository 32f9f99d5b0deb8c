"""Concurrent writes on an event loop share a commit, but not each other's fate."""

import asyncio
import threading
from contextlib import closing

import apsw
import pytest

import rankboard
from rankboard import InvalidScore, PlayerBanned, ScoreConflict, StoreCorrupt
from rankboard.stores.sqlite import async_link
from tests.support.checks import players, scores


@pytest.fixture
def run(store):
    """Runs a scenario on a `sum` board, then checks the store."""

    async def main(scenario):
        async with rankboard.connect_async(store.url) as boards:
            await scenario(boards, await boards.create("b", keep="sum"))
            assert (await boards.check("b")).ok

    return lambda scenario: asyncio.run(main(scenario))


class Commits:
    """Counts commits, and can hold them up."""

    def __init__(self, commit):
        self.count = 0
        self.reached, self.allowed = threading.Event(), threading.Event()
        self.allowed.set()
        self._commit = commit

    def __call__(self, *arguments):
        self.count += 1
        self.reached.set()
        assert self.allowed.wait(60)
        self._commit(*arguments)

    async def hold(self, write):
        """Start a write, and come back when it is about to commit."""
        self.reached.clear()
        self.allowed.clear()
        task = asyncio.ensure_future(write)
        assert await asyncio.to_thread(self.reached.wait, 60)
        return task


@pytest.fixture
def commits(monkeypatch):
    commits = Commits(async_link.commit)
    monkeypatch.setattr(async_link, "commit", commits)
    monkeypatch.setattr(async_link, "_GROUP_SECONDS", 60)
    return commits


def test_a_refused_write_spoils_no_other_in_its_commit(run, commits):
    async def scenario(boards, board):
        await board.ban("cheat")
        commits.count = 0
        half_good = [{"player": "half", "score": 1}, {"player": "cheat", "score": 1}]
        results = await asyncio.gather(
            board.submit("ana", 2**63 - 1),
            board.submit("ana", 1),
            board.submit("bo", 5, idempotency_key="k"),
            board.submit_many(half_good),
            board.submit("bo", 5, if_score=4),
            board.submit("bo", 5, idempotency_key="k"),
            board.submit("bo", 5, if_score=5),
            return_exceptions=True,
        )
        failed = {n: type(r) for n, r in enumerate(results) if isinstance(r, Exception)}
        assert failed == {1: InvalidScore, 3: PlayerBanned, 4: ScoreConflict}
        assert (commits.count, results[5].replayed) == (1, True)
        assert scores(await board.top()) == [("ana", 2**63 - 1), ("bo", 10)]

    run(scenario)


def test_a_write_that_fails_halfway_makes_no_other_count_twice(run, store, commits):
    async def scenario(boards, board):
        damaged = await boards.create("damaged")
        await damaged.submit("cy", 1)
        with closing(apsw.Connection(store.url)) as db:
            db.execute("DELETE FROM blocks")
        writes = board.submit("ana", 1), damaged.submit("cy", 2), board.submit("ana", 10)
        first, failure, last = await asyncio.gather(*writes, return_exceptions=True)
        assert (first.entry.score, type(failure), last.entry.score) == (1, StoreCorrupt, 11)
        assert (await board.view()).attempts == 2

    run(scenario)


def test_a_board_deleted_and_swept_inside_a_group_harms_no_other(run, commits):
    async def scenario(boards, board):
        doomed = await boards.create("doomed")
        await boards.create("gone")
        await asyncio.gather(
            doomed.submit("bo", 1),
            boards.delete("gone"),
            boards.delete("doomed"),
            boards.tidy(),
            board.submit("ana", 1),
        )
        assert scores(await board.top()) == [("ana", 1)]
        assert [info.name for info in await boards.list()] == ["b"]

    run(scenario)


def test_a_write_is_neither_seen_nor_acknowledged_before_its_commit(run, commits):
    async def scenario(boards, board):
        write = await commits.hold(board.submit("ana", 1))
        assert (await board.entry("ana"), write.done()) == (None, False)
        commits.allowed.set()
        assert (await write).entry == await board.entry("ana")

    run(scenario)


def test_a_cancelled_write_is_dropped_if_waiting_and_whole_if_committing(run, commits):
    async def scenario(boards, board):
        committing = await commits.hold(board.submit("committing", 3))
        waiting, patient = (asyncio.create_task(board.submit(p, 1)) for p in ("waiting", "patient"))
        await asyncio.sleep(0)
        committing.cancel()
        waiting.cancel()
        commits.allowed.set()
        assert (await patient).entry.rank == 2
        assert committing.cancelled()
        assert waiting.cancelled()
        assert players(await board.top()) == ["committing", "patient"]

    run(scenario)


def test_a_write_cancelled_behind_another_programs_lock_leaves_the_way_clear(run, store):
    async def scenario(boards, board):
        with closing(apsw.Connection(store.url)) as other:
            other.execute("BEGIN IMMEDIATE")
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(board.submit("ana", 1), 0.02)
        await board.submit("bo", 1)
        assert players(await board.top()) == ["bo"]

    run(scenario)


def test_a_reply_is_not_final_while_a_score_that_got_in_is_committing(store, clock, commits):
    async def main():
        async with rankboard.connect_async(store.url, clock=clock) as boards:
            board = await boards.create("b", closes_at="2025-03-05T12:00:01Z")
            write = await commits.hold(board.submit("ana", 1))
            clock.advance(seconds=1)
            assert not (await board.top()).final
            commits.allowed.set()
            entry, page = (await write).entry, await board.top()
            assert (page.final, page.entries) == (True, [entry])

    asyncio.run(main())


@pytest.mark.parametrize("in_memory", [False, True])
def test_closing_finishes_the_writes_that_were_accepted(store, in_memory):
    async def main():
        boards = await rankboard.connect_async(":memory:" if in_memory else store.url)
        board = await boards.create("b", keep="sum")
        writes = [asyncio.create_task(board.submit("ana", 1)) for _ in range(200)]
        await asyncio.sleep(0)
        await boards.close()
        return [result.entry.score for result in await asyncio.gather(*writes)]

    assert asyncio.run(main()) == list(range(1, 201))
