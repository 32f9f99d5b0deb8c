"""Where each prize band ends, as a bound on sort keys, and who wins which."""

from collections.abc import Sequence
from fractions import Fraction
from math import ceil

from rankboard.model.board.settings import PrizeBand, Settings
from rankboard.model.rules.keys import WORD, between, past


def positions(band: PrizeBand, total: int) -> int:
    """How many a band takes, before ties."""
    return min(total, band.top or ceil(total * Fraction(band.top_percent or 0) / 100))


def bound(settings: Settings, last: bytes, following: bytes = b"") -> bytes:
    """From the last key that a band takes, and any after it.

    It outlasts an erasure, so it has only as much of an id as it takes to part a dead heat.
    """
    size = settings.score_size + WORD * (settings.ties == "ordinal")
    if settings.ties != "ordinal" or following[:size] != last[:size]:
        return past(last[:size])
    return between(last, following)


def won(cutoffs: Sequence[tuple[str, bytes]], key: bytes) -> str | None:
    return next((prize for prize, end in cutoffs if key < end), None)
