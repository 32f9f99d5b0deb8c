"""Stamping a new store with its format, and upgrading the whole of an older store."""

from collections.abc import AsyncIterator

from rankboard.model.stored.formats import FORMAT, upgrades
from rankboard.stores import upgrading
from rankboard.stores.messages import Listed
from rankboard.stores.valkey.catalog.listing import Lease, ValkeyCatalog
from rankboard.stores.valkey.layout import BATCH, catalog_key
from rankboard.stores.valkey.migration import boards, old_records
from rankboard.stores.valkey.scripts import BOARD, STAMP
from rankboard.stores.valkey.transport import health

# The format stamp during an upgrade. It is not a number, so an older rankboard refuses the store.
_UPGRADING = b"upgrading to %d" % FORMAT
_BOARDS_PER_STEP = 100
_OLD_KEYS = "jobs", "notes", "deliveries", "due", "expiries"


async def open_store(catalog: ValkeyCatalog) -> None:
    router, key = catalog.router, _key(catalog, "format")
    stored = await router.call(b"GET", key)
    # A store whose stamp has been evicted is not new, and must open so that it can be copied.
    if stored is None and not await router.call(b"EXISTS", catalog.boards):
        await health.require_fit_for_new_store(router)
        stamped = await router.call(b"SET", key, FORMAT, b"NX", b"GET", effect="upgrade")
        stored = stamped or b"%d" % FORMAT
    what = f"the store under {router.target.prefix.decode()}"
    if stored in (None, _UPGRADING) or upgrades(
        int(stored) if stored.isdigit() else "unknown", what
    ):
        upgrading.log.warning("upgrading %s to format %d, which is safe to interrupt", what, FORMAT)
        await router.evaluate(STAMP, [key], [FORMAT, _UPGRADING], "upgrade")
        await _replace_jobs(catalog, await _upgrade_boards(catalog))
        old_keys = [_key(catalog, part) for part in _OLD_KEYS]
        await router.evaluate(STAMP, [key, *old_keys], [FORMAT, FORMAT], "upgrade")


async def _upgrade_boards(catalog: ValkeyCatalog) -> dict[tuple[str, str], Listed]:
    """Upgrade every board, by listing the catalog. Return the boards by name and incarnation."""
    found, after = dict[tuple[str, str], Listed](), ""
    while some := await catalog.page(after, _BOARDS_PER_STEP):
        found |= {(it.name, it.incarnation): it for it in some}
        after = some[-1].name
        level = upgrading.log.warning if len(some) == _BOARDS_PER_STEP else upgrading.log.info
        level("%d boards are upgraded so far", len(found))
    return found


async def _replace_jobs(catalog: ValkeyCatalog, living: dict[tuple[str, str], Listed]) -> None:
    async for packed in _members(catalog, "jobs"):
        old = old_records.job(packed)
        note = await catalog.router.call(b"HGET", _key(catalog, "notes"), packed) or b""
        # Another process may have finished meanwhile, and deleted the old jobs and their notes.
        if await catalog.router.call(b"ZSCORE", _key(catalog, "jobs"), packed) is None:
            return
        if old[:2] in living:
            for job in upgrading.carried(old.kind, old.board, old.incarnation, old.subject, note):
                await catalog.jobs.put(job, "upgrade")
    # Each member of these old sorted sets starts with a board's name and incarnation.
    sets = "jobs", "deliveries", "due", "expiries"
    with_work = {tuple(it.split()[:2]) for part in sets async for it in _members(catalog, part)}
    for name, incarnation in sorted(with_work):
        lease = Lease(name.decode(), incarnation.decode(), "upgrade")
        if board := living.get(lease[:2]):
            for job in upgrading.jobs_for(board, had_work=True):
                await catalog.jobs.put(job, "upgrade")
        else:
            # The board was being deleted or loaded. Delete its old keys here, since `collect` knows
            # only the keys of format 3.
            gone = catalog.remains(lease)
            keys = [gone.period_ids, gone.draft, *boards.old_keys(gone)]
            await gone.run(BOARD, "purge", keys, (), "upgrade")
            await catalog.lease(lease, 0, "upgrade")


async def _members(catalog: ValkeyCatalog, part: str) -> AsyncIterator[bytes]:
    key, cursor = _key(catalog, part), None
    while cursor != b"0":
        cursor, found = await catalog.router.call(b"ZSCAN", key, cursor or 0, b"COUNT", BATCH)
        for member in found[::2]:
            yield member


def _key(catalog: ValkeyCatalog, part: str) -> bytes:
    return catalog_key(catalog.router.target.prefix, part)
