"""The list of boards and their settings."""

from collections.abc import AsyncIterator, Sequence
from typing import Any

import apsw

from rankboard.model.players import Refusal
from rankboard.stores.contract import BoardRecord, Job, Listed, OutOfTime, listed, readable
from rankboard.stores.sqlite import jobs
from rankboard.stores.sqlite.link import Steps, reads, writes
from rankboard.stores.sqlite.logs import Logs
from rankboard.stores.sqlite.transaction import Transaction

_BOARDS_PER_STEP = 2_000
_HOLDS = """id > ?1 AND id <= ?2 AND +name NOT NULL AND (
    EXISTS (SELECT 1 FROM members WHERE board = id AND player = ?3)
    OR EXISTS (SELECT 1 FROM bans WHERE board = id AND player = ?3)
)"""


class SQLiteCatalog(Steps):
    @writes
    def create(self, txn: Transaction, board: BoardRecord, due: int | None) -> BoardRecord:
        if existing := select(txn, "name = ?", board.name):
            return readable(existing[0])
        insert(txn, board, board.name, due)
        return board

    @reads
    def get(self, txn: Transaction, name: str) -> BoardRecord | None:
        return next(map(readable, select(txn, "name = ?", name)), None)

    @reads
    def page(self, txn: Transaction, after: str, limit: int) -> list[Listed]:
        return select(txn, "name > ? ORDER BY name LIMIT ?", after, limit)

    @reads
    def due(self, txn: Transaction, now: int, limit: int) -> list[Listed]:
        return select(txn, "due <= ? AND name IS NOT NULL ORDER BY due LIMIT ?", now, limit)

    @writes
    def renew(self, txn: Transaction, boards: Sequence[BoardRecord]) -> None:
        query = "UPDATE boards SET settings_revision = settings_revision + 1 WHERE incarnation = ?"
        txn.sql.executemany(query, [(board.incarnation,) for board in boards])

    async def holding(self, player: bytes) -> AsyncIterator[Listed]:
        db, after = self.link.db, 0
        while last := db.read(_last_of_step, after):
            for board in db.read(select, _HOLDS, after, last, player):
                yield board
            after = last
            await self.link.pause()

    @writes
    def update(
        self,
        txn: Transaction,
        board: BoardRecord,
        changed: BoardRecord,
        due: int | None,
        until: int,
    ) -> None:
        if txn.now >= until:
            raise OutOfTime(txn.now)
        if not changed.settings.history and Logs.of(txn, board).has_pending():
            raise Refusal("pending")
        txn.sql.execute(
            "UPDATE boards SET settings = ?, due = ?, settings_revision = ? WHERE id = ?",
            (changed.to_json(), due, changed.revision, board_id := txn.board_id(board)),
        )
        txn.touch(board_id)
        # To the microsecond, so that a board is final as soon as `close` returns.
        txn.sql.execute("UPDATE last_write SET at = ? WHERE rowid = 1", (txn.now,))

    @writes
    def delete(self, txn: Transaction, board: BoardRecord) -> None:
        hide(txn, board)

    @writes
    def discard(
        self, txn: Transaction, board: BoardRecord, periods: Sequence[str], due: int | None
    ) -> None:
        board_id = txn.board_id(board)
        query = "UPDATE periods SET name = NULL WHERE board = ? AND name = ? RETURNING id"
        for period in periods:
            if period_id := txn.sql.execute(query, (board_id, period)).get:
                jobs.put(txn, Job("period", "", board.incarnation, b"%d" % period_id))
        txn.sql.execute("UPDATE boards SET due = ? WHERE id = ?", (due, board_id))


def _last_of_step(txn: Transaction, after: int) -> Any:
    query = "SELECT max(id) FROM (SELECT id FROM boards WHERE id > ? ORDER BY id LIMIT ?)"
    return txn.sql.execute(query, (after, _BOARDS_PER_STEP)).get


def insert(txn: Transaction, board: BoardRecord, name: str | None, due: int | None) -> int:
    txn.sql.execute(
        "INSERT INTO boards (name, incarnation, settings_revision, settings, due, version)"
        " VALUES (?, ?, ?, ?, ?, ?)",
        (name, board.incarnation, board.revision, board.to_json(), due, txn.now),
    )
    return txn.sql.connection.last_insert_rowid()


def hide(txn: Transaction, board: BoardRecord) -> None:
    txn.sql.execute("UPDATE boards SET name = NULL WHERE id = ?", (txn.board_id(board),))
    jobs.put(txn, Job("board", "", board.incarnation))


def versions(txn: Transaction, names: Sequence[str]) -> dict[str, tuple[int, int]]:
    """For each of these boards that exists, a value that differs after any change to it."""
    rows = txn.sql.execute(
        "SELECT name, id, version FROM boards WHERE name IN carray(?)", (apsw.carray(tuple(names)),)
    )
    return {name: (board_id, version) for name, board_id, version in rows}


def select(txn: Transaction, where: str, *values: str | bytes | int) -> list[Listed]:
    query = f"SELECT name, incarnation, settings_revision, settings FROM boards WHERE {where}"
    return [listed(*row) for row in txn.sql.execute(query, values)]
