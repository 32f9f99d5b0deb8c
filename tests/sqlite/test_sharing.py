"""Threads and processes on one file: races, fairness, forks and crashes."""

import asyncio
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import apsw
import pytest

import rankboard
from rankboard import StoreUnavailable
from rankboard.model.stepping import loop_is_ours
from rankboard.stores.sql import tree
from rankboard.stores.sql.writer import Writer
from rankboard.stores.sqlite import database
from tests.support import sqlite_work
from tests.support.checks import pages, players, refused, scores
from tests.support.processes import in_processes, in_threads


def test_many_processes_can_open_a_new_file_at_once(tmp_path):
    paths = [tmp_path / f"{number}.db" for number in range(20)]
    in_processes(sqlite_work.open_new_files, [(paths, face) for face in ("blocking", "async") * 3])
    for path in paths:
        with rankboard.connect(path) as boards:
            assert scores(boards.get("b").top()) == [("ana", 6)]


@pytest.mark.parametrize("where", ["one connection", "one each", ":memory:"])
def test_racing_threads_lose_nothing_and_never_see_half_a_list(store, monkeypatch, where):
    monkeypatch.setattr(tree, "CAPACITY", 4)
    with rankboard.connect(where if where == ":memory:" else store.url) as boards:
        shared = boards.create("b", keep="sum", ties="dense")

        def trade(board, me):
            for turn in range(40):
                board.submit_many([{"player": me, "score": me}, {"player": -turn, "score": -me}])
                page = board.top(100)
                assert (sum(entry.score for entry in page), page.total) == (0, len(page))

        def work(me):
            if where != "one each":
                return trade(shared, me)
            with rankboard.connect(store.url) as own:
                return trade(own.get("b"), me)

        in_threads(work, range(1, 7))
        assert scores(shared.top(6)) == [(str(me), 40 * me) for me in range(6, 0, -1)]
        assert boards.check().ok


# Were the lock unfair, a writer would wait for all the turns of another.
TURNS = 40


def test_no_process_starves(store):
    with rankboard.connect(store.url) as boards:
        board = boards.create("b", keep="sum")
        work = [(store.url, TURNS)] * 2
        assert max(in_processes(sqlite_work.take_turns_in_a_process, work)) < TURNS // 2
        assert board.entry("turns").score == 2 * TURNS


def test_no_thread_starves(store, monkeypatch):
    monkeypatch.setattr(Writer, "submit", sqlite_work.slowed(Writer.submit))
    with rankboard.connect(store.url) as boards:
        board = boards.create("b", keep="sum")
        waits = in_threads(lambda turns: sqlite_work.take_turns(board, turns), [TURNS] * 3)
    assert max(waits) < TURNS // 2


def test_a_writer_gives_up_on_a_lock_that_is_never_freed(boards, connect, store, monkeypatch):
    board = boards.create("b")
    monkeypatch.setattr(database, "BUSY_SECONDS", 0.05)
    with closing(apsw.Connection(store.url)) as stuck:
        stuck.execute("BEGIN IMMEDIATE")
        with refused(StoreUnavailable, match="locked"):
            board.submit("ana", 1)
        assert board.top().total == 0
    connect().get("b").submit("bo", 1)  # no place in the queue was left taken
    board.submit("cy", 1)
    assert players(board.top()) == ["bo", "cy"]


def test_a_read_of_a_finished_period_waits_for_no_writer(
    boards, connect, store, clock, monkeypatch
):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0.05)  # so that waiting is an error
    board, other = boards.create("b", periods=["daily"]), boards.create("other")
    board.submit("ana", 1)
    clock.set("2025-03-06T00:00:00.5Z")

    def final_behind_a_writer(name, **where):
        with closing(apsw.Connection(store.url)) as writer:
            writer.execute("BEGIN IMMEDIATE")
            return connect().get(name).top(**where).final

    assert not final_behind_a_writer("b", ago=1)  # who may have read the clock before midnight
    assert board.top(ago=1).final
    other.submit("bo", 1)
    assert final_behind_a_writer("b", ago=1)
    clock.advance(seconds=0.25)
    other.close()
    assert final_behind_a_writer("other")


def test_a_loop_that_is_busy_while_next_in_line_stops_no_other_writer(store, monkeypatch):
    monkeypatch.setattr(database, "BUSY_SECONDS", 5)

    async def main(others):
        async with rankboard.connect_async(store.url) as boards:
            board = await boards.create("b", keep="sum")
            with closing(apsw.Connection(store.url)) as first:
                first.execute("BEGIN IMMEDIATE")
                waiting = asyncio.create_task(board.submit("ana", 10))
                await asyncio.sleep(0.01)
            # The loop gets no turn until this returns.
            assert others.get("b").submit("ana", 1).entry.score == 1
            assert (await waiting).entry.score == 11

    with rankboard.connect(store.url) as others:
        asyncio.run(main(others))


