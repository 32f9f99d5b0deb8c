"""The first pass: keep the rows and columns that are wanted, and learn how each is written."""

import hashlib
from collections.abc import Iterator, Sequence
from datetime import tzinfo
from itertools import chain
from operator import itemgetter

from msgspec import Struct

from rankboard.files.columns import Columns
from rankboard.files.dates import Dates
from rankboard.files.formulas import unguard
from rankboard.files.numbers import EXACT, NumberSurvey
from rankboard.files.options import ImportOptions
from rankboard.files.rank_survey import RankSurvey
from rankboard.files.scratch import Place, Scratch
from rankboard.files.spool import Progress
from rankboard.files.table import Chunk, Table, Typed
from rankboard.model.errors import quoted


class Cells(Struct, array_like=True):
    """Some rows, column by column. A role that has no column is empty."""

    lines: list[int]
    players: list[str]
    scores: list[list[str]]
    at: list[str]
    names: list[str]
    segments: list[list[str]]
    # For each metadata column, its text and whether that is JSON.
    metadata: list[list[tuple[str, bool]]]
    # What is wrong with a row as a whole, by its index.
    faults: dict[int, str]


class Selection:
    def __init__(
        self, table: Table, options: ImportOptions, scratch: Scratch, zone: tzinfo, now: int
    ) -> None:
        self.table = table
        self._scratch = scratch
        self._places: list[Place] = []
        first = next(table.chunks, Chunk([], [], 0))
        self._chunks = chain([first], table.chunks)
        columns = self.columns = Columns(table, [row for row in first.rows[:50] if row], options)
        self.exact_text = table.verbatim or columns.exported
        self.numbers = [
            NumberSurvey(columns.label(n), padded=columns.exported) for n in columns.scores
        ]
        self.dates = None if columns.at is None else Dates(columns.label(columns.at), zone, now)
        self.ranks = RankSurvey(len(columns.scores))
        self.rows = self.filtered = 0

    def gather(self, progress: Progress) -> None:
        for chunk in self._chunks:
            self._add(chunk)
            progress("Reading", chunk.done, self.table.size)
        if self.columns.exported and self.dates and not self.dates.any:
            self.dates = None  # a plain sorted set keeps no times

    def __iter__(self) -> Iterator[Cells]:
        return (self._scratch.get(place, Cells) for place in self._places)

    def digest(self) -> bytes:
        whole = hashlib.sha256()
        for place in self._places:
            whole.update(self._scratch.raw(place))
        return whole.digest()

    def place_of(self, ordinal: int) -> str:
        """Where in the file the row is that came so many after the first."""
        for cells in self:
            if ordinal < len(cells.lines):
                break
            ordinal -= len(cells.lines)
        return f"{self.table.unit} {cells.lines[ordinal]}"

    def _add(self, chunk: Chunk) -> None:
        table, columns = self.table, self.columns
        lines, rows, overlong = self._wanted(chunk)
        if not rows:
            return
        guarded = columns.exported and not table.verbatim

        def raw(column: int | None) -> list[str]:
            return [] if column is None else list(map(itemgetter(column), rows))

        def text(column: int | None) -> list[str]:
            cells = list(map(str, raw(column))) if table.typed else raw(column)
            if self.exact_text:
                return list(map(unguard, cells)) if guarded else cells
            return list(map(str.strip, cells))

        def numbers(column: int) -> list[str]:
            return list(map(_marked, raw(column))) if table.typed else raw(column)

        def metadata(column: int) -> list[tuple[str, bool]]:
            return [(t, type(r) is Typed) for t, r in zip(text(column), raw(column), strict=True)]

        width = len(table.header)
        faults = {
            n: f"has {len(row)} cells, not {width}; a cell with a separator in it needs quotes"
            if table.delimiter
            else f"{quoted(row[-1])} is not a record like the others"
            for n, row in enumerate(rows if overlong else ())
            if "".join(row[width:]).strip()
        }
        for n, cell in enumerate(raw(columns.player) if table.typed else ()):
            if type(cell) is Typed and cell[0] not in "-0123456789":
                faults[n] = f"{columns.label(columns.player)}: must be text or a number"
        cells = Cells(
            list(lines),
            text(columns.player),
            [numbers(column) for column in columns.scores],
            text(columns.at),
            text(columns.name),
            [text(column) for column in columns.segments.values()],
            [metadata(column) for column in columns.metadata],
            faults,
        )
        try:
            self._places.append(self._scratch.put(cells))
        except UnicodeEncodeError:
            _refuse_surrogates(cells)
            self._places.append(self._scratch.put(cells))
        self.rows += len(rows)
        for survey, scores in zip(self.numbers, cells.scores, strict=True):
            survey.add(scores, table.unit, lines)
        if self.dates:
            self.dates.add(cells.at, table.unit, lines)
        if columns.as_exported:
            ranks, positions = (raw(table.header.index(name)) for name in ("rank", "position"))
            self.ranks.add(ranks, positions, cells.scores)

    def _wanted(self, chunk: Chunk) -> tuple[Sequence[int], list[list[str]], bool]:
        """The rows that hold data and pass the filters, padded; and whether any is too long."""
        lines, rows, header = chunk.lines, chunk.rows, self.table.header
        columns, width = self.columns, len(header)
        widths = set(map(len, rows))
        overlong = max(widths, default=0) > width
        if widths and min(widths) < width:
            rows = [row + [""] * (width - len(row)) for row in rows]
        # Blank rows and a repeated header both show in the score, so most chunks need no more.
        telltale = columns.scores[0]
        if not {"", header[telltale]}.isdisjoint(map(str.strip, map(itemgetter(telltale), rows))):
            kept = [
                n
                for n, row in enumerate(rows)
                if "".join(row).strip()
                and [cell.lstrip("\ufeff").strip() for cell in row] != header
            ]
            lines, rows = [lines[n] for n in kept], [rows[n] for n in kept]
        for only in columns.filters:
            cells = map(str.strip, map(itemgetter(only.column), rows))
            if columns.exported and not self.table.verbatim:
                cells = map(unguard, cells)
            # A row that is too long has slipped, so its cells cannot vouch for it.
            kept = [
                n
                for n, cell in enumerate(cells)
                if (cell in only.values) == only.wanted
                or (overlong and "".join(rows[n][width:]).strip())
            ]
            self.filtered += len(rows) - len(kept)
            lines, rows = [lines[n] for n in kept], [rows[n] for n in kept]
        return lines, rows, overlong


def _marked(cell: str) -> str:
    return EXACT + cell if type(cell) is Typed and "." in cell else str(cell)


def _refuse_surrogates(cells: Cells) -> None:
    """JSON can spell half a character, which cannot be stored even to be reported later."""

    def checked(index: int, cell: str) -> str:
        if (valid := cell.encode(errors="replace").decode()) != cell:
            cells.faults[index] = f"{quoted(cell)} is not valid Unicode"
        return valid

    for column in (cells.players, *cells.scores, cells.at, cells.names, *cells.segments):
        column[:] = [checked(n, cell) for n, cell in enumerate(column)]
    for pairs in cells.metadata:
        pairs[:] = [(checked(n, cell), is_json) for n, (cell, is_json) in enumerate(pairs)]
