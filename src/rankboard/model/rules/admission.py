"""Who may send a score, and how many. The Valkey store repeats this in Lua.

A player has a row for each stage, or one on a board without stages, which counts their attempts in
the last few periods. Each period has

    attempts used, in 4 bytes | attempts granted, in 4 | the length of the period's id | the id
"""

import struct
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from rankboard.model.rules.players import Player, Refusal, Rules

_COUNT = struct.Struct(">IIB")


class Count(NamedTuple):
    used: int = 0
    granted: int = 0

    def left(self, rules: Rules) -> int:
        return rules.max_attempts + self.granted - self.used


def require_admitted(
    player: Player, rules: Rules, members: int, *, by_joining: bool = False
) -> None:
    """Refuse a newcomer whom the board does not take. It has `members` already."""
    if player.joined or player.banned:
        return
    if rules.members_only and not by_joining:
        raise Refusal("not a member")
    if rules.max_members and members >= rules.max_members:
        raise Refusal("full")


def attempts_left(stored: bytes | None, period: str, rules: Rules) -> int:
    return max(0, unpack(stored).get(period, Count()).left(rules))


def after_attempt(stored: bytes | None, period: str, rules: Rules) -> tuple[bytes, int]:
    """Return a player's row with one more attempt, and how many they then have left."""
    counts = unpack(stored)
    used, granted = counts.get(period, Count())
    counts[period] = Count(used + 1, granted)
    if (left := counts[period].left(rules)) < 0:
        raise Refusal("no attempts")
    return pack(counts, rules), left


def after_grant(stored: bytes | None, period: str, more: int, rules: Rules) -> bytes:
    counts = unpack(stored)
    used, granted = counts.get(period, Count())
    # After a merge or a lowered limit, they may have used more than they were allowed.
    counts[period] = Count(min(used, rules.max_attempts + granted), granted + more)
    return pack(counts, rules)


def merged(one: bytes | None, other: bytes | None, rules: Rules) -> bytes:
    """Combine two players' rows. Used attempts add up, but grants do not: guests cost nothing."""
    counts = unpack(one)
    for period, theirs in unpack(other).items():
        ours = counts.get(period, Count())
        counts[period] = Count(ours.used + theirs.used, max(ours.granted, theirs.granted))
    return pack(counts, rules)


def unpack(stored: bytes | None) -> dict[str, Count]:
    counts, at = {}, 0
    while stored and at < len(stored):
        used, granted, size = _COUNT.unpack_from(stored, at)
        at += _COUNT.size + size
        counts[stored[at - size : at].decode()] = Count(used, granted)
    return counts


def is_sound(stored: bytes) -> bool:
    try:
        return _packed(unpack(stored).items()) == stored
    except (struct.error, ValueError):
        return False


def pack(counts: Mapping[str, Count], rules: Rules) -> bytes:
    # The ids of one kind of period sort in time order.
    return _packed([it for it in counts.items() if it[0] >= rules.attempts_since])


def _packed(counts: Iterable[tuple[str, Count]]) -> bytes:
    return b"".join([_COUNT.pack(*count, len(it)) + it.encode() for it, count in counts])
