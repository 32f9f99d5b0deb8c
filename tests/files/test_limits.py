"""A file that is small on disk must not be able to take all of a machine's memory or disk."""

import gzip
import io
import json
import subprocess
import sys
import zipfile

import openpyxl
import pytest

import rankboard
from rankboard import InvalidInput, files
from rankboard.files import source
from rankboard.model import limits
from tests.files.helpers import load, scores

LINE = limits.IMPORT_LINE_BYTES


def csv_with_line(length):
    cells = ("x" * 99_999 + ",") * 11
    return "player,score" + ",note" * 12 + "\n" + f"ana,1,{cells}"[:length] + "\nbo,2\n"


def json_lines_with_line(length):
    opening = '{"player": "ana", "score": 1, "note": "'
    return '{"player": "bo", "score": 2}\n' + opening.ljust(length - 2, "x") + '"}\n'


@pytest.mark.parametrize("with_line", [csv_with_line, json_lines_with_line])
def test_a_lines_length(memory, with_line):
    load(memory, with_line(LINE))
    assert scores(memory) == [("bo", 2), ("ana", 1)]
    with pytest.raises(InvalidInput, match="line 2 is longer than the limit of 1,048,576 bytes"):
        load(memory, with_line(LINE + 1))


def test_a_json_document_may_be_one_long_line(memory):
    rows = [{"player": n, "score": n, "note": "x" * 1000} for n in range(2000)]
    assert load(memory, json.dumps(rows)).rows == 2000


def test_the_unpacked_size(memory, monkeypatch):
    text, backup = b"player,score\nana,1\n", io.BytesIO()
    monkeypatch.setattr(limits, "IMPORT_UNPACKED_BYTES", len(text))
    assert load(memory, gzip.compress(text)).rows == 1
    with pytest.raises(InvalidInput, match=f"unpacks to more than {len(text)} bytes"):
        load(memory, gzip.compress(text + b"\n"))
    files.backup(memory, backup)
    with pytest.raises(InvalidInput, match="unpacks to more than"):
        files.restore(memory, io.BytesIO(backup.getvalue()), existing="replace")


def test_the_unpacked_ratio():
    packed = source.UNPACKED_FREELY
    for size, most in (1, packed), (packed, packed * limits.IMPORT_UNPACKED_RATIO):
        source.require_unpackable(size, most)
        with pytest.raises(InvalidInput, match="200 times its size"):
            source.require_unpackable(size, most + 1)


def test_the_number_of_columns(memory):
    def wide(columns):
        notes = range(columns - 2)
        return "player,score" + "".join(f",c{n}" for n in notes) + "\nana,1" + ",x" * len(notes)

    assert load(memory, wide(limits.IMPORT_COLUMNS)).rows == 1
    with pytest.raises(InvalidInput, match="16,384 columns"):
        load(memory, wide(limits.IMPORT_COLUMNS + 1))


def test_the_cells_of_a_sheet(memory, monkeypatch):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in (["player", "score"], ["ana", 1], ["bo", 2]):
        book.active.append(row)
    book.save(file)
    monkeypatch.setattr(limits, "IMPORT_SHEET_CELLS", 6)
    assert load(memory, file.getvalue()).rows == 2
    monkeypatch.setattr(limits, "IMPORT_SHEET_CELLS", 5)
    with pytest.raises(InvalidInput, match="limit of 5 cells"):
        load(memory, file.getvalue())


def gzip_of_one_letter():
    return gzip.compress(b"x" * (1 << 22)) * 64


def zip_of_spaces():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/worksheets/sheet1.xml", b" " * (source.UNPACKED_FREELY + 1))
    return file.getvalue()


def sheet_with_a_stray_cell(place="XFD1048576"):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["player", "score"])
    book.active[place] = 1
    book.save(file)
    return file.getvalue()


def sheet_with_one_text_everywhere():
    book, plain, file = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    book.save(plain)
    cell = '<c t="s"><v>0</v></c>'
    parts = {
        "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{f'<row>{cell}{cell}</row>' * 1000}"
        "</sheetData></worksheet>",
        "xl/sharedStrings.xml": f"<sst><si><t>{'x' * LINE}</t></si></sst>",
    }
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as new:
        for name, content in ({it: old.read(it) for it in old.namelist()} | parts).items():
            new.writestr(name, content)
    return file.getvalue()


