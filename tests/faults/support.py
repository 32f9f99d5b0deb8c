"""Forked processes, and a load of writes that can be audited whenever it is cut short."""

import asyncio
import itertools
import multiprocessing
import os
import time
from contextlib import contextmanager

import rankboard
from tests.support.checks import pages

# A fork starts in milliseconds, which is what lets a test kill hundreds of them.
FORK = multiprocessing.get_context("fork")

# Each write reaches four rankings, and each of those has two indexes.
SETTINGS = {
    "keep": "sum",
    "ties": "dense",
    "periods": ["all-time", "yearly"],
    "segments": ["team"],
}
TALLY = "tally"


@contextmanager
def forked(work, *arguments):
    """A child process, which is killed at the end if it has not finished."""
    child = FORK.Process(target=work, args=arguments)
    child.start()
    try:
        yield child
    finally:
        child.kill()
        child.join()


def in_child(work, *arguments):
    """Run assertions in a process of their own, which they may cripple."""
    with forked(work, *arguments) as child:
        child.join(60)
        assert child.exitcode == 0, "the child failed; see its standard error"


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s in vain"
        time.sleep(0.002)
    return result


def items(write):
    """Two new players and one more on the tally, so that a part of it, or a repeat, would show."""
    score = sum(write.encode())
    scores = {f"{write}/a": score, TALLY: 1, f"{write}/b": -score}
    return [{"player": p, "score": s, "segments": {"team": "red"}} for p, s in scores.items()]


def applied(board):
    """The writes that the board holds. Each must be there once, whole, and in every ranking."""
    kinds = [period.id for period in board.periods() if period.id != "all-time"]
    held = _scores(board, "all-time", None)
    writes = {player.rpartition("/")[0] for player in held} - {""}
    expected = {item["player"]: item["score"] for write in writes for item in items(write)}
    assert held == (expected | {TALLY: len(writes)} if writes else {})
    assert _scores(board, "all-time", "team:red") == held
    if len(kinds) == 1:  # unless the year has just turned
        assert _scores(board, kinds[0], None) == _scores(board, kinds[0], "team:red") == held
    view = board.view(0)
    assert (view.members, view.attempts) == (len(held), 3 * len(writes))
    return writes


def _scores(board, period, segment):
    found = pages(board.page, size=1000, period=period, segment=segment)
    return {entry.player: entry.score for page in found for entry in page}


class Journal:
    """Which writes were sent and which acknowledged, in a file that outlives their writers."""

    def __init__(self, path):
        self._path = path
        path.write_bytes(b"")

    @contextmanager
    def recording(self, write):
        self._note(f"sent {write}\n")
        yield
        self._note(f"acknowledged {write}\n")

    def _note(self, line):
        file = os.open(self._path, os.O_WRONLY | os.O_APPEND)
        os.write(file, line.encode())
        os.close(file)

    def _writes(self, event):
        lines = self._path.read_text().split("\n")[:-1]
        return {line.split()[1] for line in lines if line.startswith(event)}

    @property
    def sent(self):
        return self._writes("sent")

    @property
    def acknowledged(self):
        return self._writes("acknowledged")


def write_blocking(url, journal, name):
    with rankboard.connect(url) as boards:
        board = boards.get("b")
        for n in itertools.count():
            with journal.recording(write := f"{name}.{n}"):
                board.submit_many(items(write), idempotency_key=write)


def write_async(url, journal, name):
    """Three tasks at once, so that their writes share commits."""

    async def keep_writing(board, task):
        for n in itertools.count():
            with journal.recording(write := f"{name}.{task}.{n}"):
                await board.submit_many(items(write), idempotency_key=write)

    async def main():
        async with rankboard.connect_async(url) as boards:
            board = await boards.get("b")
            await asyncio.gather(*(keep_writing(board, task) for task in range(3)))

    asyncio.run(main())


def post(http, write):
    headers = {"Idempotency-Key": write}
    return http.post("/leaderboards/b/scores", json=items(write), headers=headers)
