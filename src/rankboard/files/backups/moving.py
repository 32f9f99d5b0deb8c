"""Whole boards: into a backup, out of one, and from one store to another."""

from collections.abc import Collection, Sequence
from contextlib import closing, suppress
from functools import partial
from typing import Literal

from msgspec import Struct

from rankboard.boards.blocking import Boards, ask
from rankboard.boards.bulk import DumpBoard, LoadBoard, LookAt, NameBoards
from rankboard.files.backups import archive
from rankboard.files.scratch import Scratch
from rankboard.files.source import Source, opened
from rankboard.files.spool import Progress, Spool, Spooled
from rankboard.model.errors import BoardNotFound, Conflict
from rankboard.model.settings import Settings

# What to do about a board that the receiving store has already.
Existing = Literal["refuse", "skip", "replace"]


class Moved(Struct):
    """The boards that were written, their entries in all periods, and the boards left alone."""

    boards: list[str] = []
    entries: int = 0
    skipped: list[str] = []


def backup(
    boards: Boards, target: archive.Target, only: Collection[str], progress: Progress
) -> Moved:
    moved, names = Moved(), _names(boards, only)
    with archive.writing(target) as writer:
        for done, name in enumerate(names):
            progress("Reading", done, len(names))
            # A board that is deleted meanwhile is rightly left out.
            with closing(Scratch()) as scratch, suppress(BoardNotFound):
                settings, spool = ask(boards, DumpBoard(name, partial(Spool, scratch)))
                writer.add(name, settings, spool)
                moved.boards.append(name)
                moved.entries += spool.entry_count
    return moved


def restore(
    boards: Boards, source: Source, only: Collection[str], existing: Existing, progress: Progress
) -> Moved:
    with opened(source) as file, closing(Scratch()) as scratch:
        found = archive.read(file, scratch, only)
        for name in only:
            if name not in found:
                raise BoardNotFound(f"the backup has no board named {name!r}")
        moved = Moved(skipped=_taken(boards, list(found), existing))
        for name in sorted(found.keys() - moved.skipped):
            _put(boards, name, *found[name], existing, moved, progress)
    return moved


def copy(
    source: Boards, target: Boards, only: Collection[str], existing: Existing, progress: Progress
) -> Moved:
    names = _names(source, only)
    moved = Moved(skipped=_taken(target, names, existing))
    for name in sorted(set(names) - set(moved.skipped)):
        with closing(Scratch()) as scratch, suppress(BoardNotFound):
            settings, spool = ask(source, DumpBoard(name, partial(Spool, scratch)))
            _put(target, name, settings, spool, existing, moved, progress)
    return moved


def _names(boards: Boards, only: Collection[str]) -> list[str]:
    if only:
        return [boards.get(name).name for name in sorted(set(only))]
    return ask(boards, NameBoards())


def _taken(boards: Boards, names: Sequence[str], existing: Existing) -> list[str]:
    """The boards to leave alone. A refusal comes here, before any board is written."""
    taken = []
    for name in () if existing == "replace" else names:
        with suppress(BoardNotFound):
            taken.append(boards.get(name).name)
    if taken and existing != "skip":
        shown = ", ".join(taken[:5]) + f" and {len(taken) - 5:,} more" * (len(taken) > 5)
        raise Conflict(f"the store already has {shown}; add --existing skip or --existing replace")
    return taken


def _put(
    boards: Boards,
    name: str,
    settings: Settings,
    spool: Spool,
    existing: Existing,
    moved: Moved,
    progress: Progress,
) -> None:
    replacing = ask(boards, LookAt(name)) if existing == "replace" else None
    contents = Spooled(spool, progress)
    ask(boards, LoadBoard(name, settings, contents, replacing))
    contents.loaded()
    moved.boards.append(name)
    moved.entries += spool.entry_count
