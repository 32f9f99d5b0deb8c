"""Members and their names, as the contract's `Members`, and checking the index of names."""

from collections.abc import Awaitable, Sequence
from typing import Any

from rankboard.model.names import key_of
from rankboard.model.players import Player
from rankboard.stores.contract import Filed
from rankboard.stores.valkey.layout import BoardKeys
from rankboard.stores.valkey.link import Argument
from rankboard.stores.valkey.records import unpack_player
from rankboard.stores.valkey.scripts import BOARD, NAMES, Effect

_PER_STEP = 500


async def members(board: BoardKeys, players: Sequence[bytes]) -> list[Player]:
    found = await _run(board, "members", players)
    return [Player(bool(joined), kinds, unpack_player(record)) for joined, kinds, record in found]


async def names(board: BoardKeys, after: bytes, before: bytes, limit: int) -> Filed:
    fence, found = await _run(board, "find", (after, before, limit))
    return Filed(found, fence is None)


async def file_names(board: BoardKeys) -> bool:
    (fence,) = await board.run(BOARD, "HMGET", [board.root], [b"unfiled"])
    if fence is None:
        return True
    cursor, found = await board.run(BOARD, "HSCAN", [board.players], (fence, b"COUNT", _PER_STEP))
    await _missing(board, found, mend=True)
    await _run(board, "fence", (fence, cursor), "repeatable")
    return bool(cursor == b"0")


async def count_faults(board: BoardKeys, *, mend: bool) -> int:
    records = board.scan(BOARD, "HSCAN", [board.players], count=_PER_STEP)
    faults = sum([await _missing(board, found, mend=mend) async for (found,) in records])
    strays = board.scan(NAMES, "mend " * mend + "stray", _keys(board), _effect(mend), _PER_STEP)
    return faults + sum([count async for (count,) in strays])


async def _missing(board: BoardKeys, scanned: list[bytes], *, mend: bool) -> int:
    named: list[bytes] = []
    for player, record in zip(scanned[::2], scanned[1::2], strict=True):
        if (name := unpack_player(record).name) and (key := key_of(name)):
            named += player, name.encode(), key
    return await _run(board, "mend " * mend + "missing", named, _effect(mend)) if named else 0


def _effect(mend: bool) -> Effect:
    return "repeatable" if mend else "read"


def _keys(board: BoardKeys) -> list[bytes]:
    return [board.players, board.filed, board.banned, board.all_time]


def _run(
    board: BoardKeys, operation: str, arguments: Sequence[Argument], effect: Effect = "read"
) -> Awaitable[Any]:
    return board.run(NAMES, operation, _keys(board), arguments, effect)
