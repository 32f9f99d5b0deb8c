"""How much a worker takes on. Past a limit it refuses at once, and so its memory stays flat."""

import asyncio
import math
import time
from collections import OrderedDict
from contextlib import suppress

from rankboard.boards.core.access import Caller
from rankboard.model import limits
from rankboard.server.metrics import Answers
from rankboard.server.problems import Overloaded, RateLimited
from rankboard.server.traffic.sharing import Sharing

_SECONDS = {"a minute": 60, "an hour": 3600}


class Allowance:
    def __init__(self, most: int, what: str) -> None:
        self._most = most
        self._what = what
        self._used = 0
        self._by_holder: dict[str, int] = {}

    def require(self, amount: int, holder: str | None = None) -> None:
        """Refuse unless there is room. A holder's first use may be larger than their share."""
        if self._used + amount > self._most:
            raise _overloaded(self._most, self._what)
        if holder and self._by_holder.get(holder, 0) > (share := self._most // limits.PLAYER_SHARE):
            raise Overloaded(
                f"this caller is past their share of {share:,} {self._what}; try again"
            )

    def add(self, amount: int, holder: str | None = None) -> None:
        """Count an amount, whether or not there is room. A negative one gives it back."""
        self._used += amount
        if holder and (held := self._by_holder.pop(holder, 0) + amount):
            self._by_holder[holder] = held


class WideReads(asyncio.Semaphore):
    """Reads of many rows take turns. Their size is not known, or counted, until they are done."""

    async def __aenter__(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(limits.WIDE_READ_WAIT_SECONDS):
                return await super().__aenter__()
        raise _overloaded(limits.WIDE_READS, "wide reads at once")


class Turns:
    """Lets costly work run one piece at a time, and leaves the loop as long again after each."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._began = 0.0

    async def __aenter__(self) -> None:
        await self._lock.acquire()
        self._began = time.thread_time()

    async def __aexit__(self, *_: object) -> None:
        asyncio.get_running_loop().call_later(time.thread_time() - self._began, self._lock.release)


class Load:
    """What one kind of caller may have of a worker."""

    def __init__(self) -> None:
        self.buffered = Allowance(limits.BUFFERED_BYTES, "bytes of request bodies")
        self.uploads = Allowance(limits.UPLOADS, "request bodies arriving at once")
        self.large_bodies = Turns()
        self.unsent = Allowance(limits.UNSENT_BYTES, "bytes of replies that are not yet read")
        self.writes = Allowance(limits.QUEUED_WRITES, "queued writes")
        self.reads = Allowance(limits.QUEUED_READS, "queued reads")
        self.wide_reads = WideReads(limits.WIDE_READS)
        self.exports = Allowance(limits.EXPORTS, "exports at once")
        self.viewers = Allowance(limits.VIEWERS, "live viewers")
        self.first_pages = Sharing()
        self.player_writes = Rate(limits.PLAYER_WRITES_PER_MINUTE, "writes for each player")


class Loads:
    """Each kind of caller has its own, so that none can crowd out the others."""

    def __init__(self) -> None:
        keyed = Load()
        self._by_role = {"admin": keyed, "write": keyed, "player": Load(), "stranger": Load()}
        self._guests = Load()
        self.answers = Answers()
        # Anyone can have many guests, so these count by address.
        self.new_guests = Rate(limits.GUESTS_PER_HOUR, "new guests for each address", "an hour")
        self.guest_writes = Rate(limits.GUEST_WRITES_PER_MINUTE, "guests' writes for each address")

    def of(self, caller: Caller) -> Load:
        return self._guests if caller.guest else self._by_role[caller.role]


class Rate:
    """So many in a span for each name, counted from its first use in that span."""

    def __init__(self, most: int, what: str, span: str = "a minute") -> None:
        self._span = span
        self._most = most
        self._what = what
        # Oldest first, so that names which have gone quiet are dropped from the front.
        self._spans: OrderedDict[str, tuple[float, int]] = OrderedDict()

    def spend(self, amount: int = 1, name: str = "") -> None:
        now, spans = time.monotonic(), self._spans
        while spans and next(iter(spans.values()))[0] <= now:
            spans.popitem(last=False)
        ends, spent = spans.get(name, (now + _SECONDS[self._span], 0))
        if spent + amount > self._most:
            raise RateLimited(
                f"the limit is {self._most} {self._what} {self._span}", math.ceil(ends - now)
            )
        spans[name] = ends, spent + amount
        # To refuse new names instead would let a crowd of made-up ones shut everyone out.
        if len(spans) > limits.COUNTED_CALLERS:
            spans.popitem(last=False)


def _overloaded(most: int, what: str) -> Overloaded:
    return Overloaded(f"the server is at its limit of {most:,} {what}; try again")
