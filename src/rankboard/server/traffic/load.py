"""How much a worker takes on. Past a limit it refuses at once, and so its memory stays flat."""

import asyncio
import math
import time
from collections import OrderedDict
from contextlib import suppress

from rankboard.model import limits
from rankboard.server.problems import Overloaded, RateLimited
from rankboard.server.traffic.sharing import Sharing

_MINUTE = 60


class Allowance:
    def __init__(self, most: int, what: str) -> None:
        self._most = most
        self._what = what
        self._used = 0
        self._by_player: dict[str, int] = {}

    def require(self, amount: int, player: str | None = None) -> None:
        """Refuse unless there is room. A player's first use may be larger than their share."""
        if self._used + amount > self._most:
            raise _overloaded(self._most, self._what)
        if player and self._by_player.get(player, 0) > (share := self._most // limits.PLAYER_SHARE):
            raise Overloaded(
                f"this player is past their share of {share:,} {self._what}; try again"
            )

    def add(self, amount: int, player: str | None = None) -> None:
        """Count an amount, whether or not there is room. A negative one gives it back."""
        self._used += amount
        if player and (held := self._by_player.pop(player, 0) + amount):
            self._by_player[player] = held


class WideReads(asyncio.Semaphore):
    """Reads of many rows take turns. Their size is not known, or counted, until they are done."""

    async def __aenter__(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(limits.WIDE_READ_WAIT_SECONDS):
                return await super().__aenter__()
        raise _overloaded(limits.WIDE_READS, "wide reads at once")


class Load:
    """Strangers, players and holders of keys each have one, so none can crowd out the others."""

    def __init__(self) -> None:
        self.buffered = Allowance(limits.BUFFERED_BYTES, "bytes of request bodies")
        self.uploads = Allowance(limits.UPLOADS, "request bodies arriving at once")
        self.unsent = Allowance(limits.UNSENT_BYTES, "bytes of replies that are not yet read")
        self.writes = Allowance(limits.QUEUED_WRITES, "queued writes")
        self.reads = Allowance(limits.QUEUED_READS, "queued reads")
        self.wide_reads = WideReads(limits.WIDE_READS)
        self.exports = Allowance(limits.EXPORTS, "exports at once")
        self.viewers = Allowance(limits.VIEWERS, "live viewers")
        self.first_pages = Sharing()


class Rate:
    """So many a minute for each name, counted from its first use in that minute."""

    def __init__(self, most: int, what: str) -> None:
        self._most = most
        self._what = what
        # Oldest first, so that names which have gone quiet are dropped from the front.
        self._minutes: OrderedDict[str, tuple[float, int]] = OrderedDict()

    def spend(self, amount: int = 1, name: str = "") -> None:
        now, minutes = time.monotonic(), self._minutes
        while minutes and next(iter(minutes.values()))[0] <= now:
            minutes.popitem(last=False)
        ends, spent = minutes.get(name, (now + _MINUTE, 0))
        if spent + amount > self._most:
            raise RateLimited(
                f"the limit is {self._most} {self._what} a minute", math.ceil(ends - now)
            )
        minutes[name] = ends, spent + amount


def _overloaded(most: int, what: str) -> Overloaded:
    return Overloaded(f"the server is at its limit of {most:,} {what}; try again")
