"""Finds when a time zone changes its clocks by sampling offsets, as `zoneinfo` does not say."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, cast
from zoneinfo import ZoneInfo

from rankboard.model.time.instants import FOREVER, SECOND, to_micros

# No zone has changed its clocks twice within this interval, so sampling misses no change.
LOOK_EVERY = timedelta(days=3)

_SECOND = timedelta(seconds=1)


class Stretch(NamedTuple):
    """A span with one UTC offset, from `start` until just before `end`.

    During the span, the local clock shows the instant plus `offset`.
    """

    start: int
    end: int
    offset: int
    # The latest local time that the clock had shown by `start`. If that is past `start + offset`,
    # the clock was put back and is repeating times.
    reached: int


def new_year(year: int) -> int:
    return to_micros(datetime(year, 1, 1, tzinfo=UTC))


@lru_cache(maxsize=8192)
def stretches(zone: ZoneInfo, year: int) -> Sequence[Stretch]:
    """Split a UTC year into stretches at each of the zone's clock changes."""
    first, last = new_year(year), new_year(year + 1)
    found, reached = [], -FOREVER
    for (since, offset), (until, _) in pairwise([*_offsets(zone, year), (last, 0)]):
        start, end = max(since, first), min(until, last)
        if start < end:
            # A clock put back in the previous year's last hours can still be repeating times.
            so_far = reached if start == since else max(reached, start + offset)
            found.append(Stretch(start, end, offset, so_far))
        reached = until + offset
    return found


def _offsets(zone: ZoneInfo, year: int) -> Iterator[tuple[int, int]]:
    """Yield each UTC offset in the year and the days around it, with the instant it starts."""
    # Looking up a wall time, whose own zone is ignored, is far quicker than converting an instant.
    offset_at = cast(Callable[[datetime], timedelta], zone.utcoffset)
    wall = datetime(year, 1, 1, tzinfo=UTC) - LOOK_EVERY
    old = offset_at(wall)
    yield -FOREVER, old // _SECOND * SECOND
    for _ in range(timedelta(days=366) // LOOK_EVERY + 2):
        if (new := offset_at(wall + LOOK_EVERY)) != old:
            yield _change(zone, wall, old, new), new // _SECOND * SECOND
            old = new
        wall += LOOK_EVERY


def _change(zone: ZoneInfo, after: datetime, old: timedelta, new: timedelta) -> int:
    seconds = range(LOOK_EVERY // _SECOND)
    later = bisect_left(seconds, True, key=lambda n: zone.utcoffset(after + n * _SECOND) == new)
    # `zoneinfo` gives a skipped or repeated local time the offset from before the change.
    return to_micros(after + later * _SECOND - max(old, new))
