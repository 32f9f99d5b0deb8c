"""The store contract, as scripts on a board's keys and jobs in the catalog."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from rankboard.model.errors import OutcomeUnknown, StoreUnavailable, Unsupported
from rankboard.model.instants import SECOND, Clock, system_clock
from rankboard.model.periods import ALL_TIME
from rankboard.model.settings import Settings
from rankboard.stores.contract import (
    Amended,
    Amendment,
    Applied,
    Audit,
    BoardChanged,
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
from rankboard.stores.transfer import Contents, Sink
from rankboard.stores.valkey import audit, health, migrations, moderation, plain, transfer, writes
from rankboard.stores.valkey.amend import amend
from rankboard.stores.valkey.catalog import Catalog, Job
from rankboard.stores.valkey.layout import guard_of, in_steps
from rankboard.stores.valkey.link import BlockingLink
from rankboard.stores.valkey.reads import read, rows
from rankboard.stores.valkey.records import unpack_receipt
from rankboard.stores.valkey.router import Router
from rankboard.stores.valkey.scripts import BOARD, INSPECT
from rankboard.stores.valkey.url import parse_url

if TYPE_CHECKING:
    from rankboard.stores.valkey.changes import Changes

_LEFTOVERS_PER_STEP = 5
_RECEIPTS_PER_STEP = 500


class ValkeyStore:
    def __init__(self, url: str, clock: Clock | None, *, blocking: bool) -> None:
        target = parse_url(url)
        if blocking:
            self._router = Router(target, BlockingLink(target))
        else:
            from rankboard.stores.valkey.async_link import AsyncLink

            self._router = Router(target, AsyncLink(target))
        self._clock = clock
        self._catalog = Catalog(self._router, clock)
        self._board = self._catalog.board
        self._changes: Changes | None = None
        self._settled = 0

    async def open(self) -> None:
        await health.require_suitable(self._router)
        await migrations.make_current(self._router, self._catalog)

    async def close(self) -> None:
        if self._changes:
            await self._changes.close()
        await self._router.close()

    async def pause(self) -> None:
        await self._router.link.sleep(0)

    async def warnings(self) -> list[str]:
        return await health.warnings(self._router)

    # Boards.

    async def create(self, board: BoardRecord, due: int | None) -> BoardRecord:
        if existing := await self._catalog.get(board.name):
            return existing
        new = self._board(board)
        if board.settings.sorted_set is not None:
            await plain.require_suitable(new)
        holder = await self._catalog.within(Job.on(new), lambda: transfer.install(new, due))
        assert holder  # it was either taken already, or is now
        return holder

    async def get(self, name: str) -> BoardRecord | None:
        return await self._catalog.get(name)

    async def boards(self, after: str, limit: int) -> list[BoardRecord]:
        return await self._catalog.page(after, limit)

    async def update(self, board: BoardRecord, settings: Settings, due: int | None) -> None:
        held, guard = self._board(board), guard_of(board.incarnation, board.revision + 1)
        arguments = _optional(due), guard, settings.to_json()
        await self._catalog.within(
            Job.on(held), lambda: held.run(BOARD, "update", (), arguments, "once")
        )

    async def delete(self, board: BoardRecord) -> None:
        held = self._board(board)
        await self._catalog.within(Job.on(held), lambda: held.run(BOARD, "delete", effect="once"))

    # Reads.

    async def lookup(
        self, ranking: Ranking, players: Sequence[bytes]
    ) -> tuple[int, list[Row | None]]:
        board = self._board(ranking.board)
        total, *found = await read(board, ranking, "lookup", *players)
        return total, [rows(board.settings, each)[0] if each else None for each in found]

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
        board, bounds = self._board(ranking.board), (first,) if stop is None else (first, stop)
        reply = await read(board, ranking, "window", limit, offset, after, *bounds)
        return Window(reply[0], rows(board.settings, reply[1]), reply[2], reply[3])

    async def around(
        self, ranking: Ranking, player: bytes, reach: int, fill: bool
    ) -> Neighbourhood | None:
        board = self._board(ranking.board)
        reply = await read(board, ranking, "around", player, reach, int(bool(fill)))
        if not reply:
            return None
        return Neighbourhood(reply[0], rows(board.settings, reply[1]), reply[2], reply[3])

    async def count(self, ranking: Ranking, bounds: Sequence[bytes]) -> Counts:
        total, before, ends = await read(self._board(ranking.board), ranking, "count", *bounds)
        return Counts(total, before, (ends[0], ends[1]) if ends else None)

    async def rank_of(self, ranking: Ranking, score: bytes) -> tuple[int, int, int]:
        total, rank, worse = await read(self._board(ranking.board), ranking, "rank_of", score)
        return total, rank, worse

    async def cutoff(self, ranking: Ranking, millionths: int) -> tuple[int, bytes | None]:
        total, key = await read(self._board(ranking.board), ranking, "cutoff", millionths)
        return total, key

    async def overview(
        self, ranking: Ranking, top: int, player: bytes | None, reach: int
    ) -> Overview:
        board, who = self._board(ranking.board), () if player is None else (player,)
        counters, total, best, near = await read(board, ranking, "overview", top, reach, *who)
        version, members, attempts = counters
        return Overview(
            int(version),
            members and int(members),
            not board.approximate,
            attempts and int(attempts),
            total,
            rows(board.settings, best),
            rows(board.settings, near),
        )

    async def periods(self, board: BoardRecord) -> list[str]:
        stored = await self._board(board).stored_periods()
        return stored if board.settings.sorted_set is None else [ALL_TIME]

    async def bans(self, board: BoardRecord, after: bytes, limit: int) -> list[bytes]:
        held = self._board(board)
        return list(await held.run(INSPECT, "bans", [held.bans], (after, limit)))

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

        self._changes = self._changes or Changes(self._router, self._catalog)
        await self._changes.listen(name, changed)

    # Writes.

    async def write(self, board: BoardRecord, write: Write) -> list[Applied] | Receipt:
        held = self._board(board)
        send = writes.send if board.settings.sorted_set is None else plain.write
        while (reply := await send(held, write))[0] == b"erasing":
            try:
                await moderation.finish_erasure(held, write.changes[reply[1]].player)
            except OutcomeUnknown as unknown:
                raise StoreUnavailable(f"nothing was written, because {unknown}") from None
        if reply[0] == b"applied" and reply[1]:
            now = (self._clock or system_clock)()
            await self._catalog.expect_expiry(held, now + writes.RECEIPT_LIFE)
        return writes.result(held, write, reply)

    async def receipt(self, board: BoardRecord, key: bytes) -> Receipt | None:
        held = self._board(board)
        (stored,) = await held.run(INSPECT, "receipt", [held.receipts, held.expiries], [key])
        return unpack_receipt(stored) if stored else None

    async def amend(self, board: BoardRecord, amendment: Amendment) -> Amended:
        return await amend(self._board(board), amendment)

    async def ban(
        self, board: BoardRecord, player: bytes, banned: bool, first: Sequence[str]
    ) -> bool:
        if board.settings.sorted_set is not None:
            raise plain.refusal("ban")
        return await moderation.ban(self._catalog, self._board(board), player, banned, first)

    async def erase(self, player: bytes) -> int:
        return await moderation.erase(self._catalog, player)

    # Upkeep.

    async def due(self, now: int, limit: int) -> list[BoardRecord]:
        return await self._catalog.due(now, limit)

    async def discard(self, board: BoardRecord, periods: Sequence[str], due: int | None) -> None:
        held, steps = self._board(board), in_steps(periods) or [()]

        async def work() -> None:
            for step in steps:
                # Until the last step the board stays due, in case this one never gets there.
                next_due = _optional(due) if step is steps[-1] else 0
                keys = [held.periods, *held.keys_of(step)]
                await held.run(BOARD, "discard", keys, (next_due, *step), "repeatable")

        await self._catalog.within(Job.on(held), work)

    async def sweep(self) -> bool:
        jobs, expiring = await self._catalog.leftovers(_LEFTOVERS_PER_STEP)
        for job in jobs:
            record = await self._catalog.get(job.name) if job.player else None
            if record and record.incarnation == job.incarnation:
                await moderation.resume(self._board(record).at_any_revision(), job)
            await self._catalog.end(job)
        for board in expiring:
            with suppress(BoardChanged):  # it has been deleted
                keys = [board.receipts, board.expiries]
                await board.run(BOARD, "expire", keys, [_RECEIPTS_PER_STEP], "repeatable")
            await self._catalog.settle(board)
        # Even the last job may have made a board due.
        return bool(jobs or expiring)

    async def audit(self, board: BoardRecord) -> Audit:
        if board.settings.sorted_set is not None:
            return Audit(await plain.size(self._board(board)), [])
        return await audit.audit(self._board(board))

    async def rebuild(self, board: BoardRecord) -> None:
        await audit.rebuild(self._board(board))

    async def audit_storage(self) -> list[str]:
        return []

    # Whole boards.

    async def dump(self, board: BoardRecord, sink: Sink, period: str | None = None) -> None:
        if board.settings.sorted_set is not None:
            await plain.dump(self._board(board), sink)
        else:
            await transfer.dump(self._board(board), sink, period)

    async def load(
        self,
        board: BoardRecord,
        due: int | None,
        contents: Contents,
        replacing: tuple[BoardRecord, int] | None = None,
    ) -> None:
        if board.settings.sorted_set is not None:
            raise Unsupported("is used in place, so it cannot be loaded", "sorted_set")
        replaced = replacing and (self._board(replacing[0]), replacing[1])
        await transfer.Loader(self._catalog, self._board(board)).load(due, contents, replaced)


def _optional(instant: int | None) -> int | str:
    return "" if instant is None else instant
