"""The names of a board's keys, and running a script on them."""

from collections.abc import AsyncIterator, Iterable, Sequence
from copy import copy
from functools import lru_cache, partial
from typing import Any, Self

from rankboard.model.instants import Clock
from rankboard.model.keys import WORD
from rankboard.model.periods import ALL_TIME
from rankboard.stores.contract import BoardChanged, BoardRecord
from rankboard.stores.valkey.link import Argument
from rankboard.stores.valkey.router import Call, Router
from rankboard.stores.valkey.scripts import BOARD, Effect, Script

# A step names three keys for each period, and some services allow 3,999 arguments.
PERIODS_PER_STEP = 100
# Items in one script: a millisecond or two, and as pairs still within those arguments.
BATCH = 1_000
# A log's records in one script, since each takes a lookup and may hold 4 KB.
RECORDS_PER_STEP = 500

# Before a player's id, as in members.lua.
BAN_EVERYWHERE = b"\xff"

_TIES = {"ordinal": 0, "competition": 1, "dense": 2}


def root_key(prefix: bytes, name: str) -> bytes:
    """Also the channel on which the board's changes are published."""
    return b"%b{%b}" % (prefix, name.encode())


def guard_of(incarnation: str, revision: int) -> bytes:
    """A format 1 process that is still running cannot read this, so it leaves the board alone."""
    return b"%b format2:%d " % (incarnation.encode(), revision)


def is_of(guard: bytes | None, incarnation: str) -> bool:
    return guard is not None and guard.split()[0] == incarnation.encode()


def erasure_field(player: bytes) -> bytes:
    """As in writing.lua."""
    return b"erasing " + player


@lru_cache(1024)
def _period_keys(stem: bytes, period: str) -> tuple[bytes, bytes, bytes]:
    stem += period.encode()
    return stem + b":entries", stem + b":order", stem + b":parts"


class BoardKeys:
    """One incarnation of a board, at one revision."""

    def __init__(self, router: Router, clock: Clock | None, record: BoardRecord) -> None:
        self.router = router
        self.clock = clock
        self.record = record
        self.name = record.name
        self.incarnation = record.incarnation
        self.settings = settings = record.settings
        self.approximate = settings.count_members == "approximate"
        self.head_size = settings.score_size + WORD
        self.guard = guard_of(record.incarnation, record.revision)
        flags = _TIES[settings.ties], self.approximate, settings.order == "desc"
        self.shape = bytes((settings.score_size, *flags, settings.decimals))

        self.root = root_key(router.target.prefix, record.name)
        stem = b"%b:%b:" % (self.root, record.incarnation.encode())
        self.period = partial(_period_keys, stem)
        self.draft = stem + b"draft"
        self.players = stem + b"players"
        self.banned = stem + b"bans"
        self.filed = stem + b"names"
        self.period_ids = stem + b"periods"
        self.seat_counts = stem + b"seated"
        self.counter = stem + b"counter"
        self.receipts = stem + b"receipts"
        self.expiries = stem + b"expiries"
        self.history = stem + b"history"
        self.ledger = stem + b"ledger"
        self.all_time = self.period(ALL_TIME)[0]

    def keys_of(self, periods: Iterable[str]) -> list[bytes]:
        return [key for period in periods for key in self.period(period)]

    def at_any_revision(self) -> Self:
        """For the later steps of a long job, which a change of settings must not stop."""
        board = copy(self)
        board.guard = f"{self.incarnation} ".encode()
        return board

    async def run(
        self,
        script: Script,
        operation: str,
        keys: Sequence[bytes] = (),
        arguments: Sequence[Argument] = (),
        effect: Effect = "read",
    ) -> Any:
        reply = await self.router.evaluate(script, *self.call(operation, keys, arguments), effect)
        if reply is None:
            raise BoardChanged
        return reply

    def call(
        self, operation: str, keys: Sequence[bytes] = (), arguments: Sequence[Argument] = ()
    ) -> Call:
        """What script.lua expects, and then these keys and arguments."""
        opening = self.guard, self.shape, operation, self.clock() if self.clock else b""
        return (self.root, *keys), (*opening, *arguments)

    async def scan(
        self,
        script: Script,
        operation: str,
        keys: Sequence[bytes],
        effect: Effect = "read",
        count: int = BATCH,
    ) -> AsyncIterator[list[Any]]:
        """The rest of each reply, from an operation that takes and gives a cursor as SCAN does."""
        cursor = None
        while cursor != b"0":
            arguments = cursor or b"0", b"COUNT", count
            cursor, *found = await self.run(script, operation, keys, arguments, effect)
            yield found

    async def counters(self) -> list[int]:
        """The version, members, attempts and stamp."""
        fields = b"version", b"members", b"attempts", b"stamp"
        return list(map(int, await self.run(BOARD, "HMGET", [self.root], fields)))

    async def periods(self) -> list[str]:
        steps = self.scan(BOARD, "SSCAN", [self.period_ids])
        return list({period.decode() async for (some,) in steps for period in some})

    async def bans(self, after: bytes, limit: int) -> list[bytes]:
        arguments = b"(" + after, b"(" + BAN_EVERYWHERE, b"BYLEX", b"LIMIT", 0, limit
        return list(await self.run(BOARD, "ZRANGE", [self.banned], arguments))


def in_steps(periods: Sequence[str]) -> list[Sequence[str]]:
    return [periods[n : n + PERIODS_PER_STEP] for n in range(0, len(periods), PERIODS_PER_STEP)]
