"""Scores and joins: read the players, stage the write, and swap each document by ETag."""

import time
from bisect import bisect_left, insort
from collections import defaultdict
from hashlib import blake2b

import msgspec
from msgspec.structs import replace

from rankboard.model import limits
from rankboard.model.errors import IdempotencyConflict, OutcomeUnknown, RankboardError
from rankboard.model.instants import SECOND
from rankboard.model.keep import Held, Outcome
from rankboard.model.players import Refusal
from rankboard.model.ranks import Row
from rankboard.model.segments import OVERALL, split
from rankboard.stores.contract import (
    Applied,
    BoardChanged,
    BoardRecord,
    OutOfTime,
    Placed,
    Ranking,
    Receipt,
    Write,
)
from rankboard.stores.cosmos.catalog import CosmosCatalog
from rankboard.stores.cosmos.container import Collision, Container, parse
from rankboard.stores.cosmos.layout import BoardState, Part, PlayerDocument
from rankboard.stores.cosmos.orders import Counted, fetch_players
from rankboard.stores.staging import Staged

# A receipt is written with its score, in the player's document, which keeps this many.
_PARTS_KEPT = 8
# A long list looks at the board and the clock again after this, well within the settling time.
_CHECKED_SECONDS = 10


async def find_parts(container: Container, partition: str, key: bytes, now: int) -> list[Part]:
    where = "ARRAY_CONTAINS(c.tickets, @ticket)"
    found = await container.query(partition, "c.parts", where, ticket=key.hex())
    parts = (part for each in found for part in parse(each["parts"], list[Part]))
    return [part for part in parts if part.key == key.hex() and part.expires > now]


def whole_receipt(parts: list[Part]) -> Receipt | None:
    if not parts:
        return None
    first = parts[0]
    outcomes = dict(pair for p in parts if p.content == first.content for pair in p.outcomes)
    if len(outcomes) < first.size:
        return None
    return Receipt(first.memo, [each for n in sorted(outcomes) for each in outcomes[n]])


