"""Whole boards: into a backup, out of one, and from one store to another."""

from collections.abc import Collection, Sequence
from contextlib import closing, suppress
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from rankboard.boards.session import Session, new_record
from rankboard.boards.state import DEFAULT, State
from rankboard.files import archive
from rankboard.files.export import in_order
from rankboard.files.scratch import Scratch
from rankboard.files.source import Source, opened
from rankboard.files.spool import Progress, Spool, Spooled
from rankboard.model.errors import BoardNotFound, Conflict
from rankboard.model.keys import pack_time
from rankboard.model.periods import ALL_TIME
from rankboard.model.settings import Settings
from rankboard.model.text import board_name
from rankboard.stores.contract import BoardChanged
from rankboard.stores.transfer import EntryRecord, MemberRecord

# What to do about a board that the receiving store has already.
Existing = Literal["refuse", "skip", "replace"]

_PAGE = 1000
# A microsecond for each member that a sorted set can hold, so that no time is in the future.
_SET_AGE = 2**32


class Moved(Struct):
    """The boards that were written, their entries in all periods, and the boards left alone."""

    boards: list[str] = []
    entries: int = 0
    skipped: list[str] = []


async def backup(
    session: Session, target: archive.Target, only: Collection[str], progress: Progress
) -> Moved:
    moved, names = Moved(), await _names(session, only)
    with archive.writing(target) as writer:
        for done, name in enumerate(names):
            progress("Reading", done, len(names))
            # A board that is deleted meanwhile is rightly left out.
            with closing(Scratch()) as scratch, suppress(BoardNotFound):
                settings, spool = await session.run(name, None, _dump, scratch)
                writer.add(name, settings, spool)
                moved.boards.append(name)
                moved.entries += spool.entry_count
    return moved


async def restore(
    session: Session, source: Source, only: Collection[str], existing: Existing, progress: Progress
) -> Moved:
    with opened(source) as file, closing(Scratch()) as scratch:
        found = archive.read(session, file, scratch, only)
        for name in only:
            if name not in found:
                raise BoardNotFound(f"the backup has no board named {name!r}")
        moved = Moved(skipped=await _taken(session, list(found), existing))
        for name in sorted(found.keys() - moved.skipped):
            await _put(session, name, *found[name], existing, moved, progress)
    return moved


async def copy(
    source: Session, target: Session, only: Collection[str], existing: Existing, progress: Progress
) -> Moved:
    names = await _names(source, only)
    moved = Moved(skipped=await _taken(target, names, existing))
    for name in sorted(set(names) - set(moved.skipped)):
        with closing(Scratch()) as scratch, suppress(BoardNotFound):
            settings, spool = await source.run(name, None, _dump, scratch)
            await _put(target, name, settings, spool, existing, moved, progress)
    return moved


async def _names(session: Session, only: Collection[str]) -> list[str]:
    if only:
        return [(await session.load(board_name(name))).record.name for name in sorted(set(only))]
    names: list[str] = []
    while records := await session.store.boards(names[-1] if names else "", _PAGE):
        names += [record.name for record in records]
    return names


async def _dump(state: State, scratch: Scratch) -> tuple[Settings, Spool]:
    spool = Spool(scratch)
    if not state.settings.sorted_set:
        await state.store.dump(state.record, spool)
        return state.settings, spool
    # Another program's sorted set stays where it is. Its copy is an ordinary board, whose times
    # keep tied players in their places.
    first = state.clock() - _SET_AGE
    for rows in await in_order(state, DEFAULT):
        players = [state.codec.player(row.key) for row in rows]
        heads = [row.key[: state.codec.size] + pack_time(first + row.position) for row in rows]
        spool.members(list(map(MemberRecord, players)))
        spool.entries(ALL_TIME, list(map(EntryRecord, players, heads)))
    return replace(state.settings, sorted_set=None), spool


async def _taken(session: Session, names: Sequence[str], existing: Existing) -> list[str]:
    """The boards to leave alone. A refusal comes here, before any board is written."""
    if existing == "replace":
        return []
    taken = []
    for name in names:
        with suppress(BoardNotFound):
            taken.append((await session.load(name)).record.name)
    if taken and existing != "skip":
        shown = ", ".join(taken[:5]) + f" and {len(taken) - 5:,} more" * (len(taken) > 5)
        raise Conflict(f"the store already has {shown}; add --existing skip or --existing replace")
    return taken


async def _put(
    session: Session,
    name: str,
    settings: Settings,
    spool: Spool,
    existing: Existing,
    moved: Moved,
    progress: Progress,
) -> None:
    store, replacing = session.store, None
    state = session.state_of(new_record(name, settings))
    try:
        if held := await store.get(name):
            old = session.state_of(held)
            if existing != "replace" and not old.schedule.deleted:
                raise BoardChanged
            seen = await store.overview(old.locate(DEFAULT)[0], 0, None, 0)
            replacing = held, seen.version
        contents = Spooled(spool, progress)
        await store.load(state.record, state.schedule.first_chore, contents, replacing)
        contents.loaded()
    except BoardChanged:
        raise Conflict(
            f"board {name!r} was written to meanwhile, and was left as it is;"
            " stop those writes, and run this again"
        ) from None
    session.remember(state.record)
    moved.boards.append(name)
    moved.entries += spool.entry_count
    await store.sweep()
