"""Running read.lua on a ranking, and turning its replies into rows."""

from itertools import count
from typing import Any

from rankboard.model import ranks
from rankboard.model.keys import WORD
from rankboard.model.settings import Settings
from rankboard.stores.contract import BoardChanged, Ranking, Row
from rankboard.stores.valkey import plain
from rankboard.stores.valkey.layout import Argument, Board
from rankboard.stores.valkey.records import unpack_entry, unpack_player
from rankboard.stores.valkey.scripts import READ


async def read(board: Board, ranking: Ranking, operation: str, *arguments: Argument) -> Any:
    if board.settings.sorted_set is not None:
        return await plain.read(board, operation, arguments)
    keys = (board.head, board.players, *board.period(ranking.period))
    opening = board.guard, board.shape, operation, ranking.scope
    reply = await board.router.evaluate(READ, keys, opening + arguments)
    if reply is None:
        raise BoardChanged
    return reply


def rows(settings: Settings, reply: list[Any]) -> list[Row]:
    position, rank, keys, *extras = reply
    numbers = ranks.number(settings, keys, position, rank)
    if not extras:
        return list(map(Row, keys, count(position), numbers))
    head_size = settings.score_size + WORD
    found = []
    for key, place, number, record, entry in zip(keys, count(position), numbers, *extras):
        # Only a damaged index has a key without an entry, and `check` is what reports that.
        held, name = unpack_entry(entry or key[:head_size], head_size), unpack_player(record).name
        found.append(Row(key, place, number, name, held.metadata, held.segments))
    return found
