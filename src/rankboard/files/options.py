"""What a caller can say about a file, and what an import says back."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from rankboard.model.errors import InvalidInput
from rankboard.model.settings import Settings
from rankboard.model.shapes import Entry

DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]

_FAULTS_SHOWN = 10


class ImportOptions(Struct, frozen=True, kw_only=True):
    """The options of `rankboard import`. A column is a header, or a number counted from 1."""

    player: str | None = None
    score: Sequence[str] = ()
    at: str | None = None
    name: str | None = None
    segment: Sequence[str] = ()
    metadata: Sequence[str] = ()
    where: Sequence[str] = ()
    skip_bad_rows: bool = False
    dry_run: bool = False
    again: bool = False

    decimal_mark: DecimalMark | None = None
    date_order: DateOrder | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header: int | None = None
    sheet: str | None = None
    key: str | None = None


def split_order(score: str) -> tuple[str, str | None]:
    """A `--score`'s column, and the order that follows it, if any."""
    column, _, order = score.rpartition(":")
    return (column, order) if column and order in ("asc", "desc") else (score, None)


class Imported(Struct, frozen=True, kw_only=True):
    """What an import did, or with `dry_run` would do."""

    board: str
    settings: Settings
    # `repeated` means that a `sum` board had these rows already, and was left as it was.
    outcome: Literal["created", "added", "repeated", "dry-run"]
    rows: int
    players: int
    filtered: int
    skipped: int
    # The first few of the skipped rows, each with its line and its fault.
    bad_rows: list[str]
    # How the file was read: its form, the columns used, and whatever was inferred.
    understood: list[str]
    warnings: list[str]
    # On a dry run, the best of the file's own rows.
    top: list[Entry]


class Log:
    """Gathers what the stages of an import have to tell."""

    def __init__(self, *, skip_bad_rows: bool) -> None:
        self._skip = skip_bad_rows
        self.understood: list[str] = []
        self.warnings: list[str] = []
        self.bad_rows: list[str] = []
        self.skipped = 0

    def bad_row(self, place: str, fault: str) -> None:
        if not self._skip:
            raise InvalidInput(f"{place}: {fault}. Mend the row, or add --skip-bad-rows")
        self.skipped += 1
        if self.skipped <= _FAULTS_SHOWN:
            self.bad_rows.append(f"{place}: {fault}")
