"""What format 1 kept above the stores, which is brought up to date when it is next needed."""

from msgspec import msgpack
from msgspec.structs import replace

from rankboard.boards.session import Session
from rankboard.model.instants import to_micros
from rankboard.stores.contract import Job


async def adopt_import(session: Session, job: Job, lasts: int, rows: str | None) -> None:
    """An unfinished import was noted as an empty private board. It becomes the job's note."""
    marker = await session.store.catalog.get(
        ".".join(filter(None, ("import", job.incarnation, rows)))
    )
    if marker and (began := marker.settings.closes_at) and (title := marker.settings.title):
        fingerprint = title.rpartition("(")[2].rstrip(")")
        note = {"at": to_micros(began), "rows": fingerprint, "seed": marker.incarnation}
        await session.store.jobs.lease(replace(job, note=msgpack.encode(note)), lasts)
        await session.delete(marker)
