"""Scores, joins and edits: read the players, stage the write, and swap each document by ETag."""

import time
from bisect import bisect_left
from hashlib import blake2b

import msgspec
from msgspec.structs import replace

from rankboard.model import limits, segments
from rankboard.model.errors import IdempotencyConflict, OutcomeUnknown, RankboardError
from rankboard.model.instants import SECOND
from rankboard.model.keep import Outcome
from rankboard.model.players import Refusal, Time
from rankboard.model.ranks import Row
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
from rankboard.stores.cosmos.container import COLLISIONS, Container, contended, parse
from rankboard.stores.cosmos.layout import BoardState, Part, PlayerDocument
from rankboard.stores.cosmos.orders import Counted, fetch_players, rank_bound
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
        self._orders: dict[tuple[str, bytes], Counted] = {}
        content = [(c.player, c.score, c.at, [p.id for p in c.periods]) for c in write.changes]
        self._content = blake2b(msgspec.msgpack.encode(content), digest_size=8).hexdigest()

    async def write(self) -> list[Applied] | Receipt:
        first = PlayerDocument.blank(self._record.incarnation, next(iter(self._indexes), b""))
        try:
            async with self._container.link.turn(first):
                for collisions in range(COLLISIONS):
                    if await self._attempt():
                        break
                    await self._container.back_off(collisions)
                else:
                    raise contended()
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

    async def _attempt(self) -> bool:
        """Store the players who are still to do. False if there is a reason to look again."""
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
                return True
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
        if (
            new := {p for each in staged.after.values() for p in each.entries}
            - self._board.tags.keys()
        ):
            self._board = (await self._catalog.add_periods(self._record, sorted(new))).live
        for player, document in documents.items():
            if time.monotonic() - checked > _CHECKED_SECONDS:
                return False
            if not await self._store(staged, player, document, now):
                return False
        if write.ticket and not write.changes:
            await self._shed(self._part([], now), now)
        return True

    def _stage(self, documents: dict[bytes, PlayerDocument], now: int) -> Staged:
        write, board, stamps = self._write, self._board, self._catalog.stamps
        indexes = sorted(index for player in documents for index in self._indexes[player])
        with stamps.lock:
            seen = (document.stamp for document in documents.values())
            try:
                staged = Staged(
                    replace(write, changes=[write.changes[index] for index in indexes]),
                    Time(now, stamps.raise_to(board, board.stamp, *seen)),
                    lambda who, periods: documents[who].unpack(board, periods),
                )
            except Refusal as refusal:
                raise Refusal(refusal.reason, indexes[refusal.index]) from None
            stamps.raise_to(board, staged.time.last_stamp)
        self._outcomes.update(zip(indexes, staged.outcomes, strict=True))
        return staged

    async def _store(
        self, staged: Staged, player: bytes, document: PlayerDocument, now: int
    ) -> bool:
        write, indexes = self._write, self._indexes[player]
        document.player = player
        document.take(self._board, staged.before[player], staged.after[player])
        if write.changes[0].score:
            document.attempts += len(indexes)
        document.stamp = staged.time.last_stamp
        document.version = self._catalog.next_version(self._board, document.version)
        document.parts = [part for part in document.parts if part.expires > now]
        if write.ticket:
            document.parts.append(self._part(indexes, now))
            if len(document.parts) > _PARTS_KEPT:
                await self._shed(document.parts.pop(0), now)
        if not await self._container.swap(document):
            return False
        self._stored[player] = staged
        self._parts += document.parts[-1:] if write.ticket else []
        return True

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
        new: dict[tuple[str, bytes], list[bytes]] = {}
        old: dict[str, list[bytes]] = {}
        for player, staged in stored.items():
            for period, held in staged.after[player].entries.items():
                for scope in (segments.OVERALL, *segments.split(held.segments)):
                    new.setdefault((period, scope), []).append(held.head + player)
                if was := staged.before[player].entries.get(period):
                    old.setdefault(period, []).append(was.head + player)
        for keys in (*new.values(), *old.values()):
            keys.sort()
        for (period, scope), keys in new.items():
            order = Counted(
                self._catalog, self._board, self._record.settings, Ranking(period, scope)
            )
            keys = keys if scope else keys + old.get(period, [])
            await order.prepare([*keys, *map(self._bound, keys)])
            self._orders[period, scope] = order

        applied = []
        for index, change in enumerate(write.changes):
            player, period, previous = change.player, change.periods[0].id, None
            if was := stored[player].before[player].entries.get(period):
                key = was.head + player
                rank = await self._rank(period, segments.OVERALL, key)
                rank -= bisect_left(new[period, segments.OVERALL], self._bound(key))
                previous = key, max(1, rank + bisect_left(old[period], self._bound(key)))
            pairs = zip([p.id for p in change.periods], self._outcomes[index], strict=True)
            applied.append(Applied(previous, [await self._placed(player, *pair) for pair in pairs]))
        return applied

    async def _placed(self, player: bytes, period: str, outcome: Outcome) -> Placed:
        after = self._stored[player].after[player]
        held, name = after.entries[period], after.profile.name
        key, scopes = held.head + player, (segments.OVERALL, *segments.split(held.segments))
        position = await self._orders[period, segments.OVERALL].count(key)
        rank, *others = [await self._rank(period, scope, key) for scope in scopes]
        return Placed(outcome, Row(key, position, rank, name, held.metadata, held.segments), others)

    async def _rank(self, period: str, scope: bytes, key: bytes) -> int:
        return await self._orders[period, scope].count(self._bound(key)) + 1

    def _bound(self, key: bytes) -> bytes:
        return rank_bound(self._record.settings, key)
