"""What a merge or an erasure does first, so that it changes nobody's prize.

Players ask for these themselves, once they have seen the results. So unlike a ban, neither may
change who has won a period that is over. Where it could, and the period is not final yet, a caller
who `waits` is refused until it is.
"""

from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple

from rankboard.boards.accounts import steps
from rankboard.boards.accounts.progress import Merge
from rankboard.boards.core.session import TRIES
from rankboard.boards.core.state import State
from rankboard.boards.history import logs
from rankboard.boards.seasons import cutoffs
from rankboard.boards.seasons.judge import Judge
from rankboard.model.board.settings import PrizeBand
from rankboard.model.errors import NotFinal
from rankboard.model.rules import merging, stages
from rankboard.model.rules.keep import StoredEntry
from rankboard.model.rules.keys import past
from rankboard.model.stored import rows
from rankboard.model.time.periods import Period
from rankboard.stores.messages import Wanted
from rankboard.stores.questions import Window


class _Ended(NamedTuple):
    """A period that is over, and the bands that it pays or will pay."""

    period: Period
    bands: Sequence[PrizeBand]
    is_decided: bool


async def before_erasure(state: State, who: bytes, is_own: bool, waits: bool) -> None:
    """Fix cut-offs and secure teams. For an admin's erasure, only where teams win prizes."""
    settings = state.settings
    if not (settings.teams or (is_own and (settings.prizes or settings.leagues))):
        return
    # An unfinished merge may be about to bring the player more entries.
    while not await steps.take_step(state, who):
        await state.pause()
    if waits:
        await _require_reviewed(state, who)
    async for ended in _ended(state, await _periods_of(state, who)):
        if is_own or any(it.per == "team" for it in ended.bands):
            (held,) = await _ranked(state, ended.period, who)
            if held and (judge := await _judge(state, ended.period, [held], waits)):
                await judge.secure_team(held.segments)


async def before_merge(state: State, merge: Merge, waits: bool) -> None:
    """Fix cut-offs and secure teams, and fill in the merge's `favoured` and `standings`."""
    if waits and (await state.members([merge.old]))[0].joined:
        await _require_reviewed(state, merge.old, merge.new)
    async for ended in _ended(state, await _periods_of(state, merge.old)):
        theirs, ours = await _ranked(state, ended.period, merge.old, merge.new)
        if theirs and (ours or await _id_may_matter(state, ended, theirs)):
            both = [theirs, ours] if ours else [theirs]
            if judge := await _judge(state, ended.period, both, waits):
                await _keep_prizes(judge, merge, theirs, ours)


async def _keep_prizes(
    judge: Judge, merge: Merge, theirs: StoredEntry, ours: StoredEntry | None
) -> None:
    (old_key,) = await judge.all_judged_as([theirs.head + merge.old])
    if ours:
        (new_key,) = await judge.all_judged_as([ours.head + merge.new])
        old_band = await judge.band_number(old_key, theirs.segments)
        new_band = await judge.band_number(new_key, ours.segments)
        is_higher = merging.ranks_higher(theirs, ours)
        is_kept = is_higher if old_band == new_band else old_band < new_band
        if is_kept != is_higher:
            merge.favoured[judge.period.id] = "old" if is_kept else "new"
        await judge.secure_team((ours if is_kept else theirs).segments)
        if not is_kept:
            return
    if standing := await judge.standing_for(old_key, theirs.segments):
        merge.standings[judge.period.id] = standing


async def _require_reviewed(state: State, *players: bytes) -> None:
    """Refuse while any of these players has a held score that could still win a past period."""
    held = set[str]()
    for who in players if state.settings.history else ():
        async for records in logs.pages_of_player(state, who):
            held.update(p for it in records if it.kind == "pending" for p in it.whole_periods)
    async for ended in _ended(state, held):
        if not await state.is_settled(ended.period):
            raise _not_final(state, ended.period)


async def _id_may_matter(state: State, ended: _Ended, held: StoredEntry) -> bool:
    """Whether a cut-off could lie inside an entry's dead heat, whose others may have left since."""
    if state.settings.ties != "ordinal" or ended.is_decided:
        return state.settings.ties == "ordinal"
    level = Window(0, first=held.head, stop=past(held.head))
    (found,) = await state.board.read(cutoffs.overall(ended.period), level)
    return found.counts[1] - found.counts[0] > 1


async def _periods_of(state: State, who: bytes) -> set[str]:
    found = await state.board.fetch(Wanted({who: ()}, lists_periods=True))
    return set(stages.whole_periods(found.periods[who]))


async def _ended(state: State, period_ids: set[str]) -> AsyncIterator[_Ended]:
    """Go through those of these periods that are over, and have prizes."""
    for period in map(state.schedule.parse, sorted(period_ids)):
        if state.schedule.is_over(period) and state.schedule.kept(period):
            fixed = await cutoffs.fixed_bands(state, period)
            if bands := fixed or state.settings.prizes:
                yield _Ended(period, bands, bool(fixed))
            await state.pause()


async def _ranked(state: State, period: Period, *players: bytes) -> list[StoredEntry | None]:
    found = await state.board.fetch(Wanted(dict.fromkeys(players, (period.id,))))
    held = (found.players[who].entries.get(period.id) for who in players)
    return [it if it and not it.hidden else None for it in held]


async def _judge(
    state: State, period: Period, entries: list[StoredEntry], waits: bool
) -> Judge | None:
    """Return a judge who knows these entries' groups, or None if the period has no winners yet."""
    for _ in range(TRIES):
        try:
            judge = await Judge.of(state, period)
            for held in entries:
                await judge.look_at(held.segments)
        except NotFinal:
            # Another player's merge or ban puts off the prizes only until its steps are taken.
            unfinished = await state.rows(rows.under(rows.UNFINISHED, 1))
            if unfinished and rows.player_of(unfinished[0][0]):
                await steps.take_any_step(state, unfinished[0][0])
            elif unfinished or not await state.is_settled(period):
                break
        else:
            return judge if judge.bands else None
    if waits:
        raise _not_final(state, period)
    return None


def _not_final(state: State, period: Period) -> NotFinal:
    return NotFinal(
        f"this could change who wins {period.id} on {state.record.name!r};"
        " try again once that period is final"
    )
