"""Bringing a store up to the current format, in steps that can be killed, raced and repeated.

Opening a store only stamps it. Each board is brought up to date, in one script, when the catalog
first reads it; and a player's records when they are next written (records.py).
"""

from collections.abc import Iterable
from contextlib import suppress

from rankboard.model.formats import FORMAT, upgrades
from rankboard.model.periods import ALL_TIME
from rankboard.stores.contract import BoardChanged, Job
from rankboard.stores.valkey import health
from rankboard.stores.valkey.layout import BoardKeys
from rankboard.stores.valkey.router import Router
from rankboard.stores.valkey.scripts import BOARD, FORMAT_STAMP


async def stamp(router: Router, key: bytes) -> None:
    stored = await router.call(b"GET", key)
    if stored is None:
        # A store whose stamp has been evicted is not new, and must open so that it can be copied.
        list_of_boards = key.removesuffix(b"format") + b"boards"
        if not await router.call(b"EXISTS", list_of_boards):
            await health.require_fit_for_new_store(router)
        stored = await router.call(b"SET", key, FORMAT, b"NX", b"GET", effect="upgrade")
    found = FORMAT if stored is None else int(stored) if stored.isdigit() else "unknown"
    if upgrades(found, f"the store under {router.target.prefix.decode()}"):
        await router.evaluate(FORMAT_STAMP, [key], ["", FORMAT], "upgrade")


async def from_format_1(board: BoardKeys, old_guard: bytes, jobs: Iterable[Job]) -> None:
    """Change the guard, and give each unfinished erasure the token that its job now needs.

    It is one step, so that no format 1 process can let an erased player score in between.
    """
    arguments = [board.guard]
    # On any other board a score leaves no sign of membership, so a new one might be deleted.
    if not board.approximate or ALL_TIME in board.settings.periods:
        for job in jobs:
            if (job.kind, job.incarnation) == ("erase", board.incarnation):
                arguments += [job.subject, job.token.encode()]
    board.guard = old_guard
    with suppress(BoardChanged):  # someone else was first
        await board.run(BOARD, "upgrade", [board.players, board.all_time], arguments, "upgrade")
