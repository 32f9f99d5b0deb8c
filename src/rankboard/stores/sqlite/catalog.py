"""The list of boards and their settings."""

from collections.abc import Sequence

import apsw

from rankboard.model.instants import Clock
from rankboard.model.settings import Settings
from rankboard.stores.contract import BoardRecord, Job, Listed, listed, readable
from rankboard.stores.sqlite import jobs
from rankboard.stores.sqlite.database import Database
from rankboard.stores.sqlite.link import Link
from rankboard.stores.sqlite.transaction import Transaction


class SQLiteCatalog:
    def __init__(self, db: Database, link: Link, clock: Clock) -> None:
        self._db = db
        self._write = link.write
        self._clock = clock

    async def create(self, board: BoardRecord, due: int | None) -> BoardRecord:
        def create(txn: Transaction) -> BoardRecord:
            if existing := _select(txn, "name = ?", board.name):
                return readable(existing[0])
            insert(txn, board, board.name, due, self._clock())
            return board

        return await self._write(create)

    async def get(self, name: str) -> BoardRecord | None:
        return next(map(readable, self._db.read(_select, "name = ?", name)), None)

    async def page(self, after: str, limit: int) -> list[Listed]:
        return self._db.read(_select, "name > ? ORDER BY name LIMIT ?", after, limit)

    async def due(self, now: int, limit: int) -> list[Listed]:
        where = "due <= ? AND name IS NOT NULL ORDER BY due LIMIT ?"
        return self._db.read(_select, where, now, limit)

    async def update(self, board: BoardRecord, settings: Settings, due: int | None) -> None:
        def update(txn: Transaction) -> None:
            board_id, now = txn.board_id(board), self._clock()
            txn.sql.execute(
                "UPDATE boards SET settings = ?, due = ?, settings_revision = ? WHERE id = ?",
                (settings.to_json(), due, board.revision + 1, board_id),
            )
            txn.touch(board_id, now)
            # To the microsecond, so that a board is final as soon as `close` returns.
            txn.sql.execute("UPDATE last_write SET at = ? WHERE rowid = 1", (now,))

        await self._write(update)

    async def delete(self, board: BoardRecord) -> None:
        await self._write(lambda txn: hide(txn, board))

    async def discard(self, board: BoardRecord, periods: Sequence[str], due: int | None) -> None:
        def discard(txn: Transaction) -> None:
            board_id = txn.board_id(board)
            for period in periods:
                if period_id := txn.period_id(board_id, period):
                    txn.sql.execute("UPDATE periods SET name = NULL WHERE id = ?", (period_id,))
                    jobs.put(txn, Job("period", "", board.incarnation, b"%d" % period_id))
            txn.sql.execute("UPDATE boards SET due = ? WHERE id = ?", (due, board_id))

        await self._write(discard)


def insert(
    txn: Transaction, board: BoardRecord, name: str | None, due: int | None, now: int
) -> int:
    board_id: int = txn.sql.execute(
        "INSERT INTO boards (name, incarnation, settings_revision, settings, due, version)"
        " VALUES (?, ?, ?, ?, ?, ?) RETURNING id",
        (name, board.incarnation, board.revision, board.settings.to_json(), due, now),
    ).get
    return board_id


def hide(txn: Transaction, board: BoardRecord) -> None:
    txn.sql.execute("UPDATE boards SET name = NULL WHERE id = ?", (txn.board_id(board),))
    jobs.put(txn, Job("board", "", board.incarnation))


def versions(txn: Transaction, names: Sequence[str]) -> dict[str, tuple[int, int]]:
    """For each of these boards that exists, a value that differs after any change to it."""
    rows = txn.sql.execute(
        "SELECT name, id, version FROM boards WHERE name IN carray(?)", (apsw.carray(tuple(names)),)
    )
    return {name: (board_id, version) for name, board_id, version in rows}


def _select(txn: Transaction, where: str, *values: str | int) -> list[Listed]:
    query = f"SELECT name, incarnation, settings_revision, settings FROM boards WHERE {where}"
    return [listed(*row) for row in txn.sql.execute(query, values)]
