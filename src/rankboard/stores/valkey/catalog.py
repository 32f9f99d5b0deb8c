"""The list of boards, which must be kept true although it lies in another slot than they do.

A board exists if its root says so; the catalog only points at roots. Whoever changes one first
leases a job, then makes the change, then settles the catalog to match, then finishes the job. If
they die, whoever takes over the job carries on from the third step.
"""

import secrets
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, TypeVar

from msgspec.structs import replace

from rankboard.model.errors import OutcomeUnknown, StoreError, StoreUnavailable
from rankboard.model.instants import SECOND, Clock
from rankboard.model.settings import Settings
from rankboard.stores.contract import BoardRecord, Job, Listed, listed, readable
from rankboard.stores.valkey import migrations, plain
from rankboard.stores.valkey.layout import Argument, BoardKeys, guard_of, in_steps, root_key
from rankboard.stores.valkey.router import Router
from rankboard.stores.valkey.scripts import BOARD, BUILD, CATALOG, CATALOG_READ, Effect

T = TypeVar("T")

LEASE = 60 * SECOND


class ValkeyCatalog:
    def __init__(self, router: Router, clock: Clock | None) -> None:
        self.router = router
        self.clock = clock
        self._prefix = router.target.prefix
        # No board's name starts with an underscore.
        stem = root_key(self._prefix, "_") + b":"
        self.format = stem + b"format"
        self._keys = [stem + part for part in (b"boards", b"due", b"expiries", b"jobs", b"notes")]
        self._boards, self._due, self._expiries, self._jobs, _ = self._keys

    def keys_of(self, record: BoardRecord) -> BoardKeys:
        identity = record.name, record.incarnation, record.revision
        return BoardKeys(self.router, self.clock, *identity, record.settings)

    def remains(self, name: str, incarnation: str) -> BoardKeys:
        """The keys of a board that may be gone, and its settings with it."""
        return BoardKeys(self.router, self.clock, name, incarnation, None, Settings())

    # Finding boards.

    async def get(self, name: str) -> BoardRecord | None:
        (found,) = await self._roots([name])
        return None if found is None else readable(found)

    async def page(self, after: str, limit: int) -> list[Listed]:
        found: list[Listed] = []
        start = b"[%b!" % after.encode()  # past every incarnation of that name
        while len(found) < limit:
            wanted = limit - len(found)
            command = b"ZRANGE", self._boards, start, b"+", b"BYLEX", b"LIMIT", 0, wanted
            listings = await self.router.call(self._boards, command)
            for record in await self._living(listings):
                # A board that is replaced between two reads would otherwise come twice.
                if record and not (found and found[-1].name == record.name):
                    found.append(record)
            if len(listings) < wanted:
                break
            start = b"(" + listings[-1]
        return found

    async def due(self, now: int, limit: int) -> list[Listed]:
        command = b"ZRANGE", self._due, b"-inf", now, b"BYSCORE", b"LIMIT", 0, limit
        listings = await self.router.call(self._due, command)
        records = await self._living(listings)
        for listing, record in zip(listings, records, strict=True):
            if record is None:
                await self.settle(self.remains(*listing.decode().split()))
        return list(filter(None, records))

    async def _living(self, listings: Sequence[bytes]) -> list[Listed | None]:
        pairs = [listing.decode().split() for listing in listings]
        records = await self._roots([name for name, _ in pairs])
        return [
            record if record and record.incarnation == incarnation else None
            for record, (_, incarnation) in zip(records, pairs, strict=True)
        ]

    async def _roots(self, names: Sequence[str]) -> list[Listed | None]:
        asked = [(b"HMGET", root_key(self._prefix, name), b"guard", b"settings") for name in names]
        replies = await self.router.read_many(asked)
        records = [record_of(name, *reply) for name, reply in zip(names, replies, strict=True)]
        for record, (guard, _) in zip(records, replies, strict=True):
            # Each board is brought up to date as it is first met, so opening a store is quick.
            if isinstance(record, BoardRecord) and guard != guard_of(
                record.incarnation, record.revision
            ):
                jobs = await self.router.call(self._jobs, (b"ZRANGE", self._jobs, 0, -1))
                board = self.keys_of(record)
                await migrations.from_format_1(board, record.revision, map(unpack_job, jobs))
        return records

    # Changing them.

    async def create(self, board: BoardRecord, due: int | None) -> BoardRecord:
        if existing := await self.get(board.name):
            return existing
        new = self.keys_of(board)
        if board.settings.sorted_set is not None:
            await plain.require_suitable(new)
        holder = await self.within(job_on(new), lambda: install(new, due))
        assert holder  # it was either taken already, or is now
        return holder

    async def update(self, board: BoardRecord, settings: Settings, due: int | None) -> None:
        held, guard = self.keys_of(board), guard_of(board.incarnation, board.revision + 1)
        arguments = _optional(due), guard, settings.to_json()
        await self.within(job_on(held), lambda: held.run(BOARD, "update", (), arguments, "once"))

    async def delete(self, board: BoardRecord) -> None:
        held = self.keys_of(board)
        await self.within(job_on(held), lambda: held.run(BOARD, "delete", effect="once"))

    async def discard(self, board: BoardRecord, periods: Sequence[str], due: int | None) -> None:
        held, steps = self.keys_of(board), in_steps(periods) or [()]

        async def work() -> None:
            for step in steps:
                # Until the last step the board stays due, in case this one never gets there.
                next_due = _optional(due) if step is steps[-1] else 0
                keys = [held.periods, *held.keys_of(step)]
                await held.run(BOARD, "discard", keys, (next_due, *step), "repeatable")

        await self.within(job_on(held), work)

    # Keeping the list true.

    async def within(self, job: Job, work: Callable[[], Awaitable[T]], lasts: int = LEASE) -> T:
        await self.lease(job, lasts)
        try:
            result = await work()
        except OutcomeUnknown:
            raise  # the change may yet land, so the job must stay
        except Exception:
            await self._finish_if_possible(job)
            raise
        await self._finish_if_possible(job)
        return result

    async def lease(self, job: Job, lasts: int) -> Job:
        try:
            return replace(job, note=await self.run("lease", job, lasts, job.note))
        except OutcomeUnknown as unknown:
            raise StoreUnavailable(f"nothing was changed, because {unknown}") from None

    async def finish(self, job: Job) -> None:
        await self.settle(self.remains(job.board, job.incarnation))
        await self.run("finish", job)

    async def expect_expiry(self, board: BoardKeys, instant: int) -> None:
        """Have a job look at the board's receipts, should no later write clear them away."""
        with suppress(StoreError):
            command = b"ZADD", self._expiries, instant, board.listing
            await self.router.call(self._expiries, command, "repeatable")

    async def settle(self, board: BoardKeys) -> None:
        """Make the catalog agree with the root; and if the board is gone, delete its keys.

        Whoever writes to the catalog last reads the root after that, so no race outlasts them.
        """
        chores, about = await self._chores(board), Job("", board.name, board.incarnation)
        while True:
            if chores is not None:
                await self.run("record", about, *chores)
            elif await self._purge(board):
                await self.run("forget", about)
            recorded, chores = chores, await self._chores(board)
            if chores == recorded:
                return

    async def run(
        self, operation: str, job: Job, *arguments: Argument, effect: Effect = "repeatable"
    ) -> Any:
        listing = f"{job.board} {job.incarnation}"
        packed = f"{listing} {job.token} {job.kind} ".encode() + job.subject
        opening = operation, listing, packed, self.clock() if self.clock else ""
        script = CATALOG_READ if effect == "read" else CATALOG
        return await self.router.evaluate(script, self._keys, (*opening, *arguments), effect)

    async def _finish_if_possible(self, job: Job) -> None:
        with suppress(StoreError):  # someone else will
            await self.finish(job)

    async def _chores(self, board: BoardKeys) -> tuple[bytes, bytes] | None:
        command = b"HMGET", board.root, b"guard", b"due", b"expiry"
        guard, due, expiry = await self.router.call(board.root, command)
        return (due or b"", expiry or b"") if guard and guard.startswith(board.guard) else None

    async def _purge(self, board: BoardKeys) -> bool:
        """False if the board has turned out to exist. UNLINK frees memory off the main thread."""

        async def unlink(keys: list[bytes], periods: Sequence[str]) -> bool:
            keys = [board.periods, *keys]
            return bool(await board.run(BOARD, "purge", keys, ("", *periods), "repeatable"))

        own = [board.players, board.bans, board.counter, board.receipts, board.expiries]
        # The draft goes first, which stops a load that was only stalled.
        if not await unlink([board.draft, *own], ()):
            return False
        stored = await self.router.call(board.periods, (b"SMEMBERS", board.periods))
        for periods in in_steps([period.decode() for period in stored]):
            await unlink(board.keys_of(periods), periods)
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
    replacing: tuple[BoardKeys, int] | None = None,
) -> BoardRecord | None:
    """Give the board its root; one with counters has a draft. Returns what has the name now."""
    fields: dict[str, Argument] = {"members": 0, "attempts": 0, "stamp": 0, **(counters or {})}
    fields |= {"guard": board.guard, "settings": board.settings.to_json()}
    if due is not None:
        fields["due"] = due
    holder = (replacing[0].guard, replacing[1]) if replacing else ("", "")
    arguments = (*holder, *chain(*fields.items()))
    keys = [board.draft] if counters else []
    found = record_of(board.name, *await board.run(BUILD, "install", keys, arguments, "repeatable"))
    return None if found is None else readable(found)


def record_of(name: str, guard: bytes | None, settings: bytes) -> Listed | None:
    if guard is None:
        return None
    incarnation, revision = guard.decode().split()
    return listed(name, incarnation, int(revision.rpartition(":")[2]), settings)


def _optional(instant: int | None) -> int | str:
    return "" if instant is None else instant
