"""Merging one player into another on every board, as when a guest signs in.

If a key with a prefix merges a player whom the whole store bans, the new player is banned on those
of its boards that hold either of them.
"""

from contextlib import suppress
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from rankboard.boards.accounts import prizes, steps
from rankboard.boards.accounts.progress import Merge
from rankboard.boards.core import access, store_lists, store_trail, trail
from rankboard.boards.core.access import Access, Caller
from rankboard.boards.core.commit import Draft, amend
from rankboard.boards.core.members import boards_of
from rankboard.boards.core.request import PlayerId, Request, Route
from rankboard.boards.core.session import TRIES, Session, unsettled
from rankboard.boards.core.state import State
from rankboard.boards.players import bans, spreading
from rankboard.model.board.settings import Settings
from rankboard.model.errors import (
    BoardNotFound,
    Forbidden,
    InvalidInput,
    NotFinal,
    PlayerBanned,
    RankboardError,
    Unsupported,
)
from rankboard.model.input import fields
from rankboard.model.input.text import Player
from rankboard.model.rules import players
from rankboard.model.rules.players import EVERYWHERE, HERE
from rankboard.model.stored.actions import StoredAction
from rankboard.stores.messages import Unreadable


class Merged(Struct):
    """How many boards the old player was on."""

    boards: int


def _read_token(value: object, name: str) -> str:
    if not (isinstance(value, str) and value.isascii()):
        # The value is not quoted, since it may hold a token.
        raise InvalidInput("must be a guest's token, as text", name)
    return value


_FROM = replace(fields.PLAYER, about="The old player's id. It needs a key.").in_body()
_GUEST_TOKEN = fields.Field(
    "In place of `from`, the token of the guest to merge.", {"type": "string"}, _read_token
).in_body()


@Route(
    "POST",
    "/players/{player}/merge",
    Access.SELF,
    writes=True,
    body="Merge",
    refuses={"properties": {name: {"type": "null"} for name in ("from", "guest_token")}},
    errors=(NotFinal, PlayerBanned, Unsupported),
)
class MergePlayer(Request[Merged]):
    """Move all that another player has to this one, on every board. It is safe to repeat."""

    player: PlayerId
    from_: Annotated[Player | None, _FROM] = None
    guest_token: Annotated[str | None, _GUEST_TOKEN] = None
    # The guest whose token the server has verified. No caller can set it over HTTP.
    verified_guest: str | None = None

    def _old_player(self, caller: Caller) -> str:
        if self.from_ is not None and not caller.has_key:
            raise Forbidden("needs a key; with a token, send guest_token instead", "from")
        if self.from_ is not None and self.verified_guest is not None:
            raise InvalidInput("goes instead of from", "guest_token")
        old = self.verified_guest if self.from_ is None else str(self.from_)
        if old is None or old == str(self.player):
            is_named = caller.has_key and self.verified_guest is None
            raise InvalidInput(
                "must stand for another player", "from" if is_named else "guest_token"
            )
        return old

    async def answer(self, session: Session, caller: Caller) -> Merged:
        access.require_self(caller, self.player)
        old, new = self._old_player(caller).encode(), str(self.player).encode()
        merged, refusal = 0, list[RankboardError]()
        start = store_trail.Start(session, None if caller.prefix else _action(caller, old, new))
        await _bind_store_ban(session, caller, old, new)
        if not (caller.prefix or caller.guest):
            await _move_store_lock(session, caller, old, new)
        async for board in boards_of(session, caller, old):
            if isinstance(board, Unreadable):
                refusal.append(board.error)
                continue
            try:
                merged += await _merge(session, caller, board.name, old, new, start)
            except (NotFinal, Unsupported) as error:
                refusal.append(error)
            except BoardNotFound:
                pass
        # Look again, in case a ban came while the scores were moving.
        await _bind_store_ban(session, caller, old, new)
        if not merged:
            await start.came_to_nothing(new)
        if not caller.prefix:
            await store_trail.alter_all(session, old, lambda action: action.moved(old, new))
        for first in refusal:
            raise type(first)(f"{first.reason} (merged on {merged} other boards)", first.field)
        return Merged(merged)


