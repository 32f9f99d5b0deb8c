"""Removing, banning and erasing a player. Each is one transaction on a board."""

from collections.abc import Sequence

from rankboard.model.keep import Held
from rankboard.model.settings import Settings
from rankboard.stores.contract import BoardRecord
from rankboard.stores.sqlite.transaction import Transaction

_BOARDS_PER_STEP = 2_000


def remove(
    txn: Transaction, board: BoardRecord, player: bytes, periods: Sequence[str], now: int
) -> bool:
    board_id = txn.board_id(board)
    banned = txn.banned(board_id, player)
    removed = False
    for period in periods:
        period_id = txn.period_id(board_id, period)
        if period_id and (held := txn.held(period_id, player)):
            _delete_entry(txn, board.settings, period_id, player, None if banned else held)
            removed = True
    if removed:
        txn.touch(board_id, now)
    return removed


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


def erase(txn: Transaction, board_id: int, player: bytes, now: int) -> bool:
    who = board_id, player
    stored = txn.sql.execute(
        "SELECT settings FROM boards JOIN members ON board = id"
        " WHERE id = ? AND player = ? AND name IS NOT NULL",
        who,
    ).get
    if stored is None:
        return False
    settings, banned = Settings.from_json(stored), txn.banned(board_id, player)
    for period_id, held in _entries(txn, board_id, player):
        _delete_entry(txn, settings, period_id, player, None if banned else held)
    txn.sql.execute("DELETE FROM members WHERE board = ? AND player = ?", who)
    txn.sql.execute("DELETE FROM profiles WHERE board = ? AND player = ?", who)
    txn.touch(board_id, now, members=0 if banned else -1)
    return True


def _entries(txn: Transaction, board_id: int, player: bytes) -> list[tuple[int, Held]]:
    rows = txn.sql.execute(
        "SELECT p.id, head, seen, metadata, coalesce(segments, x'') FROM periods p"
        " CROSS JOIN entries e ON e.period = p.id AND e.player = ?2"
        " LEFT JOIN details d ON d.period = p.id AND d.player = ?2"
        " WHERE p.board = ?1 AND p.name IS NOT NULL",
        (board_id, player),
    )
    return [(row[0], Held(*row[1:])) for row in rows]


def _delete_entry(
    txn: Transaction, settings: Settings, period_id: int, player: bytes, indexed: Held | None
) -> None:
    txn.sql.execute("DELETE FROM entries WHERE period = ? AND player = ?", (period_id, player))
    txn.sql.execute("DELETE FROM details WHERE period = ? AND player = ?", (period_id, player))
    txn.reindex(settings, period_id, player, indexed, None)
