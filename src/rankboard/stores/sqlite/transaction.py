"""What reads and writes share within one SQLite transaction."""

import apsw

from rankboard.model.instants import SECOND
from rankboard.model.players import HERE
from rankboard.model.settings import Settings
from rankboard.stores.contract import BoardChanged, BoardRecord
from rankboard.stores.sqlite.blocks import Blocks
from rankboard.stores.sqlite.index import DISTINCT, Index
from rankboard.stores.sqlite.tree import Tree

_TREES = 2_000

# The condition that the stored board is the caller's, over (incarnation, revision).
SAME_BOARD = "b.incarnation = ? AND b.settings_revision = ? AND b.name IS NOT NULL"

# The fields of `Held`, from entries and details; and of `Profile`, from profiles.
HELD = "head, seen, metadata, ifnull(segments, x''), ifnull(timeline, x''), ifnull(start, x'')"
PROFILE = "name, ifnull(segments, x''), named_at, ifnull(timeline, x''), ifnull(seats, x'')"
OWN_BAN = f"ifnull(kinds, {HERE}) & {HERE}"
# The first fields of `Player`, and the key that their name is filed under, over (board, player).
MEMBER = f"""
    SELECT
        EXISTS (SELECT 1 FROM members WHERE board = ?1 AND player = ?2),
        ifnull((SELECT ifnull(kinds, {HERE}) FROM bans WHERE board = ?1 AND player = ?2), 0),
        {PROFILE}, name_key
    FROM (SELECT 1) LEFT JOIN profiles ON board = ?1 AND player = ?2
"""


class Transaction:
    """It outlasts its transaction, to keep the branches that it has read until they may be old."""

    # When a write's step began, by a clock that was read under the write lock.
    now: int
    # The file's version as of what it keeps.
    version: object = None
    # Decoded, they take about six times this.
    most_branch_bytes = 4 << 20

    def __init__(self, sql: apsw.Cursor, *, only_reads: bool = False) -> None:
        self.sql = sql
        self.blocks = Blocks(sql, is_fixed=only_reads)
        self._noted_second = 0
        self._trees: dict[tuple[int, bytes], Tree] = {}

    def resume(self, version: object) -> None:
        """Go on in a new transaction, which finds the file at this version."""
        is_full = self.blocks.branch_bytes > self.most_branch_bytes or len(self._trees) > _TREES
        if is_full or version != self.version:
            self.forget()
            self.version = version  # last, so that an interrupt cannot leave old blocks current

    def forget(self) -> None:
        """Store any changes, and keep nothing. For whatever builds or deletes a whole index."""
        self.blocks.forget()
        self._trees.clear()

    def board_id(self, board: BoardRecord) -> int:
        found: int | None = self.sql.execute(
            f"SELECT id FROM boards b WHERE {SAME_BOARD}", (board.incarnation, board.revision)
        ).get
        if found is None:
            raise BoardChanged
        return found

    def touch(self, board_id: int, *, members: int = 0, attempts: int = 0, stamp: int = 0) -> None:
        """Record that the board changed."""
        self.sql.execute(
            "UPDATE boards SET version = max(?, version + 1), members = members + ?,"
            " attempts = attempts + ?, stamp = max(stamp, ?) WHERE id = ?",
            (self.now, members, attempts, stamp, board_id),
        )
        # Periods end on whole seconds, so one more page to write in each second is enough.
        if self._noted_second != (second := self.now // SECOND):
            query = f"UPDATE last_write SET at = ? WHERE rowid = 1 AND at / {SECOND} != ?"
            self.sql.execute(query, (self.now, second))
            self._noted_second = second

    def add_period(self, board_id: int, period: str, fence: bytes | None = None) -> int:
        query = "INSERT INTO periods (board, name, counted) VALUES (?, ?, ?)"
        self.sql.execute(query, (board_id, period, fence))
        return self.sql.connection.last_insert_rowid()

    def period_id(self, board_id: int, period: str) -> int:
        """0 if it has none."""
        query = "SELECT id FROM periods WHERE board = ? AND name = ?"
        return self.sql.execute(query, (board_id, period)).get or 0

    def periods(self, board_id: int) -> dict[str, int]:
        query = "SELECT name, id FROM periods WHERE board = ? AND name IS NOT NULL"
        return dict(self.sql.execute(query, (board_id,)))

    def tree(self, period_id: int, name: bytes) -> Tree:
        tree = self._trees.get((period_id, name))
        if tree is None:
            query = "SELECT id FROM blocks WHERE period = ? AND root = ?"
            root = self.sql.execute(query, (period_id, name)).get
            tree = self._trees[period_id, name] = Tree(self.blocks, period_id, name, root)
        return tree

    def index(self, settings: Settings, period_id: int, scope: bytes) -> Index:
        distinct = self.tree(period_id, DISTINCT + scope) if settings.ties == "dense" else None
        return Index(settings, self.tree(period_id, scope), distinct)


def roll_back(sql: apsw.Cursor) -> None:
    if sql.connection.in_transaction:
        sql.execute("ROLLBACK")
