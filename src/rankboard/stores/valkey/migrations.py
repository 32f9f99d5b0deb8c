"""Bringing a store up to the current format, in steps that can be killed, raced and repeated.

Nothing here grows with the boards or their players. A board's root is brought up to date when the
catalog first reads it, and a player's records when they are next written (records.py).
"""

from contextlib import suppress

from rankboard.model.formats import FORMAT, upgrades
from rankboard.stores.contract import BoardChanged, BoardRecord
from rankboard.stores.valkey.catalog import ValkeyCatalog, record_of, unpack_job
from rankboard.stores.valkey.scripts import BOARD, FORMAT_STAMP


async def make_current(catalog: ValkeyCatalog) -> None:
    router, key = catalog.router, catalog.format
    stored = await router.call(key, (b"GET", key))
    if stored is None:
        stored = await router.call(key, (b"SET", key, FORMAT, b"NX", b"GET"), "repeatable")
    found = FORMAT if stored is None else int(stored) if stored.isdigit() else "unknown"
    for target in upgrades(found, f"the store under {router.target.prefix.decode()}"):
        await _MIGRATIONS[target](catalog)
        await router.evaluate(FORMAT_STAMP, [key], [target], "repeatable")


async def _fence_erasures(catalog: ValkeyCatalog) -> None:
    """Give each unfinished erasure the token without which its job would do nothing."""
    router = catalog.router
    for job in map(unpack_job, await router.call(catalog.jobs, (b"ZRANGE", catalog.jobs, 0, -1))):
        board = catalog.remains(job.board, job.incarnation)
        root = await router.call(board.root, (b"HMGET", board.root, b"guard", b"settings"))
        record = record_of(job.board, *root)
        if (
            job.kind != "erase"
            or not isinstance(record, BoardRecord)
            or record.incarnation != job.incarnation
        ):
            continue
        # Without a list of members, there is no telling a new score from one that was to go.
        if record.settings.count_members == "exact":
            keys, arguments = [board.players, board.all_time], [job.subject, job.token.encode()]
            with suppress(BoardChanged):
                await catalog.unmigrated(record).run(BOARD, "adopt", keys, arguments, "repeatable")


_MIGRATIONS = {2: _fence_erasures}
