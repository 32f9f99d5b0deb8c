"""Counting a cron line's firings gives what walking through them does, for far less work."""

import random
import zoneinfo
from itertools import islice, pairwise
from zoneinfo._zoneinfo import ZoneInfo as OpenZone

import pytest

from rankboard import InvalidInput
from rankboard.model.time.instants import FIRST_YEAR, SECOND, to_datetime, to_micros
from rankboard.model.time.offsets import LOOK_EVERY
from rankboard.model.time.periods import kinds
from tests.model.walked_cron import DAY, walk
from tests.support.clock import instant
from tests.support.work import calls

NOW = to_micros(instant("2025-03-05T12:00Z"))
ZONES = sorted(zoneinfo.available_timezones() - {"localtime"})
FIELDS = [
    ["*", "0", "30", "0,30", "*/7", "59", "1-5"],
    ["*", "*", "*", "0", "2", "23", "0-3", "*/2", "1-23", "0,23"],
    [*"******", "1", "31", "L", "LW", "*/2", "25-31"],
    [*"********", "1,12", "3,10", "*/2"],
    [*"******", "0", "1-5", "*/3", "5L", "0#1", "SUN#5"],
]


def kind_of(line, zone):
    return kinds.__wrapped__((f"cron:{line}",), zone)[0]


def changes(zone):
    """From the zone's own table, which only the pure Python reader shows."""
    table = OpenZone(zone)
    offsets = pairwise(each.utcoff for each in [table._tti_before, *table._ttinfos] if each)
    return [t * SECOND for t, (a, b) in zip(table._trans_utc, offsets, strict=True) if a != b]


def agree(line, zone, moment, steps):
    kind = kind_of(line, zone)
    starts = list(islice(walk(line, kind.zone, moment + 1, reverse=True), steps + 1))
    edges = [next(walk(line, kind.zone, moment)), *starts]
    period = kind.containing(moment)
    assert (period.end, period.start) == tuple(edges[:2]), (line, zone, moment)
    for back in {*range(1, min(steps, 30)), steps}:
        found, expected = kind.before(period, back), (edges[back], edges[back + 1])
        if to_datetime(expected[1]).year < FIRST_YEAR:
            expected = None
        assert (found and (found.end, found.start)) == expected, (line, zone, moment, back)
        assert not found or kind.parse(found.id) == found


@pytest.mark.parametrize("seed", range(4))
def test_counting_agrees_with_walking_across_any_zones_clock_changes(seed):
    rng = random.Random(seed)
    for zone in rng.sample(ZONES, 100):
        change = rng.choice(changes(zone) or [NOW])
        after = rng.choice([-1, 0, rng.randrange(DAY // 12), rng.randrange(9 * DAY)])
        agree(" ".join(map(rng.choice, FIELDS)), zone, change + after, rng.choice([1, 20, 150]))


@pytest.mark.parametrize("line", ["*/20 * * * *", "*/20 0-22 * * *", "30 23 * * *", "0 0 1 1 *"])
def test_counting_agrees_with_walking_where_clocks_change_at_new_year_or_by_a_day(line):
    for zone in [
        *("Pacific/Apia", "Pacific/Kiritimati", "Pacific/Kwajalein", "America/Juneau"),
        *("Asia/Manila", "Africa/Sao_Tome", "Africa/Bissau", "Europe/Lisbon", "Europe/Madrid"),
        *("America/Lima", "Asia/Dhaka", "Africa/Ndjamena", "America/Mexico_City", "Asia/Colombo"),
    ]:
        for change in changes(zone):
            day = to_datetime(change)
            if (day.month, day.day) in [(12, 30), (12, 31), (1, 1)] or day.year in (1867, 1969):
                agree(line, zone, change + DAY // 100, 3)
                agree(line, zone, change + DAY, 80)


@pytest.mark.parametrize(
    ("line", "zone", "steps"),
    [
        ("* * * * *", "Australia/Lord_Howe", 10_000),
        ("0 * * * *", "Africa/Casablanca", 10_000),
        ("0,30 2 * * 0", "Europe/Oslo", 10_000),
        ("0 0 29 2 *", "Asia/Tokyo", 54),
        ("0 0 29 2 *", "Asia/Tokyo", 55),
        ("0 * * 2 MON#5", "America/New_York", 150),
    ],
)
def test_counting_agrees_with_walking_far_back(line, zone, steps):
    agree(line, zone, NOW + 36 * DAY, steps)


def test_no_zone_changes_its_clocks_twice_between_two_looks():
    closest = min(b - a for zone in ZONES for a, b in pairwise(changes(zone)))
    assert closest > LOOK_EVERY.total_seconds() * SECOND


def test_a_line_that_never_fires_is_refused():
    with pytest.raises(InvalidInput, match="never fires"):
        kind_of("0 0 */31 * MON#2", "UTC")


@pytest.mark.parametrize(
    "line", ["* * * * *", "0 * * * *", "30 2 * * *", "0 6 * * 1", "0 0 29 2 *", "* * * 2 MON#5"]
)
def test_going_far_back_takes_a_few_steps_for_each_year(line):
    kind = kind_of(line, "America/Chicago")
    current = kind.containing(NOW)
    assert calls(lambda: kind.before(current, 10_000)) < 30_000
    assert calls(lambda: kind.before(current, 9_000)) < 200


@pytest.mark.parametrize("name", ["daily", "weekly", "monthly", "yearly"])
def test_a_period_that_comes_up_again_is_not_worked_out_again(name):
    kind = kinds.__wrapped__((name,), "Europe/Oslo")[0]
    seen = [kind.containing(NOW - n * 400 * DAY) for n in range(3)]
    assert all(kind.containing(period.start) is period for period in seen)
