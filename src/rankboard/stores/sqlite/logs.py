"""One board's logs, within a transaction.

An erasure that cannot delete a whole log at once leaves a job, whose token is the log's last key.
Until that has run, the player's own log is read from past that key.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec import msgpack

from rankboard.model.keys import END
from rankboard.model.log import Record
from rankboard.model.players import Player
from rankboard.model.review import Queue, Quota
from rankboard.stores.contract import BoardRecord, Job
from rankboard.stores.sqlite.transaction import Transaction

ERASURE = "log"
# To delete these takes a few milliseconds.
STEP_RECORDS = 500

_ERASED = f"SELECT max(token) FROM jobs WHERE (kind, board, incarnation) = ('{ERASURE}', '', ?)"
_SELECT = "SELECT player, key, body FROM log"
_OF_PLAYER = "INDEXED BY log_player WHERE board = ? AND player = ? AND key > ? AND key < ?"
_IN_QUEUE = """
    SELECT player, key, body FROM pending CROSS JOIN log USING (board, key)
    WHERE board = ? AND period = ? AND key > ? ORDER BY key LIMIT ?
"""
_AWAIT = "INSERT INTO pending VALUES (?, ?, ?)"
_BODY = msgpack.Decoder(list[Any])


class Logs:
    def __init__(self, txn: Transaction, board_id: int, incarnation: str) -> None:
        self._sql = txn.sql
        self._board_id = board_id
        self._incarnation = incarnation

    @classmethod
    def of(cls, txn: Transaction, board: BoardRecord) -> "Logs":
        return cls(txn, txn.board_id(board), board.incarnation)

    def read(
        self, player: bytes, after: bytes, limit: int, backwards: bool = False
    ) -> list[Record]:
        erased = self._sql.execute(f"{_ERASED} AND subject = ?", (self._incarnation, player)).get
        floor = bytes.fromhex(erased or "")
        bounds = (floor, after or END) if backwards else (max(floor, after), END)
        query = f"{_SELECT} {_OF_PLAYER} ORDER BY key {'DESC' * backwards} LIMIT ?"
        return list(self._records(query, player, *bounds, limit))

    def ends(self, player: bytes) -> tuple[bytes, bytes] | None:
        first = self.read(player, b"", 1)
        return (first[0].key, self.read(player, b"", 1, True)[0].key) if first else None

    def following(self, after: bytes, limit: int, queue: Queue | None) -> list[Record]:
        if queue is None:
            query = f"{_SELECT} WHERE board = ? AND key > ? ORDER BY key LIMIT ?"
            return list(self._records(query, after, limit))
        return list(self._records(_IN_QUEUE, queue, after, limit))

    def every(self) -> Iterator[Record]:
        erased = f"coalesce(unhex(({_ERASED} AND subject = player)), x'')"
        return self._records(f"{_SELECT} WHERE board = ? AND key > {erased}", self._incarnation)

    def awaits_review(self, period: str) -> bool:
        query = "SELECT 1 FROM pending WHERE board = ? AND period = ? LIMIT 1"
        return bool(self._sql.execute(query, (self._board_id, period)).get)

    def has_pending(self) -> bool:
        query = "SELECT 1 FROM pending WHERE board = ? LIMIT 1"
        return bool(self._sql.execute(query, (self._board_id,)).get)

    def count_pending(self, quota: Quota) -> int:
        query = "SELECT count(*) FROM pending WHERE board = ? AND period = ?"
        return int(self._sql.execute(query, (self._board_id, quota.name)).get)

    def change(self, before: Player, after: Player) -> None:
        new = [it for key, it in after.log.items() if before.log.get(key) != it]
        if before.log_ends:
            gone = [it for key, it in before.log.items() if key not in after.log]
            query = f"{_SELECT} WHERE board = ? AND key = ?"
            older = (it.key for it in new if it.key <= before.log_ends[1])
            self._delete(gone + [old for key in older for old in self._records(query, key)])
        self.add(new)

    def add(self, records: Iterable[Record]) -> None:
        for it in records:
            fields = it.kind, it.periods, it.score, it.at, it.metadata, it.reason
            body = msgpack.encode((*fields, it.waits_in) if it.waits_in else fields)
            row = self._board_id, it.key, it.player, body
            self._sql.execute("INSERT INTO log VALUES (?, ?, ?, ?)", row)
            if it.kind == "pending":
                self._sql.executemany(_AWAIT, self._rows([it]))

    def erase(self, player: bytes, through: bytes) -> Job | None:
        """Delete some of a player's records. Returns a job if there may be more."""
        query = f"{_SELECT} {_OF_PLAYER} LIMIT ?"
        self._delete(some := list(self._records(query, player, b"", through + b"\0", STEP_RECORDS)))
        job = Job(ERASURE, "", self._incarnation, player, through.hex())
        return job if len(some) == STEP_RECORDS else None

    def is_pending_right(self) -> bool:
        query = "SELECT board, period, key FROM pending WHERE board = ?"
        expected = set(self._rows(self._all_pending()))
        return set(self._sql.execute(query, (self._board_id,))) == expected

    def rebuild_pending(self) -> None:
        self._sql.execute("DELETE FROM pending WHERE board = ?", (self._board_id,))
        self._sql.executemany(_AWAIT, self._rows(self._all_pending()))

    def _all_pending(self) -> list[Record]:
        return [it for it in self._records(f"{_SELECT} WHERE board = ?") if it.kind == "pending"]

    def _delete(self, records: Sequence[Record]) -> None:
        keys = [(self._board_id, it.key) for it in records]
        self._sql.executemany("DELETE FROM log WHERE board = ? AND key = ?", keys)
        query = "DELETE FROM pending WHERE (board, period, key) = (?, ?, ?)"
        self._sql.executemany(query, self._rows(records))

    def _rows(self, records: Iterable[Record]) -> list[tuple[int, str, bytes]]:
        return [(self._board_id, name, it.key) for it in records for name in it.lists]

    def _records(self, query: str, *values: Any) -> Iterator[Record]:
        for player, key, body in self._sql.execute(query, (self._board_id, *values)):
            yield Record(player, key, *_BODY.decode(body))
