"""The sort key: bytes whose plain order is the ranking.

    8 bytes per score column | 8 bytes for when it was reached | the player's id

Numbers are big-endian and offset by 2**63, and a column in which high wins is inverted, so the
best key is the smallest. Stores never look inside a score: they compare bytes and count keys.
"""

import decimal
import struct
from collections.abc import Sequence
from datetime import datetime

from rankboard.model import limits
from rankboard.model.board.settings import Settings
from rankboard.model.errors import InvalidInput, InvalidScore, quoted
from rankboard.model.input.scores import HIGHEST, LOWEST, Score, parse_number
from rankboard.model.rules.ranks import Row
from rankboard.model.time.instants import from_seconds

WORD = 8

# A bound after every sort key. It is long enough to reach a key's time, whose first byte is never
# 0xff.
END = b"\xff" * (limits.COLUMNS * WORD + 1)

_OFFSET = 2**63


def pack_time(micros: int) -> bytes:
    return (micros + _OFFSET).to_bytes(WORD)


def unpack_time(word: bytes) -> int:
    return int.from_bytes(word) - _OFFSET


def past(prefix: bytes) -> bytes:
    """A bound after every key that starts with these score columns, and before all later ones."""
    return prefix + END


def rank_bound(settings: Settings, key: bytes) -> bytes:
    """Return the bound for ranking a sort key, or a bare score that is not on the board.

    The rank is one more than the number of keys before the bound. With dense ties, distinct scores
    are counted instead of keys.
    """
    if settings.ties != "ordinal":
        return key[: settings.score_size]
    return past(key) if len(key) == settings.score_size else key


def between(left: bytes, right: bytes) -> bytes:
    """Return the shortest separator key that is above `left` and not above `right`.

    It is seldom long enough to include any of a player's id.
    """
    same = 0
    while same < len(left) and left[same] == right[same]:
        same += 1
    return right[: same + 1]


class Codec:
    """Turns one board's scores into the leading bytes of a key, and back."""

    def __init__(self, settings: Settings) -> None:
        self.scales = settings.scales()
        self.size = settings.score_size
        self._names = [column.name for column in settings.columns]
        self.has_columns = bool(settings.columns)
        self._masks = [2**64 - 1 if scale.order == "desc" else 0 for scale in self.scales]
        self.zero = self.pack([0] * len(self.scales))
        self._whole = not (self._names or settings.decimals)
        self._first_and_time = struct.Struct(f">Q{self.size - WORD}xQ").unpack_from

    def encode(self, score: object, field: str = "score") -> bytes:
        """Check a caller's score and pack it."""
        if not self._names:
            return self._word(0, self.scales[0].units(score, field))
        if not isinstance(score, list | tuple) or len(score) != len(self._names):
            raise InvalidScore(
                f"must be a list of {len(self._names)} numbers ({', '.join(self._names)}),"
                f" not {quoted(score)}",
                field,
            )
        return self.pack(
            [scale.units(score[n], f"{field}[{n}]") for n, scale in enumerate(self.scales)]
        )

    def require_within_bounds(self, score: bytes) -> None:
        """Raise `InvalidScore` if a packed score is below `min_score` or above `max_score`."""
        for n, scale in enumerate(self.scales):
            if scale.min_score is not None or scale.max_score is not None:
                field = f"score[{n}]" if self._names else "score"
                scale.require_within_bounds(self.units(score, n), field)

    def decode(self, key: bytes) -> Score:
        if not self._names:
            return self.scales[0].number(self.units(key))
        return [scale.number(self.units(key, n)) for n, scale in enumerate(self.scales)]

    def decode_all(self, rows: Sequence[Row]) -> tuple[list[Score], list[datetime | None]]:
        """Decode all the rows' scores and times. A call for each row would double a page's cost."""
        scores: list[Score] = []
        seconds, mask, words = [], self._masks[0], self._first_and_time
        for row in rows:
            first, time = words(row.key)
            scores.append((first ^ mask) - _OFFSET if self._whole else self.decode(row.key))
            # A board that is a plain sorted set stores no times, so its keys have zeros there.
            seconds.append((time - _OFFSET) / 1e6 if time else None)
        return scores, from_seconds(seconds)

    def pack(self, units: Sequence[int]) -> bytes:
        return b"".join(self._word(column, value) for column, value in enumerate(units))

    def units(self, key: bytes, column: int = 0) -> int:
        word = key[column * WORD : (column + 1) * WORD]
        return (int.from_bytes(word) ^ self._masks[column]) - _OFFSET

    def player(self, key: bytes) -> bytes:
        return key[self.size + WORD :]

    def span(self, low: int, high: int) -> tuple[bytes, bytes]:
        """The bounds that enclose every key whose first column is `low` to `high` units."""
        low, high = max(low, LOWEST), min(high, HIGHEST)
        if low > high:
            return b"", b""
        first, last = sorted((self._word(0, low), self._word(0, high)))
        return first, past(last)

    def range(self, low: object, high: object) -> tuple[bytes, bytes]:
        """Return the key bounds for a caller's `low` and `high` scores. None leaves an end open."""
        scale = self.scales[0]
        least = LOWEST if low is None else scale.edge_units(low, "low", decimal.ROUND_CEILING)
        most = HIGHEST if high is None else scale.edge_units(high, "high", decimal.ROUND_FLOOR)
        ends = [parse_number(end, "low", scale.format) for end in (low, high) if end is not None]
        if ends != sorted(ends):
            raise InvalidInput(f"must not be above high, {quoted(high)}", "low")
        return self.span(least, most)

    def _word(self, column: int, units: int) -> bytes:
        return ((units + _OFFSET) ^ self._masks[column]).to_bytes(WORD)
