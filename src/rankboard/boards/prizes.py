"""Prizes: fixing a period's cut-offs, who has won, claiming, and clearing old claims away."""

from hashlib import blake2b
from typing import Annotated

from msgspec.structs import astuple, replace

from rankboard.boards.access import Access, Caller
from rankboard.boards.ledger import Draft, pages, revise
from rankboard.boards.reading import RankingRead, Reading
from rankboard.boards.request import Ago, BoardRequest, Cursor, PeriodName, PlayerId, Route, Size
from rankboard.boards.session import TRIES, Session, unsettled
from rankboard.boards.state import State
from rankboard.model import cursors, fields, ledger, limits, prizes, segments
from rankboard.model.errors import (
    AlreadyClaimed,
    InvalidCursor,
    NoPrizes,
    NotFinal,
    NotFound,
    quoted,
)
from rankboard.model.instants import FOREVER, SECOND
from rankboard.model.ledger import Claim, Seal
from rankboard.model.periods import Period
from rankboard.model.shapes import Prize, Winner, WinnerPage
from rankboard.stores.contract import LEDGER_CHANGES, Job, Ranking
from rankboard.stores.questions import Lookup, Window

SWEEP = "sweep"

_Cutoffs = list[tuple[str, bytes]]
_ERRORS = NoPrizes, NotFinal
_KEY = fields.identifier("A repeat under it gets the same reply.", limits.IDEMPOTENCY_KEY_BYTES)


class _OfPlayer(BoardRequest[Prize]):
    player: PlayerId
    period: PeriodName = None
    ago: Ago = 0

    async def won(self, state: State) -> tuple[str, str | None]:
        """The period's id, and the prize that the player's entry earns as it now stands."""
        period = state.schedule.find(self.period, self.ago)
        cutoffs = await _cutoffs(state, period)
        (own,) = await state.board.read(overall(period), Lookup([str(self.player).encode()]))
        return period.id, prizes.won(cutoffs, own.rows[0].key) if own.rows else None

    async def claim_in(self, draft: Draft, period: str) -> Claim:
        return await draft.get(ledger.claim_key(period, str(self.player).encode()), Claim)


@Route("GET", "players/{player}/prize", Access.SCORES, errors=_ERRORS)
class GetPrize(_OfPlayer):
    """Read what a player won in a final period, if anything, and whether it has been claimed."""

    async def on(self, state: State, caller: Caller) -> Prize:
        period, prize = await self.won(state)
        claimed = (await self.claim_in(Draft(state), period)).prize
        return Prize(prize and (claimed or prize), period, bool(claimed))


@Route(
    "POST",
    "players/{player}/claim",
    Access.KEY_SCORES,
    writes=True,
    errors=(*_ERRORS, AlreadyClaimed, NotFound),
)
class ClaimPrize(_OfPlayer):
    """Claim a player's prize, once ever. An `Idempotency-Key` makes a retry safe."""

    idempotency_key: Annotated[str | None, replace(_KEY, place="header")] = None

    async def on(self, state: State, caller: Caller) -> Prize:
        period, prize = await self.won(state)
        key = self.idempotency_key
        digest = blake2b(key.encode(), digest_size=16).digest() if key else b""

        async def claim(draft: Draft) -> Prize:
            held, who = await self.claim_in(draft, period), quoted(self.player)
            if held.prize and digest and digest == held.key:
                return Prize(held.prize, period, True, replayed=True)
            if held.prize:
                raise AlreadyClaimed(f"{who} has claimed {quoted(held.prize)} for {period}")
            if prize is None:
                raise NotFound(f"{who} has no prize in {period}", "player")
            held.prize, held.key = prize, digest
            return Prize(prize, period, True)

        return await revise(state, claim)


