"""The reference, with leagues and teams.

A cohort is a list of players in order of arrival. A team is added up from the table for each read.
"""

from dataclasses import replace
from fractions import Fraction
from math import ceil, floor
from typing import NamedTuple

from tests.support.almanac import Period
from tests.support.law import Refused
from tests.support.reference import Mark, Reference

SEATS_REMEMBERED = 4


class Cohort(NamedTuple):
    period: Period
    tier: int
    name: str
    # None holds the seat of a player who was erased.
    players: list


class Competition(Reference):
    def __init__(self, settings, clock):
        super().__init__(settings, clock)
        self.leagues, self.teams = settings.get("leagues"), settings.get("teams")
        self.cohorts = []
        # By period and name, the last table of each cohort that is past `retain`.
        self.finishes = {}

    # Teams

    def team_table(self, period):
        """Each team's name, rank, total and count of members, best first."""
        top, members = self.teams.get("top"), {}
        for row in self.ranking(period):
            if team := (row.segments or {}).get(self.teams["by"]):
                members.setdefault(team, []).append(self.parts(row))
        lowest_wins = self.signs[0] == 1
        totals = {
            team: tuple(map(sum, zip(*scores[:top], strict=True)))
            for team, scores in members.items()
            if not (lowest_wins and len(scores) < top)
        }
        names = sorted(totals, key=lambda team: (self.badness(totals[team]), team.encode()))
        in_order = [totals[team] for team in names]
        return [
            (team, in_order.index(totals[team]) + 1, self.shown(totals[team]), len(members[team]))
            for team in names
        ]

    # Leagues

    def league(self, player, period):
        """Their tier, their cohort's name, and its rows, each with a zone."""
        seats, tiers = self._seats(player), self.leagues["tiers"]
        for cohort in self.cohorts:
            if cohort.period == period and player in cohort.players:
                table = self._table(cohort)
                if cohort in seats or player in [row.player for row, _ in table]:
                    return tiers[cohort.tier], cohort.name, table
        later = [cohort.tier for cohort in seats if cohort.period.start > period.start]
        return tiers[later[0] if later else self._next_tier(player)], None, []

    def _seats(self, player):
        """The cohorts that a member remembers, oldest first."""
        return [cohort for cohort in self.cohorts if player in cohort.players][-SEATS_REMEMBERED:]

    def _table(self, cohort):
        rules, rows = self.leagues, self.ranking(cohort.period, ("league", cohort.name))
        fullness = Fraction(len(rows), rules["size"])
        up = ceil(rules["promote"] * fullness) if cohort.tier + 1 < len(rules["tiers"]) else 0
        down = floor(rules["relegate"] * fullness) if cohort.tier else 0
        zones = ["promote"] * up + ["stay"] * (len(rows) - up - down) + ["relegate"] * down
        return list(zip(rows, zones, strict=True))

    def _next_tier(self, player):
        if not (seats := self._seats(player)):
            return 0
        last = seats[-1]
        table = self.finishes.get((last.period, last.name)) or self._table(last)
        zone = next((zone for row, zone in table if row.player == player), "stay")
        return last.tier + {"promote": 1, "stay": 0, "relegate": -1}[zone]

    def _seat(self, player, period):
        if not self.leagues or period.kind != self.kinds[0] or not self.kept(period):
            return
        if all(cohort.period.start < period.start for cohort in self._seats(player)):
            self._open_cohort(period, self._next_tier(player)).players.append(player)
        held = self.data.entries.get(period, {}).get(player)
        for cohort in self._seats(player):
            if held and cohort.period == period:
                values = held.values | {"league": Mark(period.start, cohort.name)}
                self.data.entries[period][player] = replace(held, values=values)

    def _open_cohort(self, period, tier):
        own = [cohort for cohort in self.cohorts if (cohort.period, cohort.tier) == (period, tier)]
        if not own or len(own[-1].players) == self.leagues["size"]:
            own.append(Cohort(period, tier, f"{self.leagues['tiers'][tier]}-{len(own) + 1}", []))
            self.cohorts = sorted([*self.cohorts, own[-1]], key=lambda cohort: cohort.period.start)
        return own[-1]

    # What leagues add to the reference's calls

    def submit(self, items, backfill):
        if self.leagues and (backfill or not self.closed):
            self._require_one_period(items, backfill)
        outcomes = super().submit(items, backfill)
        for item, reached in zip(items, outcomes, strict=True):
            for period, outcome in reached.items():
                if outcome != "pending":
                    self._seat(item["player"], period)
        return outcomes

    def _require_one_period(self, items, backfill):
        periods = [self.period(self.kinds[0], item.get("at")) for item in items]
        for item, period in zip(items, periods, strict=True):
            self._reached(item, backfill)  # whose refusals come first
            if period.start > self.clock():
                raise Refused("invalid_input")
        if len(set(periods)) > 1:
            raise Refused("invalid_input")

    def judge(self, player, number, state, reason=None):
        is_repeat = any((e.number, e.kind) == (number, state) for e in self._events(player))
        judged = super().judge(player, number, state, reason)
        if state == "accepted" and not is_repeat:
            self._seat(player, judged.periods[0])
        return judged

    def erase(self, player):
        for cohort in self.cohorts:
            cohort.players[:] = [None if each == player else each for each in cohort.players]
        return super().erase(player)

    def expire(self):
        for cohort in self.cohorts:
            if cohort.period in self.data.entries and not self.kept(cohort.period):
                self.finishes[cohort.period, cohort.name] = self._table(cohort)
        super().expire()
