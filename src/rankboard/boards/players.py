"""Requests about one player, other than to submit: joining, moderation, and several boards."""

from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Annotated, Any

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from rankboard.boards import access, amendments, upkeep, vetting
from rankboard.boards.access import Access, Caller
from rankboard.boards.reads import GetEntry
from rankboard.boards.request import (
    BOARD,
    Ago,
    BoardRequest,
    Cursor,
    Exact,
    PeriodName,
    PlayerId,
    Request,
    Route,
    Size,
)
from rankboard.boards.session import Session
from rankboard.boards.state import State
from rankboard.boards.submit import explain, plan
from rankboard.model import cursors, fields, limits, players, segments
from rankboard.model.errors import (
    BoardClosed,
    BoardNotFound,
    IncompatibleStore,
    InvalidInput,
    InvalidScore,
    PlayerBanned,
    PlayerNotFound,
    Unsupported,
    quoted,
)
from rankboard.model.fields import Field
from rankboard.model.periods import Period
from rankboard.model.players import Change, Player, Refusal, Time
from rankboard.model.scores import ScoreLike
from rankboard.model.shapes import BanList, Entry
from rankboard.stores.contract import BoardRecord, Unreadable

_Segments = Annotated[Mapping[str, str | None] | None, fields.SEGMENTS.in_body()]
_CLEARABLE_NAME = replace(
    fields.NAME.in_body(),
    about="The name to show, or null for none.",
    read=lambda value, name: fields.NAME.read("" if value is None else value, name),
)
_NEW_SCORE = Field(
    "Overwrites their entry. It needs the admin key.", fields.SCORE, errors=(InvalidScore,)
).in_body()
# No name, no score and no segment.
_NO_EDIT = {
    "properties": {"name": {"not": {}}, "score": {"type": "null"}, "segments": {"maxProperties": 0}}
}


@Route(
    "PUT",
    "members/{player}",
    Access.OWN,
    writes=True,
    body="Profile",
    errors=(PlayerBanned, BoardClosed),
)
class Join(BoardRequest[None]):
    """Count a player as a member before they score."""

    player: PlayerId
    name: Annotated[str | None, fields.NAME.in_body()] = None
    segments: _Segments = None

    async def answer(self, session: Session, caller: Caller) -> None:
        await session.run(self.board, self.guard(caller), self._join, caller, session)

    async def _join(self, state: State, caller: Caller, session: Session) -> None:
        access.require_self(caller, self.player)
        given: dict[str, Any] = {"name": self.name, "segments": self.segments}
        if vetting.checks_names(caller, state):
            vetting.vet(given, state, session.blocklist())
        change = _profile(state, self.player, given["name"], given["segments"])
        state.schedule.require_not_closed()
        try:
            await state.board.write(plan(state, [change]))
        except Refusal as refusal:
            raise explain(refusal, change) from None


@Route(
    "PATCH",
    "players/{player}",
    Access.KEY,
    writes=True,
    body="Edit",
    refuses=_NO_EDIT,
    errors=(PlayerBanned, PlayerNotFound, BoardClosed),
)
class EditPlayer(BoardRequest[Entry | None]):
    """Change a name or segments, or overwrite a score. It is 204 if there is no entry to show."""

    player: PlayerId
    name: Annotated[str | UnsetType | None, _CLEARABLE_NAME] = UNSET
    segments: _Segments = None
    score: Annotated[ScoreLike | None, _NEW_SCORE] = None
    period: PeriodName = None
    ago: Ago = 0

    async def on(self, state: State, caller: Caller) -> Entry | None:
        change = _profile(
            state, self.player, None if self.name is UNSET else self.name, self.segments
        )
        schedule, named = state.schedule, state.schedule.find(self.period, self.ago)
        if self.score is not None:
            access.require_admin(caller, "overwriting a score")
            periods = [*schedule.current, *schedule.later_windows]
            periods = schedule.onward(named) if self.period or self.ago else periods
            change = replace(change, score=state.codec.encode(self.score), periods=periods)
        elif change.segments:
            schedule.require_not_closed()
        elif change.name is None:
            raise InvalidInput("there is nothing to change; give a name, segments or a score")
        state.board.capabilities.require(name=change.name is not None)

        def edit(held: Player, time: Time) -> None:
            players.edit(held, change, state.rules, time)

        touched = (named, *change.periods, *(schedule.movable if change.segments else ()))
        ids = [period.id for period in touched]
        try:
            row = (await amendments.amend(state, change.player, ids, edit, shown=named.id)).row
        except Refusal as refusal:
            raise explain(refusal, change) from None
        return state.show([row])[0] if row and not access.is_masked(caller, state) else None


