"""Whole boards: out, in, and checked."""

import heapq
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from copy import copy
from functools import partial
from itertools import chain, groupby, islice
from operator import itemgetter
from typing import TypeVar

from msgspec import to_builtins
from msgspec.structs import astuple

from rankboard.model.errors import StoreUnavailable
from rankboard.model.keep import Held
from rankboard.model.players import Profile
from rankboard.model.transfer import Contents, EntryRecord, MemberRecord, Sink
from rankboard.stores.contract import Audit, BoardChanged, BoardRecord
from rankboard.stores.cosmos.catalog import LEASE, CosmosCatalog, require
from rankboard.stores.cosmos.container import Collision, parse
from rankboard.stores.cosmos.jobs import STEP_DOCUMENTS
from rankboard.stores.cosmos.layout import (
    BoardState,
    Card,
    LogDocument,
    PlayerDocument,
    RowDocument,
    StoredJob,
    Versioned,
)
from rankboard.stores.cosmos.logs import Logs
from rankboard.stores.cosmos.worker import MissingNode, Ranks

K = TypeVar("K")

PAGE = 500
_BATCH = 1_000


class CosmosTransfer:
    """The part of a `CosmosBoard` that handles all of its players."""

    def __init__(self, catalog: CosmosCatalog, ranks: Ranks, record: BoardRecord) -> None:
        self._catalog = catalog
        self._container = catalog.container
        self._ranks = ranks
        self._record = record
        self._logs = Logs(self._container, record.incarnation)

    async def _state(self) -> BoardState:
        return (await self._catalog.card(self._record)).live

    async def _walk(
        self, after: str = "p", size: int = 0
    ) -> AsyncGenerator[list[PlayerDocument], None]:
        """Every player's document, in order of id, so that none is missed for being changed."""
        query, partition = self._container.query, self._record.incarnation
        select, where = f"TOP {size or PAGE} *", "c.id > @after AND c.id < 'q'"
        while found := await query(partition, select, where, "c.id", after=after):
            yield parse(found, list[PlayerDocument])
            after = found[-1]["id"]

    async def file_names(self) -> bool:
        if (fence := (await self._state()).unfiled) is None:
            return True
        async with aclosing(self._walk(fence, STEP_DOCUMENTS)) as pages:
            players: list[PlayerDocument] = await anext(pages, [])
        await self._container.link.each(self._reindex, list(filter(_misindexed, players)))
        following = players[-1].id if len(players) == STEP_DOCUMENTS else None

        def move_on(card: Card) -> None:
            if card.live.unfiled == fence:
                card.live.unfiled = following

        await self._catalog.edit(self._record, move_on)
        return following is None

    async def _reindex(self, player: PlayerDocument) -> None:
        await self._container.edit(
            PlayerDocument(id=player.id, pk=player.pk), PlayerDocument.derive
        )

    async def dump(self, sink: Sink, period: str | None = None) -> None:
        board = await self._state()
        attempts, stamp = board.attempts, board.stamp
        async for page in self._walk():
            players = page if period else await self._dump_logs(page, sink)
            if not board.knows(players):  # their logs count towards the new period too
                board = await self._surviving()
            attempts += sum(player.attempts for player in players)
            stamp = max(stamp, *(player.stamp for player in players))
            sink.bans([p.player for p in players if (p.bans if period else p.banned)])
            sink.members([MemberRecord(p.player, *astuple(p.profile)) for p in players if p.joined])
            for each, tag in board.tags.items():
                held = [(p.player, p.entries[tag]) for p in players if tag in p.entries]
                if held and period in (None, each):
                    sink.entries(each, [EntryRecord(who, *astuple(entry)) for who, entry in held])
        sink.counters(attempts, stamp)
        await self._surviving()

    async def _surviving(self) -> BoardState:
        """The board now, at whatever revision."""
        name = self._record.name
        board = (await self._container.fetch(Card.blank(name))).board
        if not board or board.incarnation != self._record.incarnation:
            raise StoreUnavailable(f"board {name!r} was deleted while it was being read")
        return board

    async def _dump_logs(self, players: list[PlayerDocument], sink: Sink) -> list[PlayerDocument]:
        """Returns the players with the very entries that the logs, as last given, make."""
        latest = {player.id: player for player in players}

        def give(documents: list[LogDocument]) -> None:
            sink.log([LogDocument.decode(it.record) for it in documents])

        async def again(name: str) -> None:
            for edited in await self._logs.scan([latest[name]], give):
                latest[name] = edited
                raise Collision("the log changed while it was being read")

        for edited in await self._logs.scan(players, give):
            latest[edited.id] = edited
            await self._container.insist(partial(again, edited.id))
        return list(latest.values())

    async def load(
        self, due: int | None, contents: Contents, replacing: tuple[BoardRecord, int] | None
    ) -> None:
        catalog, container, record = self._catalog, self._container, self._record
        blank, board = Card.blank(record.name), catalog.new_board(record)
        board.add_periods(contents.periods())
        lease: StoredJob | None = None

        def hold(card: Card) -> None:
            if replacing:
                require(card, replacing[0])
            elif card.board:
                raise BoardChanged
            if lease and not catalog.release(card, lease):
                raise StoreUnavailable(
                    "the load stalled for so long that it was swept; run it again"
                )

        def renew(card: Card) -> StoredJob:
            hold(card)
            return catalog.leave(card, "all", record.incarnation, lease=LEASE)

        def publish(card: Card) -> None:
            hold(card)
            if card.board:
                catalog.bury(card)
            catalog.install(card, record, board, due)
            board.attempts, board.stamp = contents.counters()
            board.version = catalog.next_version(board, replacing[1] if replacing else 0)

        def abandon(card: Card) -> None:
            """Only while the lease is there: without it, the board may have been published."""
            if lease in card.jobs:
                card.jobs[card.jobs.index(lease)] = StoredJob("all", record.incarnation, "", 0)

        async def store(document: Versioned) -> None:
            is_record = isinstance(document, LogDocument)
            await (container.put(to_builtins(document)) if is_record else container.swap(document))

        documents = _documents(record.incarnation, contents, board.tags, catalog.clock())
        try:
            while batch := list(islice(documents, _BATCH)):
                lease = await container.edit(blank, renew)
                await container.link.each(store, batch)
            if replacing:
                old = (await catalog.card(replacing[0])).live
                if await catalog.version(old) != replacing[1]:
                    raise BoardChanged
            await container.edit(blank, publish)
        except Exception:
            await container.edit(blank, abandon)
            raise

    async def audit(self, *, repair: bool = False) -> Audit:
        catalog, record = self._catalog, self._record

        def start_over(card: Card) -> None:
            catalog.drop_cache(card)
            catalog.fit_cache(card, record.settings)

        card = await (catalog.edit(record, start_over) if repair else catalog.card(record))
        tags = set(card.live.tags.values())
        entries = wrong = astray = 0
        async for players in self._walk():
            entries += sum(len(tags & p.entries.keys()) for p in players if not p.bans)
            for player in filter(_misindexed, players):
                if repair:
                    await self._reindex(player)
                else:
                    wrong += 1
            astray += await self._audit_logs(players, repair)
        problems = []
        if astray:
            problems.append(f"{astray:,} players have attempts that are missing or wrongly indexed")
        if wrong:
            problems.append(f"{wrong:,} players are indexed differently from their entries")
        if card.cache:
            tree = Ranks(catalog).tree(card)  # one that remembers no nodes
            try:
                start = 0
                while await tree.slice(start, start + 10_000):
                    start += 10_000
            except MissingNode:
                problems.append("some computed ranks are missing")
        return Audit(entries, problems)

    async def _audit_logs(self, players: list[PlayerDocument], repair: bool) -> int:
        """Counts the players whose logs are left unsound."""
        ends: dict[str, tuple[bytes, bytes]] = {}
        misindexed: list[LogDocument] = []

        def note(documents: list[LogDocument]) -> None:
            misindexed.extend(filter(_misindexed, documents))
            for it in documents:
                _extend(ends, it.owner, it.key)

        def mend(seen: PlayerDocument, player: PlayerDocument) -> None:
            if (player.log_ends, player.log_edits) == (seen.log_ends, seen.log_edits):
                player.log_ends = ends.get(player.id)

        edited = {player.id for player in await self._logs.scan(players, note)}
        cut = [it for it in players if it.log_ends != ends.get(it.id) and it.id not in edited]
        if not repair:
            return len({it.id for it in cut} | {it.owner for it in misindexed})
        for it in misindexed:
            await self._container.edit(LogDocument(id=it.id, pk=it.pk), LogDocument.derive)
        for seen in cut:
            await self._container.edit(PlayerDocument(id=seen.id, pk=seen.pk), partial(mend, seen))
        return 0


