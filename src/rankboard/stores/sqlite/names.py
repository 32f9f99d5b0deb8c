"""One board's index of names, within a transaction."""

from collections.abc import Iterable
from typing import Any

from rankboard.model.names import key_of
from rankboard.stores.contract import Filed
from rankboard.stores.sqlite.transaction import Transaction

_PROFILES_PER_STEP = 500
_FILED = "SELECT board, name_key, player FROM profiles WHERE board = ?1 AND name_key NOT NULL"
_LISTED = "SELECT board, key, player FROM names WHERE board = ?1"


class Names:
    def __init__(self, txn: Transaction, board_id: int) -> None:
        self._sql = txn.sql
        self._board_id = board_id

    def find(self, after: bytes, before: bytes, limit: int) -> Filed:
        query = """
            SELECT key, player FROM names WHERE board = ? AND (key, player) > (?, ?) AND key < ?
            ORDER BY key, player LIMIT ?
        """
        start = after.partition(b"\0")[::2]
        found = self._sql.execute(query, (self._board_id, *start, before, limit))
        return Filed(list(map(b"\0".join, found)), self._fence() is None)

    def move(self, player: bytes, old: bytes | None, new: bytes | None) -> None:
        if old and old != new:
            query = "DELETE FROM names WHERE board = ? AND key = ? AND player = ?"
            self._sql.execute(query, (self._board_id, old, player))
        if new and old != new:
            self.add([(new, player)])

    def add(self, rows: Iterable[tuple[bytes, bytes]]) -> None:
        self._sql.executemany(f"REPLACE INTO names VALUES ({self._board_id}, ?, ?)", rows)

    def file_some(self) -> bool:
        """True once every name is filed."""
        if (fence := self._fence()) is None:
            return True
        found: list[Any] = self._sql.execute(
            "SELECT player, name, name_key FROM profiles WHERE board = ? AND player > ?"
            " ORDER BY player LIMIT ?",
            (self._board_id, fence, _PROFILES_PER_STEP),
        ).fetchall()
        new = [(key, who) for who, name, filed in found if not filed and (key := key_of(name))]
        query = f"UPDATE profiles SET name_key = ? WHERE board = {self._board_id} AND player = ?"
        self._sql.executemany(query, new)
        self.add(new)
        fence = found[-1][0] if len(found) == _PROFILES_PER_STEP else None
        self._sql.execute("UPDATE boards SET unfiled = ? WHERE id = ?", (fence, self._board_id))
        return fence is None

    def is_right(self) -> bool:
        differences = f"{_FILED} EXCEPT {_LISTED}", f"{_LISTED} EXCEPT {_FILED}"
        return not any(
            self._sql.execute(f"{it} LIMIT 1", (self._board_id,)).get for it in differences
        )

    def rebuild(self) -> None:
        self._sql.execute("DELETE FROM names WHERE board = ?", (self._board_id,))
        self._sql.execute(f"INSERT INTO names {_FILED}", (self._board_id,))

    def _fence(self) -> bytes | None:
        query = "SELECT unfiled FROM boards WHERE id = ?"
        return self._sql.execute(query, (self._board_id,)).get  # type: ignore[no-any-return]