@Route("DELETE", "players/{player}", Access.ADMIN, writes=True, errors=(PlayerNotFound,))
class RemovePlayer(BoardRequest[None]):
    """Take a player out of the open periods, or the one named."""

    player: PlayerId
    period: PeriodName = None
    ago: Ago = 0

    async def on(self, state: State, caller: Caller) -> None:
        periods: Sequence[Period] = state.schedule.unfinished
        if self.period is not None or self.ago:
            periods = state.schedule.onward(state.schedule.find(self.period, self.ago))
        change = Change(str(self.player).encode(), periods=periods)

        def remove(held: Player, time: Time) -> None:
            players.remove(held, change, state.rules, time)

        if not (
            await amendments.amend(state, change.player, (p.id for p in periods), remove)
        ).changed:
            raise PlayerNotFound.unranked(str(self.player))


_CHANGED = {"Rankboard-Changed": "`true`, or `false` if they were banned already."}


@Route("PUT", "bans/{player}", Access.ADMIN, writes=True, errors=(Unsupported,), headers=_CHANGED)
class BanPlayer(BoardRequest[bool]):
    """Hide a player in every period, and refuse their scores."""

    player: PlayerId

    async def on(self, state: State, caller: Caller) -> bool:
        return await _ban(state, self.player, True)


@Route("DELETE", "bans/{player}", Access.ADMIN, writes=True, errors=(PlayerNotFound, Unsupported))
class UnbanPlayer(BoardRequest[None]):
    """Lift a ban, which restores the player's entries."""

    player: PlayerId

    async def on(self, state: State, caller: Caller) -> None:
        if not await _ban(state, self.player, False):
            raise PlayerNotFound(f"{quoted(self.player)} is not banned", "player")


@Route("GET", "bans", Access.ADMIN)
class ListBans(BoardRequest[BanList]):
    """List the banned players."""

    size: Size = 100
    cursor: Cursor = None

    async def on(self, state: State, caller: Caller) -> BanList:
        owner, size = state.record.incarnation, self.size
        (after,) = [b""] if self.cursor is None else cursors.decode(owner, self.cursor, 1)
        found = await state.board.bans(after, size + 1)
        following = cursors.encode(owner, found[size - 1]) if len(found) > size else None
        return BanList([player.decode() for player in found[:size]], following)


_BOARDS = fields.distinct("Their names, with commas between.", BOARD, limits.BOARDS_PER_LOOKUP)


class PlayerEntries(Struct):
    """A player's entry, or null, on each board that was asked for."""

    player: str
    entries: dict[str, Entry | None]


@Route("GET", "/players/{player}", Access.SCORES, errors=(BoardNotFound,))
class GetEntries(Request[PlayerEntries]):
    """Read one player's entry on each of several boards."""

    player: PlayerId
    boards: Annotated[Iterable[str], _BOARDS]
    period: PeriodName = None
    ago: Ago = 0
    exact: Exact = False

    async def answer(self, session: Session, caller: Caller) -> PlayerEntries:
        found: dict[str, Entry | None] = {}
        for name in self.boards:
            if found:
                await session.pause()
            one = GetEntry(name, self.player, period=self.period, ago=self.ago, exact=self.exact)
            found[name] = await session.run(name, self.guard(caller), one.on, caller)
        return PlayerEntries(str(self.player), found)


class Erased(Struct):
    """How many boards held the player."""

    boards: int


@Route("DELETE", "/players/{player}", Access.ADMIN, writes=True)
class ErasePlayer(Request[Erased]):
    """Delete all that the store holds about a player, but their bans."""

    player: PlayerId

    async def answer(self, session: Session, caller: Caller) -> Erased:
        who = str(self.player).encode()
        erased = await session.store.erase(who, partial(_erasing, session, who))
        # Deleted boards and discarded periods may still hold them.
        await upkeep.clear_remains(session)
        for board in erased:
            if isinstance(board, Unreadable):
                raise IncompatibleStore(f"the player was erased elsewhere, but {board.error}")
        return Erased(erased.count(True))


def _profile(state: State, player: object, name: str | None, patch: object) -> Change:
    packed = b"" if patch is None else segments.parse_patch(state.settings, patch)
    return Change(str(player).encode(), name=name, segments=packed)


async def _ban(state: State, player: object, banned: bool) -> bool:
    who, first = str(player).encode(), [period.id for period in state.schedule.unfinished]
    periods = await amendments.entered(state, who, if_banned=not banned)
    async with amendments.changing(state, periods) as changed:
        if is_new := await state.board.ban(who, banned, first):
            changed |= periods
    return is_new


@asynccontextmanager
async def _erasing(session: Session, who: bytes, board: BoardRecord) -> AsyncIterator[None]:
    if not board.settings.announce:
        yield
        return
    periods = set[str]()
    with suppress(BoardNotFound):
        entered = partial(amendments.entered, who=who, if_banned=False)
        periods = await session.run(board.name, None, entered)
    async with amendments.changing(session.state_of(board), periods) as changed:
        yield
        changed |= periods
