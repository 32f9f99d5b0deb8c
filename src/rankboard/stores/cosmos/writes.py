"""Scores and joins: read the players, stage the write, and swap each document by ETag."""

import time
from bisect import bisect_left, insort
from collections import defaultdict
from hashlib import blake2b
from itertools import product

import msgspec
from msgspec.structs import replace

from rankboard.model import limits
from rankboard.model.errors import IdempotencyConflict, OutcomeUnknown, RankboardError
from rankboard.model.instants import SECOND
from rankboard.model.keep import Held, Outcome
from rankboard.model.players import Player, Refusal
from rankboard.model.ranks import Row
from rankboard.model.review import Quota
from rankboard.model.segments import OVERALL, split
from rankboard.stores.contract import (
    LOG_CHANGES,
    Applied,
    BoardChanged,
    BoardRecord,
    OutOfTime,
    Placed,
    Ranking,
    Receipt,
    Write,
)
from rankboard.stores.cosmos.catalog import CosmosCatalog, require_tags
from rankboard.stores.cosmos.container import Collision, Container, parse
from rankboard.stores.cosmos.layout import BoardState, Part, PlayerDocument
from rankboard.stores.cosmos.logs import Logs
from rankboard.stores.cosmos.orders import Counted, fetch_players
from rankboard.stores.staging import Staged

# A receipt is written with its score, in the player's document, which keeps this many.
_PARTS_KEPT = 8
# A long list looks at the board and the clock again after this, well within the settling time.
_CHECKED_SECONDS = 10


async def find_parts(container: Container, partition: str, key: bytes, now: int) -> list[Part]:
    where = "ARRAY_CONTAINS(c.tickets, @ticket)"
    found = await container.having(partition, "c.parts", where, ticket=key.hex())
    parts = (part for each in found for part in parse(each["parts"], list[Part]))
    return [part for part in parts if part.key == key.hex() and part.expires > now]


def whole_receipt(parts: list[Part]) -> Receipt | None:
    if not parts:
        return None
    first = parts[0]
    parts = [part for part in parts if part.content == first.content]
    outcomes = dict(pair for part in parts for pair in part.outcomes)
    if len(outcomes) < first.size:
        return None
    attempts = dict(pair for part in parts for pair in part.attempts)
    return Receipt(
        first.memo,
        [each for n in sorted(outcomes) for each in outcomes[n]],
        # History may have been off for some of a list that was finished later.
        [attempts.get(n, b"") for n in sorted(outcomes) if attempts],
    )


