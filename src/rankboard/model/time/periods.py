"""Kinds of period. Each kind divides time into periods, given a zone. Rolling windows overlap."""

import re
import zoneinfo
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from functools import cache, lru_cache

import msgspec

from rankboard.model import limits
from rankboard.model.errors import InvalidInput, quoted
from rankboard.model.time.cron import LONGEST_GAP_YEARS, Firings
from rankboard.model.time.instants import (
    FIRST_YEAR,
    FOREVER,
    LAST_YEAR,
    SECOND,
    to_datetime,
    to_micros,
    to_text,
)

ALL_TIME = "all-time"
# For each calendar kind: its length in days, its length in months (one of the two is 0), the format
# of its ids, and the suffix that turns an id into the ISO date of the period's first day.
_CALENDARS = {
    "daily": (1, 0, "%Y-%m-%d", ""),
    "weekly": (7, 0, "%G-W%V", "-1"),
    "monthly": (0, 1, "%Y-%m", "-01"),
    "yearly": (0, 12, "%Y", "-01-01"),
}
NAMED = (ALL_TIME, *_CALENDARS)
# The kinds of period that take a parameter. Each key is an example, and its value is the regular
# expression for that kind.
PATTERNS = {
    "rolling:7d": "rolling:[0-9]{1,9}[dh]",
    "every:14d:2026-01-05": "every:[0-9]{1,9}d:[0-9]{4}-[0-9]{2}-[0-9]{2}",
    "cron:0 6 * * 1": "cron:[ -~]{1,200}",
}


class Period(msgspec.Struct, frozen=True):
    """One period of a board, which runs from `start` up to, but not including, `end`."""

    id: str
    kind: str
    start: int
    end: int


class Kind(ABC):
    # How many finished periods are kept if the board does not set `retain`. None keeps them all.
    retain: int | None = None

    def __init__(self, name: str, zone: zoneinfo.ZoneInfo) -> None:
        self.name = name
        self.zone = zone
        # The non-overlapping kind that resets when this one does. Only a rolling kind's differs.
        self.step = self
        self._last = Period("", name, 0, 0)

    def containing(self, instant: int) -> Period:
        # Try the last period found first, since the next instant is usually near the last.
        period = self._last
        if not period.start <= instant < period.end:
            period = self._last = self._find(instant)
        return period

    @abstractmethod
    def _find(self, instant: int) -> Period: ...

    @abstractmethod
    def before(self, period: Period, steps: int) -> Period | None:
        """The period `steps` earlier, or None if time does not go back so far."""

    @abstractmethod
    def parse(self, period_id: str) -> Period | None:
        """The period with that id, or None if it is not one of this kind."""

    def holding(self, instant: int) -> Sequence[Period]:
        """Every period that has the instant in it, oldest first."""
        return (self.containing(instant),)

    def nearest(self, instant: int, now: int) -> Period:
        """Of the periods that contain `instant`, return the current one, or else the nearest."""
        return self.containing(instant)

    def overlapping(self, first: int, last: int, most: int | None = None) -> list[Period]:
        """The periods that hold any instant from `first` to `last`, oldest first."""
        found = [self.containing(first)]
        while found[-1].end <= last and len(found) != most:
            found.append(self.containing(found[-1].end))
        return [*found, *self.holding(found[-1].end - 1)[1:]]


class _AllTime(Kind):
    _PERIOD = Period(ALL_TIME, ALL_TIME, -FOREVER, FOREVER)

    def _find(self, instant: int) -> Period:
        return self._PERIOD

    def before(self, period: Period, steps: int) -> Period | None:
        return None if steps else period

    def parse(self, period_id: str) -> Period | None:
        return self._PERIOD if period_id == ALL_TIME else None


