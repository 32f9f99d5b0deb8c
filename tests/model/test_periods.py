"""Period ids and edges, where calendars are awkward."""

from datetime import timedelta
from itertools import pairwise

import pytest

from rankboard.model.time.instants import SECOND, to_micros, to_text
from rankboard.model.time.periods import kinds
from tests.support.clock import instant

HOUR = 3600 * SECOND


def micros(text):
    return to_micros(instant(text))


def kind_of(name, zone):
    # Not the cached one, so that no test leans on what another has looked up.
    return kinds.__wrapped__((name,), zone)[0]


@pytest.mark.parametrize("host", ["UTC", "Asia/Tokyo", "America/Los_Angeles"])
@pytest.mark.parametrize(
    ("zone", "name", "period_id", "start", "hours"),
    [
        # Both clock changes, east and west, north and south.
        ("America/New_York", "daily", "2025-03-09", "2025-03-09T05:00Z", 23),
        ("America/New_York", "daily", "2025-11-02", "2025-11-02T04:00Z", 25),
        ("America/New_York", "weekly", "2025-W10", "2025-03-03T05:00Z", 167),
        ("Europe/Oslo", "daily", "2025-03-30", "2025-03-29T23:00Z", 23),
        ("Europe/Oslo", "daily", "2025-10-26", "2025-10-25T22:00Z", 25),
        ("Europe/Oslo", "monthly", "2025-10", "2025-09-30T22:00Z", 31 * 24 + 1),
        ("Australia/Lord_Howe", "daily", "2025-04-06", "2025-04-05T13:00Z", 24.5),
        ("Australia/Lord_Howe", "daily", "2025-10-05", "2025-10-04T13:30Z", 23.5),
        # Midnight is skipped, comes twice, or is put off.
        ("America/Havana", "daily", "2024-03-10", "2024-03-10T05:00Z", 23),
        ("America/Havana", "daily", "2024-11-03", "2024-11-03T04:00Z", 25),
        ("America/Sao_Paulo", "daily", "2018-02-17", "2018-02-17T02:00Z", 25),
        ("America/Asuncion", "monthly", "2023-10", "2023-10-01T04:00Z", 31 * 24 - 1),
        # At 00:01 the clocks went back into the day before.
        ("America/St_Johns", "daily", "2010-11-07", "2010-11-07T02:30Z", 25),
        # Samoa left out 30 December.
        ("Pacific/Apia", "daily", "2011-12-29", "2011-12-29T10:00Z", 24),
        ("Pacific/Apia", "daily", "2011-12-31", "2011-12-30T10:00Z", 24),
        # New Year.
        ("Pacific/Kiritimati", "yearly", "2026", "2025-12-31T10:00Z", 365 * 24),
        ("Pacific/Kiritimati", "weekly", "2026-W01", "2025-12-28T10:00Z", 168),
        ("Pacific/Pago_Pago", "yearly", "2024", "2024-01-01T11:00Z", 366 * 24),
        ("Pacific/Pago_Pago", "weekly", "2020-W53", "2020-12-28T11:00Z", 168),
        ("Asia/Kathmandu", "monthly", "2025-12", "2025-11-30T18:15Z", 31 * 24),
        ("UTC", "weekly", "2025-W01", "2024-12-30T00:00Z", 168),
        ("UTC", "monthly", "2024-02", "2024-02-01T00:00Z", 29 * 24),
        ("UTC", "daily", "1969-12-31", "1969-12-31T00:00Z", 24),
    ],
)
def test_calendar_periods(host_zone, host, zone, name, period_id, start, hours):
    host_zone(host)
    kind, start = kind_of(name, zone), micros(start)
    end = start + int(hours * HOUR)
    period = kind.parse(period_id)
    assert (period.id, period.start, period.end) == (period_id, start, end)
    for inside in (start, start + HOUR // 2, start + HOUR, end - HOUR // 2, end - 1):
        assert kind.containing(inside) == period
    assert (kind.containing(start - 1).end, kind.containing(end).start) == (start, end)


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("daily", ["2025-3-5", "20250305", "2025-02-29", "2025-W10-3", "2025-03", "0001-01-01"]),
        ("weekly", ["2025-W53", "2025-W00", "2025-W1", "2025W10", "2025-w10", "9999-W52"]),
        ("monthly", ["2025-13", "2025-3", "2025", "2025-03-01", "9999-12"]),
        ("yearly", ["25", "2025-01", "２０２５", "9999", "0000"]),
        ("cron:0 6 * * *", ["2025-03-05T06:00:01Z", "2025-03-05T06:00:00Z.2", "2025-03-05"]),
    ],
)
def test_a_period_has_one_id_only(name, ids):
    assert [kind_of(name, "UTC").parse(each) for each in ids] == [None] * len(ids)


