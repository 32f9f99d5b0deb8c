"""Fixing where each of a final period's prize bands ends, and judging entries by that.

The overall and the teams' cut-offs are fixed together. There may be tens of thousands of cohorts,
so each one's are fixed when it is first asked about, or by upkeep once the period is announced.

A team wins while its total beats its cut-off, so a ban can cost it the prize. A team that is about
to lose a member to a merge or an erasure is *secured* instead: it keeps what it has won by then.
"""

from collections.abc import AsyncIterator, Sequence
from typing import Self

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
from rankboard.stores.questions import Answer, Lookup, Question, Window

ERRORS = NoPrizes, NotFinal

_COHORTS_PER_STEP = 40
_TEAMS_PER_PAGE = 200
# A band records which teams were in it, if they are no more than this.
_NAMED_TEAMS = 200


def overall(period: Period) -> Ranking:
    return Ranking(period.id, segments.OVERALL)


class Judge:
    """Says who has won what in one final period."""

    def __init__(self, state: State, period: Period, result: PeriodResult) -> None:
        self._state, self.period, self._result = state, period, result
        self.bands = result.decided_under()
        self.has_groups = any(band.per for band in self.bands)
        # The first byte of the scopes of each kind of group that has a band.
        self.places: dict[int, str] = {}
        if has_cohorts(state, period, result):
            self.places[segments.COHORT] = "cohort"
        if any(band.per == "team" for band in self.bands):
            self.places[totals_of(state.settings).place] = "team"
        # By scope, the bound that a member's sort key must precede to win each band there.
        self._cutoffs = {segments.OVERALL: self._of_kind(None)}

    @classmethod
    async def of(cls, state: State, period: Period) -> Self:
        """Fix the period's cut-offs if they are not fixed yet. Raises unless it is final."""

        async def fixed(draft: Ledger) -> PeriodResult:
            result = await draft.get(ledger.result_key(period.id), PeriodResult)
            if not (state.settings.prizes or result.cutoffs):
                name = state.record.name
                raise NoPrizes(f"board {name!r} has no prizes; add them to its settings")
            if not state.schedule.is_over(period):
                remedy = (
                    "close the board" if period.end == FOREVER else "for the last one, give ago=1"
                )
                raise NotFinal(f"{period.id} still takes scores; {remedy}", "period")
            # Cut-offs are fixed only once a period has settled, so that need not be checked again.
            if not _is_fixed(state, period, result):
                await _require_settled(state, period)
                await fix(state, period, result)
            return result

        state.schedule.require_kept(period)
        return cls(state, period, await update_ledger(state, fixed))

    def groups_in(self, packed_segments: bytes) -> list[bytes]:
        """Return the scopes of an entry's groups that have a band."""
        return [it for it in segments.split(packed_segments) if it[0] in self.places]

    def knows(self, packed_segments: bytes) -> bool:
        return all(it in self._cutoffs for it in self.groups_in(packed_segments))

    async def look_at(self, packed_segments: bytes) -> None:
        for scope in self.groups_in(packed_segments):
            if scope not in self._cutoffs:
                read = self._of_cohort if scope[0] == segments.COHORT else self._of_team
                self._cutoffs[scope] = await read(scope)
                await self._state.pause()

    def known_prize(self, key: bytes, packed_segments: bytes) -> str | None:
        """Return the first band that an entry is in, once its groups have been looked at."""
        own = [self._cutoffs[it] for it in (segments.OVERALL, *self.groups_in(packed_segments))]
        bands = zip(self.bands, *own, strict=True)
        return next((band.name for band, *ends in bands if key < max(ends)), None)

    async def prize(self, key: bytes, packed_segments: bytes) -> str | None:
        await self.look_at(packed_segments)
        return self.known_prize(key, packed_segments)

    async def band_number(self, key: bytes, packed_segments: bytes) -> int:
        """Return how many bands come before an entry's, which is all of them if it has none."""
        return [*(it.name for it in self.bands), None].index(await self.prize(key, packed_segments))

    async def secure_team(self, packed_segments: bytes) -> None:
        """Let an entry's team keep any prize that it has now, whatever becomes of its total."""

        async def secure(draft: Ledger) -> None:
            for scope in self.groups_in(packed_segments):
                if self.places[scope[0]] == "team" and any(self._cutoffs[scope]):
                    own = await draft.get(rows.group_key(self.period.id, scope), GroupResult)
                    own.fixed, own.cutoffs = self._result.fixed, self._cutoffs[scope]

        await self.look_at(packed_segments)
        await update_ledger(self._state, secure)

    def last_cutoff(self, scope: bytes) -> bytes:
        """Return the bound for winning anything overall, or in a group that has been looked at."""
        return max(self._cutoffs.get(scope, ()), default=b"")

    async def winning_teams(self, after: bytes, most: int) -> list[bytes]:
        """Return the sort keys of some of the teams that have won, best first."""
        stop = max(self._of_kind("team"))
        (found,) = await _of_teams(self._state, self.period, Window(most, 0, after, b"", stop))
        return [row.key for row in found.rows]

    async def fallen_teams(self, after: bytes) -> AsyncIterator[bytes]:
        """Yield the names, past `after`, of the secured teams that `winning_teams` leaves out."""
        totals, stop = totals_of(self._state.settings), max(self._of_kind("team"))
        prefix = rows.group_key(self.period.id, bytes([totals.place]))
        span = rows.under(prefix, _TEAMS_PER_PAGE, totals.scope(after)[1:] if after else b"")
        async for some in self._state.row_pages(span):
            names = tuple(key[len(prefix) + 1 :] for key, _ in some)
            (found,) = await _of_teams(self._state, self.period, Lookup(names))
            listed = {totals.name(row.key) for row in found.rows if row.key < stop}
            for name in names:
                if name not in listed:
                    yield name

    async def paying_cohorts(self, skipped: int, most: int) -> list[bytes]:
        return await _paying_cohorts(self._state, self.period, self._result, skipped, most)

    def _of_kind(self, per: str | None) -> list[bytes]:
        pairs = zip(self.bands, self._result.cutoffs, strict=True)
        return [end if band.per == per else b"" for band, (_, end) in pairs]

    async def _of_team(self, scope: bytes) -> list[bytes]:
        secured = await Ledger(self._state).get(rows.group_key(self.period.id, scope), GroupResult)
        if secured.belongs_to(self._result):
            return secured.cutoffs
        (found,) = await _of_teams(self._state, self.period, Lookup((scope[2:],)))
        key = found.rows[0].key if found.rows else END
        # A total can rise when a member with a negative score leaves, which must make no winner.
        name, named = scope[2:], self._result.teams
        return [
            END if key < end and name in named.get(n, [name]) else b""
            for n, end in enumerate(self._of_kind("team"))
        ]

    async def _of_cohort(self, scope: bytes) -> list[bytes]:
        async def fixed(draft: Ledger) -> list[bytes]:
            own = await draft.get(rows.group_key(self.period.id, scope), GroupResult)
            if not own.belongs_to(self._result):
                await _require_settled(self._state, self.period)
                await _fix_cohort(self._state, self.period, self._result, scope, own)
            return own.cutoffs if own.belongs_to(self._result) else [b""] * len(self.bands)

        if _tier_of(scope) not in _paying_tiers(self._state, self._result):
            return [b""] * len(self.bands)
        return await update_ledger(self._state, fixed)


