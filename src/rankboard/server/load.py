"""How much a worker takes on. Past a limit it refuses at once, and so its memory stays flat."""

import math
import time
from collections import OrderedDict

from rankboard.model import limits
from rankboard.server.problems import Overloaded, RateLimited
from rankboard.server.sharing import Sharing

_MINUTE = 60


class Allowance:
    def __init__(self, most: int, what: str) -> None:
        self._most = most
        self._what = what
        self.used = 0

    def take(self, amount: int) -> None:
        if self.used + amount > self._most:
            raise Overloaded(
                f"the server is at its limit of {self._most:,} {self._what}; try again"
            )
        self.used += amount


class Load:
    """Callers with and without a key each have one, so strangers cannot crowd out game servers."""

    def __init__(self) -> None:
        self.buffered = Allowance(limits.BUFFERED_BYTES, "bytes of request bodies")
        self.writes = Allowance(limits.QUEUED_WRITES, "queued writes")
        self.reads = Allowance(limits.QUEUED_READS, "queued reads")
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
