"""The model of merging one player into another, and of a player's export.

A merge leaves one list of events: a start for each entry, made of all that was folded, and then
the attempts of both players in order of arrival.
"""

from dataclasses import replace

from tests.simulation.board_model import serial_of
from tests.simulation.securing_model import SecuringModel
from tests.support.competition import SEATS_REMEMBERED, Promise
from tests.support.law import Event
from tests.support.reference import REMEMBERED


class MergeModel(SecuringModel):
    def __init__(self, settings, now):
        super().__init__(settings, now)
        # The players of a merge whose scores have yet to move, which is only so within a step.
        self.merging = None
        # The segments that the old one had.
        self._old_marks = {}

    def member_count(self):
        return super().member_count() - bool(self.merging and self.merging[0] not in self.banned)

    def exported(self, player, period_ids):
        """Their entries in some periods, and their attempts that await review."""
        entries = {
            (period.id, stage, held[player].in_stage(stage).score[0])
            for period, held in self.data.entries.items()
            if period.id in period_ids and player in held
            for stage in [None] * (not held[player].is_short) + [*held[player].stages]
        }
        return entries, {serial_of(it) for it in self._events(player) if it.kind == "pending"}

    def merge_in_part(self, old, new):
        """Each of these does what those before it do, and then takes a further step."""
        steps = [self._bind_store_ban, self._move_store_lock, self._bind_bans, self._prepare]
        steps += [self._copy_store_lock, self._apply_store_lock] * (old in self.locked_everywhere)
        self.choose([*steps, self._begin])(old, new)

    def merge(self, old, new, by_token):
        if self.merging != (old, new) and not self._begin(old, new):
            return False
        self.merging = None
        self.data.members.pop(old, None)
        self._move_scores(old, new, by_token)
        self._old_marks = {}
        for period, player in [it for it in self.claims if it[1] == old]:
            self.claims.setdefault((period, new), self.claims.pop((period, player)))
        return True

    def _bind_store_ban(self, old, new):
        if old in self.store_bans:
            self.ban(new, True, everywhere=True)

    def _copy_store_lock(self, old, new):
        self._bind_store_ban(old, new)
        if old in self.locked_everywhere:
            self.locked_everywhere.setdefault(new, self.locked_everywhere[old])

    def _apply_store_lock(self, old, new):
        self._copy_store_lock(old, new)
        if old in self.locked_everywhere and new not in self.locked:
            self.rename(new, self.locked_everywhere[new], lock=True)

    def _move_store_lock(self, old, new):
        self._apply_store_lock(old, new)
        self.locked_everywhere.pop(old, None)

    def _bind_bans(self, old, new):
        self._move_store_lock(old, new)
        if old in self.own_bans:
            self.ban(new, True, everywhere=False)

    def _prepare(self, old, new):
        self._bind_bans(old, new)
        self.secure_in_part(old, new)

    def _begin(self, old, new):
        self._bind_bans(old, new)
        self.secure(old, new)
        if old not in self.data.members:
            return False
        self.merging = old, new
        self._take_profile(old, new)
        if self.leagues:
            self._take_seats(old, new)
        for stage, period in [key[1:] for key in self.used if key[0] == old]:
            theirs, ours = self.used.pop((old, stage, period)), self.counted(new, stage, period)
            self.count(new, stage, period, theirs[0] + ours[0], max(theirs[1], ours[1]))
        return True

    def _take_profile(self, old, new):
        banned, self.banned = self.banned, set()
        self._enter(new)
        self.banned = banned
        (name, marks), (own_name, own_marks) = self.data.members[old], self.data.members[new]
        self.data.members[old] = None, {}
        self._old_marks = marks
        if (old in self.locked, bool(name)) > (new in self.locked, bool(own_name)):
            own_name = name
            self.locked |= {new} if old in self.locked else set()
        self.locked.discard(old)
        patch = {it: each[-1].value for it, each in marks.items() if it not in own_marks}
        for segment, each in marks.items():
            own = own_marks.get(segment, [])
            earlier = [it for it in each if not own or it.at < own[0].at]
            own_marks = own_marks | {segment: [*earlier, *own][-REMEMBERED:]}
        self.data.members[new] = own_name, own_marks
        self._profile(new, None, patch, None, [])

    def _take_seats(self, old, new):
        playing = self.playing()
        seated = {who: it for who in (old, new) for it in self._seats(who) if it.period == playing}
        ahead = {who: self._next_tier(who) for who in (old, new) if who not in seated}
        lowest = [self.promises.get(who, [0])[0] for who in seated]
        highest = max([*ahead.values(), *lowest, *(it.tier for it in seated.values())])
        if old in seated and seated[old].tier < ahead.get(new, 0):
            self._seat(new, playing)
        promise = self.promises.get(new if self.cohort_in(new, playing) else old)
        by_period = {it.period: it for it in (*self.seats.pop(old, ()), *self._seats(new))}
        seats = sorted(by_period.values(), key=lambda it: it.period.start)[-SEATS_REMEMBERED:]
        self.seats[new] = tuple(seats)
        self.promises.pop(old, None)
        if not seated:
            promise = Promise(highest, is_exact=True)
        elif highest > seats[-1].tier:
            promise = Promise(highest, bool(promise and promise.is_exact))
        self.promises[new] = promise or Promise(0, is_exact=False)

    def cohort_in(self, player, period):
        return next((it for it in self._seats(player) if it.period == period), None)

    def _move_scores(self, old, new, by_token):
        events = {who: _with_overruled(self._events(who)) for who in (old, new)}
        last = max((it.logged for own in events.values() for it in own if it.logged), default=None)

        def stays(event):
            return event.arrived and (event.kind == "pending" or not last or event.arrived > last)

        folded = {who: [it for it in own if not stays(it)] for who, own in events.items()}
        attempts = [(who, it) for who, own in events.items() for it in own if stays(it)]
        periods = {*self.data.entries, *(period for _, it in attempts for period in it.periods)}
        losers = {
            period: self._loser(old, new, period, attempts)
            for period in periods
            if by_token or self.is_over(period)
        }
        merged = []
        for period in self.data.entries:
            for stage in self.stages or [None]:
                kept = (who for who in (new, old) if who != losers.get(period))
                if start := self._combined([self._entry(folded[it], period, stage) for it in kept]):
                    merged.append(Event("start", (period,), stage=stage, held=start))
        for who, it in sorted(attempts, key=lambda pair: pair[1].arrived):
            lost = {period for period in it.periods if losers.get(period) == who}
            may_count = it.kind == "pending" and not self._can_gain()
            merged.append(it if may_count else it._replace(ignored_in=it.ignored_in | lost))
        self.data.events.pop(old, None)
        self.data.events[new] = tuple(merged)
        for period, entries in self.data.entries.items():
            theirs, ours = entries.pop(old, None), entries.get(new)
            kept = ours if losers.get(period) == old else theirs
            if theirs and self.leagues and self.is_over(period) and "league" not in kept.segments:
                own = self._seats(new)
                self.seats[new] = (*(it for it in own[:-1] if it.period != period), *own[-1:])
            if ours or theirs:
                self._rewrite(new, tuple(merged), [period])
            if theirs and losers.get(period) != old:
                self._place_merged(new, period, ours, theirs, period in losers)
                if period in self.carried:
                    self.set_standing(new, period, self.carried[period])
        for period in self.endings:
            self.set_standing(old, period, None)

    def _can_gain(self):
        return self.keep == "sum" or bool(self.stages) or any("per" in it for it in self.prizes)

    def _changes_team(self, new, period):
        if not (self.is_over(period) and any(it.get("per") == "team" for it in self.prizes)):
            return False
        ours, theirs = (
            [it.value for it in marks.get("land", ()) if not period.end or it.at < period.end][-1:]
            for marks in (self.data.members[new][1], self._old_marks)
        )
        return ours != theirs

    def _loser(self, old, new, period, attempts):
        """The player whose scores do not count in a period that keeps only one's, if either."""
        entries = self.data.entries.get(period, {})
        if old in entries and new in entries:
            return self.outdone.get(period) or self.lower_ranked(old, new, period)
        hopeful = {
            who
            for who, it in attempts
            if it.kind != "accepted" and period in set(it.periods) - it.ignored_in
        }
        if not self._can_gain():
            return None
        if old in entries:
            return new if new in hopeful else None
        is_contested = new in entries or new in hopeful or self._changes_team(new, period)
        return old if old in hopeful and is_contested else None

    def _combined(self, entries):
        if len(held := list(filter(None, entries))) < 2:
            return held[0] if held else None
        if self.keep == "best":
            return min(held, key=lambda it: (self.badness(it.score), it.reached))
        if self.keep == "latest":
            return max(held, key=lambda it: it.newest)
        latest = max(held, key=lambda it: it.reached)
        return replace(latest, score=(sum(it.score[0] for it in held),))

    def _place_merged(self, new, period, ours, theirs, is_theirs):
        is_over = self.is_over(period)
        keeps_cohort = is_theirs and (
            is_over or any(it.get("per") == "cohort" for it in self.prizes)
        )
        taken = keeps_cohort and self.leagues and theirs.segments.get("league")
        if own := taken and self.cohort_in(new, period):
            cohort = self.cohort_named(period, taken)
            lowest, is_exact = self.promises.get(new, (0, False))
            if own == self.seats[new][-1] and own.tier > cohort.tier and not is_exact:
                self.promises[new] = Promise(max(lowest, own.tier), is_exact=False)
            self.seats[new] = tuple(cohort if it == own else it for it in self.seats[new])
        like = None if keeps_cohort else ours
        if (is_over and is_theirs) or (not ours and period.end and period.end <= self.clock()):
            like = theirs
        values = like.values if like else self._values_at_end(new, period)
        self.data.entries[period][new] = replace(self.data.entries[period][new], values=values)
        self._enter_cohort(new, period)


def _with_overruled(events):
    """Each held score is ignored where its player was later removed, or their score was edited."""

    def marked(n, attempt):
        lost = {
            period
            for it in events[n:]
            if (it.kind == "removal" or (it.kind == "edit" and it.score))
            and it.stage in (None, attempt.stage)
            for period in set(it.periods) & set(attempt.periods)
        }
        return attempt._replace(ignored_in=attempt.ignored_in | lost)

    return [marked(n, it) if it.kind == "pending" else it for n, it in enumerate(events)]
