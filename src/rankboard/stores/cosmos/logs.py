"""Reading one board's logs. Each query seeks one indexed property of a `LogDocument`."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from rankboard.model.log import Record
from rankboard.model.review import Queue
from rankboard.stores.cosmos import indexes
from rankboard.stores.cosmos.container import Container, parse
from rankboard.stores.cosmos.indexes import FIRST, LAST, Index
from rankboard.stores.cosmos.layout import LogDocument, PlayerDocument

K = TypeVar("K")

_SCAN_PAGE = 500


def extend(ends: dict[K, tuple[bytes, bytes]], whose: K, key: bytes) -> None:
    """Keep the first and the last key of each log, given its keys in order."""
    ends[whose] = ends.get(whose, (key,))[0], key


class Logs:
    def __init__(self, container: Container, partition: str) -> None:
        self._container = container
        self._partition = partition
        self._by_player = indexes.own(partition, "log")

    async def read(
        self, player: PlayerDocument, after: bytes, limit: int, backwards: bool = False
    ) -> list[Record]:
        """Without what they have erased, or have added since their document was read."""
        if not player.log_ends:
            return []
        low, high = player.erased, player.log_ends[1] + b"\0"
        low, high = (low, min(high, after or high)) if backwards else (max(low, after), high)
        bounds = indexes.after(player.filed(low)), player.filed(high)
        return await self._records(self._by_player, *bounds, limit, backwards)

    async def following(self, after: bytes, limit: int, queue: Queue | None) -> list[Record]:
        index = indexes.own(self._partition, "record" if queue is None else "pending")
        # A key in hex follows its queue's name, and no name starts with a hex digit.
        start = queue or ""
        return await self._records(index, indexes.after(start + after.hex()), f"{start}g", limit)

    async def has_pending(self) -> bool:
        return bool(await self._records(indexes.own(self._partition, "pending"), FIRST, LAST, 1))

    async def count_pending(self, name: str, most: int) -> int:
        """How many attempts wait in a period's or a quota's list, up to `most`."""
        select, where = f"TOP {most} c.id", "ARRAY_CONTAINS(c.periods, @period)"
        return len(await self._container.having(self._partition, select, where, period=name))

    async def erased(self, player_id: str, limit: int) -> list[str]:
        """The ids of some records that an erasure has left to be deleted."""
        player = await self._container.fetch(PlayerDocument(id=player_id, pk=self._partition))
        low, high = player.filed(b""), player.filed(player.erased + b"\0")
        return await self._container.span(self._by_player, "VALUE c.id", low, high, limit)

    async def scan(
        self, players: Sequence[PlayerDocument], take: Callable[[list[LogDocument]], None]
    ) -> list[PlayerDocument]:
        """Give `take` the logs of players who are next to each other by id, as `read` would.

        Returns, as they are now, those whose logs were edited meanwhile and so may be given wrong.
        """
        logged = {player.id: player for player in players if player.log_ends}
        if not logged:
            return []
        container, ids = self._container, list(logged)
        low, high = ids[0], f"{ids[-1]}g"
        while found := await container.span(self._by_player, "*", low, high, _SCAN_PAGE):
            documents = parse(found, list[LogDocument])
            low = indexes.after(documents[-1].filed)
            take([it for it in documents if it.owner in logged and logged[it.owner].holds(it)])
        now = await container.fetch_each([PlayerDocument(id=it, pk=self._partition) for it in ids])
        return [it for it in now if it.log_edits != logged[it.id].log_edits]

    async def _records(
        self, index: Index, low: str, high: str, limit: int, backwards: bool = False
    ) -> list[Record]:
        found = await self._container.span(index, "VALUE c.record", low, high, limit, backwards)
        return [LogDocument.decode(packed) for packed in parse(found, list[bytes])]
