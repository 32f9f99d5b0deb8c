"""Kinds of period. Each cuts time into consecutive periods, given only a time zone."""

import heapq
import re
import zoneinfo
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import cache, lru_cache
from itertools import groupby, islice, tee

import msgspec
from cronsim import CronSim, CronSimError

from rankboard.model.errors import InvalidInput, quoted
from rankboard.model.instants import (
    FIRST_YEAR,
    FOREVER,
    LAST_YEAR,
    SECOND,
    to_datetime,
    to_micros,
    to_text,
)

ALL_TIME = "all-time"

_DAY = 86_400 * SECOND
# CronSim looks no further for a firing.
_LONGEST_CRON_YEARS = 50


class Period(msgspec.Struct, frozen=True):
    """The instants from `start` up to, but not including, `end`."""

    id: str
    kind: str
    start: int
    end: int


class Kind(ABC):
    def __init__(self, name: str, zone: zoneinfo.ZoneInfo) -> None:
        self.name = name
        self.zone = zone

    @abstractmethod
    def containing(self, instant: int) -> Period: ...

    @abstractmethod
    def before(self, period: Period, steps: int) -> Period | None:
        """The period `steps` earlier, or None if time does not go back so far."""

    @abstractmethod
    def parse(self, period_id: str) -> Period | None:
        """The period with that id, or None if it is not one of this kind."""

    def overlapping(self, first: int, last: int, most: int | None = None) -> list[Period]:
        """The periods that hold any instant from `first` to `last`, oldest first."""
        found = [self.containing(first)]
        while found[-1].end <= last and len(found) != most:
            found.append(self.containing(found[-1].end))
        return found


class _AllTime(Kind):
    _PERIOD = Period(ALL_TIME, ALL_TIME, -FOREVER, FOREVER)

    def containing(self, instant: int) -> Period:
        return self._PERIOD

    def before(self, period: Period, steps: int) -> Period | None:
        return None if steps else period

    def parse(self, period_id: str) -> Period | None:
        return self._PERIOD if period_id == ALL_TIME else None


class _Calendar(Kind):
    """Periods that start at local midnight, numbered consecutively."""

    # What turns an id into the ISO date of the period's first day.
    first_day_suffix: str

    @abstractmethod
    def number(self, day: date) -> int: ...

    @abstractmethod
    def first_day(self, number: int) -> date: ...

    @abstractmethod
    def label(self, first_day: date) -> str: ...

    def containing(self, instant: int) -> Period:
        number = self._number_at(instant)
        period = self._period(number)
        # Where clocks go back across midnight, the old date returns after the new day began.
        return period if instant < period.end else self._period(number + 1)

    def before(self, period: Period, steps: int) -> Period | None:
        number = self._number_at(period.start) - steps
        return self._period(number) if number >= self.number(date(FIRST_YEAR, 1, 1)) else None

    def parse(self, period_id: str) -> Period | None:
        try:
            day = date.fromisoformat(period_id + self.first_day_suffix)
        except ValueError:
            return None
        if not FIRST_YEAR - 1 <= day.year <= LAST_YEAR + 1:
            return None
        period = self._period(self.number(day))
        return period if period.id == period_id else None

    def _number_at(self, instant: int) -> int:
        return self.number(to_datetime(instant).astimezone(self.zone).date())

    def _period(self, number: int) -> Period:
        first, following = self.first_day(number), self.first_day(number + 1)
        start, end = (
            _first_reached(datetime.combine(d, time()), self.zone) for d in (first, following)
        )
        return Period(self.label(first), self.name, start, end)


class _Daily(_Calendar):
    first_day_suffix = ""

    def number(self, day: date) -> int:
        return day.toordinal()

    def first_day(self, number: int) -> date:
        return date.fromordinal(number)

    def label(self, first_day: date) -> str:
        return first_day.isoformat()


class _Weekly(_Calendar):
    first_day_suffix = "-1"

    def number(self, day: date) -> int:
        return (day - date.min).days // 7  # date.min is a Monday

    def first_day(self, number: int) -> date:
        return date.min + timedelta(weeks=number)

    def label(self, first_day: date) -> str:
        year, week, _ = first_day.isocalendar()
        return f"{year}-W{week:02}"


