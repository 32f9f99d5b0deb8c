"""The blocks (one row each) of the counted indexes in tree.py, and a connection's block cache."""

from collections.abc import Iterable, Mapping
from itertools import accumulate
from typing import Protocol

import msgspec

from rankboard.model.errors import StoreCorrupt


class Block(msgspec.Struct, array_like=True, gc=False):
    # A leaf's keys, or a branch's separator keys. A branch has one more child than separators.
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
        """Return the position of each child's first key, counted from the start of this block."""
        return [0, *accumulate(self.counts[:-1])]


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Block).decode


def damaged() -> StoreCorrupt:
    return StoreCorrupt("a rank index is damaged; run `rankboard check --repair`")


def decode(body: bytes) -> Block:
    try:
        return _decode(body)
    except msgspec.DecodeError:
        raise damaged() from None


# A period's id, the name of one of the period's indexes, and a key in that index.
IndexKey = tuple[int, bytes, bytes]


class Paths(msgspec.Struct):
    """The blocks on the paths from the roots of some indexes down to some keys."""

    # Maps (period id, index name) to the id of the index's root block, or None if it is empty.
    roots: Mapping[tuple[int, bytes], int | None]
    bodies: Mapping[int, bytes]


class BlockTable(Protocol):
    """A driver's storage for index blocks. A root block is stored with the name of its index."""

    def read_paths(self, keys: Iterable[IndexKey]) -> Paths | None:
        """Read the blocks on the paths to all of `keys` in one batch.

        A driver for which a batch is no cheaper than single reads returns None, without iterating
        over `keys`.
        """

    def find_root(self, period: int, name: bytes) -> int | None: ...

    def read(self, block: int) -> bytes | None: ...

    def insert(self, period: int, root: bytes | None, body: bytes) -> int: ...

    def update(self, bodies: Iterable[tuple[bytes, int]]) -> None: ...

    def delete(self, block: int) -> None: ...


class Blocks(dict[int, Block]):
    """A cache of the index blocks that have been read, by id. `flush` stores changed blocks."""

    __slots__ = ("branch_bytes", "dirty", "is_fixed", "leaves", "starts", "table")

    def __init__(self, table: BlockTable, *, is_fixed: bool = False) -> None:
        self.table = table
        self.is_fixed = is_fixed
        self.dirty: set[int] = set()
        # Caches `Block.starts()` by branch id. It is filled only if the blocks are read-only.
        self.starts: dict[int, list[int]] = {}
        self.branch_bytes = 0
        self.leaves: list[int] = []

    def __missing__(self, block_id: int) -> Block:
        return self.keep(block_id, self.table.read(block_id) or b"")

    def keep(self, block_id: int, body: bytes) -> Block:
        block = self[block_id] = decode(body)
        if not block.children:
            self.leaves.append(block_id)
            return block
        self.branch_bytes += len(body)
        if self.is_fixed:
            self.starts[block_id] = block.starts()
        return block

    def store(self, period: int, block: Block, root: bytes | None = None) -> int:
        return self.table.insert(period, root, _encode(block))

    def add(self, period: int, block: Block, root: bytes | None = None) -> int:
        """Store a new block that is about to be used, cache it, and return its id."""
        self[block_id := self.store(period, block, root)] = block
        if not block.children:
            self.leaves.append(block_id)
        return block_id

    def free(self, block_id: int) -> None:
        self.table.delete(block_id)
        self.pop(block_id, None)
        self.dirty.discard(block_id)

    def flush(self) -> None:
        """Store changed blocks, and evict the cached leaves, which are many and seldom reused."""
        if self.dirty:
            self.table.update([(_encode(self[it]), it) for it in sorted(self.dirty)])
            self.dirty.clear()
        while self.leaves:
            self.pop(self.leaves.pop(), None)

    def forget(self) -> None:
        self.flush()
        self.clear()
        self.starts.clear()
        self.branch_bytes = 0
