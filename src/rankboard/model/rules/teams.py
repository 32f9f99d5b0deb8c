"""Teams' totals. The Valkey store repeats `head` in Lua.

A period's teams are one more ranking, whose sort key is

    16 bytes per column: 2**127 plus each counted score's distance from zero | 8 zeros | the name

So the best total is the smallest, as in any key, and no sum of 64-bit scores can wrap.

A period may have entries from before its board had teams. Its *fence* marks how far those entries
have been counted: a member is in their team's total only if their scope and sort key come before
the fence.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache

from msgspec.structs import replace

from rankboard.model.board.settings import Column, Settings
from rankboard.model.input.scores import Score
from rankboard.model.rules import segments
from rankboard.model.rules.keys import WORD, Codec

# The fence of a period whose members are all counted.
ALL_COUNTED = b"\xff"

_WIDE = 2 * WORD
_NOTHING = 2**127


class Totals:
    def __init__(self, settings: Settings) -> None:
        assert settings.teams
        self._codec = codec = Codec(settings)
        self._zeros = [int.from_bytes(codec.zero[n : n + WORD]) for n in range(0, codec.size, WORD)]
        self.top = settings.teams.top
        # The first byte of each team's scope.
        self.place = settings.segments.index(settings.teams.by) + 1
        # The fewest members that a team needs to be ranked. Where the lowest total wins, a team
        # with fewer than `top` members would have an unfair advantage.
        self.fewest = (self.top or 1) if codec.scales[0].order == "asc" else 1
        # The settings of an imaginary board whose keys are laid out and ranked as the teams' are.
        columns = (Column(""),) * (2 * len(self._zeros))
        self.settings = replace(settings, columns=columns, ties="competition")

    def head(
        self,
        old: bytes | None,
        entered: Iterable[bytes],
        left: Iterable[bytes],
        members: int,
        best: Callable[[int], Iterable[bytes]],
    ) -> bytes | None:
        """Return a team's sort key without its name, after members' keys have entered and left.

        `members` is the team's size after the change, and `best(n)` gives its first n keys after
        the change. Returns None if the team has too few members to be ranked.
        """
        if members < self.fewest:
            return None
        if self.top:
            old, entered, left = None, best(self.top), ()
        totals = self._totals(old) if old else [0] * len(self._zeros)
        for sign, keys in (1, entered), (-1, left):
            for key in keys:
                for n, zero in enumerate(self._zeros):
                    totals[n] += sign * (int.from_bytes(key[n * WORD : (n + 1) * WORD]) - zero)
        return b"".join([(_NOTHING + total).to_bytes(_WIDE) for total in totals]) + bytes(WORD)

    def score(self, key: bytes) -> Score:
        numbers = [
            scale.number(total if scale.order == "asc" else -total)
            for scale, total in zip(self._codec.scales, self._totals(key), strict=True)
        ]
        return numbers if self._codec.has_columns else numbers[0]

    def name(self, key: bytes) -> bytes:
        return key[self.settings.score_size + WORD :]

    def scope(self, name: bytes) -> bytes:
        return segments.scope(self.place, name)

    def _totals(self, key: bytes) -> list[int]:
        starts = range(0, self.settings.score_size, _WIDE)
        return [int.from_bytes(key[start : start + _WIDE]) - _NOTHING for start in starts]


totals_of = lru_cache(maxsize=1024)(Totals)
