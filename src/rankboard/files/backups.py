"""Backs up whole boards to a file, restores them, and copies them between stores."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from functools import partial
from tempfile import TemporaryFile
from typing import Annotated, Literal

from msgspec import Struct

from rankboard.boards.admin.actions import AddStoreActions, DumpStoreActions
from rankboard.boards.admin.whole_boards import DumpBoard, LoadBoard, LookAt, NameBoards
from rankboard.boards.api.blocking import Boards, ask, download, is_remote, local
from rankboard.boards.core.access import Access
from rankboard.boards.core.request import BOARD, Request, Route
from rankboard.boards.players.bans import AddToStoreLists, GetStoreLists, StoreLists
from rankboard.files.archive import reading, writing
from rankboard.files.archive.reading import WholeBoard
from rankboard.files.catching_up import catch_up
from rankboard.files.source import Source, opened
from rankboard.files.spool import Progress, Spool, Spooled, quietly
from rankboard.model import limits, meter
from rankboard.model.errors import BoardNotFound, Conflict
from rankboard.model.input import fields
from rankboard.model.input.text import several
from rankboard.model.rulebook import Rulebook
from rankboard.model.stored.rows import Row

# What to do about a board that the receiving store has already.
Existing = Literal["refuse", "skip", "replace"]
MEDIA = "application/gzip"
_ONLY = fields.distinct(
    "Only these boards, with commas between, and not the store's list of bans.",
    BOARD,
    limits.BACKUP_BOARDS,
)


@Route(
    "GET",
    "/backup",
    Access.ADMIN,
    narrows=True,
    errors=(BoardNotFound,),
    headers={"Content-Disposition": "A file name."},
)
class GetBackup(Request[bytes]):
    """Download a backup, for `rankboard restore`. One that is cut short lacks HTTP's last chunk,
    and fails gzip's own check."""

    only: Annotated[Collection[str] | None, _ONLY] = None


class Moved(Struct):
    """The boards that were written, their total entries in all periods, and the boards skipped."""

    boards: list[str] = []
    entries: int = 0
    skipped: list[str] = []


def backup(
    boards: Boards, target: Source, *, only: Collection[str] = (), progress: Progress = quietly
) -> Moved:
    """Write every board, or only those named, to one file. The store may be in use."""
    only = several(only, "only")
    if is_remote(boards):
        with closing(download(boards, GetBackup(only or None), MEDIA)) as pieces:
            return Moved(*writing.save(pieces, target))
    return write_backup(boards, target, only, "", progress)


@meter.unhurried()
def write_backup(
    boards: Boards, target: Source, only: Collection[str], prefix: str, progress: Progress
) -> Moved:
    """Back up the boards in `only`, or else those whose names start with `prefix`."""
    moved, names, is_partial = Moved(), _names(boards, only, prefix), bool(only or prefix)
    with writing.new_file(target) as file:
        lists = ask(boards, GetStoreLists())
        # A caller who is held to a prefix may not learn of other boards' players.
        locks = {} if prefix else lists.locks
        writing.write_lists(file, StoreLists({} if is_partial else lists.bans, locks))
        writing.write_actions(file, () if is_partial else _store_actions(boards))
        for name, settings, spool in _dumped(boards, names, progress):
            if is_partial:
                spool.ban_everywhere(lists.bans)
            writing.write_board(file, name, settings, spool)
            moved.boards.append(name)
            moved.entries += spool.entry_count
    return moved


@meter.unhurried()
def restore(
    boards: Boards,
    source: Source,
    *,
    only: Collection[str] = (),
    existing: Existing = "refuse",
    progress: Progress = quietly,
) -> Moved:
    """Read a backup into a store of any kind. Each board appears whole or not at all."""
    local(boards, "restore")
    only = several(only, "only")
    with opened(source) as file, TemporaryFile() as scratch:
        found, lists, actions = reading.read(file, scratch, only)
        for name in only:
            if name not in found:
                raise BoardNotFound(f"the backup has no board named {name!r}")
        skipped = _taken(boards, found, existing)
        left_behind = _add_lists(boards, lists, with_bans=not only)
        for batch in () if only else actions:
            ask(boards, AddStoreActions(batch))
        wanted = [found[name] for name in sorted(found.keys() - skipped)]
        return _load(boards, wanted, left_behind, lists.locks, skipped, existing, progress)


