"""What the processes in tests/sqlite, and in the tests of a file's upgrade, do."""

import asyncio
import os
import shutil
import signal
import sys
import threading
import time
import warnings
from itertools import count, pairwise

import rankboard
from rankboard.model.stepping import finish
from rankboard.stores import store_for
from rankboard.stores.sql.writer import Writer
from rankboard.stores.sqlite import link, upgrade
from tests.support.processes import together


def open_new_files(paths, face):
    async def with_a_loop(path):
        async with rankboard.connect_async(path) as boards:
            await (await boards.create("b", keep="sum")).submit("ana", 1)

    for path in paths:
        together()
        if face == "async":
            asyncio.run(with_a_loop(path))
            continue
        with rankboard.connect(path) as boards:
            boards.create("b", keep="sum").submit("ana", 1)


def take_turns(board, turns):
    """Write back to back. Gives the most writes by others that came before one of these."""
    before = board.entry("turns")
    totals = [before.score if before else 0]
    totals += (board.submit("turns", 1).entry.score for _ in range(turns))
    return max(later - earlier - 1 for earlier, later in pairwise(totals))


def slowed(write):
    """A write that holds the lock for long enough that every other writer gets in line."""

    def slow(*arguments):
        time.sleep(0.01)
        return write(*arguments)

    return slow


def take_turns_in_a_process(path, turns):
    Writer.submit = slowed(Writer.submit)
    with rankboard.connect(path) as boards:
        board = boards.get("b")
        together()
        return take_turns(board, turns)


def fork_while_threads_write(path, forks):
    """Gives each child's exit code, and how many writes the threads made."""
    warnings.simplefilter("ignore", DeprecationWarning)  # Python frowns on forking with threads
    with rankboard.connect(path) as boards:
        board, stop, writes = boards.create("b", keep="sum"), threading.Event(), []

        def write():
            while not stop.is_set():
                writes.append(board.submit("parent", 1))

        threads = [threading.Thread(target=write) for _ in range(3)]
        for thread in threads:
            thread.start()
        codes = []
        while len(codes) < forks and not any(codes):
            if child := os.fork():
                codes.append(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
                continue
            try:
                signal.alarm(15)
                board.submit("child", 1)
                boards.close()
                os._exit(0)
            finally:
                os._exit(1)
        stop.set()
        for thread in threads:
            thread.join()
        return codes, len(writes)


def write_until_killed(path, face, label):
    """Prints the name of each game once it has been acknowledged."""
    games = (f"{label}.{number}" for number in count())

    def players(game):
        return [{"player": f"{game} {side}", "score": hash(game) % 100} for side in "ab"]

    async def write(board):
        for game in games:
            await board.submit_many(players(game))
            print(game, flush=True)

    async def with_tasks():
        async with rankboard.connect_async(path) as boards:
            board = await boards.get("b")
            await asyncio.gather(*(write(board) for _ in range(8)))

    if face == "async":
        asyncio.run(with_tasks())
    board = rankboard.connect(path).get("b")
    for game in games:
        board.submit_many(players(game))
        print(game, flush=True)


def open_store(path):
    """Without the library, which has its own part in an upgrade."""
    opened = store_for(str(path), None, blocking=True)
    try:
        finish(opened.open())
    finally:
        finish(opened.close())


def open_in_short_steps(path, step_rows):
    upgrade.STEP_ROWS = step_rows
    together()
    open_store(path)


def kill_in_each_step(sample, folder, step_rows):
    """Gives copies of an old file whose upgrade was killed, one just before each of its commits."""
    upgrade.STEP_ROWS, killed = step_rows, []
    while True:
        path = shutil.copyfile(sample, folder / f"{len(killed)}.db")
        if not (child := os.fork()):
            _open_and_die(path, len(killed))
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if code == 0:
            return killed
        assert code == -signal.SIGKILL
        killed.append(path)


def _open_and_die(path, fatal):
    commit, commits = link.commit, count()

    def dying(db, txn):
        if next(commits) == fatal:
            txn.sql.connection.cache_flush()  # so that the log has half a transaction in it
            os.kill(os.getpid(), signal.SIGKILL)
        commit(db, txn)

    try:
        link.commit = dying
        open_store(path)
        os._exit(0)
    finally:
        os._exit(1)


if __name__ == "__main__":
    write_until_killed(*sys.argv[1:])
