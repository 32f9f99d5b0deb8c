"""The store contract, on Cosmos DB."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count

from rankboard.model.errors import StoreError
from rankboard.model.instants import SECOND, Clock, system_clock
from rankboard.model.transfer import Contents, Sink
from rankboard.stores.contract import (
    Amended,
    Amendment,
    Applied,
    Audit,
    BoardRecord,
    Health,
    Ranking,
    Receipt,
    Unreadable,
    Write,
)
from rankboard.stores.cosmos import audit, moderation, promises, reads, transfer
from rankboard.stores.cosmos.async_link import AsyncLink
from rankboard.stores.cosmos.catalog import CosmosCatalog
from rankboard.stores.cosmos.container import Container
from rankboard.stores.cosmos.jobs import CosmosJobs
from rankboard.stores.cosmos.layout import Card
from rankboard.stores.cosmos.link import BlockingLink, Link
from rankboard.stores.cosmos.url import parse_url
from rankboard.stores.cosmos.worker import Ranks
from rankboard.stores.cosmos.writes import Writer, find_parts, whole_receipt
from rankboard.stores.questions import Answer, Question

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
        self.catalog = CosmosCatalog(self._container, self._clock, address.settle_seconds * SECOND)
        self.jobs = CosmosJobs(self.catalog)
        self._ranks = Ranks(self.catalog)

    def board(self, record: BoardRecord) -> "CosmosBoard":
        return CosmosBoard(self.catalog, self._ranks, record)

    async def open(self) -> None:
        await self._container.open()

    async def close(self) -> None:
        await self._link.close()

    async def health(self, *, thorough: bool) -> Health:
        account, found = await self._container.account(), []
        if len(account.WritableLocations) > 1:
            found.append("the account has several write regions, which can overwrite each other")
        level = (account.ConsistencyPolicy or {}).get("defaultConsistencyLevel")
        if level in ("Eventual", "ConsistentPrefix"):
            found.append(f"at {level} consistency a read may miss its own write; choose Session")
        return Health(found)

    async def erase(self, player: bytes) -> list[bool | Unreadable]:
        return await moderation.erase(self.catalog, self._ranks, player)

    async def refresh(self, unless_since: int | None) -> int:
        return await self._ranks.refresh_all(unless_since)

    async def settled(self, instant: int) -> bool:
        return self._clock() >= instant + self.catalog.settle

    async def listen(self, name: str, changed: Callable[[], None]) -> None:
        seen: list[object] = [None, None]
        for polls in count():
            state = None
            with suppress(StoreError):
                card = await self._container.fetch(Card.blank(name))
                state = card.etag, card.board and await self.catalog.version(card.board)
            # Once more after a change, for a write that was stamped before it and landed after.
            if seen != [state, state] or polls % _POLLS_PER_BACKSTOP == 0:
                changed()
            seen = [seen[1], state]
            await self._link.sleep(POLL_SECONDS)


class CosmosBoard:
    capabilities = promises.CAPABILITIES

    def __init__(self, catalog: CosmosCatalog, ranks: Ranks, record: BoardRecord) -> None:
        self._catalog = catalog
        self._ranks = ranks
        self._record = record

    async def read(self, ranking: Ranking, *questions: Question) -> list[Answer]:
        return await reads.read(self._catalog, self._ranks, self._record, ranking, questions)

    async def periods(self) -> list[str]:
        return list((await self._catalog.card(self._record)).live.tags)

    async def bans(self, after: bytes, limit: int) -> list[bytes]:
        partition = (await self._catalog.card(self._record)).live.incarnation
        select, where = f"TOP {limit} VALUE c.ban", "c.ban > @after"
        query = self._catalog.container.query(partition, select, where, "c.ban", after=after.hex())
        return [bytes.fromhex(player) for player in await query]

    async def write(self, write: Write) -> list[Applied] | Receipt:
        return await Writer(self._catalog, self._record, write).write()

    async def receipt(self, key: bytes) -> Receipt | None:
        catalog = self._catalog
        partition = (await catalog.card(self._record)).live.incarnation
        return whole_receipt(await find_parts(catalog.container, partition, key, catalog.clock()))

    async def amend(self, amendment: Amendment) -> Amended:
        return await moderation.amend(self._catalog, self._record, amendment)

    async def ban(self, player: bytes, banned: bool, first: Sequence[str]) -> bool:
        return await moderation.ban(self._catalog, self._record, player, banned)

    async def dump(self, sink: Sink, period: str | None = None) -> None:
        await transfer.dump(self._catalog, self._record, sink, period)

    async def load(
        self, due: int | None, contents: Contents, replacing: tuple[BoardRecord, int] | None
    ) -> None:
        await transfer.load(self._catalog, self._record, due, contents, replacing)

    async def audit(self, *, repair: bool = False) -> Audit:
        if repair:
            await audit.rebuild(self._catalog, self._record)
        return await audit.audit(self._catalog, self._record)
