"""Amending, banning and erasing. Each is one edit of the player's document on a board."""

from collections.abc import Callable

from rankboard.model.errors import OutcomeUnknown, StoreUnavailable
from rankboard.model.players import Time
from rankboard.model.segments import OVERALL
from rankboard.stores.contract import Amended, Amendment, BoardRecord, Ranking, Unreadable
from rankboard.stores.cosmos.catalog import CosmosCatalog
from rankboard.stores.cosmos.layout import BoardState, PlayerDocument
from rankboard.stores.cosmos.orders import Counted
from rankboard.stores.cosmos.worker import Ranks
from rankboard.stores.questions import Lookup
from rankboard.stores.staging import amended


async def amend(catalog: CosmosCatalog, record: BoardRecord, amendment: Amendment) -> Amended:
    board, who = (await catalog.card(record)).live, amendment.player
    latest = PlayerDocument.blank(board.incarnation, who)

    def apply(document: PlayerDocument) -> bool:
        nonlocal latest
        latest, before = document, document.unpack(board, amendment.periods)
        with catalog.stamps.lock:
            time = Time(
                catalog.clock(), catalog.stamps.raise_to(board, board.stamp, document.stamp)
            )
            after = amended(amendment, before, time)
            document.stamp = catalog.stamps.raise_to(board, time.last_stamp)
        document.take(board, before, after)
        return after != before

    changed = await _edit(catalog, board, who, apply)
    if amendment.shown is None:
        return Amended(changed, None)
    order = Counted(catalog, board, record.settings, Ranking(amendment.shown, OVERALL))
    order.documents[who] = latest
    try:
        return Amended(changed, next(iter((await Lookup([who]).answer(order)).rows), None))
    except StoreUnavailable as error:
        raise OutcomeUnknown(f"the change was made, but its rank is unknown: {error}") from error


async def ban(catalog: CosmosCatalog, record: BoardRecord, player: bytes, banned: bool) -> bool:
    def mark(document: PlayerDocument) -> bool:
        was, document.banned = document.banned, banned
        document.player = player if banned or document.joined else b""
        return was != banned

    return await _edit(catalog, (await catalog.card(record)).live, player, mark)


async def erase(catalog: CosmosCatalog, ranks: Ranks, player: bytes) -> list[bool | Unreadable]:
    def empty(document: PlayerDocument) -> bool:
        was, document.joined = document.joined, False
        document.player = player if document.banned else b""
        document.name, document.segments, document.entries = None, b"", {}
        document.named_at, document.timeline = None, b""
        return was

    erased: list[bool | Unreadable] = []
    for card in await catalog.every():
        if isinstance(board := card.record(), Unreadable):
            erased.append(board)
            continue
        erased.append(await _edit(catalog, card.live, player, empty))
        # Computed ranks hold the id too. Even a stub counts: the call that left it may have died.
        blank = PlayerDocument.blank(card.live.incarnation, player)
        if card.cache and (await catalog.container.fetch(blank)).etag:
            await ranks.catch_up(card.name)
    return erased


async def _edit(
    catalog: CosmosCatalog,
    board: BoardState,
    player: bytes,
    change: Callable[[PlayerDocument], bool],
) -> bool:
    def versioned(document: PlayerDocument) -> bool:
        document.version = catalog.next_version(board, document.version)
        return change(document)

    blank = PlayerDocument.blank(board.incarnation, player)
    return await catalog.container.edit(blank, versioned) is not None
