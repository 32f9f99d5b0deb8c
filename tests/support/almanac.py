"""The periods of each kind, found by walking the calendar, with nothing from the product."""

from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

TICK = timedelta(microseconds=1)
DAY = timedelta(days=1)
# Every zone's clock is a whole number of these from UTC.
QUARTER = timedelta(minutes=15)
# The one cron line known here, which is for boards in UTC.
SIX_HOURLY = "cron:0 */6 * * *"
FORMS = {"daily": "%Y-%m-%d", "weekly": "%G-W%V", "monthly": "%Y-%m", "yearly": "%Y"}


class Period(NamedTuple):
    id: str
    kind: str
    start: datetime | None
    end: datetime | None


def rolls(kind):
    return kind.startswith("rolling:")


@lru_cache(maxsize=4096)
def period_at(kind, instant, timezone):
    """The period that is current at an instant."""
    if kind == "all-time":
        return Period(kind, kind, None, None)
    if kind == SIX_HOURLY:
        start = instant.replace(hour=instant.hour // 6 * 6, minute=0, second=0, microsecond=0)
        return Period(f"{start:%Y-%m-%dT%H:%M:%SZ}", kind, start, start + timedelta(hours=6))
    if rolls(kind):
        return _window(kind, instant, ZoneInfo(timezone))
    return _days(kind, instant, ZoneInfo(timezone))


def periods_holding(kind, instant, timezone):
    """Oldest first. Only windows overlap, so any other kind has one."""
    found = [period_at(kind, instant, timezone)]
    while found[-1].end and (later := period_at(kind, found[-1].end, timezone)).start <= instant:
        found.append(later)
    return found


def period_before(period, timezone):
    if not rolls(period.kind):
        return period_at(period.kind, period.start - TICK, timezone)
    last_step = _step(period.kind, period.end - TICK, ZoneInfo(timezone))
    return period_at(period.kind, last_step.start - TICK, timezone)


def _window(kind, instant, zone):
    length = kind.removeprefix("rolling:")
    first = last = _step(kind, instant, zone)
    for _ in range(int(length[:-1]) - 1):
        first = _step(kind, first.start - TICK, zone)
    return Period(f"{length}-to-{last.id}", kind, first.start, last.end)


def _step(kind, instant, zone):
    return _days("daily", instant, zone) if kind.endswith("d") else _hour(instant, zone)


def _hour(instant, zone):
    start = instant.replace(minute=instant.minute // 15 * 15, second=0, microsecond=0)
    end = start + QUARTER
    while start.astimezone(zone).minute:
        start -= QUARTER
    while end.astimezone(zone).minute:
        end += QUARTER
    return Period(f"{start:%Y-%m-%dT%H:%M:%SZ}", "hourly", start, end)


def _days(kind, instant, zone):
    first = last = instant.astimezone(zone).date()
    name = _name(kind, first)
    while _name(kind, first - DAY) == name:
        first -= DAY
    while _name(kind, last) == name:
        last += DAY
    edges = (datetime(d.year, d.month, d.day, tzinfo=zone).astimezone(UTC) for d in (first, last))
    return Period(name, kind, *edges)


def _name(kind, day):
    if kind in FORMS:
        return day.strftime(FORMS[kind])
    _, length, origin = kind.split(":")
    while (day - date.fromisoformat(origin)).days % int(length[:-1]):
        day -= DAY
    return f"{length}-from-{day}"
