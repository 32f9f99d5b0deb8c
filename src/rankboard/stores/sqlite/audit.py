"""Checking a board's indexes against its entries, and making them again."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

import apsw

from rankboard.model import segments
from rankboard.model.errors import StoreCorrupt
from rankboard.model.settings import Settings
from rankboard.stores.contract import Audit, BoardRecord
from rankboard.stores.sqlite.index import DISTINCT, IndexBuilder
from rankboard.stores.sqlite.logs import Logs
from rankboard.stores.sqlite.names import Names
from rankboard.stores.sqlite.teams import Teams
from rankboard.stores.sqlite.transaction import Transaction

_MEMBERS = """
    SELECT count(*) FROM members m WHERE board = ?1
    AND NOT EXISTS (SELECT 1 FROM bans WHERE board = ?1 AND player = m.player)
"""
_RANKED = """
    SELECT head, player, segments FROM entries e LEFT JOIN details USING (period, player)
    WHERE period = ?2 AND NOT EXISTS (SELECT 1 FROM bans WHERE board = ?1 AND player = e.player)
"""
_BATCH = 10_000


def audit(txn: Transaction, board: BoardRecord) -> Audit:
    board_id = txn.board_id(board)
    entries, problems = 0, []
    for period, period_id in txn.periods(board_id).items():
        # Sums of hashes compare two sets in any order, without holding either.
        expected = Counter[bytes]()
        for scope, key in _ranked_keys(txn, board_id, period_id):
            expected[scope] += hash(key)
            entries += not scope
        for scope in _faulty_scopes(txn, board.settings, period_id, expected):
            ranking = " ".join(
                filter(None, (period, segments.label(board.settings.segments, scope)))
            )
            problems.append(f"the index of {ranking!r} does not match its entries")
        if board.settings.teams and not Teams(txn, board.settings, period_id).is_right():
            problems.append(f"the teams' totals in {period!r} do not match their members")
    counted = txn.sql.execute("SELECT members FROM boards WHERE id = ?", (board_id,)).get
    if counted != (members := txn.sql.execute(_MEMBERS, (board_id,)).get):
        problems.append(f"it counts {counted} members but has {members}")
    if not Logs.of(txn, board).is_pending_right():
        problems.append("the list of pending attempts does not match the history")
    if not Names(txn, board_id).is_right():
        problems.append("the index of names does not match its members")
    return Audit(entries, problems)


def audit_storage(txn: Transaction) -> list[str]:
    try:
        return [line for (line,) in txn.sql.execute("PRAGMA integrity_check(10)") if line != "ok"]
    except apsw.CorruptError as error:  # too damaged for SQLite to say where
        return [f"the file is damaged ({error}); restore it from a backup"]


def rebuild(txn: Transaction, board: BoardRecord) -> None:
    board_id, sql = txn.board_id(board), txn.sql
    txn.forget()
    for period_id in txn.periods(board_id).values():
        sql.execute("DELETE FROM blocks WHERE period = ?", (period_id,))
        sql.execute("DELETE FROM teams WHERE period = ?", (period_id,))
        sql.execute("UPDATE periods SET counted = NULL WHERE id = ?", (period_id,))
        sql.execute("CREATE TEMP TABLE unsorted (scope BLOB, key BLOB)")
        sql.executemany(
            "INSERT INTO unsorted VALUES (?, ?)", _ranked_keys(txn, board_id, period_id)
        )
        builder = IndexBuilder(board.settings, period_id)
        rows = sql.connection.execute("SELECT scope, key FROM unsorted ORDER BY scope, key")
        for (scope, _), batch in groupby(enumerate(rows), lambda r: (r[1][0], r[0] // _BATCH)):
            builder.add(txn.blocks, scope, [key for _, (_, key) in batch])
        builder.finish(txn.blocks)
        txn.forget()
        sql.execute("DROP TABLE unsorted")
    sql.execute(f"UPDATE boards SET members = ({_MEMBERS}) WHERE id = ?1", (board_id,))
    Logs.of(txn, board).rebuild_pending()
    Names(txn, board_id).rebuild()
    txn.touch(board_id)


def _ranked_keys(txn: Transaction, board_id: int, period_id: int) -> Iterator[tuple[bytes, bytes]]:
    rows: apsw.Cursor = txn.sql.connection.execute(_RANKED, (board_id, period_id))
    for head, player, packed in rows:
        key = head + player
        yield segments.OVERALL, key
        for scope in segments.split(packed or b""):
            yield scope, key


def _faulty_scopes(
    txn: Transaction, settings: Settings, period_id: int, expected: Counter[bytes]
) -> list[bytes]:
    roots = txn.sql.execute(
        "SELECT root FROM blocks WHERE period = ? AND root NOT NULL", (period_id,)
    )
    scopes = {root.removeprefix(DISTINCT) for (root,) in roots} - {segments.TEAMS} | set(expected)
    return [s for s in sorted(scopes) if not _matches(txn, settings, period_id, s, expected[s])]


def _matches(
    txn: Transaction, settings: Settings, period_id: int, scope: bytes, expected: int
) -> bool:
    size, dense = settings.score_size, settings.ties == "dense"
    found = distinct = 0
    score = b""
    try:
        for keys in txn.tree(period_id, scope).walk():
            found += sum(map(hash, keys))
            if dense:
                distinct += sum(map(hash, {key[:size] for key in keys} - {score}))
                score = keys[-1][:size]
        stored = sum(sum(map(hash, keys)) for keys in txn.tree(period_id, DISTINCT + scope).walk())
    except StoreCorrupt:
        return False
    return (found, stored) == (expected, distinct)
