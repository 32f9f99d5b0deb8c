"""The catalog: the list of boards, which must stay correct though it is not in the boards' slots.

A board exists if its root says so; the catalog only points at roots. A process that creates or
deletes a board takes a *lease*, makes the change, updates the catalog to match, and releases the
lease. If the process dies, the lease expires, and `collect` does the last two steps.
"""

import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from itertools import chain, islice
from typing import Any, NamedTuple

from rankboard.model.board.settings import Settings
from rankboard.model.errors import InvalidInput, OutcomeUnknown, StoreError, quoted
from rankboard.model.stored import rows
from rankboard.model.time.instants import SECOND, Clock
from rankboard.stores.messages import STORE_BOARD, BoardChanged, BoardRecord, Job, Listed, readable
from rankboard.stores.valkey.catalog.jobs import ValkeyJobs, preparing
from rankboard.stores.valkey.layout import (
    BoardKeys,
    catalog_key,
    in_steps,
    is_current,
    is_of,
    record_of,
    root_fields,
    root_key,
)
from rankboard.stores.valkey.scripts import BOARD, BUILD, BUILD_WHEN_FULL, CATALOG, Effect
from rankboard.stores.valkey.transport.link import Argument, Command
from rankboard.stores.valkey.transport.router import Router

LEASE = 60 * SECOND
_BOARDS_PER_STEP = 500
_LISTS_PER_STEP = 200


class Lease(NamedTuple):
    board: str
    incarnation: str
    # The token is random, so that no process releases another's lease.
    token: str

    @classmethod
    def on(cls, board: BoardKeys) -> "Lease":
        return cls(board.name, board.incarnation, secrets.token_hex(8))


