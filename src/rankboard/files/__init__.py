"""Bringing rankings in from files, and taking them out again. Only `__all__` is public.

There are three jobs: `importing`, `export` and `backups`. So that memory stays flat, what they
read waits in a `scratch` file, and whole boards in a `spool` on it.
"""

from collections.abc import Collection, Mapping
from contextlib import closing
from typing import IO

from rankboard.boards.blocking import Boards, ask, local
from rankboard.boards.bulk import ExportRanking, Format
from rankboard.files import export
from rankboard.files.backups import archive, moving
from rankboard.files.backups.moving import Moved
from rankboard.files.importing import importer
from rankboard.files.importing.options import ImportOptions, several
from rankboard.files.importing.report import Imported
from rankboard.files.source import Source
from rankboard.files.spool import Progress, quietly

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
    return importer.import_rows(
        boards, board, source, options or ImportOptions(), settings or {}, progress
    )


def export_file(
    boards: Boards,
    board: str,
    file: IO[bytes],
    format: Format = "csv",
    *,
    period: str | None = None,
    ago: int = 0,
    segment: str | None = None,
) -> None:
    """Write one ranking to a binary file, best first."""
    ranking = ask(boards, ExportRanking(board, format, period, ago, segment))
    with closing(export.render(ranking, format)) as chunks:
        file.writelines(chunks)


def backup(
    boards: Boards,
    target: archive.Target,
    *,
    only: Collection[str] = (),
    progress: Progress = quietly,
) -> Moved:
    """Write every board, or only those named, to one file. The store may be in use."""
    local(boards, "backup")
    return moving.backup(boards, target, several(only), progress)


def restore(
    boards: Boards,
    source: Source,
    *,
    only: Collection[str] = (),
    existing: moving.Existing = "refuse",
    progress: Progress = quietly,
) -> Moved:
    """Read a backup into a store of any kind. Each board appears whole or not at all."""
    local(boards, "restore")
    return moving.restore(boards, source, several(only), existing, progress)


def copy(
    source: Boards,
    target: Boards,
    *,
    only: Collection[str] = (),
    existing: moving.Existing = "refuse",
    progress: Progress = quietly,
) -> Moved:
    """Copy boards from one store to another, which need not be of the same kind."""
    for boards in (source, target):
        local(boards, "copy")
    return moving.copy(source, target, several(only), existing, progress)
