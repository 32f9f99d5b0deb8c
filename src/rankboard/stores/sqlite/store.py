"""The store contract, as jobs for a read or a write transaction."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

from rankboard.model.errors import Unsupported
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
from rankboard.stores.formats import FORMAT
from rankboard.stores.sqlite import audit, catalog, moderation, transfer, upkeep
from rankboard.stores.sqlite.database import Database, parse_path
from rankboard.stores.sqlite.link import BlockingLink, Link
from rankboard.stores.sqlite.writes import Writer, find_receipt
from rankboard.stores.transfer import Contents, Sink

if TYPE_CHECKING:
    from rankboard.stores.sqlite.changes import Changes

# No write takes this long from reading the clock to committing.
_LONGEST_COMMIT = 60 * SECOND


class SQLiteStore:
    def __init__(self, url: str, clock: Clock | None, *, blocking: bool) -> None:
        self._db = Database(parse_path(url))
        self._clock = clock or system_clock
        self._read = self._db.read
        self._settled = 0
        self._link: Link
        if blocking:
            self._link = BlockingLink(self._db)
        else:
            from rankboard.stores.sqlite.async_link import AsyncLink

            self._link = AsyncLink(self._db)

    async def open(self) -> None:
        if await self._link.slow(self._db.recognise) != FORMAT:
            await self._link.write(self._db.make_current)

    async def close(self) -> None:
        await self._link.drain()
        self._db.close()

    async def pause(self) -> None:
        await self._link.pause()

    async def warnings(self) -> list[str]:
        return []

    async def create(self, board: BoardRecord, due: int | None) -> BoardRecord:
        _require_supported(board.settings)
        return await self._link.write(lambda txn: catalog.create(txn, board, due, self._clock()))

    async def get(self, name: str) -> BoardRecord | None:
        return self._read(lambda txn: catalog.get(txn, name))

    async def boards(self, after: str, limit: int) -> list[BoardRecord]:
        return self._read(lambda txn: catalog.boards(txn, after, limit))

    async def update(self, board: BoardRecord, settings: Settings, due: int | None) -> None:
        await self._link.write(lambda txn: catalog.update(txn, board, settings, due, self._clock()))

    async def delete(self, board: BoardRecord) -> None:
        await self._link.write(lambda txn: catalog.hide(txn, txn.board_id(board)))

    async def lookup(
        self, ranking: Ranking, players: Sequence[bytes]
    ) -> tuple[int, list[Row | None]]:
        return self._read(lambda txn: txn.reader(ranking).lookup(players))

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
        return self._read(lambda txn: txn.reader(ranking).window(limit, offset, after, first, stop))

    async def around(
        self, ranking: Ranking, player: bytes, reach: int, fill: bool
    ) -> Neighbourhood | None:
        return self._read(lambda txn: txn.reader(ranking).around(player, reach, fill))

    async def count(self, ranking: Ranking, bounds: Sequence[bytes]) -> Counts:
        return self._read(lambda txn: txn.reader(ranking).count(bounds))

    async def rank_of(self, ranking: Ranking, score: bytes) -> tuple[int, int, int]:
        return self._read(lambda txn: txn.reader(ranking).rank_of(score))

    async def cutoff(self, ranking: Ranking, millionths: int) -> tuple[int, bytes | None]:
        return self._read(lambda txn: txn.reader(ranking).cutoff(millionths))

    async def overview(
        self, ranking: Ranking, top: int, player: bytes | None, reach: int
    ) -> Overview:
        return self._read(lambda txn: txn.reader(ranking).overview(top, player, reach))

    async def periods(self, board: BoardRecord) -> list[str]:
        return self._read(lambda txn: [name for _, name in txn.periods(txn.board_id(board))])

    async def bans(self, board: BoardRecord, after: bytes, limit: int) -> list[bytes]:
        return self._read(lambda txn: moderation.bans(txn, board, after, limit))

    async def settled(self, instant: int) -> bool:
        """Writers read the clock under the write lock, so each is behind all who came before."""
        if instant <= self._settled or (now := self._clock()) - instant >= _LONGEST_COMMIT:
            return True
        self._settled = self._read(
            lambda txn: txn.sql.execute("SELECT max(at) FROM last_write").get
        )
        if self._settled < instant and self._db.is_idle():
            self._settled = now
        return instant <= self._settled

    async def listen(self, name: str, changed: Callable[[], None]) -> None:
        await self._changes.listen(name, changed)

    async def write(self, board: BoardRecord, write: Write) -> list[Applied] | Receipt:
        return await self._link.write(lambda txn: Writer(txn, board, self._clock()).write(write))

    async def receipt(self, board: BoardRecord, key: bytes) -> Receipt | None:
        return self._read(lambda txn: find_receipt(txn, txn.board_id(board), key, self._clock()))

    async def amend(self, board: BoardRecord, amendment: Amendment) -> Amended:
        return await self._link.write(
            lambda txn: Writer(txn, board, self._clock()).amend(amendment)
        )

    async def ban(
        self, board: BoardRecord, player: bytes, banned: bool, first: Sequence[str]
    ) -> bool:
        return await self._link.write(
            lambda txn: moderation.ban(txn, board, player, banned, self._clock())
        )

    async def erase(self, player: bytes) -> int:
        erased = 0
        after: int | None = 0
        while after is not None:
            found, after = self._read(partial(moderation.memberships, player=player, after=after))
            for board_id in found:
                job = partial(moderation.erase, board_id=board_id, player=player, now=self._clock())
                erased += await self._link.write(job)
            await self.pause()
        return erased

    async def due(self, now: int, limit: int) -> list[BoardRecord]:
        return self._read(lambda txn: catalog.due(txn, now, limit))

    async def discard(self, board: BoardRecord, periods: Sequence[str], due: int | None) -> None:
        await self._link.write(lambda txn: catalog.discard(txn, board, periods, due))

    async def sweep(self) -> bool:
        now = self._clock()
        if not self._read(lambda txn: upkeep.has_leftovers(txn, now)):
            return False
        return await self._link.write(lambda txn: upkeep.sweep(txn, now))

    async def audit(self, board: BoardRecord) -> Audit:
        job = partial(audit.audit, board=board)
        return await self._link.slow(lambda: self._db.read_apart(job))

    async def rebuild(self, board: BoardRecord) -> None:
        job = partial(audit.rebuild, board=board, now=self._clock())
        await self._link.slow(lambda: BlockingLink(self._db).write_now(job))

    async def audit_storage(self) -> list[str]:
        return await self._link.slow(lambda: self._db.read_apart(audit.audit_storage))

    async def dump(self, board: BoardRecord, sink: Sink, period: str | None = None) -> None:
        job = partial(transfer.dump, board=board, sink=sink, only=period)
        await self._link.slow(lambda: self._db.read_apart(job))

    async def load(
        self,
        board: BoardRecord,
        due: int | None,
        contents: Contents,
        replacing: tuple[BoardRecord, int] | None = None,
    ) -> None:
        _require_supported(board.settings)
        await transfer.Loader(self._link, self._clock, board).load(due, contents, replacing)

    @cached_property
    def _changes(self) -> "Changes":
        from rankboard.stores.sqlite.changes import Changes

        return Changes(self._db)


def _require_supported(settings: Settings) -> None:
    if settings.sorted_set is not None:
        raise Unsupported("needs a Valkey or Redis store, and this one is SQLite", "sorted_set")
