"""League seats, promotion and relegation. The Valkey store repeats `seat` in Lua.

A *seat* is a player's tier and cohort in one period. A cohort is a segment that is set only by
seating a player. A member's profile holds their last few seats, newest first, each as

    tier | the next tier, or 0xff until that is settled | cohort, in 4 bytes | length | period's id
"""

import struct
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from msgspec.structs import replace

from rankboard.model.board.settings import Leagues
from rankboard.model.rules import segments, timeline
from rankboard.model.rules.players import Player

Zone = Literal["promote", "stay", "relegate"]
# A player's position in a cohort, and how many are ranked in it. None if the player is unranked.
Finish = tuple[int, int] | None

REMEMBERED = 4

_UNSETTLED = 0xFF
_FIXED = struct.Struct(">BBIB")
_STEPS = {"promote": 1, "stay": 0, "relegate": -1}


class Seat(NamedTuple):
    period: str
    # Tiers are counted from 0, the lowest, and cohorts from 1.
    tier: int
    cohort: int
    # The tier that the player moves to next. It is stored only if the period is to be discarded.
    next_tier: int = _UNSETTLED

    @property
    def is_settled(self) -> bool:
        return self.next_tier != _UNSETTLED

    def scope(self, leagues: Leagues) -> bytes:
        return segments.scope(segments.COHORT, f"{leagues.tiers[self.tier]}-{self.cohort}".encode())


def unpack(packed: bytes) -> list[Seat]:
    seats = []
    while packed:
        tier, next_tier, cohort, size = _FIXED.unpack_from(packed)
        end = _FIXED.size + size
        seats.append(Seat(packed[_FIXED.size : end].decode(), tier, cohort, next_tier))
        packed = packed[end:]
    return seats


def _pack(seats: Iterable[Seat]) -> bytes:
    return b"".join(
        _FIXED.pack(it.tier, it.next_tier, it.cohort, len(it.period)) + it.period.encode()
        for it in seats
    )


def in_period(seats: Iterable[Seat], period: str) -> Seat | None:
    return next((it for it in seats if it.period == period), None)


def of_entry(leagues: Leagues, period: str, packed_segments: bytes) -> Seat | None:
    for scope in segments.split(packed_segments):
        if scope[0] == segments.COHORT:
            tier, _, cohort = scope[2:].decode().rpartition("-")
            return Seat(period, leagues.tiers.index(tier), int(cohort))
    return None


def zone(leagues: Leagues, tier: int, position: int, ranked: int) -> Zone:
    if position < -(-leagues.promote * ranked // leagues.size):
        return "promote" if tier < len(leagues.tiers) - 1 else "stay"
    goes_down = tier and position >= ranked - leagues.relegate * ranked // leagues.size
    return "relegate" if goes_down else "stay"


def tier_after(leagues: Leagues, last: Seat, finish: Finish) -> int:
    if last.is_settled:
        return last.next_tier
    return last.tier + (_STEPS[zone(leagues, last.tier, *finish)] if finish else 0)


def seat(
    player: Player,
    period: str,
    leagues: Leagues,
    finish_of: Callable[[Seat], Finish],
    seated: Callable[[], list[int]],
) -> None:
    """Seat a member in a cohort, unless they have a seat in this period or a later one.

    `seated` returns the period's count of seats in each tier, which this function increments. A
    seat that is given up is never filled again, so lifting a ban or accepting an attempt cannot
    take a cohort past its size.
    """
    seats = unpack(player.profile.seats)
    # Period ids of one kind sort in time order, so they can be compared as text.
    if not seats or seats[0].period < period:
        tier = tier_after(leagues, seats[0], finish_of(seats[0])) if seats else 0
        counts = seated()
        new = Seat(period, tier, counts[tier] // leagues.size + 1)
        counts[tier] += 1
        player.profile = replace(player.profile, seats=_pack([new, *seats][:REMEMBERED]))
    enter(player, period, leagues)


def enter(player: Player, period: str, leagues: Leagues) -> None:
    """Put a player's entry in their seat's cohort, if they have both an entry and a seat."""
    held = player.entries.get(period)
    if not held or of_entry(leagues, period, held.segments):
        return
    if own := in_period(unpack(player.profile.seats), period):
        scope = own.scope(leagues)
        marks = held.timeline and held.timeline + timeline.timeless(scope)
        player.entries[period] = replace(held, segments=held.segments + scope, timeline=marks)


def settle(player: Player, last: Seat, next_tier: int) -> None:
    """Record the tier that follows the seat `last`, if that is still the player's newest seat."""
    seats = unpack(player.profile.seats)
    if seats[:1] == [last]:
        seats[0] = last._replace(next_tier=next_tier)
        player.profile = replace(player.profile, seats=_pack(seats))
