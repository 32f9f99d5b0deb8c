"""Idempotency keys. A store keeps only digests, so a receipt names no player.

The memo is the content's digest | an instant in the write's schedule | for each item, a byte
with one bit for each kind of period that it reached. That is enough to name those periods again.
"""

from collections.abc import Sequence
from hashlib import blake2b
from typing import NamedTuple

from msgspec import json, msgpack

from rankboard.boards.state import State
from rankboard.model import segments
from rankboard.model.errors import IdempotencyConflict
from rankboard.model.keep import Outcome
from rankboard.model.keys import WORD, pack_time, unpack_time
from rankboard.model.periods import Period
from rankboard.model.players import Change
from rankboard.model.ranks import Row
from rankboard.model.schedule import Schedule
from rankboard.stores.contract import Placed, Ranking, Receipt, Ticket
from rankboard.stores.questions import Lookup

_CONTENT_BYTES = 12


class Claim(NamedTuple):
    key: bytes
    content: bytes

    def ticket(self, schedule: Schedule, admitted: Sequence[Change]) -> Ticket:
        reached = bytes(
            sum(
                1 << bit
                for bit, period in enumerate(_own_periods(schedule, change, schedule.now))
                if period in change.periods
            )
            for change in admitted
        )
        return Ticket(self.key, self.content + pack_time(schedule.now) + reached)


def claim(caller: str, key: str, changes: Sequence[Change], backfill: bool) -> Claim:
    content = [_content(change) for change in changes]
    return Claim(
        _digest((caller, key.encode()), 16), _digest((content, bool(backfill)), _CONTENT_BYTES)
    )


async def replay(
    state: State, claim: Claim, changes: Sequence[Change], receipt: Receipt, *, ranks: bool
) -> list[tuple[list[Period], Outcome, list[Placed | None], bytes]]:
    """For each item: its periods, its first outcome, how it stands in each, and its key."""
    content, rest = receipt.memo[:_CONTENT_BYTES], receipt.memo[_CONTENT_BYTES:]
    if content != claim.content:
        raise IdempotencyConflict(
            "was already used for other content; use a new key for each write", "idempotency_key"
        )
    instant, outcomes = unpack_time(rest[:WORD]), iter(receipt.outcomes)
    replayed = []
    keys = receipt.attempts or [b""] * len(changes)
    for change, reached, key in zip(changes, rest[WORD:], keys, strict=True):
        own = _own_periods(state.schedule, change, instant)
        periods = {p: next(outcomes) for bit, p in enumerate(own) if reached >> bit & 1}
        wanted = periods.items() if ranks and "pending" not in periods.values() else ()
        placed = [await _standing(state, change.player, *pair) for pair in wanted]
        await state.pause()
        replayed.append((list(periods), next(iter(periods.values())), placed, key))
    return replayed


async def _standing(state: State, player: bytes, period: Period, outcome: Outcome) -> Placed | None:
    async def rows(scope: bytes) -> Sequence[Row]:
        return (await state.board.read(Ranking(period.id, scope), Lookup((player,))))[0].rows

    if not (state.schedule.kept(period) and (overall := await rows(segments.OVERALL))):
        return None
    ranks = []
    for scope in segments.split(overall[0].segments):
        if not (in_segment := await rows(scope)):  # they have moved since the first look
            break
        ranks.append(in_segment[0].rank)
    return Placed(outcome, overall[0], ranks)


def _own_periods(schedule: Schedule, change: Change, instant: int) -> list[Period]:
    at = change.dated(instant)
    return [kind.nearest(instant if at is None else at, instant) for kind in schedule.kinds]


def _content(change: Change) -> tuple[object, ...]:
    # A client that builds its request afresh may put the keys in another order.
    metadata = change.metadata and json.encode(json.decode(change.metadata), order="sorted")
    expected = change.expected or change.expected is None
    given = change.player, change.score, change.at, change.name, metadata, change.segments, expected
    rare = change.hold and "hold", change.played_in and change.played_in.id
    return (*given, *filter(None, rare))


def _digest(value: object, size: int) -> bytes:
    return blake2b(msgpack.encode(value), digest_size=size).digest()
