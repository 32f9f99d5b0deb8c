"""Removing, banning and erasing a player. A board of up to 100 periods takes one atomic step."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from rankboard.model.errors import OutcomeUnknown, StoreUnavailable
from rankboard.model.periods import ALL_TIME
from rankboard.stores.contract import BoardChanged
from rankboard.stores.valkey import plain
from rankboard.stores.valkey.catalog import Catalog, Job
from rankboard.stores.valkey.layout import PERIODS_PER_STEP, Board, in_steps
from rankboard.stores.valkey.scripts import MODERATE, Effect

_BOARDS_PER_STEP = 500


async def remove(board: Board, player: bytes, periods: Sequence[str]) -> bool:
    return await _step(board, "remove", player, periods, "once")


async def everywhere(
    catalog: Catalog,
    board: Board,
    action: Literal["ban", "unban", "erase"],
    player: bytes,
    first: Sequence[str] = (),
) -> bool:
    job = Job.on(board, "erase" if action == "erase" else "ban", player)

    async def work() -> bool:
        newest = sorted(await board.stored_periods(), reverse=True)[:PERIODS_PER_STEP]
        # All-time always, since an entry there is what makes most players members.
        opening = dict.fromkeys([ALL_TIME, *first, *newest])
        changed = await _step(board, action, player, list(opening), "once")
        try:
            rest = await _finish(board.at_any_revision(), job, done=list(opening))
        except StoreUnavailable as error:
            raise OutcomeUnknown(f"it was begun, and will be finished later: {error}") from None
        return changed or (rest and action == "erase")

    return await catalog.within(job, work)


async def resume(board: Board, job: Job) -> None:
    """Carry on with a job that was abandoned, perhaps before its first step."""
    if job.kind == "erase":
        with suppress(BoardChanged):
            await _step(board, "erase", job.player, [ALL_TIME], "repeatable")
    await _finish(board, job, done=())


async def _finish(board: Board, job: Job, done: Sequence[str]) -> bool:
    """Take a job's later steps. Those of a ban follow the player's state, whoever set it last."""
    changed = False
    with suppress(BoardChanged):  # it has been deleted
        remaining = sorted(set(await board.stored_periods()).difference(done))
        for periods in in_steps(remaining):
            operation = "delete" if job.kind == "erase" else "align"
            changed |= await _step(board, operation, job.player, periods, "repeatable")
    return changed


async def erase(catalog: Catalog, player: bytes) -> int:
    erased, after = 0, ""
    while records := await catalog.page(after, _BOARDS_PER_STEP):
        boards = [catalog.board(record).at_any_revision() for record in records]
        # In the order in which a removal moves a member, so that one is not missed on the way.
        asked = [(b"HEXISTS", key, player) for b in boards for key in (b.all_time, b.players)]
        found = await boards[0].router.read_many(asked)
        for board, ranked, listed in zip(boards, found[::2], found[1::2], strict=True):
            with suppress(BoardChanged):  # it has been deleted
                if board.settings.sorted_set is not None:
                    erased += await plain.remove(board, player)
                elif listed or ranked or board.approximate:
                    erased += await everywhere(catalog, board, "erase", player)
        after = records[-1].name
    return erased


async def _step(
    board: Board, operation: str, player: bytes, periods: Sequence[str], effect: Effect
) -> bool:
    keys = [board.players, board.bans, board.all_time, *board.keys_of(periods)]
    return bool(await board.run(MODERATE, operation, keys, [player], effect))
