"""Prizes: what a player has won, claiming it, and clearing old claims away."""

from hashlib import blake2b
from typing import Annotated

from msgspec.structs import replace

from rankboard.boards.core import jobs
from rankboard.boards.core.access import Access, Caller
from rankboard.boards.core.commit import Draft, commit, delete_rows
from rankboard.boards.core.request import (
    Ago,
    BoardRequest,
    PeriodName,
    PlayerId,
    Route,
)
from rankboard.boards.core.session import TRIES, unsettled
from rankboard.boards.core.state import State
from rankboard.boards.seasons.cutoffs import ERRORS, overall
from rankboard.boards.seasons.judge import Judge
from rankboard.model import limits
from rankboard.model.errors import (
    AlreadyClaimed,
    NotFound,
    quoted,
)
from rankboard.model.input import fields
from rankboard.model.rules import stages
from rankboard.model.rules.keep import StoredEntry
from rankboard.model.rules.players import Player
from rankboard.model.shapes import Prize
from rankboard.model.stored import ledger, rows
from rankboard.model.stored.ledger import Claim
from rankboard.model.time.instants import SECOND
from rankboard.model.time.periods import Period
from rankboard.stores.messages import ROWS_PER_COMMIT, Job, Wanted
from rankboard.stores.questions import Window

SWEEP = "sweep"

_RESULTS_PER_PAGE = 500
_KEY = fields.identifier("A repeat under it gets the same reply.", limits.IDEMPOTENCY_KEY_BYTES)


class _OfPlayer(BoardRequest[Prize]):
    player: PlayerId
    period: PeriodName = None
    ago: Ago = 0

    def keys(self, period: Period) -> tuple[bytes, bytes]:
        """The player's id, and the key of their claim."""
        return (who := str(self.player).encode()), rows.claim_key(period.id, who)


async def _entry(
    state: State, who: bytes, period: Period, key: bytes
) -> tuple[StoredEntry | None, Claim]:
    found = await state.board.fetch(Wanted({who: [period.id]}, [key]))
    return _ranked(found.players[who], period), Claim.of(found.values.get(key))


def _ranked(player: Player, period: Period) -> StoredEntry | None:
    held = None if player.banned else player.entries.get(period.id)
    return None if held and stages.is_short(held.stages) else held


@Route("GET", "players/{player}/prize", Access.SCORES, errors=ERRORS)
class GetPrize(_OfPlayer):
    """Read what a player won in a final period, if anything, and whether it has been claimed."""

    async def on(self, state: State, caller: Caller) -> Prize:
        period = state.schedule.find(self.period, self.ago)
        judge, (who, key) = await Judge.of(state, period), self.keys(period)
        held, claim = await _entry(state, who, period, key)
        prize = None
        if held:
            prize = await judge.prize(judge.judged_as(held.head + who, claim), held.segments)
        return Prize(prize and (claim.prize or prize), period.id, bool(claim.prize))


@Route(
    "POST",
    "players/{player}/claim",
    Access.KEY_SCORES,
    writes=True,
    errors=(*ERRORS, AlreadyClaimed, NotFound),
)
class ClaimPrize(_OfPlayer):
    """Claim a player's prize, once ever. An `Idempotency-Key` makes a retry safe."""

    idempotency_key: Annotated[str | None, replace(_KEY, place="header")] = None

    async def on(self, state: State, caller: Caller) -> Prize:
        period = state.schedule.find(self.period, self.ago)
        judge, (who, key) = await Judge.of(state, period), self.keys(period)
        given, name = self.idempotency_key, quoted(self.player)
        digest = blake2b(given.encode(), digest_size=16).digest() if given else b""

        def claim(draft: Draft) -> Prize | None:
            """Return None, and claim nothing, if the entry's groups have yet to be looked at."""
            held = Claim.of(draft.values.get(key))
            if held.prize and digest and digest == held.key:
                return Prize(held.prize, period.id, True, replayed=True)
            if held.prize:
                raise AlreadyClaimed(f"{name} has claimed {quoted(held.prize)} for {period.id}")
            entry = _ranked(draft.players[who], period)
            if entry and not judge.knows(entry.segments):
                return None
            place = judge.judged_as(entry.head + who, held) if entry else b""
            if not (prize := entry and judge.known_prize(place, entry.segments)):
                raise NotFound(f"{name} has no prize in {period.id}", "player")
            draft.values[key] = Claim(prize, digest, held.standing).pack()
            return Prize(prize, period.id, True)

        for _ in range(TRIES):
            if judge.has_groups and (entry := (await _entry(state, who, period, key))[0]):
                await judge.look_at(entry.segments)
            if prize := await commit(state, Wanted({who: [period.id]}, [key]), claim):
                return prize
        raise unsettled(self.board)


async def sweep_jobs(state: State) -> list[Job]:
    """Return a job to delete the cut-offs and claims of each period that is no longer kept."""
    found, schedule = [], state.schedule
    async for some in state.row_pages(rows.under(rows.RESULTS, _RESULTS_PER_PAGE)):
        periods = (ledger.period_of(key) for key, _ in some)
        found += [period for period in periods if not schedule.kept(schedule.parse(period))]
    return [jobs.of(state.record, SWEEP, period, state.clock()) for period in found]


async def sweep_step(state: State, job: Job) -> list[Job]:
    period = state.schedule.parse(jobs.argument_of(job))
    if state.schedule.kept(period):
        return []
    # Wait until the period's entries are deleted. Otherwise, if the clock were set back, a player
    # whose claim had been deleted could claim again.
    if (await state.board.read(overall(period), Window(0)))[0].total:
        return [replace(job, due=state.clock() + 5 * SECOND)]
    claims = await state.rows(rows.under(rows.claim_key(period.id, b""), ROWS_PER_COMMIT))
    found = claims or await state.rows(rows.under(rows.group_key(period.id, b""), ROWS_PER_COMMIT))
    await delete_rows(state, found or [(ledger.result_key(period.id), b"")])
    return [job] if found else []
