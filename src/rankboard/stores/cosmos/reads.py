"""The contract's reads, under each of the three ways to rank."""

from collections.abc import Sequence
from itertools import accumulate

from msgspec.structs import replace

from rankboard.model import ranks
from rankboard.model.keys import WORD, past
from rankboard.stores.contract import Counts, Neighbourhood, Ranking, Row, Window
from rankboard.stores.cosmos.container import Container
from rankboard.stores.cosmos.layout import Head, Player
from rankboard.stores.cosmos.orders import END, Computed, Counted, Listed, rank_bound
from rankboard.stores.cosmos.worker import Ranks, prefix_of


class CountReader:
    """A rank is a COUNT of the better keys, and rows are TOP queries from a key."""

    def __init__(self, ranking: Ranking, live: Counted) -> None:
        self._ranking = ranking
        self._settings = ranking.board.settings
        self._size = self._settings.score_size
        self._live = live

    async def before(self, bound: bytes) -> int:
        return await self._live.count(bound)

    async def lookup(self, players: Sequence[Player]) -> tuple[int, list[Row | None]]:
        found = [self._live.listed(player) for player in players]
        await self._prepare([each[0] for each in found if each])
        rows = [each and await self._row(each) for each in found]
        return await self.before(END), rows

    async def window(
        self, limit: int, offset: int, after: bytes, first: bytes, stop: bytes | None
    ) -> Window:
        stop = END if stop is None else stop
        total, skipped, end = [await self.before(bound) for bound in (END, first, stop)]
        low = after + b"\0" if after else b""
        start = max(skipped + offset, await self.before(low))
        if start >= end or not limit:
            return Window(total, [], end, skipped)
        rows = await self._page(start, min(limit, end - start), end, low, first, offset, stop)
        return Window(total, rows, end, skipped)

    async def around(self, own: Listed, reach: int, fill: bool) -> Neighbourhood:
        key, live = own[0], self._live
        above = await live.rows(b"", key, reach, last=True)
        below = await live.rows(key + b"\0", END, 2 * reach - len(above) if fill else reach)
        if fill and len(below) < reach == len(above):
            above = await live.rows(b"", key, 2 * reach - len(below), last=True)
        # A player who moved between two of those queries must not be listed twice.
        above = [row for row in above if self._player(row[0]) != self._player(key)]
        seen = {self._player(row[0]) for row in (*above, own)}
        below = [row for row in below if self._player(row[0]) not in seen]
        start = max(0, await self.before(key) - len(above))
        rows = await self._numbered([*above, own, *below], start)
        total = max(await self.before(END), start + len(rows))
        return Neighbourhood(total, rows, len(above), await self._worse(key))

    async def count(self, bounds: Sequence[bytes]) -> Counts:
        await self._live.prepare(bounds)
        before = [await self.before(bound) for bound in bounds]
        best = await self._live.rows(b"", END, 1)
        worst = await self._live.rows(b"", END, 1, last=True)
        # A write between two counts must not leave a bucket with fewer than none.
        before = list(accumulate(before, max)) if list(bounds) == sorted(bounds) else before
        total = max([await self.before(END), *before])
        return Counts(total, before, (best[0][0], worst[0][0]) if best and worst else None)

    async def rank_of(self, score: bytes) -> tuple[int, int, int]:
        rank = await self.before(self._rank_bound(past(score))) + 1
        return await self.before(END), rank, await self._worse(score)

    async def cutoff(self, millionths: int) -> tuple[int, bytes | None]:
        total = await self.before(END)
        fitting = total * millionths // ranks.MILLION
        bound = END
        if fitting < total and (first_out := await self._key_at(fitting)):
            bound = first_out[: self._size]
        return total, await self._key_before(bound) or await self._key_at(0)

    async def _page(
        self, start: int, limit: int, end: int, low: bytes, first: bytes, offset: int, stop: bytes
    ) -> list[Row]:
        low = max(low, await self._live.skip(first, offset))
        return await self._numbered(await self._live.rows(low, stop, limit), start)

    async def _key_at(self, position: int) -> bytes | None:
        found = await self._live.rows(await self._live.skip(b"", position), END, 1)
        return found[0][0] if found else None

    async def _key_before(self, bound: bytes) -> bytes | None:
        found = await self._live.rows(b"", bound, 1, last=True)
        return found[0][0] if found else None

    async def _prepare(self, keys: list[bytes]) -> None:
        await self._live.prepare([*keys, *map(self._rank_bound, keys)])

    async def _row(self, listed: Listed) -> Row:
        return (await self._numbered([listed], await self.before(listed[0])))[0]

    async def _numbered(self, listed: Sequence[Listed], start: int) -> list[Row]:
        if not listed:
            return []
        keys, rank = [each[0] for each in listed], start + 1
        if start and self._settings.ties != "ordinal":
            rank = min(rank, await self.before(keys[0][: self._size]) + 1)
        numbers = ranks.number(self._settings, keys, start, rank)
        return [Row(each[0], start + n, numbers[n], *each[1:]) for n, each in enumerate(listed)]

    async def _worse(self, key: bytes) -> int:
        return max(0, await self.before(END) - await self.before(past(key[: self._size])))

    def _rank_bound(self, key: bytes) -> bytes:
        return rank_bound(self._settings, key)

    def _player(self, key: bytes) -> bytes:
        return key[self._size + WORD :]


