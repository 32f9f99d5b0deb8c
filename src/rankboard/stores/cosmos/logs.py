"""Reading one board's logs. Each query seeks one indexed property of a `LogDocument`."""

from collections.abc import Callable, Sequence

from rankboard.model.log import Record
from rankboard.stores.cosmos.container import Container, parse
from rankboard.stores.cosmos.layout import LogDocument, PlayerDocument

_SCAN_PAGE = 500
_FILED = "c.sort.log > @low AND c.sort.log < @high"


class Logs:
    def __init__(self, container: Container, partition: str) -> None:
        self._container = container
        self._partition = partition

    async def read(
        self, player: PlayerDocument, after: bytes, limit: int, backwards: bool = False
    ) -> list[Record]:
        """Without what they have erased, or have added since their document was read."""
        if not player.log_ends:
            return []
        low, high = player.erased, player.log_ends[1] + b"\0"
        low, high = (low, min(high, after or high)) if backwards else (max(low, after), high)
        order = "c.sort.log DESC" if backwards else "c.sort.log"
        bounds = {"low": player.filed(low), "high": player.filed(high)}
        return await self._records(limit, _FILED, order, **bounds)

    async def following(self, after: bytes, limit: int, pending: bool) -> list[Record]:
        if pending:
            where = "c.sort.pending > @after"
            return await self._records(limit, where, "c.sort.pending", after=after.hex())
        where = "c.id > @after AND c.id < 'm'"
        return await self._records(limit, where, "c.id", after=LogDocument.id_of(after))

    async def awaits_review(self, period: str) -> bool:
        return bool(await self._records(1, "ARRAY_CONTAINS(c.periods, @period)", period=period))

    async def erased(self, player_id: str, limit: int) -> list[str]:
        """The ids of some records that an erasure has left to be deleted."""
        player = await self._container.fetch(PlayerDocument(id=player_id, pk=self._partition))
        low, high = player.filed(b""), player.filed(player.erased + b"\0")
        select = f"TOP {limit} VALUE c.id"
        return await self._container.query(self._partition, select, _FILED, low=low, high=high)

    async def scan(
        self, players: Sequence[PlayerDocument], take: Callable[[list[LogDocument]], None]
    ) -> list[PlayerDocument]:
        """Give `take` the logs of players who are next to each other by id, as `read` would.

        Returns, as they are now, those whose logs were edited meanwhile and so may be given wrong.
        """
        logged = {player.id: player for player in players if player.log_ends}
        if not logged:
            return []
        query, partition, ids = self._container.query, self._partition, list(logged)
        low, high = ids[0], f"{ids[-1]}g"
        while found := await query(
            partition, f"TOP {_SCAN_PAGE} *", _FILED, "c.sort.log", low=low, high=high
        ):
            documents = parse(found, list[LogDocument])
            low = documents[-1].sort["log"]
            take([it for it in documents if it.owner in logged and logged[it.owner].holds(it)])
        where = "c.id >= @first AND c.id <= @last"
        now = parse(
            await query(partition, "*", where, first=ids[0], last=ids[-1]), list[PlayerDocument]
        )
        return [it for it in now if it.log_edits != logged.get(it.id, it).log_edits]

    async def _records(
        self, limit: int, where: str, order: str = "", **values: str
    ) -> list[Record]:
        select = f"TOP {limit} VALUE c.record"
        found = await self._container.query(self._partition, select, where, order, **values)
        return [LogDocument.decode(packed) for packed in parse(found, list[bytes])]
