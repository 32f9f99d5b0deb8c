"""What every kind of file is read into: a header, and rows of text."""

from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec import Struct

# Rows that are handled together.
CHUNK = 2_000


class Typed(str):
    """A cell that the file holds as a number or another value that is not text, spelled as JSON."""

    __slots__ = ()


class Chunk(Struct):
    # Where each row starts in the file, for messages.
    lines: Sequence[int]
    rows: list[list[str]]
    # How far through the file this is, out of the table's `size`.
    done: int


class Table(Struct, kw_only=True):
    description: str
    # Empty text for each column, if the file has no header.
    header: list[str]
    chunks: Iterator[Chunk]
    size: int
    # What `Chunk.lines` count.
    unit: str = "line"
    # Whether cells may be `Typed`.
    typed: bool = False
    # Whether a program wrote the cells, so that each means just what it says.
    verbatim: bool = False
    # What else a cell that seems empty may be.
    blank: str = ""
    delimiter: str = ""
    # A column that is metadata without being asked for.
    metadata: str | None = None
    # Whether it was only guessed to be Windows-1252, which any bytes can pass for.
    western: bool = False
    warnings: list[str] = []


def numbered_chunks(rows: Iterator[list[str]]) -> Iterator[Chunk]:
    """For a source whose rows are simply counted from 1."""
    done = 0
    while batch := list(islice(rows, CHUNK)):
        yield Chunk(range(done + 1, done + 1 + len(batch)), batch, done + len(batch))
        done += len(batch)
