"""Spreadsheets."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import islice
from typing import IO

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from rankboard.files.importing.headers import HEADER_ROWS, below_header, named_columns, simplified
from rankboard.files.importing.options import ImportOptions
from rankboard.files.importing.table import Table, Typed, numbered_chunks
from rankboard.files.source import require_unpackable, size_of, start_of
from rankboard.model import limits
from rankboard.model.errors import InvalidInput, quoted
from rankboard.model.scores import show_number

_CELL = re.compile(
    rb"""<(?:\w+:)?c\s(?>[^<>]*?\br=["']([A-Za-z]{1,9})(\d{1,18})["'])[^<>]*+(?<!/)>"""
)
_DAMAGE = (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError)


def read_workbook(file: IO[bytes], options: ImportOptions) -> Table:
    try:
        if start_of(file, 2) == b"PK":
            _require_modest(file)
        book = CalamineWorkbook.from_filelike(file)
        sheet = _choose(book, options)
    except _DAMAGE as error:
        raise InvalidInput(f"the file cannot be read as a spreadsheet ({error})") from None
    header, chunks, found = below_header(numbered_chunks(_rows(sheet)), options)
    others = [quoted(name) for name in book.sheet_names if name != sheet.name]
    aside = f" (not {', '.join(others)}; see --sheet)" if others and not options.sheet else ""
    return Table(
        description=f"sheet {quoted(sheet.name)}{aside}, {found.replace('line', 'row')}",
        header=header,
        chunks=chunks,
        size=sheet.total_height + 1,
        unit="row",
        typed=True,
    )


def _require_modest(file: IO[bytes]) -> None:
    """Unzip it once without keeping anything, since a zip file's own sizes may be false."""
    packed, unpacked = size_of(file), 0
    with zipfile.ZipFile(file) as book:
        for part in book.infolist():
            height = width = 0
            with book.open(part) as stream:
                block = b""
                while more := stream.read(1 << 20):
                    require_unpackable(packed, unpacked := unpacked + len(more))
                    if cells := _CELL.findall(block := block[-200:] + more):
                        height = max(height, *(int(row) for _, row in cells))
                        width = max(width, *map(_column_number, {name for name, _ in cells}))
            if height * width > limits.IMPORT_SHEET_CELLS:
                raise InvalidInput(
                    f"a sheet spans {height:,} rows and {width:,} columns, past the limit of"
                    f" {limits.IMPORT_SHEET_CELLS:,} cells; clear any stray cell, or save it as CSV"
                )
    file.seek(0)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**n for n, letter in enumerate(reversed(letters.upper())))


def _choose(book: CalamineWorkbook, options: ImportOptions) -> CalamineSheet:
    """The sheet asked for, or else the first that has the columns asked for."""
    names, wanted = book.sheet_names, options.sheet
    if wanted is not None:
        numbered = {str(number): name for number, name in enumerate(names, 1)}
        known = numbered | {name.casefold(): name for name in names}
        if wanted.casefold() not in known:
            choices = ", ".join(map(quoted, names))
            raise InvalidInput(f"there is no sheet {quoted(wanted)}, only {choices}", "--sheet")
        return book.get_sheet_by_name(known[wanted.casefold()])
    first = None
    for about in book.sheets_metadata:
        if about.visible == SheetVisibleEnum.Visible:
            sheet = book.get_sheet_by_name(about.name)
            if sheet.width > 1:
                first = first or sheet
                top = islice(_rows(sheet), HEADER_ROWS)
                if any(named_columns(options) <= set(map(simplified, row)) for row in top):
                    return sheet
    if first is None:
        raise InvalidInput("no sheet has both a player and a score")
    return first


def _rows(sheet: CalamineSheet) -> Iterator[list[str]]:
    if sheet.height:
        for row in sheet.iter_rows():
            yield list(map(_cell, row))


def _cell(value: object) -> str:
    match value:
        case bool():
            return str(value).upper()
        case int():
            return Typed(value)
        case float():
            # A spreadsheet shows 15 digits. The rest is the noise of its binary arithmetic.
            return Typed(f"{value:.15g}")
        case date():
            return value.isoformat()
        case time():
            seconds = value.hour * 3600 + value.minute * 60 + value.second
            return _cell(timedelta(seconds=seconds, microseconds=value.microsecond))
        case timedelta():
            milliseconds = round(value / timedelta(milliseconds=1))
            return show_number(Decimal(milliseconds).scaleb(-3).normalize(), "time")
    return str(value)
