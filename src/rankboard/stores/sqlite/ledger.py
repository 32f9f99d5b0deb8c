"""One board's ledger, within a transaction."""

from collections.abc import Iterable, Sequence

from rankboard.model.ledger import Row, Swap
from rankboard.stores.sqlite.transaction import Transaction


class Ledger:
    def __init__(self, txn: Transaction, board_id: int) -> None:
        self._sql = txn.sql
        self._board_id = board_id

    def rows(self, after: bytes, before: bytes, limit: int) -> list[Row]:
        query = "SELECT key, value FROM ledger WHERE board = ? AND key > ? AND key < ?"
        found = self._sql.execute(
            f"{query} ORDER BY key LIMIT ?", (self._board_id, after, before, limit)
        )
        return list(found)

    def values(self, keys: Iterable[bytes]) -> list[bytes]:
        query = "SELECT value FROM ledger WHERE board = ? AND key = ?"
        return [self._sql.execute(query, (self._board_id, key)).get or b"" for key in keys]

    def swap(self, swaps: Sequence[Swap]) -> bool:
        if self.values(it.key for it in swaps) != [it.old for it in swaps]:
            return False
        self.put((it.key, it.new) for it in swaps if it.new)
        self.drop(it.key for it in swaps if not it.new)
        return True

    def put(self, rows: Iterable[Row]) -> None:
        self._sql.executemany(f"REPLACE INTO ledger VALUES ({self._board_id}, ?, ?)", rows)

    def drop(self, keys: Iterable[bytes]) -> None:
        query = f"DELETE FROM ledger WHERE board = {self._board_id} AND key = ?"
        self._sql.executemany(query, zip(keys))
