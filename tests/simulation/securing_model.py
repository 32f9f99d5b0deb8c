"""The model of what a merge or an erasure does first to the prizes of cohorts and teams."""

from tests.simulation.entry_model import EntryModel


class SecuringModel(EntryModel):
    def __init__(self, settings, now):
        super().__init__(settings, now)
        self.end_step()

    def end_step(self):
        # The players for whom it has been done already, by a call that was then paused or killed.
        self._secured_for = None
        # By period, the player of a merge who has the worse prize there.
        self.outdone = {}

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
        self._secured_for = players if any("per" in it for it in self.prizes) else None

    def lower_ranked(self, old, new, period):
        entries = self.data.entries[period]
        return max(old, new, key=lambda it: (entries[it].is_short, self.place(it, period)[:2]))

    def _securing(self, players):
        """Yields before each thing that it stores."""
        groups = {"team", "cohort"} if players[1:] else {"team"}
        self.outdone = {}
        for period in sorted(self.data.entries, key=lambda it: it.id):
            are_ranked = set(players) <= {row.player for row in self.ranking(period)}
            if not (are_ranked and self.has_winners(period) and self._pays(groups, period)):
                continue
            yield
            cutoffs = self.cutoffs(period)
            loser = self._loser_by(cutoffs, period, *players) if players[1:] else players[0]
            team = self.data.entries[period][loser].segments.get("land")
            if bands := self.teams and self.bands_of_team(cutoffs[0], team, period):
                yield
                self.amend(period, secured=self.ending(period).secured | {(team, bands)})

    def _pays(self, groups, period):
        ending = self.ending(period)
        pays = {any(band.per in groups for band, _ in it) for it in ending.possible_cutoffs}
        if not ending.has_cutoffs:
            pays.add(any(it.get("per") in groups for it in self.prizes))
        return self.choose(sorted(pays))

    def _loser_by(self, cutoffs, period, old, new):
        order = [*(band.name for band, _ in cutoffs[0]), None]
        places = {it: order.index(self._won(cutoffs, it, period)) for it in (old, new)}
        lower = self.lower_ranked(old, new, period)
        if places[lower] == max(places.values()):
            return lower
        self.outdone[period] = max(places, key=places.get)
        return self.outdone[period]