def _misindexed(document: Versioned) -> bool:
    derived = copy(document)
    derived.derive()
    return derived != document


def _extend(ends: dict[K, tuple[bytes, bytes]], whose: K, key: bytes) -> None:
    """Keep the first and the last key of each log, given its keys in order."""
    ends[whose] = ends.get(whose, (key,))[0], key


def _documents(
    partition: str, contents: Contents, tags: dict[str, str], now: int
) -> Iterator[Versioned]:
    """The logs come first, to learn their ends. Members and each period's entries all come in
    order of player, so they merge."""

    def entries(period: str) -> Iterator[tuple[bytes, str, Held]]:
        for entry in chain.from_iterable(contents.entries(period)):
            yield entry.player, tags[period], Held(*astuple(entry)[1:])

    def document(player: bytes) -> PlayerDocument:
        made = PlayerDocument.blank(partition, player)
        made.player, made.banned, made.version = player, player in banned, now
        made.log_ends = ends.get(player)
        return made

    ends: dict[bytes, tuple[bytes, bytes]] = {}
    for logged in chain.from_iterable(contents.log()):
        _extend(ends, logged.player, logged.key)
        yield LogDocument.of(partition, logged)
    banned = set(chain.from_iterable(contents.bans()))
    merged = groupby(heapq.merge(*map(entries, tags), key=itemgetter(0)), itemgetter(0))
    scorer, held = next(merged, (None, iter(())))
    for record in chain.from_iterable(contents.members()):
        member = document(player := record.player)
        member.joined, member.profile = True, Profile(*astuple(record)[1:])
        if player == scorer:
            member.entries = {tag: entry for _, tag, entry in held}
            scorer, held = next(merged, (None, iter(())))
        banned.discard(player)
        yield member
    yield from map(document, banned)
    yield from (RowDocument.of(partition, *row) for row in chain.from_iterable(contents.ledger()))
