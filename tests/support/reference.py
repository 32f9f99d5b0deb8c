"""The rules of a board, written the slow and obvious way, with nothing from the product.

A ranking is a list that is sorted afresh for each read. Scores are tuples of Decimals, and times
are datetimes.
"""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple
from zoneinfo import ZoneInfo

TICK = timedelta(microseconds=1)
AHEAD = timedelta(minutes=5)
# The one cron line known here, which is for boards in UTC.
SIX_HOURLY = "cron:0 */6 * * *"


class Refused(Exception):
    """Its argument is the code of the error that the product should raise."""


class Period(NamedTuple):
    id: str
    kind: str
    start: datetime | None
    end: datetime | None


class Row(NamedTuple):
    player: str
    rank: int
    position: int
    score: object
    at: datetime
    name: str | None
    metadata: dict | None
    segments: dict | None


@dataclass(frozen=True)
class Held:
    score: tuple
    reached: datetime
    newest: datetime
    metadata: dict | None
    values: dict  # segment -> Mark

    @property
    def segments(self):
        return {name: mark.value for name, mark in self.values.items() if mark.value is not None}


class Mark(NamedTuple):
    """A name or a segment's value, and the time from which it holds."""

    at: datetime
    value: str | None


@dataclass
class Data:
    entries: dict = field(default_factory=dict)  # period -> player -> Held
    members: dict = field(default_factory=dict)  # player -> (name's Mark, segment -> Marks)
    attempts: int = 0
    stamp: datetime = datetime(1970, 1, 1, tzinfo=UTC)


