"""The store contract, as scripts on a board's keys and jobs in the catalog."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from rankboard.model.errors import OutcomeUnknown, StoreUnavailable
from rankboard.model.instants import SECOND, Clock, system_clock
from rankboard.model.transfer import Contents, Sink
from rankboard.stores.contract import (
    Amended,
    Amendment,
    Applied,
    Audit,
    BoardChanged,
    BoardRecord,
    Capabilities,
    Health,
    Ranking,
    Receipt,
    Unreadable,
    Write,
)
from rankboard.stores.questions import Answer, Question
from rankboard.stores.valkey import (
    amend,
    audit,
    health,
    migrations,
    moderation,
    reads,
    transfer,
    writes,
)
from rankboard.stores.valkey.catalog import ValkeyCatalog
from rankboard.stores.valkey.jobs import ValkeyJobs
from rankboard.stores.valkey.layout import BoardKeys, erasure_field
from rankboard.stores.valkey.link import BlockingLink
from rankboard.stores.valkey.plain import PlainBoard
from rankboard.stores.valkey.records import unpack_receipt
from rankboard.stores.valkey.router import Router
from rankboard.stores.valkey.scripts import INSPECT, READ
from rankboard.stores.valkey.url import parse_url

if TYPE_CHECKING:
    from rankboard.stores.valkey.changes import Changes

_BOARDS_PER_STEP = 500


class ValkeyStore:
    def __init__(self, url: str, clock: Clock | None, *, blocking: bool) -> None:
        target = parse_url(url)
        if blocking:
            self._router = Router(target, BlockingLink(target))
        else:
            from rankboard.stores.valkey.async_link import AsyncLink

            self._router = Router(target, AsyncLink(target))
        self._clock = clock
        self.catalog = ValkeyCatalog(self._router, clock)
        self.jobs = ValkeyJobs(self.catalog)
        self._changes: Changes | None = None
        self._settled = 0

    def board(self, record: BoardRecord) -> "ValkeyBoard | PlainBoard":
        return self._kind_of(self.catalog.keys_of(record))

    def _kind_of(self, keys: BoardKeys) -> "ValkeyBoard | PlainBoard":
        return PlainBoard(keys) if keys.settings.sorted_set else ValkeyBoard(self.catalog, keys)

    async def open(self) -> None:
        await health.require_suitable(self._router)
        await migrations.stamp(self._router, self.catalog.format)

    async def close(self) -> None:
        if self._changes:
            await self._changes.close()
        await self._router.close()

    async def health(self, *, thorough: bool) -> Health:
        return Health(await health.warnings(self._router))

    async def erase(self, player: bytes) -> list[bool | Unreadable]:
        erased: list[bool | Unreadable] = []
        after = ""
        while records := await self.catalog.page(after, _BOARDS_PER_STEP):
            erased += [record for record in records if isinstance(record, Unreadable)]
            known = [record for record in records if isinstance(record, BoardRecord)]
            boards = [self.catalog.keys_of(record).at_any_revision() for record in known]
            # In the order in which a member moves among them, so that one is not missed on the way.
            asked = [
                (b"HEXISTS", *pair)
                for b in boards
                for pair in (
                    (b.all_time, player),
                    (b.players, player),
                    (b.root, erasure_field(player)),
                )
            ]
            found = await self._router.read_many(asked)
            for n, board in enumerate(boards):
                if any(found[3 * n : 3 * n + 3]) or board.approximate or board.settings.sorted_set:
                    with suppress(BoardChanged):  # it has been deleted
                        erased.append(await self._kind_of(board).erase(player))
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

    async def listen(self, name: str, changed: Callable[[], None]) -> None:
        from rankboard.stores.valkey.changes import Changes

        self._changes = self._changes or Changes(self._router, self.catalog)
        await self._changes.listen(name, changed)


class ValkeyBoard:
    def __init__(self, catalog: ValkeyCatalog, board: BoardKeys) -> None:
        self._catalog = catalog
        self._board = board
        self.capabilities = Capabilities(estimates_members=board.approximate)

    async def read(self, ranking: Ranking, *questions: Question) -> list[Answer]:
        board = self._board
        keys = board.root, board.players, *board.period(ranking.period)
        arguments = board.guard, board.shape, ranking.scope, b"", *reads.pack(questions)
        reply = await board.router.evaluate(READ, keys, arguments)
        if reply is None:
            raise BoardChanged
        return reads.answers(board.settings, reply)

    async def periods(self) -> list[str]:
        return await self._board.stored_periods()

    async def bans(self, after: bytes, limit: int) -> list[bytes]:
        return list(await self._board.run(INSPECT, "bans", [self._board.bans], (after, limit)))

    async def write(self, write: Write) -> list[Applied] | Receipt:
        board = self._board
        while (reply := await writes.send(board, write))[0] == b"erasing":
            try:
                await moderation.finish_erasure(board, write.changes[reply[1]].player)
            except OutcomeUnknown as unknown:
                raise StoreUnavailable(f"nothing was written, because {unknown}") from None
        if reply[0] == b"receipt":
            return unpack_receipt(reply[1])
        if reply[0] == b"applied" and reply[1]:
            now = (self._catalog.clock or system_clock)()
            await self._catalog.expect_expiry(board, now + writes.RECEIPT_LIFE)
        return writes.applied(board, write, reply)

    async def receipt(self, key: bytes) -> Receipt | None:
        board = self._board
        (stored,) = await board.run(INSPECT, "receipt", [board.receipts, board.expiries], [key])
        return unpack_receipt(stored) if stored else None

    async def amend(self, amendment: Amendment) -> Amended:
        return await writes.until_swapped(
            self._board, lambda: amend.attempt(self._board, amendment)
        )

    async def ban(self, player: bytes, banned: bool, first: Sequence[str]) -> bool:
        return await moderation.ban(self._catalog, self._board, player, banned, first)

    async def erase(self, player: bytes) -> bool:
        return await moderation.erase(self._catalog, self._board, player)

    async def dump(self, sink: Sink, period: str | None = None) -> None:
        await transfer.dump(self._board, sink, period)

    async def load(
        self, due: int | None, contents: Contents, replacing: tuple[BoardRecord, int] | None
    ) -> None:
        replaced = replacing and (self._catalog.keys_of(replacing[0]), replacing[1])
        await transfer.Loader(self._catalog, self._board).load(due, contents, replaced)

    async def audit(self, *, repair: bool = False) -> Audit:
        if repair:
            await audit.rebuild(self._board)
        return await audit.audit(self._board)
