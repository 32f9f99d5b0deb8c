"""Removing, banning and erasing. Each is one edit of the player's document on a board."""

from collections.abc import Callable, Sequence

from rankboard.stores.contract import BoardRecord
from rankboard.stores.cosmos.catalog import Catalog
from rankboard.stores.cosmos.layout import Board, Player
from rankboard.stores.cosmos.worker import Ranks


async def remove(
    catalog: Catalog, record: BoardRecord, player: bytes, periods: Sequence[str]
) -> bool:
    board = (await catalog.head(record)).live
    tags = {board.tags[period] for period in periods if period in board.tags}

    def drop_entries(document: Player) -> bool:
        held = tags & document.entries.keys()
        for tag in held:
            del document.entries[tag]
        return bool(held)

    return await _edit(catalog, board, player, drop_entries)


async def ban(catalog: Catalog, record: BoardRecord, player: bytes, banned: bool) -> bool:
    def mark(document: Player) -> bool:
        was, document.banned = document.banned, banned
        document.player = player if banned or document.joined else b""
        return was != banned

    return await _edit(catalog, (await catalog.head(record)).live, player, mark)


async def erase(catalog: Catalog, ranks: Ranks, player: bytes) -> int:
    def empty(document: Player) -> bool:
        was, document.joined = document.joined, False
        document.player = player if document.banned else b""
        document.name, document.segments, document.entries = None, b"", {}
        return was

    erased = 0
    for head in await catalog.every():
        erased += await _edit(catalog, head.live, player, empty)
        # Computed ranks hold the id too. Even a stub counts: the call that left it may have died.
        blank = Player.blank(head.live.incarnation, player)
        if head.cache and (await catalog.container.fetch(blank)).etag:
            await ranks.catch_up(head.name)
    return erased


async def _edit(
    catalog: Catalog, board: Board, player: bytes, change: Callable[[Player], bool]
) -> bool:
    def versioned(document: Player) -> bool:
        document.version = catalog.next_version(board, document.version)
        return change(document)

    blank = Player.blank(board.incarnation, player)
    return await catalog.container.edit(blank, versioned) is not None
