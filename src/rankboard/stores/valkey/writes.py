"""Packing a write for write.lua, and reading the reply."""

import struct
from collections.abc import Awaitable, Iterable
from typing import Any

from msgspec import UNSET

from rankboard.model import limits
from rankboard.model.instants import SECOND
from rankboard.model.names import key_of
from rankboard.model.periods import Period
from rankboard.model.players import Change, Refusal, Rules
from rankboard.model.ranks import Row
from rankboard.stores.contract import Applied, OutOfTime, Placed, Write
from rankboard.stores.valkey.layout import BoardKeys
from rankboard.stores.valkey.records import OUTCOMES, sized, unpack_entry
from rankboard.stores.valkey.scripts import COMPETING_WRITE, WRITE

RECEIPT_LIFE = limits.IDEMPOTENCY_SECONDS * SECOND

_TERMS, _INSTANT = struct.Struct(">ddd?"), struct.Struct(">d")
_HOLDS = {True: b"y", False: b"n"}


def send(board: BoardKeys, write: Write, needed: Iterable[str]) -> Awaitable[list[Any]]:
    """`needed` are periods that a seating must be able to read, besides the one that last ended."""
    # The script knows a period by its 1-based place among the keys.
    places: dict[Period, bytes] = {}

    def numbered(periods: Iterable[Period]) -> bytes:
        return b"".join([places.setdefault(p, (len(places) + 1).to_bytes(2)) for p in periods])

    rules, ticket = write.rules, write.ticket
    changes, movable = [], b""
    for change in write.changes:
        changes.append(_pack(change, numbered(change.reached), rules))
        if change.segments and not movable:
            movable = numbered(rules.movable)
    terms = _TERMS.pack(write.since, write.until, RECEIPT_LIFE, write.ranks)
    terms += sized(rules.zero, movable, *((ticket.key, ticket.memo) if ticket else (b"", b"")))
    keys = [board.players, board.banned, board.period_ids, board.all_time, board.counter]
    keys += board.receipts, board.expiries, board.filed
    arguments = [terms, b"".join(changes)]
    for period in places:
        keys += board.period(period.id)
        arguments.append(_INSTANT.pack(period.end) + period.id.encode())
    if rules.leagues:
        for period_id in (rules.last_league, *needed):
            keys += board.period(period_id)
            arguments.append(_INSTANT.pack(0) + period_id.encode())
    if rules.history:
        keys.append(board.history)
        reviewed = b"!" if rules.refuses_holds else b"?"
        holds = b"".join([reviewed if it.hold is None else _HOLDS[it.hold] for it in write.changes])
        arguments[0] += rules.review_top.to_bytes(2) + sized(holds) + bytes([write.overflows])
        for name, most in write.quotas:
            arguments[0] += most.to_bytes(2) + sized(name.encode())
    if rules.leagues:
        keys.append(board.seat_counts)
    script = COMPETING_WRITE if rules.leagues or board.settings.teams else WRITE
    return board.run(script, rules.keep, keys, arguments, "repeatable" if ticket else "once")


def expectation(change: Change) -> bytes:
    return b"" if change.expected is UNSET else b"=" + (change.expected or b"")


def applied(board: BoardKeys, write: Write, reply: list[Any]) -> list[Applied]:
    """What a script's reply says was applied, or else why nothing was."""
    if reply[0] == b"applied":
        pairs, logged = zip(write.changes, reply[2:], strict=False), write.rules.history
        return [_applied(it.player, board.head_size, answer, logged) for it, answer in pairs]
    raise OutOfTime(reply[1]) if reply[0] == b"late" else Refusal(reply[0].decode(), reply[1])


def _pack(change: Change, reached: bytes, rules: Rules) -> bytes:
    own = change.periods
    in_league = bool(rules.leagues and own and own[0].kind == rules.league_kind)
    return bytes((len(own), in_league)) + sized(
        change.player,
        change.score or b"",
        b"" if change.at is None else _INSTANT.pack(change.at),
        reached,
        b"" if change.name is None else sized(change.name.encode(), key_of(change.name)),
        change.metadata or b"",
        change.segments,
        expectation(change),
    )


def _applied(player: bytes, head_size: int, answer: list[Any], logged: bool) -> Applied:
    attempt = answer.pop() if logged else b""
    if not answer:
        return Applied(None, [], attempt)
    if len(answer) == 1:
        return Applied.unranked([OUTCOMES[letter] for letter in answer[0]], attempt)
    outcomes, name, old_head, old_rank, *periods = answer
    placed = []
    for letter, (entry, position, rank, *segment_ranks) in zip(outcomes, periods, strict=True):
        held = unpack_entry(entry, head_size)
        row = Row(
            held.head + player, position, rank, name.decode() or None, held.metadata, held.segments
        )
        placed.append(Placed(OUTCOMES[letter], row, segment_ranks))
    return Applied((old_head + player, old_rank) if old_head else None, placed, attempt)
