"""Jobs, which the catalog keeps. The store's own finish a ban or an erasure, or settle a board."""

from contextlib import suppress

from msgspec.structs import replace

from rankboard.stores.contract import BoardChanged, Job
from rankboard.stores.valkey import moderation
from rankboard.stores.valkey.catalog import ValkeyCatalog, unpack_job
from rankboard.stores.valkey.scripts import BOARD

_RECEIPTS_PER_STEP = 500


class ValkeyJobs:
    def __init__(self, catalog: ValkeyCatalog) -> None:
        self._catalog = catalog
        self.lease = catalog.lease
        self.finish = catalog.finish

    async def find(self, job: Job) -> Job | None:
        note = await self._catalog.run("find", job, effect="read")
        return None if note is None else replace(job, note=note)

    async def overdue(self) -> Job | None:
        packed, expiring = await self._catalog.run("overdue", Job("", "", ""), effect="read")
        if packed:
            return unpack_job(packed)
        # A write cannot lease a job in another slot, so these are listed apart.
        return Job("receipts", *expiring.decode().split()) if expiring else None

    async def step(self, job: Job) -> None:
        catalog = self._catalog
        with suppress(BoardChanged):  # it has been deleted
            if job.kind == "receipts":
                board = catalog.remains(job.board, job.incarnation)
                keys = [board.receipts, board.expiries]
                await board.run(BOARD, "expire", keys, [_RECEIPTS_PER_STEP], "repeatable")
            record = await catalog.get(job.board) if job.subject else None
            if record and record.incarnation == job.incarnation:
                await moderation.resume(catalog.keys_of(record).at_any_revision(), job)
        await catalog.finish(job)