class _Calendar(Kind):
    """Periods of so many days or months, which start at local midnight and are numbered in turn."""

    def __init__(
        self,
        name: str,
        zone: zoneinfo.ZoneInfo,
        days: int,
        months: int,
        id_format: str,
        first_day_suffix: str = "",
        origin: date = date.min,  # The default origin is a Monday, so that weeks start on Mondays.
    ) -> None:
        super().__init__(name, zone)
        self._days, self._months, self._origin = days, months, origin
        self.id_format, self._first_day_suffix = id_format, first_day_suffix

    def number(self, day: date) -> int:
        if self._months:
            return (day.year * 12 + day.month - 1) // self._months
        return (day - self._origin).days // self._days

    def first_day(self, number: int) -> date:
        if self._months:
            year, month = divmod(number * self._months, 12)
            return date(year, month + 1, 1)
        return self._origin + timedelta(number * self._days)

    def _find(self, instant: int) -> Period:
        number = self._number_at(instant)
        period = self._period(number)
        # Where clocks go back across midnight, the old date returns after the new day began.
        return period if instant < period.end else self._period(number + 1)

    def before(self, period: Period, steps: int) -> Period | None:
        number = self._number_at(period.start) - steps
        return self._period(number) if number >= self.number(date(FIRST_YEAR, 1, 1)) else None

    def parse(self, period_id: str) -> Period | None:
        try:
            unlabelled = period_id.removeprefix(self.id_format.partition("%")[0])
            day = date.fromisoformat(unlabelled + self._first_day_suffix)
        except ValueError:
            return None
        if not FIRST_YEAR - 2 <= day.year <= LAST_YEAR + 1:
            return None
        period = self._period(self.number(day))
        return period if period.id == period_id else None

    def _number_at(self, instant: int) -> int:
        return self.number(to_datetime(instant).astimezone(self.zone).date())

    def _period(self, number: int) -> Period:
        return _numbered(self, number)


# Cached, because an import's rows come back to the same periods in any order.
@lru_cache(maxsize=4096)
def _numbered(kind: _Calendar, number: int) -> Period:
    first, following = kind.first_day(number), kind.first_day(number + 1)
    start, end = (
        _first_reached(datetime.combine(d, time()), kind.zone) for d in (first, following)
    )
    return Period(first.strftime(kind.id_format), kind.name, start, end)


class _Cron(Kind):
    """Periods from one firing of a cron line to the next."""

    def __init__(self, name: str, zone: zoneinfo.ZoneInfo, suffix: str) -> None:
        super().__init__(name, zone)
        self._suffix = suffix
        try:
            self._firings = Firings(name.removeprefix("cron:"), zone)
        except ValueError as error:
            raise InvalidInput(
                f"{quoted(name)} is not a cron line such as 'cron:0 6 * * 1' ({error})", "periods"
            ) from None

    def before(self, period: Period, steps: int) -> Period | None:
        start = self._firings.before(period.start, steps) if steps else period.start
        return None if start is None else self.containing(start)

    def parse(self, period_id: str) -> Period | None:
        if period_id[19:] != "Z" + self._suffix:
            return None
        try:
            start = datetime.fromisoformat(period_id[:20])
        except ValueError:
            return None
        if not FIRST_YEAR - LONGEST_GAP_YEARS <= start.year <= LAST_YEAR + 1:
            return None
        period = self.containing(to_micros(start))
        return period if period.id == period_id else None

    def _find(self, instant: int) -> Period:
        start, end = self._firings.around(instant)
        return Period(to_text(start) + self._suffix, self.name, start, end)


class _Rolling(Kind):
    """Rolling windows, of which one ends with each day or hour.

    A score is written to every window that contains its time, so no score ever has to be expired.
    """

    retain = 1

    def __init__(self, name: str, step: Kind, length: int) -> None:
        super().__init__(name, step.zone)
        self.step, self.length = step, length
        self._label = f"{name.removeprefix('rolling:')}-to-"

    def containing(self, instant: int) -> Period:
        return self._find(instant)

    def _find(self, instant: int) -> Period:
        return _window(self, self.step.containing(instant))

    def holding(self, instant: int) -> Sequence[Period]:
        return _windows(self, self.step.containing(instant))

    def nearest(self, instant: int, now: int) -> Period:
        return self.containing(max(instant, min(now, self.holding(instant)[-1].end - 1)))

    def before(self, period: Period, steps: int) -> Period | None:
        last = self.step.before(self.step.containing(period.end - 1), steps)
        return last and _window(self, last)

    def parse(self, period_id: str) -> Period | None:
        last = self.step.parse(period_id.removeprefix(self._label))
        return _window(self, last) if last and period_id.startswith(self._label) else None

    def ending_with(self, last: Period) -> Period:
        first = self.step.before(last, self.length - 1) or last
        return Period(self._label + last.id, self.name, first.start, last.end)


