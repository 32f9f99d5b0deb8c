"""Bringing rankings in from files, and taking them out again. Only `__all__` is public.

`importer` takes a file through these steps, and writes nothing before the last:

    file     `source` opens and unzips it.
    table    One of the `readers` makes it a `table`: a header, and rows of text.
    columns  `columns` decides which is the player, the score and so on. `selection` puts those
             cells aside, while `numbers` and `dates` learn from all of them how each is written.
    rows     `inference` settles the board's settings, and `rows` parses the cells under them.
    board    `fold` works out the board that the rows make, which a store loads in bulk. If the
             board is in use, `merge` submits the rows to it instead.

`export` writes one ranking. `moving` takes whole boards to another store, or to and from an
`archive`. So that memory stays flat, cells wait in a `scratch` file, and boards in a `spool` on it.
"""

from collections.abc import Collection, Mapping
from contextlib import closing
from typing import IO

from rankboard.boards.blocking import Boards, finish
from rankboard.files import archive, export, importer, moving
from rankboard.files.moving import Moved
from rankboard.files.options import ImportOptions, several
from rankboard.files.report import Imported
from rankboard.files.source import Source
from rankboard.files.spool import Progress, quietly
from rankboard.model.text import board_name

__all__ = [
    "ImportOptions",
    "Imported",
    "Moved",
    "backup",
    "copy",
    "export_file",
    "import_file",
    "restore",
]


def import_file(
    boards: Boards,
    board: str,
    source: Source,
    options: ImportOptions | None = None,
    *,
    settings: Mapping[str, object] | None = None,
    progress: Progress = quietly,
) -> Imported:
    """Add a file's rows to a board, which is created with `settings` if it is missing."""
    session, options = boards._async._session, options or ImportOptions()
    return finish(importer.import_rows(session, board, source, options, settings or {}, progress))


def export_file(
    boards: Boards,
    board: str,
    file: IO[bytes],
    format: export.Format = "csv",
    *,
    period: str | None = None,
    ago: int = 0,
    segment: str | None = None,
) -> None:
    """Write one ranking to a binary file, best first."""
    session, where = boards._async._session, (period, ago, segment)
    chunks = finish(session.run(board_name(board), None, export.export_chunks, format, where))
    with closing(chunks):
        file.writelines(chunks)


def backup(
    boards: Boards,
    target: archive.Target,
    *,
    only: Collection[str] = (),
    progress: Progress = quietly,
) -> Moved:
    """Write every board, or only those named, to one file. The store may be in use."""
    return finish(moving.backup(boards._async._session, target, several(only), progress))


def restore(
    boards: Boards,
    source: Source,
    *,
    only: Collection[str] = (),
    existing: moving.Existing = "refuse",
    progress: Progress = quietly,
) -> Moved:
    """Read a backup into a store of any kind. Each board appears whole or not at all."""
    session = boards._async._session
    return finish(moving.restore(session, source, several(only), existing, progress))


def copy(
    source: Boards,
    target: Boards,
    *,
    only: Collection[str] = (),
    existing: moving.Existing = "refuse",
    progress: Progress = quietly,
) -> Moved:
    """Copy boards from one store to another, which need not be of the same kind."""
    sessions = source._async._session, target._async._session
    return finish(moving.copy(*sessions, several(only), existing, progress))