def _action(caller: Caller, old: bytes, new: bytes) -> StoredAction:
    return trail.action(caller, "merge", new, merged=old.decode())


def _may_merge(caller: Caller, board: str, settings: Settings) -> bool:
    return caller.has_key or (settings.player_writes and access.may_see(caller, board, settings))


async def _bind_store_ban(session: Session, caller: Caller, old: bytes, new: bytes) -> None:
    """Give `new` the old player's store-wide ban, or as much of it as the caller reaches."""
    if await store_lists.banned(session, [old, new]) != [True, False]:
        return
    # Identities may cost nothing, and moderators must always have room on the list.
    if caller.guest or (not caller.has_key and await store_lists.has_half_its_bans(session)):
        raise PlayerBanned("stands for a player who is banned from every board", "guest_token")
    if not caller.prefix:
        await bans.BanEverywhere(new.decode()).answer(session, caller)
        return
    for who in old, new:
        async for board in boards_of(session, caller, who):
            with suppress(BoardNotFound, Unsupported):
                await bans.BanPlayer(board.name, new.decode()).answer(session, caller)


async def _move_store_lock(session: Session, caller: Caller, old: bytes, new: bytes) -> None:
    """Lock `new`'s name as the store had locked the old player's, wherever it is not locked yet."""
    if (theirs := await store_lists.locked_name(session, old)) is None:
        return
    if (name := await store_lists.locked_name(session, new)) is None:
        await store_lists.lock(session, new, name := theirs)

    def lock(player: players.Player, draft: Draft) -> None:
        if player.joined and not player.profile.is_locked:
            players.rename(player, name, True, draft.time.now, admin=True)

    async for board in boards_of(session, caller, new):
        if not (isinstance(board, Unreadable) or board.settings.sorted_set):
            with suppress(BoardNotFound):
                await session.run(board.name, None, amend, new, (), lock)
    await store_lists.unlock(session, old)


async def _merge(
    session: Session, caller: Caller, board: str, old: bytes, new: bytes, start: store_trail.Start
) -> bool:
    async def begin(state: State) -> bool | None:
        settings = state.settings
        if not _may_merge(caller, board, settings):
            return False
        if "merge" in state.board.capabilities.refused:
            state.board.capabilities.require(merge=(await state.members([old]))[0].joined)
            return False
        is_contested = bool(settings.prizes or settings.review_top or settings.max_attempts)
        merge = Merge(old, new, keeps_higher=is_contested and not caller.has_key)
        # On a blind board, a refusal would tell that a score was held.
        await prizes.before_merge(state, merge, waits=not access.is_masked(caller, state))
        await start.record_if(board, old, lambda _: True)
        # A ban from the store does not reach a board until its player is on it.
        banned, locked = await store_lists.about(session, state, [old, new])
        due, action = EVERYWHERE if banned else 0, _action(caller, old, new)
        return await steps.begin(state, merge, locked.get(new), due, action)

    for _ in range(TRIES):
        await _bind_bans(session, caller, board, old, new)
        if (is_begun := await session.run(board, None, begin)) is not None:
            await steps.finish(session, board, old)
            return is_begun
        await session.pause()
    raise unsettled(board)


async def _bind_bans(session: Session, caller: Caller, board: str, old: bytes, new: bytes) -> None:
    """Give `new` the old player's bans, also on a board that the caller cannot write to."""
    was, now = await session.run(board, None, State.members, [old, new])
    if was.banned & ~now.banned & HERE:
        await bans.BanPlayer(board, new.decode()).answer(session, caller)
    is_listed = any(await store_lists.banned(session, [old, new]))
    if is_listed or was.banned & EVERYWHERE:
        with suppress(Unsupported):
            # A ban of this board's own may stand for it already, if the key has a prefix.
            if not (caller.prefix and now.banned & HERE):
                await _bind_store_ban(session, caller, old, new)
            for who in old, new:
                await spreading.follow(session, board, who)
