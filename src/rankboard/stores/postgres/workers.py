"""The threads that hold the connections, and take the calls that are waiting for one in batches.

The writer of `stores.sql` reads as it goes, without awaiting, so it needs a thread. That also keeps
a busy event loop from lengthening the time for which a board is locked.

A blocking caller with a quick read borrows a free connection instead, since passing the read to a
thread and back would take nearly as long as the read does.
"""

import asyncio
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, NamedTuple

from rankboard.model.errors import OutcomeUnknown, StoreError, StoreUnavailable
from rankboard.stores.postgres.connection import Connection
from rankboard.stores.postgres.url import Target

# A connection that has not been used for this long is closed, and its thread ends.
_IDLE_SECONDS = 30
# After the server refuses one more connection, the others do the work for this long.
_REFUSED_SECONDS = 1


class Lane(NamedTuple):
    """A queue of calls of one kind."""

    # Runs a batch of calls, and returns a result or an exception for each.
    run: Callable[[Connection, list[Any]], list[Any]]
    key: Hashable = None
    # A batch takes no more calls once their weights add up to this.
    batch_weight: int = 1
    # How many batches may run at once.
    width: int = 1
    # Slow lanes, which may wait for a lock or take long, leave one connection to the others.
    is_slow: bool = True
    # A long call only reads. It waits its turn for any time, and closing does not wait for it.
    is_long: bool = False


# The lane of a thread that is taking no work for now.
_RESTING = Lane(lambda connection, items: [], is_slow=False)


class _Call(NamedTuple):
    item: Any
    weight: int
    queued_at: float
    done: Future[Any] | asyncio.Future[Any]