class Writer:
    """One write, through however many tries it takes to store each of its changes."""

    def __init__(self, catalog: CosmosCatalog, record: BoardRecord, write: Write) -> None:
        self._catalog = catalog
        self._container = catalog.container
        self._record = record
        self._write = write
        # The indexes of the changes that this call has stored, and their players before and after.
        self._stored: set[int] = set()
        self._before: dict[bytes, Player] = {}
        self._after: dict[bytes, Player] = {}
        self._outcomes: dict[int, list[Outcome]] = {}
        self._attempts: dict[int, bytes] = {}
        self._parts: list[Part] = []
        self._pending: dict[Quota, int] = {}
        self._board: BoardState
        content = [(c.player, c.score, c.at, [p.id for p in c.periods]) for c in write.changes]
        self._content = blake2b(msgspec.msgpack.encode(content), digest_size=8).hexdigest()

    async def write(self) -> list[Applied] | Receipt:
        changes = self._write.changes
        first = PlayerDocument.blank(
            self._record.incarnation, changes[0].player if changes else b""
        )
        try:
            async with self._container.turn(first):
                while not await self._container.insist(self._try):
                    pass
            if self._parts and (not self._stored or len(self._stored) < len(changes)):
                receipt = whole_receipt(self._parts)
                assert receipt  # earlier calls have stored whatever this one has not
                return receipt
            return await self._report()
        except (RankboardError, BoardChanged, OutOfTime, Refusal) as error:
            if not self._stored:
                raise
            raise OutcomeUnknown(
                f"a write stopped after {len(self._stored)} of its {len(changes)} items"
                f" were stored: {error!r}"
            ) from error

    async def _try(self) -> bool:
        """Store the changes that are still to do, or the first of them. Says if that was all."""
        write, container, partition = self._write, self._container, self._record.incarnation
        checked = time.monotonic()
        self._board = (await self._catalog.card(self._record)).live
        left = [index for index in range(len(write.changes)) if index not in self._stored]
        leaders = await self._leaders(left)
        players = list(self._by_player(left))
        found = await fetch_players(container, partition, players)
        require_tags(self._board, found)
        documents = dict(zip(players, found, strict=True))
        # After the players, so that another of their attempts cannot land unseen.
        logs = Logs(container, partition)
        self._pending = {it: await logs.count_pending(*it) for it in write.quotas}
        now = self._catalog.clock()
        if write.ticket:
            # After the players: a twin that lands from here on changes their ETags.
            self._parts += await find_parts(container, partition, write.ticket.key, now)
            if whole_receipt(self._parts):
                return True
            ours = (part for part in self._parts if part.content == self._content)
            left = sorted(set(left) - {index for part in ours for index, _ in part.outcomes})

        some = self._fitting(left)
        if some != left:
            self._stage(left, documents, leaders, now)  # only to be refused before any is stored
        staged = self._stage(some, documents, leaders, now)
        # After any refusal, so that a caller who drops the refused items can arrive at that list.
        if any(part.content != self._content for part in self._parts):
            raise IdempotencyConflict(
                "was used for a list that was cut short, with other content or in other periods;"
                " send what is missing under a new key",
                "idempotency_key",
            )
        periods = (period for player in staged.after.values() for period in player.entries)
        self._board = await self._catalog.tagging(self._record, self._board, periods)
        for player, indexes in self._by_player(some).items():
            if time.monotonic() - checked > _CHECKED_SECONDS:
                raise Collision("the board was last checked too long ago")
            await self._store(staged, indexes, documents[player], now)
        if write.ticket and not write.changes:
            await self._shed(self._part([], now), now)
        return some == left

    def _by_player(self, indexes: list[int]) -> dict[bytes, list[int]]:
        grouped = defaultdict(list)
        for index in indexes:
            grouped[self._write.changes[index].player].append(index)
        return grouped

    def _fitting(self, indexes: list[int]) -> list[int]:
        """Those before the first whose record would not fit in its player's batch."""
        shares = self._by_player(indexes).values() if self._write.rules.history else ()
        surplus = [share[LOG_CHANGES] for share in shares if len(share) > LOG_CHANGES]
        return indexes[: indexes.index(min(surplus))] if surplus else indexes

    async def _leaders(self, indexes: list[int]) -> dict[str, list[bytes]]:
        """For each period under review, its keys as far as `Staged` may ask for them."""
        changes = [self._write.changes[index] for index in indexes]
        periods = {period.id for it in changes if it.hold is None for period in it.reached}
        count = self._write.rules.review_top + 1
        return {p: await self._order(Ranking(p, OVERALL)).leading(count) for p in periods}

    def _order(self, ranking: Ranking) -> Counted:
        return Counted(self._catalog, self._board, self._record.settings, ranking)

    def _stage(
        self,
        indexes: list[int],
        documents: dict[bytes, PlayerDocument],
        leaders: dict[str, list[bytes]],
        now: int,
    ) -> Staged:
        write, board = self._write, self._board
        try:
            with self._catalog.stamping(board, now, documents.values()) as at:
                staged = Staged(
                    replace(write, changes=[write.changes[index] for index in indexes]),
                    at,
                    lambda who, periods: documents[who].unpack(board, periods),
                    lambda period, start, stop: leaders[period][start:stop],
                    self._pending.__getitem__,
                )
        except Refusal as refusal:
            raise Refusal(refusal.reason, indexes[refusal.index]) from None
        self._outcomes.update(zip(indexes, staged.outcomes, strict=True))
        self._attempts.update(zip(indexes, staged.attempts, strict=False))
        return staged

    async def _store(
        self, staged: Staged, indexes: list[int], document: PlayerDocument, now: int
    ) -> None:
        """Store these changes, which are all one player's."""
        write = self._write
        player = write.changes[indexes[0]].player
        before, after = staged.before[player], staged.after[player]
        operations = document.take(self._board, before, after)
        if write.changes[0].score:
            document.attempts += len(indexes)
        document.stamp = staged.time.last_stamp
        self._catalog.touch(self._board, player, document)
        document.parts = [part for part in document.parts if part.expires > now]
        if write.ticket:
            document.parts.append(self._part(indexes, now))
            if len(document.parts) > _PARTS_KEPT:
                await self._shed(document.parts.pop(0), now)
        await self._container.swap(document, operations)
        self._stored.update(indexes)
        self._parts += document.parts[-1:] if write.ticket else []
        if earlier := self._after.get(player):  # they have needed more than one batch
            unseen = {p: held for p, held in before.entries.items() if p not in earlier.entries}
            before.entries = self._before[player].entries | unseen
            after.entries = earlier.entries | after.entries
        self._before[player], self._after[player] = before, after

    def _part(self, indexes: list[int], now: int) -> Part:
        ticket, outcomes = self._write.ticket, [(n, self._outcomes[n]) for n in indexes]
        attempts = [(n, self._attempts[n]) for n in indexes if self._attempts]
        assert ticket
        if self._parts:
            return replace(self._parts[0], outcomes=outcomes, attempts=attempts)
        expires, size = now + limits.IDEMPOTENCY_SECONDS * SECOND, len(self._write.changes)
        return Part(ticket.key.hex(), ticket.memo, expires, self._content, size, outcomes, attempts)

    async def _shed(self, part: Part, now: int) -> None:
        """Give a part a document of its own, before the player's lets go of it."""
        index = part.outcomes[0][0] if part.outcomes else 0
        await self._container.put(
            {
                "id": f"r{part.key}-{index}-{part.expires}",
                "pk": self._record.incarnation,
                "tickets": [part.key],
                "parts": [msgspec.to_builtins(part)],
                "ttl": (part.expires - now) // SECOND + 1,
            }
        )

    async def _report(self) -> list[Applied]:
        """Ranks are counted afterwards, to keep the time from reading to swapping short."""
        write = self._write
        if not any(change.score for change in write.changes):
            return []
        if not write.ranks:
            return [
                Applied.unranked(self._outcomes[n], self._attempts.get(n, b""))
                for n in range(len(write.changes))
            ]
        # For each ranking, the keys that this write has left in it; and those it found overall.
        new: dict[Ranking, list[bytes]] = defaultdict(list)
        old: dict[Ranking, list[bytes]] = defaultdict(list)
        # Not the later windows, which would each cost queries for ranks that no reply shows.
        reported = {period.id for change in write.changes for period in change.periods}
        for player, period in product(self._after, reported):
            if held := self._after[player].entries.get(period):
                for ranking in _rankings(period, held):
                    insort(new[ranking], held.head + player)
            if held := self._before[player].entries.get(period):
                insort(old[Ranking(period, OVERALL)], held.head + player)
        orders = {ranking: self._order(ranking) for ranking in new}
        for ranking, order in orders.items():
            await order.prepare_to_rank(new[ranking], old[ranking])

        async def previous(player: bytes, period: str) -> tuple[bytes, int] | None:
            """Their old key's rank now, with this write's keys put back as they were."""
            if not (held := self._before[player].entries.get(period)):
                return None
            key, ranking = held.head + player, Ranking(period, OVERALL)
            bound = orders[ranking].rank_bound(key)
            passed_by = bisect_left(new[ranking], bound) - bisect_left(old[ranking], bound)
            return key, max(1, await orders[ranking].rank_of(key) - passed_by)

        async def placed(player: bytes, period: str, outcome: Outcome) -> Placed:
            after = self._after[player]
            held = after.entries[period]
            key, rankings = held.head + player, _rankings(period, held)
            position = await orders[rankings[0]].count(key)
            rank, *others = [await orders[ranking].rank_of(key) for ranking in rankings]
            row = Row(key, position, rank, after.profile.name, held.metadata, held.segments)
            return Placed(outcome, row, others)

        applied = []
        for index, change in enumerate(write.changes):
            who, outcomes, key = (
                change.player,
                self._outcomes[index],
                self._attempts.get(index, b""),
            )
            if outcomes[0] == "pending":
                applied.append(Applied(None, [], key))
                continue
            was = await previous(who, change.periods[0].id)
            pairs = zip([period.id for period in change.periods], outcomes, strict=True)
            applied.append(Applied(was, [await placed(who, *pair) for pair in pairs], key))
        return applied


def _rankings(period: str, held: Held) -> list[Ranking]:
    return [Ranking(period, scope) for scope in (OVERALL, *split(held.segments))]
