"""A counted tree: a sorted set of byte strings in immutable nodes (a root, branches and leaves).

An item is a ranking's prefix plus a sort key. No leaf spans two prefixes, so each leaf is a bucket
of one ranking, whose edges follow the data. A leaf's parent knows its first item, last item and
size. The height is fixed, so a lookup is three reads. A change rewrites only one path of nodes.
"""

import secrets
from bisect import bisect_left
from collections.abc import Awaitable, Callable, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from msgspec import Struct

PREFIX = 8
CAPACITY = 128
_ROOT_LEVEL = 2
# Estimates use this many leading bytes of an item: enough for the prefix, five columns and the
# time.
_MEASURED = 56


class Child(Struct, frozen=True, array_like=True, gc=False):
    first: bytes
    last: bytes
    size: int
    id: str


# A leaf's items, or another node's children.
Node = list[Any]
# An item, and True to add it to the set or False to remove it.
Edit = tuple[bytes, bool]


class Estimate(NamedTuple):
    least: int
    likely: int
    most: int


class Tree:
    def __init__(self, read: Callable[[str], Awaitable[Node]], root: str | None) -> None:
        self._read = read
        self.root = root
        # The nodes that `apply` has created, by id, and the ids of the nodes that it has replaced.
        self.added: dict[str, Node] = {}
        self.replaced: list[str] = []

    async def count(self, bound: bytes) -> int:
        """How many items precede the bound."""
        before, leaf = await self._locate(bound)
        return before + (bisect_left(await self._read(leaf.id), bound) if leaf else 0)

    async def estimate(self, bound: bytes) -> Estimate:
        """Estimate `count` without reading a leaf, by assuming that its items are evenly spread."""
        before, leaf = await self._locate(bound)
        if leaf is None:
            return Estimate(before, before, before)
        first, at, last = (
            int.from_bytes(item[:_MEASURED].ljust(_MEASURED, b"\0"))
            for item in (leaf.first, bound, leaf.last)
        )
        inside = round((leaf.size - 1) * (at - first) / (last - first or 1))
        return Estimate(before + 1, before + max(1, inside), before + leaf.size - 1)

    async def slice(self, start: int, stop: int) -> list[bytes]:
        return await self._slice(self.root, _ROOT_LEVEL, start, stop) if start < stop else []

    async def apply(self, edits: Sequence[Edit]) -> None:
        """Apply the edits and update `root`. The caller must store the new nodes in `added`."""
        self.root = self._add(await self._edited(self.root, _ROOT_LEVEL, sorted(edits)))

    async def _locate(self, bound: bytes) -> tuple[int, Child | None]:
        """Return the number of items in leaves wholly before `bound`, and any leaf it falls in."""
        before, node = 0, self.root
        for _ in range(_ROOT_LEVEL):
            children: list[Child] = await self._read(node) if node else []
            n = bisect_left(children, bound, key=attrgetter("last"))
            before += sum(child.size for child in children[:n])
            if n == len(children) or bound <= children[n].first:
                return before, None
            node = children[n].id
        return before, children[n]

    async def _slice(self, node: str | None, level: int, start: int, stop: int) -> list[bytes]:
        contents = await self._read(node) if node else []
        if not level:
            return contents[max(start, 0) : stop]
        items = []
        for child in contents:
            if start < child.size and stop > 0:
                items += await self._slice(child.id, level - 1, start, stop)
            start, stop = start - child.size, stop - child.size
        return items

    async def _edited(self, node: str | None, level: int, edits: Sequence[Edit]) -> Node:
        old = await self._read(node) if node else []
        self.replaced += [node] if node else []
        if not level:
            present = dict.fromkeys(old, True) | dict(edits)
            return sorted(item for item in present if present[item])
        if not old:
            return self._cut(await self._edited(None, level - 1, edits), level - 1)
        children: Node = []
        loose: Node = []
        start = 0
        for child, following in zip(old, [*old[1:], None], strict=True):
            stop = len(edits)
            if following:
                # A ranking's new best key goes in that ranking's node, not the previous ranking's.
                edge = following.first
                edge = edge if edge[:PREFIX] == child.last[:PREFIX] else edge[:PREFIX]
                stop = bisect_left(edits, (edge, False))
            small = 0 < len(loose) <= CAPACITY // 4
            merges = small and (level > 1 or loose[-1][:PREFIX] == child.first[:PREFIX])
            if start < stop or merges:
                loose += await self._edited(child.id, level - 1, edits[start:stop])
            else:
                children += [*self._cut(loose, level - 1), child]
                loose = []
            start = stop
        return children + self._cut(loose, level - 1)

    def _cut(self, contents: Node, level: int) -> list[Child]:
        """Share contents evenly among as few new nodes as will hold them."""
        children = []
        for _, group in groupby(contents, lambda each: level or each[:PREFIX]):
            run = list(group)
            nodes = -(-len(run) // CAPACITY)
            for n in range(nodes):
                part = run[len(run) * n // nodes : len(run) * (n + 1) // nodes]
                first, last = (part[0].first, part[-1].last) if level else (part[0], part[-1])
                size = sum(child.size for child in part) if level else len(part)
                children.append(Child(first, last, size, self._add(part)))
        return children

    def _add(self, contents: Node) -> str:
        node = secrets.token_hex(8)
        self.added[node] = contents
        return node