class Workers:
    def __init__(self, target: Target, *, blocking: bool) -> None:
        self.target = target
        self._blocking = blocking
        self._is_closed = False
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._pid = os.getpid()
        self._changed = threading.Condition(threading.Lock())
        self._waiting: dict[Lane, deque[_Call]] = {}
        self._running: dict[Connection, Lane] = {}
        self._threads: dict[Connection, threading.Thread] = {}
        # The running connections that a caller is using, in place of their threads.
        self._lent: set[Connection] = set()

    async def call(self, lane: Lane, item: Any, weight: int = 1) -> Any:
        # A forked process has none of its parent's threads, and must not use their connections.
        if self._pid != os.getpid():
            self._start_afresh()
        if self._blocking and not lane.is_slow and (connection := self._borrow(lane)):
            try:
                return lane.run(connection, [item])[0]
            finally:
                self._give_back(connection)
        done = Future[Any]() if self._blocking else asyncio.get_running_loop().create_future()
        with self._changed:
            if self._is_closed:
                raise StoreError("the store has been closed; connect again")
            queue = self._waiting.setdefault(lane, deque())
            queue.append(_Call(item, weight, time.monotonic(), done))
            if len(queue) == 1:
                self._wake()
        return done.result() if isinstance(done, Future) else await done

    async def close(self) -> None:
        if self._pid != os.getpid():
            self._start_afresh()
        with self._changed:
            self._is_closed = True
            for connection, lane in self._running.items():
                connection.is_abandoned = lane.is_long
            # A borrower may be this very thread, if a signal's handler is closing the store.
            threads = [thread for it, thread in self._threads.items() if it not in self._lent]
            self._changed.notify_all()
        for thread in threads:
            if self._blocking:
                thread.join()
            else:
                await asyncio.to_thread(thread.join)

    def _borrow(self, lane: Lane) -> Connection | None:
        with self._changed:
            if self._is_closed or self._waiting or not self._has_room(lane):
                return None
            for connection in self._threads:
                if connection.is_open and connection not in self._running:
                    self._running[connection] = lane
                    self._lent.add(connection)
                    return connection
            return None

    def _give_back(self, connection: Connection) -> None:
        try:
            connection.roll_back()
        finally:
            with self._changed:
                del self._running[connection]
                self._lent.remove(connection)
                if self._waiting or self._is_closed:
                    self._changed.notify_all()

    def _wake(self) -> None:
        """Have a thread take the next batch, if one can run. The caller holds the lock."""
        if self._next_lane() is None:
            return
        if len(self._running) < len(self._threads):
            # A thread whose connection is lent can take nothing, so wake enough to pass over those.
            self._changed.notify(1 + len(self._lent))
        elif len(self._threads) < self.target.connection_limit and not self._is_closed:
            connection = Connection(self.target)
            thread = threading.Thread(
                None, self._work, "rankboard-postgres", [connection], daemon=True
            )
            thread.start()
            self._threads[connection] = thread

    def _next_lane(self) -> Lane | None:
        return next(filter(self._has_room, self._waiting), None)

    def _has_room(self, lane: Lane) -> bool:
        running = list(self._running.values())
        slow = sum(it.is_slow for it in running) if lane.is_slow else 0
        is_last_connection = slow and slow >= self.target.connection_limit - 1
        return running.count(lane) < lane.width and not is_last_connection

    def _work(self, connection: Connection) -> None:
        while taken := self._take(connection):
            lane, batch = taken
            if not connection.is_open and self._leave_to_others(connection, lane, batch):
                continue
            results = self._run(connection, lane, batch)
            with self._changed:
                del self._running[connection]
            self._deliver(batch, results)
        connection.close()

    def _take(self, connection: Connection) -> tuple[Lane, list[_Call]] | None:
        with self._changed:
            if (lane := self._wait_for_work(connection)) is None:
                del self._threads[connection]
                return None
            queue, batch, weight = self._waiting.pop(lane), [], 0
            while queue and weight < lane.batch_weight:
                batch.append(call := queue.popleft())
                weight += call.weight
            if queue:
                self._waiting[lane] = queue  # it goes to the back, so that lanes take turns
            self._running[connection] = lane
            connection.is_abandoned = self._is_closed and lane.is_long
            self._wake()
            return lane, batch

    def _wait_for_work(self, connection: Connection) -> Lane | None:
        """Return a lane to run, or None once the thread should end. The caller holds the lock."""
        while True:
            seconds: float = _IDLE_SECONDS
            if connection not in self._lent:
                seconds -= time.monotonic() - connection.used_at
                if (lane := self._next_lane()) or self._is_closed or seconds <= 0:
                    return lane
            self._changed.wait(seconds)

    def _leave_to_others(self, connection: Connection, lane: Lane, batch: list[_Call]) -> bool:
        """If others are connected, but the server takes no more, put the batch back for them."""
        with self._changed:
            if not any(other.is_open for other in self._threads):
                return False
        with suppress(StoreError):
            connection.open()
            return False
        with self._changed:
            self._waiting.setdefault(lane, deque()).extendleft(reversed(batch))
            self._running[connection] = _RESTING
            self._wake()
        time.sleep(_REFUSED_SECONDS)
        with self._changed:
            del self._running[connection]
        return True

    def _run(self, connection: Connection, lane: Lane, batch: list[_Call]) -> list[Any]:
        """Return each call's result. One that was cancelled or has waited too long is not run."""
        seconds = self.target.timeout_seconds
        since = 0 if lane.is_long else time.monotonic() - seconds
        wanted = [it for it in batch if it.queued_at >= since and not it.done.cancelled()]
        results = _attempt(connection, lane, [it.item for it in wanted]) if wanted else []
        if len(wanted) == len(batch):
            return results
        late = StoreUnavailable(f"{self.target} was too busy to answer in {seconds:g} s; try again")
        by_call = {it.done: result for it, result in zip(wanted, results, strict=True)}
        return [by_call.get(it.done, late) for it in batch]

    def _deliver(self, batch: list[_Call], results: list[Any]) -> None:
        def deliver() -> None:
            for call, result in zip(batch, results, strict=True):
                if not call.done.done():
                    is_error = isinstance(result, BaseException)
                    (call.done.set_exception if is_error else call.done.set_result)(result)

        if isinstance(first := batch[0].done, Future):
            deliver()
        else:
            with suppress(RuntimeError):  # the loop has been closed, so nobody is waiting
                first.get_loop().call_soon_threadsafe(deliver)


def _attempt(connection: Connection, lane: Lane, items: list[Any]) -> list[Any]:
    try:
        return lane.run(connection, items)
    except BaseException as error:
        if len(items) == 1 or isinstance(error, StoreUnavailable | OutcomeUnknown):
            return [error] * len(items)
    finally:
        connection.roll_back()
    # One call spoilt the batch, which was rolled back. Run each alone, so that only that one fails.
    return [_attempt(connection, lane, [item])[0] for item in items]