class Writer:
    """One write, through however many attempts it takes to store each of its players."""

    def __init__(self, catalog: CosmosCatalog, record: BoardRecord, write: Write) -> None:
        self._catalog = catalog
        self._container = catalog.container
        self._record = record
        self._write = write
        self._indexes: dict[bytes, list[int]] = {}
        for index, change in enumerate(write.changes):
            self._indexes.setdefault(change.player, []).append(index)
        # For each player that this call has stored, the staging that it stored.
        self._stored: dict[bytes, Staged] = {}
        self._outcomes: dict[int, list[Outcome]] = {}
        self._parts: list[Part] = []
        self._board: BoardState
        content = [(c.player, c.score, c.at, [p.id for p in c.periods]) for c in write.changes]
        self._content = blake2b(msgspec.msgpack.encode(content), digest_size=8).hexdigest()

    async def write(self) -> list[Applied] | Receipt:
        first = PlayerDocument.blank(self._record.incarnation, next(iter(self._indexes), b""))
        try:
            async with self._container.link.turn(first.pk, first.id):
                await self._container.insist(self._attempt)
            if self._parts and (not self._stored or len(self._stored) < len(self._indexes)):
                receipt = whole_receipt(self._parts)
                assert receipt  # earlier tries have stored whatever this one has not
                return receipt
            return await self._report()
        except (RankboardError, BoardChanged, OutOfTime, Refusal) as error:
            if not self._stored:
                raise
            raise OutcomeUnknown(
                f"a write stopped after {len(self._stored)} of its {len(self._indexes)} players"
                f" were stored: {error!r}"
            ) from error

    async def _attempt(self) -> None:
        """Store the players who are still to do."""
        write, container, partition = self._write, self._container, self._record.incarnation
        checked = time.monotonic()
        self._board = (await self._catalog.card(self._record)).live
        players = [player for player in self._indexes if player not in self._stored]
        found = await fetch_players(container, partition, players)
        documents = dict(zip(players, found, strict=True))
        now = self._catalog.clock()
        if write.ticket:
            # After the players: a twin that lands from here on changes their ETags.
            self._parts += await find_parts(container, partition, write.ticket.key, now)
            if whole_receipt(self._parts):
                return
            for part in self._parts:
                if part.content == self._content:
                    documents.pop(write.changes[part.outcomes[0][0]].player, None)

        staged = self._stage(documents, now)
        # After any refusal, so that a caller who drops the refused items can arrive at that list.
        if any(part.content != self._content for part in self._parts):
            raise IdempotencyConflict(
                "was used for a list that was cut short, with other content or in other periods;"
                " send what is missing under a new key",
                "idempotency_key",
            )
        periods = {period for player in staged.after.values() for period in player.entries}
        if new := sorted(periods - self._board.tags.keys()):
            card = await self._catalog.edit(self._record, lambda card: card.live.add_periods(new))
            self._board = card.live
        for player, document in documents.items():
            if time.monotonic() - checked > _CHECKED_SECONDS:
                raise Collision("the board was last checked too long ago")
            await self._store(staged, player, document, now)
        if write.ticket and not write.changes:
            await self._shed(self._part([], now), now)

    def _stage(self, documents: dict[bytes, PlayerDocument], now: int) -> Staged:
        write, board = self._write, self._board
        indexes = sorted(index for player in documents for index in self._indexes[player])
        rest = replace(write, changes=[write.changes[index] for index in indexes])
        try:
            with self._catalog.stamping(board, now, documents.values()) as at:
                staged = Staged(rest, at, lambda who, ids: documents[who].unpack(board, ids))
        except Refusal as refusal:
            raise Refusal(refusal.reason, indexes[refusal.index]) from None
        self._outcomes.update(zip(indexes, staged.outcomes, strict=True))
        return staged

    async def _store(
        self, staged: Staged, player: bytes, document: PlayerDocument, now: int
    ) -> None:
        write, indexes = self._write, self._indexes[player]
        document.take(self._board, staged.before[player], staged.after[player])
        if write.changes[0].score:
            document.attempts += len(indexes)
        document.stamp = staged.time.last_stamp
        self._catalog.touch(self._board, player, document)
        document.parts = [part for part in document.parts if part.expires > now]
        if write.ticket:
            document.parts.append(self._part(indexes, now))
            if len(document.parts) > _PARTS_KEPT:
                await self._shed(document.parts.pop(0), now)
        await self._container.swap(document)
        self._stored[player] = staged
        self._parts += document.parts[-1:] if write.ticket else []

    def _part(self, indexes: list[int], now: int) -> Part:
        ticket, outcomes = self._write.ticket, [(n, self._outcomes[n]) for n in indexes]
        assert ticket
        if self._parts:
            return replace(self._parts[0], outcomes=outcomes)
        expires, size = now + limits.IDEMPOTENCY_SECONDS * SECOND, len(self._write.changes)
        return Part(ticket.key.hex(), ticket.memo, expires, self._content, size, outcomes)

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
        write, stored = self._write, self._stored
        if not any(change.score for change in write.changes):
            return []
        # For each ranking, the keys that this write has left in it; and those it found overall.
        new: dict[Ranking, list[bytes]] = defaultdict(list)
        old: dict[Ranking, list[bytes]] = defaultdict(list)
        for player, staged in stored.items():
            for period, held in staged.after[player].entries.items():
                for ranking in _rankings(period, held):
                    insort(new[ranking], held.head + player)
            for period, held in staged.before[player].entries.items():
                insort(old[Ranking(period, OVERALL)], held.head + player)
        settings = self._record.settings
        orders = {each: Counted(self._catalog, self._board, settings, each) for each in new}
        for ranking, order in orders.items():
            await order.prepare_to_rank(new[ranking] + old[ranking])

        async def previous(player: bytes, period: str) -> tuple[bytes, int] | None:
            """Their old key's rank now, with this write's keys put back as they were."""
            if not (held := stored[player].before[player].entries.get(period)):
                return None
            key, ranking = held.head + player, Ranking(period, OVERALL)
            bound = orders[ranking].rank_bound(key)
            passed_by = bisect_left(new[ranking], bound) - bisect_left(old[ranking], bound)
            return key, max(1, await orders[ranking].rank_of(key) - passed_by)

        async def placed(player: bytes, period: str, outcome: Outcome) -> Placed:
            after = stored[player].after[player]
            held = after.entries[period]
            key, rankings = held.head + player, _rankings(period, held)
            position = await orders[rankings[0]].count(key)
            rank, *others = [await orders[ranking].rank_of(key) for ranking in rankings]
            row = Row(key, position, rank, after.profile.name, held.metadata, held.segments)
            return Placed(outcome, row, others)

        applied = []
        for index, change in enumerate(write.changes):
            was = await previous(change.player, change.periods[0].id)
            pairs = zip([p.id for p in change.periods], self._outcomes[index], strict=True)
            applied.append(Applied(was, [await placed(change.player, *pair) for pair in pairs]))
        return applied


def _rankings(period: str, held: Held) -> list[Ranking]:
    return [Ranking(period, scope) for scope in (OVERALL, *split(held.segments))]
