"""Jobs. Each lies in its board's card, so that it is left in the same write as its cause."""

from functools import partial

from msgspec.structs import replace

from rankboard.stores.contract import Job
from rankboard.stores.cosmos.catalog import CosmosCatalog
from rankboard.stores.cosmos.container import Container
from rankboard.stores.cosmos.layout import CATALOG, Card, PlayerDocument, StoredJob

STEP_DOCUMENTS = 50


class CosmosJobs:
    def __init__(self, catalog: CosmosCatalog) -> None:
        self._catalog = catalog
        self._container = catalog.container

    async def lease(self, job: Job, lasts: int) -> Job:
        def renew(card: Card) -> bool:
            note = next((each.note for each in card.jobs if each.is_of(job)), job.note)
            due = self._catalog.clock() + lasts
            new = StoredJob(job.kind, job.incarnation, job.subject.decode(), due, note=note)
            card.jobs = [*(each for each in card.jobs if not each.is_of(job)), new]
            return True

        card = await self._container.edit(Card.blank(job.board), renew)
        assert card
        return replace(job, note=card.jobs[-1].note)

    async def find(self, job: Job) -> Job | None:
        card = await self._container.fetch(Card.blank(job.board))
        return next((replace(job, note=each.note) for each in card.jobs if each.is_of(job)), None)

    async def finish(self, job: Job) -> None:
        catalog, blank = self._catalog, Card.blank(job.board)

        def strike(card: Card) -> bool:
            done = [each for each in card.jobs if each.is_of(job)]
            card.jobs = [each for each in card.jobs if each not in done]
            # A write that was under way may yet land there, so it gets a second look.
            if job.kind in ("all", "period") and catalog.settle and done and not done[0].again:
                card.jobs.append(replace(done[0], due=catalog.clock() + catalog.settle, again=True))
            return bool(done)

        await self._container.edit(blank, strike)
        card = await self._container.fetch(blank)
        if card.etag and not card.board and not card.jobs:
            await self._container.delete(CATALOG, card.id, card.etag)

    async def overdue(self) -> Job | None:
        now = self._catalog.clock()
        for card in await self._catalog.select(1, "c.chore_due <= @now", "c.chore_due", now=now):
            first = min(card.jobs, key=lambda each: each.due)
            return Job(first.kind, card.name, first.partition, first.which.encode())
        return None

    async def step(self, job: Job) -> None:
        if not await _delete_some(self._container, job):
            await self.finish(job)


async def _delete_some(container: Container, job: Job) -> bool:
    """Says whether there may be more."""
    partition, which = job.incarnation, job.subject.decode()
    delete = partial(container.delete, partition)
    if job.kind == "replaced":
        if found := await container.read(partition, which):
            await container.link.each(delete, found["nodes"])
            await delete(which)
        return False

    def drop(player: PlayerDocument) -> bool:
        return player.entries.pop(which, None) is not None

    where = {"all": "true", "run": "c.run = @which", "period": "ARRAY_CONTAINS(c.periods, @which)"}
    select = f"TOP {STEP_DOCUMENTS} VALUE c.id"
    ids = await container.query(partition, select, where[job.kind], which=which)
    if job.kind == "period":
        await container.link.each(
            lambda n: container.edit(PlayerDocument(id=n, pk=partition), drop), ids
        )
    else:
        await container.link.each(delete, ids)
    return len(ids) == STEP_DOCUMENTS
