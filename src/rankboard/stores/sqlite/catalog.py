"""The list of boards and their settings."""

from collections.abc import Sequence

import apsw

from rankboard.model.instants import FOREVER
from rankboard.model.settings import Settings
from rankboard.stores.contract import BoardRecord
from rankboard.stores.sqlite.transaction import Transaction


def get(txn: Transaction, name: str) -> BoardRecord | None:
    return next(iter(_select(txn, "name = ?", name)), None)


def boards(txn: Transaction, after: str, limit: int) -> list[BoardRecord]:
    return _select(txn, "name > ? ORDER BY name LIMIT ?", after, limit)


def due(txn: Transaction, now: int, limit: int) -> list[BoardRecord]:
    return _select(txn, "due <= ? AND name IS NOT NULL ORDER BY due LIMIT ?", now, limit)


def versions(txn: Transaction, names: Sequence[str]) -> dict[str, tuple[int, int]]:
    """For each of these boards that exists, a value that differs after any change to it."""
    rows = txn.sql.execute(
        "SELECT name, id, version FROM boards WHERE name IN carray(?)", (apsw.carray(tuple(names)),)
    )
    return {name: (board_id, version) for name, board_id, version in rows}


def create(txn: Transaction, board: BoardRecord, due: int | None, now: int) -> BoardRecord:
    if existing := get(txn, board.name):
        return existing
    insert(txn, board, board.name, due, now)
    return board


def insert(
    txn: Transaction, board: BoardRecord, name: str | None, due: int | None, now: int
) -> int:
    board_id: int = txn.sql.execute(
        "INSERT INTO boards (name, incarnation, settings_revision, settings, due, version)"
        " VALUES (?, ?, ?, ?, ?, ?) RETURNING id",
        (name, board.incarnation, board.revision, board.settings.to_json(), due, now),
    ).get
    return board_id


def update(
    txn: Transaction, board: BoardRecord, settings: Settings, due: int | None, now: int
) -> None:
    board_id = txn.board_id(board)
    txn.sql.execute(
        "UPDATE boards SET settings = ?, due = ?, settings_revision = ? WHERE id = ?",
        (settings.to_json(), due, board.revision + 1, board_id),
    )
    txn.touch(board_id, now)
    # To the microsecond, so that a board is final as soon as `close` returns.
    txn.sql.execute("UPDATE last_write SET at = ? WHERE rowid = 1", (now,))


def hide(txn: Transaction, board_id: int) -> None:
    """Take away a board's name, which hands it to the sweep."""
    txn.sql.execute("UPDATE boards SET name = NULL, due = ? WHERE id = ?", (-FOREVER, board_id))


def discard(txn: Transaction, board: BoardRecord, periods: Sequence[str], due: int | None) -> None:
    board_id = txn.board_id(board)
    txn.sql.executemany(
        "UPDATE periods SET name = NULL WHERE board = ? AND name = ?",
        [(board_id, period) for period in periods],
    )
    txn.sql.execute("UPDATE boards SET due = ? WHERE id = ?", (due, board_id))


def _select(txn: Transaction, where: str, *values: str | int) -> list[BoardRecord]:
    query = f"SELECT name, incarnation, settings_revision, settings FROM boards WHERE {where}"
    return [
        BoardRecord(name, incarnation, revision, Settings.from_json(settings))
        for name, incarnation, revision, settings in txn.sql.execute(query, values)
    ]
