"""Scores, joins and amendments. Like every write, it refuses only before it stores anything."""

from collections.abc import Iterable

import msgspec
from msgspec.structs import astuple

from rankboard.model import limits, segments
from rankboard.model.instants import SECOND
from rankboard.model.keep import Outcome
from rankboard.model.players import Change, Player, Profile, Time
from rankboard.model.ranks import Row
from rankboard.stores.contract import (
    Amended,
    Amendment,
    Applied,
    BoardChanged,
    BoardRecord,
    Placed,
    Receipt,
    Ticket,
    Write,
)
from rankboard.stores.sqlite.jobs import sweep_receipts
from rankboard.stores.sqlite.transaction import PROFILE, SAME_BOARD, Transaction
from rankboard.stores.staging import Staged, amended

_MEMBER = f"""
    SELECT
        EXISTS (SELECT 1 FROM members WHERE board = ?1 AND player = ?2),
        EXISTS (SELECT 1 FROM bans WHERE board = ?1 AND player = ?2),
        {PROFILE}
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
        self._board_id: int = found[0]
        self._time = Time(now, found[1])
        self._txn = txn
        self._settings = board.settings
        self._period_ids: dict[str, int] = {}

    def write(self, write: Write) -> list[Applied] | Receipt:
        txn, time, ticket = self._txn, self._time, write.ticket
        if ticket and (receipt := find_receipt(txn, self._board_id, ticket.key, time.now)):
            return receipt
        staged = Staged(write, time, self._read)
        scored = [change for change in write.changes if change.score]
        previous = [self._previous(change, staged.before[change.player]) for change in scored]

        for who, after in staged.after.items():
            self._store(who, staged.before[who], after)
        joined = sum(not player.joined for player in staged.before.values())
        txn.touch(
            self._board_id, time.now, members=joined, attempts=len(scored), stamp=time.last_stamp
        )
        if ticket:
            self._store_receipt(ticket, [outcome for each in staged.outcomes for outcome in each])

        return [
            Applied(held, self._placed(change, staged.after[change.player], outcomes))
            for change, held, outcomes in zip(scored, previous, staged.outcomes, strict=False)
        ]

    def amend(self, amendment: Amendment) -> Amended:
        who, time, shown = amendment.player, self._time, amendment.shown
        before = self._read(who, amendment.periods)
        after = amended(amendment, before, time)
        if after != before:
            self._store(who, before, after)
            self._txn.touch(self._board_id, time.now, stamp=time.last_stamp)
        ranked = shown in after.entries and not after.banned
        return Amended(after != before, self._row(who, after, shown) if shown and ranked else None)

    def _read(self, who: bytes, periods: Iterable[str]) -> Player:
        txn = self._txn
        joined, banned, *profile = txn.sql.execute(_MEMBER, (self._board_id, who)).get
        player = Player(joined, banned, Profile(*profile))
        for period in periods:
            if period_id := self._period_ids.get(period) or txn.period_id(self._board_id, period):
                self._period_ids[period] = period_id
                if held := txn.held(period_id, who):
                    player.entries[period] = held
        return player

    def _store(self, who: bytes, before: Player, after: Player) -> None:
        txn, member = self._txn, (self._board_id, who)
        if not before.joined:
            txn.sql.execute("INSERT INTO members VALUES (?, ?)", member)
        if after.profile != before.profile:
            row = *member, *astuple(after.profile)
            txn.sql.execute("REPLACE INTO profiles VALUES (?, ?, ?, ?, ?, ?)", row)
        for period in before.entries | after.entries:
            old, new = before.entries.get(period), after.entries.get(period)
            if new == old:
                continue
            if period not in self._period_ids:
                self._period_ids[period] = txn.add_period(self._board_id, period)
            txn.put_entry(self._period_ids[period], who, old, new)
            if not after.banned:
                txn.reindex(self._settings, self._period_ids[period], who, old, new)

    def _store_receipt(self, ticket: Ticket, outcomes: list[Outcome]) -> None:
        expires = self._time.now + limits.IDEMPOTENCY_SECONDS * SECOND
        body = msgspec.msgpack.encode((ticket.memo, outcomes))
        self._txn.sql.execute(
            "REPLACE INTO receipts VALUES (?, ?, ?, ?)", (self._board_id, ticket.key, expires, body)
        )
        # Two out for each one in, so that they never pile up where nothing calls `tidy`.
        sweep_receipts(self._txn, self._time.now, 2)

    def _previous(self, change: Change, before: Player) -> tuple[bytes, int] | None:
        period = change.periods[0].id
        held = before.entries.get(period)
        if held is None:
            return None
        key = held.head + change.player
        index = self._txn.index(self._settings, self._period_ids[period], segments.OVERALL)
        return key, index.rank_of_member(key)

    def _placed(self, change: Change, player: Player, outcomes: list[Outcome]) -> list[Placed]:
        placed = []
        for period, outcome in zip(change.periods, outcomes, strict=True):
            row, period_id = (
                self._row(change.player, player, period.id),
                self._period_ids[period.id],
            )
            segment_ranks = [
                self._txn.index(self._settings, period_id, scope).rank_of_member(row.key)
                for scope in segments.split(row.segments)
            ]
            placed.append(Placed(outcome, row, segment_ranks))
        return placed

    def _row(self, who: bytes, player: Player, period: str) -> Row:
        held = player.entries[period]
        overall = self._txn.index(self._settings, self._period_ids[period], segments.OVERALL)
        position = overall.keys.count(key := held.head + who)
        rank = overall.rank(key, position)
        return Row(key, position, rank, player.profile.name, held.metadata, held.segments)
