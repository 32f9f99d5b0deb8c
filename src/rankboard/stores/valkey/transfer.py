"""Loading a board from contents, and dumping one by scanning it."""

from collections.abc import Callable, Sequence
from itertools import chain, repeat
from typing import Any

from msgspec.structs import astuple

from rankboard.model.errors import StoreUnavailable
from rankboard.model.instants import SECOND
from rankboard.model.keys import WORD
from rankboard.model.periods import ALL_TIME
from rankboard.model.transfer import Contents, EntryRecord, MemberRecord, Sink
from rankboard.stores.contract import BoardChanged
from rankboard.stores.valkey import records
from rankboard.stores.valkey.catalog import ValkeyCatalog, install, job_on
from rankboard.stores.valkey.layout import BATCH, Argument, BoardKeys
from rankboard.stores.valkey.scripts import BUILD, INSPECT

# A load that makes no progress for this long is taken for dead, and cleared away.
_LEASE = 600 * SECOND

# A hash's fields and values, each with whether another hash has that field too.
Scanned = list[tuple[bytes, bytes, bool]]


async def scan(
    board: BoardKeys, key: bytes, other: bytes | None, take: Callable[[Scanned], None]
) -> None:
    cursor, keys = b"0", [key, other] if other else [key]
    while True:
        cursor, found, shared = await board.run(INSPECT, "scan", keys, (cursor, BATCH))
        if found:
            take(list(zip(found[::2], found[1::2], shared or repeat(False), strict=False)))
        if cursor == b"0":
            return


async def each_ban(board: BoardKeys, take: Callable[[list[bytes]], None]) -> None:
    after = b""
    while players := await board.run(INSPECT, "bans", [board.bans], (after, BATCH)):
        take(players)
        after = players[-1]


async def dump(board: BoardKeys, sink: Sink, only: str | None) -> None:
    await board.run(INSPECT, "counters")
    board = board.at_any_revision()
    await each_ban(board, sink.bans)
    # Members are scanned after their entries, so that one who joins meanwhile is still found:
    # first those that all-time implies, then those with records, which only erasing takes away.
    for period in sorted(await board.stored_periods(), key=ALL_TIME.__eq__):
        await _dump_period(board, sink, period, wanted=only in (None, period))

    def take(found: Scanned) -> None:
        sink.members(
            [MemberRecord(who, *astuple(records.unpack_player(it))) for who, it, _ in found]
        )

    await scan(board, board.players, None, take)
    # Last, so that the stamp is no earlier than any entry's.
    _, _, attempts, stamp = await board.run(INSPECT, "counters")
    sink.counters(int(attempts), int(stamp))


async def _dump_period(board: BoardKeys, sink: Sink, period: str, *, wanted: bool) -> None:
    head_size = board.settings.score_size + WORD
    implies_members = period == ALL_TIME or board.approximate

    def take(found: Scanned) -> None:
        if implies_members:
            sink.members([MemberRecord(player) for player, _, listed in found if not listed])
        if wanted:
            entries = [
                EntryRecord(who, *astuple(records.unpack_entry(it, head_size)))
                for who, it, _ in found
            ]
            sink.entries(period, entries)

    if wanted or implies_members:
        await scan(board, board.period(period)[0], board.players if implies_members else None, take)


class Loader:
    def __init__(self, catalog: ValkeyCatalog, board: BoardKeys) -> None:
        self._catalog = catalog
        self._board = board
        self._job = job_on(board)
        self._extras = False

    async def load(
        self, due: int | None, contents: Contents, replacing: tuple[BoardKeys, int] | None
    ) -> None:
        async def work() -> None:
            counters = await self._fill(contents)
            if replacing:
                job = job_on(replacing[0])
                await self._catalog.within(job, lambda: self._publish(due, counters, replacing))
            else:
                await self._publish(due, counters, None)

        await self._catalog.within(self._job, work, _LEASE)

    async def _fill(self, contents: Contents) -> dict[str, int]:
        board, banned = self._board, set[bytes]()
        await self._step("draft", [], ())
        for players in contents.bans():
            banned.update(players)
            await self._add_keys(board.bans, players)
        for period in contents.periods():
            await self._fill_period(contents, period)
        # After the entries, since a member with one in all-time needs no record.
        members = estimate = 0
        for batch in contents.members():
            members += sum(member.player not in banned for member in batch)
            pairs = [(member.player, records.pack_player(member)) for member in batch]
            self._extras |= any(record for _, record in pairs)
            keys = [board.players, board.all_time, board.counter]
            estimate = await self._add("members", keys, pairs) or estimate
        attempts, stamp = contents.counters()
        counters = {"members": estimate if board.approximate else members, "attempts": attempts}
        return counters | {"stamp": stamp} | ({"extras": 1} if self._extras else {})

    async def _fill_period(self, contents: Contents, period: str) -> None:
        settings = self._board.settings
        entries, order, parts = self._board.period(period)
        # First, so that a purge finds whatever follows.
        await self._step("SADD", [self._board.periods], [period])
        for batch in contents.entries(period):
            self._extras |= any(entry.metadata or entry.segments for entry in batch)
            await self._add("HSET", [entries], [(e.player, records.pack_entry(e)) for e in batch])
        for scope, keys in contents.keys(period):
            await self._add_keys(parts if scope else order, [scope + key for key in keys])
            if settings.ties == "dense":
                prefix = b"\xff" + (scope or b"\0")  # as in index.lua
                scores = {prefix + key[: settings.score_size] for key in keys}
                await self._add_keys(parts, sorted(scores))

    async def _publish(
        self, due: int | None, counters: dict[str, int], replacing: tuple[BoardKeys, int] | None
    ) -> None:
        try:
            holder = await install(self._board, due, counters, replacing)
        except BoardChanged:
            raise _given_up() from None
        if holder is None or holder.incarnation != self._board.incarnation:
            raise BoardChanged

    async def _add_keys(self, key: bytes, members: Sequence[bytes]) -> None:
        await self._add("ZADD", [key], [(b"0", member) for member in members])

    async def _add(
        self, operation: str, keys: list[bytes], pairs: Sequence[tuple[bytes, bytes]]
    ) -> Any:
        await self._catalog.lease(self._job, _LEASE)
        reply = None
        for start in range(0, len(pairs), BATCH):
            arguments = list(chain.from_iterable(pairs[start : start + BATCH]))
            reply = await self._step(operation, keys, arguments)
        return reply

    async def _step(self, operation: str, keys: list[bytes], arguments: Sequence[Argument]) -> Any:
        board = self._board
        try:
            return await board.run(
                BUILD, operation, keys, arguments, "repeatable", root=board.draft
            )
        except BoardChanged:
            raise _given_up() from None


def _given_up() -> StoreUnavailable:
    return StoreUnavailable("the load stalled, and was given up; run it again")
