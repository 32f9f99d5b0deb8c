"""Bringing rankings in from files, and taking them out again. Only `__all__` is public.

There are three jobs: `importing`, `export` and `backups`. So that memory stays flat, what they
read waits in a `scratch` file, and whole boards in a `spool` on it.
"""

from rankboard.files.backups import Moved, backup, copy, restore
from rankboard.files.export import export_file
from rankboard.files.importing.importer import import_file
from rankboard.files.importing.options import ImportOptions
from rankboard.files.importing.report import Imported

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
