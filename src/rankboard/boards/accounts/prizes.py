"""What a merge or an erasure does first, so that it takes away no prize that a group has decided.

Players ask for these themselves, once they have seen the results. So unlike a ban, neither may
change which team has won a final period.
"""

from collections.abc import AsyncIterator, Collection

from rankboard.boards.accounts import steps
from rankboard.boards.accounts.progress import Side
from rankboard.boards.core.session import TRIES
from rankboard.boards.core.state import State
from rankboard.boards.seasons import cutoffs
from rankboard.boards.seasons.cutoffs import Judge
from rankboard.model.errors import NotFinal
from rankboard.model.rules import merging, stages
from rankboard.model.rules.keep import StoredEntry
from rankboard.model.stored import rows
from rankboard.model.time.periods import Period
from rankboard.stores.messages import Wanted


async def before_erasure(state: State, who: bytes) -> None:
    if state.settings.teams:
        async for judge, (held,) in _final_entries(state, [who], {"team"}):
            await judge.secure_team(held.segments)


async def before_merge(state: State, old: bytes, new: bytes) -> dict[str, Side]:
    """Return the periods in which the lower-ranked player has the better prize, and who that is."""
    favoured: dict[str, Side] = {}
    if not (state.settings.teams or state.settings.leagues):
        return favoured
    async for judge, (theirs, ours) in _final_entries(state, [old, new], {"team", "cohort"}):
        old_band = await judge.band_number(theirs.head + old, theirs.segments)
        new_band = await judge.band_number(ours.head + new, ours.segments)
        is_higher = merging.ranks_higher(theirs, ours)
        is_kept = is_higher if old_band == new_band else old_band < new_band
        if is_kept != is_higher:
            favoured[judge.period.id] = "old" if is_kept else "new"
        await judge.secure_team((ours if is_kept else theirs).segments)
    return favoured


async def _final_entries(
    state: State, players: list[bytes], groups: Collection[str]
) -> AsyncIterator[tuple[Judge, list[StoredEntry]]]:
    """Go through the final periods that rank all of these players and pay such groups."""
    found = await state.board.fetch(Wanted(dict.fromkeys(players, ()), lists_periods=True))
    shared = set.intersection(*(set(stages.whole_periods(it)) for it in found.periods.values()))
    for period in map(state.schedule.parse, sorted(shared)):
        is_over = state.schedule.is_over(period) and state.schedule.kept(period)
        if is_over and any(it.per in groups for it in await cutoffs.bands_of(state, period)):
            found = await state.board.fetch(Wanted(dict.fromkeys(players, (period.id,))))
            held = [found.players[who].entries.get(period.id) for who in players]
            ranked = [it for it in held if it and not it.hidden]
            if ranked == held and (judge := await _judge(state, period, ranked)):
                yield judge, ranked
            await state.pause()


async def _judge(state: State, period: Period, entries: list[StoredEntry]) -> Judge | None:
    """Return a judge who knows these entries' groups, or None if the period is not final yet."""
    for _ in range(TRIES):
        try:
            judge = await Judge.of(state, period)
            for held in entries:
                await judge.look_at(held.segments)
        except NotFinal:
            # Another player's merge or ban puts off the prizes only until its steps are taken.
            unfinished = await state.rows(rows.under(rows.UNFINISHED, 1))
            if not (unfinished and rows.player_of(unfinished[0][0])):
                break
            await steps.take_any_step(state, unfinished[0][0])
        else:
            return judge if judge.bands else None
    return None
