"""The catalog's cards, one for each name: its board, with settings and periods, and its jobs."""

import secrets
import threading
from collections.abc import Callable, Sequence

from rankboard.model.instants import SECOND, Clock
from rankboard.model.settings import Settings
from rankboard.stores.contract import BoardChanged, BoardRecord, Listed, readable
from rankboard.stores.cosmos.container import Container, parse
from rankboard.stores.cosmos.layout import CATALOG, BoardState, Cache, Card, StoredJob

# How long work that is out of sight may go without a sign of life before it is swept.
LEASE = 3600 * SECOND
_REMEMBERED_BOARDS = 10_000


class HighWater:
    """For each board, the highest number that this connection has given out."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._highest: dict[str, int] = {}

    def raise_to(self, board: BoardState, *floors: int, step: int = 0) -> int:
        """Move the mark up by `step`, and to at least each floor."""
        with self.lock:
            highest = max(self._highest.get(board.incarnation, 0) + step, *floors)
            if len(self._highest) > _REMEMBERED_BOARDS:
                self._highest.clear()
            self._highest[board.incarnation] = highest
            return highest


class CosmosCatalog:
    def __init__(self, container: Container, clock: Clock, settle: int) -> None:
        self.container = container
        self.clock = clock
        self.settle = settle
        self.stamps = HighWater()
        self._versions = HighWater()

    async def card(self, record: BoardRecord) -> Card:
        card = require(await self.container.fetch(Card.blank(record.name)), record)
        # Each board is brought up to date as it is first used, so opening a store is quick.
        return card if card.live.format_1_revision is None else await self.edit(record, Card.derive)

    async def select(self, limit: int, where: str, order: str, **values: object) -> list[Card]:
        found = await self.container.query(CATALOG, f"TOP {limit} *", where, order, **values)
        return parse(found, list[Card])

    async def named_after(self, after: str, limit: int, where: str = "true") -> list[Card]:
        where = f"c.listed > @after AND {where}"
        return await self.select(limit, where, "c.listed", after=after.encode().hex())

    async def get(self, name: str) -> BoardRecord | None:
        card = await self.container.fetch(Card.blank(name))
        return readable(card.record()) if card.board else None

    async def page(self, after: str, limit: int) -> list[Listed]:
        return [card.record() for card in await self.named_after(after, limit)]

    async def due(self, now: int, limit: int) -> list[Listed]:
        return [
            card.record() for card in await self.select(limit, "c.due <= @now", "c.due", now=now)
        ]

    async def delete(self, record: BoardRecord) -> None:
        await self.edit(record, self.bury)

    async def every(self, where: str = "true") -> list[Card]:
        cards: list[Card] = []
        while more := await self.named_after(cards[-1].name if cards else "", 1000, where):
            cards += more
        return cards

    async def edit(self, record: BoardRecord, change: Callable[[Card], object]) -> Card:
        def checked(card: Card) -> bool:
            change(require(card, record))
            return True

        card = await self.container.edit(Card.blank(record.name), checked)
        assert card
        return card

    def next_version(self, board: BoardState, floor: int = 0) -> int:
        floor = max(board.version, floor) + 1
        return self._versions.raise_to(board, self.clock(), floor, step=1)

    async def version(self, board: BoardState) -> int:
        latest = await self.container.query(
            board.incarnation, "TOP 1 VALUE c.version", "c.version > 0", "c.version DESC"
        )
        return int(max([board.version, *latest]))

    async def create(self, record: BoardRecord, due: int | None) -> BoardRecord:
        holder = record

        def claim(card: Card) -> bool:
            nonlocal holder
            holder = readable(card.record()) if card.board else record
            if holder is record:
                self.install(card, record, self.new_board(record), due)
            return holder is record

        await self.container.edit(Card.blank(record.name), claim)
        return holder

    def new_board(self, record: BoardRecord) -> BoardState:
        return BoardState(
            incarnation=record.incarnation,
            revision=record.revision,
            settings=record.settings.to_json(),
            version=self.clock(),
        )

    def install(self, card: Card, record: BoardRecord, board: BoardState, due: int | None) -> None:
        card.board, card.due = board, due
        self.fit_cache(card, record.settings)

    async def update(self, record: BoardRecord, settings: Settings, due: int | None) -> None:
        latest = await self.version((await self.card(record)).live)

        def change(card: Card) -> None:
            board = card.live
            board.settings, board.revision = settings.to_json(), board.revision + 1
            board.version, card.due = self.next_version(board, latest), due
            self.fit_cache(card, settings)

        await self.edit(record, change)

    def fit_cache(self, card: Card, settings: Settings) -> None:
        """Give the board computed ranks, or take them away, as its `rank_by` asks."""
        if settings.rank_by == "count":
            self.drop_cache(card)
        elif not card.cache:
            card.cache = Cache(f"ranks-{secrets.token_hex(8)}")

    def drop_cache(self, card: Card) -> None:
        if card.cache:
            card.jobs.append(StoredJob("all", card.cache.partition, "", self.clock()))
            card.cache = None

    def bury(self, card: Card) -> None:
        """Free the name, and leave the board's documents to a job."""
        card.jobs.append(StoredJob("all", card.live.incarnation, "", self.clock()))
        card.board = card.due = None
        self.drop_cache(card)

    async def add_periods(self, record: BoardRecord, periods: Sequence[str]) -> Card:
        return await self.edit(record, lambda card: card.live.add_periods(periods))

    async def discard(self, record: BoardRecord, periods: Sequence[str], due: int | None) -> None:
        def change(card: Card) -> None:
            card.due = due
            for period in periods:
                if tag := card.live.tags.pop(period, None):
                    card.jobs.append(StoredJob("period", record.incarnation, tag, self.clock()))

        await self.edit(record, change)

    def release(self, card: Card, lease: StoredJob) -> bool:
        """Take a lease off the list, unless it is so old that its job may have begun."""
        held = lease in card.jobs and self.clock() < lease.due - self.settle
        if held:
            card.jobs.remove(lease)
        return held


def require(card: Card, record: BoardRecord) -> Card:
    board = card.board
    if not board or (board.incarnation, board.revision) != (record.incarnation, record.revision):
        raise BoardChanged
    return card