async def bands_of(state: State, period: Period) -> Sequence[PrizeBand]:
    """Return the bands that a period was decided under, or else will be."""
    result = await Ledger(state).get(ledger.result_key(period.id), PeriodResult)
    return result.bands if _is_fixed(state, period, result) else state.settings.prizes


def has_cohorts(state: State, period: Period, result: PeriodResult) -> bool:
    """True if some of a period's prizes go to each of its cohorts."""
    return period.kind == state.rules.league_kind and any(it.per == "cohort" for it in result.bands)


async def fix(state: State, period: Period, result: PeriodResult) -> None:
    """Give a final period's result its cut-offs, unless it has them or there is nobody to win."""
    bands, schedule = state.settings.prizes, state.schedule
    if _is_fixed(state, period, result) or not (bands and schedule.ran(period)):
        return
    if ends := await _overall_cutoffs(state, period, bands):
        result.teams = {}
        for n, band in enumerate(bands):
            if band.per == "cohort":
                ends[n] = b""
            elif band.per == "team":
                ends[n] = await _team_cutoff(state, period, band)
                (won,) = await _of_teams(state, period, Window(_NAMED_TEAMS, stop=ends[n] or b"\0"))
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
    some = await _paying_cohorts(state, period, result, done, _COHORTS_PER_STEP) if is_final else []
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


async def _paying_cohorts(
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
        if not (total := (await _of_teams(state, period, Window(0)))[0].total):
            return b""
        last = Window(1, prizes.positions(band, total) - 1)
        (before,) = await _of_teams(state, period, last)
        if before.total == total and before.rows:
            losers = Window(1, first=past(before.rows[0].key[:size]))
            again, found = await _of_teams(state, period, last, losers)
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


async def _of_teams(state: State, period: Period, *questions: Question) -> list[Answer]:
    while True:
        try:
            return await state.board.read(Ranking(period.id, segments.TEAMS), *questions)
        except Uncounted:
            await state.count_teams(period.id)
