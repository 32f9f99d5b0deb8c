"""The model of a period's end: its cut-offs, its claims, and the events that it is due.

Nothing says when upkeep announces a period, and that is what fixes its cut-offs. So the model keeps
each set of cut-offs that the period could have been given, until a reply shows which it was.
"""

from dataclasses import dataclass, replace
from datetime import timedelta
from fractions import Fraction
from itertools import product
from math import ceil, inf
from typing import NamedTuple

from tests.simulation.board_model import BoardModel, serial_of
from tests.support.almanac import TICK, period_at, rolls
from tests.support.law import Refused
from tests.support.reference import ranked


class Band(NamedTuple):
    name: str
    top: int | None = None
    top_percent: int | None = None
    per: str | None = None
    tier: str | None = None


class Field(NamedTuple):
    """The places in a ranking when its cut-offs were fixed.

    In a dead heat, the line may be anywhere between the two ids, so there is one for each end.
    """

    places: tuple
    is_generous: bool


@dataclass(frozen=True)
class Ending:
    is_over: bool = False
    possible_cutoffs: frozenset = frozenset()
    has_cutoffs: bool = False
    # Each cohort is fixed apart. These are pairs of a name and a `Field`, and the names that are.
    possible_fields: frozenset = frozenset()
    fixed_cohorts: frozenset = frozenset()
    # Pairs of a team that keeps its prizes whatever its total, and the bands that it was in.
    secured: frozenset = frozenset()
    # Pairs of a merged player, and the place in a dead heat that their entry had before.
    standings: frozenset = frozenset()
    # Whether it has ever been final with entries, and whether the feed has been seen to say so.
    may_be_announced: bool = False
    is_announced: bool = False
    # The changes since the feed was last read, and whether one of them must have an event.
    changes: int = 0
    is_amendment_due: bool = False


