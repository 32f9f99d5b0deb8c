"""Where each prize band ends, as a bound on sort keys, and who wins which."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from math import ceil

from rankboard.model.board.settings import PrizeBand, Settings
from rankboard.model.rules.keys import WORD, between, past


def positions(band: PrizeBand, total: int) -> int:
    """Return how many positions a prize band reaches down to, before ties are counted."""
    return min(total, band.top or ceil(total * Fraction(band.top_percent or 0) / 100))


def cohort_reach(settings: Settings) -> bytes:
    """Return, for each tier, how many of a full cohort win a prize; or nothing, if none do."""
    bands, leagues = [it for it in settings.prizes if it.per == "cohort"], settings.leagues
    if not (bands and leagues):
        return b""
    return bytes(
        max([positions(it, leagues.size) for it in bands if it.tier in (None, tier)], default=0)
        for tier in leagues.tiers
    )


def in_cohort(
    settings: Settings, bands: Sequence[PrizeBand], tier: str, keys: Sequence[bytes]
) -> list[bytes]:
    """Return each band's cut-off in a cohort that has these sort keys. Nobody precedes b""."""
    reaches = (
        positions(it, len(keys)) if it.per == "cohort" and it.tier in (None, tier) else 0
        for it in bands
    )
    return [bound(settings, *keys[reach - 1 : reach + 1]) if reach else b"" for reach in reaches]


def standing(head: bytes, key: bytes, cutoffs: Iterable[bytes]) -> bytes | None:
    """Return a sort key that wins what `key` does, but is not made from its player's id.

    None if no cut-off parts the entries that have this score and time, so that the id is moot.
    """
    inside = [it for it in cutoffs if head < it < past(head)]
    return max([head, *(it for it in inside if it <= key)]) if inside else None


def bound(settings: Settings, last: bytes, following: bytes = b"") -> bytes:
    """Return a prize band's cut-off, given the last sort key in the band and the next, if any.

    The cut-off is still stored after a player is erased, so it includes only as much of a player's
    id as is needed to separate two entries with the same score and time.
    """
    size = settings.score_size + WORD * (settings.ties == "ordinal")
    if settings.ties != "ordinal" or following[:size] != last[:size]:
        return past(last[:size])
    return between(last, following)
