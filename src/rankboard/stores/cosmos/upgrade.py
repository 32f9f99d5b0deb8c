"""Bringing a store in format 1 or 2 up to format 3, as it is opened.

1. The stamp takes the new format, with a note that the upgrade is unfinished. No old process can
   connect from then on.
2. Each card is rewritten, in one batch with its jobs and a `_Walk`. An old process that is still
   connected cannot read the new card, so each of its calls on that board fails before it writes.
3. Once the writes that were under way have had time to land, each walk goes through its board's
   documents. It rewrites only the documents that differ in format 3, and finishes erasures.
4. The stamp's note is removed.

Each write is conditional on an ETag, and changes nothing that is in format 3 already. So the
upgrade may be killed anywhere, and any number of processes may run it at once.
"""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from msgspec import to_builtins

from rankboard.model import meter
from rankboard.model.errors import StoreCorrupt
from rankboard.model.stored.formats import FORMAT, upgrades
from rankboard.model.time.instants import SECOND
from rankboard.stores import upgrading
from rankboard.stores.cosmos import indexes
from rankboard.stores.cosmos.catalog import CosmosCatalog
from rankboard.stores.cosmos.container import Bound, parse, require_fit_for_new_store
from rankboard.stores.cosmos.indexes import CATALOG
from rankboard.stores.cosmos.layout import (
    Card,
    Operation,
    ReceiptDocument,
    Versioned,
    queueing,
)
from rankboard.stores.cosmos.link import Document
from rankboard.stores.cosmos.old_formats import OldCard, OldPlayer, is_old_card
from rankboard.stores.cosmos.worker import Ranks
from rankboard.stores.messages import BoardRecord, Job

T = TypeVar("T")

PAGE = 200
# How many jobs, records or claims go in one batch, beside a few other documents.
_PER_BATCH = 90


class _Stamp(Versioned, kw_only=True):
    format: int | None = None
    is_upgrading: bool = False


class _Walk(Versioned, kw_only=True):
    """How far the upgrade has got through one board's documents."""

    board: str = ""
    partition: str = ""
    not_before: int = 0
    refreshes_ranks: bool = False
    # The id of the last document upgraded. Log records sort before "p", and need no change.
    after: str = "p"


def _blank_stamp() -> _Stamp:
    return _Stamp(id="format", pk=CATALOG)


async def make_current(catalog: CosmosCatalog) -> bool:
    """Stamp a new store, or upgrade an old one. False if Azure settings forbid the upgrade."""
    container = catalog.container
    stamp, hazards = await container.fetch(_blank_stamp()), (await container.health()).problems
    if stamp.format is None:
        require_fit_for_new_store(hazards)

        def begin(stamp: _Stamp) -> None:
            stamp.format = stamp.format or FORMAT

        await container.edit(_blank_stamp(), begin)
    elif upgrades(stamp.format, repr(container.link.address)) or stamp.is_upgrading:
        if hazards:
            upgrading.log.warning("the store is read as it is, since %s", hazards[0])
            return False
        await _Upgrade(catalog).run()
    return True


class UpgradingCatalog(CosmosCatalog):
    """A catalog that runs the upgrade when it finds a card in an old format.

    Nothing can stop an old process that is still connected from creating a board under a new name.
    That board's card does not parse, so each method that can be first to read it upgrades it.
    """

    async def get(self, name: str) -> BoardRecord | None:
        return await self._upgrading(partial(super().get, name))

    async def create(self, record: BoardRecord, job: Job | None) -> BoardRecord:
        return await self._upgrading(partial(super().create, record, job))

    async def select(self, path: str, low: Bound, high: Bound, limit: int) -> list[Card]:
        return await self._upgrading(partial(super().select, path, low, high, limit))

    async def _upgrading(self, call: Callable[[], Awaitable[T]]) -> T:
        try:
            return await call()
        except StoreCorrupt:
            upgrade = _Upgrade(CosmosCatalog(self.container, self.clock, self.settle))
            if await upgrade.old_cards():
                await upgrade.run()
        return await call()


