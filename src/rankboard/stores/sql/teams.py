"""Maintaining one period's team totals and team ranking, within a write transaction."""

from collections.abc import Iterable, Mapping

from rankboard.model.board.settings import Settings
from rankboard.model.errors import StoreCorrupt
from rankboard.model.rules import segments
from rankboard.model.rules.keys import END
from rankboard.model.rules.teams import ALL_COUNTED, totals_of
from rankboard.stores.sql.tables import Tables, Team
from rankboard.stores.sql.tree import Tree

# A step counts about this many members, or a twentieth as many teams, in a few milliseconds.
_STEP_KEYS = 4_000
_TEAM_COST = 20


class Teams:
    def __init__(self, tables: Tables, settings: Settings, period: int) -> None:
        self._tables = tables
        self._totals = totals_of(settings)
        self._period = period
        # The progress of counting: a member is in their team's total only if their scope plus their
        # sort key sorts before this value.
        self._counted = tables.teams_counted(period)

    def move(self, entered: Mapping[bytes, bytes], left: Mapping[bytes, bytes]) -> None:
        """Update team totals for one player's keys, by scope, that entered and left the indexes."""
        for scope in entered.keys() | left.keys():
            if scope and scope[0] == self._totals.place:
                self._update(scope, *([it[scope]] if scope in it else [] for it in (entered, left)))

    def count_some(self) -> bool:
        """Add more members to their teams' totals. Return True once all members are counted."""
        counted, budget = self._counted, _STEP_KEYS
        first = counted[: 2 + counted[1]] if counted[1:] else counted
        for scope in self._scopes(first, budget // _TEAM_COST):
            members = self._tree(scope)
            start = members.count(counted[len(scope) :]) if scope == first else 0
            keys = [] if self._totals.top else members.slice(start, start + budget)
            self._set_counted(scope + (keys[-1] + b"\0" if len(keys) == budget else END))
            self._update(scope, keys, [])
            if (budget := budget - len(keys) - _TEAM_COST) <= 0:
                return False
        self._set_counted(ALL_COUNTED)
        return True

    def are(self, stored: Mapping[bytes, Team]) -> bool:
        """True if the `stored` totals and the team ranking match the teams' members.

        Also True while the teams are still being counted.
        """
        if self._counted != ALL_COUNTED:
            return True
        expected = {}
        try:
            for scope in self._scopes(b"", None):
                members = self._tree(scope)
                keys = (key for leaf in members.walk() for key in leaf)
                if head := self._head(None, scope, keys, ()):
                    expected[scope[2:]] = head, members.total
            ranked = [key for leaf in self._tree(segments.TEAMS).walk() for key in leaf]
        except StoreCorrupt:
            return False
        return stored == expected and ranked == sorted(it[0] + name for name, it in stored.items())

    def _update(self, scope: bytes, entered: list[bytes], left: list[bytes]) -> None:
        stored = self._tables.read_team(self._period, name := scope[2:])
        old = stored[0] if stored else None
        counted = ([key for key in keys if scope + key < self._counted] for keys in (entered, left))
        new = self._head(old, scope, *counted)
        if (team := (new, self._tree(scope).total) if new else None) != stored:
            self._tables.write_team(self._period, name, team)
        if new != old:
            ranking = self._tree(segments.TEAMS)
            if new:
                ranking.insert(new + name)
            if old:
                ranking.remove(old + name)

    def _head(
        self, old: bytes | None, scope: bytes, entered: Iterable[bytes], left: Iterable[bytes]
    ) -> bytes | None:
        members = self._tree(scope)
        return self._totals.head(old, entered, left, members.total, lambda n: members.slice(0, n))

    def _scopes(self, first: bytes, limit: int | None) -> list[bytes]:
        place = self._totals.place
        bounds = max(first, bytes([place])), bytes([place + 1])
        return self._tables.index_names(self._period, *bounds, limit)

    def _tree(self, name: bytes) -> Tree:
        return self._tables.indexes.tree(self._period, name)

    def _set_counted(self, counted: bytes) -> None:
        self._counted = counted
        self._tables.set_teams_counted(self._period, counted)
