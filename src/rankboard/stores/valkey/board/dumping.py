"""Dumping a board by scanning it. There is no snapshot, so the order of the scans matters."""

from collections.abc import AsyncIterator, Collection

from msgspec.structs import astuple

from rankboard.model.rules.players import ERASING
from rankboard.model.stored import rows
from rankboard.model.stored.rows import Row
from rankboard.model.stored.transfer import EntryRecord, MemberRecord, Sink
from rankboard.model.time.periods import ALL_TIME
from rankboard.stores.messages import Wanted
from rankboard.stores.valkey.board import commits
from rankboard.stores.valkey.board.records import unpack_entry, unpack_player, unpack_row
from rankboard.stores.valkey.layout import ROWS_PER_STEP, BoardKeys
from rankboard.stores.valkey.scripts import BOARD

_LOGS = rows.LOG, rows.beyond(rows.LOG)
# The ranges of keys around the indexes, which start with a capital letter, and around the logs.
_OTHER_ROWS = (b"", b"A"), (rows.beyond(b"Z"), _LOGS[0]), (_LOGS[1], b"\xff")


async def dump(board: BoardKeys, sink: Sink, periods: Collection[str] | None = None) -> None:
    stamp, amendments = await _log_counters(board)  # which checks the revision
    board, is_whole = board.at_any_revision(), periods is None
    await _dump_bans(board, sink, is_whole)
    if is_whole:
        # Before the entries too, since an old record may be deleted once its entry has been read.
        await _dump_rows(board, sink, *_LOGS)
    # Members are scanned after their entries, so that one who joins meanwhile is still found:
    # first those that all-time implies, then those with records, which only erasing takes away.
    for each in sorted(await board.periods(), key=ALL_TIME.__eq__):
        await _dump_period(board, sink, each, wanted=periods is None or each in periods)
    if is_whole:
        await _dump_arrivals(board, sink, stamp)
        # A score adds to the end of the arrivals, but a verdict or an edit may be anywhere.
        if (await _log_counters(board))[1] != amendments:
            await _dump_rows(board, sink, *_LOGS)
    async for found in board.scan_hash(board.players):
        sink.members([MemberRecord(who, *astuple(unpack_player(it))) for who, it, _ in found])
    # These come last, so that each entry's receipt, seat and stamp is among them.
    for start, stop in _OTHER_ROWS if is_whole else ():
        await _dump_rows(board, sink, start, stop)
    _, _, attempts, stamp = await board.counters()
    sink.counters(attempts, stamp)


async def _log_counters(board: BoardKeys) -> tuple[int, bytes | None]:
    """Return the board's latest timestamp, and how many commits have changed an attempt log."""
    stamp, amendments = await board.run(BOARD, "HMGET", [board.root], [b"stamp", b"amendments"])
    return int(stamp), amendments


async def _dump_bans(board: BoardKeys, sink: Sink, with_rows: bool) -> None:
    async for some in board.scan_hash(board.banned):
        bans = {who: int(kinds) for who, kinds, _ in some}
        # In a copy, nothing would end an erasure's ban without the row that goes with it.
        if with_rows and (erasing := [who for who in bans if bans[who] & ERASING]):
            wanted = Wanted(dict.fromkeys(erasing, ()), [rows.UNFINISHED + who for who in erasing])
            found = await commits.fetch(board, wanted)
            bans |= {who: player.banned for who, player in found.players.items()}
            sink.rows(list(found.values.items()))
        sink.bans({who: kinds for who, kinds in bans.items() if kinds})


async def _dump_period(board: BoardKeys, sink: Sink, period: str, *, wanted: bool) -> None:
    implies_members = period == ALL_TIME or board.approximate
    if not (wanted or implies_members):
        return
    keys = [board.period(period)[0], *([board.players] if implies_members else [])]
    async for found in board.scan_hash(*keys):
        if implies_members:
            sink.members([MemberRecord(player) for player, _, listed in found if not listed])
        if wanted:
            held = ((who, unpack_entry(it, board.head_size)) for who, it, _ in found)
            sink.entries(period, [EntryRecord(who, *astuple(it)[:-1]) for who, it in held])


async def _dump_arrivals(board: BoardKeys, sink: Sink, after: int) -> None:
    """The records that are later than a stamp. It stops at the present, or it might never end."""
    last, _ = await _log_counters(board)
    start, stop = (rows.ARRIVALS + rows.time_in_hex(stamp + 1) for stamp in (after, last))
    async for pointers in _pages(board, start, stop):
        found = await commits.fetch(board, Wanted(keys=list(map(rows.record_pointed_to, pointers))))
        sink.rows(list(found.values.items()))


async def _dump_rows(board: BoardKeys, sink: Sink, start: bytes, stop: bytes) -> None:
    async for found in _pages(board, start, stop):
        sink.rows(found)


async def _pages(board: BoardKeys, start: bytes, stop: bytes) -> AsyncIterator[list[Row]]:
    """The rows from one key on, up to another."""
    while True:
        span = b"[" + start, b"(" + stop, b"BYLEX", b"LIMIT", 0, ROWS_PER_STEP
        if found := list(map(unpack_row, await board.run(BOARD, "ZRANGE", [board.rows], span))):
            yield found
        if len(found) < ROWS_PER_STEP:
            return
        start = found[-1][0] + b"\1"
