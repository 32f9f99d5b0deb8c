"""The names of a board's keys, and running a script on them."""

from collections.abc import Iterable, Sequence
from typing import Any

from rankboard.model.instants import Clock
from rankboard.model.periods import ALL_TIME
from rankboard.model.settings import Settings
from rankboard.stores.contract import BoardChanged
from rankboard.stores.valkey.router import Router
from rankboard.stores.valkey.scripts import INSPECT, Effect, Script

# A step names three keys for each period, and some services allow 3,999 arguments.
PERIODS_PER_STEP = 100
# Items in one script: a millisecond or two, and as pairs still within those arguments.
BATCH = 1_000

Argument = bytes | str | int

_TIES = {"ordinal": 0, "competition": 1, "dense": 2}


def root_key(prefix: bytes, name: str) -> bytes:
    """Also the channel on which the board's changes are published."""
    return b"%b{%b}" % (prefix, name.encode())


def guard_of(incarnation: str, revision: int) -> bytes:
    """A format 1 process that is still running cannot read this, so it leaves the board alone."""
    return b"%b format2:%d " % (incarnation.encode(), revision)


def erasure_field(player: bytes) -> bytes:
    """As in erasure.lua."""
    return b"erasing " + player


class BoardKeys:
    """One incarnation of a board, at one revision or, given None, at any."""

    def __init__(
        self,
        router: Router,
        clock: Clock | None,
        name: str,
        incarnation: str,
        revision: int | None,
        settings: Settings,
    ) -> None:
        self.router = router
        self.name = name
        self.incarnation = incarnation
        self.settings = settings
        self.approximate = settings.count_members == "approximate"
        self._clock = clock
        # As the catalog lists it. A space sorts before all that a name may hold.
        self.listing = f"{name} {incarnation}".encode()
        self.guard = (
            f"{incarnation} ".encode() if revision is None else guard_of(incarnation, revision)
        )
        flags = _TIES[settings.ties], self.approximate, settings.order == "desc"
        self.shape = bytes((settings.score_size, *flags, settings.decimals))

        self.root = root_key(router.target.prefix, name)
        self._stem = stem = b"%b:%b:" % (self.root, incarnation.encode())
        self.draft = stem + b"draft"
        self.players = stem + b"players"
        self.bans = stem + b"bans"
        self.periods = stem + b"periods"
        self.counter = stem + b"counter"
        self.receipts = stem + b"receipts"
        self.expiries = stem + b"expiries"
        self.all_time = self.period(ALL_TIME)[0]

    def period(self, period: str) -> tuple[bytes, bytes, bytes]:
        """Its entries, order and parts."""
        stem = self._stem + period.encode()
        return stem + b":entries", stem + b":order", stem + b":parts"

    def keys_of(self, periods: Iterable[str]) -> list[bytes]:
        return [key for period in periods for key in self.period(period)]

    def at_any_revision(self) -> "BoardKeys":
        """For the later steps of a long job, which a change of settings must not stop."""
        return BoardKeys(self.router, self._clock, self.name, self.incarnation, None, self.settings)

    def now(self) -> bytes | int:
        return self._clock() if self._clock else b""

    async def run(
        self,
        script: Script,
        operation: str,
        keys: Sequence[bytes] = (),
        arguments: Sequence[Argument] = (),
        effect: Effect = "read",
        *,
        root: bytes | None = None,
    ) -> Any:
        """Run a script that uses script.lua."""
        opening = self.guard, self.shape, operation, self.now()
        reply = await self.router.evaluate(
            script, (root or self.root, *keys), (*opening, *arguments), effect
        )
        if reply is None:
            raise BoardChanged
        return reply

    async def stored_periods(self) -> list[str]:
        found, cursor = set[bytes](), None
        while cursor != b"0":
            cursor, some = await self.run(INSPECT, "periods", [self.periods], (cursor or 0, BATCH))
            found.update(some)
        return [period.decode() for period in found]


def in_steps(periods: Sequence[str]) -> list[Sequence[str]]:
    return [periods[n : n + PERIODS_PER_STEP] for n in range(0, len(periods), PERIODS_PER_STEP)]
