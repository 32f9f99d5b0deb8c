"""Scores, joins and edits. Like every write job, it refuses only before it stores anything."""

import msgspec

from rankboard.model import limits, segments
from rankboard.model.instants import SECOND
from rankboard.model.keep import Held, Outcome
from rankboard.stores.contract import (
    Applied,
    BoardChanged,
    BoardRecord,
    Change,
    OutOfTime,
    Placed,
    Receipt,
    Row,
    Ticket,
    Write,
)
from rankboard.stores.sqlite.transaction import SAME_BOARD, Transaction
from rankboard.stores.sqlite.upkeep import sweep_receipts
from rankboard.stores.staging import Member, Staged

_MEMBER = """
    SELECT
        EXISTS (SELECT 1 FROM members WHERE board = ?1 AND player = ?2),
        EXISTS (SELECT 1 FROM bans WHERE board = ?1 AND player = ?2),
        name, coalesce(segments, x'')
    FROM (SELECT 1) LEFT JOIN profiles ON board = ?1 AND player = ?2
"""
_RECEIPT = msgspec.msgpack.Decoder(tuple[bytes, list[Outcome]])


def find_receipt(txn: Transaction, board_id: int, key: bytes, now: int) -> Receipt | None:
    body = txn.sql.execute(
        "SELECT body FROM receipts WHERE board = ? AND key = ? AND expires > ?",
        (board_id, key, now),
    ).get
    return None if body is None else Receipt(*_RECEIPT.decode(body))


class Writer:
    def __init__(self, txn: Transaction, board: BoardRecord, now: int) -> None:
        found = txn.sql.execute(
            f"SELECT id, stamp FROM boards b WHERE {SAME_BOARD}",
            (board.incarnation, board.revision),
        ).get
        if found is None:
            raise BoardChanged
        self._board_id, self._stamp = found
        self._txn = txn
        self._settings = board.settings
        self._now = now
        self._period_ids: dict[str, int] = {}

    def write(self, write: Write) -> list[Applied] | Receipt:
        txn, now, ticket = self._txn, self._now, write.ticket
        if ticket and (receipt := find_receipt(txn, self._board_id, ticket.key, now)):
            return receipt
        if not write.since <= now < write.until:
            raise OutOfTime(now)
        staged = Staged(write, now, self._stamp, self._read_member, self._read_entry)
        scored = [] if write.edit else [change for change in write.changes if change.score]
        previous = [self._previous(staged, change) for change in scored]

        for player, member in staged.members.items():
            self._store_member(player, staged.old_members[player], member)
        for (period, player), held in staged.entries.items():
            self._store_entry(period, player, staged.old_entries[period, player], held)
        joined = sum(not member.joined for member in staged.old_members.values())
        txn.touch(self._board_id, now, members=joined, attempts=len(scored), stamp=staged.stamp)
        if ticket:
            self._store_receipt(ticket, [outcome for each in staged.outcomes for outcome in each])

        return [
            Applied(held, self._placed(staged, change, outcomes))
            for change, held, outcomes in zip(scored, previous, staged.outcomes, strict=False)
        ]

    def _read_member(self, player: bytes) -> Member:
        return Member(*self._txn.sql.execute(_MEMBER, (self._board_id, player)).get)

    def _read_entry(self, period: str, player: bytes) -> Held | None:
        if period not in self._period_ids:
            period_id = self._txn.period_id(self._board_id, period)
            if period_id is None:
                return None
            self._period_ids[period] = period_id
        return self._txn.held(self._period_ids[period], player)

    def _store_member(self, player: bytes, old: Member, new: Member) -> None:
        sql, who = self._txn.sql, (self._board_id, player)
        if not old.joined:
            sql.execute("INSERT INTO members VALUES (?, ?)", who)
        if (old.name, old.segments) == (new.name, new.segments):
            return
        if new.name or new.segments:
            sql.execute("REPLACE INTO profiles VALUES (?, ?, ?, ?)", (*who, new.name, new.segments))
        else:
            sql.execute("DELETE FROM profiles WHERE board = ? AND player = ?", who)

    def _store_entry(self, period: str, player: bytes, old: Held | None, new: Held) -> None:
        if new == old:
            return
        if period not in self._period_ids:
            self._period_ids[period] = self._txn.add_period(self._board_id, period)
        period_id = self._period_ids[period]
        sql, who = self._txn.sql, (period_id, player)
        sql.execute("REPLACE INTO entries VALUES (?, ?, ?, ?)", (*who, new.head, new.seen))
        if new.metadata or new.segments:
            details = (*who, new.metadata, new.segments)
            sql.execute("REPLACE INTO details VALUES (?, ?, ?, ?)", details)
        elif old and (old.metadata or old.segments):
            sql.execute("DELETE FROM details WHERE period = ? AND player = ?", who)
        self._txn.reindex(self._settings, period_id, player, old, new)

    def _store_receipt(self, ticket: Ticket, outcomes: list[Outcome]) -> None:
        expires = self._now + limits.IDEMPOTENCY_SECONDS * SECOND
        body = msgspec.msgpack.encode((ticket.memo, outcomes))
        self._txn.sql.execute(
            "REPLACE INTO receipts VALUES (?, ?, ?, ?)", (self._board_id, ticket.key, expires, body)
        )
        # Two out for each one in, so that they never pile up where nothing calls `tidy`.
        sweep_receipts(self._txn, self._now, 2)

    def _previous(self, staged: Staged, change: Change) -> tuple[bytes, int] | None:
        period = change.periods[0]
        held = staged.old_entries[period, change.player]
        if held is None:
            return None
        key = held.head + change.player
        index = self._txn.index(self._settings, self._period_ids[period], segments.OVERALL)
        return key, index.rank_of_member(key)

    def _placed(self, staged: Staged, change: Change, outcomes: list[Outcome]) -> list[Placed]:
        txn, settings, player = self._txn, self._settings, change.player
        name = staged.members[player].name
        placed = []
        for period, outcome in zip(change.periods, outcomes, strict=True):
            held, period_id = staged.entries[period, player], self._period_ids[period]
            key = held.head + player
            overall = txn.index(settings, period_id, segments.OVERALL)
            position = overall.keys.count(key)
            row = Row(
                key, position, overall.rank(key, position), name, held.metadata, held.segments
            )
            segment_ranks = [
                txn.index(settings, period_id, scope).rank_of_member(key)
                for scope in segments.split(held.segments)
            ]
            placed.append(Placed(outcome, row, segment_ranks))
        return placed
