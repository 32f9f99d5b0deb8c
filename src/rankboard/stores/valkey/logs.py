"""Reading a board's log, as the contract's `Logs`."""

from rankboard.model.log import Record
from rankboard.model.review import Queue
from rankboard.stores.valkey.layout import BoardKeys
from rankboard.stores.valkey.link import Argument
from rankboard.stores.valkey.records import unpack_record
from rankboard.stores.valkey.scripts import HISTORY


async def of_player(
    board: BoardKeys, player: bytes, after: bytes, limit: int, *, backwards: bool = False
) -> list[Record]:
    return await _read(board, "before" if backwards else "after", player, after, limit)


async def of_all(
    board: BoardKeys, after: bytes, limit: int, queue: Queue | None = None
) -> list[Record]:
    if queue is None:
        return await _read(board, "every", after, limit)
    return await _read(board, "queue", after, limit, queue)


async def awaits_review(board: BoardKeys, period: str) -> bool:
    return bool(await board.run(HISTORY, "awaits", [board.history], [period]))


async def _read(board: BoardKeys, operation: str, *arguments: Argument) -> list[Record]:
    return list(map(unpack_record, await board.run(HISTORY, operation, [board.history], arguments)))
