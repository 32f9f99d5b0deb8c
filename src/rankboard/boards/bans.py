"""Bans: a board's own, and the store's, which each board that holds the player must follow."""

import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from msgspec import json
from msgspec.structs import replace

from rankboard.boards import amendments, ban_list, shelving
from rankboard.boards.access import Access, Caller
from rankboard.boards.request import BoardRequest, Cursor, PlayerId, Request, Route, Size
from rankboard.boards.session import BAN_LIST, Session
from rankboard.boards.state import State
from rankboard.model import cursors, limits
from rankboard.model.errors import (
    BoardNotFound,
    IncompatibleStore,
    OutcomeUnknown,
    PlayerNotFound,
    StoreUnavailable,
    Unsupported,
    quoted,
)
from rankboard.model.instants import DAY, SECOND
from rankboard.model.players import EVERYWHERE, HERE
from rankboard.model.shapes import BanList
from rankboard.model.transfer import Discarding, MemberRecord
from rankboard.stores.contract import BoardRecord, Job, Unreadable

SPREAD = "spread"

_LEASE = 60 * SECOND
_LOAD_LEASE = 600 * SECOND
# A load that has not ended by then is taken to have failed.
_LONGEST_LOAD = 7 * DAY
_CHANGED = {"Rankboard-Changed": "`true`, or `false` if they were banned already."}


@Route("PUT", "bans/{player}", Access.ADMIN, writes=True, errors=(Unsupported,), headers=_CHANGED)
class BanPlayer(BoardRequest[bool]):
    """Hide a player in every period, and refuse their scores."""

    player: PlayerId

    async def answer(self, session: Session, caller: Caller) -> bool:
        who = str(self.player).encode()
        return not await session.run(self.board, None, _ban, session, who, HERE, True) & HERE


@Route("DELETE", "bans/{player}", Access.ADMIN, writes=True, errors=(PlayerNotFound, Unsupported))
class UnbanPlayer(BoardRequest[None]):
    """Lift a board's own ban, which restores the player's entries."""

    player: PlayerId

    async def answer(self, session: Session, caller: Caller) -> None:
        who = str(self.player).encode()
        if (
            not (before := await session.run(self.board, None, _ban, session, who, HERE, False))
            & HERE
        ):
            how = "banned from every board, not by this one" if before else "not banned"
            raise PlayerNotFound(f"{quoted(self.player)} is {how}", "player")


@Route("GET", "bans", Access.ADMIN)
class ListBans(BoardRequest[BanList]):
    """List the players whom a board itself bans."""

    size: Size = 100
    cursor: Cursor = None

    async def on(self, state: State, caller: Caller) -> BanList:
        owner = state.record.incarnation
        found = await state.board.bans(_after(owner, self.cursor), self.size + 1)
        listed = _page(owner, found, self.size)
        members = await state.board.members(found) if found else []
        for player, member in zip(listed.players, members, strict=False):
            listed.names.update({player: name} if (name := member.profile.name) else {})
        return listed


@Route("PUT", "/bans/{player}", Access.ADMIN, writes=True, headers=_CHANGED)
class BanEverywhere(Request[bool]):
    """Ban a player from every board, those made later included."""

    player: PlayerId

    async def answer(self, session: Session, caller: Caller) -> bool:
        return await _change(session, await ban_list.create(session), [str(self.player)], True)


@Route("DELETE", "/bans/{player}", Access.ADMIN, writes=True, errors=(PlayerNotFound,))
class UnbanEverywhere(Request[None]):
    """Lift a ban from every board. Any board's own ban stays."""

    player: PlayerId

    async def answer(self, session: Session, caller: Caller) -> None:
        holder = await ban_list.holder(session)
        if not (holder and await _change(session, holder, [str(self.player)], False)):
            raise PlayerNotFound(f"{quoted(self.player)} is not banned from every board", "player")


@Route("GET", "/bans", Access.ADMIN)
class ListBansEverywhere(Request[BanList]):
    """List the players who are banned from every board."""

    size: Size = 100
    cursor: Cursor = None

    async def answer(self, session: Session, caller: Caller) -> BanList:
        found = await ban_list.page(session, _after(BAN_LIST, self.cursor), self.size + 1)
        return _page(BAN_LIST, found, self.size)


class AddBans(Request[None]):
    """Another store's bans from every board."""

    players: Sequence[str]

    async def answer(self, session: Session, caller: Caller) -> None:
        if self.players:
            await _change(session, await ban_list.create(session), sorted({*self.players}), True)


def _after(owner: str, cursor: str | None) -> bytes:
    return b"" if cursor is None else cursors.decode(owner, cursor, 1)[0]


def _page(owner: str, found: list[bytes], size: int) -> BanList:
    following = cursors.encode(owner, found[size - 1]) if len(found) > size else None
    return BanList([player.decode() for player in found[:size]], following)


async def _ban(state: State, session: Session, who: bytes, kind: int, banned: bool) -> int:
    """Gives the kinds of ban that there were before."""
    first = [period.id for period in state.schedule.unfinished]
    periods = await amendments.entered(state, who, if_banned=not banned)
    async with (
        shelving.following(session, state, who),
        amendments.changing(state, periods) as changed,
    ):
        before = await state.board.ban(who, kind, banned, first)
        if before == (0 if banned else kind):  # so it hid them, or brought them back
            changed |= periods
    return before