@meter.unhurried()
def copy(
    source: Boards,
    target: Boards,
    *,
    only: Collection[str] = (),
    existing: Existing = "refuse",
    progress: Progress = quietly,
) -> Moved:
    """Copy boards from one store to another, which need not be of the same kind."""
    for boards in (source, target):
        local(boards, "copy")
    names = _names(source, only := several(only, "only"))
    skipped = _taken(target, names, existing)
    lists = ask(source, GetStoreLists())
    left_behind = _add_lists(target, lists, with_bans=not only)
    for batch in () if only else _store_actions(source):
        ask(target, AddStoreActions(batch))
    wanted = _dumped(source, sorted(set(names) - set(skipped)), progress)
    return _load(target, wanted, left_behind, lists.locks, skipped, existing, progress)


def _names(boards: Boards, only: Collection[str], prefix: str = "") -> list[str]:
    if only:
        return [boards.get(name).name for name in sorted(set(only))]
    return ask(boards, NameBoards(prefix))


def _store_actions(boards: Boards) -> Iterator[list[Row]]:
    found, following = ask(boards, DumpStoreActions(b""))
    while found:
        yield found
        found, following = ask(boards, DumpStoreActions(following)) if following else ([], b"")


def _dumped(boards: Boards, names: list[str], progress: Progress) -> Iterator[WholeBoard]:
    """Dump each board to a temporary file, which is deleted when the next board is requested."""
    for done, name in enumerate(names):
        progress("Reading", done, len(names))
        # A board that is deleted during the dump is left out.
        with TemporaryFile() as scratch, suppress(BoardNotFound):
            new_spool = partial(Spool, scratch, progress=progress)
            began = (clock := local(boards, "backup").clock)()
            settings, past, spool = ask(boards, DumpBoard(name, new_spool))
            spool.past = past
            catch_up(spool, Rulebook(settings, clock, began, past))
            yield name, settings, spool


def _taken(boards: Boards, names: Iterable[str], existing: Existing) -> list[str]:
    """Return the boards to skip because they exist, or refuse them before any board is written."""
    taken = []
    for name in () if existing == "replace" else names:
        with suppress(BoardNotFound):
            taken.append(boards.get(name).name)
    if taken and existing != "skip":
        shown = ", ".join(taken[:5]) + f" and {len(taken) - 5:,} more" * (len(taken) > 5)
        raise Conflict(f"the store already has {shown}; add --existing skip or --existing replace")
    return taken


def _add_lists(boards: Boards, lists: StoreLists, *, with_bans: bool) -> Collection[bytes]:
    """Add another store's lists, and return the bans left behind. This store's locks prevail."""
    own = ask(boards, GetStoreLists()).locks
    locks = {who: name for who, name in lists.locks.items() if who not in own}
    ask(boards, AddToStoreLists(StoreLists(lists.bans if with_bans else {}, locks)))
    return () if with_bans else lists.bans


def _load(
    boards: Boards,
    wanted: Iterable[WholeBoard],
    left_behind: Collection[bytes],
    old_locks: Mapping[bytes, str],
    skipped: list[str],
    existing: Existing,
    progress: Progress,
) -> Moved:
    """Load boards. `left_behind` are their old store's bans, if its list has not come with them."""
    moved, lists = Moved(skipped=skipped), ask(boards, GetStoreLists())
    # A board follows its old store's locks already, but for any that a moderator has lifted on it.
    new_locks = dict(lists.locks.items() - old_locks.items())
    for name, settings, spool in wanted:
        replacing = ask(boards, LookAt(name)) if existing == "replace" else None
        spool.ban_everywhere(left_behind)
        spool.follow_store_bans(lists.bans)
        spool.locked = new_locks
        contents = Spooled(spool, progress)
        ask(boards, LoadBoard(name, settings, contents, replacing, None, spool.past, lists.locks))
        contents.loaded()
        moved.boards.append(name)
        moved.entries += spool.entry_count
    return moved
