"""Packing a write for write.lua, and reading the reply."""

import random
import struct
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from msgspec import UNSET

from rankboard.model import limits
from rankboard.model.errors import StoreUnavailable
from rankboard.model.instants import SECOND
from rankboard.model.keys import WORD
from rankboard.model.periods import Period
from rankboard.model.players import Change, Refusal
from rankboard.model.ranks import Row
from rankboard.stores.contract import (
    Amended,
    Applied,
    OutOfTime,
    Placed,
    Write,
)
from rankboard.stores.valkey.layout import BoardKeys
from rankboard.stores.valkey.records import OUTCOMES, sized, unpack_entry
from rankboard.stores.valkey.scripts import WRITE

RECEIPT_LIFE = limits.IDEMPOTENCY_SECONDS * SECOND

# Enough to get between the scores of a player who never stops sending them.
_SWAP_TRIES = 300
_TERMS, _INSTANT = struct.Struct(">ddd"), struct.Struct(">d")


async def send(board: BoardKeys, write: Write) -> list[Any]:
    # The script knows a period by its 1-based place among the keys.
    places: dict[Period, bytes] = {}

    def numbered(periods: Iterable[Period]) -> bytes:
        return b"".join([places.setdefault(p, (len(places) + 1).to_bytes(2)) for p in periods])

    rules, moves = write.rules, any(change.segments for change in write.changes)
    changes = b"".join([_pack(change, numbered(change.periods)) for change in write.changes])
    ticket = (write.ticket.key, write.ticket.memo) if write.ticket else (b"", b"")
    terms = _TERMS.pack(write.since, write.until, RECEIPT_LIFE)
    terms += b"".join(map(sized, (rules.zero, numbered(rules.movable if moves else ()), *ticket)))
    keys = [board.players, board.bans, board.periods, board.all_time, board.counter]
    keys += (board.receipts, board.expiries, *board.keys_of([period.id for period in places]))
    arguments = terms, changes, *[_INSTANT.pack(p.end) + p.id.encode() for p in places]
    reply: list[Any] = await board.run(
        WRITE, rules.keep, keys, arguments, "repeatable" if write.ticket else "once"
    )
    return reply


def expectation(change: Change) -> bytes:
    return b"" if change.expected is UNSET else b"=" + (change.expected or b"")


def applied(board: BoardKeys, write: Write, reply: list[Any]) -> list[Applied]:
    """What a script's reply says was applied, or else why nothing was."""
    if reply[0] == b"applied":
        head_size = board.settings.score_size + WORD
        pairs = zip(write.changes, reply[2:], strict=False)
        return [_applied(change.player, head_size, *answer) for change, answer in pairs]
    raise OutOfTime(reply[1]) if reply[0] == b"late" else Refusal(reply[0].decode(), reply[1])


async def until_swapped(
    board: BoardKeys, attempt: Callable[[], Awaitable[Amended | None]]
) -> Amended:
    for tries in range(_SWAP_TRIES):
        if done := await attempt():
            return done
        await board.router.link.sleep(random.random() * min(0.0002 * tries, 0.01))
    raise StoreUnavailable(f"others changed the player {_SWAP_TRIES} times in a row; try again")


def _pack(change: Change, periods: bytes) -> bytes:
    fields = (
        change.player,
        change.score or b"",
        b"" if change.at is None else _INSTANT.pack(change.at),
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
        held = unpack_entry(entry, head_size)
        row = Row(
            held.head + player, position, rank, name.decode() or None, held.metadata, held.segments
        )
        placed.append(Placed(OUTCOMES[letter], row, segment_ranks))
    return Applied((old_head + player, old_rank) if old_head else None, placed)
