"""The store contract, as steps for a read or a write transaction."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

from rankboard.model.errors import StoreUnavailable
from rankboard.model.formats import FORMAT
from rankboard.model.instants import SECOND, Clock, system_clock
from rankboard.model.transfer import Contents, Sink
from rankboard.stores.contract import (
    Amended,
    Amendment,
    Applied,
    Audit,
    BoardRecord,
    Capabilities,
    Health,
    Ranking,
    Receipt,
    Unreadable,
    Write,
)
from rankboard.stores.questions import Answer, Question
from rankboard.stores.sqlite import audit, moderation, transfer
from rankboard.stores.sqlite.catalog import SQLiteCatalog
from rankboard.stores.sqlite.database import Database, parse_path
from rankboard.stores.sqlite.jobs import SQLiteJobs
from rankboard.stores.sqlite.link import BlockingLink, Link
from rankboard.stores.sqlite.snapshot import Snapshot
from rankboard.stores.sqlite.writes import Writer, find_receipt

if TYPE_CHECKING:
    from rankboard.stores.sqlite.changes import Changes

# No write takes this long from reading the clock to committing.
_LONGEST_COMMIT = 60 * SECOND
_PERIODS_PER_STEP = 2_000


class SQLiteStore:
    def __init__(self, url: str, clock: Clock | None, *, blocking: bool) -> None:
        self._db = Database(parse_path(url))
        self._clock = clock or system_clock
        self._settled = 0
        self._link: Link
        if blocking:
            self._link = BlockingLink(self._db)
        else:
            from rankboard.stores.sqlite.async_link import AsyncLink

            self._link = AsyncLink(self._db)
        self.catalog = SQLiteCatalog(self._db, self._link, self._clock)
        self.jobs = SQLiteJobs(self._db, self._link, self._clock)

    def board(self, record: BoardRecord) -> "SQLiteBoard":
        return SQLiteBoard(self._db, self._link, self._clock, record)

    async def open(self) -> None:
        found = await self._link.slow(self._db.recognise)
        if found == FORMAT:
            return
        try:
            await self._link.write(self._db.make_current)
        except StoreUnavailable as error:
            if found is None:
                raise
            raise StoreUnavailable(
                f"a file in format {found} must be upgraded even to be read, but {error}"
            ) from error

    async def close(self) -> None:
        await self._link.drain()
        self._db.close()

    async def health(self, *, thorough: bool) -> Health:
        look = partial(self._db.read_apart, audit.audit_storage)
        return Health(problems=await self._link.slow(look) if thorough else [])

    async def erase(self, player: bytes) -> list[bool | Unreadable]:
        erased = []
        after: int | None = 0
        while after is not None:
            found, after = self._db.read(moderation.memberships, player, after)
            for board_id in found:
                step = partial(
                    moderation.erase, board_id=board_id, player=player, now=self._clock()
                )
                erased.append(await self._link.write(step))
            await self._link.pause()
        return erased

    async def settled(self, instant: int) -> bool:
        """Writers read the clock under the write lock, so each is behind all who came before."""
        if instant <= self._settled or (now := self._clock()) - instant >= _LONGEST_COMMIT:
            return True
        query = "SELECT at FROM last_write WHERE rowid = 1"
        self._settled = self._db.read(lambda txn: txn.sql.execute(query).get)
        if self._settled < instant and self._db.is_idle():
            self._settled = now
        return instant <= self._settled

    async def listen(self, name: str, changed: Callable[[], None]) -> None:
        await self._changes.listen(name, changed)

    @cached_property
    def _changes(self) -> "Changes":
        from rankboard.stores.sqlite.changes import Changes

        return Changes(self._db)


class SQLiteBoard:
    capabilities = Capabilities(
        {"sorted_set": "needs a Valkey or Redis store, and this one is SQLite"}
    )

    def __init__(self, db: Database, link: Link, clock: Clock, record: BoardRecord) -> None:
        self._db = db
        self._link = link
        self._clock = clock
        self._record = record

    async def read(self, ranking: Ranking, *questions: Question) -> list[Answer]:
        return self._db.read(Snapshot.answer, self._record, ranking, questions)

    async def periods(self) -> list[str]:
        def following(txn: Snapshot, after: str) -> list[str]:
            query = "SELECT name FROM periods WHERE board = ? AND name > ? ORDER BY name LIMIT ?"
            rows = txn.sql.execute(query, (txn.board_id(self._record), after, _PERIODS_PER_STEP))
            return [name for (name,) in rows]

        found = list(some := self._db.read(following, ""))
        while len(some) == _PERIODS_PER_STEP:
            await self._link.pause()
            found += (some := self._db.read(following, found[-1]))
        return found

    async def bans(self, after: bytes, limit: int) -> list[bytes]:
        return self._db.read(moderation.bans, self._record, after, limit)

    async def write(self, write: Write) -> list[Applied] | Receipt:
        return await self._link.write(
            lambda txn: Writer(txn, self._record, self._clock()).write(write)
        )

    async def receipt(self, key: bytes) -> Receipt | None:
        return self._db.read(
            lambda txn: find_receipt(txn, txn.board_id(self._record), key, self._clock())
        )

    async def amend(self, amendment: Amendment) -> Amended:
        return await self._link.write(
            lambda txn: Writer(txn, self._record, self._clock()).amend(amendment)
        )

    async def ban(self, player: bytes, banned: bool, first: Sequence[str]) -> bool:
        return await self._link.write(
            lambda txn: moderation.ban(txn, self._record, player, banned, self._clock())
        )

    async def dump(self, sink: Sink, period: str | None = None) -> None:
        work = partial(transfer.dump, board=self._record, sink=sink, only=period)
        await self._link.slow(partial(self._db.read_apart, work))

    async def load(
        self, due: int | None, contents: Contents, replacing: tuple[BoardRecord, int] | None
    ) -> None:
        await transfer.Loader(self._link, self._clock, self._record).load(due, contents, replacing)

    async def audit(self, *, repair: bool = False) -> Audit:
        if repair:
            step = partial(audit.rebuild, board=self._record, now=self._clock())
            await self._link.slow(partial(BlockingLink(self._db).write_now, step))
        work = partial(audit.audit, board=self._record)
        return await self._link.slow(partial(self._db.read_apart, work))
