"""The model of what a merge or an erasure does first, so that it changes nobody's prize."""

from tests.simulation.entry_model import EntryModel
from tests.support.law import Refused


class SecuringModel(EntryModel):
    def __init__(self, settings, now):
        super().__init__(settings, now)
        self.end_step()

    def end_step(self):
        # The players for whom it has been done already, by a call that was then paused or killed.
        self._secured_for = None
        # By period, the player of a merge who has the worse prize there.
        self.outdone = {}
        # By period, the old player's place in a dead heat.
        self.carried = {}

    def erase(self, player):
        self.secure(player)
        return super().erase(player)

    def secure(self, *players):
        """These are the player who is to be erased, or the old and the new one of a merge."""
        if self._secured_for != players or self.choose([True, False]):
            list(self._securing(players))

    def secure_in_part(self, *players):
        for _ in self._securing(players):
            if self.choose([False, True]):
                return
        self._secured_for = players

    def lower_ranked(self, old, new, period):
        entries = self.data.entries[period]
        return max(old, new, key=lambda it: (entries[it].is_short, self.place(it, period)[:2]))

    def _securing(self, players):
        """Yields before each thing that it stores."""
        self.outdone, self.carried, is_merge = {}, {}, len(players) == 2
        if is_merge and players[0] in self.data.members:
            self._require_reviewed(players)
        for period in sorted(self.data.entries, key=lambda it: it.id):
            ranked = {row.player for row in self.ranking(period)}
            if not (players[0] in ranked and self.is_over(period) and self.kept(period)):
                continue
            are_ranked = set(players) <= ranked
            is_tied = is_merge and self._is_tied(players[0], period)
            if not (is_tied or (are_ranked and (is_merge or self._pays_teams(period)))):
                continue
            if is_merge and not self.final(period):
                raise Refused("not_final")
            if not self.has_winners(period):
                continue
            yield
            cutoffs = self.cutoffs(period)
            if is_tied:
                self.carried[period] = self.judged_place(players[0], period)
            if not are_ranked:
                continue
            loser = self._loser_by(cutoffs, period, *players) if is_merge else players[0]
            team = self.data.entries[period][loser].segments.get("land")
            if bands := self.teams and self.bands_of_team(cutoffs[0], team, period):
                yield
                self.amend(period, secured=self.ending(period).secured | {(team, bands)})

    def _require_reviewed(self, players):
        held = (it for who in players for it in self._events(who) if it.kind == "pending")
        for period in sorted({p for it in held for p in it.periods}, key=lambda it: it.id):
            if self.is_over(period) and self.kept(period) and not self.final(period):
                raise Refused("not_final")

    def _is_tied(self, player, period):
        """Whether they are in a dead heat, or were when a cut-off was fixed."""
        level, ending = self.place(player, period)[:2], self.ending(period)

        def has_heat(field):
            return sum(it[:2] == level for it in field.places) > 1

        if self.ties != "ordinal" or any(map(has_heat, self._fields(period))):
            return self.ties == "ordinal"
        ends = (end for it in ending.possible_cutoffs for band, end in it if not band.per)
        was_tied = any(end[2:] and end[:2] == level for end in ends)
        was_tied |= any(has_heat(field) for _, field in ending.possible_fields)
        return was_tied and (ending.has_cutoffs or self.choose([True, False]))

    def _pays_teams(self, period):
        ending = self.ending(period)
        pays = {any(band.per == "team" for band, _ in it) for it in ending.possible_cutoffs}
        if not ending.has_cutoffs:
            pays.add(any(it.get("per") == "team" for it in self.prizes))
        return self.choose(sorted(pays))

    def _loser_by(self, cutoffs, period, old, new):
        order = [*(band.name for band, _ in cutoffs[0]), None]
        places = {it: order.index(self._won(cutoffs, it, period)) for it in (old, new)}
        lower = self.lower_ranked(old, new, period)
        if places[lower] == max(places.values()):
            return lower
        self.outdone[period] = max(places, key=places.get)
        return self.outdone[period]
