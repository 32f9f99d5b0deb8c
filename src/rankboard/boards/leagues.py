"""Reading a player's league, settling tiers before their period is discarded, and the audit."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice

from msgspec import json
from msgspec.structs import astuple, replace

from rankboard.boards.access import Access, Caller
from rankboard.boards.reading import RankingRead, Reading
from rankboard.boards.request import Ago, BoardRequest, PeriodName, PlayerId, Route
from rankboard.boards.session import Session
from rankboard.boards.state import State
from rankboard.model import leagues, limits, segments
from rankboard.model.errors import InvalidInput, NoLeagues
from rankboard.model.instants import to_datetime
from rankboard.model.leagues import Seat
from rankboard.model.periods import Period
from rankboard.model.players import Player, Time
from rankboard.model.settings import Leagues
from rankboard.model.shapes import League, LeagueEntry
from rankboard.stores.contract import Job, Ranking
from rankboard.stores.questions import Lookup, Window

SETTLE = "settle"

_PLAYERS_PER_STEP = 100


@Route("GET", "players/{player}/league", Access.SCORES, errors=(NoLeagues,))
class GetLeague(BoardRequest[League]):
    """Read a player's cohort, with its zones; or before they score, the tier that awaits them."""

    player: PlayerId
    period: PeriodName = None
    ago: Ago = 0

    def most_rows(self) -> int:
        return limits.COHORT_SIZE

    async def on(self, state: State, caller: Caller) -> League:
        rules = _rules(state)
        reading = Reading(RankingRead(self.board, period=self.period, ago=self.ago), state, caller)
        period, who = reading.period, str(self.player).encode()
        if period.kind != (kind := state.settings.periods[0]):
            raise InvalidInput(f"must be {kind}, as the leagues are, not {period.kind}", "period")
        seats = await _seats(state, who)
        seat = leagues.in_period(seats, period.id)
        if len(seats) == leagues.REMEMBERED and period.id < seats[-1].period:
            (own,) = await state.board.read(reading.ranking, Lookup((who,)))
            seat = leagues.of_entry(rules, period.id, own.rows[0].segments if own.rows else b"")
        if seat:
            reading.ranking = replace(reading.ranking, scope=seat.scope(rules))
        (found,) = await reading.ask(Window(rules.size if seat else 0))
        tier = seat.tier if seat else await _awaiting(state, rules, who, seats, period.id)
        entries = [
            LeagueEntry(*astuple(it), zone=leagues.zone(rules, tier, it.position, found.total))
            for it in reading.entries(found)
        ]
        cohort = reading.ranking.scope[2:].decode() or None
        ends_at = to_datetime(min(period.end, max(period.start, state.schedule.closes)))
        named = rules.tiers[tier]
        return League(self.board, named, cohort, period.id, reading.final, ends_at, entries)


async def _awaiting(
    state: State, rules: Leagues, who: bytes, seats: list[Seat], period: str
) -> int:
    if later := [it for it in seats if it.period > period]:
        return later[-1].tier
    if not seats:
        return 0
    (own,) = await state.board.read(Ranking(seats[0].period, seats[0].scope(rules)), Lookup((who,)))
    return leagues.tier_after(
        rules, seats[0], (own.rows[0].position, own.total) if own.rows else None
    )


async def lacks_seat(state: State, who: bytes, period: Period) -> bool:
    """Whether the period has leagues, and the player no seat in them."""
    if not among(state, [period.id]):
        return False
    return not leagues.in_period(await _seats(state, who), period.id)


async def _seats(state: State, who: bytes) -> list[Seat]:
    return leagues.unpack((await state.board.members([who]))[0].profile.seats)


async def hold_back(state: State, expired: list[str]) -> list[str]:
    """Those that can be discarded now. A job discards the league's, once it has settled them."""
    if own := among(state, expired):
        job = Job(SETTLE, state.record.name, state.record.incarnation, json.encode((own[0], 0)))
        await state.store.jobs.lease(job, 0)
    return sorted(set(expired).difference(own))


async def settle_step(session: Session, job: Job) -> None:
    """A job's subject is a period and how many of its cohorts are done. Each leaves the next."""
    if following := await session.run_for(job, _settle_some):
        await session.store.jobs.lease(replace(job, subject=json.encode(following)), 0)
    await session.store.jobs.finish(job)


async def audit(state: State) -> list[str]:
    """Counts of seats only grow, so one that is read after its cohort must cover it."""
    problems = []
    for period in among(state, await state.board.periods()):
        rules, counts = _rules(state), await state.competing.seated(period)
        # With one more of each tier, which should be empty.
        for seat in _cohorts(rules, period, [count + rules.size for count in counts]):
            (found,) = await state.board.read(Ranking(period, seat.scope(rules)), Window(0))
            if found.total > _given(rules, seat, counts):
                counts = await state.competing.seated(period)
            given = _given(rules, seat, counts)
            if found.total > given and period in await state.board.periods():
                name = segments.label((), seat.scope(rules))
                problems.append(f"{period} {name} has {found.total} players in {given} seats")
            await state.pause()
    return problems


async def _settle_some(state: State, job: Job) -> tuple[str, int] | None:
    (period, done), schedule = json.decode(job.subject), state.schedule
    if schedule.kept(schedule.parse(period)):
        return None
    rules = _rules(state)
    cohorts = _cohorts(rules, period, await state.competing.seated(period), done)
    if some := list(islice(cohorts, _PLAYERS_PER_STEP // rules.size + 1)):
        for seat in some:
            await _settle(state, rules, seat)
        return period, done + len(some)
    stored = among(state, await state.board.periods())
    if (later := [it for it in stored if it > period]) and not schedule.kept(
        schedule.parse(later[0])
    ):
        return later[0], 0
    settled = [it for it in stored if it <= period]
    await state.store.catalog.discard(state.record, settled, schedule.first_chore)
    return None


async def _settle(state: State, rules: Leagues, seat: Seat) -> None:
    """Whoever is not found in their last cohort stays, so only those who move need a note."""
    (found,) = await state.board.read(Ranking(seat.period, seat.scope(rules)), Window(rules.size))
    for row in found.rows:
        if (tier := leagues.tier_after(rules, seat, (row.position, found.total))) != seat.tier:
            await state.amend(state.codec.player(row.key), (), partial(_note, seat, tier))
            await state.pause()


def _note(seat: Seat, tier: int, player: Player, time: Time) -> None:
    leagues.settle(player, seat, tier)


def _cohorts(rules: Leagues, period: str, counts: list[int], skipped: int = 0) -> Iterator[Seat]:
    for tier, count in enumerate(counts):
        numbers = range(1, -(-count // rules.size) + 1)
        yield from (Seat(period, tier, number) for number in numbers[skipped:])
        skipped = max(0, skipped - len(numbers))


def _rules(state: State) -> Leagues:
    if not state.settings.leagues:
        raise NoLeagues(f"board {state.record.name!r} was created without leagues")
    return state.settings.leagues


def _given(rules: Leagues, seat: Seat, counts: list[int]) -> int:
    return max(0, min(rules.size, counts[seat.tier] - (seat.cohort - 1) * rules.size))


def among(state: State, periods: Iterable[str]) -> list[str]:
    """Those that have leagues, oldest first."""
    return sorted(filter(state.schedule.kinds[0].parse, periods)) if state.settings.leagues else []
