"""Requests about a board's members: joining one, looking at one, and listing them."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any

from msgspec.structs import replace

from rankboard.boards.competitions.leagues import tier_number
from rankboard.boards.core import access, ban_steps, store_lists
from rankboard.boards.core.access import Access, Caller
from rankboard.boards.core.commit import Draft, commit
from rankboard.boards.core.refusals import explain
from rankboard.boards.core.request import BoardRequest, Cursor, PlayerId, Route, Size
from rankboard.boards.core.session import Session
from rankboard.boards.core.state import State
from rankboard.boards.players.editing import Segments, patch_of
from rankboard.boards.scores import token_checks
from rankboard.model import limits
from rankboard.model.errors import (
    BoardClosed,
    BoardFull,
    Forbidden,
    NoLeagues,
    NotAMember,
    PlayerBanned,
    PlayerNotFound,
    Unsupported,
    quoted,
)
from rankboard.model.input import cursors, fields
from rankboard.model.rules import admission, leagues, players, segments
from rankboard.model.rules.players import ERASING, HERE, Player, Refusal
from rankboard.model.shapes import Member, MemberList
from rankboard.stores.messages import Wanted

_TIER = fields.identifier("The tier of their next seat. It needs a key.", limits.TIER_BYTES)


@Route(
    "PUT",
    "members/{player}",
    Access.OWN,
    writes=True,
    body="Profile",
    errors=(PlayerBanned, BoardClosed, BoardFull, NotAMember),
)
class Join(BoardRequest[None]):
    """Count a player as a member before they score."""

    player: PlayerId
    name: Annotated[str | None, fields.NAME.in_body()] = None
    segments: Segments = None
    tier: Annotated[str | None, replace(_TIER.in_body(), errors=(NoLeagues,))] = None

    async def answer(self, session: Session, caller: Caller) -> None:
        await session.run(self.board, self.guard(caller), self._join, caller, session)

    async def _join(self, state: State, caller: Caller, session: Session) -> None:
        access.require_self(caller, self.player)
        if self.tier is not None and not caller.has_key:
            raise Forbidden("only a key can choose a player's tier; leave it out", "tier")
        given: dict[str, Any] = {"name": self.name, "segments": self.segments}
        if token_checks.checks_names(caller, state):
            token_checks.vet(given, state, session.blocklist())
        who, patch = str(self.player).encode(), patch_of(state, given["segments"])
        tier = None if self.tier is None else tier_number(state, self.tier)
        token_checks.require_no_team(caller, state, patch)
        state.schedule.require_not_closed()
        state.board.capabilities.require(name=given["name"] is not None, join=True)
        banned, locked = await store_lists.about(session, state, [who])

        def join(draft: Draft) -> None:
            player, rules = draft.players[who], state.rules
            admission.require_admitted(player, rules, draft.members, by_joining=caller.has_key)
            players.join(player, given["name"], patch, locked.get(who), rules, draft.time.now)
            if tier is not None:
                leagues.assign(player, tier)

        periods = [period.id for period in state.schedule.movable if patch]
        wanted = Wanted({who: periods}, counts_members=bool(state.settings.max_members))
        try:
            if banned:
                raise Refusal("banned")
            await ban_steps.after_erasure(state, [who], partial(commit, state, wanted, join))
        except Refusal as refusal:
            raise explain(refusal, who) from None


@Route("GET", "members/{player}", Access.KEY, errors=(PlayerNotFound,))
class GetMember(BoardRequest[Member]):
    """Read a member's name, lock, segments and bans, even if they are banned or have no entry."""

    player: PlayerId

    async def answer(self, session: Session, caller: Caller) -> Member:
        who = str(self.player).encode()

        async def read(state: State) -> Member:
            (it,) = await state.members([who])
            (member,) = await _shown(session, state, [(who, it)])
            is_known = it.joined or it.banned & ~ERASING or member.banned_everywhere
            if not (is_known or state.board.capabilities.estimates_members):
                raise PlayerNotFound(f"{quoted(self.player)} is not a member", "player")
            return member

        return await session.run(self.board, self.guard(caller), read)


@Route("GET", "members", Access.KEY, errors=(Unsupported,))
class ListMembers(BoardRequest[MemberList]):
    """List the members, those without a score included."""

    size: Size = 100
    cursor: Cursor = None

    def most_rows(self) -> int:
        return self.size

    async def answer(self, session: Session, caller: Caller) -> MemberList:
        return await session.run(self.board, self.guard(caller), self._list, session)

    async def _list(self, state: State, session: Session) -> MemberList:
        state.board.capabilities.require(members=True)
        if state.settings.count_members != "exact":
            raise Unsupported("a list of members needs a board whose count_members is exact")
        owner = f"{state.record.incarnation} members"
        after = cursors.place_in(owner, self.cursor)
        try:
            ids, following = await state.board.members(after, self.size)
        except ValueError:
            raise cursors.foreign() from None
        found = zip(ids, await state.members(ids), strict=True)
        members = await _shown(session, state, [(who, it) for who, it in found if it.joined])
        return MemberList(members, cursors.to_place(owner, following))


async def _shown(
    session: Session, state: State, found: Sequence[tuple[bytes, Player]]
) -> list[Member]:
    everywhere = await store_lists.banned(session, [who for who, _ in found])
    return [
        Member(
            who.decode(),
            it.profile.name,
            it.profile.is_locked,
            segments.unpack(state.settings.segments, it.profile.segments),
            bool(it.banned & HERE),
            is_listed,
        )
        for (who, it), is_listed in zip(found, everywhere, strict=True)
    ]
