"""Packing a write for write.lua, and reading the reply."""

import struct
from collections.abc import Iterable
from typing import Any

from msgspec import UNSET

from rankboard.model import limits
from rankboard.model.instants import SECOND
from rankboard.model.keys import WORD, pack_time
from rankboard.stores.contract import (
    Applied,
    Change,
    OutOfTime,
    Placed,
    Receipt,
    Refusal,
    Row,
    Write,
)
from rankboard.stores.valkey.layout import Board
from rankboard.stores.valkey.records import OUTCOMES, sized, unpack_entry, unpack_receipt
from rankboard.stores.valkey.scripts import WRITE

RECEIPT_LIFE = limits.IDEMPOTENCY_SECONDS * SECOND

_TERMS = struct.Struct(">dddBB")


async def send(board: Board, write: Write) -> list[Any]:
    # The script knows a period by its 1-based place among the keys.
    places: dict[str, bytes] = {}

    def numbered(periods: Iterable[str]) -> bytes:
        return b"".join([places.setdefault(p, (len(places) + 1).to_bytes(2)) for p in periods])

    changes = b"".join([_pack(change, numbered(change.periods)) for change in write.changes])
    ticket = (write.ticket.key, write.ticket.memo) if write.ticket else (b"", b"")
    vouched = write.edit and board.approximate and await _has_entry(board, write.changes[0].player)
    terms = _TERMS.pack(write.since, write.until, RECEIPT_LIFE, write.edit, vouched)
    terms += b"".join(map(sized, (write.zero, numbered(write.movable), *ticket)))
    keys = [board.players, board.bans, board.periods, board.all_time, board.counter]
    keys += (board.receipts, board.expiries, *board.keys_of(places))
    reply: list[Any] = await board.run(
        WRITE, write.rule, keys, (terms, changes, *places), "repeatable" if write.ticket else "once"
    )
    return reply


def expectation(change: Change) -> bytes:
    return b"" if change.expected is UNSET else b"=" + (change.expected or b"")


def result(board: Board, write: Write, reply: list[Any]) -> list[Applied] | Receipt:
    kind = reply[0]
    if kind == b"applied":
        head_size = board.settings.score_size + WORD
        pairs = zip(write.changes, reply[2:], strict=False)
        return [_applied(change.player, head_size, *answer) for change, answer in pairs]
    if kind == b"receipt":
        return unpack_receipt(reply[1])
    if kind == b"late":
        raise OutOfTime(reply[1])
    raise Refusal(reply[1], kind.decode())


def _pack(change: Change, periods: bytes) -> bytes:
    fields = (
        change.player,
        change.score or b"",
        b"" if change.at is None else pack_time(change.at),
        periods,
        # The sign tells an empty value from none.
        b"" if change.name is None else b"=" + change.name.encode(),
        change.metadata or b"",
        change.segments,
        expectation(change),
    )
    return b"".join(map(sized, fields))


def _applied(
    player: bytes,
    head_size: int,
    outcomes: bytes,
    name: bytes,
    old_head: bytes,
    old_rank: int,
    *periods: list[Any],
) -> Applied:
    placed = []
    for letter, (entry, position, rank, *segment_ranks) in zip(outcomes, periods, strict=True):
        head, _, metadata, segments = unpack_entry(entry, head_size)
        row = Row(head + player, position, rank, name.decode() or None, metadata, segments)
        placed.append(Placed(OUTCOMES[letter], row, segment_ranks))
    return Applied((old_head + player, old_rank) if old_head else None, placed)


async def _has_entry(board: Board, player: bytes) -> bool:
    """A board that counts approximately lists no members, so its entries must speak for them."""
    periods = await board.stored_periods()
    asked = [(b"HEXISTS", board.period(period)[0], player) for period in periods]
    return any(await board.router.read_many(asked))
