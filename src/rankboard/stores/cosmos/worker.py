"""Computed ranks: reading a board's tree, and keeping it up with the change feed."""

import base64
import secrets
from functools import partial
from hashlib import blake2b

import msgspec
from msgspec.structs import replace

from rankboard.model.errors import RankboardError, StoreUnavailable
from rankboard.stores.contract import BoardChanged
from rankboard.stores.cosmos.catalog import LEASE, CosmosCatalog
from rankboard.stores.cosmos.layout import NAME, Cache, Card, StoredJob
from rankboard.stores.cosmos.link import Document
from rankboard.stores.cosmos.tree import PREFIX, Child, Edit, Node, Tree

# The feed gives no old values, so the tree also files each item under its player, after this.
_BY_PLAYER = b"\xff" * PREFIX
# How many changed players and sort keys one run holds in memory. Each window is a key more.
RUN_SIZE = 400_000
_REMEMBERED_NODES = 2_000
_NODE = msgspec.msgpack.Decoder(list[Child | bytes])


class MissingNode(StoreUnavailable):
    """Some of the board's computed ranks are missing. Try again, or ask for an exact answer."""


def prefix_of(ranking: str) -> bytes:
    return blake2b(ranking.encode(), digest_size=PREFIX).digest()


def unpack(document: Document) -> Node:
    return _NODE.decode(base64.b64decode(document["node"]))


class Ranks:
    def __init__(self, catalog: CosmosCatalog) -> None:
        self._catalog = catalog
        self._container = catalog.container
        # A node never changes, so a copy is never out of date.
        self._nodes: dict[str, Node] = {}

    def tree(self, card: Card) -> Tree:
        assert card.cache
        return Tree(partial(self._node, card.name, card.cache), card.cache.root)

    async def _node(self, name: str, cache: Cache, node: str) -> Node:
        if (known := self._nodes.get(node)) is not None:
            return known
        found = await self._container.read(cache.partition, node)
        if found is None:
            now = (await self._container.fetch(Card.blank(name))).cache
            if not now or now.root != cache.root:
                raise BoardChanged  # a worker has moved on, so the caller starts again
            raise MissingNode(
                f"some computed ranks of {name!r} are missing;"
                " if that lasts, run rankboard check --repair"
            )
        if len(self._nodes) >= _REMEMBERED_NODES:
            self._nodes.clear()
        contents = self._nodes[node] = unpack(found)
        return contents

    async def refresh_all(self, unless_since: int | None) -> int:
        refreshed, failure = 0, None
        for card in await self._catalog.every("c.cache.partition > ''"):
            as_of = card.cache.as_of if card.cache else None
            if as_of is None or unless_since is None or as_of < unless_since:
                try:
                    await self._refresh(card.name)
                    refreshed += 1
                except BoardChanged:
                    pass
                except RankboardError as error:
                    failure = error  # one board's trouble must not leave the rest to go stale
        if failure:
            raise failure
        return refreshed

    async def catch_up(self, name: str) -> None:
        """Take in every change made before now, whatever other workers are doing."""
        await self._container.insist(partial(self._refresh, name), BoardChanged)

    async def _refresh(self, name: str) -> None:
        """As `catch_up`, but it gives way to another worker by raising `BoardChanged`."""
        while (card := await self._container.fetch(Card.blank(name))).cache:
            if await self._run(card, card.cache):
                return

    async def _run(self, card: Card, old: Cache) -> bool:
        """Publish one tree, and say whether it has caught up."""
        started, token, moved = self._catalog.clock(), old.token, old.moved
        players: dict[bytes, set[bytes]] = {}
        caught_up, size = False, 0
        while not caught_up and size < RUN_SIZE:
            documents, token = await self._container.changes(card.live.incarnation, token)
            caught_up = not documents
            for document in documents:
                if "moved" in document:
                    moved = max(moved, document["moved"])
                    items = players[bytes.fromhex(document["id"][1:])] = {
                        prefix_of(ranking) + bytes.fromhex(key)
                        for ranking, key in document.get("sort", {}).items()
                        if ranking != NAME
                    }
                    size += 1 + len(items)
        tree, lease = self.tree(card), None
        if edits := await _edits(tree, players):
            await tree.apply(edits)
            lease = await self._store(card.name, old, tree)
        new = Cache(old.partition, tree.root, token, started if caught_up else old.as_of, moved)

        def publish(now: Card) -> bool:
            held = lease is None or self._catalog.release(now, lease)
            won = held and _same(now.cache, old)
            if won:
                now.cache = new
            if lease:
                kind = "replaced" if won else "run"
                now.jobs.append(replace(lease, kind=kind, due=started))
            return won

        if not await self._container.edit(Card.blank(card.name), publish):
            raise BoardChanged
        return caught_up

    async def _store(self, name: str, old: Cache, tree: Tree) -> StoredJob:
        run, container = secrets.token_hex(8), self._container

        def announce(card: Card) -> StoredJob:
            if not _same(card.cache, old):
                raise BoardChanged
            return self._catalog.leave(card, "run", old.partition, run, LEASE)

        async def put(node: str) -> None:
            packed = base64.b64encode(msgspec.msgpack.encode(tree.added[node])).decode()
            await container.put({"id": node, "pk": old.partition, "run": run, "node": packed})

        lease = await container.edit(Card.blank(name), announce)
        await container.link.each(put, list(tree.added))
        await container.put({"id": run, "pk": old.partition, "run": run, "nodes": tree.replaced})
        return lease


def _same(now: Cache | None, old: Cache) -> bool:
    """Whether no other worker has taken in changes since."""
    return now is not None and replace(now, as_of=old.as_of) == old


async def _edits(tree: Tree, players: dict[bytes, set[bytes]]) -> list[Edit]:
    edits = []
    for player in sorted(players):
        filed = _BY_PLAYER + player
        start, stop = await tree.count(filed), await tree.count(filed + _BY_PLAYER)
        old = {item[len(filed) :] for item in await tree.slice(start, stop)}
        for item in old ^ players[player]:
            edits += [(item, item not in old), (filed + item, item not in old)]
    return edits
