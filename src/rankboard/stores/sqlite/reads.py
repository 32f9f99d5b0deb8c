"""One ranking's order, within a read transaction. Nothing here suspends."""

from collections.abc import Sequence
from typing import Any

import apsw
from msgspec.structs import replace

from rankboard.model.keys import WORD
from rankboard.model.ranks import Row
from rankboard.model.teams import totals_of
from rankboard.stores.contract import BoardChanged, BoardRecord, Ranking, Uncounted
from rankboard.stores.questions import Found
from rankboard.stores.sqlite.transaction import SAME_BOARD, Transaction

_OPEN = f"""
    SELECT b.id, coalesce(p.id, 0), p.id NOT NULL AND p.counted IS NOT x'ff',
        EXISTS (SELECT 1 FROM profiles WHERE board = b.id)
        OR EXISTS (SELECT 1 FROM details WHERE period = p.id)
    FROM boards b LEFT JOIN periods p ON p.board = b.id AND p.name = ? WHERE {SAME_BOARD}
"""
_DETAILS = """
    SELECT p.name, d.metadata, coalesce(d.segments, x'') FROM carray(?3) c
    LEFT JOIN profiles p ON p.board = ?1 AND p.player = c.value
    LEFT JOIN details d ON d.period = ?2 AND d.player = c.value
"""


class Reader:
    """An `Order` that is good until the file changes."""

    _HEAD = "SELECT head FROM entries WHERE period = ? AND player = ?"

    def __init__(self, txn: Transaction, board: BoardRecord, ranking: Ranking) -> None:
        found = txn.sql.execute(_OPEN, (ranking.period, board.incarnation, board.revision)).get
        if found is None:
            raise BoardChanged
        self._board_id, self._period_id, self._is_uncounted, self._has_details = found
        self._sql = txn.sql
        self._index = txn.index(board.settings, self._period_id, ranking.scope)
        self._keys = self._index.keys
        self.settings = board.settings
        self.total = self._keys.total

    async def count(self, bound: bytes) -> int:
        return self._keys.find(bound)[0]

    async def find(self, players: Sequence[bytes]) -> list[Found]:
        found = []
        for player in players:
            if head := self._sql.execute(self._HEAD, (self._period_id, player)).get:
                position, present = self._keys.find(key := head + player)
                # A banned player, or one in another segment, has an entry but no key here.
                if present:
                    found.append((key, position))
        return found

    async def keys(self, start: int, stop: int, own: Found | None = None) -> list[bytes]:
        return self._keys.slice(max(0, start), stop)

    async def rank(self, key: bytes, position: int) -> int:
        return self._index.rank(key, position)

    async def details(self, rows: list[Row]) -> list[Row]:
        if not (rows and self._has_details):
            return rows
        head_size = self.settings.score_size + WORD
        players = apsw.carray(tuple([row.key[head_size:] for row in rows]))
        found: Any = self._sql.execute(_DETAILS, (self._board_id, self._period_id, players))
        for row, more in zip(rows, found.fetchall(), strict=True):
            row.name, row.metadata, row.segments = more
        return rows

    async def counters(self) -> list[int]:
        query = "SELECT version, members, attempts FROM boards WHERE id = ?"
        return list(self._sql.execute(query, (self._board_id,)).get)


class TeamReader(Reader):
    _HEAD = "SELECT head FROM teams WHERE period = ? AND team = ?"
    _MEMBERS = "SELECT members FROM carray(?2) CROSS JOIN teams ON period = ?1 AND team = value"

    def __init__(self, txn: Transaction, board: BoardRecord, ranking: Ranking) -> None:
        self._totals = totals_of(board.settings)
        super().__init__(txn, replace(board, settings=self._totals.settings), ranking)
        if self._is_uncounted:
            raise Uncounted

    async def details(self, rows: list[Row]) -> list[Row]:
        names = tuple(self._totals.name(row.key) for row in rows)
        counts = (
            self._sql.execute(self._MEMBERS, (self._period_id, apsw.carray(names))) if rows else ()
        )
        return [
            replace(row, metadata=b"%d" % count)
            for row, (count,) in zip(rows, counts, strict=False)
        ]
