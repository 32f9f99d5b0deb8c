"""Leagues and teams, as the contract's `Competing`, and checking teams' totals."""

import struct
from collections.abc import Awaitable, Sequence
from typing import Any

from rankboard.model.keys import Codec
from rankboard.model.settings import Settings
from rankboard.model.teams import ALL_COUNTED, totals_of
from rankboard.stores.valkey.layout import BATCH, BoardKeys
from rankboard.stores.valkey.scripts import BOARD, TOTALS, Effect


def root_fields(settings: Settings) -> dict[str, bytes]:
    """The settings as leagues.lua and tallies.lua read them."""
    fields = {}
    if leagues := settings.leagues:
        numbers = bytes((leagues.size, leagues.promote, leagues.relegate))
        fields["leagues"] = numbers + "\n".join(leagues.tiers).encode() + b"\0"
    if settings.teams:
        totals, zero = totals_of(settings), Codec(settings).zero
        fields["teams"] = bytes((totals.place, totals.top or 0, totals.fewest, len(zero))) + zero
    return fields


def pack_seated(counts: Sequence[int]) -> bytes:
    return struct.pack(f">{len(counts)}I", *counts)


async def seated(board: BoardKeys, period: str) -> list[int]:
    assert board.settings.leagues
    tiers = len(board.settings.leagues.tiers)
    (packed,) = await board.run(BOARD, "HMGET", [board.seat_counts], [period])
    return list(struct.unpack(f">{tiers}I", packed)) if packed else [0] * tiers


async def count_teams(board: BoardKeys, period: str) -> bool:
    return bool(await _step(board, "count", period, "repeatable"))


async def recount_teams(board: BoardKeys, period: str) -> None:
    """If this dies on the way, the next read of the period's teams carries on."""
    await _step(board, "forget", period, "repeatable")
    while not await count_teams(board, period):
        pass


async def are_totals_right(board: BoardKeys, period: str) -> bool:
    """False only if one is surely wrong."""
    is_wrong, cursor = False, [b"", b"", b""]
    while not is_wrong and cursor[0] != ALL_COUNTED:
        is_wrong, *cursor = await _step(board, "check", period, "read", *cursor)
    return not is_wrong


def _step(
    board: BoardKeys, operation: str, period: str, effect: Effect, *arguments: bytes
) -> Awaitable[Any]:
    *_, parts = board.period(period)
    return board.run(TOTALS, operation, [parts], (BATCH, *arguments), effect)
