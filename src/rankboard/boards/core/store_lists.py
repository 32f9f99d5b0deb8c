"""The players whom the whole store bans, or whose names it locks, and how writes are held to that.

On a Cluster, no board's script can read a list that is the whole store's. So each connection keeps
a copy of the ids, which it brings up to date before its first write under each revision of a board,
and adding one moves every board on a revision. The copy only grows, so the store confirms each hit.

The lists are the rows of the store's own board, which no caller can name:

    k<player>           the key of their `s` row, a space, and their locked name
    n                   `_Tally`
    p<player>           the key of their `s` row: they are banned
    s<number, in hex>   the player, in order of being added, so that a copy can read what is new

That board also holds the store's audit trail: see `store_trail`.
"""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

from rankboard.boards.core.commit import Draft, commit
from rankboard.boards.core.session import Session, new_record
from rankboard.boards.core.state import State
from rankboard.model import limits
from rankboard.model.batching import batched
from rankboard.model.board.settings import Settings
from rankboard.model.errors import BoardNotFound, InvalidInput
from rankboard.model.stored import ledger, rows
from rankboard.model.stored.actions import StoredAction
from rankboard.stores.messages import ROWS_PER_COMMIT, STORE_BOARD, BoardRecord, Wanted

BANS, LOCKS = b"p", b"k"

_TALLY, _BY_AGE = b"n", b"s"
_PLAYERS_PER_COMMIT = (ROWS_PER_COMMIT - 1) // 2
_PAGE = 1_000


class _Tally(ledger.Value):
    added: int = 0
    banned: int = 0
    locked: int = 0


async def holder(session: Session) -> BoardRecord | None:
    """The store's own board, if it has ever been needed."""
    with suppress(BoardNotFound):
        return (await session.load(STORE_BOARD)).record
    return None


async def were_ever_used(session: Session) -> bool:
    return any(await _values(session, [_TALLY]))


async def has_half_its_bans(session: Session) -> bool:
    return 2 * _Tally.of(*await _values(session, [_TALLY])).banned >= limits.STORE_BANS


def new_holder() -> BoardRecord:
    return new_record(STORE_BOARD, Settings(check_names=False))


async def create(session: Session) -> BoardRecord:
    return await session.store.catalog.create(new_holder(), None)


async def banned(session: Session, players: Sequence[bytes]) -> list[bool]:
    return list(map(bool, await _values(session, [BANS + player for player in players])))


async def locked_name(session: Session, who: bytes) -> str | None:
    (stored,) = await _values(session, [LOCKS + who])
    return _name_in(stored)


async def page(session: Session, which: bytes, after: bytes, limit: int) -> dict[bytes, str]:
    """Read a page of a list in order of player, with each locked name if the list is `LOCKS`."""
    with suppress(BoardNotFound):
        found = await session.run(STORE_BOARD, None, State.rows, rows.under(which, limit, after))
        return {key[1:]: _name_in(value) or "" for key, value in found}
    return {}


async def whole(session: Session, which: bytes) -> dict[bytes, str]:
    found = dict(some := await page(session, which, b"", _PAGE))
    while len(some) == _PAGE:
        await session.pause()
        found |= (some := await page(session, which, max(some), _PAGE))
    return found


async def put(
    session: Session,
    which: bytes,
    players: Mapping[bytes, str | None],
    action: StoredAction | None = None,
) -> int:
    """Add each player to a list with their name, or remove them if the name is None.

    Returns how many players were added or removed. `action` is recorded if any were.
    """
    changed = 0
    for some in map(dict, batched(players.items(), _PLAYERS_PER_COMMIT)):
        # If the board that holds the lists does not exist, there is nobody to remove.
        with suppress(BoardNotFound):
            changed += await session.run(STORE_BOARD, None, _put_some, which, some, action)
    return changed


async def lock(session: Session, who: bytes, name: str) -> None:
    """Set the name that a player gets on boards that they have yet to join."""
    await create(session)
    await put(session, LOCKS, {who: name})
    await renew_boards(session)


async def unlock(session: Session, who: bytes) -> None:
    """Drop a player's locked name, so that not even a write that was planned before can use it."""
    if await put(session, LOCKS, {who: None}):
        await renew_boards(session)


async def renew_boards(session: Session) -> None:
    """Raise every board's revision, so that each connection rereads the lists before it writes."""
    async for boards in session.pages():
        await session.store.catalog.renew([it for it in boards if isinstance(it, BoardRecord)])


async def known(session: Session) -> set[bytes]:
    """Update and return the session's copy of the listed ids. It may include removed ones."""

    async def read_on(state: State) -> bool:
        incarnation, copy = state.record.incarnation, session.listed
        after = copy.places.get(incarnation, b"")
        found = await state.rows(rows.under(_BY_AGE, _PAGE, after))
        copy.players.update(player for _, player in found)
        copy.places[incarnation] = found[-1][0][1:] if found else after
        return len(found) == _PAGE

    with suppress(BoardNotFound):
        if await session.run(STORE_BOARD, None, read_on):
            # Take turns, so that concurrent callers do not each read the whole list.
            async with session.listed.turn:
                while await session.run(STORE_BOARD, None, read_on):
                    await session.pause()
    return session.listed.players


async def about(
    session: Session, state: State, players: Collection[bytes]
) -> tuple[set[bytes], dict[bytes, str]]:
    """Before a write to a board: which of its players are banned, and the locked names."""
    if not state.knows_bans:
        await known(session)
        state.knows_bans = True
    if not (hits := list(session.listed.players.intersection(players))):
        return set(), {}
    found = await _values(session, [which + who for who in hits for which in (BANS, LOCKS)])
    names = zip(hits, map(_name_in, found[1::2]), strict=True)
    bans = {who for who, place in zip(hits, found[::2], strict=True) if place}
    return bans, {who: name for who, name in names if name is not None}


async def _values(session: Session, keys: Sequence[bytes]) -> list[bytes | None]:
    with suppress(BoardNotFound):
        return await session.run(STORE_BOARD, None, State.values, keys)
    return [None] * len(keys)


def _name_in(stored: bytes | None) -> str | None:
    return None if stored is None else stored.partition(b" ")[2].decode()


async def _put_some(
    state: State, which: bytes, players: Mapping[bytes, str | None], action: StoredAction | None
) -> int:
    def change(draft: Draft) -> int:
        tally, gained, lost = _Tally.of(draft.values.get(_TALLY)), 0, 0
        for who, name in players.items():
            place = draft.values.pop(which + who, b"").partition(b" ")[0]
            if name is not None and not place:
                place = b"%b%012x" % (_BY_AGE, tally.added + gained)
                draft.values[place], gained = who, gained + 1
            if name is not None:
                draft.values[which + who] = b" ".join(filter(None, (place, name.encode())))
            elif place:
                draft.delete((place, who))
                lost += 1
        count, what = ("banned", "bans") if which == BANS else ("locked", "locked names")
        if (total := getattr(tally, count) + gained - lost) > limits.STORE_BANS:
            raise InvalidInput(
                f"the store has its limit of {limits.STORE_BANS:,} {what}; lift some first"
            )
        if gained or lost:
            setattr(tally, count, total)
            tally.added += gained
            draft.values[_TALLY] = tally.pack()
            if action:
                draft.record(action)
        return gained + lost

    return await commit(state, Wanted(keys=[_TALLY, *(which + who for who in players)]), change)
