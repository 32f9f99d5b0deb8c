"""The heads: boards, their settings and their periods."""

import secrets
import threading
from collections.abc import Callable, Sequence

from rankboard.model.instants import SECOND, Clock
from rankboard.model.settings import Settings
from rankboard.stores.contract import BoardChanged, BoardRecord
from rankboard.stores.cosmos import promises
from rankboard.stores.cosmos.container import Container, parse
from rankboard.stores.cosmos.layout import CATALOG, Board, Cache, Chore, Head

# How long work that is out of sight may go without a sign of life before it is swept.
LEASE = 3600 * SECOND
_REMEMBERED_BOARDS = 10_000


class HighWater:
    """For each board, the highest number that this connection has given out."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._highest: dict[str, int] = {}

    def raise_to(self, board: Board, *floors: int, step: int = 0) -> int:
        """Move the mark up by `step`, and to at least each floor."""
        with self.lock:
            highest = max(self._highest.get(board.incarnation, 0) + step, *floors)
            if len(self._highest) > _REMEMBERED_BOARDS:
                self._highest.clear()
            self._highest[board.incarnation] = highest
            return highest


class Catalog:
    def __init__(self, container: Container, clock: Clock, settle: int) -> None:
        self.container = container
        self.clock = clock
        self.settle = settle
        self.stamps = HighWater()
        self._versions = HighWater()

    async def head(self, record: BoardRecord) -> Head:
        head = require(await self.container.fetch(Head.blank(record.name)), record)
        # Each board is brought up to date as it is first used, so opening a store is quick.
        return head if head.live.format_1_revision is None else await self.edit(record, Head.derive)

    async def select(self, limit: int, where: str, order: str, **values: object) -> list[Head]:
        found = await self.container.query(CATALOG, f"TOP {limit} *", where, order, **values)
        return parse(found, list[Head])

    async def named_after(self, after: str, limit: int, where: str = "true") -> list[Head]:
        where = f"c.listed > @after AND {where}"
        return await self.select(limit, where, "c.listed", after=after.encode().hex())

    async def every(self, where: str = "true") -> list[Head]:
        heads: list[Head] = []
        while more := await self.named_after(heads[-1].name if heads else "", 1000, where):
            heads += more
        return heads

    async def edit(self, record: BoardRecord, change: Callable[[Head], object]) -> Head:
        def checked(head: Head) -> bool:
            change(require(head, record))
            return True

        head = await self.container.edit(Head.blank(record.name), checked)
        assert head
        return head

    def next_version(self, board: Board, floor: int = 0) -> int:
        floor = max(board.version, floor) + 1
        return self._versions.raise_to(board, self.clock(), floor, step=1)

    async def version(self, board: Board) -> int:
        latest = await self.container.query(
            board.incarnation, "TOP 1 VALUE c.version", "c.version > 0", "c.version DESC"
        )
        return int(max([board.version, *latest]))

    async def create(self, record: BoardRecord, due: int | None) -> BoardRecord:
        require_supported(record.settings)
        holder = record

        def claim(head: Head) -> bool:
            nonlocal holder
            holder = head.record() if head.board else record
            if holder is record:
                self.install(head, record, self.new_board(record), due)
            return holder is record

        await self.container.edit(Head.blank(record.name), claim)
        return holder

    def new_board(self, record: BoardRecord) -> Board:
        return Board(
            incarnation=record.incarnation,
            revision=record.revision,
            settings=record.settings.to_json(),
            version=self.clock(),
        )

    def install(self, head: Head, record: BoardRecord, board: Board, due: int | None) -> None:
        head.board, head.due = board, due
        self.fit_cache(head, record.settings)

    async def update(self, record: BoardRecord, settings: Settings, due: int | None) -> None:
        latest = await self.version((await self.head(record)).live)

        def change(head: Head) -> None:
            board = head.live
            board.settings, board.revision = settings.to_json(), board.revision + 1
            board.version, head.due = self.next_version(board, latest), due
            self.fit_cache(head, settings)

        await self.edit(record, change)

    def fit_cache(self, head: Head, settings: Settings) -> None:
        """Give the board computed ranks, or take them away, as its `rank_by` asks."""
        if settings.rank_by == "count":
            self.drop_cache(head)
        elif not head.cache:
            head.cache = Cache(f"ranks-{secrets.token_hex(8)}")

    def drop_cache(self, head: Head) -> None:
        if head.cache:
            head.chores.append(Chore("all", head.cache.partition, "", self.clock()))
            head.cache = None

    def bury(self, head: Head) -> None:
        """Free the name, and leave the board's documents to the sweep."""
        head.chores.append(Chore("all", head.live.incarnation, "", self.clock()))
        head.board = head.due = None
        self.drop_cache(head)

    async def add_periods(self, record: BoardRecord, periods: Sequence[str]) -> Head:
        return await self.edit(record, lambda head: head.live.add_periods(periods))

    async def discard(self, record: BoardRecord, periods: Sequence[str], due: int | None) -> None:
        def change(head: Head) -> None:
            head.due = due
            for period in periods:
                if tag := head.live.tags.pop(period, None):
                    head.chores.append(Chore("period", record.incarnation, tag, self.clock()))

        await self.edit(record, change)

    def release(self, head: Head, lease: Chore) -> bool:
        """Take a lease off the list, unless it is so old that a sweep may have begun."""
        held = lease in head.chores and self.clock() < lease.due - self.settle
        if held:
            head.chores.remove(lease)
        return held


def require(head: Head, record: BoardRecord) -> Head:
    board = head.board
    if not board or (board.incarnation, board.revision) != (record.incarnation, record.revision):
        raise BoardChanged
    return head


def require_supported(settings: Settings) -> None:
    if settings.sorted_set is not None:
        raise promises.refusal("sorted-set", "sorted_set")
    if settings.ties == "dense":
        raise promises.refusal("dense", "ties")
