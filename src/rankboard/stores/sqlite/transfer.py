"""Dumping a whole board from one snapshot, and loading one in short transactions."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice, starmap
from typing import Any

import apsw
from msgspec.structs import astuple

from rankboard.model.errors import StoreUnavailable
from rankboard.model.instants import FOREVER, SECOND
from rankboard.model.keys import WORD
from rankboard.model.log import Record
from rankboard.model.names import key_of
from rankboard.model.transfer import Contents, EntryRecord, MemberRecord, Sink
from rankboard.stores.contract import BoardChanged, BoardRecord, Job
from rankboard.stores.sqlite import catalog, jobs
from rankboard.stores.sqlite.cohorts import store_seated
from rankboard.stores.sqlite.index import IndexBuilder
from rankboard.stores.sqlite.ledger import Ledger
from rankboard.stores.sqlite.link import Link, T
from rankboard.stores.sqlite.logs import Logs
from rankboard.stores.sqlite.names import Names
from rankboard.stores.sqlite.transaction import HELD, OWN_BAN, PROFILE, Transaction

_BATCH = 5_000
# A scope, and some of its keys.
_Keys = tuple[bytes, Sequence[bytes]]
# A load that makes no progress for this long is taken for dead, and cleared away.
_LEASE = 600 * SECOND


def dump(txn: Transaction, board: BoardRecord, sink: Sink, only: str | None) -> None:
    board_id = txn.board_id(board)

    def batches(query: str, owner: int) -> Iterator[list[Any]]:
        rows = txn.sql.execute(query, (owner,))
        while batch := list(islice(rows, _BATCH)):
            yield batch

    sink.counters(
        *txn.sql.execute("SELECT attempts, stamp FROM boards WHERE id = ?", (board_id,)).get
    )
    bans = "SELECT player FROM bans WHERE board = ?"
    for batch in batches(bans if only else f"{bans} AND {OWN_BAN}", board_id):
        sink.bans([player for (player,) in batch])
    members = f"SELECT player, {PROFILE} FROM members LEFT JOIN profiles USING (board, player)"
    for batch in batches(f"{members} WHERE board = ?", board_id):
        sink.members(list(starmap(MemberRecord, batch)))
    entries = f"SELECT player, {HELD} FROM entries LEFT JOIN details USING (period, player)"
    for period, period_id in txn.periods(board_id).items():
        if only in (None, period):
            for batch in batches(f"{entries} WHERE period = ?", period_id):
                sink.entries(period, list(starmap(EntryRecord, batch)))
    records = Logs.of(txn, board).every()
    while only is None and (some := list(islice(records, _BATCH))):
        sink.log(some)


def _insert_each(txn: Transaction, selection: str, values: Sequence[bytes]) -> None:
    """One statement over an array costs a third as much as one for each value."""
    if values:
        txn.sql.execute(f"INSERT INTO {selection} FROM carray(?)", (apsw.carray(tuple(values)),))


class Loader:
    def __init__(self, link: Link, board: BoardRecord) -> None:
        self._link = link
        self._board = board
        self._job = Job("board", "", board.incarnation)

    async def load(
        self, due: int | None, contents: Contents, replacing: tuple[BoardRecord, int] | None
    ) -> None:
        self._id = await self._link.write(self._begin)
        try:
            for players in contents.bans():
                await self._step(_insert_each, f"bans SELECT {self._id}, value, NULL", players)
            for members in contents.members():
                await self._step(self._add_members, members)
            for period in contents.periods():
                await self._load_period(contents, period)
            for records in contents.log():
                await self._step(self._add_records, records)
            for rows in contents.ledger():
                await self._step(lambda txn, some: Ledger(txn, self._id).put(some), rows)
            await self._step(self._publish, due, *contents.counters(), replacing)
        except Exception:
            # A commit that was reported as failed may have published the board, and ended the job.
            await self._link.write(lambda txn: jobs.renew(txn, self._job, -FOREVER))
            raise

    async def _load_period(self, contents: Contents, period: str) -> None:
        period_id = await self._step(Transaction.add_period, self._id, period)
        if counts := contents.seated(period):
            await self._step(store_seated, period_id, counts)
        for entries in contents.entries(period):
            await self._step(self._add_entries, period_id, entries)
        builder = IndexBuilder(self._board.settings, period_id)

        def add(txn: Transaction, batches: list[_Keys]) -> None:
            for scope, keys in batches:
                builder.add(txn.blocks, scope, keys)

        def finish(txn: Transaction) -> None:
            builder.finish(txn.blocks)
            txn.forget()

        for batches in _gathered(contents.keys(period)):
            await self._step(add, batches)
        await self._step(finish)

    async def _step(self, work: Callable[..., T], *arguments: object) -> T:
        def leased(txn: Transaction) -> T:
            if not jobs.renew(txn, self._job, txn.now + _LEASE):
                raise StoreUnavailable("the load stalled, and was given up; run it again")
            return work(txn, *arguments)

        return await self._link.write(leased)

    def _begin(self, txn: Transaction) -> int:
        jobs.put(txn, self._job, txn.now + _LEASE)
        return catalog.insert(txn, self._board, None, None)

    def _add_members(self, txn: Transaction, members: Sequence[MemberRecord]) -> None:
        sql, board_id = txn.sql, self._id
        _insert_each(txn, f"members SELECT {board_id}, value", [each.player for each in members])
        profiles: list[Any] = [
            (*astuple(m), key_of(m.name) or None)
            for m in members
            if m.name or m.segments or m.named_at or m.timeline or m.seats
        ]
        sql.executemany(f"INSERT INTO profiles VALUES ({board_id}, ?, ?, ?, ?, ?, ?, ?)", profiles)
        Names(txn, board_id).add(sorted((row[-1], row[0]) for row in profiles if row[-1]))
        sql.execute(
            "UPDATE boards SET members = members + ? WHERE id = ?", (len(members), board_id)
        )

    def _add_entries(
        self, txn: Transaction, period_id: int, entries: Sequence[EntryRecord]
    ) -> None:
        sql = txn.sql
        if any(entry.seen is not None or entry.start for entry in entries):
            rows = [(e.player, e.head, e.seen, e.start or None) for e in entries]
            sql.executemany(f"INSERT INTO entries VALUES ({period_id}, ?, ?, ?, ?)", rows)
        else:
            size = self._board.settings.score_size + WORD
            parts = f"{period_id}, substr(value, {size + 1}), substr(value, 1, {size}), NULL, NULL"
            _insert_each(txn, f"entries SELECT {parts}", [e.head + e.player for e in entries])
        details = [
            (e.player, e.metadata, e.segments, e.timeline)
            for e in entries
            if e.metadata or e.segments or e.timeline
        ]
        sql.executemany(f"INSERT INTO details VALUES ({period_id}, ?, ?, ?, ?)", details)

    def _add_records(self, txn: Transaction, records: Sequence[Record]) -> None:
        Logs(txn, self._id, self._board.incarnation).add(records)

    def _publish(
        self,
        txn: Transaction,
        due: int | None,
        attempts: int,
        stamp: int,
        replacing: tuple[BoardRecord, int] | None,
    ) -> None:
        name = self._board.name
        holder = catalog.versions(txn, [name]).get(name)
        if holder != (replacing and (txn.board_id(replacing[0]), replacing[1])):
            raise BoardChanged
        if replacing:
            catalog.hide(txn, replacing[0])
        jobs.drop(txn, self._job)
        banned = txn.sql.execute(
            "SELECT count(*) FROM bans CROSS JOIN members USING (board, player) WHERE board = ?",
            (self._id,),
        ).get
        txn.sql.execute(
            "UPDATE boards SET name = ?, due = ?, version = ? WHERE id = ?",
            (name, due, holder[1] if holder else 0, self._id),
        )
        txn.touch(self._id, members=-banned, attempts=attempts, stamp=stamp)


def _gathered(batches: Iterator[_Keys]) -> Iterator[list[_Keys]]:
    """Small segments share a step, since each commit waits for the disk."""
    held, size = [], 0
    for batch in batches:
        held.append(batch)
        if (size := size + len(batch[1])) >= _BATCH:
            yield held
            held, size = [], 0
    yield held
