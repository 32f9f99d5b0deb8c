"""Keeping a board's branch blocks between writes, so that the next write fetches only leaves.

They are used only if the board's row, once locked, shows that nobody else has written since.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeVar

from rankboard.stores.postgres.blocks import Shape
from rankboard.stores.sql import tree
from rankboard.stores.sql.blocks import Block

T = TypeVar("T")

# About 30 MB, for all boards together. A million bare players have about 450 branches.
_MOST_BRANCHES = 4_000
# Each board counts as this many more, which keeps the boards few.
_PER_BOARD = 50


class Branches(NamedTuple):
    # The board's `last_write` when they were current.
    last_write: int
    blocks: dict[int, Block]
    shapes: dict[int, Shape]
    roots: dict[tuple[int, bytes], int]


class BranchCache:
    """A write takes its board's branches out, and puts them back only once it has committed."""

    def __init__(self) -> None:
        self._by_board: dict[int, Branches] = {}

    def take(self, board: int) -> Branches | None:
        return self._by_board.pop(board, None)

    def put(self, board: int, branches: Branches) -> None:
        if branches.blocks:
            self._by_board[board], room = branches, _MOST_BRANCHES
            # Other boards' threads may change the original meanwhile.
            for each, held in reversed(self._by_board.copy().items()):
                if (room := room - len(held.blocks) - _PER_BOARD) < 0:
                    self.take(each)


def find_leaves(
    blocks: Mapping[int, Block], wanted: Iterable[tuple[T, int | None, bytes | int]]
) -> tuple[list[int], list[T]]:
    """Given places, each with its root and its target, return the leaves that they lead to.

    Also return the places that are left to `paths` in read.sql: positions, keys whose branches are
    not all here, and keys whose leaf may need its neighbours.
    """
    left: list[T] = []
    by_leaf, sizes, may_move = defaultdict[int, list[T]](list), dict[int, int](), set[int]()
    for place, root, key in wanted:
        if root is None or root not in blocks or isinstance(key, int):
            left.append(place)
            continue
        block_id, size, separator = root, 0, None
        while (block := blocks.get(block_id)) and block.children:
            at = bisect_right(block.keys, key)
            block_id, size = block.children[at], block.counts[at]
            separator = block.keys[at - 1] if at else separator
        by_leaf[block_id].append(place)
        sizes[block_id] = size
        # This may be the leaf's first key, whose removal could send its other places next door.
        if separator is not None and key.startswith(separator):
            may_move.add(block_id)
    leaves, thin = [], tree.CAPACITY // 4
    for block_id, places in by_leaf.items():
        is_thin = min(size := sizes[block_id], 2 * thin) - len(places) <= thin
        if is_thin or size > tree.CAPACITY or (block_id in may_move and places[1:]):
            left += places
        else:
            leaves.append(block_id)
    return leaves, left
