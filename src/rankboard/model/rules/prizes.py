"""Where each prize band ends, as a bound on sort keys, and who wins which."""

from collections.abc import Sequence
from fractions import Fraction
from math import ceil

from rankboard.model.board.settings import PrizeBand, Settings
from rankboard.model.rules.keys import WORD, between, past


def positions(band: PrizeBand, total: int) -> int:
    """Return how many positions a prize band reaches down to, before ties are counted."""
    return min(total, band.top or ceil(total * Fraction(band.top_percent or 0) / 100))


def bound(settings: Settings, last: bytes, following: bytes = b"") -> bytes:
    """Return a prize band's cut-off, given the last sort key in the band and the next, if any.

    The cut-off is still stored after a player is erased, so it includes only as much of a player's
    id as is needed to separate two entries with the same score and time.
    """
    size = settings.score_size + WORD * (settings.ties == "ordinal")
    if settings.ties != "ordinal" or following[:size] != last[:size]:
        return past(last[:size])
    return between(last, following)


def won(cutoffs: Sequence[tuple[str, bytes]], key: bytes) -> str | None:
    return next((prize for prize, end in cutoffs if key < end), None)