@lru_cache(maxsize=4096)
def period_at(kind, instant, timezone):
    if kind == "all-time":
        return Period(kind, kind, None, None)
    if kind == SIX_HOURLY:
        start = instant.replace(hour=instant.hour // 6 * 6, minute=0, second=0, microsecond=0)
        return Period(f"{start:%Y-%m-%dT%H:%M:%SZ}", kind, start, start + timedelta(hours=6))
    zone = ZoneInfo(timezone)
    form = {"daily": "%Y-%m-%d", "weekly": "%G-W%V", "monthly": "%Y-%m", "yearly": "%Y"}[kind]
    first = last = instant.astimezone(zone).date()
    name, day = first.strftime(form), timedelta(days=1)
    while (first - day).strftime(form) == name:
        first -= day
    while last.strftime(form) == name:
        last += day
    edges = (datetime(d.year, d.month, d.day, tzinfo=zone).astimezone(UTC) for d in (first, last))
    return Period(name, kind, *edges)


def newer(held, mark, dated):
    return held if dated and held and held.at > mark.at else mark


def remembered(marks, mark, dated):
    """A member's marks with one more: the first and last of each run, and eight in all."""
    marks = sorted([*(m for m in marks if dated or m.at <= mark.at), mark], key=lambda m: m.at)
    runs = [list(run) for _, run in groupby(marks, lambda m: m.value)]
    return [m for run in runs for m in run[:1] + run[1:][-1:]][-8:]


class Reference:
    def __init__(self, settings, clock):
        self.clock = clock
        self.keep, self.ties = settings["keep"], settings["ties"]
        self.kinds = settings.get("periods", ["all-time"])
        self.timezone = settings.get("timezone", "UTC")
        self.grace = timedelta(seconds=settings.get("grace", 0))
        self.retain = settings.get("retain")
        self.listed = "columns" in settings
        columns = [{"decimals": 0, **settings, **own} for own in settings.get("columns", [{}])]
        self.signs = [-1 if column["order"] == "desc" else 1 for column in columns]
        self.units = [Decimal(10) ** -column["decimals"] for column in columns]
        # When it closed, if it has.
        self.closed = None
        self.banned = set()
        self.data = Data()

    # Time

    def period(self, kind, instant=None, ago=0):
        period = period_at(kind, instant or self.clock(), self.timezone)
        return self.period(kind, period.start - TICK, ago - 1) if ago else period

    def current(self):
        return [self.period(kind) for kind in self.kinds]

    def takes_scores(self, period):
        return period.end is None or self.clock() < period.end + self.grace

    def final(self, period):
        return bool(self.closed) or not self.takes_scores(period)

    def kept(self, period):
        if self.retain is None or self.takes_scores(period):
            return True
        last = self.closed and self.closed - TICK
        return period.start >= self.period(period.kind, last, ago=self.retain).start

    def expire(self):
        self.data.entries = {p: held for p, held in self.data.entries.items() if self.kept(p)}

    def _open_periods(self):
        return [period for period in self.data.entries if self.takes_scores(period)]

    # Reads

    def badness(self, score):
        return [sign * part for sign, part in zip(self.signs, score, strict=True)]

    def shown(self, score):
        return list(score) if self.listed else score[0]

    def parts(self, row):
        return tuple(row.score) if self.listed else (row.score,)

    def number(self, scores):
        """The ranks of scores that are in order."""
        if self.ties == "ordinal":
            return list(range(1, len(scores) + 1))
        counted = list(dict.fromkeys(scores)) if self.ties == "dense" else scores
        return [counted.index(score) + 1 for score in scores]

    def ranking(self, period, segment=None):
        held = [
            (player, each)
            for player, each in self.data.entries.get(period, {}).items()
            if player not in self.banned and (segment is None or segment in each.segments.items())
        ]
        held.sort(key=lambda p: (self.badness(p[1].score), p[1].reached, p[0].encode()))
        ranks = self.number([each.score for _, each in held])
        return [
            Row(
                player,
                ranks[position],
                position,
                self.shown(each.score),
                each.reached,
                self.name_of(player),
                each.metadata,
                each.segments or None,
            )
            for position, (player, each) in enumerate(held)
        ]

    def percentile(self, rows, score):
        worse = sum(self.badness(self.parts(row)) > self.badness(score) for row in rows)
        return Fraction(100 * worse, len(rows) or 1)

    def rank_of(self, rows, score):
        ahead = [s for s in map(self.parts, rows) if self.badness(s) <= self.badness(score)]
        return self.number([*ahead, score])[-1]

    def score_at(self, rows, percentile):
        """The worst score that only so many of the top players hold or beat, or else the best."""
        room = len(rows) * (100 - Fraction(percentile)) / 100
        last_of_tie = {self.parts(row): row for row in rows}.values()
        fitting = [row for row in last_of_tie if row.position + 1 <= room]
        return (fitting or rows[:1])[-1].score if rows else None

    def name_of(self, player):
        name = self.data.members[player][0]
        return name and name.value

    def member_count(self):
        return len(self.data.members.keys() - self.banned)

    # Writes

    def submit(self, items, backfill):
        """For each item, its outcome in each period that it reached."""
        if self.closed and not backfill:
            raise Refused("board_closed")
        reached = [self._reached(item.get("at"), backfill) for item in items]
        return self._all_or_none(lambda: list(map(self._submit, items, reached)))

    def join(self, player, name, patch):
        if self.closed:
            raise Refused("board_closed")
        self._enter(player)
        self._profile(player, name, patch, None, [])

    def edit(self, player, name, patch, score, named):
        if self.closed and patch and score is None:
            raise Refused("board_closed")
        if player not in self.banned and player not in self.data.members:
            raise Refused("player_not_found")
        periods = [] if score is None else [named] if named else self.current()

        def apply():
            self._enter(player)
            self._profile(player, name, patch, None, periods)
            if score is not None:
                self._overwrite(player, score, periods)

        self._all_or_none(apply)

    def remove(self, player, named):
        periods = [named] if named else self._open_periods()
        return any([self.data.entries.get(p, {}).pop(player, None) for p in periods])  # noqa: C419

    def erase(self, player):
        for held in self.data.entries.values():
            held.pop(player, None)
        return self.data.members.pop(player, None) is not None

    def _all_or_none(self, work):
        data = self.data
        entries = {period: dict(held) for period, held in data.entries.items()}
        before = replace(data, entries=entries, members=dict(data.members))
        try:
            return work()
        except Refused:
            self.data = before
            raise

    def _reached(self, at, backfill):
        if at and at > self.clock() + AHEAD:
            raise Refused("invalid_input")
        own = [self.period(kind, at) for kind in self.kinds]
        reached = [p for p in own if self.takes_scores(p) or (backfill and self.kept(p))]
        if not reached:
            raise Refused("period_closed")
        return reached

    def _stamp(self):
        self.data.stamp = max(self.clock(), self.data.stamp + TICK)
        return self.data.stamp

    def _enter(self, player):
        if player in self.banned:
            raise Refused("player_banned")
        self.data.members.setdefault(player, (None, {}))

    def _profile(self, player, name, patch, at, own_periods):
        """A name or a value holds from its time, and never replaces one that was set later."""
        when, (named, marks) = at or self.clock(), self.data.members[player]
        if name:
            named = newer(named, Mark(when, name), at)
        new = {s: remembered(marks.get(s, []), Mark(when, v), at) for s, v in patch.items()}
        self.data.members[player] = named, marks | new
        others = [] if self.closed else self._open_periods()
        self._move(
            player, patch, at, own_periods + [p for p in others if not p.end or when < p.end]
        )

    def _move(self, player, patch, at, periods):
        for period in periods:
            if held := self.data.entries.get(period, {}).get(player):
                when, values = at or self.clock(), held.values
                new = {s: newer(values.get(s), Mark(when, v), at) for s, v in patch.items()}
                self.data.entries[period][player] = replace(held, values=values | new)

    def _values_at_end(self, player, period):
        marks = self.data.members[player][1].items()
        return {s: m for s, each in marks for m in each if not period.end or m.at < period.end}

    def _submit(self, item, periods):
        player, patch = item["player"], item.get("segments", {})
        self._enter(player)
        held = self.data.entries.get(periods[0], {}).get(player)
        if "if_score" in item and item["if_score"] != (held and held.score):
            raise Refused("score_conflict")
        at = item.get("at") or self._stamp()
        self.data.attempts += 1
        outcomes = {}
        for period in periods:
            entries = self.data.entries.setdefault(period, {})
            outcomes[period], entries[player] = self._kept(period, entries.get(player), item, at)
        if outcomes[periods[0]] == "stale":
            self._move(player, patch, at, [p for p in periods if outcomes[p] != "stale"])
        else:
            self._profile(player, item.get("name"), patch, item.get("at"), periods)
        return outcomes

    def _kept(self, period, held, item, at):
        score, metadata, dated = item["score"], item.get("metadata"), "at" in item
        if held is None:
            return "added", Held(
                score, at, at, metadata, self._values_at_end(item["player"], period)
            )
        if self.keep == "latest" and dated and at < held.newest:
            return "stale", held
        held = replace(held, newest=max(held.newest, at))
        if self.keep == "best":
            score = min(held.score, score, key=self.badness)
        if self.keep == "sum":
            score = tuple(a + b for a, b in zip(held.score, score, strict=True))
            at = max(at, held.reached) if dated else at
            if not all(-(2**63) <= s / u < 2**63 for s, u in zip(score, self.units, strict=True)):
                raise Refused("invalid_score")
        if score == held.score:
            return "unchanged", held
        return "changed", replace(held, score=score, reached=at, metadata=metadata)

    def _overwrite(self, player, score, periods):
        holding = [self.data.entries[p] for p in periods if player in self.data.entries.get(p, {})]
        if not holding:
            raise Refused("player_not_found")
        if changing := [entries for entries in holding if entries[player].score != score]:
            end = periods[0].end
            at = end - TICK if end and end <= self.clock() else self._stamp()
            for entries in changing:
                entries[player] = replace(entries[player], score=score, reached=at, newest=at)