def test_a_loop_that_is_always_busy_still_gets_its_turn(store, monkeypatch):
    monkeypatch.setattr(Writer, "submit", sqlite_work.slowed(Writer.submit))
    stop = threading.Event()

    def write_back_to_back(board):
        while not stop.is_set():
            board.submit("other", 1)

    async def main():
        async with rankboard.connect_async(store.url) as boards:
            board = await boards.get("b")
            for _ in range(5):
                write = asyncio.create_task(board.submit("ana", 1))
                while not write.done():
                    time.sleep(0.15)  # noqa: ASYNC251
                    await asyncio.sleep(0)
            return write.result().entry.score

    with rankboard.connect(store.url) as others, ThreadPoolExecutor(1) as pool:
        pool.submit(write_back_to_back, others.create("b", keep="sum"))
        try:
            assert asyncio.run(main()) == 5
        finally:
            stop.set()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_connection_survives_forks_in_the_middle_of_writes(store):
    ((codes, writes),) = in_processes(sqlite_work.fork_while_threads_write, [(store.url, 10)])
    assert codes == [0] * 10
    with rankboard.connect(store.url) as boards:
        assert dict(scores(boards.get("b").top())) == {"parent": writes, "child": 10}
        assert boards.check().ok


def test_every_acknowledged_write_survives_a_kill(store, face, pytestconfig):
    with rankboard.connect(store.url) as boards:
        boards.create("b", ties="dense")
    acknowledged = set()
    # The last runs for long enough that the log is folded into the file on the way.
    for writes in (1, 30, 77, 400):
        command = [sys.executable, "-m", sqlite_work.__name__, store.url, face, str(writes)]
        with subprocess.Popen(
            command, cwd=pytestconfig.rootpath, stdout=subprocess.PIPE, text=True
        ) as writer:
            try:
                lines = [writer.stdout.readline() for _ in range(writes)]
            finally:
                writer.kill()
            acknowledged |= {line[:-1] for line in [*lines, *writer.stdout] if line[-1:] == "\n"}

        with rankboard.connect(store.url) as boards:
            held = {e.player for page in pages(boards.get("b").page, size=1000) for e in page}
            games = {player[:-2] for player in held}
            assert len(acknowledged) >= writes
            assert acknowledged <= games
            assert len(held) == 2 * len(games)
            assert boards.check().ok


@pytest.mark.parametrize("writer", ["the same connection", "another", ":memory:"])
def test_a_reader_that_keeps_branches_sees_each_commit(store, monkeypatch, writer):
    monkeypatch.setattr(tree, "CAPACITY", 4)
    url = writer if writer == ":memory:" else store.url
    with rankboard.connect(url) as boards, rankboard.connect(url) as others:
        read = boards.create("b")
        written = others.get("b") if writer == "another" else read
        written.submit("last", 0)
        for ahead in range(1, 60):
            assert read.entry("last").rank == read.entry("last").rank == ahead
            written.submit(ahead, ahead, name="named" if ahead == 30 else None)
        assert [entry.name for entry in read.top(60) if entry.name] == ["named"]


def test_a_writer_that_keeps_branches_sees_other_writers_and_forgets_a_rollback(store, monkeypatch):
    monkeypatch.setattr(tree, "CAPACITY", 4)

    def fail(*_):
        raise RuntimeError

    with rankboard.connect(store.url) as boards, rankboard.connect(store.url) as others:
        writers = boards.create("b", ties="dense"), others.get("b")
        for score in range(90):
            board = writers[score // 3 % 2]
            if score % 3 == 1:
                with monkeypatch.context() as patch:
                    patch.setattr(Writer, "_placed", fail)  # once the index has been changed
                    with pytest.raises(RuntimeError):
                        board.submit("lost", -1000)
            assert board.submit(score, -score).entry.rank == score + 1
        assert boards.check().ok


def test_reads_that_share_a_transaction_hold_every_write_that_they_have_heard_of(store):
    async def main(written):
        loop_is_ours.set(True)
        async with rankboard.connect_async(store.url) as boards:
            board = await boards.get("b")

            async def keep_reading():
                while True:
                    await board.top()
                    await asyncio.sleep(0)

            readers = [asyncio.create_task(keep_reading()) for _ in range(3)]
            for score in range(1, 200):
                apart = score % 2
                await (
                    asyncio.to_thread(written.submit, "ana", score)
                    if apart
                    else board.submit("ana", score)
                )
                assert (await board.entry("ana")).score == score
            for reader in readers:
                reader.cancel()

    with rankboard.connect(store.url) as others:
        asyncio.run(main(others.create("b")))