async def _change(session: Session, holder: BoardRecord, players: list[str], banned: bool) -> bool:
    """Change the list, and then the boards. Says if the list was otherwise."""
    only, jobs = players[0] if len(players) == 1 else None, session.store.jobs
    job = await jobs.lease(_job(holder, only, None), _LEASE)
    changed = await ban_list.put(session, [player.encode() for player in players], banned)
    try:
        unreadable = await _spread(session, only)
        # Where a write can still land after its board has changed, the job looks again later.
        lag = session.store.board(holder).capabilities.log_lag
        await (jobs.lease(job, lag) if lag and banned else jobs.finish(job))
    except StoreUnavailable as error:
        raise OutcomeUnknown(f"it was begun, and will be finished later: {error}") from error
    if unreadable:
        raise IncompatibleStore(f"the other boards were changed, but {unreadable.error}")
    return bool(changed)


def _job(holder: BoardRecord, player: str | None, board: str | None) -> Job:
    """For one player, one board, or with neither, all of both."""
    subject = json.encode((secrets.token_hex(8), player, board))
    return Job(SPREAD, holder.name, holder.incarnation, subject)


async def step(session: Session, job: Job) -> None:
    _, player, board = json.decode(job.subject)
    leased = await session.store.jobs.lease(job, _LEASE)
    if board and leased.note:
        before, until = json.decode(leased.note)
        if await _incarnation(session, board) == before and session.clock() < until:
            await session.store.jobs.lease(job, _LOAD_LEASE)  # it may still be loading
            return
    await (_enforce(session, board) if board else _spread(session, player))
    await session.store.jobs.finish(job)


async def _spread(session: Session, player: str | None) -> Unreadable | None:
    """Make the boards follow the list. Gives one that had to be left alone, if any."""
    catalog, unreadable = session.store.catalog, None
    if player is None or all(await ban_list.has(session, [player.encode()])):
        # First, so that a player who is on no board yet can no longer get on one.
        async for boards in session.pages():
            await catalog.renew([it for it in boards if isinstance(it, BoardRecord)])
    async for board in session.boards() if player is None else catalog.holding(player.encode()):
        if isinstance(board, Unreadable):
            unreadable = unreadable or board
        elif player is None:
            await _enforce(session, board.name)
        else:
            with suppress(BoardNotFound):
                await session.run(board.name, None, _follow, session, player.encode())
    return unreadable


async def _follow(state: State, session: Session, who: bytes) -> None:
    """It reads the list again after each write, so of a ban and a lift that race, the last wins."""
    done = None
    while "ban" not in state.board.capabilities.refused:
        (banned,) = await ban_list.has(session, [who])
        if banned == done:
            return
        await _ban(state, session, who, EVERYWHERE, done := banned)


@asynccontextmanager
async def enforcing(session: Session, board: str) -> AsyncIterator[None]:
    """Around the load of a whole board, whose members may be on the list."""
    job, jobs = None, session.store.jobs
    if holder := await ban_list.holder(session):
        note = json.encode((await _incarnation(session, board), session.clock() + _LONGEST_LOAD))
        job = await jobs.lease(replace(_job(holder, None, board), note=note), _LOAD_LEASE)
    yield
    await _enforce(session, board)
    if job:
        await jobs.finish(job)


async def _incarnation(session: Session, board: str) -> str | None:
    record = await session.store.catalog.get(board)
    return record.incarnation if record else None


async def _enforce(session: Session, board: str) -> None:
    with suppress(BoardNotFound):
        for who in await session.run(board, None, astray, session):
            await session.run(board, None, _follow, session, who)
        await session.run(board, None, shelving.follow_all)


async def audit(state: State, session: Session, *, repair: bool) -> list[str]:
    found = await astray(state, session)
    for who in found if repair else ():
        await _follow(state, session, who)
    return [f"{len(found):,} of its players do not follow the store's bans"] if found else []


async def astray(state: State, session: Session) -> list[bytes]:
    """Those whom the board shows though they are on the list, or hides though they are not."""
    if "ban" in state.board.capabilities.refused or not await ban_list.holder(session):
        return []
    suspects = _Suspects(await ban_list.copy(session))
    await state.board.dump(suspects, "no period")
    players, found = sorted(suspects.found), list[bytes]()
    for start in range(0, len(players), limits.PAGE_SIZE):
        some = players[start : start + limits.PAGE_SIZE]
        both = zip(
            some, await state.board.members(some), await ban_list.has(session, some), strict=True
        )
        found += [who for who, it, is_listed in both if bool(it.banned & EVERYWHERE) != is_listed]
    return found


class _Suspects(Discarding):
    def __init__(self, listed: set[bytes]) -> None:
        self._listed = listed
        self.found: set[bytes] = set()

    def bans(self, players: Sequence[bytes]) -> None:
        self.found.update(players)

    def members(self, batch: Sequence[MemberRecord]) -> None:
        self.found.update(it.player for it in batch if it.player in self._listed)
