"""The list of boards, which must be kept true although it lies in another slot than they do.

A board exists if its root says so; the catalog only points at roots. Whoever changes one first
leases a job, then makes the change, then settles the catalog to match, then finishes the job. If
they die, whoever takes over the job carries on from the third step.
"""

import secrets
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager, suppress
from itertools import chain, islice
from typing import Any

from msgspec.structs import replace

from rankboard.model.errors import (
    InvalidInput,
    OutcomeUnknown,
    StoreError,
    StoreUnavailable,
    quoted,
)
from rankboard.model.instants import SECOND, Clock
from rankboard.model.players import Refusal
from rankboard.model.settings import Settings
from rankboard.stores.contract import (
    DELIVERY,
    FILING,
    BoardChanged,
    BoardRecord,
    Job,
    Listed,
    OutOfTime,
    listed,
    readable,
)
from rankboard.stores.valkey import competing, migrations, moderation
from rankboard.stores.valkey.layout import (
    BAN_EVERYWHERE,
    BoardKeys,
    erasure_field,
    guard_of,
    in_steps,
    is_of,
    root_key,
)
from rankboard.stores.valkey.link import Argument, Command
from rankboard.stores.valkey.router import Router
from rankboard.stores.valkey.scripts import BOARD, BUILD, CATALOG, Effect

LEASE = 60 * SECOND
_RECEIPTS_PER_STEP = 500
_BOARDS_PER_STEP = 500

# A root's `due` and `expiry`, either of which may be empty.
Chores = tuple[bytes, bytes]


