"""What the processes in test_migrations.py do."""

import os
import shutil
import signal
from itertools import count

import apsw

import rankboard
from tests.compat.history import NOW
from tests.support.clock import FrozenClock


def connect(url):
    return rankboard.connect(url, clock=FrozenClock(NOW))


def upgrade(url, *, write=False):
    """Open a store and meet its boards, which is when Valkey and Cosmos DB upgrade each."""
    with connect(url) as boards:
        # On Valkey the list meets them all. On Cosmos DB it takes a read, and each is slow.
        for info in boards.list(2):
            board = boards.get(info.name)
            board.bans()
        boards.list()
        if write:
            board.update(title=board.settings.title)


def kill_at_each_statement(sample, folder):
    """Gives the copies of a SQLite file whose upgrade was killed, one for each statement."""
    killed = []
    while True:
        fatal = len(killed)
        path = shutil.copyfile(sample, folder / f"{fatal}.db")
        if not (child := os.fork()):
            _open_and_die(path, fatal)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if code == 0:
            return killed
        assert code == -signal.SIGKILL
        killed.append(path)


def _open_and_die(path, fatal):
    statements = count()

    def trace(event):
        if next(statements) == fatal:
            os.kill(os.getpid(), signal.SIGKILL)

    try:
        apsw.connection_hooks.append(lambda db: db.trace_v2(apsw.SQLITE_TRACE_STMT, trace))
        with connect(path) as boards:
            boards.list()  # so that one dies after the commit, with the log not yet folded in
        os._exit(0)
    finally:
        os._exit(1)
