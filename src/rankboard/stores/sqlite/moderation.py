"""Banning and erasing a player. Each is one transaction on a board."""

from rankboard.model.keep import Held
from rankboard.stores.contract import BoardRecord, Unreadable, listed
from rankboard.stores.sqlite.transaction import HELD, Transaction

_BOARDS_PER_STEP = 2_000


def ban(txn: Transaction, board: BoardRecord, player: bytes, banned: bool, now: int) -> bool:
    board_id = txn.board_id(board)
    if txn.banned(board_id, player) == banned:
        return False
    who = board_id, player
    if banned:
        txn.sql.execute("INSERT INTO bans VALUES (?, ?)", who)
    else:
        txn.sql.execute("DELETE FROM bans WHERE board = ? AND player = ?", who)
    for period_id, held in _entries(txn, board_id, player):
        old, new = (held, None) if banned else (None, held)
        txn.reindex(board.settings, period_id, player, old, new)
    joined = txn.sql.execute("SELECT count(*) FROM members WHERE board = ? AND player = ?", who).get
    txn.touch(board_id, now, members=-joined if banned else joined)
    return True


def bans(txn: Transaction, board: BoardRecord, after: bytes, limit: int) -> list[bytes]:
    query = "SELECT player FROM bans WHERE board = ? AND player > ? ORDER BY player LIMIT ?"
    return [player for (player,) in txn.sql.execute(query, (txn.board_id(board), after, limit))]


def memberships(txn: Transaction, player: bytes, after: int) -> tuple[list[int], int | None]:
    """Of the next few boards by id, those that the player is on; and the last id looked at."""
    found = txn.sql.execute(
        "SELECT id, EXISTS (SELECT 1 FROM members WHERE board = b.id AND player = ?)"
        " FROM boards b WHERE id > ? ORDER BY id LIMIT ?",
        (player, after, _BOARDS_PER_STEP),
    )
    rows: list[tuple[int, bool]] = list(found)
    return [board_id for board_id, joined in rows if joined], rows[-1][0] if rows else None


def erase(txn: Transaction, board_id: int, player: bytes, now: int) -> bool | Unreadable:
    who = board_id, player
    stored = txn.sql.execute(
        "SELECT name, incarnation, settings_revision, settings FROM boards"
        " JOIN members ON board = id WHERE id = ? AND player = ? AND name IS NOT NULL",
        who,
    ).get
    if stored is None:
        return False
    if isinstance(board := listed(*stored), Unreadable):
        return board
    settings, banned = board.settings, txn.banned(board_id, player)
    for period_id, held in _entries(txn, board_id, player):
        txn.put_entry(period_id, player, held, None)
        txn.reindex(settings, period_id, player, None if banned else held, None)
    txn.sql.execute("DELETE FROM members WHERE board = ? AND player = ?", who)
    txn.sql.execute("DELETE FROM profiles WHERE board = ? AND player = ?", who)
    txn.touch(board_id, now, members=0 if banned else -1)
    return True


def _entries(txn: Transaction, board_id: int, player: bytes) -> list[tuple[int, Held]]:
    rows = txn.sql.execute(
        f"SELECT p.id, {HELD} FROM periods p"
        " CROSS JOIN entries e ON e.period = p.id AND e.player = ?2"
        " LEFT JOIN details d ON d.period = p.id AND d.player = ?2"
        " WHERE p.board = ?1 AND p.name IS NOT NULL",
        (board_id, player),
    )
    return [(row[0], Held(*row[1:])) for row in rows]
