"""The contract's reads of one ranking, each within a read transaction."""

from collections.abc import Sequence

import apsw

from rankboard.model import ranks
from rankboard.model.keys import WORD
from rankboard.stores.contract import (
    BoardChanged,
    Counts,
    Neighbourhood,
    Overview,
    Ranking,
    Row,
    Window,
)
from rankboard.stores.sqlite.transaction import SAME_BOARD, Transaction

_OPEN = f"""
    SELECT b.id, coalesce(p.id, 0),
        EXISTS (SELECT 1 FROM profiles WHERE board = b.id)
        OR EXISTS (SELECT 1 FROM details WHERE period = p.id)
    FROM boards b LEFT JOIN periods p ON p.board = b.id AND p.name = ? WHERE {SAME_BOARD}
"""
_HEAD = "SELECT head FROM entries WHERE period = ? AND player = ?"
_EXTRAS = """
    SELECT c.rowid - 1, p.name, d.metadata, coalesce(d.segments, x'') FROM carray(?3) c
    LEFT JOIN profiles p ON p.board = ?1 AND p.player = c.value
    LEFT JOIN details d ON d.period = ?2 AND d.player = c.value
    WHERE p.name IS NOT NULL OR d.player IS NOT NULL
"""


class Reader:
    """Good until the file changes."""

    def __init__(self, txn: Transaction, ranking: Ranking) -> None:
        board = ranking.board
        found = txn.sql.execute(_OPEN, (ranking.period, board.incarnation, board.revision)).get
        if found is None:
            raise BoardChanged
        self._board_id, self._period_id, self._has_extras = found
        self._sql = txn.sql
        self._settings = board.settings
        self._index = txn.index(board.settings, self._period_id, ranking.scope)
        self._keys = self._index.keys
        self._total = self._keys.total

    def lookup(self, players: Sequence[bytes]) -> tuple[int, list[Row | None]]:
        rows = list(map(self._row, players))
        if self._has_extras:
            filled = iter(self._with_extras(list(filter(None, rows))))
            rows = [row and next(filled) for row in rows]
        return self._total, rows

    def window(
        self, limit: int, offset: int, after: bytes, first: bytes, stop: bytes | None
    ) -> Window:
        keys = self._keys
        skipped = keys.count(first) if first else 0
        end = self._total if stop is None else keys.count(stop)
        start = max(skipped + offset, sum(keys.find(after)) if after else 0)
        return Window(self._total, self._rows(start, min(start + limit, end)), end, skipped)

    def around(self, player: bytes, reach: int, fill: bool) -> Neighbourhood | None:
        row, total = self._row(player), self._total
        if row is None:
            return None
        start, stop = row.position - reach, row.position + reach + 1
        if fill:
            start = max(0, min(start, total - (2 * reach + 1)))
            stop = start + 2 * reach + 1
        start = max(0, start)
        rows = self._rows(start, stop) if reach else self._with_extras([row])
        worse = total - self._index.not_worse(row.key)
        return Neighbourhood(total, rows, row.position - start, worse)

    def count(self, bounds: Sequence[bytes]) -> Counts:
        keys, total = self._keys, self._total
        ends = (keys.slice(0, 1)[0], keys.slice(total - 1, total)[0]) if total else None
        return Counts(total, [keys.count(bound) for bound in bounds], ends)

    def rank_of(self, score: bytes) -> tuple[int, int, int]:
        total, position = self._total, self._index.not_worse(score)
        return total, self._index.rank(score, position), total - position

    def cutoff(self, millionths: int) -> tuple[int, bytes | None]:
        keys, total = self._keys, self._total
        if not total:
            return 0, None
        fitting = total * millionths // ranks.MILLION
        if fitting < total:
            first_out = keys.slice(fitting, fitting + 1)[0]
            fitting = max(1, keys.count(first_out[: self._settings.score_size]))
        return total, keys.slice(fitting - 1, fitting)[0]

    def overview(self, top: int, player: bytes | None, reach: int) -> Overview:
        version, members, attempts = self._sql.execute(
            "SELECT version, members, attempts FROM boards WHERE id = ?", (self._board_id,)
        ).get
        near = None if player is None else self.around(player, reach, False)
        total, best = self._total, self._rows(0, top)
        return Overview(version, members, True, attempts, total, best, near.rows if near else [])

    def _row(self, player: bytes) -> Row | None:
        head = self._sql.execute(_HEAD, (self._period_id, player)).get
        if head is None:
            return None
        key = head + player
        # A banned player, or one in another segment, has an entry but no key here.
        position, present = self._keys.find(key)
        if not present:
            return None
        return Row(key, position, self._index.rank(key, position))

    def _rows(self, start: int, stop: int) -> list[Row]:
        keys = self._keys.slice(start, stop)
        if not keys:
            return []
        numbers = ranks.number(self._settings, keys, start, self._index.rank(keys[0], start))
        return self._with_extras(list(map(Row, keys, range(start, stop), numbers)))

    def _with_extras(self, rows: list[Row]) -> list[Row]:
        """Add names, metadata and segments, in one query for all the rows."""
        if not (rows and self._has_extras):
            return rows
        head_size = self._settings.score_size + WORD
        players = apsw.carray(tuple([row.key[head_size:] for row in rows]))
        for n, *extras in self._sql.execute(_EXTRAS, (self._board_id, self._period_id, players)):
            row = rows[n]
            rows[n] = Row(row.key, row.position, row.rank, *extras)
        return rows
