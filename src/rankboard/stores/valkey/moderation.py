"""Banning and erasing a player. One step takes 100 periods, and 500 of an erased log's records."""

from collections.abc import Awaitable, Sequence

from rankboard.model.errors import OutcomeUnknown, StoreUnavailable
from rankboard.model.ledger import claim_key
from rankboard.model.periods import ALL_TIME
from rankboard.model.players import EVERYWHERE
from rankboard.stores.contract import BoardChanged, Job
from rankboard.stores.valkey.layout import (
    PERIODS_PER_STEP,
    RECORDS_PER_STEP,
    BoardKeys,
    erasure_field,
    in_steps,
)
from rankboard.stores.valkey.scripts import MODERATE, Effect


async def ban(
    board: BoardKeys, player: bytes, kind: int, banned: bool, first: Sequence[str]
) -> int:
    opening = await _opening(board, first)
    operation = ("ban" if banned else "unban") + " everywhere" * (kind == EVERYWHERE)
    before = await _step(board, operation, opening, [player], "once")
    await _begun(_align(board.at_any_revision(), player, done=opening))
    return before


async def erase(board: BoardKeys, player: bytes, token: str) -> bool:
    opening = await _opening(board, ())
    changed = await _step(board, "erase", opening, [player, token.encode()], "once")
    return await _begun(finish_erasure(board, player)) or bool(changed)


async def resume(board: BoardKeys, job: Job) -> None:
    """Carry on with an abandoned job. One that never took its first step does nothing."""
    if job.kind == "erase":
        await finish_erasure(board, job.subject)
    else:
        await _align(board, job.subject, done=())


async def finish_erasure(board: BoardKeys, player: bytes) -> bool:
    """Take the later steps of whichever erasure is under way, and say if they deleted anything."""
    board, changed = board.at_any_revision(), False
    if token := await board.router.call(b"HGET", board.root, erasure_field(player)):
        # Read after the token, from when the player can gain no entry.
        *early, last = in_steps(await board.periods()) or [()]
        for periods in early:
            changed |= bool(await _step(board, "delete", periods, [player, token], "repeatable"))
        # This one ends the erasure only if it also empties the log.
        while await _step(board, "erased", last, [player, token], "repeatable"):
            changed, last = True, ()
    return changed


async def _opening(board: BoardKeys, first: Sequence[str]) -> list[str]:
    newest = sorted(await board.periods(), reverse=True)[:PERIODS_PER_STEP]
    # All-time always, since an entry there is what makes most players members.
    return list(dict.fromkeys([ALL_TIME, *first, *newest]))


async def _begun(later_steps: Awaitable[bool]) -> bool:
    try:
        return await later_steps
    except BoardChanged:  # it has been deleted
        return False
    except StoreUnavailable as error:
        raise OutcomeUnknown(f"it was begun, and will be finished later: {error}") from None


async def _align(board: BoardKeys, player: bytes, done: Sequence[str]) -> bool:
    """A ban's later steps. They follow the player's state, whoever set it last."""
    changed = False
    for periods in in_steps(sorted(set(await board.periods()).difference(done))):
        changed |= bool(await _step(board, "align", periods, [player], "repeatable"))
    return changed


async def _step(
    board: BoardKeys, operation: str, periods: Sequence[str], arguments: list[bytes], effect: Effect
) -> int:
    keys = [board.players, board.banned, board.all_time, board.history, board.ledger, board.filed]
    keys += board.keys_of(periods)
    if arguments[1:]:  # an erasure's token
        arguments = [*arguments, *(claim_key(period, arguments[0]) for period in periods)]
    return int(await board.run(MODERATE, operation, keys, [RECORDS_PER_STEP, *arguments], effect))