class _Upgrade:
    def __init__(self, catalog: CosmosCatalog) -> None:
        self._catalog = catalog
        self._container = catalog.container

    async def run(self) -> None:
        container, log = self._container, upgrading.log
        log.warning("upgrading %r to format %d", container.link.address, FORMAT)
        with meter.unhurried():
            await self._stamp(is_upgrading=True)
            for name in await self.old_cards():
                while not await container.insist(partial(self._rewrite_card, name)):
                    pass
            while found := await self._page(CATALOG, "u", "v"):
                for walk in parse(found, list[_Walk]):
                    await self._walk(walk)
            await self._stamp(is_upgrading=False)
        log.warning("%r is now in format %d", container.link.address, FORMAT)

    async def old_cards(self) -> list[str]:
        """Return the ids of the cards that are still in an old format."""
        ids, after = list[str](), "b"
        while found := await self._page(CATALOG, after, "c"):
            ids += [it["id"] for it in found if is_old_card(it)]
            after = found[-1]["id"]
        return ids

    async def _stamp(self, *, is_upgrading: bool) -> None:
        def change(stamp: _Stamp) -> None:
            # This raises for a newer format.
            upgrades(stamp.format, repr(self._container.link.address))
            stamp.format, stamp.is_upgrading = FORMAT, is_upgrading

        await self._container.edit(_blank_stamp(), change)

    async def _page(self, partition: str, after: str, before: str) -> list[Document]:
        """Return a page of documents in order of id, the only order that every format indexes."""
        where = "c.id >= @low AND c.id < @high ORDER BY c.id"
        bounds = {"low": indexes.after(after), "high": before}
        return await self._container.having(partition, f"TOP {PAGE} *", where, **bounds)

    async def _rewrite_card(self, name: str) -> bool:
        """Upgrade a card. False if its jobs overflow one batch, so that another call is needed."""
        if not is_old_card(found := await self._container.read(CATALOG, name)):
            return True
        old = parse(found, OldCard)
        card, carried = old.upgraded(), [it for it in old.chores if old.carried(it)]
        moved = carried[:_PER_BATCH]
        along = [it for chore in moved for job in old.carried(chore) for it in queueing(job)]
        if moved != carried:
            old.chores = [it for it in old.chores if it not in moved]
            await self._container.swap(old, along)
            return False
        if card.board:
            had_work = old.due is not None or bool(old.chores)
            along += [
                it for job in upgrading.jobs_for(card.record(), had_work) for it in queueing(job)
            ]
            along.append(("upsert", self._new_walk(old, card.board.incarnation)))
        await self._container.swap(card, along)
        return True

    def _new_walk(self, old: OldCard, partition: str) -> _Walk:
        was_erasing = any(it.kind == "log" for it in old.chores)
        return _Walk(
            id=f"u{partition}",
            pk=CATALOG,
            board=old.name,
            partition=partition,
            not_before=self._catalog.clock() + self._catalog.settle,
            refreshes_ranks=old.lacks_tally or was_erasing,
        )

    async def _walk(self, walk: _Walk) -> None:
        container, after = self._container, walk.after
        if (wait := min(walk.not_before - self._catalog.clock(), self._catalog.settle)) > 0:
            upgrading.log.warning("waiting %d s for older processes' writes", wait // SECOND)
            await container.link.sleep(wait / SECOND)

        def move_on(stored: _Walk) -> None:
            if stored.etag:  # if the walk's document is gone, another process has finished the walk
                stored.after = max(stored.after, after)

        while found := await self._page(walk.partition, after, "s"):
            await container.link.each(self._rewrite, found)
            if len(found) < PAGE:
                break
            after = found[-1]["id"]
            await container.edit(_Walk(id=walk.id, pk=CATALOG), move_on)
            if after.startswith("p"):  # players' ids are digests, so they are spread evenly
                percent = int(after[1:5], 16) * 100 // 0x10000
                upgrading.log.warning("upgrading board %r: %d%%", walk.board, percent)
        if walk.refreshes_ranks:
            await Ranks(self._catalog).catch_up(walk.board)
        await container.delete(CATALOG, walk.id)
        upgrading.log.info("board %r is upgraded", walk.board)

    async def _rewrite(self, found: Document) -> None:
        container = self._container
        if found["id"].startswith("p"):
            # The first try uses the document from the page, and any retry reads it again.
            known = [found]

            async def attempt() -> bool:
                stored = known.pop() if known else await container.read(found["pk"], found["id"])
                return not stored or await self._rewrite_player(parse(stored, OldPlayer))

            while not await container.insist(attempt):
                pass
        elif "parts" in found and "sort" not in found:
            (receipt := parse(found, ReceiptDocument)).derive()
            receipt.etag = None
            await container.put(receipt)

    async def _rewrite_player(self, old: OldPlayer) -> bool:
        """Upgrade a player. False if an erasure's leftovers fill a batch, so more may remain."""
        player, remains = old.upgraded(), await self._remains(old)
        deletions: list[Operation] = [("delete", it) for it in remains[:_PER_BATCH]]
        if len(remains) >= _PER_BATCH:
            await self._container.swap(old, deletions)
            return False
        if deletions or to_builtins(player) != to_builtins(old):
            await self._container.swap(player, deletions)
        return True

    async def _remains(self, player: OldPlayer) -> list[Versioned]:
        """Return some of the player's log records and claims that an unfinished erasure left."""
        container, partition, found = self._container, player.pk, list[Document]()
        if player.erased:
            bounds = player.filed(b""), player.filed(player.erased + b"\0")
            found += await container.span(indexes.own(partition, "log"), "*", *bounds, _PER_BATCH)
        if not player.joined:
            where = f"{indexes.own(partition, 'claimant').path} = @owner"
            found += await container.having(partition, "*", where, owner=player.id)
        return parse(found, list[Versioned])
