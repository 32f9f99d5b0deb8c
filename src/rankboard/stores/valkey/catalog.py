"""The list of boards, and the jobs that keep it true although it lies in another slot.

A board exists if its head says so; the catalog only points at heads. Whoever changes one first
leaves a job, then makes the change, then settles the catalog to match, then takes the job away.
A job that outlives its lease is taken for abandoned, and `sweep` carries on from the third step.
"""

import secrets
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple, TypeVar

from rankboard.model.errors import OutcomeUnknown, StoreError, StoreUnavailable
from rankboard.model.instants import SECOND, Clock
from rankboard.model.settings import Settings
from rankboard.stores.contract import BoardChanged, BoardRecord
from rankboard.stores.valkey.layout import Argument, Board, guard_of, head_key, in_steps
from rankboard.stores.valkey.router import Router
from rankboard.stores.valkey.scripts import BOARD, CATALOG, CATALOG_READ, Effect

T = TypeVar("T")
Kind = Literal["board", "ban", "erase"]

LEASE = 60 * SECOND
_CACHED_BOARDS = 10_000


class Job(NamedTuple):
    name: str
    incarnation: str
    # Random, so that nobody takes away another's job.
    token: str
    kind: str
    player: bytes

    @classmethod
    def on(cls, board: Board, kind: Kind = "board", player: bytes = b"") -> "Job":
        return cls(board.name, board.incarnation, secrets.token_hex(8), kind, player)

    @classmethod
    def unpack(cls, packed: bytes) -> "Job":
        name, incarnation, token, kind, player = packed.split(b" ", 4)
        return cls(name.decode(), incarnation.decode(), token.decode(), kind.decode(), player)

    def pack(self) -> bytes:
        return f"{self.name} {self.incarnation} {self.token} {self.kind} ".encode() + self.player


