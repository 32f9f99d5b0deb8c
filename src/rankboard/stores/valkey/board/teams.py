"""Counting teams' totals from their members, and checking them."""

from collections.abc import Awaitable
from typing import Any

from rankboard.model.rules.teams import ALL_COUNTED
from rankboard.stores.valkey.layout import BATCH, BoardKeys
from rankboard.stores.valkey.scripts import TOTALS, Effect


async def count_teams(board: BoardKeys, period: str) -> bool:
    return bool(await _step(board, "count", period, "repeatable"))


async def recount_teams(board: BoardKeys, period: str) -> None:
    """Recount a period's team totals. If interrupted, the next read of those teams finishes it."""
    await _step(board, "forget", period, "repeatable")
    while not await count_teams(board, period):
        pass


async def are_totals_right(board: BoardKeys, period: str) -> bool:
    """Check a period's team totals. Return False only if a total is certainly wrong."""
    is_wrong, cursor = False, [b"", b"", b""]
    while not is_wrong and cursor[0] != ALL_COUNTED:
        is_wrong, *cursor = await _step(board, "check", period, "read", *cursor)
    return not is_wrong


def _step(
    board: BoardKeys, operation: str, period: str, effect: Effect, *arguments: bytes
) -> Awaitable[Any]:
    *_, parts = board.period(period)
    return board.run(TOTALS, operation, [parts], (BATCH, *arguments), effect)
