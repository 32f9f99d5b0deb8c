"""Fixing where each of a final period's prize bands ends.

The overall and the teams' cut-offs are fixed together. There may be tens of thousands of cohorts,
so each one's are fixed when it is first asked about, or by upkeep once the period is announced.
"""

from collections.abc import Sequence

from rankboard.boards.competitions import leagues
from rankboard.boards.core import ban_steps, revising
from rankboard.boards.core.session import TRIES, unsettled
from rankboard.boards.core.state import State
from rankboard.boards.seasons.ledger import Ledger, update_ledger
from rankboard.model import limits
from rankboard.model.board.settings import PrizeBand
from rankboard.model.errors import NoPrizes, NotFinal
from rankboard.model.rules import prizes, segments
from rankboard.model.rules.keys import END, past
from rankboard.model.rules.teams import totals_of
from rankboard.model.stored import ledger, rows
from rankboard.model.stored.ledger import GroupResult, PeriodResult
from rankboard.model.time.instants import FOREVER
from rankboard.model.time.periods import Period
from rankboard.stores.messages import Ranking, Uncounted
from rankboard.stores.questions import Answer, Question, Window

ERRORS = NoPrizes, NotFinal

_COHORTS_PER_STEP = 40
# A band records which teams were in it, if they are no more than this.
_NAMED_TEAMS = 200


def overall(period: Period) -> Ranking:
    return Ranking(period.id, segments.OVERALL)


async def result_of(state: State, period: Period) -> PeriodResult:
    """Return a period's cut-offs, and fix them if need be. Raises unless it is final."""

    async def fixed(draft: Ledger) -> PeriodResult:
        result = await draft.get(ledger.result_key(period.id), PeriodResult)
        if not (state.settings.prizes or result.cutoffs):
            name = state.record.name
            raise NoPrizes(f"board {name!r} has no prizes; add them to its settings")
        if not state.schedule.is_over(period):
            remedy = "close the board" if period.end == FOREVER else "for the last one, give ago=1"
            raise NotFinal(f"{period.id} still takes scores; {remedy}", "period")
        # Cut-offs are fixed only once a period has settled, so that need not be checked again.
        if not _is_fixed(state, period, result):
            await _require_settled(state, period)
            await fix(state, period, result)
        return result

    state.schedule.require_kept(period)
    return await update_ledger(state, fixed)


async def of_cohort(
    state: State, period: Period, result: PeriodResult, scope: bytes
) -> list[bytes]:
    """Return where each band ends in one cohort, and fix that if need be."""
    nobody = [b""] * len(result.decided_under())

    async def fixed(draft: Ledger) -> list[bytes]:
        own = await draft.get(rows.group_key(period.id, scope), GroupResult)
        if not own.belongs_to(result):
            await _require_settled(state, period)
            await _fix_cohort(state, period, result, scope, own)
        return own.cutoffs if own.belongs_to(result) else nobody

    if _tier_of(scope) not in _paying_tiers(state, result):
        return nobody
    return await update_ledger(state, fixed)


async def fixed_bands(state: State, period: Period) -> list[PrizeBand] | None:
    """Return the bands that a period was decided under, or None if it is yet to be decided."""
    result = await Ledger(state).get(ledger.result_key(period.id), PeriodResult)
    return result.decided_under() if _is_fixed(state, period, result) else None


def has_cohorts(state: State, period: Period, result: PeriodResult) -> bool:
    """True if some of a period's prizes go to each of its cohorts."""
    return period.kind == state.rules.league_kind and any(it.per == "cohort" for it in result.bands)


async def fix(state: State, period: Period, result: PeriodResult) -> None:
    """Give a final period's result its cut-offs, unless it has them or there is nobody to win."""
    bands, schedule = state.settings.prizes, state.schedule
    if _is_fixed(state, period, result) or not (bands and schedule.ran(period)):
        return
    if ends := await _overall_cutoffs(state, period, bands):
        result.teams, result.has_standings = {}, False
        for n, band in enumerate(bands):
            if band.per == "cohort":
                ends[n] = b""
            elif band.per == "team":
                ends[n] = await _team_cutoff(state, period, band)
                (won,) = await ask_teams(state, period, Window(_NAMED_TEAMS, stop=ends[n] or b"\0"))
                if won.counts[1] <= _NAMED_TEAMS:
                    result.teams[n] = [totals_of(state.settings).name(it.key) for it in won.rows]
        await revising.keep_final(state, period)
        result.cutoffs = [(band.name, end) for band, end in zip(bands, ends, strict=True)]
        result.bands, result.fixed = list(bands), schedule.final_since(period)


