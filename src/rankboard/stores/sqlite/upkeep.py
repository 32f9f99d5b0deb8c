"""The sweep: deleting, a little at a time, what hidden boards and discarded periods left."""

from rankboard.stores.sqlite.transaction import Transaction

# A step deletes about this many small rows, which holds the write lock for a few milliseconds.
STEP_ROWS = 2_000

# For each table that hangs from a period or a board: its key, and how many small rows one costs.
_OF_PERIOD = {"entries": ("player", 1), "details": ("player", 2), "blocks": ("id", 10)}
_OF_BOARD = {
    "members": ("player", 1),
    "profiles": ("player", 1),
    "bans": ("player", 1),
    "receipts": ("key", 10),
}
_DISCARDED = "SELECT id FROM periods WHERE name IS NULL LIMIT 1"
_HIDDEN = "SELECT id FROM boards WHERE name IS NULL AND due <= ?1 LIMIT 1"
_EXPIRED = "SELECT board, key FROM receipts WHERE expires <= ?1 LIMIT"


def has_leftovers(txn: Transaction, now: int) -> bool:
    query = f"SELECT EXISTS ({_DISCARDED}) OR EXISTS ({_HIDDEN}) OR EXISTS ({_EXPIRED} 1)"
    return bool(txn.sql.execute(query, (now,)).get)


def sweep(txn: Transaction, now: int) -> bool:
    """Take one step, and say whether more remains."""
    txn.flush()  # so that no block in memory outlives its row
    budget = STEP_ROWS
    while budget > 0:
        if period_id := txn.sql.execute(_DISCARDED).get:
            budget = _clear(txn, "period", period_id, _OF_PERIOD, budget)
        elif board_id := txn.sql.execute(_HIDDEN, (now,)).get:
            budget = _clear_board(txn, board_id, budget)
        else:
            sweep_receipts(txn, now, budget // 10 + 1)
            break
    return has_leftovers(txn, now)


def sweep_receipts(txn: Transaction, now: int, most: int) -> None:
    # As one statement with IN, SQLite would walk the whole table.
    if expired := txn.sql.execute(f"{_EXPIRED} ?2", (now, most)).fetchall():
        txn.sql.executemany("DELETE FROM receipts WHERE board = ? AND key = ?", expired)


def _clear_board(txn: Transaction, board_id: int, budget: int) -> int:
    # A load that has stalled for this long must not carry on into a half-swept board.
    txn.sql.execute("UPDATE boards SET settings_revision = -1 WHERE id = ?", (board_id,))
    if period_id := txn.sql.execute("SELECT min(id) FROM periods WHERE board = ?", (board_id,)).get:
        return _clear(txn, "period", period_id, _OF_PERIOD, budget)
    return _clear(txn, "board", board_id, _OF_BOARD, budget)


def _clear(
    txn: Transaction, owner: str, owner_id: int, tables: dict[str, tuple[str, int]], budget: int
) -> int:
    """Delete an owner's rows, and then itself if the budget lasts. Returns what is left of it."""
    for table, (key, cost) in tables.items():
        rows = f"SELECT {key} FROM {table} WHERE {owner} = ?1 LIMIT ?2"
        # The plus keeps SQLite from walking all of a period's blocks to find these few.
        owned = f"+{owner}" if key == "id" else owner
        txn.sql.execute(
            f"DELETE FROM {table} WHERE {owned} = ?1 AND {key} IN ({rows})",
            (owner_id, budget // cost + 1),
        )
        budget -= txn.sql.connection.changes() * cost
        if budget <= 0:
            return 0
    txn.sql.execute(f"DELETE FROM {owner}s WHERE id = ?", (owner_id,))
    return budget - 20
