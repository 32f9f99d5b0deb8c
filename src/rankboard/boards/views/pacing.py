"""Paces all of a session's live feeds, so that most of the event loop's time is left for writes."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager

# After serving viewers, feeds rest this many times as long as the serving took, which leaves the
# event loop to other writes and reads.
REST = 3
# Replaces `REST` while more feeds wait than one round can take, because that load may never end.
_CROWDED_REST = 7
# A round has enough reads to share a round trip to the store, but too few to delay a write long.
_READS_PER_ROUND = 16
# The longest that a round waits for the store, so that slow reads do not hold up other feeds.
_ROUND_SECONDS = 0.01

Ticket = asyncio.Future[None]


class Pacer:
    """Lets a few feeds read at once, and then rests, so that a crowd slows only its own views.

    Feeds wait in lines, and the lines take turns. A place in one is a ticket: a future that is
    done when the feed may read.
    """

    def __init__(self) -> None:
        self._lines: dict[Hashable, deque[Ticket]] = {}
        self._reading: set[Ticket] = set()
        self._began: float | None = None
        self._rest = REST
        # The timer that ends the current round, or the rest after it. None while the pacer is idle.
        self._timer: asyncio.Handle | None = None

    def queue(self, ticket: Ticket, line: Hashable) -> None:
        """Add a ticket to a line. A ticket in several lines is served by the first to reach it."""
        self._lines.setdefault(line, deque()).append(ticket)
        self._timer = self._timer or asyncio.get_running_loop().call_soon(self._begin_round)

    @asynccontextmanager
    async def turn(self, ticket: Ticket) -> AsyncIterator[None]:
        try:
            await ticket
            # Measure the thread's CPU time, because waiting for the store takes no time from
            # writes.
            self._began = self._began or time.thread_time()
            yield
        finally:
            if ticket in self._reading:
                self._reading.remove(ticket)
                if not self._reading:
                    self._end_round()

    def _begin_round(self) -> None:
        self._timer = self._began = None
        while self._lines and len(self._reading) < _READS_PER_ROUND:
            name = next(iter(self._lines))
            line = self._lines.pop(name)
            if not (ticket := line.popleft()).done():
                ticket.set_result(None)
                self._reading.add(ticket)
            if line:
                # Move this line to the back, so that the lines take turns.
                self._lines[name] = line
        self._rest = _CROWDED_REST if self._lines else REST
        if self._reading:
            self._timer = asyncio.get_running_loop().call_later(_ROUND_SECONDS, self._end_round)

    def _end_round(self) -> None:
        assert self._timer
        self._timer.cancel()
        self._reading.clear()
        spent = time.thread_time() - self._began if self._began else 0
        self._timer = asyncio.get_running_loop().call_later(self._rest * spent, self._begin_round)
