"""The `Store` for Valkey, which runs scripts on boards' keys and keeps jobs beside the catalog."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import cast

from rankboard.model.time.instants import SECOND, Clock
from rankboard.stores.contract import Read, Store
from rankboard.stores.messages import BoardChanged, BoardRecord, Health
from rankboard.stores.questions import Answer
from rankboard.stores.valkey.board.gathering import GatheringBoard
from rankboard.stores.valkey.board.plain import PlainBoard
from rankboard.stores.valkey.board.reads import answers, call, pack
from rankboard.stores.valkey.board.stored import ValkeyBoard
from rankboard.stores.valkey.catalog.jobs import ValkeyJobs
from rankboard.stores.valkey.catalog.listing import ValkeyCatalog, require_sorted_set
from rankboard.stores.valkey.listening import Listening
from rankboard.stores.valkey.migration.boards import upgrade
from rankboard.stores.valkey.migration.opening import open_store
from rankboard.stores.valkey.scripts import READ
from rankboard.stores.valkey.transport import health
from rankboard.stores.valkey.transport.async_link import AsyncLink
from rankboard.stores.valkey.transport.link import BlockingLink
from rankboard.stores.valkey.transport.router import Router
from rankboard.stores.valkey.transport.url import parse_url


class ValkeyStore(Store):
    def __init__(self, url: str, clock: Clock | None, *, blocking: bool) -> None:
        target = parse_url(url)
        self._router = Router(target, BlockingLink(target) if blocking else AsyncLink(target))
        self._clock = clock
        self._own_kind = ValkeyBoard if blocking else GatheringBoard
        self._jobs = ValkeyJobs(self._router, clock)
        self._catalog = ValkeyCatalog(self._router, clock, self._jobs, upgrade)
        self._listening = Listening(self._catalog)
        self._settled = 0

    @property
    def catalog(self) -> ValkeyCatalog:
        return self._catalog

    @property
    def jobs(self) -> ValkeyJobs:
        return self._jobs

    def board(self, record: BoardRecord) -> ValkeyBoard:
        return (PlainBoard if record.settings.sorted_set else self._own_kind)(self.catalog, record)

    async def vet(self, board: BoardRecord) -> None:
        if key := board.settings.sorted_set:
            await require_sorted_set(self._router, key)

    async def open(self) -> None:
        await health.require_suitable(self._router)
        await open_store(self._catalog)

    async def close(self) -> None:
        await self._listening.close()
        await self._router.close()

    async def health(self, *, thorough: bool) -> Health:
        return await health.survey(self._router)

    async def listen(self, name: str, changed: Callable[[], None]) -> None:
        await self._listening.listen(name, changed)

    async def collect(self) -> bool:
        return await self._catalog.collect()

    async def scrub(self, boards: Sequence[BoardRecord]) -> None:
        """Do nothing: the store keeps no copies, and the server decides when to rewrite files."""

    async def read_each(self, reads: Sequence[Read]) -> list[list[Answer] | None]:
        boards = [cast(ValkeyBoard, board) for board, _, _ in reads]
        calls = {
            n: call(boards[n], ranking, pack(questions))
            for n, (_, ranking, questions) in enumerate(reads)
            if not boards[n].settings.sorted_set
        }
        replies = iter(await self._router.evaluate_many(READ, [*calls.values()], "read"))
        found: list[list[Answer] | None] = [None] * len(reads)
        for n, (board, ranking, questions) in enumerate(reads):
            if n not in calls:
                with suppress(BoardChanged):
                    found[n] = await board.read(ranking, *questions)
            elif reply := next(replies):
                found[n] = answers(boards[n], len(questions), reply)
        return found

    async def settled(self, board: BoardRecord, instant: int) -> bool:
        """Return whether the clock of every primary has reached `instant`.

        No earlier write can then be in flight, since a script reads the clock and writes in one
        step.
        """
        if self._clock:
            return instant <= self._clock()
        if instant > self._settled:
            times = await self._router.ask_primaries((b"TIME",))
            self._settled = min(int(seconds) * SECOND + int(micros) for seconds, micros in times)
        return instant <= self._settled
