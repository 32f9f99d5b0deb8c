"""A board's ledger, as ledger.lua lays it out."""

from collections.abc import Sequence
from itertools import chain

from rankboard.model.ledger import Row, Swap
from rankboard.stores.valkey.layout import BoardKeys
from rankboard.stores.valkey.scripts import BOARD, ROWS


async def rows(board: BoardKeys, after: bytes, before: bytes, limit: int) -> list[Row]:
    span = b"(%b\1" % after, b"(" + before, b"BYLEX", b"LIMIT", 0, limit
    return [
        it.partition(b"\0")[::2] for it in await board.run(BOARD, "ZRANGE", [board.ledger], span)
    ]


async def values(board: BoardKeys, keys: Sequence[bytes]) -> list[bytes]:
    return list(await board.run(ROWS, "values", [board.ledger], keys))


async def swap(board: BoardKeys, swaps: Sequence[Swap]) -> bool:
    return bool(await board.run(ROWS, "swap", [board.ledger], [*chain(*swaps)], "once"))


async def drop(board: BoardKeys, keys: Sequence[bytes]) -> None:
    await board.run(ROWS, "drop", [board.ledger], keys, "repeatable")