class ValkeyCatalog:
    def __init__(
        self,
        router: Router,
        clock: Clock | None,
        jobs: ValkeyJobs,
        upgrade: Callable[["ValkeyCatalog", BoardRecord], Awaitable[None]],
    ) -> None:
        self.router = router
        self.clock = clock
        self.jobs = jobs
        self._upgrade = upgrade
        self._prefix = router.target.prefix
        self.boards = catalog_key(self._prefix, "boards")
        self._keys = [self.boards, catalog_key(self._prefix, "leases")]

    def keys_of(self, record: BoardRecord) -> BoardKeys:
        return BoardKeys(self.router, self.clock, record)

    def remains(self, lease: Lease) -> BoardKeys:
        """Return the keys of a lease's board. The board may be gone, so use default settings."""
        record = BoardRecord(lease.board, lease.incarnation, 0, Settings())
        return self.keys_of(record).at_any_revision()

    # Finding boards.

    async def get(self, name: str) -> BoardRecord | None:
        (found,) = await self._roots([name])
        return None if found is None else readable(found)

    async def page(self, after: str, limit: int) -> list[Listed]:
        found: list[Listed] = []
        start = b"[%b!" % after.encode()  # sorts after every incarnation of that name
        while len(found) < limit:
            wanted = limit - len(found)
            span = start, b"+", b"BYLEX", b"LIMIT", 0, wanted
            listings = await self.router.call(b"ZRANGE", self.boards, *span)
            pairs = [listing.decode().split() for listing in listings]
            records = await self._roots([name for name, _ in pairs])
            for record, (name, incarnation) in zip(records, pairs, strict=True):
                # A board that is replaced between two reads would otherwise come twice.
                is_repeat = found and found[-1].name == name
                if record and record.incarnation == incarnation and not is_repeat:
                    found.append(record)
            if len(listings) < wanted:
                break
            start = b"(" + listings[-1]
        return found

    async def holding(self, player: bytes, *, in_trail: bool = False) -> AsyncIterator[Listed]:
        after, actions = "", [b"(" + it for it in rows.under(rows.actions_of(player), 1)[:2]]
        while records := await self.page(after, _BOARDS_PER_STEP):
            asked: list[Command] = []
            for board in (self.keys_of(it) for it in records if isinstance(it, BoardRecord)):
                # Check the hashes in the order in which a member moves among them, so that a member
                # who moves meanwhile is not missed.
                hashes = board.all_time, board.players, board.banned
                asked += [(b"HEXISTS", key, player) for key in hashes]
                asked += [(b"ZLEXCOUNT", board.rows, *actions)] if in_trail else []
            found = iter(await self.router.read_many(asked))
            for it in records:
                if isinstance(it, BoardRecord):
                    lists_none = it.settings.count_members != "exact" or it.settings.sorted_set
                    if not (sum(islice(found, 3 + in_trail)) or lists_none):
                        continue
                yield it
            after = records[-1].name

    async def _roots(self, names: Sequence[str]) -> list[Listed | None]:
        asked = [(b"HMGET", root_key(self._prefix, name), b"guard", b"settings") for name in names]
        replies = zip(names, await self.router.read_many(asked), strict=True)
        return [await self._record(name, *root) if root[0] else None for name, root in replies]

    async def _record(self, name: str, guard: bytes, settings: bytes) -> Listed:
        record = record_of(name, guard, settings)
        # Opening an old store upgrades its boards here, by listing them. After that, only a process
        # that runs old code can create a board that needs an upgrade.
        if not is_current(guard) and isinstance(record, BoardRecord):
            await self._upgrade(self, record)
        return record

    # Changing boards.

    async def create(self, board: BoardRecord, job: Job | None) -> BoardRecord:
        if existing := await self.get(board.name):
            return existing
        new = self.keys_of(board)
        if board.settings.sorted_set is not None:
            await require_sorted_set(self.router, board.settings.sorted_set)
        async with self.leased(Lease.on(new), will_exist=True):
            guard, settings = await self.install(new, job)
        return (
            board
            if guard == new.guard
            else readable(await self._record(board.name, guard, settings))
        )

    async def install(
        self,
        board: BoardKeys,
        job: Job | None,
        counters: dict[str, int] | None = None,
        holder: tuple[bytes, Argument] = (b"", b""),
    ) -> list[bytes]:
        """Create a board's root, and return the guard and settings of the board that has its name.

        Pass `counters` for a board that was loaded as a draft. `holder` is the guard and version of
        a board to replace.
        """
        fields: dict[str, Argument] = {
            "members": 0,
            "submissions": 0,
            "stamp": 0,
            **(counters or {}),
        }
        arguments = (*holder, *chain(*(fields | root_fields(board.record)).items()))
        await self.jobs.put_before_write(job)
        keys = [board.draft] if counters else []
        script = BUILD_WHEN_FULL if board.record.name == STORE_BOARD else BUILD
        guard, settings = await board.run(script, "install", keys, arguments, "repeatable")
        if is_of(guard, board.incarnation):
            await self.jobs.put_after_write(job)
        return [guard, settings]

    async def renew(self, boards: Sequence[BoardRecord]) -> None:
        calls = [self.keys_of(board).at_any_revision().call("renew") for board in boards]
        await self.router.evaluate_many(BOARD, calls, "repeatable")

    async def delete(self, board: BoardRecord) -> None:
        held = self.keys_of(board)
        async with self.leased(Lease.on(held)):
            await held.run(BOARD, "delete", effect="once")

    # Keeping the catalog in step with the boards' roots.

    @asynccontextmanager
    async def leased(
        self, lease: Lease, lasts: int = LEASE, *, will_exist: bool = False
    ) -> AsyncIterator[None]:
        await self.lease(lease, lasts)
        try:
            yield
        except OutcomeUnknown:
            raise  # the change may yet land, so the lease must stay
        except Exception:
            with suppress(StoreError):  # on failure, `collect` finishes the lease later
                await self._finish(lease)
            raise
        with suppress(StoreError):
            await self._finish(lease, likely_exists=will_exist)

    async def lease(self, lease: Lease, lasts: int, effect: Effect = "repeatable") -> None:
        """Take or renew a lease. A lease of zero length asks `collect` to look at the board."""
        with preparing():
            await self._run("lease", lease, lasts, effect=effect)

    async def collect(self) -> bool:
        lapsed = await self._run("lapsed", Lease("", "", ""), effect="read")
        if not lapsed:
            return False
        board = self.remains(lease := Lease(*lapsed[0].decode().split()))
        with suppress(BoardChanged):  # the board is gone
            keys = [board.period_ids, board.played]
            if await board.run(BOARD, "sweep", keys, [_LISTS_PER_STEP], "repeatable"):
                await self.lease(lease, 0)  # requeue it behind any other expired leases
                return True
        await self._finish(lease)
        return True

    async def _finish(self, lease: Lease, *, likely_exists: bool = False) -> None:
        """Make the catalog agree with a board's root, and release the lease.

        If the board is gone, delete its keys and jobs too. Each write to the catalog is followed by
        another read of the root, so the last process to write corrects any race. That read also
        corrects a wrong `likely_exists`, which can therefore replace the first read.
        """
        exists = likely_exists or await self._exists(lease)
        while True:
            if exists:
                await self._run("list", lease)
            elif await _purge(self.remains(lease)):
                await self.jobs.drop(lease.board, lease.incarnation)
                await self._run("unlist", lease)
            recorded, exists = exists, await self._exists(lease)
            if exists == recorded:
                break
        await self._run("release", lease)

    async def _exists(self, lease: Lease) -> bool:
        guard = await self.router.call(b"HGET", root_key(self._prefix, lease.board), b"guard")
        return is_of(guard, lease.incarnation)

    async def _run(
        self, operation: str, lease: Lease, *arguments: Argument, effect: Effect = "repeatable"
    ) -> Any:
        # A space sorts before every character of a board's name, so listings sort by name.
        listing = f"{lease.board} {lease.incarnation}"
        opening = listing, lease.token, operation, self.clock() if self.clock else ""
        return await self.router.evaluate(CATALOG, self._keys, (*opening, *arguments), effect)


async def require_sorted_set(router: Router, key: str) -> None:
    if key.encode().startswith(router.target.prefix + b"{"):
        raise InvalidInput("must not be one of rankboard's own keys", "sorted_set")
    kind = (await router.call(b"TYPE", key.encode())).decode()
    if kind not in ("zset", "none"):
        found = f"{quoted(key)} holds a {kind}"
        raise InvalidInput(f"must be the key of a sorted set, but {found}", "sorted_set")


async def _purge(board: BoardKeys) -> bool:
    """Delete a dead board's keys, or return False if the board turns out to exist.

    The script uses UNLINK, which frees memory off the server's main thread.
    """
    # Delete the draft first, so that a load that had only stalled cannot write any more keys.
    own = [board.draft, board.rows, board.players, board.banned, board.played]
    own += board.counter, board.former_bans
    if not await board.run(BOARD, "purge", [board.period_ids, *own], (), "repeatable"):
        return False
    for listing in board.period_ids, board.stage_ids:
        stored = await board.router.call(b"SMEMBERS", listing)
        for periods in in_steps([period.decode() for period in stored]):
            keys = [listing, *board.keys_of(periods)]
            await board.run(BOARD, "purge", keys, periods, "repeatable")
    return True