class Catalog:
    def __init__(self, router: Router, clock: Clock | None) -> None:
        self._router = router
        self._clock = clock
        self._prefix = router.target.prefix
        # No board's name starts with an underscore.
        stem = head_key(self._prefix, "_") + b":"
        self.format = stem + b"format"
        self._keys = [stem + part for part in (b"boards", b"due", b"expiries", b"jobs")]
        self._boards, self._due, self._expiries, self._jobs = self._keys
        self._known: dict[tuple[str, str, int], Board] = {}

    def board(self, record: BoardRecord) -> Board:
        """The record's keys, which cost a tenth of a read to work out afresh."""
        identity = record.name, record.incarnation, record.revision
        board = self._known.get(identity)
        if board is None:
            if len(self._known) >= _CACHED_BOARDS:
                self._known.clear()
            board = Board(self._router, self._clock, *identity, record.settings)
            self._known[identity] = board
        return board

    def remains(self, name: str, incarnation: str) -> Board:
        """The keys of a board that may be gone, and its settings with it."""
        return Board(self._router, self._clock, name, incarnation, None, Settings())

    # Finding boards.

    async def get(self, name: str) -> BoardRecord | None:
        return (await self._heads([name]))[0]

    async def page(self, after: str, limit: int) -> list[BoardRecord]:
        found: list[BoardRecord] = []
        start = b"[%b!" % after.encode()  # past every incarnation of that name
        while len(found) < limit:
            wanted = limit - len(found)
            command = b"ZRANGE", self._boards, start, b"+", b"BYLEX", b"LIMIT", 0, wanted
            listings = await self._router.call(self._boards, command)
            for record in await self._living(listings):
                # A board that is replaced between two reads would otherwise come twice.
                if record and not (found and found[-1].name == record.name):
                    found.append(record)
            if len(listings) < wanted:
                break
            start = b"(" + listings[-1]
        return found

    async def due(self, now: int, limit: int) -> list[BoardRecord]:
        command = b"ZRANGE", self._due, b"-inf", now, b"BYSCORE", b"LIMIT", 0, limit
        listings = await self._router.call(self._due, command)
        records = await self._living(listings)
        for listing, record in zip(listings, records, strict=True):
            if record is None:
                await self.settle(self.remains(*listing.decode().split()))
        return list(filter(None, records))

    async def _living(self, listings: Sequence[bytes]) -> list[BoardRecord | None]:
        pairs = [listing.decode().split() for listing in listings]
        records = await self._heads([name for name, _ in pairs])
        return [
            record if record and record.incarnation == incarnation else None
            for record, (_, incarnation) in zip(records, pairs, strict=True)
        ]

    async def _heads(self, names: Sequence[str]) -> list[BoardRecord | None]:
        asked = [(b"HMGET", head_key(self._prefix, name), b"guard", b"settings") for name in names]
        replies = await self._router.read_many(asked)
        records = [record_of(name, *reply) for name, reply in zip(names, replies, strict=True)]
        for record, (guard, _) in zip(records, replies, strict=True):
            # Each board is brought up to date as it is first met, so opening a store is quick.
            if record and guard != guard_of(record.incarnation, record.revision):
                with suppress(BoardChanged):
                    await self.unmigrated(record).run(
                        BOARD, "upgrade", (), [self.board(record).guard], "repeatable"
                    )
        return records

    def unmigrated(self, record: BoardRecord) -> Board:
        """The record's keys, for as long as its head is as format 1 left it."""
        board = self.remains(record.name, record.incarnation)
        board.guard += b"%d " % record.revision
        return board

    # Jobs.

    async def begin(self, job: Job, lease: int = LEASE) -> None:
        """Leave a job, or renew its lease."""
        listing = f"{job.name} {job.incarnation}"
        try:
            await self._run("begin", listing, job.pack(), lease)
        except OutcomeUnknown as unknown:
            raise StoreUnavailable(f"nothing was changed, because {unknown}") from None

    async def end(self, job: Job) -> None:
        """Settle the board's place in the catalog, and take the job away."""
        await self.settle(self.remains(job.name, job.incarnation))
        await self._router.call(self._jobs, (b"ZREM", self._jobs, job.pack()), "repeatable")

    async def within(self, job: Job, work: Callable[[], Awaitable[T]], lease: int = LEASE) -> T:
        await self.begin(job, lease)
        try:
            result = await work()
        except OutcomeUnknown:
            raise  # the change may yet land, so the job must stay
        except Exception:
            await self._end_if_possible(job)
            raise
        await self._end_if_possible(job)
        return result

    async def jobs(self) -> list[Job]:
        return list(
            map(Job.unpack, await self._router.call(self._jobs, (b"ZRANGE", self._jobs, 0, -1)))
        )

    async def leftovers(self, most: int) -> tuple[list[Job], list[Board]]:
        """Abandoned jobs, and boards that hold expired receipts."""
        jobs, listings = await self._run("leftovers", "", most, "", "read")
        boards = [self.remains(*listing.decode().split()) for listing in listings]
        return list(map(Job.unpack, jobs)), boards

    async def expect_expiry(self, board: Board, instant: int) -> None:
        """Have `sweep` look at the board's receipts, should no later write clear them away."""
        with suppress(StoreError):
            command = b"ZADD", self._expiries, instant, board.listing
            await self._router.call(self._expiries, command, "repeatable")

    async def settle(self, board: Board) -> None:
        """Make the catalog agree with the head; and if the board is gone, delete its keys.

        Whoever writes to the catalog last reads the head after that, so no race outlasts them.
        """
        chores = await self._chores(board)
        while True:
            if chores is not None:
                await self._run("record", board.listing, *chores)
            elif await self._purge(board):
                await self._run("forget", board.listing, "", "")
            recorded, chores = chores, await self._chores(board)
            if chores == recorded:
                return

    async def _end_if_possible(self, job: Job) -> None:
        with suppress(StoreError):  # the sweep will
            await self.end(job)

    async def _chores(self, board: Board) -> tuple[bytes, bytes] | None:
        command = b"HMGET", board.head, b"guard", b"due", b"expiry"
        guard, due, expiry = await self._router.call(board.head, command)
        return (due or b"", expiry or b"") if guard and guard.startswith(board.guard) else None

    async def _purge(self, board: Board) -> bool:
        """False if the board has turned out to exist. UNLINK frees memory off the main thread."""

        async def unlink(keys: list[bytes], periods: Sequence[str]) -> bool:
            keys = [board.periods, *keys]
            return bool(await board.run(BOARD, "purge", keys, ("", *periods), "repeatable"))

        own = [board.players, board.bans, board.counter, board.receipts, board.expiries]
        # The draft goes first, which stops a load that was only stalled.
        if not await unlink([board.draft, *own], ()):
            return False
        stored = await self._router.call(board.periods, (b"SMEMBERS", board.periods))
        for periods in in_steps([period.decode() for period in stored]):
            await unlink(board.keys_of(periods), periods)
        return True

    async def _run(
        self,
        operation: str,
        listing: Argument,
        first: Argument,
        second: Argument,
        effect: Effect = "repeatable",
    ) -> Any:
        arguments = operation, listing, first, self._clock() if self._clock else "", second
        script = CATALOG_READ if effect == "read" else CATALOG
        return await self._router.evaluate(script, self._keys, arguments, effect)


def record_of(name: str, guard: bytes | None, settings: bytes) -> BoardRecord | None:
    if guard is None:
        return None
    incarnation, revision = guard.decode().split()
    return BoardRecord(
        name, incarnation, int(revision.rpartition(":")[2]), Settings.from_json(settings)
    )
