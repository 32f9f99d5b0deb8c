"""The store contract, as steps for a read or a write transaction."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from rankboard.model.errors import StoreUnavailable
from rankboard.model.formats import FORMAT
from rankboard.model.instants import SECOND, Clock, system_clock
from rankboard.model.ledger import Row, Swap
from rankboard.model.log import Record
from rankboard.model.players import Player, Profile
from rankboard.model.review import Queue
from rankboard.model.stepping import finish, loop_is_ours
from rankboard.model.transfer import Contents, Sink
from rankboard.stores.contract import (
    Amended,
    Amendment,
    Applied,
    Audit,
    BoardChanged,
    BoardRecord,
    Capabilities,
    Filed,
    Health,
    Ranking,
    Read,
    Receipt,
    Write,
)
from rankboard.stores.questions import Answer, Question
from rankboard.stores.sqlite import audit, opening, transfer
from rankboard.stores.sqlite.async_link import AsyncLink
from rankboard.stores.sqlite.catalog import SQLiteCatalog, select
from rankboard.stores.sqlite.changes import Changes
from rankboard.stores.sqlite.cohorts import Cohorts
from rankboard.stores.sqlite.database import Database, parse_path
from rankboard.stores.sqlite.jobs import SCRUB, SQLiteJobs
from rankboard.stores.sqlite.ledger import Ledger
from rankboard.stores.sqlite.link import Link, Steps, reads, writes
from rankboard.stores.sqlite.logs import Logs
from rankboard.stores.sqlite.names import Names
from rankboard.stores.sqlite.snapshot import Snapshot
from rankboard.stores.sqlite.teams import Teams
from rankboard.stores.sqlite.transaction import MEMBER, OWN_BAN, Transaction
from rankboard.stores.sqlite.writes import Writer, find_receipt

# No write takes this long from reading the clock to committing.
_LONGEST_COMMIT = 60 * SECOND
_ROWS_PER_STEP = 2_000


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
        found = await self.link.slow(lambda: opening.recognise(self._db))
        if found == FORMAT:
            return
        try:
            await self.link.write(lambda txn: opening.make_current(self._db, txn))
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

    async def scrub(self) -> None:
        await self.jobs.scrub()

    async def read_each(self, reads: Sequence[Read]) -> list[list[Answer] | None]:
        def answer(txn: Snapshot, board: Any, *asked: Any) -> list[Answer] | None:
            try:
                return txn.answer(board.record, *asked)
            except BoardChanged:
                return None

        return self._db.read(lambda txn: [answer(txn, *read) for read in reads])

    async def settled(self, instant: int) -> bool:
        """Writers read the clock under the write lock, so each is behind all who came before."""
        if instant <= self._settled or (now := self._db.clock()) - instant >= _LONGEST_COMMIT:
            return True
        query = "SELECT at FROM last_write WHERE rowid = 1"
        self._settled = self._db.read(lambda txn: txn.sql.execute(query).get)
        if self._settled < instant and self._db.is_idle():
            self._settled = now
        return instant <= self._settled


class SQLiteBoard(Steps):
    capabilities = Capabilities(
        {"sorted_set": "needs a Valkey or Redis store, and this one is SQLite"}
    )

    def __init__(self, link: Link, record: BoardRecord) -> None:
        self.link = link
        self.record = record

    async def read(self, ranking: Ranking, *questions: Question) -> list[Answer]:
        db = self.link.db
        if db.in_memory or not loop_is_ours.get():
            return db.read(Snapshot.answer, self.record, ranking, questions)
        answers = db.read_this_turn(Snapshot.answer, self.record, ranking, questions)
        await self.link.pause()  # so that the turn's other reads follow while the caches are warm
        return answers

    async def periods(self) -> list[str]:
        found = list(some := await self._periods(""))
        while len(some) == _ROWS_PER_STEP:
            await self.link.pause()
            found += (some := await self._periods(found[-1]))
        return found

    @reads
    def _periods(self, txn: Transaction, after: str) -> list[str]:
        query = "SELECT name FROM periods WHERE board = ? AND name > ? ORDER BY name LIMIT ?"
        found = txn.sql.execute(query, (txn.board_id(self.record), after, _ROWS_PER_STEP))
        return [name for (name,) in found]

    @reads
    def members(self, txn: Transaction, players: Sequence[bytes]) -> list[Player]:
        board_id = txn.board_id(self.record)
        found = (txn.sql.execute(MEMBER, (board_id, player)).get for player in players)
        return [Player(bool(joined), kinds, Profile(*rest)) for joined, kinds, *rest, _ in found]

    @reads
    def bans(self, txn: Transaction, after: bytes, limit: int) -> list[bytes]:
        query = f"SELECT player FROM bans WHERE board = ? AND player > ? AND {OWN_BAN}"
        values = txn.board_id(self.record), after, limit
        return [it for (it,) in txn.sql.execute(f"{query} ORDER BY player LIMIT ?", values)]

    @reads
    def names(self, txn: Transaction, after: bytes, before: bytes, limit: int) -> Filed:
        return Names(txn, txn.board_id(self.record)).find(after, before, limit)

    @writes
    def file_names(self, txn: Transaction) -> bool:
        return Names(txn, txn.board_id(self.record)).file_some()

    @writes
    def write(self, txn: Transaction, write: Write) -> list[Applied] | Receipt:
        return Writer(txn, self.record).write(write)

    @reads
    def receipt(self, txn: Transaction, key: bytes) -> Receipt | None:
        return find_receipt(txn, txn.board_id(self.record), key, self.link.db.clock())

    @writes
    def amend(self, txn: Transaction, amendment: Amendment) -> Amended:
        return Writer(txn, self.record).amend(amendment)

    @writes
    def ban(
        self, txn: Transaction, player: bytes, kind: int, banned: bool, first: Sequence[str]
    ) -> int:
        return Writer(txn, self.record).ban(player, kind, banned)

    @writes
    def erase(self, txn: Transaction, player: bytes) -> bool:
        for board in select(txn, "incarnation = ? AND +name NOT NULL", self.record.incarnation):
            if isinstance(board, BoardRecord):
                return Writer(txn, board).erase(player)
        raise BoardChanged

    @reads
    def log(
        self, txn: Transaction, player: bytes, after: bytes, limit: int, *, backwards: bool = False
    ) -> list[Record]:
        return Logs.of(txn, self.record).read(player, after, limit, backwards)

    @reads
    def records(
        self, txn: Transaction, after: bytes, limit: int, queue: Queue | None = None
    ) -> list[Record]:
        return Logs.of(txn, self.record).following(after, limit, queue)

    @reads
    def awaits_review(self, txn: Transaction, period: str) -> bool:
        return Logs.of(txn, self.record).awaits_review(period)

    @reads
    def rows(self, txn: Transaction, after: bytes, before: bytes, limit: int) -> list[Row]:
        return Ledger(txn, txn.board_id(self.record)).rows(after, before, limit)

    @reads
    def values(self, txn: Transaction, keys: Sequence[bytes]) -> list[bytes]:
        return Ledger(txn, txn.board_id(self.record)).values(keys)

    @writes
    def swap(self, txn: Transaction, swaps: Sequence[Swap]) -> bool:
        return Ledger(txn, txn.board_id(self.record)).swap(swaps)

    @writes
    def drop(self, txn: Transaction, keys: Sequence[bytes]) -> None:
        Ledger(txn, txn.board_id(self.record)).drop(keys)

    @reads
    def seated(self, txn: Transaction, period: str) -> list[int]:
        assert self.record.settings.leagues
        return Cohorts(txn, txn.board_id(self.record), self.record.settings.leagues).seated(period)

    @writes
    def count_teams(self, txn: Transaction, period: str) -> bool:
        period_id = txn.period_id(txn.board_id(self.record), period)
        return not period_id or Teams(txn, self.record.settings, period_id).count_some()

    async def dump(self, sink: Sink, period: str | None = None) -> None:
        await self.link.read_apart(lambda txn: transfer.dump(txn, self.record, sink, period))
        await self._scrub_if_held_up()

    async def load(
        self, due: int | None, contents: Contents, replacing: tuple[BoardRecord, int] | None
    ) -> str:
        await transfer.Loader(self.link, self.record).load(due, contents, replacing)
        return self.record.incarnation

    async def audit(self, *, repair: bool = False) -> Audit:
        if repair:
            step = partial(audit.rebuild, board=self.record)
            await self.link.slow(lambda: finish(Link(self.link.db).write(step)))
        found = await self.link.read_apart(partial(audit.audit, board=self.record))
        await self._scrub_if_held_up()
        return found

    async def _scrub_if_held_up(self) -> None:
        """After a long read, which may have been all that an erasure was waiting for."""
        with suppress(StoreUnavailable):
            if await (jobs := SQLiteJobs(self.link)).find(SCRUB):
                await jobs.scrub()
