"""One ranking's order, as the index counts it now or as the worker last computed it."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import Any

from rankboard.model.keep import Held
from rankboard.model.settings import Settings
from rankboard.stores.cosmos import promises
from rankboard.stores.cosmos.container import Container, parse
from rankboard.stores.cosmos.layout import Board, Player, ranking_name
from rankboard.stores.cosmos.tree import Estimate, Tree

# Past every sort key, whose time never starts with 0xff.
END = b"\xff" * 48
_IDS_PER_QUERY = 250
# A sort key, then the player's name, metadata and segments.
Listed = tuple[bytes, str | None, bytes | None, bytes]


def rank_bound(settings: Settings, key: bytes) -> bytes:
    """A key's rank is one more than the count before this."""
    return key if settings.ties == "ordinal" else key[: settings.score_size]


async def fetch_players(
    container: Container, partition: str, players: Sequence[bytes]
) -> list[Player]:
    """Each one's document, or a blank."""
    blanks = [Player.blank(partition, player) for player in players]
    if len(blanks) == 1:
        return [await container.fetch(blanks[0])]
    found: dict[str, Player] = {}
    for start in range(0, len(blanks), _IDS_PER_QUERY):
        ids = [blank.id for blank in blanks[start : start + _IDS_PER_QUERY]]
        some = await container.query(partition, "*", "ARRAY_CONTAINS(@ids, c.id)", ids=ids)
        found |= {each.id: each for each in parse(some, list[Player])}
    return [found.get(blank.id, blank) for blank in blanks]


class Counted:
    """Exact and current. Every query is a range of one indexed property."""

    def __init__(self, container: Container, board: Board, period: str, scope: bytes) -> None:
        self._container = container
        self._partition = board.incarnation
        # No document has this tag, so a period without one is empty.
        self._tag = board.tags.get(period, "none")
        self.name = ranking_name(self._tag, scope)
        self._key = f"c.sort.{self.name}"
        self._range = f"{self._key} >= @low AND {self._key} < @high"
        self._counts = {b"": 0}

    def listed(self, player: Player) -> Listed | None:
        if self.name not in player.sort:
            return None
        held = player.entries[self._tag]
        return held.head + player.player, player.name, held.metadata, held.segments

    async def players(self, players: Sequence[bytes]) -> list[Player]:
        return await fetch_players(self._container, self._partition, players)

    async def count(self, bound: bytes) -> int:
        if bound not in self._counts:
            self._counts[bound] = await self._container.add_up(
                self._partition, "COUNT(1)", self._range, low="", high=bound.hex()
            )
        return self._counts[bound]

    async def prepare(self, bounds: Iterable[bytes]) -> None:
        """Count many bounds. Where they lie as thick as the keys, one query settles them all."""
        pending = [sorted(set(bounds))]
        while pending:
            some = pending.pop()
            if len(some) < 5:
                continue
            low, high = await self.count(some[0]), await self.count(some[-1])
            if high - low <= len(some):
                keys = await self._keys(some[0], some[-1], high - low)
                self._counts |= {bound: low + bisect_left(keys, bound) for bound in some}
            else:
                pending += some[: len(some) // 2 + 1], some[len(some) // 2 :]

    async def skip(self, first: bytes, offset: int) -> bytes:
        """The bound that lies `offset` keys past another."""
        if offset > promises.DEEPEST:
            raise promises.refusal("deep")
        keys = await self._keys(first, END, offset)
        return keys[-1] + b"\0" if keys else first

    async def rows(
        self, low: bytes, high: bytes, limit: int, *, last: bool = False
    ) -> list[Listed]:
        """The first or the last rows of a range, best first."""
        fields = f"{self._key} AS sorted, c.name, c.entries.{self._tag} AS held"
        listed = []
        for row in await self._top(fields, low, high, limit, "DESC" if last else "ASC"):
            held = parse(row["held"], Held)
            key = bytes.fromhex(row["sorted"])
            listed.append((key, row.get("name"), held.metadata, held.segments))
        return listed[::-1] if last else listed

    async def _keys(self, low: bytes, high: bytes, limit: int) -> list[bytes]:
        found = await self._top(f"VALUE {self._key}", low, high, limit, "ASC")
        return [bytes.fromhex(key) for key in found]

    async def _top(self, fields: str, low: bytes, high: bytes, limit: int, way: str) -> list[Any]:
        if limit <= 0:
            return []
        select, order = f"TOP {limit} {fields}", f"{self._key} {way}"
        return await self._container.query(
            self._partition, select, self._range, order, low=low.hex(), high=high.hex()
        )


class Computed:
    """As the worker last saw it. Each call is a few point reads, or none if it has met them."""

    def __init__(self, tree: Tree, prefix: bytes, start: int, as_of: int) -> None:
        self._tree = tree
        self._prefix = prefix
        self._start = start
        self.as_of = as_of

    async def count(self, bound: bytes) -> int:
        return await self._tree.count(self._prefix + bound) - self._start

    async def estimate(self, bound: bytes) -> Estimate:
        return Estimate(*(n - self._start for n in await self._tree.estimate(self._prefix + bound)))

    async def keys(self, start: int, stop: int) -> list[bytes]:
        """The caller keeps both positions within the ranking."""
        items = await self._tree.slice(self._start + start, self._start + stop)
        return [item[len(self._prefix) :] for item in items]
