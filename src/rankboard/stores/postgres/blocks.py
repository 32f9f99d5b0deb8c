"""`sql.blocks.BlockTable`, for one transaction. Changes are sent with the next round trip."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, chain
from operator import sub

from rankboard.model.batching import batched
from rankboard.stores.postgres.connection import Rows, Statement
from rankboard.stores.postgres.values import Value, blobs, numbers
from rankboard.stores.sql.blocks import Block, damaged

# A statement may have at most 65,535 parameters.
_ROWS_PER_STATEMENT = 1_000
_INSERT = "INSERT INTO blocks (id, children, starts, keys, period, root) VALUES {}"
# In each of these, the first row matches no block. It tells the server the parameters' types.
_UPDATE_LEAVES = """
    UPDATE blocks SET children = NULL, starts = NULL, keys = new.keys
    FROM (VALUES (NULL::bigint, NULL::bytea[]), {}) AS new (id, keys) WHERE blocks.id = new.id
"""
_UPDATE_BRANCHES = """
    UPDATE blocks SET children = new.children, starts = new.starts, keys = new.keys
    FROM (VALUES (NULL::bigint, NULL::bigint[], NULL::bigint[], NULL::bytea[]), {})
        AS new (id, children, starts, keys)
    WHERE blocks.id = new.id
"""
# Most writes change only a branch's counts. Each branch takes its slice of one array of them all.
_UPDATE_STARTS = """
    UPDATE blocks SET starts = ($1::bigint[])[new.first : new.first + cardinality(children)]
    FROM unnest($2::bigint[], $3::bigint[]) AS new (id, first) WHERE blocks.id = new.id
"""
BY_ID = "SELECT * FROM blocks WHERE id = ANY($1)"

# A branch's children and keys.
Shape = tuple[list[int], list[bytes]]


class BlockRows:
    # A wider branch would be too long a row for PostgreSQL to update in place.
    branch_scale = 1

    def __init__(self, query: Callable[..., Rows], new_id: Callable[[], int]) -> None:
        self._query = query
        self._new_id = new_id
        # By period and name, the id of each index's top block, or None if it is known to be empty.
        self.roots: dict[tuple[int, bytes], int | None] = {}
        # The periods that this transaction made, whose indexes are all in `roots`.
        self.new_periods: set[int] = set()
        # The rows that have been fetched, but not read yet.
        self._fetched: dict[int, tuple[list[int] | None, list[int], list[bytes]]] = {}
        # The shape that the server has for each branch that has been read or written.
        self.shapes: dict[int, Shape] = {}
        self._inserted: dict[int, tuple[int, bytes | None]] = {}
        self._changed: dict[int, Block] = {}
        self._deleted: list[int] = []

    def keep(self, rows: Rows) -> None:
        """Take whole rows of the table, which have been fetched ahead of their use."""
        for block_id, period, root, children, starts, keys in rows:
            self._fetched[block_id] = children, starts, keys
            if root is not None:
                self.roots.setdefault((period, root), block_id)

    def find_root(self, period: int, name: bytes) -> int | None:
        if (period, name) not in self.roots and period not in self.new_periods:
            query = "SELECT * FROM blocks WHERE period = $1 AND root = $2"
            self.keep(self._query(query, period, name))
        return self.roots.setdefault((period, name), None)

    def read(self, block_id: int) -> Block:
        if block_id not in self._fetched:
            self.expect([block_id])
        if block_id not in self._fetched:
            raise damaged()
        children, starts, keys = self._fetched.pop(block_id)
        if not children:
            return Block(keys)
        self.shapes[block_id] = children[:], keys[:]
        return Block(keys, list(map(sub, starts[1:], starts)), children)

    def expect(self, block_ids: Sequence[int]) -> None:
        self.keep(self._query(BY_ID, numbers(block_ids)))

    def insert(self, period: int, root: bytes | None, block: Block) -> int:
        block_id = self._new_id()
        self._inserted[block_id], self._changed[block_id] = (period, root), block
        if root is not None:
            self.roots[period, root] = block_id
        return block_id

    def update(self, blocks: Iterable[tuple[int, Block]]) -> None:
        for block_id, block in blocks:
            self._fetched.pop(block_id, None)
            self._changed[block_id] = block

    def delete(self, block_id: int) -> None:
        self._changed.pop(block_id, None)
        self.shapes.pop(block_id, None)
        if self._inserted.pop(block_id, None) is None:
            self._deleted.append(block_id)
        self.roots |= {index: None for index, root in self.roots.items() if root == block_id}

    def changes(self) -> Iterator[Statement]:
        """Yield the statements that store what has changed since they were last asked for."""
        if self._deleted:
            yield "DELETE FROM blocks WHERE id = ANY($1)", numbers(self._deleted)
        inserts, leaves, branches = (list[tuple[Value, ...]]() for _ in range(3))
        recounted: dict[int, int] = {}
        starts: list[int] = []
        for block_id, block in self._changed.items():
            if home := self._inserted.get(block_id):
                inserts.append((block_id, *_columns(block), *home))
            elif self.shapes.get(block_id) == (block.children, block.keys):
                recounted[block_id] = len(starts) + 1
                starts += accumulate(block.counts, initial=0)
            elif block.children:
                branches.append((block_id, *_columns(block)))
                self.shapes[block_id] = block.children[:], block.keys[:]
            else:
                self.shapes.pop(block_id, None)
                leaves.append((block_id, blobs(block.keys)))
        self._inserted, self._changed, self._deleted = {}, {}, []
        yield from _with_values(_INSERT, inserts)
        yield from _with_values(_UPDATE_LEAVES, leaves)
        yield from _with_values(_UPDATE_BRANCHES, branches)
        if recounted:
            yield _UPDATE_STARTS, numbers(starts), numbers(recounted), numbers(recounted.values())


def _columns(block: Block) -> tuple[bytes | None, bytes | None, bytes]:
    if not block.children:
        return None, None, blobs(block.keys)
    return numbers(block.children), numbers([0, *accumulate(block.counts)]), blobs(block.keys)


def _with_values(query: str, rows: list[tuple[Value, ...]]) -> Iterator[Statement]:
    """Give each row its own parameters, since one array cannot hold arrays of unequal length."""
    for some in batched(rows, _ROWS_PER_STATEMENT):
        marks = ",".join([f"({','.join(['$%d'] * len(some[0]))})"] * len(some))
        values = list(chain.from_iterable(some))
        yield query.format(marks % tuple(range(1, len(values) + 1))), *values
