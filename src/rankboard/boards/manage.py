"""Writes other than scores: settings, joining, edits, removals and bans."""

from collections.abc import Mapping

from msgspec import UNSET
from msgspec.structs import replace

from rankboard.boards.state import State
from rankboard.boards.submit import explain
from rankboard.model import segments
from rankboard.model.errors import InvalidInput
from rankboard.model.instants import to_datetime
from rankboard.model.schedule import Schedule
from rankboard.model.settings import FIXED, Settings, parse_settings, require_same
from rankboard.model.shapes import Entry
from rankboard.model.text import display_name, player_id
from rankboard.stores.contract import BoardRecord, Change, Refusal, Write


async def update(state: State, given: Mapping[str, object]) -> BoardRecord:
    settings = parse_settings(given, state.settings)
    require_same(state.settings, settings, FIXED)
    fixed = {name: getattr(state.settings, name) for name in FIXED}
    return await _store_settings(state, replace(settings, **fixed))


async def close(state: State) -> BoardRecord:
    settings, now = state.settings, to_datetime(state.clock())
    if state.schedule.status != "closed":
        opens_at = settings.opens_at and min(settings.opens_at, now)
        settings = replace(settings, opens_at=opens_at, closes_at=now)
    return await _store_settings(state, settings)


async def _store_settings(state: State, settings: Settings) -> BoardRecord:
    await state.store.update(state.record, settings, Schedule(settings, state.clock()).first_chore)
    return replace(state.record, revision=state.record.revision + 1, settings=settings)


async def join(state: State, player: object, name: object, patch: object) -> None:
    change = _profile(state, player, UNSET if name is None else name, patch)
    state.schedule.require_not_closed()
    await _write(state, change, edit=False)


async def edit(
    state: State,
    player: object,
    name: object,
    patch: object,
    score: object,
    period: tuple[str | None, int],
) -> Entry | None:
    change = _profile(state, player, name, patch)
    ranking, named = state.locate((*period, None))
    if change.segments and score is None:
        state.schedule.require_not_closed()
    if score is not None:
        periods = [named] if period != (None, 0) else state.schedule.current
        # A finished period's entries are all dated inside it.
        at = named.end - 1 if named.end <= state.schedule.now else None
        ids = [each.id for each in periods]
        change = replace(change, score=state.codec.encode(score), periods=ids, at=at)
    elif change.name is None and not change.segments:
        raise InvalidInput("there is nothing to change; give a name, segments or a score")
    await _write(state, change, edit=True)
    _, (row,) = await state.store.lookup(ranking, (change.player,))
    return state.entry(row) if row else None


async def remove(state: State, player: object, period: str | None, ago: int) -> bool:
    periods = [period.id for period in state.schedule.unfinished]
    if (period, ago) != (None, 0):
        periods = [state.schedule.find(period, ago).id]
    return await state.store.remove(state.record, player_id(player), periods)


async def ban(state: State, player: object, banned: bool) -> bool:
    first = [period.id for period in state.schedule.unfinished]
    return await state.store.ban(state.record, player_id(player), banned, first)


def _profile(state: State, player: object, name: object, patch: object) -> Change:
    return Change(
        player_id(player),
        name=None if name is UNSET else display_name("" if name is None else name),
        segments=b"" if patch is None else segments.parse_patch(state.settings.segments, patch),
    )


async def _write(state: State, change: Change, *, edit: bool) -> None:
    schedule = state.schedule
    movable = [p.id for p in schedule.movable] if change.segments else ()
    zero = state.codec.zero
    write = Write([change], "overwrite", zero, schedule.since, schedule.until, movable, edit)
    try:
        await state.store.write(state.record, write)
    except Refusal as refusal:
        raise explain(refusal, change) from None
