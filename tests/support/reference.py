"""The rules of a board, written the slow and obvious way, with nothing from the product.

A ranking is a list that is sorted afresh for each read, of entries that law.py works out afresh for
each write. Scores are tuples of Decimals, and times are datetimes.
"""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from itertools import groupby, repeat, takewhile
from typing import NamedTuple

from tests.support.almanac import TICK, period_at, period_before, periods_holding, rolls
from tests.support.law import Event, Law, Refused, counting

AHEAD = timedelta(minutes=5)
REMEMBERED = 8


class Row(NamedTuple):
    player: str
    rank: int
    position: int
    score: object
    at: datetime
    name: str | None
    metadata: dict | None
    segments: dict | None


class Mark(NamedTuple):
    """A name or a segment's value, and the time from which it holds."""

    at: datetime
    value: str | None


@dataclass
class Data:
    entries: dict = field(default_factory=dict)  # period -> player -> Held
    members: dict = field(default_factory=dict)  # player -> (name's Mark, segment -> Marks)
    events: dict = field(default_factory=dict)  # player -> Events, in order of arrival
    attempts: int = 0
    stamp: datetime = datetime(1970, 1, 1, tzinfo=UTC)

    def copy(self):
        entries = {period: dict(held) for period, held in self.entries.items()}
        return replace(self, entries=entries, members=dict(self.members), events=dict(self.events))


def ranked(entries, stage=None):
    """Of a period's entries by player, those that one stage shows, or else the period itself."""
    found = {player: held.in_stage(stage) for player, held in entries.items()}
    return {player: held for player, held in found.items() if held and not held.is_short}


def newer(held, mark, dated):
    return held if dated and held and held.at > mark.at else mark


def remembered(marks, mark, dated):
    """A member's marks with one more: the first and last of each run, up to a limit."""
    marks = sorted([*(m for m in marks if dated or m.at <= mark.at), mark], key=lambda m: m.at)
    runs = [list(run) for _, run in groupby(marks, lambda m: m.value)]
    return [m for run in runs for m in run[:1] + run[1:][-1:]][-REMEMBERED:]


