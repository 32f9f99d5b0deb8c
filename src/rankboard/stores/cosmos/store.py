"""The store contract, on Cosmos DB."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count

from rankboard.model import meter
from rankboard.model.errors import StoreError
from rankboard.model.time.instants import SECOND, Clock, system_clock
from rankboard.stores.contract import Read
from rankboard.stores.cosmos import loading, upgrade
from rankboard.stores.cosmos.async_link import AsyncLink
from rankboard.stores.cosmos.board import CosmosBoard
from rankboard.stores.cosmos.container import Container
from rankboard.stores.cosmos.jobs import CosmosJobs
from rankboard.stores.cosmos.layout import Card
from rankboard.stores.cosmos.link import BlockingLink
from rankboard.stores.cosmos.old_formats import ReadOnlyContainer
from rankboard.stores.cosmos.sweeps import Sweeper
from rankboard.stores.cosmos.url import parse_url
from rankboard.stores.cosmos.worker import Ranks
from rankboard.stores.messages import BoardChanged, BoardRecord, Health
from rankboard.stores.questions import Answer

POLL_SECONDS = 0.5
# Listeners are called at least once per this many polls, because a write stamped by a slow clock
# does not change the board's version.
_POLLS_PER_BACKSTOP = 20


class CosmosStore:
    def __init__(
        self, url: str, clock: Clock | None, *, blocking: bool, credential: object = None
    ) -> None:
        address = parse_url(url, credential)
        self._link = BlockingLink(address) if blocking else AsyncLink(address)
        self._clock = clock or system_clock
        self._use(Container(self._link))

    def _use(self, container: Container) -> None:
        settle = self._link.address.settle_seconds * SECOND
        self._container = container
        self.catalog = upgrade.UpgradingCatalog(container, self._clock, settle)
        self.jobs = CosmosJobs(container)
        self._ranks = Ranks(self.catalog)

    def board(self, record: BoardRecord) -> CosmosBoard:
        return CosmosBoard(self.catalog, self._ranks, record)

    async def open(self) -> None:
        await self._container.open()
        if not await upgrade.make_current(self.catalog):
            self._use(ReadOnlyContainer(self._link, await self._container.health()))

    async def close(self) -> None:
        await self._link.close()

    async def health(self, *, thorough: bool) -> Health:
        return await self._container.health(fresh=thorough)

    async def vet(self, board: BoardRecord) -> None:
        """No board here rests on another program's data."""

    async def collect(self) -> bool:
        return await Sweeper(self.catalog).step()

    async def scrub(self, boards: Sequence[BoardRecord]) -> None:
        """Remove erased ids from computed ranks: refresh the trees, then sweep the old nodes."""
        for board in boards:
            await self._ranks.catch_up(board.name)
        with meter.unhurried():
            while await self.collect():
                pass

    async def read_each(self, reads: Sequence[Read]) -> list[list[Answer] | None]:
        found: list[list[Answer] | None] = [None] * len(reads)

        async def read(n: int) -> None:
            board, ranking, questions = reads[n]
            with suppress(BoardChanged):
                found[n] = await board.read(ranking, *questions)

        await self._link.each(read, range(len(reads)))
        return found

    async def refresh(self, unless_since: int | None) -> int:
        return await self._ranks.refresh_all(unless_since)

    async def unfinished(self, name: str) -> list[bytes]:
        card = await self._container.fetch(Card.blank(name))
        return [draft.label for _, draft in loading.drafts(self.catalog, card)]

    async def settled(self, board: BoardRecord, instant: int) -> bool:
        return self._clock() >= instant + self.catalog.settle

    async def listen(self, name: str, changed: Callable[[], None]) -> None:
        seen: list[object] = [None, None]
        for polls in count():
            state = None
            with suppress(StoreError):
                card = await self._container.fetch(Card.blank(name))
                state = card.etag, card.board and await self.catalog.version(card.board)
            # Notify twice for each change, in case a write stamped before the change lands after
            # it.
            if seen != [state, state] or polls % _POLLS_PER_BACKSTOP == 0:
                changed()
            seen = [seen[1], state]
            await self._link.sleep(POLL_SECONDS)
