"""Keeping one worker process for each listening socket, until a signal comes.

Only the supervisor holds the writing end of a pipe, the lifeline. Workers stop when it closes,
which it does whether the supervisor stops or is killed.
"""

import signal
import socket
import sys
import time
from collections.abc import Callable
from multiprocessing.connection import Connection, wait
from multiprocessing.context import ForkContext, SpawnContext
from multiprocessing.process import BaseProcess

from rankboard.server import metrics
from rankboard.server.counts import SharedTables
from rankboard.server.logs import log
from rankboard.server.process.worker import FINISH_SECONDS

# A worker's main function. It takes a listening socket, and a function that says whether to stop.
Work = Callable[[socket.socket, Callable[[], bool]], None]

# Forking is quicker and shares memory, but macOS's own libraries do not survive it.
_FORKS = sys.platform == "linux"
_KILL_SECONDS = FINISH_SECONDS + 2
# The least time between starts of a worker, so that one which keeps crashing does not use a core.
_RESTART_SECONDS = 1
_LOOK_SECONDS = 0.1


def supervise(work: Work, listeners: list[socket.socket], refresh: Callable[[], object]) -> None:
    """Run one worker for each socket, and replace any that ends, until SIGINT or SIGTERM.

    A socket stays open while its worker is replaced, so callers wait and are not refused. `refresh`
    is called often, to update the state that a new worker inherits.
    """
    context = ForkContext() if _FORKS else SpawnContext()
    lifeline, held_end = context.Pipe(duplex=False)
    counts = SharedTables.for_workers(len(listeners))
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: signals.append(number))

    def start(n: int) -> tuple[BaseProcess, float]:
        listener = listeners[n]
        others = [held_end, *(other for other in listeners if other is not listener)]
        process = context.Process(target=_run, args=(work, listener, lifeline, others, counts, n))
        process.start()
        return process, time.monotonic()

    workers: list[tuple[BaseProcess, float]] = []
    try:
        workers.extend(map(start, range(len(listeners))))
        while not {signal.SIGINT, signal.SIGTERM}.intersection(signals):
            if signal.SIGHUP in signals:
                signals.remove(signal.SIGHUP)
                for process, _ in workers:
                    process.terminate()
            refresh()
            for n, (process, started) in enumerate(workers):
                if not process.is_alive() and time.monotonic() - started > _RESTART_SECONDS:
                    log.warning("a worker ended with status %s, and is replaced", process.exitcode)
                    workers[n] = start(n)
            time.sleep(_LOOK_SECONDS)
    finally:
        held_end.close()
        for listener in listeners:
            listener.close()
        deadline = time.monotonic() + _KILL_SECONDS
        for process, _ in workers:
            process.join(max(0, deadline - time.monotonic()))
            process.kill()
            process.join()


def _run(
    work: Work,
    listener: socket.socket,
    lifeline: Connection,
    others: list[Connection | socket.socket],
    counts: SharedTables,
    number: int,
) -> None:
    for inherited in others:
        inherited.close()
    metrics.count_as_worker(number, counts.tables())
    work(listener, lambda: bool(wait([lifeline], 0)))