_window = lru_cache(maxsize=4096)(_Rolling.ending_with)


@lru_cache(maxsize=1024)
def _windows(kind: _Rolling, step: Period) -> Sequence[Period]:
    steps = kind.step.overlapping(step.start, FOREVER, kind.length)
    return tuple(_window(kind, last) for last in steps)


def _wall(instant: int, zone: tzinfo) -> datetime:
    return to_datetime(instant).astimezone(zone).replace(tzinfo=None)


def _first_reached(wall: datetime, zone: tzinfo) -> int:
    """Return the instant at which the zone's clock first shows a local time, or jumps over it."""
    first, other = (to_micros(wall.replace(tzinfo=zone, fold=fold)) for fold in (0, 1))
    if first <= other:
        return first
    gap = range(other, first + 1, SECOND)
    return gap[bisect_left(gap, wall, key=lambda instant: _wall(instant, zone))]


@lru_cache(maxsize=1024)
def kinds(names: tuple[str, ...], timezone: str) -> Sequence[Kind]:
    """The kinds that a board's `periods` and `timezone` describe."""
    zone = _zone(timezone)
    found: list[Kind] = []
    crons = 0
    for name in names:
        if name == ALL_TIME:
            found.append(_AllTime(name, zone))
        elif name in _CALENDARS:
            found.append(_Calendar(name, zone, *_CALENDARS[name]))
        elif not re.fullmatch("|".join(PATTERNS.values()), name):
            examples = ", ".join(f"'{example}'" for example in PATTERNS)
            raise InvalidInput(
                f"must be among {', '.join(NAMED)}, or such as {examples}, not {quoted(name)}",
                "periods",
            )
        elif name.startswith("cron:"):
            crons += 1
            # Two cron lines can fire together, so all but the first add a suffix to their ids.
            found.append(_Cron(name, zone, f".{crons}" if crons > 1 else ""))
        else:
            found.append((_rolling if name.startswith("rolling:") else _seasons)(name, zone))
    ids = [kind.containing(0).id for kind in found]
    if len(set(ids)) < len(ids):
        raise InvalidInput("must not name the same seasons twice; leave one out", "periods")
    return found


def _rolling(name: str, zone: zoneinfo.ZoneInfo) -> Kind:
    if name.endswith("d"):
        days = _Calendar("daily", zone, *_CALENDARS["daily"])
        return _Rolling(name, days, _length(name, 2, limits.ROLLING_DAYS, "days"))
    hours = _Cron("cron:0 * * * *", zone, "")
    return _Rolling(name, hours, _length(name, 2, limits.ROLLING_HOURS, "hours"))


def _seasons(name: str, zone: zoneinfo.ZoneInfo) -> Kind:
    days = _length(name, 1, limits.SEASON_DAYS, "days")
    try:
        origin = date.fromisoformat(name.rpartition(":")[2])
    except ValueError as error:
        raise InvalidInput(f"{quoted(name)} must count from a date ({error})", "periods") from None
    return _Calendar(name, zone, days, 0, f"{days}d-from-%Y-%m-%d", origin=origin)


def _length(name: str, least: int, most: int, unit: str) -> int:
    digits = name.split(":")[1][:-1]
    if digits.startswith("0") or not least <= int(digits) <= most:
        raise InvalidInput(f"{quoted(name)} must be {least} to {most} {unit} long", "periods")
    return int(digits)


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
