"""Loading a board from contents, and dumping one by scanning it."""

from collections.abc import AsyncIterator, Sequence
from copy import copy
from functools import partial
from itertools import chain, zip_longest
from typing import Any

from msgspec.structs import astuple

from rankboard.model.instants import SECOND
from rankboard.model.periods import ALL_TIME
from rankboard.model.settings import Settings
from rankboard.model.transfer import Contents, EntryRecord, MemberRecord, Sink
from rankboard.stores.contract import BoardChanged, Job
from rankboard.stores.valkey import competing, logs
from rankboard.stores.valkey.catalog import ValkeyCatalog
from rankboard.stores.valkey.layout import BAN_EVERYWHERE, BATCH, RECORDS_PER_STEP, BoardKeys
from rankboard.stores.valkey.records import (
    pack_entry,
    pack_player,
    pack_record,
    unpack_entry,
    unpack_player,
)
from rankboard.stores.valkey.scripts import BOARD, BUILD

# A load that makes no progress for this long is taken for dead, and cleared away.
LEASE = 600 * SECOND


async def scan_hash(
    board: BoardKeys, *keys: bytes
) -> AsyncIterator[list[tuple[bytes, bytes, bool]]]:
    """Batches of one hash's fields and values, each with whether a second has that field too."""
    async for found, shared in board.scan(BOARD, "scan", keys):
        if found:
            yield list(zip_longest(found[::2], found[1::2], shared))


async def scan_bans(board: BoardKeys) -> AsyncIterator[list[bytes]]:
    """The board's own."""
    players = [b""]
    while players := await board.bans(players[-1], BATCH):
        yield players


async def scan_hidden(board: BoardKeys) -> AsyncIterator[list[bytes]]:
    """Those with any kind of ban. One with both may come twice."""
    async for (found,) in board.scan(BOARD, "ZSCAN", [board.banned]):
        yield [ban.removeprefix(BAN_EVERYWHERE) for ban in found[::2]]


async def dump(board: BoardKeys, sink: Sink, period: str | None = None) -> None:
    await board.counters()  # to check the revision
    board = board.at_any_revision()
    async for players in (scan_hidden if period else scan_bans)(board):
        sink.bans(players)
    reached = None if period else await _dump_log(board, sink)
    # Members are scanned after their entries, so that one who joins meanwhile is still found:
    # first those that all-time implies, then those with records, which only erasing takes away.
    for each in sorted(await board.periods(), key=ALL_TIME.__eq__):
        await _dump_period(board, sink, each, wanted=period in (None, each))
    if reached:
        await _dump_log(board, sink, *reached)
    async for found in scan_hash(board, board.players):
        sink.members([MemberRecord(who, *astuple(unpack_player(it))) for who, it, _ in found])
    # Last, so that the stamp is no earlier than any entry's.
    _, _, attempts, stamp = await board.counters()
    sink.counters(attempts, stamp)
    await _require_not_grown(board)


async def _require_not_grown(board: BoardKeys) -> None:
    """A dump must hold no period or segment that the settings which go with it lack."""
    (stored,) = await board.run(BOARD, "HMGET", [board.root], [b"settings"])
    old, new = board.settings, Settings.from_json(stored, board.name)
    if (old.periods, old.segments) != (new.periods, new.segments):
        raise BoardChanged


async def _dump_log(
    board: BoardKeys, sink: Sink, after: bytes = b"", amendments: bytes | None = None
) -> tuple[bytes, bytes | None]:
    """The records so far. Returns the arguments for a call that gives what has changed since."""
    stamp, amended = await board.run(BOARD, "HMGET", [board.root], [b"stamp", b"amendments"])
    # A score adds to the end, but a verdict or an edit may have been written anywhere.
    after = after if amended == amendments else b""
    while found := await logs.of_all(board, after, RECORDS_PER_STEP):
        sink.log(found)
        after = found[-1].key
        if found[-1].received > int(stamp):  # or it might chase a busy board for ever
            break
    return after, amended


async def _dump_period(board: BoardKeys, sink: Sink, period: str, *, wanted: bool) -> None:
    implies_members = period == ALL_TIME or board.approximate
    if not (wanted or implies_members):
        return
    keys = [board.period(period)[0], *([board.players] if implies_members else [])]
    async for found in scan_hash(board, *keys):
        if implies_members:
            sink.members([MemberRecord(player) for player, _, listed in found if not listed])
        if wanted:
            held = ((who, unpack_entry(it, board.head_size)) for who, it, _ in found)
            sink.entries(period, [EntryRecord(who, *astuple(it)) for who, it in held])


class Draft:
    """A board that is being filled, whose draft takes the place of its root."""

    def __init__(self, catalog: ValkeyCatalog, board: BoardKeys, job: Job) -> None:
        self._renew = partial(catalog.lease, job, LEASE)
        self._board = copy(board)
        self._board.root = board.draft
        self._extras = False

    async def fill(self, contents: Contents) -> dict[str, int]:
        board, banned = self._board, set[bytes]()
        await board.run(BUILD, "draft", effect="repeatable")
        for players in contents.bans():
            banned.update(players)
            await self._add_keys(board.banned, players)
        for period in contents.periods():
            await self._fill_period(contents, period)
        # After the entries, since a member with one in all-time needs no record.
        members = estimate = 0
        for batch in contents.members():
            members += sum(member.player not in banned for member in batch)
            pairs = [(member.player, pack_player(member)) for member in batch]
            self._extras |= any(record for _, record in pairs)
            keys = [board.players, board.all_time, board.counter, board.filed]
            estimate = await self._add("members", keys, pairs) or estimate
        for records in contents.log():
            await self._add("log", [board.history], [(pack_record(it),) for it in records])
        for rows in contents.ledger():
            await self._add_keys(board.ledger, list(map(b"\0".join, rows)))
        attempts, stamp = contents.counters()
        counters = {"members": estimate if board.approximate else members, "attempts": attempts}
        return counters | {"stamp": stamp} | ({"extras": 1} if self._extras else {})

    async def _fill_period(self, contents: Contents, period: str) -> None:
        board, settings = self._board, self._board.settings
        entries, order, parts = board.period(period)
        # First, so that a purge finds whatever follows.
        await board.run(BUILD, "SADD", [board.period_ids], [period], "repeatable")
        if counts := contents.seated(period):
            await self._add(
                "HSET", [board.seat_counts], [(period.encode(), competing.pack_seated(counts))]
            )
        for batch in contents.entries(period):
            self._extras |= any(entry.metadata or entry.segments for entry in batch)
            await self._add("HSET", [entries], [(e.player, pack_entry(e)) for e in batch])
        for scope, keys in contents.keys(period):
            await self._add_keys(parts if scope else order, [scope + key for key in keys])
            if settings.ties == "dense":
                prefix = b"\xff" + (scope or b"\0")  # as in index.lua
                scores = {prefix + key[: settings.score_size] for key in keys}
                await self._add_keys(parts, sorted(scores))

    async def _add_keys(self, key: bytes, members: Sequence[bytes]) -> None:
        await self._add("ZADD", [key], [(b"0", member) for member in members])

    async def _add(
        self, operation: str, keys: list[bytes], items: Sequence[tuple[bytes, ...]]
    ) -> Any:
        await self._renew()
        reply = None
        for start in range(0, len(items), BATCH):
            arguments = list(chain.from_iterable(items[start : start + BATCH]))
            reply = await self._board.run(BUILD, operation, keys, arguments, "repeatable")
        return reply
