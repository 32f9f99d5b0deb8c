"""The rows that counted indexes (tree.py) are made of, and a connection's copies of them."""

from collections.abc import Iterable, Mapping
from itertools import accumulate
from typing import Protocol

import msgspec

from rankboard.model.errors import StoreCorrupt


class Block(msgspec.Struct, array_like=True, gc=False):
    # A leaf's keys, or a branch's separators, of which there is one fewer than children.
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


def decode(body: bytes) -> Block:
    try:
        return _decode(body)
    except msgspec.DecodeError:
        raise damaged() from None


# A period's id, the name of one of its indexes, and a key in that.
IndexKey = tuple[int, bytes, bytes]


class Paths(msgspec.Struct):
    """The blocks from the tops of some indexes down to some keys."""

    # By period and name, each index's top block, or None if it is empty.
    roots: Mapping[tuple[int, bytes], int | None]
    bodies: Mapping[int, bytes]


class BlockTable(Protocol):
    """Where a driver keeps blocks. The top block of an index is stored with that index's name."""

    def read_paths(self, keys: Iterable[IndexKey]) -> Paths | None:
        """All at once. None, without a look at the keys, if that is no cheaper than one by one."""

    def find_root(self, period: int, name: bytes) -> int | None: ...

    def read(self, block: int) -> bytes | None: ...

    def insert(self, period: int, root: bytes | None, body: bytes) -> int: ...

    def update(self, bodies: Iterable[tuple[bytes, int]]) -> None: ...

    def delete(self, block: int) -> None: ...


class Blocks(dict[int, Block]):
    """The blocks that have been read, by id. Changes are stored by `flush`."""

    __slots__ = ("branch_bytes", "dirty", "is_fixed", "leaves", "starts", "table")

    def __init__(self, table: BlockTable, *, is_fixed: bool = False) -> None:
        self.table = table
        self.is_fixed = is_fixed
        self.dirty: set[int] = set()
        # Each branch's `starts`, if no block can change.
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
        """Store a block that is about to be used, and keep it at hand."""
        self[block_id := self.store(period, block, root)] = block
        if not block.children:
            self.leaves.append(block_id)
        return block_id

    def free(self, block_id: int) -> None:
        self.table.delete(block_id)
        self.pop(block_id, None)
        self.dirty.discard(block_id)

    def flush(self) -> None:
        """Store the changes, and let go of the leaves, which are many and seldom wanted twice."""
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
