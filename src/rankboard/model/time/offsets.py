"""When a time zone changes its clocks. `zoneinfo` does not say, so this finds out by asking."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, cast
from zoneinfo import ZoneInfo

from rankboard.model.time.instants import FOREVER, SECOND, to_micros

# No zone has changed its clocks twice in so short a time, so no change hides between two looks.
LOOK_EVERY = timedelta(days=3)

_SECOND = timedelta(seconds=1)


class Stretch(NamedTuple):
    """From `start` until just before `end`, the clock shows the instant plus `offset`."""

    start: int
    end: int
    offset: int
    # How far the clock had ever got by `start`. Past `start + offset`, it is repeating itself.
    reached: int


def new_year(year: int) -> int:
    return to_micros(datetime(year, 1, 1, tzinfo=UTC))


@lru_cache(maxsize=8192)
def stretches(zone: ZoneInfo, year: int) -> Sequence[Stretch]:
    """A year of UTC, cut at each of the zone's clock changes."""
    first, last = new_year(year), new_year(year + 1)
    found, reached = [], -FOREVER
    for (since, offset), (until, _) in pairwise([*_offsets(zone, year), (last, 0)]):
        start, end = max(since, first), min(until, last)
        if start < end:
            # A change in the last hours of the year before can still be repeating times.
            so_far = reached if start == since else max(reached, start + offset)
            found.append(Stretch(start, end, offset, so_far))
        reached = until + offset
    return found


def _offsets(zone: ZoneInfo, year: int) -> Iterator[tuple[int, int]]:
    """Each offset in the year and the days around it, with the instant that it holds from."""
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
    # A time that is skipped or repeated still has the old offset.
    return to_micros(after + later * _SECOND - max(old, new))
