"""One ranking's order: as the index counts it now, or as the worker last computed it."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from rankboard.model.board.settings import Settings
from rankboard.model.rules.keep import StoredEntry
from rankboard.model.rules.keys import END, WORD, rank_bound
from rankboard.model.rules.ranks import Row
from rankboard.model.time.instants import FOREVER
from rankboard.stores.cosmos import promises
from rankboard.stores.cosmos.catalog import CosmosCatalog
from rankboard.stores.cosmos.container import Container, parse
from rankboard.stores.cosmos.layout import BoardState, Cache, PlayerDocument, ranking_name
from rankboard.stores.cosmos.tree import Tree
from rankboard.stores.cosmos.worker import prefix_of
from rankboard.stores.messages import Ranking
from rankboard.stores.questions import Answer, Count, Found, Lookup, Question

# Up to this many tied players are counted by listing their keys, rather than by a COUNT query.
_LISTED_TIES = 10


async def fetch_players(
    container: Container, partition: str, players: Sequence[bytes]
) -> list[PlayerDocument]:
    """Return each player's document, or a blank document for a player who has none."""
    return await container.fetch_each([PlayerDocument.blank(partition, it) for it in players])


class Counted:
    """An exact and current `Order`, for one call. Each query is a range of an indexed property."""

    as_of: int | None = None
    ranges: dict[bytes, tuple[int, int]] | None = None
    # The worker's counts of members and attempts. It is set only if inexact counts are acceptable.
    tally: Cache | None = None

    def __init__(
        self, catalog: CosmosCatalog, board: BoardState, settings: Settings, ranking: Ranking
    ) -> None:
        self.settings = settings
        self.total = 0
        self._catalog = catalog
        self._container = catalog.container
        self._board = board
        # No document has the tag "none", so a period that has no tag reads as empty.
        self._tag = board.tags.get(ranking.period, "none")
        self.name = ranking_name(self._tag, ranking.scope)
        self._index = board.index(self.name)
        self._counts = {b"": 0}
        self.documents: dict[bytes, PlayerDocument] = {}
        # For each player read from this ranking: their current key, name, metadata and segments.
        self._met: dict[bytes, tuple[bytes, str | None, bytes | None, bytes]] = {}

    async def answer(self, question: Question) -> Answer:
        if isinstance(question, Lookup) and not question.ranked:
            return Answer(0, [Row(key, 0, 0) for key in await self.meet(question.players)])
        self.total = await self.count(END)
        if isinstance(question, Count):
            await self.prepare(question.bounds)
        return replace(await question.answer(self), as_of=self.as_of, ranges=self.ranges)

    async def meet(self, players: Sequence[bytes]) -> list[bytes]:
        """Fetch the players, and return the current sort keys of those who are in this ranking."""
        if new := [player for player in players if player not in self.documents]:
            fetched = await fetch_players(self._container, self._board.incarnation, new)
            self.documents.update(zip(new, fetched, strict=True))
        keys = []
        for player in players:
            if self.name in (document := self.documents[player]).rankings():
                held = document.entries[self._tag]
                keys.append(held.head + player)
                self._met[player] = keys[-1], document.name, held.metadata, held.segments
        return keys

    async def count(self, bound: bytes) -> int:
        """Return how many keys sort before `bound`.

        Counting continues from the nearest lower bound already counted, so bounds that are asked
        for in order scan each key only once.
        """
        if bound not in self._counts:
            low = max(known for known in self._counts if known < bound)
            self._counts[bound] = self._counts[low] + await self._between(low, bound)
        return self._counts[bound]

    async def _between(self, low: bytes, high: bytes) -> int:
        if low == high[: self.settings.score_size]:
            tied = await self._bare_keys(low, high, _LISTED_TIES + 1)
            if len(tied) <= _LISTED_TIES:
                return len(tied)
        return await self._container.add_up(self._index, "COUNT(1)", low.hex(), high.hex())

    async def prepare(self, bounds: Iterable[bytes]) -> None:
        """Count the keys before each of many bounds, and cache the counts.

        Where a range has no more keys than bounds, one query that lists the keys settles them all.
        """
        pending = [sorted(set(bounds))]
        while pending:
            some = pending.pop()
            if len(some) < 5:
                continue
            low, high = await self.count(some[0]), await self.count(some[-1])
            if high - low <= len(some):
                keys = await self._bare_keys(some[0], some[-1], high - low)
                self._counts |= {bound: low + bisect_left(keys, bound) for bound in some}
            else:
                pending += some[: len(some) // 2 + 1], some[len(some) // 2 :]

    async def prepare_to_rank(self, keys: Sequence[bytes], old: Sequence[bytes] = ()) -> None:
        bounds = sorted({*keys, *(rank_bound(self.settings, key) for key in (*keys, *old))})
        await self.prepare(bounds)
        for bound in bounds:
            await self.count(bound)

    async def rank_of(self, key: bytes) -> int:
        return await self.count(rank_bound(self.settings, key)) + 1

    async def find(self, players: Sequence[bytes]) -> list[Found]:
        keys = await self.meet(players)
        await self.prepare_to_rank(keys)
        return [(key, await self.count(key)) for key in keys]

    async def keys(self, start: int, stop: int, own: Found | None = None) -> list[bytes]:
        """Return the keys at the positions from `start` up to `stop`.

        A query cannot start at a position, so this starts from a bound that has been counted.
        """
        if own:
            key, position = own
            # A player who moved between two of these queries must not be listed twice.
            seen = {self._player(key)}
            above = await self._listed(b"", key, position - start, seen, backwards=True)
            return [
                *above,
                key,
                *await self._listed(key + b"\0", END, stop - position - 1, seen),
            ]
        counted = sorted((count, bound) for bound, count in self._counts.items())
        before, low = max(each for each in counted if each[0] <= start)
        upto, high = next((each for each in counted if each[0] >= stop), (0, END))
        if before < start and upto == stop and stop - start == 1:
            return await self._listed(b"", high, 1, set(), backwards=True)
        if start - before > promises.DEEPEST:
            raise promises.refusal("deep")
        if skipped := await self._bare_keys(low, END, start - before):
            low = skipped[-1] + b"\0"
        return await self._listed(low, high, stop - start, set())

    async def leading(self, count: int) -> list[bytes]:
        return await self._bare_keys(b"", END, count)

    async def rank(self, key: bytes, position: int) -> int:
        if self.settings.ties == "ordinal" or not position:
            return position + 1
        return min(position + 1, await self.rank_of(key))

    async def details(self, rows: list[Row]) -> list[Row]:
        """Add details to the rows, leaving out players since banned, removed or erased."""
        players = [self._player(row.key) for row in rows]
        await self.meet([player for player in players if player not in self._met])
        shown = []
        for row, player in zip(rows, players, strict=True):
            if player in self._met:
                key, name, metadata, segments = self._met[player]
                # If the key has changed, the stored metadata belongs to a newer score, so leave it
                # out.
                metadata = metadata if key == row.key else None
                shown.append(Row(row.key, row.position, row.rank, name, metadata, segments))
        return shown

    async def counters(self) -> list[int]:
        board, container = self._board, self._container
        version = await self._catalog.version(board)
        if self.tally:
            return [version, self.tally.members, board.attempts + self.tally.attempts]
        where, index = f"{board.index('member').path} = true", board.index("attempts")
        members = sum(await container.having(board.incarnation, "VALUE COUNT(1)", where))
        attempts = await container.add_up(index, f"SUM({index.path})", 1, FOREVER)
        return [version, members, board.attempts + attempts]

    async def _listed(
        self, low: bytes, high: bytes, limit: int, seen: set[bytes], backwards: bool = False
    ) -> list[bytes]:
        """Return a range's first keys (last if `backwards`), best first, caching their details."""
        fields = f"{self._index.path} AS sorted, c.name, c.entries.{self._tag} AS held"
        keys = []
        for row in await self._container.span(
            self._index, fields, low.hex(), high.hex(), limit, backwards
        ):
            key, held = bytes.fromhex(row["sorted"]), parse(row["held"], StoredEntry)
            if (player := self._player(key)) not in seen:
                self._met[player] = key, row.get("name"), held.metadata, held.segments
                seen.add(player)
                keys.append(key)
        return sorted(keys)

    async def _bare_keys(self, low: bytes, high: bytes, limit: int) -> list[bytes]:
        index = self._index
        found = await self._container.span(
            index, f"VALUE {index.path}", low.hex(), high.hex(), limit
        )
        return list(map(bytes.fromhex, found))

    def _player(self, key: bytes) -> bytes:
        return key[self.settings.score_size + WORD :]


class Cached(Counted):
    """An `Order` with keys and counts from the worker's tree, and details from player documents."""

    async def start(self, tree: Tree, cache: Cache, live: Counted) -> None:
        self.as_of, self._moved, self.documents = cache.as_of, cache.moved, live.documents
        self.tally = live.tally
        self._tree, self._prefix = tree, prefix_of(self.name)
        self._first = await tree.count(self._prefix)

    async def knows(self, player: bytes) -> bool:
        """Whether the worker has seen the player's latest score."""
        keys = await self.meet([player])
        return not keys or await self.count(keys[0] + b"\0") > await self.count(keys[0])

    async def count(self, bound: bytes) -> int:
        return await self._tree.count(self._prefix + bound) - self._first

    async def prepare_to_rank(self, keys: Sequence[bytes], old: Sequence[bytes] = ()) -> None:
        pass

    async def prepare(self, bounds: Iterable[bytes]) -> None:
        pass

    async def keys(self, start: int, stop: int, own: Found | None = None) -> list[bytes]:
        start, stop = self._first + max(0, start), self._first + min(stop, self.total)
        return [item[len(self._prefix) :] for item in await self._tree.slice(start, stop)]


class Bucketed(Cached):
    """An `Order` that estimates ranks without reading a tree leaf, and lists neighbours live."""

    async def knows(self, player: bytes) -> bool:
        return not await self.meet([player]) or self.documents[player].moved <= self._moved

    async def count(self, bound: bytes) -> int:
        return (await self._tree.estimate(self._prefix + bound)).likely - self._first

    async def keys(self, start: int, stop: int, own: Found | None = None) -> list[bytes]:
        return await Counted.keys(self, start, stop, own)

    async def rank(self, key: bytes, position: int) -> int:
        return await self._bounded(key, await super().rank(key, position))

    async def details(self, rows: list[Row]) -> list[Row]:
        rows = await super().details(rows)
        return [replace(row, rank=await self._bounded(row.key, row.rank)) for row in rows]

    async def _bounded(self, key: bytes, rank: int) -> int:
        """Clamp `rank` to the range that is possible for `key`, and record that in `ranges`."""
        estimate = await self._tree.estimate(self._prefix + rank_bound(self.settings, key))
        best, worst = estimate.least - self._first + 1, estimate.most - self._first + 1
        self.ranges = self.ranges or {}
        self.ranges[key] = best, worst
        return min(max(rank, best), worst)
