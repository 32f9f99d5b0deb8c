"""The store contract, as scripts on a board's keys and jobs in the catalog."""

from contextlib import suppress

from rankboard.model.instants import SECOND, Clock
from rankboard.stores.contract import Around, BoardChanged, BoardRecord, Health, Unreadable
from rankboard.stores.valkey import health, migrations
from rankboard.stores.valkey.async_link import AsyncLink
from rankboard.stores.valkey.board import ValkeyBoard
from rankboard.stores.valkey.catalog import ValkeyCatalog
from rankboard.stores.valkey.changes import Changes
from rankboard.stores.valkey.layout import erasure_field
from rankboard.stores.valkey.link import BlockingLink, Command
from rankboard.stores.valkey.plain import PlainBoard
from rankboard.stores.valkey.router import Router
from rankboard.stores.valkey.url import parse_url

_BOARDS_PER_STEP = 500


class ValkeyStore:
    def __init__(self, url: str, clock: Clock | None, *, blocking: bool) -> None:
        target = parse_url(url)
        self._router = Router(target, BlockingLink(target) if blocking else AsyncLink(target))
        self._clock = clock
        self.catalog = self.jobs = ValkeyCatalog(self._router, clock)
        self._changes = Changes(self.catalog)
        self.listen = self._changes.listen
        self._settled = 0

    def board(self, record: BoardRecord) -> ValkeyBoard:
        return (PlainBoard if record.settings.sorted_set else ValkeyBoard)(self.catalog, record)

    async def open(self) -> None:
        await health.require_suitable(self._router)
        await migrations.stamp(self._router, self.catalog.format)

    async def close(self) -> None:
        await self._changes.close()
        await self._router.close()

    async def health(self, *, thorough: bool) -> Health:
        return Health(await health.warnings(self._router))

    async def erase(self, player: bytes, around: Around) -> list[bool | Unreadable]:
        erased: list[bool | Unreadable] = []
        after = ""
        while records := await self.catalog.page(after, _BOARDS_PER_STEP):
            erased += [record for record in records if isinstance(record, Unreadable)]
            boards = [self.board(record) for record in records if isinstance(record, BoardRecord)]
            # In the order in which a member moves among them, so that one is not missed on the way.
            asked: list[Command] = []
            for board in boards:
                asked.append((b"HEXISTS", board.all_time, player))
                asked.append((b"HEXISTS", board.players, player))
                asked.append((b"HEXISTS", board.root, erasure_field(player)))
            found = await self._router.read_many(asked)
            for n, board in enumerate(boards):
                if any(found[3 * n : 3 * n + 3]) or board.approximate or board.settings.sorted_set:
                    with suppress(BoardChanged):  # it has been deleted
                        async with around(board.record):
                            erased.append(await board.at_any_revision().erase(player))
            after = records[-1].name
        return erased

    async def settled(self, instant: int) -> bool:
        """A script reads the clock and writes in one step, so it is enough that time has passed."""
        if self._clock:
            return instant <= self._clock()
        if instant > self._settled:
            times = await self._router.ask_primaries((b"TIME",))
            self._settled = min(int(seconds) * SECOND + int(micros) for seconds, micros in times)
        return instant <= self._settled
