"""Taking a banned player's pending attempts out of review, and putting them back after the ban."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

from rankboard.boards import amendments, logs
from rankboard.boards.session import Session
from rankboard.boards.state import State
from rankboard.model import log, replay, review
from rankboard.model.errors import StoreUnavailable
from rankboard.model.instants import SECOND
from rankboard.model.players import Player, Time
from rankboard.stores.contract import LOG_CHANGES, BoardChanged, Job

SHELVE = "shelve"

_LEASE = 60 * SECOND


@asynccontextmanager
async def following(session: Session, state: State, who: bytes) -> AsyncIterator[None]:
    """Around a ban or the lifting of one. After a kill, upkeep moves the attempts."""
    if not state.settings.history:
        yield
        return
    board, jobs = state.record, state.store.jobs
    job = Job(SHELVE, board.name, board.incarnation, who, secrets.token_hex(8))
    await jobs.lease(job, _LEASE)
    try:
        yield
    except BoardChanged:  # so nothing was written
        await jobs.finish(job)
        raise
    with suppress(StoreUnavailable):  # that would promise that the ban had not landed
        await step(session, job)


async def step(session: Session, job: Job) -> None:
    await session.run_for(job, lambda state, _: _follow(state, job.subject))
    await session.store.jobs.finish(job)


async def follow_all(state: State) -> None:
    """For a board whose attempts and bans come from a backup, or from before format 3."""
    for queue in review.QUEUES if state.settings.history else ():
        async for attempts in logs.pages(state, partial(state.board.records, queue=queue)):
            one_each = {it.player: it for it in attempts}
            members = await state.board.members(list(one_each))
            for attempt, member in zip(one_each.values(), members, strict=True):
                if review.is_misplaced(attempt, bool(member.banned)):
                    await _follow(state, attempt.player)


async def _follow(state: State, who: bytes) -> None:
    """It goes by the ban as each step finds it, so of a ban and a lift that race, the last wins."""
    schedule = state.schedule

    def move(player: Player, time: Time) -> None:
        misplaced = [it for it in player.log.values() if review.is_misplaced(it, player.banned > 0)]
        # Each move also adds a record.
        for it in misplaced[: LOG_CHANGES // 2]:
            over = [period for period in it.periods if schedule.is_over(schedule.parse(period))]
            moved = review.shelved(it) if player.banned else review.unshelved(it, over)
            replay.judge(player, moved, time)

    async for records in logs.pages(state, partial(state.board.log, who)):
        if first := next((it for it in records if it.kind == "pending"), None):
            async with amendments.reviewing(state):
                after = log.just_before(first.key)
                while (await state.amend(who, (), move, log_after=after)).changed:
                    await state.pause()