class SeasonModel(BoardModel):
    def __init__(self, settings, now):
        super().__init__(settings, now)
        self.prizes, self.announce = settings["prizes"], settings["announce"]
        self.created_at = now
        self.endings = {}
        # By period and player, the prize and the key.
        self.claims = {}
        # The serials of held scores whose event has not been seen.
        self.unannounced_holds = set()

    def apply(self, change):
        """Make a change, note the events that it calls for, and give its reply or its refusal."""
        before = {period: self._contents(period) for period in self._amendable()}
        had_entries = set(self.data.entries)
        held = set(map(serial_of, self.pending(banned_too=True)))
        try:
            reply = change(self)
        except Refused as refusal:
            reply = refusal.args[0]
        self.expire()
        for period, (shown, whole) in before.items():
            if period in self.data.entries:
                shown_now, whole_now = self._contents(period)
                if (shown, whole) != (shown_now, whole_now):
                    self._note_change(period, is_shown=shown != shown_now)
        if self.announce:
            self.unannounced_holds |= set(map(serial_of, self.pending(banned_too=True))) - held
        for period in self.data.entries:
            if period not in had_entries and self.is_over(period):
                self._note_change(period, is_shown=False)
            self._follow(period)
        return reply

    def pass_to(self, instant):
        self.apply(lambda _: self.clock.set(instant))

    def ending(self, period):
        return self.endings.get(period, Ending())

    def amend(self, period, **changes):
        self.endings[period] = replace(self.ending(period), **changes)

    def excuse_what_was_undone(self, earlier):
        """A ban and a lift that race may leave a board untouched, and so cause no event."""
        for period in earlier._amendable():
            if period in self.data.entries and self._contents(period) == earlier._contents(period):
                self.amend(period, is_amendment_due=earlier.ending(period).is_amendment_due)

    def has_winners(self, period):
        return self.final(period) and self.ran(period) and bool(self.ranking(period))

    def ran(self, period):
        """A window that was not yet current at the close never did."""
        if not (self.closed and rolls(period.kind)):
            return True
        return period.end <= period_at(period.kind, self.closed - TICK, self.timezone).end

    def _amendable(self):
        return [
            period
            for period, ending in self.endings.items()
            if self.announce and ending.is_over and period in self.data.entries
        ]

    def _contents(self, period):
        """What calls for an event if it changes, and what merely allows one."""
        shown, whole = {}, {}
        for player, total in self.data.entries[period].items():
            for stage in None, *total.stages:
                held = total.in_stage(stage)
                whole[player, stage] = held.score, held.reached, held.segments, held.metadata
                if player not in self.banned and not held.is_short:
                    shown[player, stage] = whole[player, stage][:3]
        return shown, whole

    def _note_change(self, period, *, is_shown):
        ending = self.ending(period)
        is_due = ending.is_amendment_due or (is_shown and ending.is_announced)
        self.amend(period, changes=ending.changes + 1, is_amendment_due=is_due)

    def _follow(self, period):
        ending, is_over = self.ending(period), self.is_over(period)
        if ending.is_over and not is_over:
            self.amend(period, possible_cutoffs=frozenset(), has_cutoffs=False)
            self.amend(period, possible_fields=frozenset(), fixed_cohorts=frozenset())
            self.amend(period, secured=frozenset(), standings=frozenset())
            if ending.may_be_announced:
                self._note_change(period, is_shown=True)
        if ending.is_over != is_over:
            self.amend(period, is_over=is_over)
        if self.announce and is_over and not ending.has_cutoffs and self.has_winners(period):
            self.amend(period, may_be_announced=True)
            self.may_fix(period)
        self._may_fix_cohorts(period)

    # Prizes

    def may_fix(self, period):
        ending = self.ending(period)
        if not ending.has_cutoffs and self.has_winners(period):
            self.amend(period, possible_cutoffs=ending.possible_cutoffs | self._cutoffs_now(period))
        self._may_fix_cohorts(period)

    def _may_fix_cohorts(self, period):
        ending = self.ending(period)
        if any(band.per == "cohort" for it in ending.possible_cutoffs for band, _ in it):
            names = {it.name for it in self.cohorts_in(period)} - ending.fixed_cohorts
            fields = {(it, field) for it in names for field in self._fields(period, ("league", it))}
            self.amend(period, possible_fields=ending.possible_fields | fields)

    def fix(self, period):
        self.may_fix(period)
        if self.has_winners(period):
            self.amend(period, has_cutoffs=True)

    def _fields(self, period, segment=None):
        places = tuple(self.place(row.player, period) for row in self.ranking(period, segment))
        has_dead_heat = len({it[:2] for it in places}) < len(places)
        return {Field(places, False), Field(places, has_dead_heat)}

    def _cutoffs_now(self, period):
        def end(band, field):
            if band.per == "team":
                return self._team_cutoff(band, period)
            return () if band.per else self._end(band, field)

        bands = [Band(**it) for it in self.prizes]
        return {tuple((it, end(it, field)) for it in bands) for field in self._fields(period)}

    def _end(self, band, field):
        top = band.top or ceil(len(field.places) * Fraction(band.top_percent, 100))
        last, *following = field.places[min(top, len(field.places)) - 1 :]
        if self.ties != "ordinal":
            return last[:1]
        if following and following[0][:2] == last[:2]:
            return (*last[:2], following[0][2][:-1]) if field.is_generous else last
        return last[:2]

    def _team_cutoff(self, band, period):
        """The teams in a band, and the total of the best that is not."""
        table = self.team_table(period)
        losing = (self.signs[0] * total for _, rank, total, _ in table if rank > band.top)
        return tuple(team for team, rank, *_ in table if rank <= band.top), next(losing, inf)

    def bands_of_team(self, overall, team, period):
        if secured := dict(self.ending(period).secured).get(team):
            return secured
        totals = [self.signs[0] * it[2] for it in self.team_table(period) if it[0] == team]
        return tuple(
            band
            for band, end in overall
            if band.per == "team" and team in end[0] and any(it < end[1] for it in totals)
        )

    def possible(self, period):
        """Each is the overall cut-offs, and a field for each cohort."""
        ending = self.ending(period)
        names = sorted({name for name, _ in ending.possible_fields})
        each = [[it for it in ending.possible_fields if it[0] == name] for name in names]
        return set(product(ending.possible_cutoffs, product(*each)))

    def narrow(self, period, fitting, *, cohorts_too=True):
        self.amend(period, possible_cutoffs=frozenset(overall for overall, _ in fitting))
        if cohorts_too and self.ending(period).possible_fields:
            fields = frozenset(it for _, fields in fitting for it in fields)
            fixed = self.ending(period).fixed_cohorts | {it.name for it in self.cohorts_in(period)}
            self.amend(period, possible_fields=fields, fixed_cohorts=fixed)

    def place(self, player, period):
        held = self.data.entries[period][player]
        return tuple(self.badness(held.score)), held.reached, player

    def judged_place(self, player, period):
        place = self.place(player, period)
        earlier = dict(self.ending(period).standings).get(player, place)
        return earlier if earlier[:2] == place[:2] else place

    def set_standing(self, player, period, place):
        others = {it for it in self.ending(period).standings if it[0] != player}
        self.amend(period, standings=frozenset(others | {(player, place)} if place else others))

    def winners_by(self, cutoffs, period):
        """Each one's id, prize, and whether they have claimed it."""
        winners = []
        for row in self.ranking(period):
            if prize := self._won(cutoffs, row.player, period):
                claimed, _ = self.claims.get((period, row.player), (None, None))
                winners.append((row.player, claimed or prize, bool(claimed)))
        return sorted(winners) if any(band.per for band, _ in cutoffs[0]) else winners

    def _won(self, cutoffs, player, period):
        if player in self.banned or player not in ranked(self.data.entries.get(period, {})):
            return None
        place, (overall, fields) = self.judged_place(player, period), cutoffs
        own = self.data.entries[period][player].segments
        for band, end in overall:
            if band.per == "team":
                if band in self.bands_of_team(overall, own.get("land"), period):
                    return band.name
                continue
            if band.per == "cohort":
                field = dict(fields).get(own.get("league"))
                if not field or not own["league"].startswith(band.tier or ""):
                    continue
                end = self._end(band, field)
            if place[: len(end)] <= end:
                return band.name
        return None

    def _leads_period(self, player, held, entries, period):
        """Review also holds a score that would win its cohort's prize."""
        bands = [Band(**it) for it in self.prizes if it.get("per") == "cohort"]
        if cohort := bands and self.cohort_for(player, period):
            tops = [it.top for it in bands if cohort.name.startswith(it.tier or "")]
            own = {
                who: it for who, it in entries.items() if it.segments.get("league") == cohort.name
            }
            if self._would_lead(player, held, own, max(tops, default=0)):
                return True
        return super()._leads_period(player, held, entries, period)

    def cutoffs(self, period):
        if not self.kept(period):
            raise Refused("period_not_found")
        if not self.final(period):
            raise Refused("not_final")
        self.fix(period)
        ending = self.ending(period)
        if not ending.has_cutoffs:
            return (), ()
        chosen = self.choose(sorted(self.possible(period), key=repr))
        self.narrow(period, [chosen], cohorts_too=False)
        return chosen

    def winners(self, period):
        return self.winners_by(self.cutoffs(period), period)

    def claim(self, player, period, key):
        """The prize, and whether this is a replay."""
        prize = self._won(self.cutoffs(period), player, period)
        claimed, first_key = self.claims.get((period, player), (None, None))
        if claimed and key and key == first_key:
            return claimed, True
        if claimed or not prize:
            raise Refused("already_claimed" if claimed else "not_found")
        self.claims[period, player] = prize, key
        return prize, False

    def erase(self, player):
        self.claims = {key: claim for key, claim in self.claims.items() if key[1] != player}
        for period in self.endings:
            self.set_standing(player, period, None)
        return super().erase(player)

    def next_final(self):
        """The next instant at which a period stops taking scores, and that period."""
        earlier = self.clock() - self.grace + timedelta(seconds=1)
        periods = [self.period(kind, earlier) for kind in self.kinds if kind != "all-time"]
        return min(((it.end + self.grace, it) for it in periods), default=(None, None))
