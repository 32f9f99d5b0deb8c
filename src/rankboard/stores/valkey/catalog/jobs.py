"""The job queues. They are in the catalog's slot, so a board's scripts cannot write to them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, get_args

from rankboard.model.errors import OutcomeUnknown, StoreError, StoreUnavailable
from rankboard.model.time.instants import SECOND, Clock
from rankboard.stores.messages import Job, Queue
from rankboard.stores.valkey.layout import BATCH, catalog_key
from rankboard.stores.valkey.scripts import JOBS, Effect
from rankboard.stores.valkey.transport.link import Argument
from rankboard.stores.valkey.transport.router import Router

# A job queued before its write waits at least this long. By then the write has landed or never
# will.
_WRITE_TIME = 60 * SECOND


@contextmanager
def preparing() -> Iterator[None]:
    """Wrap a step that precedes a change, and report a lost reply as "nothing was changed"."""
    try:
        yield
    except OutcomeUnknown as unknown:
        raise StoreUnavailable(f"nothing was changed, because {unknown}") from None


class ValkeyJobs:
    def __init__(self, router: Router, clock: Clock | None) -> None:
        self._router = router
        self._clock = clock
        prefix = router.target.prefix
        self._queues = {name: catalog_key(prefix, f"queue:{name}") for name in get_args(Queue)}
        self._keys = [catalog_key(prefix, "queued"), *self._queues.values()]

    async def put(self, job: Job, effect: Effect = "repeatable") -> None:
        await self._run("put", job, job.task, job.due, effect=effect)

    async def remove(self, job: Job) -> None:
        await self._run("remove", job, job.task)

    async def due(self, queue: Queue, by: int, limit: int) -> list[Job]:
        span = b"-inf", by, b"BYSCORE", b"LIMIT", 0, limit, b"WITHSCORES"
        reply, found = await self._router.call(b"ZRANGE", self._queues[queue], *span), []
        for member, due in zip(reply[::2], reply[1::2], strict=True):
            board, incarnation, task = member.decode().split(" ", 2)
            found.append(Job(queue, board, incarnation, task, int(float(due))))
        return found

    async def count(self, queue: Queue) -> int:
        return int(await self._router.call(b"ZCARD", self._queues[queue]))

    async def put_before_write(self, job: Job | None) -> None:
        if job:
            with preparing():
                await self._run("put", job, job.task, job.due, _WRITE_TIME)

    async def put_after_write(self, job: Job | None) -> None:
        """Queue a job after its write. Ignore errors, since the write has already succeeded."""
        if job:
            with suppress(StoreError):
                await self.put(job)

    async def drop(self, board: str, incarnation: str) -> None:
        """Remove a board's jobs from every queue."""
        while await self._run("drop", Job("upkeep", board, incarnation, ""), BATCH) == BATCH:
            pass

    async def _run(
        self, operation: str, job: Job, *arguments: Argument, effect: Effect = "repeatable"
    ) -> Any:
        now = self._clock() if self._clock else ""
        opening = f"{job.board} {job.incarnation}", job.queue, operation, now
        return await self._router.evaluate(JOBS, self._keys, (*opening, *arguments), effect)
