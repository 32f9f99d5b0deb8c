"""Turns counts of entries into ranks, percentiles and histogram buckets."""

from collections.abc import Sequence
from decimal import Decimal

from msgspec import Struct

from rankboard.model.board.settings import Settings
from rankboard.model.errors import InvalidInput, quoted
from rankboard.model.input.scores import parse_number

MILLION = 1_000_000


class Row(Struct, gc=False):
    """An entry as a ranking shows it, still in bytes. `segments` are the entry's own, packed."""

    key: bytes
    position: int
    rank: int
    name: str | None = None
    metadata: bytes | None = None
    segments: bytes = b""


def number(settings: Settings, keys: Sequence[bytes], position: int, rank: int) -> Sequence[int]:
    """The ranks of consecutive keys, given the position and the rank of the first."""
    if settings.ties == "ordinal":
        return range(rank, rank + len(keys))
    size, dense = settings.score_size, settings.ties == "dense"
    ranks, last = [], keys[0][:size] if keys else b""
    for place, key in enumerate(keys, position + 1):
        if (score := key[:size]) != last:
            rank, last = rank + 1 if dense else place, score
        ranks.append(rank)
    return ranks


def percentile(worse: int, total: int) -> float:
    return 100 * worse / total if total else 0.0


def top_share(value: object) -> int:
    """Convert a percentile to the share of a ranking that lies at or above it, in millionths."""
    try:
        given = parse_number(value, "percentile")
    except InvalidInput:
        given = -1
    if not 0 <= given <= 100:
        raise InvalidInput(f"must be a number from 0 to 100, not {quoted(value)}", "percentile")
    numerator, denominator = Decimal(given).as_integer_ratio()
    return (100 * denominator - numerator) * MILLION // (100 * denominator)


def bucket_edges(low: int, high: int, buckets: int) -> list[tuple[int, int]]:
    """Cut `low` to `high` units into near-equal inclusive ranges, none narrower than one unit."""
    width = high - low + 1
    count = min(buckets, width)
    return [(low + width * n // count, low + width * (n + 1) // count - 1) for n in range(count)]
