"""The players who are banned from every board, and how a write is held to that at no cost.

On a Cluster, no board's script can read a list that is the whole store's. So each connection keeps
a copy, which it brings up to date before its first write under each revision of a board, and a ban
moves every board on a revision. The copy only grows, so the store confirms each refusal.

The list is the ledger of a board that no caller can name:

    n                   `_Tally`
    p<player>           the key of their other row
    s<number, in hex>   the player; so that a copy can read only what is new
"""

from collections.abc import Sequence
from contextlib import suppress

from rankboard.boards.session import BAN_LIST, TRIES, Session, new_record, unsettled
from rankboard.boards.state import State
from rankboard.model import ledger, limits
from rankboard.model.errors import BoardNotFound, InvalidInput
from rankboard.model.ledger import Swap
from rankboard.model.players import Change, Refusal
from rankboard.model.settings import Settings
from rankboard.stores.contract import LEDGER_CHANGES, BoardRecord

_TALLY, _BY_ID, _BY_AGE = b"n", b"p", b"s"
_PLAYERS_PER_SWAP = (LEDGER_CHANGES - 1) // 2
_PAGE = 1_000


class _Tally(ledger.Value):
    added: int = 0
    banned: int = 0


async def holder(session: Session) -> BoardRecord | None:
    """The list's board, if anyone has ever been on it."""
    with suppress(BoardNotFound):
        return (await session.load(BAN_LIST)).record
    return None


async def create(session: Session) -> BoardRecord:
    return await session.store.catalog.create(new_record(BAN_LIST, Settings()), None)


async def has(session: Session, players: Sequence[bytes]) -> list[bool]:
    with suppress(BoardNotFound):
        keys = [_BY_ID + player for player in players]
        return list(map(bool, await session.run(BAN_LIST, None, lambda it: it.board.values(keys))))
    return [False] * len(players)


async def page(session: Session, after: bytes, limit: int) -> list[bytes]:
    span = _BY_ID + after, ledger.beyond(_BY_ID), limit
    with suppress(BoardNotFound):
        rows = await session.run(BAN_LIST, None, lambda state: state.board.rows(*span))
        return [key[1:] for key, _ in rows]
    return []


async def put(session: Session, players: Sequence[bytes], banned: bool) -> int:
    """Add distinct players or take them off, and count those for whom that is a change."""
    changed = 0
    for start in range(0, len(players), _PLAYERS_PER_SWAP):
        some = players[start : start + _PLAYERS_PER_SWAP]
        changed += await session.run(BAN_LIST, None, _put_some, some, banned)
    return changed


async def _put_some(state: State, players: Sequence[bytes], banned: bool) -> int:
    for _ in range(TRIES):
        stored, *places = await state.board.values([_TALLY, *(_BY_ID + it for it in players)])
        tally, swaps = _Tally.of(stored), list[Swap]()
        for player, place in zip(players, places, strict=True):
            if banned and not place:
                place, tally.added = b"%b%012x" % (_BY_AGE, tally.added), tally.added + 1
                swaps += Swap(_BY_ID + player, b"", place), Swap(place, b"", player)
            elif place and not banned:
                swaps += Swap(_BY_ID + player, place, b""), Swap(place, player, b"")
        changed = len(swaps) // 2
        tally.banned += changed if banned else -changed
        if tally.banned > limits.STORE_BANS:
            raise InvalidInput(
                f"the store has its limit of {limits.STORE_BANS:,} bans; lift some first"
            )
        if not swaps or await state.board.swap([Swap(_TALLY, stored, tally.pack()), *swaps]):
            return changed
        await state.pause()
    raise unsettled(BAN_LIST)


async def copy(session: Session) -> set[bytes]:
    """All who are on the list now, and perhaps some who were."""

    async def read_on(state: State) -> bool:
        incarnation, known = state.record.incarnation, session.bans
        after = known.places.get(incarnation, _BY_AGE)
        rows = await state.board.rows(after, ledger.beyond(_BY_AGE), _PAGE)
        known.players.update(player for _, player in rows)
        known.places[incarnation] = rows[-1][0] if rows else after
        return len(rows) == _PAGE

    with suppress(BoardNotFound):
        if await session.run(BAN_LIST, None, read_on):
            async with session.bans.turn:  # or each caller who came meanwhile would read it all
                while await session.run(BAN_LIST, None, read_on):
                    await session.pause()
    return session.bans.players


async def refuse(session: Session, state: State, changes: Sequence[Change]) -> None:
    """Raise a `Refusal` for the first change whose player is on the list."""
    if not state.knows_bans:
        await copy(session)
        state.knows_bans = True
    for index, change in enumerate(changes):
        if change.player in session.bans.players and all(await has(session, [change.player])):
            raise Refusal("banned", index)
