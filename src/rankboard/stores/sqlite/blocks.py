"""The rows that counted indexes (tree.py) are made of, and a connection's copies of them."""

from itertools import accumulate

import apsw
import msgspec

from rankboard.model.errors import StoreCorrupt


class Block(msgspec.Struct, array_like=True, gc=False):
    # A leaf's keys, or a branch's fences, of which there is one fewer than children.
    keys: list[bytes]
    counts: list[int] = []
    children: list[int] = []

    @property
    def total(self) -> int:
        return sum(self.counts) if self.children else len(self.keys)

    @property
    def width(self) -> int:
        return len(self.children or self.keys)

    def starts(self) -> list[int]:
        """The position of each child's first key."""
        return [0, *accumulate(self.counts[:-1])]


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Block).decode


def damaged() -> StoreCorrupt:
    return StoreCorrupt("a rank index is damaged; run `rankboard check --repair`")


class Blocks(dict[int, Block]):
    """The blocks that have been read, by id. Changes are stored by `flush`."""

    __slots__ = ("branch_bytes", "dirty", "is_fixed", "leaves", "sql", "starts")

    def __init__(self, sql: apsw.Cursor, *, is_fixed: bool = False) -> None:
        self.sql = sql
        self.is_fixed = is_fixed
        self.dirty: set[int] = set()
        # Each branch's `starts`, if no block can change.
        self.starts: dict[int, list[int]] = {}
        self.branch_bytes = 0
        self.leaves: list[int] = []

    def __missing__(self, block_id: int) -> Block:
        body = self.sql.execute("SELECT body FROM blocks WHERE id = ?", (block_id,)).get
        try:
            block = self[block_id] = _decode(body)
        except (TypeError, msgspec.DecodeError):
            raise damaged() from None
        if not block.children:
            self.leaves.append(block_id)
            return block
        self.branch_bytes += len(body)
        if self.is_fixed:
            self.starts[block_id] = block.starts()
        return block

    def store(self, period: int, block: Block, root: bytes | None = None) -> int:
        self.sql.execute(
            "INSERT INTO blocks VALUES (NULL, ?, ?, ?)", (period, root, _encode(block))
        )
        return self.sql.connection.last_insert_rowid()

    def free(self, block_id: int) -> None:
        self.sql.execute("DELETE FROM blocks WHERE id = ?", (block_id,))
        self.pop(block_id, None)
        self.dirty.discard(block_id)

    def flush(self) -> None:
        """Store the changes, and let go of the leaves, which are many and seldom wanted twice."""
        if self.dirty:
            rows = [(_encode(self[block_id]), block_id) for block_id in sorted(self.dirty)]
            self.sql.executemany("UPDATE blocks SET body = ? WHERE id = ?", rows)
            self.dirty.clear()
        while self.leaves:
            self.pop(self.leaves.pop(), None)

    def forget(self) -> None:
        self.flush()
        self.clear()
        self.starts.clear()
        self.branch_bytes = 0
