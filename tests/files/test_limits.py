"""A file that is small on disk must not be able to take all of a machine's memory or disk."""

import gzip
import io
import json
import subprocess
import sys
import zipfile

import openpyxl
import pytest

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


def sheet_with_a_stray_cell():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["player", "score"])
    book.active["XFD1048576"] = 1
    book.save(file)
    return file.getvalue()


@pytest.mark.skipif(sys.platform != "linux", reason="caps a process's memory")
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip_of_one_letter, "unpacks to more than"),
        (zip_of_spaces, "unpacks to more than"),
        (sheet_with_a_stray_cell, "past the limit of 30,000,000 cells"),
        (lambda: b"," * (40 << 20), "longer than the limit"),
        (lambda: b"a,1\n" + (b"," * 1_000_000 + b"\n") * 60, "limit of 16,384 columns"),
        (lambda: b'[{"player": "' + b"x" * (40 << 20), "past the limit of 1,048,576 bytes"),
    ],
    ids=["gzip", "zip", "stray cell", "line", "columns", "record"],
)
def test_far_past_a_limit_is_a_quick_error_in_little_memory(tmp_path, content, message):
    path = tmp_path / "file"
    path.write_bytes(content())
    capped = (
        "import resource as r; r.setrlimit(r.RLIMIT_DATA, (300 << 20,) * 2);"
        " r.setrlimit(r.RLIMIT_CPU, (20, 20)); from rankboard.cli import main; main()"
    )
    command = [sys.executable, "-c", capped, "import", "b", path, "--store", ":memory:"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert message in done.stderr
