"""What reads and writes share within one SQLite transaction."""

import apsw

from rankboard.model import segments
from rankboard.model.instants import SECOND
from rankboard.model.keep import Held
from rankboard.model.settings import Settings
from rankboard.stores.contract import BoardChanged, BoardRecord
from rankboard.stores.sqlite.index import DISTINCT, Index
from rankboard.stores.sqlite.tree import Blocks, Tree

# The condition that the stored board is the caller's, over (incarnation, revision).
SAME_BOARD = "b.incarnation = ? AND b.settings_revision = ? AND b.name IS NOT NULL"

# The fields of `Held`, from entries and details; and of `Profile`, from profiles.
HELD = "head, seen, metadata, coalesce(segments, x''), coalesce(timeline, x'')"
PROFILE = "name, coalesce(segments, x''), named_at, coalesce(timeline, x'')"


class Transaction:
    __slots__ = ("_noted_second", "_trees", "blocks", "sql")

    def __init__(self, sql: apsw.Cursor) -> None:
        self.sql = sql
        self.blocks = Blocks(sql)
        self._noted_second = 0
        self._trees: dict[tuple[int, bytes], Tree] = {}

    def flush(self) -> None:
        self.blocks.flush()
        self._trees.clear()

    def board_id(self, board: BoardRecord) -> int:
        found: int | None = self.sql.execute(
            f"SELECT id FROM boards b WHERE {SAME_BOARD}", (board.incarnation, board.revision)
        ).get
        if found is None:
            raise BoardChanged
        return found

    def touch(
        self, board_id: int, now: int, *, members: int = 0, attempts: int = 0, stamp: int = 0
    ) -> None:
        """Record that the board changed."""
        self.sql.execute(
            "UPDATE boards SET version = max(?, version + 1), members = members + ?,"
            " attempts = attempts + ?, stamp = max(stamp, ?) WHERE id = ?",
            (now, members, attempts, stamp, board_id),
        )
        # Periods end on whole seconds, so one more page to write in each second is enough.
        if self._noted_second != (second := now // SECOND):
            query = f"UPDATE last_write SET at = ? WHERE rowid = 1 AND at / {SECOND} != ?"
            self.sql.execute(query, (now, second))
            self._noted_second = second

    def period_id(self, board_id: int, period: str) -> int | None:
        found: int | None = self.sql.execute(
            "SELECT id FROM periods WHERE board = ? AND name = ?", (board_id, period)
        ).get
        return found

    def add_period(self, board_id: int, period: str) -> int:
        added: int = self.sql.execute(
            "INSERT INTO periods (board, name) VALUES (?, ?) RETURNING id", (board_id, period)
        ).get
        return added

    def periods(self, board_id: int) -> list[tuple[int, str]]:
        return list(
            self.sql.execute(
                "SELECT id, name FROM periods WHERE board = ? AND name IS NOT NULL", (board_id,)
            )
        )

    def held(self, period_id: int | None, player: bytes) -> Held | None:
        found = self.sql.execute(
            f"SELECT {HELD} FROM entries"
            " LEFT JOIN details USING (period, player) WHERE period = ? AND player = ?",
            (period_id, player),
        ).get
        return Held(*found) if found else None

    def put_entry(self, period_id: int, player: bytes, old: Held | None, new: Held | None) -> None:
        """Store or delete an entry. Its keys are for `reindex` to move."""
        sql, who = self.sql, (period_id, player)
        if new is None:
            sql.execute("DELETE FROM entries WHERE period = ? AND player = ?", who)
        elif old is None or (old.head, old.seen) != (new.head, new.seen):
            sql.execute("REPLACE INTO entries VALUES (?, ?, ?, ?)", (*who, new.head, new.seen))
        if (details := _details(new)) == _details(old):
            return
        if any(details):
            sql.execute("REPLACE INTO details VALUES (?, ?, ?, ?, ?)", (*who, *details))
        else:
            sql.execute("DELETE FROM details WHERE period = ? AND player = ?", who)

    def banned(self, board_id: int, player: bytes) -> bool:
        query = "SELECT 1 FROM bans WHERE board = ? AND player = ?"
        return bool(self.sql.execute(query, (board_id, player)).get)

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

    def reindex(
        self, settings: Settings, period_id: int, player: bytes, old: Held | None, new: Held | None
    ) -> None:
        """Move a player's key, in each ranking of the period that it leaves or enters."""
        if old and new and (old.head, old.segments) == (new.head, new.segments):
            return
        leaves, enters = _places(old), _places(new)
        # In this order, a ranking of one keeps its root.
        for scope, head in enters - leaves:
            self.index(settings, period_id, scope).insert(head + player)
        for scope, head in leaves - enters:
            self.index(settings, period_id, scope).remove(head + player)


def roll_back(sql: apsw.Cursor) -> None:
    if sql.connection.in_transaction:
        sql.execute("ROLLBACK")


def _details(held: Held | None) -> tuple[bytes | None, bytes, bytes]:
    return (held.metadata, held.segments, held.timeline) if held else (None, b"", b"")


def _places(held: Held | None) -> set[tuple[bytes, bytes]]:
    if held is None:
        return set()
    return {(scope, held.head) for scope in (segments.OVERALL, *segments.split(held.segments))}
