"""Computes when a cron line fires, by counting, so a distant firing costs little more to find.

A line fires at the same times on each of its days, so a year's *wall times* can be numbered by
arithmetic. Between two clock changes, a run of those numbers is the firings. With `30 2 * * *` in
Oslo, 2025 has three runs:

    from 1 January, UTC+1    wall times 0 to 87
    from 30 March, UTC+2     88 to 298; the clock skips 88, so it fires at the change
    from 26 October, UTC+1   299 to 364; the clock shows 298 again, which does not count

CronSim is used only to parse the line, since its results are inconsistent around a clock change.
"""

from array import array
from bisect import bisect_left
from calendar import isleap
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from rankboard.model.time.instants import FIRST_YEAR, SECOND, to_datetime
from rankboard.model.time.offsets import Stretch, stretches

# A cron line that fires at all does so within 40 years, the longest time that a year's calendar
# takes to recur.
LONGEST_GAP_YEARS = 50

_MINUTE = 60 * SECOND
_MINUTES_IN_DAY = 24 * 60


class Firings:
    """The firings of one cron line in one time zone. Raises ValueError for an invalid line.

    When the clocks change, a line that fires in every hour of the day keeps its usual interval. Any
    other line fires once for a repeated time, and at the moment of the change for a skipped time.
    """

    def __init__(self, line: str, zone: ZoneInfo) -> None:
        _parsed(line)
        self._line, self._zone = line, zone

    def around(self, instant: int) -> tuple[int, int]:
        """The last firing up to and including an instant, and the first after it."""
        year = to_datetime(instant).year
        fired = _year(self._line, self._zone, year).fired_before(instant + 1)
        return self._nth(year, fired - 1), self._nth(year, fired)

    def before(self, instant: int, steps: int) -> int | None:
        """The firing `steps` before an instant, or None if that is earlier than `FIRST_YEAR`."""
        year = to_datetime(instant).year
        number = _year(self._line, self._zone, year).fired_before(instant) - steps
        year, number = self._carry(year, number, FIRST_YEAR - 1)
        return self._nth(year, number) if year >= FIRST_YEAR else None

    def _nth(self, year: int, number: int) -> int:
        year, number = self._carry(year, number, year - 2 * LONGEST_GAP_YEARS)
        return _year(self._line, self._zone, year).nth(number)

    def _carry(self, year: int, number: int, earliest: int) -> tuple[int, int]:
        """Return the year and number of the firing that is `number` from the start of `year`."""
        while number < 0 and year > earliest:
            year -= 1
            number += _count(self._line, self._zone, year)
        while number >= (count := _count(self._line, self._zone, year)):
            year, number = year + 1, number - count
        return year, number


class _Line:
    """The days and the times of day that a cron line names, whatever the time zone."""

    def __init__(self, text: str) -> None:
        if len(text.split()) != 5:
            raise ValueError("it needs five fields")
        try:
            self._fields = fields = CronSim(text, datetime(1970, 1, 1, tzinfo=UTC))
        except CronSimError as error:
            raise ValueError(str(error).lower()) from None
        self.hourly = len(fields.hours) == 24
        self.minutes = array("H", sorted(60 * h + m for h in fields.hours for m in fields.minutes))
        self._days: dict[tuple[int, bool], Sequence[int]] = {}
        if not any(map(self.days, range(2000, 2000 + LONGEST_GAP_YEARS))):
            raise ValueError("it never fires")

    def days(self, year: int) -> Sequence[int]:
        """Return the days of a year on which the line fires, numbered from 0 for 1 January.

        The days just outside the year are considered too, to allow for a time zone's offset.
        """
        first = date(year, 1, 1)
        calendar = first.weekday(), isleap(year)  # Years have only 14 distinct calendars.
        if calendar not in self._days:
            fields, days = self._fields, ((n, first + timedelta(n)) for n in range(-1, 367))
            named = (n for n, day in days if day.month in fields.months and fields.match_day(day))
            self._days[calendar] = array("h", named)
        return self._days[calendar]


class _Year:
    """The firings in one year of UTC, numbered from 0."""

    __slots__ = ("_days", "_minutes", "_runs", "_start", "count")

    def __init__(self, text: str, zone: ZoneInfo, year: int) -> None:
        line, parts = _parsed(text), stretches(zone, year)
        self._start, self._days, self._minutes = parts[0].start, line.days(year), line.minutes
        self._runs = [(part, self._run(part, line.hourly)) for part in parts]
        self.count = sum(len(run) for _, run in self._runs)

    def fired_before(self, instant: int) -> int:
        return sum(
            bisect_left(run, self._walls_before(instant + part.offset))
            for part, run in self._runs
            if part.start < instant
        )

    def nth(self, number: int) -> int:
        for part, run in self._runs:
            if number < len(run):
                day, time = divmod(run[number], len(self._minutes))
                minute = self._days[day] * _MINUTES_IN_DAY + self._minutes[time]
                return max(part.start, self._start + minute * _MINUTE - part.offset)
            number -= len(run)
        raise IndexError(number)

    def _run(self, part: Stretch, hourly: bool) -> range:
        """Return the numbers of the wall-clock times that fire during one stretch of the year."""
        shown = part.start + part.offset
        if hourly:
            first = self._walls_before(shown)
        else:
            # Skip the times that fired before the clock went back. Of the times that are all due at
            # the stretch's start, because the clock jumped forward, keep only the last.
            first = max(self._walls_before(part.reached), self._walls_before(shown + 1) - 1)
        return range(first, self._walls_before(part.end + part.offset))

    def _walls_before(self, wall: int) -> int:
        rounded_up = -((self._start - wall) // _MINUTE)
        day, minute = divmod(rounded_up, _MINUTES_IN_DAY)
        days = bisect_left(self._days, day)
        today = bisect_left(self._minutes, minute) if day in self._days[days : days + 1] else 0
        return days * len(self._minutes) + today


# A request's `ago` or period id can reach only a few hundred years, so it cannot flood the caches.
_parsed = lru_cache(maxsize=1024)(_Line)
_year = lru_cache(maxsize=1024)(_Year)


@lru_cache(maxsize=32_768)
def _count(line: str, zone: ZoneInfo, year: int) -> int:
    return _Year(line, zone, year).count
