"""Packing a write for write.lua, and reading the reply."""

import struct
from collections.abc import Awaitable, Iterable
from typing import Any

from msgspec import UNSET

from rankboard.model import limits
from rankboard.model.instants import SECOND
from rankboard.model.periods import Period
from rankboard.model.players import Change, Refusal
from rankboard.model.ranks import Row
from rankboard.stores.contract import Applied, OutOfTime, Placed, Write
from rankboard.stores.valkey.layout import BoardKeys
from rankboard.stores.valkey.records import OUTCOMES, sized, unpack_entry
from rankboard.stores.valkey.scripts import WRITE

RECEIPT_LIFE = limits.IDEMPOTENCY_SECONDS * SECOND

_TERMS, _INSTANT = struct.Struct(">ddd"), struct.Struct(">d")
_HOLDS = {True: b"y", False: b"n", None: b"?"}


def send(board: BoardKeys, write: Write) -> Awaitable[list[Any]]:
    # The script knows a period by its 1-based place among the keys.
    places: dict[Period, bytes] = {}

    def numbered(periods: Iterable[Period]) -> bytes:
        return b"".join([places.setdefault(p, (len(places) + 1).to_bytes(2)) for p in periods])

    rules, ticket = write.rules, write.ticket
    changes, movable = [], b""
    for change in write.changes:
        changes.append(_pack(change, numbered(change.periods)))
        if change.segments and not movable:
            movable = numbered(rules.movable)
    terms = _TERMS.pack(write.since, write.until, RECEIPT_LIFE)
    terms += sized(rules.zero, movable, *((ticket.key, ticket.memo) if ticket else (b"", b"")))
    keys = [board.players, board.banned, board.period_ids, board.all_time, board.counter]
    keys += board.receipts, board.expiries
    arguments = [terms, b"".join(changes)]
    for period in places:
        keys += board.period(period.id)
        arguments.append(_INSTANT.pack(period.end) + period.id.encode())
    if rules.history:
        keys.append(board.history)
        holds = b"".join([_HOLDS[change.hold] for change in write.changes])
        arguments[0] += rules.review_top.to_bytes(2) + sized(holds)
    return board.run(WRITE, rules.keep, keys, arguments, "repeatable" if ticket else "once")


def expectation(change: Change) -> bytes:
    return b"" if change.expected is UNSET else b"=" + (change.expected or b"")


def applied(board: BoardKeys, write: Write, reply: list[Any]) -> list[Applied]:
    """What a script's reply says was applied, or else why nothing was."""
    if reply[0] == b"applied":
        pairs, logged = zip(write.changes, reply[2:], strict=False), write.rules.history
        return [_applied(it.player, board.head_size, answer, logged) for it, answer in pairs]
    raise OutOfTime(reply[1]) if reply[0] == b"late" else Refusal(reply[0].decode(), reply[1])


def _pack(change: Change, periods: bytes) -> bytes:
    return sized(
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


def _applied(player: bytes, head_size: int, answer: list[Any], logged: bool) -> Applied:
    attempt = answer.pop() if logged else b""
    if not answer:
        return Applied(None, [], attempt)
    outcomes, name, old_head, old_rank, *periods = answer
    placed = []
    for letter, (entry, position, rank, *segment_ranks) in zip(outcomes, periods, strict=True):
        held = unpack_entry(entry, head_size)
        row = Row(
            held.head + player, position, rank, name.decode() or None, held.metadata, held.segments
        )
        placed.append(Placed(OUTCOMES[letter], row, segment_ranks))
    return Applied((old_head + player, old_rank) if old_head else None, placed, attempt)
