"""Dumping a whole board from one snapshot, and loading one in short transactions."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice, starmap
from typing import Any

import apsw
from msgspec.structs import astuple

from rankboard.model.errors import StoreUnavailable
from rankboard.model.instants import SECOND, Clock
from rankboard.model.keys import WORD
from rankboard.stores.contract import BoardChanged, BoardRecord
from rankboard.stores.sqlite import catalog
from rankboard.stores.sqlite.index import IndexBuilder
from rankboard.stores.sqlite.link import Link
from rankboard.stores.sqlite.transaction import HELD, PROFILE, Transaction
from rankboard.stores.transfer import Contents, EntryRecord, MemberRecord, Sink

_BATCH = 5_000
# A load that makes no progress for this long is taken for dead, and swept.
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
    for batch in batches("SELECT player FROM bans WHERE board = ?", board_id):
        sink.bans([player for (player,) in batch])
    members = f"SELECT player, {PROFILE} FROM members LEFT JOIN profiles USING (board, player)"
    for batch in batches(f"{members} WHERE board = ?", board_id):
        sink.members(list(starmap(MemberRecord, batch)))
    entries = f"SELECT player, {HELD} FROM entries LEFT JOIN details USING (period, player)"
    for period_id, period in txn.periods(board_id):
        if only in (None, period):
            for batch in batches(f"{entries} WHERE period = ?", period_id):
                sink.entries(period, list(starmap(EntryRecord, batch)))


def _insert_each(txn: Transaction, selection: str, values: list[bytes]) -> None:
    """One statement over an array costs a third as much as one for each value."""
    if values:
        txn.sql.execute(f"INSERT INTO {selection} FROM carray(?)", (apsw.carray(tuple(values)),))


class Loader:
    def __init__(self, link: Link, clock: Clock, board: BoardRecord) -> None:
        self._link = link
        self._clock = clock
        self._board = board
        self._id = self._period_id = 0

    async def load(
        self, due: int | None, contents: Contents, replacing: tuple[BoardRecord, int] | None
    ) -> None:
        self._id = await self._link.write(self._begin)
        try:
            for players in contents.bans():
                await self._step(self._add_bans, players)
            for members in contents.members():
                await self._step(self._add_members, members)
            for period in contents.periods():
                await self._load_period(contents, period)
            await self._step(self._publish, due, *contents.counters(), replacing)
        except Exception:
            await self._link.write(self._abandon)
            raise

    async def _load_period(self, contents: Contents, period: str) -> None:
        await self._step(self._add_period, period)
        for entries in contents.entries(period):
            await self._step(self._add_entries, entries)
        builder = IndexBuilder(self._board.settings, self._period_id)
        for scope, keys in contents.keys(period):
            await self._step(lambda txn, *batch: builder.add(txn.blocks, *batch), scope, keys)
        await self._step(lambda txn: builder.finish(txn.blocks))

    async def _step(self, job: Callable[..., None], *arguments: object) -> None:
        await self._link.write(partial(self._leased, job, arguments))

    def _leased(
        self, job: Callable[..., None], arguments: Sequence[object], txn: Transaction
    ) -> None:
        txn.sql.execute(
            "UPDATE boards SET due = ? WHERE id = ? AND settings_revision >= 0",
            (self._clock() + _LEASE, self._id),
        )
        if not txn.sql.connection.changes():
            raise StoreUnavailable("the load stalled, and was given up; run it again")
        job(txn, *arguments)

    def _begin(self, txn: Transaction) -> int:
        now = self._clock()
        return catalog.insert(txn, self._board, None, now + _LEASE, now)

    def _add_bans(self, txn: Transaction, players: Sequence[bytes]) -> None:
        txn.sql.executemany("INSERT INTO bans VALUES (?, ?)", [(self._id, p) for p in players])

    def _add_members(self, txn: Transaction, members: Sequence[MemberRecord]) -> None:
        sql, board_id = txn.sql, self._id
        _insert_each(txn, f"members SELECT {board_id}, value", [each.player for each in members])
        profiles = [astuple(m) for m in members if m.name or m.segments or m.named_at or m.timeline]
        sql.executemany(f"INSERT INTO profiles VALUES ({board_id}, ?, ?, ?, ?, ?)", profiles)
        sql.execute(
            "UPDATE boards SET members = members + ? WHERE id = ?", (len(members), board_id)
        )

    def _add_period(self, txn: Transaction, period: str) -> None:
        self._period_id = txn.add_period(self._id, period)

    def _add_entries(self, txn: Transaction, entries: Sequence[EntryRecord]) -> None:
        sql, period_id = txn.sql, self._period_id
        if any(entry.seen is not None for entry in entries):
            rows = [(entry.player, entry.head, entry.seen) for entry in entries]
            sql.executemany(f"INSERT INTO entries VALUES ({period_id}, ?, ?, ?)", rows)
        else:
            size = self._board.settings.score_size + WORD
            parts = f"{period_id}, substr(value, {size + 1}), substr(value, 1, {size}), NULL"
            _insert_each(txn, f"entries SELECT {parts}", [e.head + e.player for e in entries])
        details = [
            (e.player, e.metadata, e.segments, e.timeline)
            for e in entries
            if e.metadata or e.segments or e.timeline
        ]
        sql.executemany(f"INSERT INTO details VALUES ({period_id}, ?, ?, ?, ?)", details)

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
        if holder:
            catalog.hide(txn, holder[0])
        banned = txn.sql.execute(
            "SELECT count(*) FROM bans CROSS JOIN members USING (board, player) WHERE board = ?",
            (self._id,),
        ).get
        txn.sql.execute(
            "UPDATE boards SET name = ?, due = ?, version = ? WHERE id = ?",
            (name, due, holder[1] if holder else 0, self._id),
        )
        txn.touch(self._id, self._clock(), members=-banned, attempts=attempts, stamp=stamp)

    def _abandon(self, txn: Transaction) -> None:
        # A commit that was reported as failed may still have published the board.
        if txn.sql.execute("SELECT name IS NULL FROM boards WHERE id = ?", (self._id,)).get:
            catalog.hide(txn, self._id)
