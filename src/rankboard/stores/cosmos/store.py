"""The store contract, on Cosmos DB."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count

from rankboard.model.errors import StoreError
from rankboard.model.instants import SECOND, Clock, system_clock
from rankboard.model.settings import Settings
from rankboard.stores.contract import (
    Amended,
    Amendment,
    Applied,
    Audit,
    BoardRecord,
    Counts,
    Neighbourhood,
    Overview,
    Ranking,
    Receipt,
    Row,
    Window,
    Write,
)
from rankboard.stores.cosmos import moderation, transfer, upkeep
from rankboard.stores.cosmos.async_link import AsyncLink
from rankboard.stores.cosmos.catalog import Catalog
from rankboard.stores.cosmos.container import Container
from rankboard.stores.cosmos.layout import Head
from rankboard.stores.cosmos.link import BlockingLink, Link
from rankboard.stores.cosmos.reads import BucketReader, Readers
from rankboard.stores.cosmos.url import parse_url
from rankboard.stores.cosmos.worker import Ranks
from rankboard.stores.cosmos.writes import Writer, find_parts, whole_receipt
from rankboard.stores.transfer import Contents, Sink

POLL_SECONDS = 0.5
# A write stamped by a slow clock moves no version, so viewers read again this often anyway.
_POLLS_PER_BACKSTOP = 20


class CosmosStore:
    def __init__(
        self, url: str, clock: Clock | None, *, blocking: bool, credential: object = None
    ) -> None:
        address = parse_url(url, credential)
        self._link: Link = BlockingLink(address) if blocking else AsyncLink(address)
        self._clock = clock or system_clock
        self._container = Container(address, self._link)
        self._catalog = Catalog(self._container, self._clock, address.settle_seconds * SECOND)
        self._ranks = Ranks(self._catalog)

    async def open(self) -> None:
        await self._container.open()

    async def close(self) -> None:
        await self._link.close()

    async def pause(self) -> None:
        await self._link.sleep(0)

    async def warnings(self) -> list[str]:
        account, found = await self._container.account(), []
        if len(account.WritableLocations) > 1:
            found.append("the account has several write regions, which can overwrite each other")
        level = (account.ConsistencyPolicy or {}).get("defaultConsistencyLevel")
        if level in ("Eventual", "ConsistentPrefix"):
            found.append(f"at {level} consistency a read may miss its own write; choose Session")
        return found

    async def create(self, board: BoardRecord, due: int | None) -> BoardRecord:
        return await self._catalog.create(board, due)

    async def get(self, name: str) -> BoardRecord | None:
        head = await self._container.fetch(Head.blank(name))
        return head.record() if head.board else None

    async def boards(self, after: str, limit: int) -> list[BoardRecord]:
        return [head.record() for head in await self._catalog.named_after(after, limit)]

    async def update(self, board: BoardRecord, settings: Settings, due: int | None) -> None:
        await self._catalog.update(board, settings, due)

    async def delete(self, board: BoardRecord) -> None:
        await self._catalog.edit(board, self._catalog.bury)

    async def lookup(
        self, ranking: Ranking, players: Sequence[bytes]
    ) -> tuple[int, list[Row | None]]:
        readers = await self._readers(ranking)
        found = await readers.live.players(players)
        reader = await readers.to_rank(found)
        return await reader.lookup(found)

    async def window(
        self,
        ranking: Ranking,
        limit: int,
        *,
        offset: int = 0,
        after: bytes = b"",
        first: bytes = b"",
        stop: bytes | None = None,
    ) -> Window:
        readers = await self._readers(ranking)
        reader = await readers.to_list()
        return await reader.window(limit, offset, after, first, stop)

    async def around(
        self, ranking: Ranking, player: bytes, reach: int, fill: bool
    ) -> Neighbourhood | None:
        readers = await self._readers(ranking)
        found = await readers.live.players([player])
        own = readers.live.listed(found[0])
        if own is None:
            return None
        reader = await readers.to_rank(found)
        return await reader.around(own, reach, fill)

    async def count(self, ranking: Ranking, bounds: Sequence[bytes]) -> Counts:
        readers = await self._readers(ranking)
        reader = await readers.to_list()
        return await reader.count(bounds)

    async def rank_of(self, ranking: Ranking, score: bytes) -> tuple[int, int, int]:
        readers = await self._readers(ranking)
        reader = await readers.to_rank()
        return await reader.rank_of(score)

    async def cutoff(self, ranking: Ranking, millionths: int) -> tuple[int, bytes | None]:
        readers = await self._readers(ranking)
        reader = await readers.to_list()
        return await reader.cutoff(millionths)

    async def overview(
        self, ranking: Ranking, top: int, player: bytes | None, reach: int
    ) -> Overview:
        readers = await self._readers(ranking)
        board, add_up = readers.head.live, self._container.add_up
        version = await self._catalog.version(board)
        members = await add_up(board.incarnation, "COUNT(1)", "c.member = true")
        attempts = await add_up(board.incarnation, "SUM(c.attempts)", "c.attempts > 0")
        found = await readers.live.players([player] if player else [])
        own = readers.live.listed(found[0]) if found else None
        reader = await readers.to_rank(found)
        near = (await reader.around(own, reach, False)).rows if own else []
        if isinstance(reader, BucketReader):
            reader = await readers.to_list()
        best = await reader.window(top, 0, b"", b"", None)
        return Overview(
            version, members, True, board.attempts + attempts, best.total, best.rows, near
        )

    async def periods(self, board: BoardRecord) -> list[str]:
        return list((await self._catalog.head(board)).live.tags)

    async def bans(self, board: BoardRecord, after: bytes, limit: int) -> list[bytes]:
        await self._catalog.head(board)
        select, where = f"TOP {limit} VALUE c.ban", "c.ban > @after"
        query = self._container.query(board.incarnation, select, where, "c.ban", after=after.hex())
        return [bytes.fromhex(player) for player in await query]

    async def settled(self, instant: int) -> bool:
        return self._clock() >= instant + self._catalog.settle

    async def listen(self, name: str, changed: Callable[[], None]) -> None:
        seen: list[object] = [None, None]
        for polls in count():
            state = None
            with suppress(StoreError):
                head = await self._container.fetch(Head.blank(name))
                state = head.etag, head.board and await self._catalog.version(head.board)
            # Once more after a change, for a write that was stamped before it and landed after.
            if seen != [state, state] or polls % _POLLS_PER_BACKSTOP == 0:
                changed()
            seen = [seen[1], state]
            await self._link.sleep(POLL_SECONDS)

    async def write(self, board: BoardRecord, write: Write) -> list[Applied] | Receipt:
        return await Writer(self._catalog, board, write).write()

    async def receipt(self, board: BoardRecord, key: bytes) -> Receipt | None:
        await self._catalog.head(board)
        now = self._clock()
        return whole_receipt(await find_parts(self._container, board.incarnation, key, now))

    async def amend(self, board: BoardRecord, amendment: Amendment) -> Amended:
        return await moderation.amend(self._catalog, board, amendment)

    async def ban(
        self, board: BoardRecord, player: bytes, banned: bool, first: Sequence[str]
    ) -> bool:
        return await moderation.ban(self._catalog, board, player, banned)

    async def erase(self, player: bytes) -> int:
        return await moderation.erase(self._catalog, self._ranks, player)

    async def due(self, now: int, limit: int) -> list[BoardRecord]:
        heads = await self._catalog.select(limit, "c.due <= @now", "c.due", now=now)
        return [head.record() for head in heads]

    async def discard(self, board: BoardRecord, periods: Sequence[str], due: int | None) -> None:
        await self._catalog.discard(board, periods, due)

    async def sweep(self) -> bool:
        return await upkeep.sweep(self._catalog)

    async def refresh(self, unless_since: int | None) -> int:
        return await self._ranks.refresh_all(unless_since)

    async def audit(self, board: BoardRecord) -> Audit:
        return await upkeep.audit(self._catalog, board)

    async def rebuild(self, board: BoardRecord) -> None:
        await upkeep.rebuild(self._catalog, board)

    async def audit_storage(self) -> list[str]:
        return []

    async def dump(self, board: BoardRecord, sink: Sink, period: str | None = None) -> None:
        await transfer.dump(self._catalog, board, sink, period)

    async def load(
        self,
        board: BoardRecord,
        due: int | None,
        contents: Contents,
        replacing: tuple[BoardRecord, int] | None = None,
    ) -> None:
        await transfer.load(self._catalog, board, due, contents, replacing)

    async def _readers(self, ranking: Ranking) -> Readers:
        head = await self._catalog.head(ranking.board)
        return Readers(self._container, self._ranks, ranking, head)
