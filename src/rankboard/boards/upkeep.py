"""Chores and jobs: deleting what has had its time, finishing what was left, and checking it all."""

from contextlib import suppress
from typing import Annotated

from rankboard.boards import (
    amendments,
    bans,
    delivery,
    feed,
    leagues,
    ledger,
    logs,
    merging,
    prizes,
    search,
    shelving,
)
from rankboard.boards.access import OWNER, Caller
from rankboard.boards.request import BOARD, Request
from rankboard.boards.session import Session
from rankboard.boards.state import State
from rankboard.model import limits, meter
from rankboard.model.errors import BoardNotFound, IncompatibleStore, StoreUnavailable
from rankboard.model.instants import DAY, FOREVER, SECOND
from rankboard.model.shapes import Report
from rankboard.stores.contract import DELIVERY, FILING, BoardChanged, BoardRecord, Job, Precomputing

_BOARDS_PER_STEP = 10
# The library's own kinds of job. Any other is the store's.
_STEPS = {
    merging.IMPORT: merging.look_after,
    logs.FOLD: logs.fold_step,
    leagues.SETTLE: leagues.settle_step,
    amendments.ANNOUNCE: amendments.step,
    prizes.SWEEP: prizes.sweep_step,
    bans.SPREAD: bans.step,
    shelving.SHELVE: shelving.step,
    FILING: search.filing_step,
    DELIVERY: delivery.requeue,
}


class Tidy(Request[bool]):
    """Take one short step, and say whether more may remain."""

    async def answer(self, session: Session, caller: Caller) -> bool:
        with meter.unhurried():
            return await self._step(session)

    async def _step(self, session: Session) -> bool:
        due, is_more = await _due(session), False
        for record in due:
            with suppress(BoardChanged):  # whoever changed it has set its next chore
                is_more |= await _do_chores(session.state_of(record))
            await session.pause()
        # Even the last step of a job may have made a board due.
        return await step(session) or is_more or len(due) == _BOARDS_PER_STEP


async def _do_chores(state: State) -> bool:
    """Says whether the board is still due."""
    catalog, record, schedule = state.store.catalog, state.record, state.schedule
    if schedule.deleted:
        await catalog.delete(record)
        return False
    if (for_feed := await feed.look_after(state)) is None:
        return True
    expired: list[str] = []
    if schedule.expires or schedule.discarded_before:
        stored = map(schedule.parse, await state.board.periods())
        expired = [period.id for period in stored if not schedule.kept(period)]
        await prizes.sweep_due(state)
    expired = await leagues.hold_back(state, expired)
    due = min(for_feed, schedule.next_chore(await logs.fold_due(state)) or FOREVER)
    # This overwrites any wake that came meanwhile, so look again for its cause.
    async with amendments.waking_if_killed(state):
        await catalog.discard(record, expired, None if due == FOREVER else due)
        if is_missed := (await feed.outlook(state)).due < due:
            await state.wake()
    return is_missed or due <= state.clock()


class TidyFully(Request[None]):
    async def answer(self, session: Session, caller: Caller) -> None:
        await tidy_fully(session)


class Refresh(Request[int]):
    """Bring computed ranks up to date, except where they are newer than `unless_since`."""

    unless_since: int | None = None
    # False where something else does, since a sweep can take far longer than ranks may wait.
    tidies: bool = True

    async def answer(self, session: Session, caller: Caller) -> int:
        if not isinstance(session.store, Precomputing):
            return 0
        try:
            with meter.unhurried():
                return await session.store.refresh(self.unless_since)
        finally:
            if self.tidies:
                await tidy_fully(session)


class GetWarnings(Request[list[str]]):
    """What, in the store's own configuration, could lose boards."""

    async def answer(self, session: Session, caller: Caller) -> list[str]:
        health = await session.store.health(thorough=False)
        return health.problems + health.warnings


class RequireWritable(Request[None]):
    """Fail if the store's own configuration is one under which writes are refused."""

    async def answer(self, session: Session, caller: Caller) -> None:
        if problems := (await session.store.health(thorough=False)).problems:
            raise StoreUnavailable(problems[0])


class Check(Request[Report]):
    board: Annotated[str | None, BOARD] = None
    repair: bool = False

    async def answer(self, session: Session, caller: Caller) -> Report:
        only = self.board
        health = await session.store.health(thorough=not only)
        if health.problems:
            # Writing to damaged storage can only lose more.
            return Report(0, 0, health.problems, [], health.warnings)
        await tidy_fully(session)
        boards = entries = 0
        problems: list[str] = []
        repaired: list[str] = []
        for name in [only] if only else [each.name async for each in session.boards()]:
            try:
                with meter.unhurried():
                    count, before, after = await session.run(name, None, self._audit, session)
            except BoardNotFound:
                if only:
                    raise
                continue
            except IncompatibleStore as error:
                count, before, after = 0, [], [str(error)]
            boards, entries = boards + 1, entries + count
            problems += [f"{name}: {problem}" for problem in after]
            repaired += [f"{name}: {problem}" for problem in before if problem not in after]
        return Report(boards, entries, problems, repaired, health.warnings)

    async def _audit(self, state: State, session: Session) -> tuple[int, list[str], list[str]]:
        while not await state.board.file_names():
            await state.pause()
        before = after = await state.board.audit()
        if before.problems and self.repair:
            after = await state.board.audit(repair=True)
        if after.problems:  # only sound indexes can take the changes that mend an entry
            return after.entries, before.problems, after.problems + await ledger.audit(state)
        await shelving.follow_all(state)
        astray = await logs.audit(state, repair=self.repair, trusts_entries=not before.problems)
        if astray and self.repair:
            # An entry that came back may also be all that makes its player a member.
            after = await state.board.audit(repair=True)
        astray += await bans.audit(state, session, repair=self.repair)
        left = [*after.problems, *(() if self.repair else astray)]
        left += await ledger.audit(state) + await leagues.audit(state)
        return after.entries, before.problems + astray, left


async def tidy_fully(session: Session) -> None:
    while await Tidy().answer(session, OWNER):
        await session.pause()


async def clear_remains(session: Session) -> None:
    """Finish the store's own jobs, which delete what is hidden. Other upkeep may never be idle."""
    while job := await session.store.jobs.overdue(but=_STEPS):
        with meter.unhurried():
            await _advance(session, job)
        await session.pause()


async def step(session: Session) -> bool:
    """Do a little of one job that nobody has a lease on. False if there is none."""
    job = await session.store.jobs.overdue()
    if not job:
        # Where nothing delivers, a job would outlast its events, and even its board.
        stale = await session.store.jobs.deliveries(session.clock() - limits.EVENT_DAYS * DAY, 1)
        job = stale[0] if stale else None
    if job:
        await _advance(session, job)
    return job is not None


async def _advance(session: Session, job: Job) -> None:
    own = _STEPS.get(job.kind)
    try:
        await (own(session, job) if own else session.store.jobs.step(job))
    except IncompatibleStore:  # its board is left to a newer rankboard
        await session.store.jobs.lease(job, 60 * SECOND)


async def _due(session: Session, limit: int = _BOARDS_PER_STEP) -> list[BoardRecord]:
    """It looks past unreadable boards, which stay due until a newer rankboard comes by."""
    due = await session.store.catalog.due(session.clock(), limit)
    known = [record for record in due if isinstance(record, BoardRecord)]
    if len(known) < _BOARDS_PER_STEP and len(due) == limit:
        return await _due(session, 2 * limit)
    return known[:_BOARDS_PER_STEP]