@Route("GET", "winners", Access.SCORES, errors=_ERRORS)
class ListWinners(BoardRequest[WinnerPage], kw_only=True):
    """Read a page of a final period's winners, best first."""

    period: PeriodName = None
    ago: Ago = 0
    size: Size = 50
    cursor: Cursor = None

    def most_rows(self) -> int:
        return self.size

    async def on(self, state: State, caller: Caller) -> WinnerPage:
        period, after = self._start(state)
        cutoffs = await _cutoffs(state, period)
        reading = Reading(RankingRead(self.board, period=period.id, exact=True), state, caller)
        stop = max((end for _, end in cutoffs), default=b"\0")
        (found,) = await reading.ask(Window(self.size, 0, after, b"", stop))
        rows, count = found.rows, found.counts[1]
        keys = [ledger.claim_key(period.id, state.codec.player(row.key)) for row in rows]
        claims = [Claim.of(stored).prize for stored in await state.board.values(keys)]
        winners = [
            Winner(
                *astuple(entry),
                prize=claimed or prizes.won(cutoffs, row.key) or "",
                claimed=bool(claimed),
            )
            for row, entry, claimed in zip(rows, reading.entries(found), claims, strict=True)
        ]
        following = None
        if rows and rows[-1].position + 1 < count:
            following = cursors.encode(state.record.incarnation, period.id.encode(), rows[-1].key)
        return WinnerPage(*reading.heading(), winners, following, count)

    def _start(self, state: State) -> tuple[Period, bytes]:
        """A cursor names its own period, which outlasts a reset."""
        if self.cursor is None:
            return state.schedule.find(self.period, self.ago), b""
        named, after = cursors.decode(state.record.incarnation, self.cursor, 2)
        period = state.schedule.find(named.decode(errors="replace"))
        if not state.schedule.could_mean(self.period, self.ago, period):
            raise InvalidCursor("belongs to another period; leave that out", "cursor")
        return period, after


def overall(period: Period) -> Ranking:
    return Ranking(period.id, segments.OVERALL)


async def fix(state: State, period: Period, seal: Seal) -> None:
    """Give a final period's seal its cut-offs, unless it has them or there is nobody to win."""
    bands, schedule = state.settings.prizes, state.schedule
    if _is_fixed(state, period, seal) or not (bands and schedule.ran(period)):
        return
    ranking = overall(period)
    for _ in range(TRIES):
        if not (total := (await state.board.read(ranking, Window(0)))[0].total):
            return
        asked = [Window(2, prizes.positions(band, total) - 1) for band in bands]
        found = await state.board.read(ranking, *asked)
        if all(it.total == total and it.rows for it in found):  # or a ban came between
            ends = [prizes.bound(state.settings, *(row.key for row in it.rows)) for it in found]
            seal.cutoffs = [(band.name, end) for band, end in zip(bands, ends, strict=True)]
            seal.fixed = schedule.final_from(period)
            return
    raise unsettled(state.record.name)


def _is_fixed(state: State, period: Period, seal: Seal) -> bool:
    return seal.fixed is not None and not state.schedule.reopened(period, seal.fixed)


async def _cutoffs(state: State, period: Period) -> _Cutoffs:
    async def fixed(draft: Draft) -> _Cutoffs:
        seal = await draft.get(ledger.seal_key(period.id), Seal)
        if not (state.settings.prizes or seal.cutoffs):
            raise NoPrizes(f"board {state.record.name!r} has no prizes; add them to its settings")
        if not state.schedule.is_over(period):
            remedy = "close the board" if period.end == FOREVER else "for the last one, give ago=1"
            raise NotFinal(f"{period.id} still takes scores; {remedy}", "period")
        # Whoever fixed them knew that it had settled, which this process may not know yet.
        if not (_is_fixed(state, period, seal) or await state.is_settled(period)):
            reason = "has attempts to review, or ended only a moment ago"
            raise NotFinal(f"{period.id} {reason}; try again once it is final", "period")
        await fix(state, period, seal)
        return seal.cutoffs

    state.schedule.require_kept(period)
    return await revise(state, fixed)


async def sweep_due(state: State) -> None:
    """Leave a job for the seal and the claims of each period that is no longer kept."""
    async for rows in pages(state, ledger.SEALS):
        for period in (ledger.period_of(key) for key, _ in rows):
            if not state.schedule.kept(state.schedule.parse(period)):
                job = Job(SWEEP, state.record.name, state.record.incarnation, period.encode())
                await state.store.jobs.lease(job, 0)


async def sweep_step(session: Session, job: Job) -> None:
    if (wait := await session.run_for(job, _sweep_some)) is None:
        await session.store.jobs.finish(job)
    else:
        await session.store.jobs.lease(job, wait)


async def _sweep_some(state: State, job: Job) -> int | None:
    """How long to wait before the next step, or None if there is none."""
    period, board = state.schedule.parse(job.subject.decode()), state.board
    if state.schedule.kept(period):
        return None
    # The entries go first. If the clock were set back, they could win again without their claims.
    if (await board.read(overall(period), Window(0)))[0].total:
        return 5 * SECOND
    prefix = ledger.claim_key(period.id, b"")
    claims = await board.rows(prefix, ledger.beyond(prefix), LEDGER_CHANGES)
    await board.drop([key for key, _ in claims] or [ledger.seal_key(period.id)])
    return 0 if claims else None
