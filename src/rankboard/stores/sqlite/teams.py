"""One period's teams, within a write transaction."""

from collections.abc import Iterable

from rankboard.model import segments
from rankboard.model.errors import StoreCorrupt
from rankboard.model.keys import END
from rankboard.model.settings import Settings
from rankboard.model.teams import ALL_COUNTED, totals_of
from rankboard.stores.sqlite.transaction import Transaction

# A step counts about this many members, or a twentieth as many teams, in a few milliseconds.
_STEP_KEYS = 4_000
_TEAM_COST = 20

_HELD = """
    SELECT ifnull(counted, x''), head, members FROM periods
    LEFT JOIN teams ON period = id AND team = ? WHERE id = ?
"""
_SCOPES = "SELECT root FROM blocks WHERE period = ? AND root >= ? AND root < ? ORDER BY root"


class Teams:
    def __init__(self, txn: Transaction, settings: Settings, period_id: int) -> None:
        self._txn = txn
        self._totals = totals_of(settings)
        self._period_id = period_id

    def move(
        self,
        who: bytes,
        entered: Iterable[tuple[bytes, bytes]],
        left: Iterable[tuple[bytes, bytes]],
    ) -> None:
        """Follow a player into and out of these scopes, each of which comes with a head."""
        moves: dict[bytes, tuple[list[bytes], list[bytes]]] = {}
        for way, places in enumerate((entered, left)):
            for scope, head in places:
                if scope and scope[0] == self._totals.place:
                    moves.setdefault(scope, ([], []))[way].append(head + who)
        for scope, keys in moves.items():
            self._update(scope, *keys)

    def count_some(self) -> bool:
        """Move the fence on, and say whether it has reached the end."""
        fence, budget = self._fence(), _STEP_KEYS
        first = fence[: 2 + fence[1]] if fence[1:] else fence
        for scope in self._scopes(first, budget // _TEAM_COST):
            members = self._txn.tree(self._period_id, scope)
            start = members.count(fence[len(scope) :]) if scope == first else 0
            keys = [] if self._totals.top else members.slice(start, start + budget)
            self._set_fence(scope + (keys[-1] + b"\0" if len(keys) == budget else END))
            self._update(scope, keys, [])
            if (budget := budget - len(keys) - _TEAM_COST) <= 0:
                return False
        self._set_fence(ALL_COUNTED)
        return True

    def is_right(self) -> bool:
        """Whether each total is its members', as far as they have been counted."""
        if self._fence() != ALL_COUNTED:
            return True
        expected = {}
        try:
            for scope in self._scopes(b"", -1):
                members = self._txn.tree(self._period_id, scope)
                keys = (key for leaf in members.walk() for key in leaf)
                if head := self._head(None, scope, keys, ()):
                    expected[scope[2:]] = head, members.total
            ranked = [
                key
                for leaf in self._txn.tree(self._period_id, segments.TEAMS).walk()
                for key in leaf
            ]
        except StoreCorrupt:
            return False
        rows = self._txn.sql.execute("SELECT * FROM teams WHERE period = ?", (self._period_id,))
        stored = {team: (head, members) for _, team, head, members in rows}
        return stored == expected and ranked == sorted(it[0] + team for team, it in stored.items())

    def _update(self, scope: bytes, entered: list[bytes], left: list[bytes]) -> None:
        sql, row = self._txn.sql, (self._period_id, team := scope[2:])
        fence, old, had = sql.execute(_HELD, row[::-1]).get
        counted = ([key for key in keys if scope + key < fence] for keys in (entered, left))
        new, has = self._head(old, scope, *counted), self._txn.tree(self._period_id, scope).total
        if not new:
            sql.execute("DELETE FROM teams WHERE period = ? AND team = ?", row)
        elif (new, has) != (old, had):
            sql.execute("REPLACE INTO teams VALUES (?, ?, ?, ?)", (*row, new, has))
        if new != old:
            ranking = self._txn.tree(self._period_id, segments.TEAMS)
            if new:
                ranking.insert(new + team)
            if old:
                ranking.remove(old + team)

    def _head(
        self, old: bytes | None, scope: bytes, entered: Iterable[bytes], left: Iterable[bytes]
    ) -> bytes | None:
        members = self._txn.tree(self._period_id, scope)
        return self._totals.head(old, entered, left, members.total, lambda n: members.slice(0, n))

    def _scopes(self, first: bytes, limit: int) -> list[bytes]:
        place = self._totals.place
        bounds = max(first, bytes([place])), bytes([place + 1])
        rows = self._txn.sql.execute(f"{_SCOPES} LIMIT ?", (self._period_id, *bounds, limit))
        return [scope for (scope,) in rows]

    def _fence(self) -> bytes:
        query = "SELECT counted FROM periods WHERE id = ?"
        return self._txn.sql.execute(query, (self._period_id,)).get or b""

    def _set_fence(self, fence: bytes) -> None:
        query = "UPDATE periods SET counted = ? WHERE id = ?"
        self._txn.sql.execute(query, (fence, self._period_id))
