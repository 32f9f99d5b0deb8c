"""Chores: deleting boards and periods whose time has come, and checking what is stored."""

from contextlib import suppress

from rankboard.boards.session import Session
from rankboard.boards.state import State
from rankboard.model.errors import BoardNotFound
from rankboard.model.shapes import Report
from rankboard.stores.contract import BoardChanged

_BOARDS_PER_STEP = 10


async def tidy(session: Session) -> bool:
    """Take one short step, and say whether more remains."""
    store = session.store
    due = await store.due(session.clock(), _BOARDS_PER_STEP)
    for record in due:
        schedule = session.state_of(record).schedule
        with suppress(BoardChanged):  # whoever changed it has set its next chore
            if schedule.deleted:
                await store.delete(record)
            else:
                stored = map(schedule.parse, await store.periods(record))
                expired = [period.id for period in stored if not schedule.kept(period)]
                await store.discard(record, expired, schedule.next_chore)
    return await store.sweep() or len(due) == _BOARDS_PER_STEP


async def tidy_fully(session: Session) -> None:
    while await tidy(session):
        await session.store.pause()


async def check(session: Session, name: str | None, repair: bool) -> Report:
    store = session.store
    problems = await store.audit_storage() if name is None else []
    if problems:
        # Writing to damaged storage can only lose more.
        return Report(0, 0, problems, [], await store.warnings())
    await tidy_fully(session)
    boards = entries = 0
    repaired: list[str] = []
    names = [name] if name else [record.name for record in await store.boards("", 1000)]
    while names:
        for each in names:
            try:
                count, before, after = await session.run(each, None, _audit, repair)
            except BoardNotFound:
                if name:
                    raise
                continue
            boards, entries = boards + 1, entries + count
            problems += [f"{each}: {problem}" for problem in after]
            repaired += [f"{each}: {problem}" for problem in before if problem not in after]
        names = [] if name else [record.name for record in await store.boards(names[-1], 1000)]
    return Report(boards, entries, problems, repaired, await store.warnings())


async def _audit(state: State, repair: bool) -> tuple[int, list[str], list[str]]:
    before = after = await state.store.audit(state.record)
    if before.problems and repair:
        await state.store.rebuild(state.record)
        after = await state.store.audit(state.record)
    return after.entries, before.problems, after.problems
