"""Writes that call for an event: a change to a final period, a held score, and a verdict on one.

No store makes such a write and its event in one step. So a job is leased first, and whoever finds
it unfinished records the event. After a kill, that may be for a change which never landed.
"""

import secrets
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

from msgspec import json
from msgspec.structs import replace

from rankboard.boards import announcing
from rankboard.boards.ledger import revise
from rankboard.boards.session import Session
from rankboard.boards.state import State
from rankboard.model.errors import OutcomeUnknown, StoreError
from rankboard.model.instants import SECOND
from rankboard.model.players import Player, Refusal, Time
from rankboard.stores.contract import Amended, Applied, BoardChanged, Job, Receipt, Write

ANNOUNCE = "announce"

_LEASE = 60 * SECOND
_PERIODS_AT_ONCE = 100


@asynccontextmanager
async def changing(
    state: State, periods: Collection[str] = (), lasts: int = _LEASE
) -> AsyncIterator[set[str]]:
    """Around a write that may change these final periods. Add those that it did to the set."""
    changed, jobs, cause = set[str](), state.store.jobs, secrets.token_hex(8)
    if not state.settings.announce:
        yield changed
        return
    job = await jobs.lease(_job(state, cause, sorted(periods)), lasts)

    async def conclude() -> None:
        with suppress(StoreError):  # the write must not seem to fail, and the job remains
            final = sorted(changed.intersection(periods))
            try:
                await _announce(state, cause, final)
            except BoardChanged:  # upkeep will do it, under the new settings
                left = await jobs.lease(_job(state, cause, final), 0)
                if left == job:
                    return
            await jobs.finish(job)

    try:
        yield changed
    except OutcomeUnknown:
        raise
    except Exception:
        await conclude()
        raise
    await conclude()


@asynccontextmanager
async def waking_if_killed(state: State) -> AsyncIterator[None]:
    """Unless the block ends well, upkeep will look at a board with `announce` again."""
    job, jobs = None, state.store.jobs
    if state.settings.announce:
        job = await jobs.lease(_job(state, secrets.token_hex(8), []), _LEASE)
    yield
    if job:
        await jobs.finish(job)


def _job(state: State, cause: str, periods: list[str]) -> Job:
    subject = json.encode((cause, periods))
    return Job(ANNOUNCE, state.record.name, state.record.incarnation, subject)


async def step(session: Session, job: Job) -> None:
    await session.run_for(job, lambda state, _: _announce(state, *json.decode(job.subject)))
    await session.store.jobs.finish(job)


async def _announce(state: State, cause: str, periods: Sequence[str]) -> None:
    if periods and state.settings.announce:
        await announcing.catch_up(state, cause)
        for start in range(0, len(periods), announcing.PERIODS_PER_STEP):
            some = periods[start : start + announcing.PERIODS_PER_STEP]
            await revise(state, partial(announcing.record_amended, periods=some, cause=cause))
    await state.wake()


@asynccontextmanager
async def reviewing(state: State) -> AsyncIterator[None]:
    """Around a verdict on a pending attempt, which must be announced before it leaves the queue."""
    await announcing.catch_up(state)
    # After a kill, the verdict's own job must run first, or it would amend what this one announced.
    async with changing(state, lasts=2 * _LEASE):
        yield


def announceable(state: State, periods: Iterable[str]) -> set[str]:
    if not state.settings.announce:
        return set()
    return {it for it in periods if announcing.is_announceable(state, state.schedule.parse(it))}


async def write(state: State, planned: Write) -> list[Applied] | Receipt:
    """`StoredBoard.write`, for a board with `announce`. An everyday score costs no more."""
    reached = (period for change in planned.changes for period in change.reached)
    over = {it.id for it in reached if announcing.is_announceable(state, it)}
    if not (over or any(change.hold for change in planned.changes)):
        try:
            return await state.board.write(planned)
        except Refusal as refusal:
            if refusal.reason != "pending":
                raise
    async with changing(state, over) as changed:
        rules = replace(planned.rules, refuses_holds=False)
        written = await state.board.write(replace(planned, rules=rules))
        changed |= changed_by(planned, written)
    return written


def changed_by(planned: Write, written: list[Applied] | Receipt) -> set[str]:
    """A store says nothing of the windows that a score also went to, so they all count."""
    changed = set[str]()
    for change, applied in zip(
        planned.changes, written if isinstance(written, list) else (), strict=False
    ):
        for period, placed in zip(change.periods, applied.periods, strict=False):
            if placed.outcome in ("added", "changed") or change.segments:
                changed.add(period.id)
        changed.update(window.id for window in change.windows)
    return changed


class _Unprepared(Refusal):
    def __init__(self, periods: set[str]) -> None:
        super().__init__("unexpected")
        self.periods = periods


async def amend(
    state: State,
    who: bytes,
    periods: Iterable[str],
    change: Callable[[Player, Time], None],
    **options: Any,
) -> Amended:
    """As `State.amend`. If it turns out to change a final period, it is prepared and run again."""
    periods = list(periods)
    final = announceable(state, periods)

    def watched(player: Player, time: Time) -> None:
        before = {period: _shown(player, period) for period in final}
        change(player, time)
        if differing := {it for it in final if _shown(player, it) != before[it]}:
            raise _Unprepared(differing)

    try:
        return await state.amend(who, periods, watched, **options)
    except _Unprepared as found:
        expected = found.periods
    async with changing(state, expected) as changed:
        amended = await state.amend(who, periods, change, **options)
        changed.update(expected if amended.changed else ())
    return amended


async def entered(state: State, who: bytes, *, if_banned: bool) -> set[str]:
    """The final periods in which a player has an entry, unless their ban is otherwise."""
    found = set[str]()

    def note(player: Player, time: Time) -> None:
        found.update(player.entries if bool(player.banned) == if_banned else ())

    stored = await state.board.periods() if state.settings.announce else []
    for start in range(0, len(stored), _PERIODS_AT_ONCE):
        await state.amend(who, announceable(state, stored[start : start + _PERIODS_AT_ONCE]), note)
        await state.pause()
    return found


def _shown(player: Player, period: str) -> object:
    held = None if player.banned else player.entries.get(period)
    return held and (held.head, held.metadata, held.segments)
