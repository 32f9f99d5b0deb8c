"""Writes other than scores: settings, joining, edits, removals and bans."""

from collections.abc import Callable, Iterable, Mapping

from msgspec import UNSET
from msgspec.structs import replace

from rankboard.boards.state import State
from rankboard.boards.submit import explain
from rankboard.model import players, segments
from rankboard.model.errors import InvalidInput
from rankboard.model.instants import to_datetime
from rankboard.model.periods import Period
from rankboard.model.players import Change, Player, Refusal, Time
from rankboard.model.schedule import Schedule
from rankboard.model.settings import FIXED, Settings, parse_settings, require_same
from rankboard.model.shapes import Entry
from rankboard.model.text import display_name, player_id
from rankboard.stores.contract import Amended, Amendment, BoardRecord, Write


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
    change, schedule = (
        _profile(state, player, UNSET if name is None else name, patch),
        state.schedule,
    )
    schedule.require_not_closed()
    try:
        await state.store.write(
            state.record, Write([change], state.rules, schedule.since, schedule.until)
        )
    except Refusal as refusal:
        raise explain(refusal, change) from None


async def edit(
    state: State,
    player: object,
    name: object,
    patch: object,
    score: object,
    period: tuple[str | None, int],
) -> Entry | None:
    change, schedule = _profile(state, player, name, patch), state.schedule
    named = schedule.find(*period)
    if score is not None:
        periods = [named] if period != (None, 0) else schedule.current
        change = replace(change, score=state.codec.encode(score), periods=periods)
    elif change.segments:
        schedule.require_not_closed()
    elif change.name is None:
        raise InvalidInput("there is nothing to change; give a name, segments or a score")

    def apply(held: Player, time: Time) -> None:
        players.edit(held, change, state.rules, time)

    touched = (named, *change.periods, *(schedule.movable if change.segments else ()))
    try:
        amended = await _amend(state, change.player, touched, apply, named.id)
    except Refusal as refusal:
        raise explain(refusal, change) from None
    return state.entry(amended.row) if amended.row else None


async def remove(state: State, player: object, period: str | None, ago: int) -> bool:
    schedule = state.schedule
    periods = schedule.unfinished if (period, ago) == (None, 0) else [schedule.find(period, ago)]
    return (await _amend(state, player_id(player), periods, players.remove)).changed


async def ban(state: State, player: object, banned: bool) -> bool:
    first = [period.id for period in state.schedule.unfinished]
    return await state.store.ban(state.record, player_id(player), banned, first)


def _profile(state: State, player: object, name: object, patch: object) -> Change:
    return Change(
        player_id(player),
        name=None if name is UNSET else display_name("" if name is None else name),
        segments=b"" if patch is None else segments.parse_patch(state.settings.segments, patch),
    )


async def _amend(
    state: State,
    player: bytes,
    periods: Iterable[Period],
    change: Callable[[Player, Time], None],
    shown: str | None = None,
) -> Amended:
    ids, schedule = list({period.id: None for period in periods}), state.schedule
    amendment = Amendment(player, ids, change, schedule.since, schedule.until, shown)
    return await state.store.amend(state.record, amendment)