class _Monthly(_Calendar):
    first_day_suffix = "-01"

    def number(self, day: date) -> int:
        return day.year * 12 + day.month - 1

    def first_day(self, number: int) -> date:
        return date(number // 12, number % 12 + 1, 1)

    def label(self, first_day: date) -> str:
        return first_day.isoformat()[:7]


class _Yearly(_Calendar):
    first_day_suffix = "-01-01"

    def number(self, day: date) -> int:
        return day.year

    def first_day(self, number: int) -> date:
        return date(number, 1, 1)

    def label(self, first_day: date) -> str:
        return str(first_day.year)


class _Cron(Kind):
    """Periods from one firing of a cron line to the next.

    When clocks change, a line for every hour of the day keeps its rhythm. Any other fires once
    for a repeated time, and at the change for a skipped one.
    """

    def __init__(self, name: str, zone: zoneinfo.ZoneInfo, suffix: str) -> None:
        super().__init__(name, zone)
        self._line = name.removeprefix("cron:")
        self._suffix = suffix
        try:
            if len(self._line.split()) != 5:
                raise CronSimError("it needs five fields")
            self._last = self._find(0)
        except (CronSimError, StopIteration, ValueError) as error:
            raise InvalidInput(
                f"{quoted(name)} is not a cron line such as 'cron:0 6 * * 1'"
                f" ({str(error).lower() or 'it never fires'})",
                "periods",
            ) from None

    def containing(self, instant: int) -> Period:
        period = self._last
        if not period.start <= instant < period.end:
            period = self._last = self._find(instant)
        return period

    def before(self, period: Period, steps: int) -> Period | None:
        start = period.start
        for start in islice(self._firings(period.start, reverse=True), steps):
            if to_datetime(start).year < FIRST_YEAR:
                return None
        return self.containing(start)

    def parse(self, period_id: str) -> Period | None:
        try:
            start = datetime.strptime(period_id[:20], "%Y-%m-%dT%H:%M:%S%z")
        except ValueError:
            return None
        if not FIRST_YEAR - _LONGEST_CRON_YEARS <= start.year <= LAST_YEAR + 1:
            return None
        period = self.containing(to_micros(start))
        return period if period.id == period_id else None

    def _find(self, instant: int) -> Period:
        start = next(self._firings(instant + 1, reverse=True))
        end = next(self._firings(instant))
        return Period(to_text(start) + self._suffix, self.name, start, end)

    def _firings(self, instant: int, *, reverse: bool = False) -> Iterator[int]:
        """The firings after an instant, or before it, nearest first."""
        # CronSim is given only wall times. With a zone, it disagrees with itself from one
        # direction to the other around a clock change, and can loop for ever.
        nearby = [_wall(instant + away, self.zone) - _wall(away, UTC) for away in (-_DAY, 0, _DAY)]
        origin = _wall(0, UTC) + (max(nearby) if reverse else min(nearby))
        walls = CronSim(self._line, origin, reverse=reverse)
        firings: Iterable[int]
        if len(walls.hours) < 24:
            firings = (_first_reached(wall, self.zone) for wall in walls)
        else:
            firings = heapq.merge(*map(self._showing, tee(walls), (0, 1)), reverse=reverse)
        return (t for t, _ in groupby(firings) if (t < instant if reverse else t > instant))

    def _showing(self, walls: Iterable[datetime], fold: int) -> Iterator[int]:
        """When the clock shows each time that it does not skip: first, or with `fold`, last."""
        for wall in walls:
            instant = to_micros(wall.replace(tzinfo=self.zone, fold=fold))
            if _wall(instant, self.zone) == wall:
                yield instant


def _wall(instant: int, zone: tzinfo) -> datetime:
    return to_datetime(instant).astimezone(zone).replace(tzinfo=None)


def _first_reached(wall: datetime, zone: tzinfo) -> int:
    """When the clock first shows a time, or jumps over it."""
    first, other = (to_micros(wall.replace(tzinfo=zone, fold=fold)) for fold in (0, 1))
    if first <= other:
        return first
    gap = range(other, first + 1, SECOND)
    return gap[bisect_left(gap, wall, key=lambda instant: _wall(instant, zone))]


_NAMED: dict[str, type[Kind]] = {
    ALL_TIME: _AllTime,
    "daily": _Daily,
    "weekly": _Weekly,
    "monthly": _Monthly,
    "yearly": _Yearly,
}


@lru_cache(maxsize=1024)
def kinds(names: tuple[str, ...], timezone: str) -> Sequence[Kind]:
    """The kinds that a board's `periods` and `timezone` describe."""
    zone = _zone(timezone)
    found: list[Kind] = []
    crons = 0
    for name in names:
        if name in _NAMED:
            found.append(_NAMED[name](name, zone))
        elif re.fullmatch(r"cron:[ -~]{1,200}", name):
            crons += 1
            # Two cron lines can fire together, so all but the first mark their ids.
            found.append(_Cron(name, zone, f".{crons}" if crons > 1 else ""))
        else:
            raise InvalidInput(
                f"must be among {', '.join(_NAMED)} and cron:<line>, not {quoted(name)}", "periods"
            )
    return found


def _zone(name: str) -> zoneinfo.ZoneInfo:
    if name != "UTC" and name not in _zone_names():
        raise InvalidInput(
            f"must be an IANA name such as Europe/Oslo, not {quoted(name)}", "timezone"
        )
    return zoneinfo.ZoneInfo(name)


@cache
def _zone_names() -> set[str]:
    # "localtime" is the host's own zone, which differs from one server to the next.
    return zoneinfo.available_timezones() - {"localtime"}
