"""Setting a player's name on every board, and locking it."""

from contextlib import suppress
from typing import Annotated

from msgspec import Struct

from rankboard.boards.core import access, store_lists, store_trail, trail
from rankboard.boards.core.access import Access, Caller
from rankboard.boards.core.commit import Draft, amend
from rankboard.boards.core.members import boards_of
from rankboard.boards.core.request import (
    PlayerId,
    Request,
    Route,
)
from rankboard.boards.core.session import Session
from rankboard.boards.core.state import State
from rankboard.boards.players.editing import CLEARABLE_NAME, LOCK, profile_of
from rankboard.model.errors import BoardNotFound, IncompatibleStore
from rankboard.model.rules import players
from rankboard.model.rules.players import Player, Refusal
from rankboard.stores.messages import Unreadable


class Renamed(Struct):
    """How many boards took the name."""

    boards: int


@Route("PATCH", "/players/{player}", Access.EDITOR, writes=True, body="NewName")
class RenamePlayer(Request[Renamed]):
    """Set a player's name on each of their boards. Only a moderator's replaces a locked one."""

    player: PlayerId
    name: Annotated[str | None, CLEARABLE_NAME]
    lock: Annotated[bool | None, LOCK] = False

    async def answer(self, session: Session, caller: Caller) -> Renamed:
        if self.lock:
            access.require_moderator(caller, "locking a name")
        who, name, lock = str(self.player).encode(), self.name or None, bool(self.lock)
        action = trail.action(caller, "rename", who, after={"name": name, "locked": lock})
        start = store_trail.Start(session, None if caller.prefix else action)
        if caller.moderates and not caller.prefix:
            await self._set_lock(session, who, start)

        def changes(player: Player) -> bool:
            was = player.profile.name, player.profile.is_locked
            return was != (name, lock) and (caller.moderates or not player.profile.is_locked)

        renamed, unreadable = 0, None
        async for board in boards_of(session, caller, who):
            if isinstance(board, Unreadable):
                unreadable = unreadable or board
            elif not board.settings.sorted_set:
                await start.record_if(board.name, who, changes)
                with suppress(BoardNotFound, Refusal):
                    await session.run(board.name, None, self._rename, caller, who)
                    renamed += 1
        if not renamed:
            await start.came_to_nothing(who)
        if unreadable:
            raise IncompatibleStore(f"the player was renamed elsewhere, but {unreadable.error}")
        return Renamed(renamed)

    async def _set_lock(self, session: Session, who: bytes, start: store_trail.Start) -> None:
        """Set or drop the name that the player gets on boards that they have yet to join."""
        locked = (self.name or "") if self.lock else None
        if await store_lists.locked_name(session, who) != locked:
            await start.record()
        if locked is None:
            await store_lists.unlock(session, who)
        else:
            await store_lists.lock(session, who, locked)

    async def _rename(self, state: State, caller: Caller, who: bytes) -> None:
        def rename(player: Player, draft: Draft) -> None:
            if not player.joined:
                raise Refusal("absent")
            was = profile_of(state, player)
            lock, now = bool(self.lock), draft.time.now
            players.rename(player, self.name, lock, now, admin=caller.moderates)
            before, after = trail.differing(was, profile_of(state, player))
            if after:
                draft.record(trail.action(caller, "rename", who, before, after))

        await amend(state, who, (), rename)