def ods(*rows):
    """Each row is how often it repeats, and then its cells, each with how often that does."""

    def cell(copies, text):
        kind = ' office:value-type="string"' * bool(text)
        about = f'table:number-columns-repeated="{copies}"{kind}'
        return f"<table:table-cell {about}><text:p>{text}</text:p></table:table-cell>"

    table = "".join(
        f'<table:table-row table:number-rows-repeated="{copies}">'
        f"{''.join(cell(*it) for it in cells)}</table:table-row>"
        for copies, *cells in rows
    )
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            '<office:spreadsheet><table:table table:name="a">'
            f"{table}</table:table></office:spreadsheet>",
        )
    return file.getvalue()


def test_the_blank_cells_that_pad_an_ods_file_do_not_count(memory):
    rest = (1022, "")
    rows = [(1, (1, "player"), (1, "score"), rest), (1, (1, "ana"), (1, "5"), rest)]
    load(memory, ods(*rows, (1_048_574, (1024, ""))))
    assert scores(memory) == [("ana", 5)]


def keys_after_the_records():
    keys = b",".join(b'"k%d":1' % n for n in range(3_000_000))
    return b'{"rows": [{"player": "ana", "score": 1}], %s}' % keys


def run_capped(*arguments):
    """The one line of a command's refusal."""
    capped = (
        "import resource as r; r.setrlimit(r.RLIMIT_DATA, (300 << 20,) * 2);"
        " r.setrlimit(r.RLIMIT_CPU, (20, 20)); from rankboard.cli import main; main()"
    )
    command = [sys.executable, "-c", capped, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    return done.stderr


on_linux = pytest.mark.skipif(sys.platform != "linux", reason="caps a process's memory")
TOO_BIG = {
    "gzip": (gzip_of_one_letter, "unpacks to more than"),
    "zip": (zip_of_spaces, "unpacks to more than"),
    "stray cell": (sheet_with_a_stray_cell, "past the limit of 5,000,000 cells"),
    "nearer stray cell": (lambda: sheet_with_a_stray_cell("AB1048576"), "clear any stray cell"),
    "shared text": (sheet_with_one_text_everywhere, "unpacks to more than"),
    "repeated cells": (lambda: ods((20_000, (1_000, "x"))), "20,000 rows and 1,000 columns"),
    "repeated text": (lambda: ods((1_000, (100, "x" * 50_000))), "unpacks to more than"),
    "line": (lambda: b"," * (40 << 20), "longer than the limit"),
    "columns": (lambda: b"a,1\n" + (b"," * 1_000_000 + b"\n") * 60, "limit of 16,384 columns"),
    "string": (lambda: b'[{"player": "' + b"x" * (40 << 20), "past the limit of 1,048,576 bytes"),
    "record": (
        lambda: b'[{"player": 1, "score": 1, "a": [' + b"[]," * (1 << 20) + b"1]}]",
        "limit of 1,048,576 bytes",
    ),
    "keys": (keys_after_the_records, "more than the limit of 1,000 keys"),
    "nesting": (lambda: b"[" * (1 << 20), "nests too deeply"),
    "digits": (lambda: b'[{"player": "a", "score": ' + b"9" * 5000 + b"}]", "record 1: "),
}


@on_linux
@pytest.mark.parametrize("kind", TOO_BIG)
def test_far_past_a_limit_is_a_quick_error_in_little_memory(tmp_path, kind):
    content, message = TOO_BIG[kind]
    (path := tmp_path / "file").write_bytes(content())
    assert message in run_capped("import", "b", path, "--store", ":memory:")


@on_linux
def test_a_huge_list_of_submissions_is_not_read(tmp_path):
    store, path = tmp_path / "store.db", tmp_path / "list.json"
    with rankboard.connect(store) as boards:
        boards.create("b")
    path.write_bytes(b"[" + b'{"player":"a","score":1},' * (4 << 20) + b"{}]")
    assert "4,194,304 bytes" in run_capped("submit-many", "b", path, "--store", store)