class CachedReader(CountReader):
    """Keys and counts come from the worker's tree, and all else from the players' documents."""

    def __init__(self, ranking: Ranking, live: Counted, computed: Computed, moved: int) -> None:
        super().__init__(ranking, live)
        self._computed = computed
        self._moved = moved

    async def before(self, bound: bytes) -> int:
        assert self._ranking.leeway
        self._ranking.leeway.as_of = self._computed.as_of
        return await self._before(bound)

    async def _before(self, bound: bytes) -> int:
        return await self._computed.count(bound)

    async def knows(self, player: Player) -> bool:
        """Whether the worker has seen the player's latest score."""
        own, count = self._live.listed(player), self._computed.count
        return own is None or await count(own[0] + b"\0") > await count(own[0])

    async def around(self, own: Listed, reach: int, fill: bool) -> Neighbourhood:
        total, position = await self.before(END), await self.before(own[0])
        start, stop = position - reach, position + reach + 1
        if fill:
            start = max(0, min(start, total - (2 * reach + 1)))
            stop = start + 2 * reach + 1
        rows = await self._rows(max(0, start), min(stop, total), own)
        index = [row.position for row in rows].index(position)
        return Neighbourhood(total, rows, index, await self._worse(own[0]))

    async def count(self, bounds: Sequence[bytes]) -> Counts:
        total = await self.before(END)
        best, worst = await self._key_at(0), await self._key_before(END)
        before = [await self.before(bound) for bound in bounds]
        return Counts(total, before, (best, worst) if best and worst else None)

    async def _page(
        self, start: int, limit: int, end: int, low: bytes, first: bytes, offset: int, stop: bytes
    ) -> list[Row]:
        # A page whose players have all left would have no cursor, so it gives way to the next.
        while not (rows := await self._rows(start, min(start + limit, end))) and start < end:
            start += limit
        return rows

    async def _rows(self, start: int, stop: int, own: Listed | None = None) -> list[Row]:
        """Whoever has since been banned, removed or erased is left out."""
        keys = await self._computed.keys(start, stop)
        others = [self._player(key) for key in keys if not own or key != own[0]]
        now = [own, *map(self._live.listed, await self._live.players(others))]
        current = {self._player(each[0]): each for each in now if each}
        rows = []
        for row in await self._numbered([(key, None, None, b"") for key in keys], start):
            if found := current.get(self._player(row.key)):
                key, name, metadata, segments = found
                metadata = metadata if key == row.key else None  # it belongs to a newer score
                rows.append(Row(row.key, row.position, row.rank, name, metadata, segments))
        return rows

    async def _key_at(self, position: int) -> bytes | None:
        inside = 0 <= position < await self.before(END)
        return (await self._computed.keys(position, position + 1))[0] if inside else None

    async def _key_before(self, bound: bytes) -> bytes | None:
        return await self._key_at(await self.before(bound) - 1)

    async def _prepare(self, keys: list[bytes]) -> None:
        pass


class BucketReader(CachedReader):
    """Ranks a player or a score without reading a leaf. Neighbours are the current ones."""

    async def _before(self, bound: bytes) -> int:
        return (await self._computed.estimate(bound)).likely

    async def knows(self, player: Player) -> bool:
        return player.moved <= self._moved or self._live.listed(player) is None

    async def around(self, own: Listed, reach: int, fill: bool) -> Neighbourhood:
        return await CountReader.around(self, own, reach, fill)

    async def rank_of(self, score: bytes) -> tuple[int, int, int]:
        await self._note_range(score, self._rank_bound(past(score)))
        return await super().rank_of(score)

    async def _numbered(self, listed: Sequence[Listed], start: int) -> list[Row]:
        rows = await super()._numbered(listed, start)
        for n, row in enumerate(rows):
            best, worst = await self._note_range(row.key, self._rank_bound(row.key))
            rows[n] = replace(row, rank=min(max(row.rank, best), worst))
        return rows

    async def _note_range(self, name: bytes, bound: bytes) -> tuple[int, int]:
        assert self._ranking.leeway
        least, _, most = await self._computed.estimate(bound)
        self._ranking.leeway.ranges[name] = least + 1, most + 1
        return least + 1, most + 1


class Readers:
    """Picks the reader for one call: of computed ranks if the caller allows and there are some."""

    def __init__(self, container: Container, worker: Ranks, ranking: Ranking, head: Head) -> None:
        self.head = head
        self.live = Counted(container, head.live, ranking.period, ranking.scope)
        self._worker = worker
        self._ranking = ranking

    async def to_list(self) -> CountReader:
        """Buckets hold no entries, so a board that ranks by them lists from the leaves."""
        return await self._pick(CachedReader, ())

    async def to_rank(self, players: Sequence[Player] = ()) -> CountReader:
        """For a score, or for players. One whom the worker has yet to see is counted instead."""
        estimates = self._ranking.board.settings.rank_by == "buckets"
        return await self._pick(BucketReader if estimates else CachedReader, players)

    async def _pick(self, kind: type[CachedReader], players: Sequence[Player]) -> CountReader:
        counting, cache = CountReader(self._ranking, self.live), self.head.cache
        if not self._ranking.leeway or not cache or cache.as_of is None:
            return counting
        tree, prefix = self._worker.tree(self.head), prefix_of(self.live.name)
        computed = Computed(tree, prefix, await tree.count(prefix), cache.as_of)
        reader = kind(self._ranking, self.live, computed, cache.moved)
        for player in players:
            if not await reader.knows(player):
                return counting
        return reader
