"""Every write to a player. Like all steps, each refuses only before it stores anything."""

from collections.abc import Collection
from typing import Any

import apsw
import msgspec
from msgspec.structs import astuple, replace

from rankboard.model import limits, names, segments
from rankboard.model.instants import SECOND
from rankboard.model.keep import Held, Outcome
from rankboard.model.ledger import claim_key
from rankboard.model.players import NO_PROFILE, Change, Player, Profile, Time
from rankboard.model.ranks import Row
from rankboard.model.review import Quota
from rankboard.model.teams import ALL_COUNTED
from rankboard.stores.contract import (
    LOG_PAGE,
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
from rankboard.stores.sqlite.cohorts import Cohorts, store_seated
from rankboard.stores.sqlite.index import Index
from rankboard.stores.sqlite.jobs import put, sweep_receipts
from rankboard.stores.sqlite.ledger import Ledger
from rankboard.stores.sqlite.logs import Logs
from rankboard.stores.sqlite.names import Names
from rankboard.stores.sqlite.teams import Teams
from rankboard.stores.sqlite.transaction import HELD, MEMBER, SAME_BOARD, Transaction
from rankboard.stores.staging import Staged, amended

_Columns = tuple[Any, ...] | None

_ENTRIES = f"""
    SELECT p.name, p.id, {HELD} FROM carray(?3) c
    CROSS JOIN periods p ON p.board = ?1 AND p.name = c.value
    LEFT JOIN entries e ON e.period = p.id AND e.player = ?2
    LEFT JOIN details d ON d.period = p.id AND d.player = ?2
"""
_RECEIPT = msgspec.msgpack.Decoder(list[Any])


def find_receipt(txn: Transaction, board_id: int, key: bytes, now: int) -> Receipt | None:
    body = txn.sql.execute(
        "SELECT body FROM receipts WHERE board = ? AND key = ? AND expires > ?",
        (board_id, key, now),
    ).get
    return None if body is None else Receipt(*_RECEIPT.decode(body))


class Writer:
    def __init__(self, txn: Transaction, board: BoardRecord) -> None:
        found = txn.sql.execute(
            f"SELECT id, stamp FROM boards b WHERE {SAME_BOARD}",
            (board.incarnation, board.revision),
        ).get
        if found is None:
            raise BoardChanged
        self._board_id: int = found[0]
        self._time = Time(txn.now, found[1])
        self._txn = txn
        self._settings = board.settings
        self._incarnation = board.incarnation
        self._period_ids: dict[str, int] = {}
        self._indexes: dict[tuple[str, bytes], Index] = {}
        self._name_keys: dict[bytes, bytes | None] = {}

    @property
    def _logs(self) -> Logs:
        return Logs(self._txn, self._board_id, self._incarnation)

    def write(self, write: Write) -> list[Applied] | Receipt:
        txn, time, ticket = self._txn, self._time, write.ticket
        if ticket and (receipt := find_receipt(txn, self._board_id, ticket.key, time.now)):
            return receipt
        leagues = self._settings.leagues
        cohorts = Cohorts(txn, self._board_id, leagues) if leagues else None
        staged = Staged(write, time, self._read, self._keys_at, self._count_pending, cohorts)
        scored = [change for change in write.changes if change.score]
        previous = [
            self._previous(change, staged.before[change.player]) for change in scored if write.ranks
        ]

        joined = sum(self._store(who, staged.before[who], it) for who, it in staged.after.items())
        for period, counts in staged.seated.items():
            store_seated(txn, self._period_id(period), counts)
        txn.touch(self._board_id, members=joined, attempts=len(scored), stamp=time.last_stamp)
        if ticket:
            self._store_receipt(ticket, staged)

        applied = []
        for n, change in enumerate(scored):
            outcomes, key = staged.outcomes[n], staged.attempts[n] if staged.attempts else b""
            if outcomes[0] == "pending" or not write.ranks:
                applied.append(Applied.unranked(outcomes, key))
            else:
                placed = self._placed(change, staged.after[change.player], outcomes)
                applied.append(Applied(previous[n], placed, key))
        return applied

    def amend(self, amendment: Amendment) -> Amended:
        who, shown = amendment.player, amendment.shown
        before = self._read(who, amendment.periods)
        before.log_ends = self._logs.ends(who)
        if before.log_ends and amendment.log_after is not None:
            before.log = {it.key: it for it in self._logs.read(who, amendment.log_after, LOG_PAGE)}
        changed = self._change(who, before, after := amended(amendment, before, self._time))
        ranked = shown in after.entries and not after.banned
        return Amended(changed, self._row(who, after, shown) if shown and ranked else None)

    def ban(self, who: bytes, kind: int, banned: bool) -> int:
        before = self._read(who, self._txn.periods(self._board_id))
        kinds = before.banned | kind if banned else before.banned & ~kind
        self._change(who, before, replace(before, banned=kinds))
        return before.banned

    def erase(self, who: bytes) -> bool:
        before = self._read(who, periods := self._txn.periods(self._board_id))
        Ledger(self._txn, self._board_id).drop(claim_key(period, who) for period in periods)
        if (ends := self._logs.ends(who)) and (rest := self._logs.erase(who, ends[1])):
            put(self._txn, rest)
        return self._change(who, before, Player(banned=before.banned))

    def _change(self, who: bytes, before: Player, after: Player) -> bool:
        if after != before:
            joined = self._store(who, before, after)
            self._txn.touch(self._board_id, members=joined, stamp=self._time.last_stamp)
        return after != before

    def _read(self, who: bytes, periods: Collection[str]) -> Player:
        sql, member = self._txn.sql, (self._board_id, who)
        joined, banned, *profile, self._name_keys[who] = sql.execute(MEMBER, member).get
        player = Player(joined, banned, Profile(*profile))
        rows = sql.execute(_ENTRIES, (*member, apsw.carray(tuple(periods)))) if periods else ()
        for period, period_id, *held in rows:
            self._period_ids[period] = period_id
            if held[0]:
                player.entries[period] = Held(*held)
        return player

    def _store(self, who: bytes, before: Player, after: Player) -> int:
        """Returns what that adds to the count of members."""
        member = self._board_id, who
        if after.joined != before.joined:
            self._put("members", "board", member, () if after.joined else None)
        if after.banned != before.banned:
            self._put("bans", "board", member, (after.banned,) if after.banned else None)
        if (profile := after.profile) != before.profile:
            key = names.key_of(profile.name) or None
            columns = None if profile == NO_PROFILE else (*astuple(profile), key)
            self._put("profiles", "board", member, columns)
            Names(self._txn, self._board_id).move(who, self._name_keys[who], key)
        if before.log or after.log:
            self._logs.change(before, after)
        for period in before.entries | after.entries:
            entry = self._period_id(period), who
            old, new = before.entries.get(period), after.entries.get(period)
            for table, row_of in ("entries", _entry), ("details", _details):
                if (row := row_of(new)) != row_of(old):
                    self._put(table, "period", entry, row)
            leaves, enters = _places(before, old), _places(after, new)
            leaves, enters = leaves - enters, enters - leaves
            # In this order, a ranking of one keeps its root.
            for scope, head in enters:
                self._index(period, scope).insert(head + who)
            for scope, head in leaves:
                self._index(period, scope).remove(head + who)
            if self._settings.teams:
                Teams(self._txn, self._settings, entry[0]).move(who, enters, leaves)
        return (after.joined and not after.banned) - (before.joined and not before.banned)

    def _period_id(self, period: str) -> int:
        if period not in self._period_ids:
            fence = ALL_COUNTED if self._settings.teams else None
            self._period_ids[period] = self._txn.add_period(self._board_id, period, fence)
        return self._period_ids[period]

    def _put(self, table: str, owner: str, key: tuple[int, bytes], rest: _Columns) -> None:
        """Store a player's row, or given None, delete it."""
        if rest is None:
            self._txn.sql.execute(f"DELETE FROM {table} WHERE {owner} = ? AND player = ?", key)
        else:
            marks = ", ?" * len(rest)
            self._txn.sql.execute(f"REPLACE INTO {table} VALUES (?, ?{marks})", key + rest)

    def _keys_at(self, period: str, start: int, stop: int) -> list[bytes]:
        return self._index(period).keys.slice(start, stop) if period in self._period_ids else []

    def _count_pending(self, quota: Quota) -> int:
        return self._logs.count_pending(quota)

    def _index(self, period: str, scope: bytes = segments.OVERALL) -> Index:
        if (index := self._indexes.get((period, scope))) is None:
            index = self._txn.index(self._settings, self._period_ids[period], scope)
            self._indexes[period, scope] = index
        return index

    def _store_receipt(self, ticket: Ticket, staged: Staged) -> None:
        expires = self._time.now + limits.IDEMPOTENCY_SECONDS * SECOND
        outcomes = [outcome for each in staged.outcomes for outcome in each]
        body = msgspec.msgpack.encode((ticket.memo, outcomes, staged.attempts))
        self._txn.sql.execute(
            "REPLACE INTO receipts VALUES (?, ?, ?, ?)", (self._board_id, ticket.key, expires, body)
        )
        # Two out for each one in, so that they never pile up where nothing calls `tidy`.
        sweep_receipts(self._txn, 2)

    def _previous(self, change: Change, before: Player) -> tuple[bytes, int] | None:
        if held := before.entries.get(period := change.periods[0].id):
            return (key := held.head + change.player), self._index(period).rank(key)
        return None

    def _placed(self, change: Change, player: Player, outcomes: list[Outcome]) -> list[Placed]:
        placed = []
        for period, outcome in zip(change.periods, outcomes, strict=True):
            row = self._row(change.player, player, period.id)
            ranks = [self._index(period.id, s).rank(row.key) for s in segments.split(row.segments)]
            placed.append(Placed(outcome, row, ranks))
        return placed

    def _row(self, who: bytes, player: Player, period: str) -> Row:
        held, overall = player.entries[period], self._index(period)
        position = overall.keys.count(key := held.head + who)
        rank = overall.rank(key, position)
        return Row(key, position, rank, player.profile.name, held.metadata, held.segments)


def _entry(held: Held | None) -> _Columns:
    return (held.head, held.seen, held.start or None) if held else None


def _details(held: Held | None) -> _Columns:
    columns = (held.metadata, held.segments, held.timeline) if held else ()
    return columns if any(columns) else None


def _places(player: Player, held: Held | None) -> set[tuple[bytes, bytes]]:
    """The scopes that an entry is ranked in, each with its head."""
    if held is None or player.banned:
        return set()
    return {(scope, held.head) for scope in (segments.OVERALL, *segments.split(held.segments))}