class Reference(Law):
    def __init__(self, settings, clock):
        super().__init__(settings)
        self.clock = clock
        self.ties = settings["ties"]
        self.kinds = settings.get("periods", ["all-time"])
        self.timezone = settings.get("timezone", "UTC")
        self.grace = timedelta(seconds=settings.get("grace", 0))
        self.retain = settings.get("retain")
        self.listed = "columns" in settings
        self.history = settings.get("history", False)
        self.history_days = settings.get("history_days")
        self.review_top = settings.get("review_top")
        # The numbers of the attempts that are gone for good, though the law still counts them.
        self.folded = frozenset()
        # When it closed, if it has.
        self.closed = None
        # By kind, the start of the oldest period that no earlier settings had let go.
        self.gone_before = {}
        self.banned = set()
        # For each attempt that came back after a ban, the periods that were over by then.
        self.excused = {}
        self.data = Data()

    # Time

    def period(self, kind, instant=None, ago=0):
        period = period_at(kind, instant or self.clock(), self.timezone)
        for _ in range(ago):
            period = period_before(period, self.timezone)
        return period

    def holding(self, kind, instant=None):
        return periods_holding(kind, instant or self.clock(), self.timezone)

    def onward(self, periods):
        """These, and for a window that is current, the later ones that hold this instant."""
        current = [period for period in periods if period in self.current()]
        return periods + [later for period in current for later in self.holding(period.kind)[1:]]

    def current(self):
        return [self.period(kind) for kind in self.kinds]

    def takes_scores(self, period):
        if period.end is None:
            return True
        return self.clock() < period.end + self.grace and not self._is_gone(period)

    def _is_gone(self, period):
        return period.kind in self.gone_before and period.start < self.gone_before[period.kind]

    def note_what_is_gone(self):
        """Before a change of settings, since none brings a period back."""
        for kind in set(self.kinds) - {"all-time"} if self.data.attempts else ():
            if self._retain(kind) is not None:
                period = self.period(kind)
                while self.kept(earlier := period_before(period, self.timezone)):
                    period = earlier
                self.gone_before[kind] = period.start

    def _retain(self, kind):
        return 1 if self.retain is None and rolls(kind) else self.retain

    def final(self, period):
        is_over = bool(self.closed) or not self.takes_scores(period)
        return is_over and not any(
            period in event.periods and period not in self.excused.get(event.number, ())
            for event in self.pending()
        )

    def kept(self, period):
        return self.is_readable(period) and not self._is_gone(period)

    def is_readable(self, period):
        retain = self._retain(period.kind)
        if retain is None or period.end is None or self.clock() < period.end + self.grace:
            return True
        last = self.closed and self.closed - TICK
        return period.start >= self.period(period.kind, last, ago=retain).start

    def expire(self):
        for period in [p for p in self.data.entries if not self.kept(p)]:
            for player in self.data.entries.pop(period):
                self.data.events[player] += (Event("removal", (period,)),)

    def _open_periods(self):
        return [period for period in self.data.entries if self.takes_scores(period)]

    # Reads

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

    def ranking(self, period, segment=None, stage=None):
        held = [
            (player, each)
            for player, each in ranked(self.data.entries.get(period, {}), stage).items()
            if player not in self.banned and (segment is None or segment in each.segments.items())
        ]
        held.sort(key=lambda pair: self._place(*pair))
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

    def _place(self, player, held):
        return self.badness(held.score), held.reached, player.encode()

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

    # Attempts

    def attempts(self, player):
        """Those that can be seen and judged, oldest first."""
        stored = [e for e in self._events(player) if e.arrived and e.number not in self.folded]
        return [e for e in stored if e.kind == "pending" or not self._has_lapsed(e)]

    def pending(self, *, banned_too=False):
        whose = self.data.events.keys() - (set() if banned_too else self.banned)
        held = [e for player in whose for e in self._events(player) if e.kind == "pending"]
        return sorted(held, key=lambda event: event.arrived)

    def fold(self):
        """From here on, no change of settings brings back the attempts that have lapsed."""
        for events in self.data.events.values():
            before_pending = takewhile(lambda event: event.kind != "pending", events)
            self.folded |= {e.number for e in before_pending if e.arrived and self._has_lapsed(e)}

    def is_lapsed_as(self, player, number, state):
        same = [e for e in self._events(player) if (e.number, e.kind) == (number, state)]
        return self.history and same and number not in self.folded and self._has_lapsed(*same)

    def judge(self, player, number, state, reason=None):
        if not self.history:
            raise Refused("no_history")
        old = next((each for each in self.attempts(player) if each.number == number), None)
        if old is None or (old.kind != state and self._is_overtaken(player, old)):
            raise Refused("attempt_folded")
        if old.kind == state:
            return old
        new = old._replace(kind=state, reason=reason)
        events = tuple(new if event is old else event for event in self._events(player))
        self._all_or_none(lambda: self._rewrite(player, events, filter(self.kept, new.periods)))
        self._stamp()
        return new

    def _events(self, player):
        return self.data.events.get(player, ())

    def _has_lapsed(self, attempt):
        days, latest = self.history_days, attempt.arrived + AHEAD
        too_old = days and self.clock() - attempt.arrived > timedelta(days=days)
        return too_old or not any(self.kept(self.holding(k, latest)[-1]) for k in self.kinds)

    def _is_overtaken(self, player, attempt):
        """Whether one of its entries has a later score in it that was sent with history off."""
        return any(
            event.number and event.number > attempt.number and not event.arrived
            for period in attempt.periods
            for event in counting(self._events(player), period, attempt.stage)
        )

    def _would_lead(self, player, held, entries, top):
        others = [self._place(p, e) for p, e in entries.items() if p not in {player, *self.banned}]
        own = self._place(player, held)
        ahead = sum(o < own if self.ties == "ordinal" else o[0] < own[0] for o in others)
        return ahead < top

    def _leads_period(self, player, held, entries, period):
        return self._would_lead(player, held, entries, self.review_top)

    def _needs_review(self, player, held, outcome, new, stage, period, rivals):
        """`held` is their entry or total so far, and `new` what a score would make of its own."""
        if outcome not in ("added", "changed"):
            return False
        if not stage:
            return self._leads_period(player, new, ranked(rivals), period)
        if self._would_lead(player, new, ranked(rivals, stage), self.review_top):
            return True
        total = self.total((held.stages if held else {}) | {stage: new})
        if total.is_short:
            return False
        was = held and not held.is_short and (held.score, held.reached)
        is_changed = was != (total.score, total.reached)
        return is_changed and self._leads_period(player, total, ranked(rivals), period)

    # Writes

    def submit(self, items, backfill):
        """For each item, its outcome in each period that it reached."""
        if self.closed and not backfill:
            raise Refused("board_closed")
        reached = [self._reached(item, backfill) for item in items]
        # A whole list is reviewed against the rankings as they stood before it.
        rivals = self.data.copy().entries if self.review_top and not backfill else None
        return self._all_or_none(lambda: list(map(self._submit, items, reached, repeat(rivals))))

    def join(self, player, name, patch):
        if self.closed:
            raise Refused("board_closed")
        self._enter(player)
        self._profile(player, name, patch, None, [])

    def edit(self, player, name, patch, score, named, stage=None):
        if self.closed and patch and score is None:
            raise Refused("board_closed")
        if player not in self.banned and player not in self.data.members:
            raise Refused("player_not_found")
        periods = [] if score is None else self.onward([named] if named else self.current())

        def apply():
            self._enter(player)
            self._profile(player, name, patch, None, periods)
            if score is not None:
                self._overwrite(player, score, periods, stage)

        self._all_or_none(apply)

    def remove(self, player, named, stage=None):
        periods = self.onward([named]) if named else self._open_periods()
        if not (self._held(player, periods, stage) or self._could_enter(player, periods, stage)):
            return False
        if self.history:
            self._stamp()
        self._add(player, Event("removal", tuple(periods), stage=stage))
        return True

    def _could_enter(self, player, periods, stage):
        own, stages = self._events(player), [stage] if stage else self.stages or [None]
        events = (e for period in periods for it in stages for e in counting(own, period, it))
        return any(e.kind in ("pending", "void") and e.number not in self.folded for e in events)

    def set_ban(self, player, banned):
        if banned == (player in self.banned):
            return False
        self.banned ^= {player}
        for event in (e for e in self._events(player) if e.kind == "pending"):
            self._stamp()
            over = [p for p in event.periods if self.closed or not self.takes_scores(p)]
            self.excused[event.number] = over
        return True

    def erase(self, player):
        for held in self.data.entries.values():
            held.pop(player, None)
        self.data.events.pop(player, None)
        return self.data.members.pop(player, None) is not None

    def _all_or_none(self, work):
        before = self.data.copy()
        try:
            return work()
        except Refused:
            self.data = before
            raise

    def _add(self, player, event):
        if self.history and not event.arrived:
            event = event._replace(logged=self.data.stamp)
        self._rewrite(player, (*self._events(player), event), event.periods)

    def _rewrite(self, player, events, periods):
        """An entry keeps its segments. One that is new takes the member's."""
        self.data.events[player] = events
        for period in periods:
            entries = self.data.entries.setdefault(period, {})
            old, new = entries.pop(player, None), self.entry(events, period)
            if new:
                values = old.values if old else self._values_at_end(player, period)
                entries[player] = replace(new, values=values)

    def _held(self, player, periods, stage=None):
        found = {period: self.data.entries.get(period, {}).get(player) for period in periods}
        return {p: own for p, held in found.items() if (own := held and held.in_stage(stage))}

    def _reached(self, item, backfill):
        at, hold = item.get("at"), item.get("hold")
        if at and at > self.clock() + AHEAD:
            raise Refused("invalid_input")
        if hold and (backfill or not self.history):
            raise Refused("invalid_input" if self.history else "no_history")
        own = [period for kind in self.kinds for period in self.holding(kind, at)]
        reached = [p for p in own if self.takes_scores(p) or (backfill and self.kept(p))]
        if not reached:
            raise Refused("period_closed")
        return reached

    def _in_reply(self, periods):
        """One of each kind: of several windows, the first that has not ended, or else the last."""
        kinds = [list(own) for _, own in groupby(periods, lambda period: period.kind)]
        return [next((p for p in own[:-1] if p.end > self.clock()), own[-1]) for own in kinds]

    def next_stamp(self):
        return max(self.clock(), self.data.stamp + TICK)

    def _stamp(self):
        self.data.stamp = self.next_stamp()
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
        for period, held in self._held(player, periods).items():
            when, values = at or self.clock(), held.values
            new = {s: newer(values.get(s), Mark(when, v), at) for s, v in patch.items()}
            self.data.entries[period][player] = replace(held, values=values | new)

    def _values_at_end(self, player, period):
        marks = self.data.members[player][1].items()
        return {s: m for s, each in marks for m in each if not period.end or m.at < period.end}

    def _submit(self, item, periods, rivals):
        player, patch, shown = item["player"], item.get("segments", {}), self._in_reply(periods)
        self._enter(player)
        whole = self._held(player, periods)
        held = self._held(player, periods, stage := item.get("stage"))
        first = held.get(shown[0])
        if "if_score" in item and item["if_score"] != (first and first.score):
            raise Refused("score_conflict")
        event = self._arrival(item, periods)
        after = {period: self.scored(held.get(period), event) for period in periods}
        waits = item.get("hold") or any(
            self._needs_review(
                player, whole.get(period), *scored, stage, period, rivals.get(period, {})
            )
            for period, scored in after.items()
            if rivals is not None
        )
        self._add(player, event._replace(kind="pending") if waits else event)
        fresh = [period for period in periods if after[period][0] != "stale"]
        if shown[0] in fresh:
            self._profile(player, item.get("name"), patch, item.get("at"), periods)
        else:
            self._move(player, patch, event.at, fresh)
        return {period: "pending" if waits else after[period][0] for period in shown}

    def _arrival(self, item, periods):
        dated = "at" in item
        stamp = self._stamp() if self.history or not dated else None
        self.data.attempts += 1
        sent = item["score"], item.get("at", stamp), dated, item.get("metadata")
        arrived = stamp if self.history else None
        number, stage = self.data.attempts, item.get("stage")
        return Event("accepted", tuple(periods), *sent, number, arrived, stage=stage)

    def _overwrite(self, player, score, periods, stage):
        scores = {held.score for held in self._held(player, periods, stage).values()}
        if not scores:
            raise Refused("player_not_found")
        end = periods[0].end
        is_over = end and end <= self.clock()
        at = end - TICK if is_over else self.next_stamp()
        if self.history or (scores != {score} and not is_over):
            self._stamp()
        self._add(player, Event("edit", tuple(periods), score, at, stage=stage))