@pytest.mark.parametrize(
    ("zone", "line", "starts"),
    [
        ("Europe/Oslo", "0 6 * * 1", ["2025-03-24T05:00", "2025-03-31T04:00", "2025-04-07T04:00"]),
        # A skipped time fires as the clocks change, and a repeated one only the first time.
        ("Europe/Oslo", "30 2 * * *", ["2025-03-29T01:30", "2025-03-30T01:00", "2025-03-31T00:30"]),
        ("Europe/Oslo", "30 2 * * *", ["2025-10-25T00:30", "2025-10-26T00:30", "2025-10-27T01:30"]),
        ("Europe/Oslo", "0 * * * *", ["2025-10-26T00:00", "2025-10-26T01:00", "2025-10-26T02:00"]),
        ("Europe/Oslo", "10 * * * *", ["2025-03-30T00:10", "2025-03-30T01:10", "2025-03-30T02:10"]),
        ("UTC", "0 0 29 2 *", ["2020-02-29T00:00", "2024-02-29T00:00", "2028-02-29T00:00"]),
        ("UTC", "0 0 29 2 *", ["2092-02-29T00:00", "2096-02-29T00:00", "2104-02-29T00:00"]),
        ("UTC", "0 0 31 * *", ["2025-01-31T00:00", "2025-03-31T00:00", "2025-05-31T00:00"]),
        ("Asia/Tokyo", "0 0 1 1 *", ["2023-12-31T15:00", "2024-12-31T15:00", "2025-12-31T15:00"]),
    ],
)
def test_cron_periods(host_zone, zone, line, starts):
    host_zone("America/Los_Angeles")
    for start, end in pairwise(f"{each}:00Z" for each in starts):
        for inside in (micros(start), micros(start) + HOUR * 3 // 4, micros(end) - 1):
            period = kind_of(f"cron:{line}", zone).containing(inside)
            assert (period.id, to_text(period.end)) == (start, end)


CHANGES = [
    ("America/New_York", "2025-03-09T07:00Z"),
    ("America/New_York", "2025-11-02T06:00Z"),
    ("America/Havana", "2024-03-10T05:00Z"),
    ("America/Havana", "2024-11-03T05:00Z"),
    ("America/Santiago", "2024-04-07T03:00Z"),
    ("America/Santiago", "2024-09-08T04:00Z"),
    ("Australia/Lord_Howe", "2025-04-05T15:00Z"),
    ("Australia/Lord_Howe", "2025-10-04T15:30Z"),
    ("Pacific/Chatham", "2025-04-05T14:00Z"),
    ("Pacific/Chatham", "2025-09-27T14:00Z"),
    ("Antarctica/Troll", "2025-03-30T01:00Z"),
    ("Antarctica/Troll", "2025-10-26T01:00Z"),
    ("America/St_Johns", "2010-11-07T02:31Z"),
    ("America/Toronto", "1919-03-31T04:30Z"),
]
LINES = [
    *("0 0 * * *", "30 2 * * *", "30 23 * * *", "0,30 0-3 * * *"),
    *("0 * * * *", "20 * * * *", "0 */2 * * *", "15 */6 * * *", "*/30 0-2 * * *", "0 0 * * 0"),
]


@pytest.mark.timeout(20)
@pytest.mark.parametrize(("zone", "change"), CHANGES)
@pytest.mark.parametrize("name", ["daily", *(f"cron:{line}" for line in LINES)])
def test_periods_tile_time_across_a_clock_change_wherever_one_starts_looking(zone, change, name):
    moments = [to_micros(instant(change) + timedelta(minutes=15 * n)) for n in range(-10, 11)]
    moments += [moment - 1 for moment in moments]
    chain = kind_of(name, zone).overlapping(min(moments) - HOUR, max(moments) + HOUR)
    assert all(a.start < a.end == b.start and a.id < b.id for a, b in pairwise(chain))
    for moment in moments:
        period = kind_of(name, zone).containing(moment)
        assert period in chain
        assert period.start <= moment < period.end
    kind = kind_of(name, zone)
    assert [kind.parse(period.id) for period in chain] == chain
    assert [kind.before(period, 1) for period in chain[1:]] == chain[:-1]
    assert [kind.before(chain[-1], steps) for steps in range(len(chain))] == chain[::-1]


@pytest.mark.parametrize("name", ["all-time", "yearly", "cron:0 0 29 2 *"])
def test_time_does_not_go_back_for_ever(name):
    kind = kind_of(name, "Asia/Tokyo")
    assert kind.before(kind.containing(0), 10_000) is None


@pytest.mark.parametrize("name", ["daily", "weekly", "monthly", "yearly", "cron:0 0 29 2 *"])
@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "America/New_York"])
def test_every_instant_that_is_accepted_has_a_period_that_can_be_named(name, zone):
    kind = kind_of(name, zone)
    for moment in (micros("1800-01-01T00:00Z"), micros("2200-01-01T00:00Z") - 1):
        period = kind.containing(moment)
        assert period.start <= moment < period.end
        assert kind.parse(period.id) == period