class ValkeyCatalog:
    """Both the contract's `Catalog` and its `Jobs`."""

    def __init__(self, router: Router, clock: Clock | None) -> None:
        self.router = router
        self.clock = clock
        self._prefix = router.target.prefix
        # No board's name starts with an underscore.
        stem = root_key(self._prefix, "_") + b":"
        self.format = stem + b"format"
        self._keys = [stem + part for part in (b"boards", b"due", b"expiries", b"jobs", b"notes")]
        self._boards, self._due, self._expiries, self._jobs, _ = self._keys
        self._deliveries = stem + b"deliveries"

    def keys_of(self, record: BoardRecord) -> BoardKeys:
        return BoardKeys(self.router, self.clock, record)

    def _remains(self, job: Job) -> BoardKeys:
        """The keys of a job's board, which may be gone, and its settings with it."""
        record = BoardRecord(job.board, job.incarnation, 0, Settings())
        return self.keys_of(record).at_any_revision()

    # Finding boards.

    async def get(self, name: str) -> BoardRecord | None:
        (found,) = await self._roots([name])
        return None if found is None else readable(found)

    async def page(self, after: str, limit: int) -> list[Listed]:
        found: list[Listed] = []
        start = b"[%b!" % after.encode()  # past every incarnation of that name
        while len(found) < limit:
            wanted = limit - len(found)
            span = start, b"+", b"BYLEX", b"LIMIT", 0, wanted
            listings = await self.router.call(b"ZRANGE", self._boards, *span)
            for record in await self._living(listings):
                # A board that is replaced between two reads would otherwise come twice.
                if record and not (found and found[-1].name == record.name):
                    found.append(record)
            if len(listings) < wanted:
                break
            start = b"(" + listings[-1]
        return found

    async def due(self, now: int, limit: int) -> list[Listed]:
        span = b"-inf", now, b"BYSCORE", b"LIMIT", 0, limit
        listings = await self.router.call(b"ZRANGE", self._due, *span)
        records = await self._living(listings)
        for listing, record in zip(listings, records, strict=True):
            if record is None:
                await self._settle(Job("", *listing.decode().split()))
        return list(filter(None, records))

    async def holding(self, player: bytes) -> AsyncIterator[Listed]:
        after = ""
        while records := await self.page(after, _BOARDS_PER_STEP):
            asked: list[Command] = []
            for board in (self.keys_of(it) for it in records if isinstance(it, BoardRecord)):
                # In the order in which a member moves among them, so none is missed on the way.
                asked.append((b"HEXISTS", board.all_time, player))
                asked.append((b"HEXISTS", board.players, player))
                asked.append((b"HEXISTS", board.root, erasure_field(player)))
                asked.append((b"ZRANK", board.banned, BAN_EVERYWHERE + player))
            found = iter(await self.router.read_many(asked))
            for it in records:
                if isinstance(it, BoardRecord):
                    *signs, ban = islice(found, 4)
                    lists_none = it.settings.count_members != "exact" or it.settings.sorted_set
                    if not (any(signs) or ban is not None or lists_none):
                        continue
                yield it
            after = records[-1].name

    async def _living(self, listings: Sequence[bytes]) -> list[Listed | None]:
        pairs = [listing.decode().split() for listing in listings]
        records = await self._roots([name for name, _ in pairs])
        return [
            record if record and record.incarnation == incarnation else None
            for record, (_, incarnation) in zip(records, pairs, strict=True)
        ]

    async def _roots(self, names: Sequence[str]) -> list[Listed | None]:
        asked = [(b"HMGET", root_key(self._prefix, name), b"guard", b"settings") for name in names]
        records = []
        for name, (guard, settings) in zip(names, await self.router.read_many(asked), strict=True):
            records.append(record := _record_of(name, guard, settings) if guard else None)
            # Each board is brought up to date as it is first met, so opening a store is quick.
            if isinstance(record, BoardRecord) and b" format" not in guard:
                jobs = map(unpack_job, await self.router.call(b"ZRANGE", self._jobs, 0, -1))
                await self.lease(Job(FILING, name, record.incarnation), 0, "upgrade")
                await migrations.from_format_1(self.keys_of(record), guard, jobs)
        return records

    # Changing them.

    async def create(self, board: BoardRecord, due: int | None) -> BoardRecord:
        if existing := await self.get(board.name):
            return existing
        new = self.keys_of(board)
        if board.settings.sorted_set is not None:
            await _require_sorted_set(self.router, board.settings.sorted_set)
        async with self.leased(job_on(new), likely=(_optional(due), b"")):
            guard, settings = await install(new, due)
        return board if guard == new.guard else readable(_record_of(board.name, guard, settings))

    async def renew(self, boards: Sequence[BoardRecord]) -> None:
        calls = [self.keys_of(board).at_any_revision().call("renew") for board in boards]
        await self.router.evaluate_many(BOARD, calls, "repeatable")

    async def update(
        self, board: BoardRecord, changed: BoardRecord, due: int | None, until: int
    ) -> None:
        held = self.keys_of(board)
        keys = [held.history] if board.settings.history and not changed.settings.history else []
        arguments = _optional(due), until, *chain(*_described(changed).items())
        async with self.leased(job_on(held)):
            reply = await held.run(BOARD, "update", keys, arguments, "once")
        if isinstance(reply, list):
            raise OutOfTime(*reply)
        if not reply:
            raise Refusal("pending")

    async def delete(self, board: BoardRecord) -> None:
        held = self.keys_of(board)
        async with self.leased(job_on(held)):
            await held.run(BOARD, "delete", effect="once")

    async def discard(self, board: BoardRecord, periods: Sequence[str], due: int | None) -> None:
        held, steps = self.keys_of(board), in_steps(periods) or [()]
        async with self.leased(job_on(held)):
            for step in steps:
                # Until the last step the board stays due, in case this one never gets there.
                next_due = _optional(due) if step is steps[-1] else 0
                keys = [held.period_ids, held.seat_counts, *held.keys_of(step)]
                await held.run(BOARD, "discard", keys, (next_due, *step), "repeatable")

    # Jobs. The store's own finish a ban or an erasure, clear receipts away, or only settle.

    @asynccontextmanager
    async def leased(
        self, job: Job, lasts: int = LEASE, likely: Chores | None = None
    ) -> AsyncIterator[None]:
        await self.lease(job, lasts)
        try:
            yield
        except OutcomeUnknown:
            raise  # the change may yet land, so the job must stay
        except Exception:
            with suppress(StoreError):  # someone else will
                await self.finish(job)
            raise
        with suppress(StoreError):
            await self.finish(job, likely)

    async def lease(self, job: Job, lasts: int, effect: Effect = "repeatable") -> Job:
        try:
            return replace(job, note=await self._run("lease", job, lasts, job.note, effect=effect))
        except OutcomeUnknown as unknown:
            raise StoreUnavailable(f"nothing was changed, because {unknown}") from None

    async def find(self, job: Job) -> Job | None:
        note = await self._run("find", job, effect="read")
        return None if note is None else replace(job, note=note)

    async def finish(self, job: Job, likely: Chores | None = None) -> None:
        await self._settle(job, likely)
        await self._run("finish", job)

    async def overdue(self, but: Collection[str] = ()) -> Job | None:
        packed, expiring = await self._run("overdue", Job("", "", ""), *but, effect="read")
        if packed:
            return unpack_job(packed)
        # A write cannot lease a job in another slot, so these are listed apart.
        return Job("receipts", *expiring.decode().split()) if expiring else None

    async def deliveries(self, before: int, limit: int) -> list[Job]:
        span = b"-inf", before, b"BYSCORE", b"LIMIT", 0, limit
        return list(map(unpack_job, await self.router.call(b"ZRANGE", self._deliveries, *span)))

    async def count_deliveries(self) -> int:
        return int(await self.router.call(b"ZCARD", self._deliveries))

    async def step(self, job: Job) -> None:
        with suppress(BoardChanged):  # it has been deleted
            if job.kind == "receipts":
                board = self._remains(job)
                keys = [board.receipts, board.expiries]
                await board.run(BOARD, "expire", keys, [_RECEIPTS_PER_STEP], "repeatable")
            record = await self.get(job.board) if job.subject else None
            if record and record.incarnation == job.incarnation:
                await moderation.resume(self.keys_of(record).at_any_revision(), job)
        await self.finish(job)

    async def expect_expiry(self, board: BoardKeys, instant: int) -> None:
        """Have a job look at the board's receipts, should no later write clear them away."""
        with suppress(StoreError):
            listing = f"{board.name} {board.incarnation}"
            await self.router.call(b"ZADD", self._expiries, instant, listing, effect="repeatable")

    # Keeping the list true.

    async def _settle(self, job: Job, likely: Chores | None = None) -> None:
        """Make the catalog agree with the root; and if the board is gone, delete its keys.

        Whoever writes to the catalog last reads the root after that, so no race outlasts them.
        That also puts right a wrong guess, so `likely` can take the place of the first read.
        """
        chores = likely or await self._chores(job)
        while True:
            if chores is not None:
                await self._run("record", job, 0, *chores)
            elif await _purge(self._remains(job)):
                await self._run("record", job, "", "", "")
            recorded, chores = chores, await self._chores(job)
            if chores == recorded:
                return

    async def _chores(self, job: Job) -> Chores | None:
        root = root_key(self._prefix, job.board)
        guard, due, expiry = await self.router.call(b"HMGET", root, b"guard", b"due", b"expiry")
        return (due or b"", expiry or b"") if is_of(guard, job.incarnation) else None

    async def _run(
        self, operation: str, job: Job, *arguments: Argument, effect: Effect = "repeatable"
    ) -> Any:
        # A space sorts before all that a name may hold.
        listing = f"{job.board} {job.incarnation}"
        packed = f"{listing} {job.token} {job.kind} ".encode() + job.subject
        opening = listing, packed, operation, self.clock() if self.clock else ""
        queue = self._deliveries if job.kind == DELIVERY else self._jobs
        keys = [*self._keys[:3], queue, self._keys[4]]
        return await self.router.evaluate(CATALOG, keys, (*opening, *arguments), effect)


