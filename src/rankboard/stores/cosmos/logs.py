"""Reading the logs of many players at once, for a dump or an audit."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from rankboard.stores.cosmos import indexes
from rankboard.stores.cosmos.container import Container, parse
from rankboard.stores.cosmos.layout import LogDocument, PlayerDocument

K = TypeVar("K")

_SCAN_PAGE = 500


def extend(ends: dict[K, tuple[bytes, bytes]], whose: K, key: bytes) -> None:
    """Update the first and last key of a log in `ends`. Each log's keys must arrive in order."""
    ends[whose] = ends.get(whose, (key,))[0], key


async def scan(
    container: Container,
    players: Sequence[PlayerDocument],
    take: Callable[[list[LogDocument]], None],
) -> list[PlayerDocument]:
    """Pass `take` the log records of `players`, whose document ids must be consecutive.

    Only records within each document's `log_ends` are passed. Returns the current documents of the
    players whose logs were edited meanwhile, since their records may have been passed wrongly.
    """
    logged = {player.id: player for player in players if player.log_ends}
    if not logged:
        return []
    partition, ids = players[0].pk, list(logged)
    index, low, high = indexes.own(partition, "log"), ids[0], f"{ids[-1]}g"
    while found := await container.span(index, "*", low, high, _SCAN_PAGE):
        documents = parse(found, list[LogDocument])
        low = indexes.after(documents[-1].filed)
        take([it for it in documents if it.owner in logged and logged[it.owner].holds(it)])
    now = await container.fetch_each([PlayerDocument(id=it, pk=partition) for it in ids])
    return [it for it in now if it.log_edits != logged[it.id].log_edits]
