"""Erasing a player from every board. `core/ban_steps.py` has the steps on each one."""

from msgspec import Struct

from rankboard.boards.accounts import prizes
from rankboard.boards.core import access, ban_steps, store_lists, store_trail, trail
from rankboard.boards.core.access import Access, Caller
from rankboard.boards.core.members import boards_of
from rankboard.boards.core.request import (
    PlayerId,
    Request,
    Route,
)
from rankboard.boards.core.session import Session
from rankboard.model import meter
from rankboard.model.errors import BoardNotFound, IncompatibleStore, NotFinal, RankboardError
from rankboard.stores.messages import BoardRecord, Unreadable


class Erased(Struct):
    """How many boards held the player."""

    boards: int


@Route("DELETE", "/players/{player}", Access.ADMIN_OR_SELF, writes=True, errors=(NotFinal,))
class ErasePlayer(Request[Erased]):
    """Delete all that the store holds about a player, but their bans. A guest may too."""

    player: PlayerId

    async def answer(self, session: Session, caller: Caller) -> Erased:
        if not caller.guest:
            access.require_admin(caller, "erasing anyone but a guest")
        access.require_self(caller, self.player, "erase only")
        who, erased, refusals = str(self.player).encode(), 0, list[RankboardError]()
        visited: list[BoardRecord] = []
        start = store_trail.Start(session, trail.action(caller, "erase"))
        if not caller.prefix:
            await store_lists.unlock(session, who)
            await store_trail.alter_all(session, who, lambda action: action.without(who))
        async for board in boards_of(session, caller, who, in_trail=True):
            if isinstance(board, Unreadable):
                refusals.append(IncompatibleStore(str(board.error)))
                continue
            try:
                erased += await _erase(session, caller, board, who, start)
            except NotFinal as error:
                refusals.append(error)
            # Scrub the board even if it no longer held the player, because an earlier call may have
            # died between erasing and scrubbing.
            visited.append(board)
        # Deleted boards and discarded periods may still hold the player's data.
        await collect_fully(session)
        await session.store.scrub(visited)
        for first in refusals:
            raise type(first)(f"the player was erased elsewhere, but {first}")
        return Erased(erased)


async def _erase(
    session: Session, caller: Caller, board: BoardRecord, who: bytes, start: store_trail.Start
) -> bool:
    """Erase a player from one board. Return True if the board held the player."""
    # An admin never waits. Nor does a guest on a blind board, who would learn of held scores.
    waits = caller.guest and not access.is_masked(caller, session.state_of(board))
    try:
        await session.run(board.name, None, prizes.before_erasure, who, caller.guest, waits)
        await start.record_if(board.name, who, lambda _: True)
        return await ban_steps.erase(session, board.name, who)
    except BoardNotFound:
        # A board that is past its `delete_after` is still stored until upkeep deletes it.
        if session.state_of(board).schedule.deleted:
            await session.delete(board)
        return False


async def collect_fully(session: Session) -> None:
    """Clear away deleted boards and discarded periods."""
    with meter.unhurried():
        while await session.store.collect():
            await session.pause()