async def _require_sorted_set(router: Router, key: str) -> None:
    if key.encode().startswith(router.target.prefix + b"{"):
        raise InvalidInput("must not be one of rankboard's own keys", "sorted_set")
    kind = (await router.call(b"TYPE", key.encode())).decode()
    if kind not in ("zset", "none"):
        found = f"{quoted(key)} holds a {kind}"
        raise InvalidInput(f"must be the key of a sorted set, but {found}", "sorted_set")


async def _purge(board: BoardKeys) -> bool:
    """False if the board has turned out to exist. UNLINK frees memory off the main thread."""
    # The draft goes first, which stops a load that was only stalled.
    own = [board.draft, board.players, board.banned, board.counter, board.history]
    own += board.receipts, board.expiries, board.ledger, board.filed
    by_period = board.period_ids, board.seat_counts
    if not await board.run(BOARD, "purge", [*by_period, *own], (), "repeatable"):
        return False
    stored = await board.router.call(b"SMEMBERS", board.period_ids)
    for periods in in_steps([period.decode() for period in stored]):
        keys = [*by_period, *board.keys_of(periods)]
        await board.run(BOARD, "purge", keys, ("", *periods), "repeatable")
    return True


def job_on(board: BoardKeys, kind: str = "board", player: bytes = b"") -> Job:
    """Its token is random, so that nobody finishes another's job."""
    return Job(kind, board.name, board.incarnation, player, secrets.token_hex(8))


def unpack_job(packed: bytes) -> Job:
    name, incarnation, token, kind, subject = packed.split(b" ", 4)
    return Job(kind.decode(), name.decode(), incarnation.decode(), subject, token.decode())


async def install(
    board: BoardKeys,
    due: int | None,
    counters: dict[str, int] | None = None,
    holder: tuple[bytes, Argument] = (b"", b""),
) -> list[bytes]:
    """Give the board its root, and return the guard and settings of whichever has the name now.

    One with counters has a draft. `holder` is the guard and version of a board to replace.
    """
    fields: dict[str, Argument] = {"members": 0, "attempts": 0, "stamp": 0, **(counters or {})}
    fields |= _described(board.record)
    if due is not None:
        fields["due"] = due
    arguments = (*holder, *chain(*fields.items()))
    keys = [board.draft] if counters else []
    return list(await board.run(BUILD, "install", keys, arguments, "repeatable"))


def _described(board: BoardRecord) -> dict[str, Argument]:
    """The fields of a root that change with its settings."""
    guard = guard_of(board.incarnation, board.revision)
    return {"guard": guard, "settings": board.to_json(), **competing.root_fields(board.settings)}


def _record_of(name: str, guard: bytes, settings: bytes) -> Listed:
    incarnation, revision = guard.decode().split()
    return listed(name, incarnation, int(revision.rpartition(":")[2]), settings)


def _optional(instant: int | None) -> bytes:
    return b"" if instant is None else b"%d" % instant
