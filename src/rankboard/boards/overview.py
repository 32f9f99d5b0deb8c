"""Reads of a board as a whole: its view, its periods and its bans."""

from typing import NamedTuple

from rankboard.boards.state import State, Where
from rankboard.model import cursors, limits
from rankboard.model.errors import Forbidden
from rankboard.model.instants import FOREVER, to_datetime
from rankboard.model.limits import whole_number
from rankboard.model.periods import Kind, Period
from rankboard.model.shapes import BanList, PeriodInfo, Periods, View
from rankboard.model.text import player_id

# A few milliseconds of work.
_PERIODS_PER_STEP = 500


class ViewRequest(NamedTuple):
    """Viewers who make equal requests see equal views."""

    top: int
    player: bytes | None
    reach: int
    where: Where
    # Whether a blind board's entries are withheld.
    masked: bool
    exact: bool


def view_request(
    top: object, player: object, reach: object, where: Where, *, masked: bool, exact: bool = False
) -> ViewRequest:
    top = whole_number(top, "top", 0, limits.VIEW_TOP)
    reach = whole_number(reach, "around", 0, limits.VIEW_AROUND)
    if player is None:
        return ViewRequest(top, None, 0, where, masked, exact)
    return ViewRequest(top, player_id(player), reach, where, masked, exact)


def refuse_private(state: State) -> None:
    if state.settings.private:
        raise Forbidden(f"board {state.record.name!r} is private, so a stranger sees none of it")


async def view(state: State, request: ViewRequest) -> View:
    ranking, period = state.locate(request.where)
    ranking = state.lenient(ranking, request.exact)
    schedule, final = state.schedule, await state.is_final(period)
    hidden = request.masked and state.hides_scores
    top, player = (0, None) if hidden else (request.top, request.player)
    found = await state.store.overview(ranking, top, player, request.reach)
    resets = next(p.end for p in schedule.current if p.kind == period.kind)
    shown = View(
        type="view",
        # A reset or a close changes the view without any write.
        version=max(found.version, schedule.since - 1),
        board=state.record.name,
        period=period.id,
        status=schedule.status,
        final=final,
        hidden=hidden,
        next_reset=to_datetime(resets) if resets < schedule.closes else None,
        members=found.members,
        members_exact=found.members_exact,
        attempts=found.attempts,
        total=found.total,
        top=state.entries(ranking, found.top),
        around=state.entries(ranking, found.around),
    )
    return state.dated(ranking, period, shown)


async def periods(state: State, limit: object) -> Periods:
    most = whole_number(limit, "limit", 1, limits.PERIODS_BACK)
    schedule = state.schedule
    # Within a kind, ids sort as their periods do.
    stored = sorted(await state.store.periods(state.record), reverse=True)
    listed: list[PeriodInfo] = []
    for kind, current in zip(schedule.kinds, schedule.current, strict=True):
        listed += await _of_kind(state, kind, current, stored, most)
    resets = schedule.next_reset
    return Periods(state.record.name, listed, None if resets is None else to_datetime(resets))


async def _of_kind(
    state: State, kind: Kind, current: Period, stored: list[str], most: int
) -> list[PeriodInfo]:
    listed = [await _describe(state, current, current=True)]
    for number, period_id in enumerate(stored, 1):
        if number % _PERIODS_PER_STEP == 0:
            await state.store.pause()
        if period := kind.parse(period_id):
            if len(listed) == most or not state.schedule.kept(period):
                break
            if period.start < current.start:
                listed.append(await _describe(state, period, current=False))
    return listed


async def _describe(state: State, period: Period, *, current: bool) -> PeriodInfo:
    start, end = (
        to_datetime(edge) if abs(edge) < FOREVER else None for edge in (period.start, period.end)
    )
    return PeriodInfo(period.id, period.kind, start, end, current, await state.is_final(period))


async def bans(state: State, size: object, cursor: object) -> BanList:
    size = whole_number(size, "size", 1, limits.PAGE_SIZE)
    owner = state.record.incarnation
    (after,) = [b""] if cursor is None else cursors.decode(owner, cursor, 1)
    found = await state.store.bans(state.record, after, size + 1)
    following = cursors.encode(owner, found[size - 1]) if len(found) > size else None
    return BanList([player.decode() for player in found[:size]], following)
