"""Deleting data that is no longer visible. The write that hides it puts a `Sweep` in a card."""

from functools import partial
from operator import attrgetter

from msgspec.structs import replace

from rankboard.model.time.instants import FOREVER
from rankboard.stores.cosmos.catalog import CosmosCatalog
from rankboard.stores.cosmos.indexes import CATALOG
from rankboard.stores.cosmos.layout import Card, PlayerDocument, Sweep

STEP_DOCUMENTS = 50
# These kinds of sweep run a second time, since a write in flight may leave more to delete.
_TWICE = "all", "period"


class Sweeper:
    def __init__(self, catalog: CosmosCatalog) -> None:
        self._catalog = catalog
        self._container = catalog.container

    async def step(self) -> bool:
        """Do a little of the sweep that has been due for longest. False if none is due."""
        due = await self._catalog.select("chore_due", -FOREVER, self._catalog.clock() + 1, 1)
        for card in due:
            sweep = min(card.sweeps, key=attrgetter("due"))
            await self._note(card.name, sweep, is_done=await self._clear_some(sweep))
        return bool(due)

    async def _clear_some(self, sweep: Sweep) -> bool:
        """Delete some of what the sweep covers, and return True if nothing is left."""
        container, partition = self._container, sweep.partition
        if sweep.kind == "period":
            tags = {f"tag{n}": tag for n, tag in enumerate(sweep.which.split())}
            where = " OR ".join(f"ARRAY_CONTAINS(c.periods, @{name})" for name in tags)
            ids = await self._some_ids(partition, f"({where})", **tags)
            await container.link.each(partial(self._drop_periods, sweep), ids)
            return len(ids) < STEP_DOCUMENTS
        if sweep.kind == "run":
            return await self._delete_some(partition, "c.run = @which", which=sweep.which)
        if sweep.kind == "all":
            its_jobs = "c.sort.incarnation = @which"
            has_no_jobs = await self._delete_some(CATALOG, its_jobs, which=partition)
            return has_no_jobs and await self._delete_some(partition, "")
        if replaced := await container.read(partition, sweep.which):
            await container.link.each(partial(container.delete, partition), replaced["nodes"])
            await container.delete(partition, sweep.which)
        return True

    async def _some_ids(self, partition: str, where: str, **values: str) -> list[str]:
        select = f"TOP {STEP_DOCUMENTS} VALUE c.id"
        return await self._container.having(partition, select, where, **values)

    async def _delete_some(self, partition: str, where: str, **values: str) -> bool:
        ids = await self._some_ids(partition, where, **values)
        await self._container.link.each(partial(self._container.delete, partition), ids)
        return len(ids) < STEP_DOCUMENTS

    async def _drop_periods(self, sweep: Sweep, player_id: str) -> None:
        tags = sweep.which.split()

        def drop(player: PlayerDocument) -> None:
            player.entries = {tag: held for tag, held in player.entries.items() if tag not in tags}
            # Advance the version, so that an audit does not expect the worker to have seen this
            # yet.
            player.version = max(player.version, self._catalog.clock())

        await self._container.edit(PlayerDocument(id=player_id, pk=sweep.partition), drop)

    async def _note(self, name: str, sweep: Sweep, *, is_done: bool) -> None:
        """Record a sweep's progress in its card, and delete the card if nothing is left in it."""
        now, settle = self._catalog.clock(), self._catalog.settle

        def note(card: Card) -> bool:
            if sweep in card.sweeps:
                card.sweeps.remove(sweep)
                if not is_done:  # requeue it behind the other sweeps, since one can take hours
                    card.sweeps.append(replace(sweep, due=now, note=b""))
                elif sweep.kind in _TWICE and settle and not sweep.again:
                    card.sweeps.append(replace(sweep, due=now + settle, again=True, note=b""))
            return not (card.board or card.sweeps)

        if await self._container.edit(Card.blank(name), note):
            card = await self._container.fetch(Card.blank(name))
            if card.etag and not (card.board or card.sweeps):
                await self._container.delete(CATALOG, card.id, card.etag)
