"""Jobs. Each lies in its board's card, so that it is left in the same write as its cause."""

from collections.abc import Collection
from functools import partial

from msgspec.structs import replace

from rankboard.model.instants import FOREVER
from rankboard.stores.contract import Job
from rankboard.stores.cosmos import indexes
from rankboard.stores.cosmos.catalog import CosmosCatalog
from rankboard.stores.cosmos.indexes import CATALOG
from rankboard.stores.cosmos.layout import Card, PlayerDocument, StoredJob
from rankboard.stores.cosmos.logs import Logs

ERASURE = "log"
STEP_DOCUMENTS = 50
_TO_CLEAR = {"all": "", "run": "c.run = @which"}
# A write that was under way may yet leave these more to do, so they get a second look.
_TWICE = "all", "period", ERASURE


class CosmosJobs:
    def __init__(self, catalog: CosmosCatalog) -> None:
        self._catalog = catalog
        self._container = catalog.container

    async def lease(self, job: Job, lasts: int) -> Job:
        def renew(card: Card) -> Job:
            note, due = (card.strike(job) or job).note, self._catalog.clock() + lasts
            card.jobs.append(
                StoredJob(job.kind, job.incarnation, job.subject.decode(), due, note=note)
            )
            return replace(job, note=note)

        return await self._container.edit(Card.blank(job.board), renew)

    async def find(self, job: Job) -> Job | None:
        found = (await self._container.fetch(Card.blank(job.board))).strike(job)
        return replace(job, note=found.note) if found else None

    async def finish(self, job: Job) -> None:
        catalog, blank = self._catalog, Card.blank(job.board)

        def strike(card: Card) -> None:
            done = card.strike(job)
            if job.kind in _TWICE and catalog.settle and done and not done.again:
                card.jobs.append(replace(done, due=catalog.clock() + catalog.settle, again=True))

        await self._container.edit(blank, strike)
        card = await self._container.fetch(blank)
        if card.etag and not card.board and not card.jobs:
            await self._container.delete(CATALOG, card.id, card.etag)

    async def overdue(self, but: Collection[str] = ()) -> Job | None:
        now, most = self._catalog.clock(), 1
        while True:
            cards = await self._catalog.select("chore_due", -FOREVER, now + 1, most)
            for card in cards:
                for job in card.queue(of_deliveries=False):
                    if job.due <= now and job.kind not in but:
                        return _job(card, job)
            if len(cards) < most:
                return None
            most *= 10

    async def deliveries(self, before: int, limit: int) -> list[Job]:
        cards = await self._catalog.select("sort.delivery", -FOREVER, before + 1, limit)
        return [_job(card, card.queue(of_deliveries=True)[0]) for card in cards]

    async def count_deliveries(self) -> int:
        return await self._container.add_up(
            indexes.of_cards("sort.delivery"), "COUNT(1)", 1, FOREVER
        )

    async def step(self, job: Job) -> None:
        container, partition, which = self._container, job.incarnation, job.subject.decode()
        delete = partial(container.delete, partition)

        if job.kind != "replaced":
            clear = partial(self._drop_periods, partition, which.split())
            ids = await self._some_ids(job.kind, partition, which)
            await container.link.each(clear if job.kind == "period" else delete, ids)
            if len(ids) == STEP_DOCUMENTS:
                await self.lease(job, 0)  # behind the others, since a sweep can take hours
                return
        elif replaced := await container.read(partition, which):
            await container.link.each(delete, replaced["nodes"])
            await delete(which)
        await self.finish(job)

    async def _some_ids(self, kind: str, partition: str, which: str) -> list[str]:
        """Of documents that a job has yet to clear."""
        if kind == ERASURE:
            return await Logs(self._container, partition).erased(which, STEP_DOCUMENTS)
        if kind == "period":
            values = {f"tag{n}": tag for n, tag in enumerate(which.split())}
            where = f"({' OR '.join(f'ARRAY_CONTAINS(c.periods, @{name})' for name in values)})"
        else:
            where, values = _TO_CLEAR[kind], {"which": which}
        select = f"TOP {STEP_DOCUMENTS} VALUE c.id"
        return await self._container.having(partition, select, where, **values)

    async def _drop_periods(self, partition: str, tags: list[str], player_id: str) -> None:
        def drop(player: PlayerDocument) -> None:
            player.entries = {tag: held for tag, held in player.entries.items() if tag not in tags}
            player.version = max(player.version, self._catalog.clock())  # for the worker's audit

        await self._container.edit(PlayerDocument(id=player_id, pk=partition), drop)


def _job(card: Card, stored: StoredJob) -> Job:
    return Job(stored.kind, card.name, stored.partition, stored.which.encode())
