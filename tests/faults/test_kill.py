"""Processes that are killed, or told to stop, in the middle of their writes."""

import itertools
import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import httpx
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

import rankboard
from tests.faults.support import (
    Journal,
    applied,
    forked,
    items,
    post,
    wait_for,
    write_async,
    write_blocking,
)
from tests.support.server import serving


def audit(url, journal):
    """No acknowledged write is lost, and a retry of each one in doubt leaves it there once."""
    with rankboard.connect(url) as boards:
        board = boards.get("b")
        held = applied(board)
        assert journal.acknowledged <= held <= journal.sent
        for write in journal.sent - journal.acknowledged:
            assert board.submit_many(items(write), idempotency_key=write)[0].replayed == (
                write in held
            )
        assert applied(board) == journal.sent
        assert boards.check().problems == []


def test_kill_9_during_concurrent_writes_loses_nothing_and_splits_nothing(url, tmp_path):
    """Two of three writers are killed in turn while the last writes on, and then it is too."""
    chance, journal = random.Random(1), Journal(tmp_path / "journal")
    kills = 0
    while kills < 100:
        with ExitStack() as stack:
            writers = {
                (name := f"{kills}-{n}-{time.monotonic_ns()}"): stack.enter_context(
                    forked(write, url, journal, name)
                )
                for n, write in enumerate([write_blocking, write_async, write_blocking])
            }
            wait_for(lambda names=writers: set(names) <= writers_of(journal.acknowledged))
            for writer in chance.sample(list(writers.values()), 3):
                time.sleep(chance.uniform(0, 0.005))
                writer.kill()
        assert {writer.exitcode for writer in writers.values()} == {-signal.SIGKILL}
        # Only a kill that caught its writer inside a write counts.
        kills = len(writers_of(journal.sent - journal.acknowledged))
    audit(url, journal)


def writers_of(writes):
    return {write.partition(".")[0] for write in writes}


@contextmanager
def clients(server, journal, name):
    """Eight callers who write until the server is gone. Gives once they are well under way."""

    def call(caller):
        with suppress(httpx.TransportError):
            for n in itertools.count():
                with journal.recording(write := f"{name}.{caller}.{n}"):
                    post(http, write).raise_for_status()

    before = len(journal.acknowledged)
    with httpx.Client(base_url=server.url, trust_env=False, timeout=30) as http:
        pool = ThreadPoolExecutor(8)
        calls = [pool.submit(call, caller) for caller in range(8)]
        wait_for(lambda: len(journal.acknowledged) > before + 40)
        yield
        for each in calls:
            each.result(60)
        pool.shutdown()


def test_kill_9_of_a_server_loses_no_acknowledged_write(path, tmp_path):
    journal = Journal(tmp_path / "journal")
    for life in range(3):
        with serving(path, workers=2) as server, clients(server, journal, life):
            os.killpg(server.process.pid, signal.SIGKILL)
    with rankboard.connect(path) as boards:
        assert journal.acknowledged <= applied(boards.get("b")) <= journal.sent
        assert boards.check().problems == []


def test_sigterm_answers_every_write_that_it_applies(url, tmp_path):
    journal = Journal(tmp_path / "journal")
    with (
        serving(url, workers=2) as server,
        connect(f"{server.ws_url}/leaderboards/b/live", proxy=None, max_queue=None) as viewer,
    ):
        with clients(server, journal, "w"):
            assert server.stop() == 0
        with suppress(ConnectionClosed):
            while viewer.recv(10):
                pass
        assert viewer.close_code == 1001
    with rankboard.connect(url) as boards:
        assert applied(boards.get("b")) == journal.acknowledged