async def fix_some_cohorts(draft: Ledger) -> bool:
    """Fix the next few cohorts of an announced period. True if there may be more."""
    state, progress = draft.state, await draft.progress()
    if not progress.cohorts_done or await ban_steps.is_unfinished(state):
        return False
    period_id, done = min(progress.cohorts_done.items())
    period = state.schedule.parse(period_id)
    result = await draft.get(ledger.result_key(period_id), PeriodResult)
    # A period that has been reopened is listed again when it is next announced.
    is_final = state.schedule.kept(period) and _is_fixed(state, period, result)
    some = await paying_cohorts(state, period, result, done, _COHORTS_PER_STEP) if is_final else []
    for scope in some:
        own = await draft.get(rows.group_key(period_id, scope), GroupResult)
        if not own.belongs_to(result):
            await _fix_cohort(state, period, result, scope, own)
        await state.pause()
    progress.cohorts_done[period_id] += len(some)
    if len(some) < _COHORTS_PER_STEP:
        del progress.cohorts_done[period_id]
    return True


def _tier_of(scope: bytes) -> str:
    return scope[2:].decode().rpartition("-")[0]


def _paying_tiers(state: State, result: PeriodResult) -> list[str]:
    named = {band.tier for band in result.bands if band.per == "cohort"}
    tiers = state.settings.leagues.tiers if state.settings.leagues else ()
    return [tier for tier in tiers if named & {None, tier}]


async def paying_cohorts(
    state: State, period: Period, result: PeriodResult, skipped: int, most: int
) -> list[bytes]:
    """Return the scopes of some of the cohorts whose tier has a band."""
    if not (state.settings.leagues and has_cohorts(state, period, result)):
        return []
    seats = await leagues.cohorts(state, period.id, _paying_tiers(state, result), skipped, most)
    return [seat.scope(state.settings.leagues) for seat in seats]


def _is_fixed(state: State, period: Period, result: PeriodResult) -> bool:
    return result.fixed is not None and not state.schedule.reopened(period, result.fixed)


async def _require_settled(state: State, period: Period) -> None:
    if not await state.is_settled(period) or await ban_steps.is_unfinished(state):
        reason = "has attempts to review, or ended only a moment ago"
        raise NotFinal(f"{period.id} {reason}; try again once it is final", "period")


async def _overall_cutoffs(state: State, period: Period, bands: Sequence[PrizeBand]) -> list[bytes]:
    """Return where each band would end among all the players, or nothing if there are none."""
    ranking = overall(period)
    for _ in range(TRIES):
        if not (total := (await state.board.read(ranking, Window(0)))[0].total):
            return []
        asked = [Window(2, prizes.positions(band, total) - 1) for band in bands]
        found = await state.board.read(ranking, *asked)
        # If the total differs, a ban or another change came between the two reads, so read again.
        if all(it.total == total and it.rows for it in found):
            return [prizes.bound(state.settings, *(row.key for row in it.rows)) for it in found]
    raise unsettled(state.record.name)


async def _team_cutoff(state: State, period: Period, band: PrizeBand) -> bytes:
    """Return the total of the best team that is outside a band, which a winner must beat.

    With the last winner's total as the bound, that team would lose its prize as soon as any one of
    its members was banned or erased.
    """
    size = totals_of(state.settings).settings.score_size
    for _ in range(TRIES):
        if not (total := (await ask_teams(state, period, Window(0)))[0].total):
            return b""
        last = Window(1, prizes.positions(band, total) - 1)
        (before,) = await ask_teams(state, period, last)
        if before.total == total and before.rows:
            losers = Window(1, first=past(before.rows[0].key[:size]))
            again, found = await ask_teams(state, period, last, losers)
            if again == before:
                return found.rows[0].key[:size] if found.rows else END
    raise unsettled(state.record.name)


async def _fix_cohort(
    state: State, period: Period, result: PeriodResult, scope: bytes, own: GroupResult
) -> None:
    (found,) = await state.board.read(Ranking(period.id, scope), Window(limits.COHORT_SIZE))
    # An empty cohort gets no row, or anyone could make rows by naming cohorts.
    if found.rows:
        keys = [row.key for row in found.rows]
        own.cutoffs = prizes.in_cohort(state.settings, result.bands, _tier_of(scope), keys)
        own.fixed = result.fixed


async def ask_teams(state: State, period: Period, *questions: Question) -> list[Answer]:
    while True:
        try:
            return await state.board.read(Ranking(period.id, segments.TEAMS), *questions)
        except Uncounted:
            await state.count_teams(period.id)
