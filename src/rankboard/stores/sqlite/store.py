"""The store contract, as steps for a read or a write transaction."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

from rankboard.model.errors import StoreUnavailable
from rankboard.model.formats import FORMAT
from rankboard.model.instants import SECOND, Clock, system_clock
from rankboard.model.ledger import Row, Swap
from rankboard.model.log import Record
from rankboard.model.stepping import finish
from rankboard.model.transfer import Contents, Sink
from rankboard.stores.contract import (
    Amended,
    Amendment,
    Applied,
    Around,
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
from rankboard.stores.sqlite import audit, transfer
from rankboard.stores.sqlite.async_link import AsyncLink
from rankboard.stores.sqlite.catalog import SQLiteCatalog, select
from rankboard.stores.sqlite.changes import Changes
from rankboard.stores.sqlite.cohorts import Cohorts
from rankboard.stores.sqlite.database import Database, parse_path
from rankboard.stores.sqlite.jobs import SQLiteJobs
from rankboard.stores.sqlite.ledger import Ledger
from rankboard.stores.sqlite.link import Link, Steps, reads, writes
from rankboard.stores.sqlite.logs import Logs
from rankboard.stores.sqlite.snapshot import Snapshot
from rankboard.stores.sqlite.teams import Teams
from rankboard.stores.sqlite.transaction import Transaction
from rankboard.stores.sqlite.writes import Writer, find_receipt

# No write takes this long from reading the clock to committing.
_LONGEST_COMMIT = 60 * SECOND
_ROWS_PER_STEP = 2_000
_HAS = "+name NOT NULL AND EXISTS (SELECT 1 FROM members WHERE board = id AND player = ?)"


class SQLiteStore(Steps):
    def __init__(self, url: str, clock: Clock | None, *, blocking: bool) -> None:
        self._db = Database(parse_path(url), clock or system_clock)
        self.link = Link(self._db) if blocking else AsyncLink(self._db)
        self.listen = Changes(self._db).listen
        self.catalog, self.jobs = SQLiteCatalog(self.link), SQLiteJobs(self.link)
        self._settled = 0

    def board(self, record: BoardRecord) -> "SQLiteBoard":
        return SQLiteBoard(self.link, record)

    async def open(self) -> None:
        found = await self.link.slow(self._db.recognise)
        if found == FORMAT:
            return
        try:
            await self.link.write(self._db.make_current)
        except StoreUnavailable as error:
            if found is None:
                raise
            raise StoreUnavailable(
                f"a file in format {found} must be upgraded even to be read, but {error}"
            ) from error

    async def close(self) -> None:
        await self.link.close()

    async def health(self, *, thorough: bool) -> Health:
        return Health(problems=await self.link.read_apart(audit.audit_storage) if thorough else [])

    async def erase(self, player: bytes, around: Around) -> list[bool | Unreadable]:
        erased, after = [], 0
        while last := self._db.read(_last_of_step, after):
            for board in self._db.read(
                select, f"id > ? AND id <= ? AND {_HAS}", after, last, player
            ):
                async with around(board) if isinstance(board, BoardRecord) else nullcontext():
                    erased.append(await self._erase_from(board.incarnation, player))
            after = last
            await self.link.pause()
        return erased

    @writes
    def _erase_from(self, txn: Transaction, incarnation: str, player: bytes) -> bool | Unreadable:
        for board in select(txn, f"incarnation = ? AND {_HAS}", incarnation, player):
            return board if isinstance(board, Unreadable) else Writer(txn, board).erase(player)
        return False

    async def settled(self, instant: int) -> bool:
        """Writers read the clock under the write lock, so each is behind all who came before."""
        if instant <= self._settled or (now := self._db.clock()) - instant >= _LONGEST_COMMIT:
            return True
        query = "SELECT at FROM last_write WHERE rowid = 1"
        self._settled = self._db.read(lambda txn: txn.sql.execute(query).get)
        if self._settled < instant and self._db.is_idle():
            self._settled = now
        return instant <= self._settled


def _last_of_step(txn: Transaction, after: int) -> Any:
    query = "SELECT max(id) FROM (SELECT id FROM boards WHERE id > ? ORDER BY id LIMIT ?)"
    return txn.sql.execute(query, (after, _ROWS_PER_STEP)).get


class SQLiteBoard(Steps):
    capabilities = Capabilities(
        {"sorted_set": "needs a Valkey or Redis store, and this one is SQLite"}
    )

    def __init__(self, link: Link, record: BoardRecord) -> None:
        self.link = link
        self._record = record

    async def read(self, ranking: Ranking, *questions: Question) -> list[Answer]:
        return self.link.db.read(Snapshot.answer, self._record, ranking, questions)

    async def periods(self) -> list[str]:
        found = list(some := await self._following("periods", "name", "", _ROWS_PER_STEP))
        while len(some) == _ROWS_PER_STEP:
            await self.link.pause()
            found += (some := await self._following("periods", "name", found[-1], _ROWS_PER_STEP))
        return found

    async def bans(self, after: bytes, limit: int) -> list[bytes]:
        return await self._following("bans", "player", after, limit)

    @reads
    def _following(
        self, txn: Transaction, table: str, key: str, after: Any, limit: int
    ) -> list[Any]:
        query = f"SELECT {key} FROM {table} WHERE board = ? AND {key} > ? ORDER BY {key} LIMIT ?"
        return [
            row[0] for row in txn.sql.execute(query, (txn.board_id(self._record), after, limit))
        ]

    @writes
    def write(self, txn: Transaction, write: Write) -> list[Applied] | Receipt:
        return Writer(txn, self._record).write(write)

    @reads
    def receipt(self, txn: Transaction, key: bytes) -> Receipt | None:
        return find_receipt(txn, txn.board_id(self._record), key, self.link.db.clock())

    @writes
    def amend(self, txn: Transaction, amendment: Amendment) -> Amended:
        return Writer(txn, self._record).amend(amendment)

    @writes
    def ban(self, txn: Transaction, player: bytes, banned: bool, first: Sequence[str]) -> bool:
        return Writer(txn, self._record).ban(player, banned)

    @reads
    def log(
        self, txn: Transaction, player: bytes, after: bytes, limit: int, *, backwards: bool = False
    ) -> list[Record]:
        return Logs.of(txn, self._record).read(player, after, limit, backwards)

    @reads
    def records(
        self, txn: Transaction, after: bytes, limit: int, *, pending: bool = False
    ) -> list[Record]:
        return Logs.of(txn, self._record).following(after, limit, pending)

    @reads
    def awaits_review(self, txn: Transaction, period: str) -> bool:
        return Logs.of(txn, self._record).awaits_review(period)

    @reads
    def rows(self, txn: Transaction, after: bytes, before: bytes, limit: int) -> list[Row]:
        return Ledger(txn, txn.board_id(self._record)).rows(after, before, limit)

    @reads
    def values(self, txn: Transaction, keys: Sequence[bytes]) -> list[bytes]:
        return Ledger(txn, txn.board_id(self._record)).values(keys)

    @writes
    def swap(self, txn: Transaction, swaps: Sequence[Swap]) -> bool:
        return Ledger(txn, txn.board_id(self._record)).swap(swaps)

    @writes
    def drop(self, txn: Transaction, keys: Sequence[bytes]) -> None:
        Ledger(txn, txn.board_id(self._record)).drop(keys)

    @reads
    def seats(self, txn: Transaction, player: bytes) -> bytes:
        query = "SELECT seats FROM profiles WHERE board = ? AND player = ?"
        return txn.sql.execute(query, (txn.board_id(self._record), player)).get or b""

    @reads
    def seated(self, txn: Transaction, period: str) -> list[int]:
        assert self._record.settings.leagues
        return Cohorts(txn, txn.board_id(self._record), self._record.settings.leagues).seated(
            period
        )

    @writes
    def count_teams(self, txn: Transaction, period: str) -> bool:
        period_id = txn.period_id(txn.board_id(self._record), period)
        return not period_id or Teams(txn, self._record.settings, period_id).count_some()

    async def dump(self, sink: Sink, period: str | None = None) -> None:
        await self.link.read_apart(lambda txn: transfer.dump(txn, self._record, sink, period))

    async def load(
        self, due: int | None, contents: Contents, replacing: tuple[BoardRecord, int] | None
    ) -> None:
        await transfer.Loader(self.link, self._record).load(due, contents, replacing)

    async def audit(self, *, repair: bool = False) -> Audit:
        if repair:
            step = partial(audit.rebuild, board=self._record)
            await self.link.slow(lambda: finish(Link(self.link.db).write(step)))
        return await self.link.read_apart(partial(audit.audit, board=self._record))
