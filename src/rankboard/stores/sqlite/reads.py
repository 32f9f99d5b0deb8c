"""One ranking's order, within a read transaction. Nothing here suspends."""

from collections.abc import Sequence
from typing import Any

import apsw
from msgspec.structs import replace

from rankboard.model.ranks import Row
from rankboard.model.teams import totals_of
from rankboard.stores.messages import BoardChanged, BoardRecord, Ranking, Uncounted
from rankboard.stores.questions import Found
from rankboard.stores.sql import records
from rankboard.stores.sql.records import decode_named, decode_shown
from rankboard.stores.sqlite.transaction import SAME_BOARD, Transaction

_OPEN = f"""
    SELECT b.id, coalesce(p.id, -1), p.id NOT NULL AND p.counted IS NOT x'ff', has_details
    FROM boards b LEFT JOIN periods p ON p.board = b.id AND p.name = ? WHERE {SAME_BOARD}
"""
_HEAD = "SELECT substr(record, 1, ?) FROM players WHERE board = ? AND period = ? AND player = ?"
_DETAILS = f"""
    SELECT m.record, substr(e.record, ?1 + 1) FROM carray(?4) c
    LEFT JOIN players m ON m.board = ?2 AND m.player = c.value AND m.period = {records.MEMBER}
    LEFT JOIN players e ON e.board = ?2 AND e.player = c.value AND e.period = ?3
"""


class Reader:
    """An `Order` that is good until the file changes."""

    def __init__(self, txn: Transaction, board: BoardRecord, ranking: Ranking) -> None:
        found = txn.sql.execute(_OPEN, (ranking.period, board.incarnation, board.revision)).get
        if found is None:
            raise BoardChanged
        self._board_id, self._period_id, self._is_uncounted, self._has_details = found
        self._sql = txn.sql
        self._head_size = records.head_size(board.settings)
        self._index = txn.indexes.index(board.settings, self._period_id, ranking.scope)
        self._keys = self._index.keys
        self.settings = board.settings
        self.total = self._keys.total

    async def count(self, bound: bytes) -> int:
        return self._keys.find(bound)[0]

    async def find(self, players: Sequence[bytes]) -> list[Found]:
        found = []
        for player in players:
            if head := self._head(player):
                position, present = self._keys.find(key := head + player)
                # An entry that is hidden, or in another segment, has no key here.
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
        size = self._head_size
        players = apsw.carray(tuple([row.key[size:] for row in rows]))
        found: Any = self._sql.execute(_DETAILS, (size, self._board_id, self._period_id, players))
        for row, (member, packed) in zip(rows, found.fetchall(), strict=True):
            if member:
                row.name = decode_named(member).name
            if packed:
                shown = decode_shown(packed)
                row.metadata, row.segments = shown.metadata, shown.segments
        return rows

    async def counters(self) -> list[int]:
        query = "SELECT version, members, attempts FROM boards WHERE id = ?"
        return list(self._sql.execute(query, (self._board_id,)).get)

    def _head(self, player: bytes) -> Any:
        values = self._head_size, self._board_id, self._period_id, player
        return self._sql.execute(_HEAD, values).get


class TeamReader(Reader):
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

    def _head(self, player: bytes) -> Any:
        query = "SELECT head FROM teams WHERE period = ? AND team = ?"
        return self._sql.execute(query, (self._period_id, player)).get
