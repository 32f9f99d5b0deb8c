"""The library's jobs, with a document for each in the catalog's partition."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from msgspec.structs import replace

from rankboard.model.errors import StoreError
from rankboard.model.time.instants import SECOND
from rankboard.stores.cosmos import indexes
from rankboard.stores.cosmos.catalog import CosmosCatalog
from rankboard.stores.cosmos.container import Container, parse
from rankboard.stores.cosmos.indexes import CATALOG, FIRST, LAST, Index
from rankboard.stores.cosmos.layout import JobDocument, time_as_text
from rankboard.stores.messages import Job, Queue

# A job queued ahead of its write is delayed this long, plus the settling time, to let the write
# land.
_HEAD_START = 60 * SECOND


class CosmosJobs:
    def __init__(self, container: Container) -> None:
        self._container = container

    async def put(self, job: Job) -> None:
        await self._container.put(JobDocument.of(job))

    async def remove(self, job: Job) -> None:
        await self._container.delete(CATALOG, JobDocument.of(job).id)

    async def due(self, queue: Queue, by: int, limit: int) -> list[Job]:
        high = indexes.after(time_as_text(by))
        found = await self._container.span(_index(queue), "*", FIRST, high, limit)
        return [document.job() for document in parse(found, list[JobDocument])]

    async def count(self, queue: Queue) -> int:
        return await self._container.add_up(_index(queue), "COUNT(1)", FIRST, LAST)


@asynccontextmanager
async def queued_around(catalog: CosmosCatalog, job: Job | None) -> AsyncIterator[None]:
    """Queue a job around a write to a board's partition, since no batch can hold both.

    The job is queued first, due at a time when the write has landed or never will. After the write,
    the job is brought forward to its real due time.
    """
    jobs, later = CosmosJobs(catalog.container), catalog.clock() + _HEAD_START + catalog.settle
    if job:
        await jobs.put(replace(job, due=max(job.due, later)))
    yield
    if job and job.due < later:
        with suppress(StoreError):  # the write has succeeded, and its job is only late
            await jobs.put(job)


def _index(queue: Queue) -> Index:
    return indexes.of_catalog(f"sort.due_{queue}")
