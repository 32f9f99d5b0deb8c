"""Recording events, each once, whoever gets to it first.

That a period is final, or an attempt pending, can be read off the board at any time. So nothing
need be running when it happens: `catch_up` compares the board with the ledger's `Progress`.
"""

from collections.abc import Sequence
from hashlib import blake2b

from rankboard.boards import prizes
from rankboard.boards.ledger import Draft, revise
from rankboard.boards.state import State
from rankboard.model import ledger, limits, log, review
from rankboard.model.instants import FOREVER, to_datetime
from rankboard.model.ledger import EventType, Notice, Progress, Seal
from rankboard.model.periods import Period
from rankboard.model.settings import Announcing
from rankboard.model.shapes import Event
from rankboard.stores.questions import Window

# With two rows for each period, these keep a step within `LEDGER_CHANGES`.
_RESETS_PER_STEP = 10
PERIODS_PER_STEP = 40
_ATTEMPTS_PER_STEP = 15
_CAUSES = 8


def event_of(state: State, it: Notice) -> Event:
    return Event(it.id, it.type, to_datetime(it.at), state.record.name, it.period, it.attempt)


async def catch_up(state: State, cause: str = "") -> None:
    """`cause` is the token of a change that has just been made, which a new event then covers."""
    while await revise(state, lambda draft: record_some(draft, cause)):
        await state.pause()


async def record_some(draft: Draft, cause: str = "") -> bool:
    """Draft the next few events, in the order that they happened. True if there may be more."""
    state, schedule = draft.state, draft.state.schedule
    if not state.settings.announce:
        return False
    recorder = await _Recorder.on(draft, cause)
    progress = recorder.progress
    for reopened, ends_after in _terms(state).reopenings:
        if reopened > progress.reopened:
            progress.reopened, progress.through = reopened, min(progress.through, ends_after)
    for _ in range(_RESETS_PER_STEP):
        end, periods, at = _next_ending(state, progress)
        if await recorder.attempts(before=at if at <= schedule.now else FOREVER):
            return True
        if at > schedule.now or not await state.store.settled(at):
            return await recorder.reviewed()
        for period in periods:
            await recorder.period(period)
        if end > schedule.closes:
            progress.closed = schedule.closes
        else:
            progress.through = end
    return True


async def record_amended(draft: Draft, periods: Sequence[str], cause: str) -> None:
    state, recorder = draft.state, await _Recorder.on(draft, cause)
    for period in map(state.schedule.parse, periods):
        # If it is not settled, it has yet to be announced at all.
        final_from = state.schedule.final_from(period)
        if is_announceable(state, period) and await state.store.settled(final_from):
            await recorder.period(period, is_changed=True)


def is_announceable(state: State, period: Period) -> bool:
    schedule = state.schedule
    if not (state.settings.announce and schedule.ran(period)) or schedule.was_discarded(period):
        return False
    return _terms(state).since <= schedule.final_from(period) <= schedule.now


def next_due(state: State, progress: Progress) -> int:
    """When a period next becomes final, or first did without being dealt with."""
    return _next_ending(state, progress)[2] if state.settings.announce else FOREVER


def _next_ending(state: State, progress: Progress) -> tuple[int, list[Period], int]:
    """As `Schedule.ending_after`, and when they are to be announced."""
    schedule = state.schedule
    end, periods = schedule.ending_after(max(progress.through, _terms(state).released))
    if len(progress.unreviewed) >= limits.UNREVIEWED_PERIODS:
        return end, periods, FOREVER
    if end <= schedule.closes:
        return end, periods, schedule.final_from(periods[0])
    return end, periods, FOREVER if progress.closed == schedule.closes else schedule.closes


def _terms(state: State) -> Announcing:
    assert state.record.announcing  # as on every board with `announce`
    return state.record.announcing


class _Recorder:
    def __init__(self, draft: Draft, progress: Progress, cause: str) -> None:
        self.progress = progress
        self._draft = draft
        self._state = draft.state
        self._cause = cause

    @classmethod
    async def on(cls, draft: Draft, cause: str) -> "_Recorder":
        return cls(draft, await draft.progress(), cause)

    async def attempts(self, before: int) -> bool:
        """Record some that are pending and had arrived by then, and say if there were any."""
        state, progress = self._state, self.progress
        if not state.settings.history:
            return False
        if lag := state.board.capabilities.log_lag:
            before = min(before, state.clock() - lag)
        queue = await state.board.records(progress.held, _ATTEMPTS_PER_STEP, review.USUAL)
        for it in (arrived := [it for it in queue if it.received < before]):
            attempt = log.attempt_id(state.record.name, it.key)
            self._add("attempt.pending", it.received, it.periods[0], attempt, attempt)
            progress.held = it.key
        return bool(arrived)

    async def reviewed(self) -> bool:
        """Record some periods whose last pending attempt has gone, and say if there were any."""
        state, found = self._state, 0
        for period in map(state.schedule.parse, list(self.progress.unreviewed)):
            if found < _RESETS_PER_STEP // 2 and not await self._awaits_review(period):
                found += 1
                await self.period(period)
            await state.pause()
        return found > 0

    async def period(self, period: Period, *, is_changed: bool = False) -> None:
        """Say that it is final, or amended if it has been changed or reopened since that."""
        state, progress, cause = self._state, self.progress, self._cause
        was_unreviewed = period.id in progress.unreviewed
        if is_announceable(state, period) and await self._awaits_review(period):
            progress.unreviewed[period.id] = period.end
            return
        if is_announceable(state, period):
            seal = await self._draft.get(ledger.seal_key(period.id), Seal)
            is_late = is_changed or was_unreviewed
            at = state.clock() if is_late else state.schedule.final_from(period)
            if seal.announced is None:
                if (await state.board.read(prizes.overall(period), Window(0)))[0].total:
                    seal.notice = self._add("period.final", at, period.id)
                    await self._seal(period, seal)
            elif state.schedule.reopened(period, seal.announced) or (
                is_late and cause not in seal.causes
            ):
                self._add("period.amended", at, period.id, cause or str(progress.last))
                await self._seal(period, seal)
        # Last, so that its own event holds it back.
        progress.unreviewed.pop(period.id, None)

    async def _seal(self, period: Period, seal: Seal) -> None:
        seal.announced = self._state.schedule.final_from(period)
        if self._cause:
            seal.causes = [*seal.causes, self._cause][-_CAUSES:]
        await prizes.fix(self._state, period, seal)

    async def _awaits_review(self, period: Period) -> bool:
        return self._state.settings.history and await self._state.board.awaits_review(period.id)

    def _add(
        self, kind: EventType, at: int, period: str, which: str = "", attempt: str | None = None
    ) -> int:
        """Gives its stamp. Its id follows from what happened, so a copy would give the same."""
        state, progress = self._state, self.progress
        stamp = progress.last = max(state.clock(), progress.last + 1)
        what = f"{state.record.name} {_terms(state).since} {kind} {period} {which}"
        event_id = f"evt_{blake2b(what.encode(), digest_size=16).hexdigest()}"
        notice = Notice(stamp, event_id, kind, at, period, attempt, progress.releasable())
        self._draft.add(ledger.notice_key(stamp), notice)
        return stamp
