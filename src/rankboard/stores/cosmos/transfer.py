"""Whole boards, out and in."""

import heapq
from collections.abc import Iterator
from itertools import chain, groupby, islice
from operator import itemgetter

from msgspec.structs import astuple

from rankboard.model.errors import StoreUnavailable
from rankboard.model.keep import Held
from rankboard.model.transfer import Contents, EntryRecord, MemberRecord, Sink
from rankboard.stores.contract import BoardChanged, BoardRecord
from rankboard.stores.cosmos.audit import walk
from rankboard.stores.cosmos.catalog import LEASE, CosmosCatalog, require
from rankboard.stores.cosmos.layout import Card, PlayerDocument, StoredJob

_BATCH = 1_000


async def dump(catalog: CosmosCatalog, record: BoardRecord, sink: Sink, only: str | None) -> None:
    board = (await catalog.card(record)).live
    attempts, stamp = board.attempts, board.stamp

    async def visit(players: list[PlayerDocument]) -> None:
        nonlocal attempts, stamp
        attempts += sum(player.attempts for player in players)
        stamp = max(stamp, *(player.stamp for player in players))
        sink.bans([p.player for p in players if p.banned])
        sink.members([MemberRecord(p.player, *astuple(p.profile)) for p in players if p.joined])
        for period, tag in board.tags.items():
            held = [(p.player, p.entries[tag]) for p in players if tag in p.entries]
            if held and only in (None, period):
                sink.entries(period, [EntryRecord(who, *astuple(entry)) for who, entry in held])

    await walk(catalog.container, record.incarnation, visit)
    sink.counters(attempts, stamp)
    after = (await catalog.container.fetch(Card.blank(record.name))).board
    if not after or after.incarnation != record.incarnation:
        raise StoreUnavailable(f"board {record.name!r} was deleted while it was being read")


async def load(
    catalog: CosmosCatalog,
    record: BoardRecord,
    due: int | None,
    contents: Contents,
    replacing: tuple[BoardRecord, int] | None,
) -> None:
    container, blank = catalog.container, Card.blank(record.name)
    board = catalog.new_board(record)
    board.add_periods(contents.periods())
    lease: StoredJob | None = None

    def hold(card: Card) -> None:
        if replacing:
            require(card, replacing[0])
        elif card.board:
            raise BoardChanged
        if lease and not catalog.release(card, lease):
            raise StoreUnavailable("the load stalled for so long that it was swept; run it again")

    def renew(card: Card) -> bool:
        hold(card)
        card.jobs.append(StoredJob("all", record.incarnation, "", catalog.clock() + LEASE))
        return True

    def publish(card: Card) -> bool:
        hold(card)
        if card.board:
            catalog.bury(card)
        catalog.install(card, record, board, due)
        board.attempts, board.stamp = contents.counters()
        board.version = catalog.next_version(board, replacing[1] if replacing else 0)
        return True

    def abandon(card: Card) -> bool:
        """Only while the lease is there: without it, the board may have been published."""
        if lease not in card.jobs:
            return False
        card.jobs[card.jobs.index(lease)] = StoredJob("all", record.incarnation, "", 0)
        return True

    players = _players(record.incarnation, contents, board.tags, catalog.clock())
    try:
        while batch := list(islice(players, _BATCH)):
            renewed = await container.edit(blank, renew)
            lease = renewed.jobs[-1] if renewed else None
            await container.link.each(container.swap, batch)
        if replacing:
            old = (await catalog.card(replacing[0])).live
            if await catalog.version(old) != replacing[1]:
                raise BoardChanged
        await container.edit(blank, publish)
    except Exception:
        await container.edit(blank, abandon)
        raise


def _players(
    partition: str, contents: Contents, tags: dict[str, str], now: int
) -> Iterator[PlayerDocument]:
    """Members and each period's entries all come in order of player, so they merge."""

    def entries(period: str) -> Iterator[tuple[bytes, str, Held]]:
        for entry in chain.from_iterable(contents.entries(period)):
            yield entry.player, tags[period], Held(*astuple(entry)[1:])

    def document(player: bytes) -> PlayerDocument:
        made = PlayerDocument.blank(partition, player)
        made.player, made.banned, made.version = player, player in banned, now
        return made

    banned = set(chain.from_iterable(contents.bans()))
    merged = groupby(heapq.merge(*map(entries, tags), key=itemgetter(0)), itemgetter(0))
    scorer, held = next(merged, (None, iter(())))
    for record in chain.from_iterable(contents.members()):
        member = document(player := record.player)
        member.joined, member.name, member.segments = True, record.name, record.segments
        member.named_at, member.timeline = record.named_at, record.timeline
        if player == scorer:
            member.entries = {tag: entry for _, tag, entry in held}
            scorer, held = next(merged, (None, iter(())))
        banned.discard(player)
        yield member
    yield from map(document, banned)
