"""From a path or a stream to bytes that can be read twice, and from those to text."""

import codecs
import gzip
import io
import os
import re
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

from rankboard.model import limits
from rankboard.model.errors import InvalidInput, quoted

Source = str | os.PathLike[str] | IO[bytes]

_BLOCK = 1 << 20
# A small file may unpack to this, whatever the ratio.
UNPACKED_FREELY = 64 << 20
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}


@contextmanager
def opened(source: Source) -> Iterator[IO[bytes]]:
    """The source's bytes, unzipped, in a file that can be rewound."""
    with ExitStack() as stack:

        def copied(stream: IO[bytes] | gzip.GzipFile, packed: int | None = None) -> IO[bytes]:
            copy = stack.enter_context(tempfile.TemporaryFile())
            while block := stream.read(_BLOCK):
                copy.write(block)
                if packed is not None:
                    require_unpackable(packed, copy.tell())
            copy.seek(0)
            return copy

        if isinstance(source, str | os.PathLike):
            try:
                file: IO[bytes] = stack.enter_context(open(source, "rb"))
            except OSError as error:
                raise InvalidInput(f"cannot read {os.fspath(source)}: {error.strerror}") from None
            file = file if file.seekable() else copied(file)
        else:
            file = copied(source)
        if start_of(file, 2) == b"\x1f\x8b":
            try:
                packed = size_of(file)
                file = copied(gzip.GzipFile(fileobj=file, mode="rb"), packed)
            except (EOFError, gzip.BadGzipFile, zlib.error) as error:
                raise InvalidInput(f"the gzip file is damaged or cut short ({error})") from None
        yield file


def require_unpackable(packed: int, unpacked: int) -> None:
    ratio = limits.IMPORT_UNPACKED_RATIO
    most = min(limits.IMPORT_UNPACKED_BYTES, max(UNPACKED_FREELY, packed * ratio))
    if unpacked > most:
        raise InvalidInput(
            f"the file unpacks to more than {most:,} bytes (the limit is {ratio} times its"
            f" size, and {limits.IMPORT_UNPACKED_BYTES >> 30} GiB); if you trust it,"
            " unzip it yourself or save it as CSV"
        )


def size_of(file: IO[bytes]) -> int:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    return size


def start_of(file: IO[bytes], size: int) -> bytes:
    file.seek(0)
    start = file.read(size)
    file.seek(0)
    return start


class Text:
    """A file whose every byte is known to be good in its encoding."""

    def __init__(self, file: IO[bytes], encoding: str | None) -> None:
        self._file = file
        self.size = size_of(file)
        self.encoding = _checked(file, encoding) if encoding else _detect(file)

    @property
    def done(self) -> int:
        return self._file.tell()

    @contextmanager
    def reading(self) -> Iterator[IO[str]]:
        """The text from its start, with line ends as they are."""
        self._file.seek(0)
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        text = io.TextIOWrapper(self._file, encoding, newline="")
        try:
            yield text
        finally:
            if not self._file.closed:
                text.detach()

    def rows_at_once(self, most: int) -> int:
        """How many lines may be held together. Raises if any is longer than the limit."""
        limit, line, length = limits.IMPORT_LINE_BYTES, 1, 0
        self._file.seek(0)
        # A line that lies within one block is short enough, so only the ends of blocks matter.
        while block := self._file.read(limit):
            ends = block.count(b"\n") or block.count(b"\r")
            first = min((at for at in map(block.find, b"\r\n") if at >= 0), default=len(block))
            if length + first > limit:
                raise InvalidInput(f"line {line} is longer than the limit of {limit:,} bytes")
            last = max(map(block.rfind, b"\r\n"))
            length = len(block) - 1 - last + (length if last < 0 else 0)
            line += ends
            if len(block) == limit:
                most = min(most, 8 + 2 * ends)
        return most

    def sample(self, size: int) -> str:
        with self.reading() as text:
            return text.read(size)


def _detect(file: IO[bytes]) -> str:
    start = start_of(file, 4096)
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return _checked(file, encoding)
    # Without a mark, UTF-16 shows in the zero half of each digit, delimiter and line end.
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 8 and min(even, odd) < max(even, odd) / 4:
        return _checked(file, "utf-16-be" if even > odd else "utf-16-le")
    if b"\0" in start.partition(b"\n")[0] or start.startswith(b"%PDF"):
        raise InvalidInput("the file is not CSV, TSV, JSON, JSON Lines or a spreadsheet")
    fault = _first_fault(file, "utf-8")
    if fault is None:
        return "utf-8"
    line, block = fault
    file.seek(0)
    earlier = any(not part.isascii() for part in iter(lambda: _before(file, block), b""))
    odd_bytes = sum(map(len, re.findall(rb"[\x80-\xff]+", block)))
    good_bytes = len(re.sub(r"[\0-\x7f]+", "", block.decode(errors="ignore")).encode())
    if earlier or good_bytes > odd_bytes / 2:
        raise InvalidInput(f"line {line} is not UTF-8, though other lines are; mend that line")
    # Western text has an accent here and there. Other scripts come as whole words of high bytes.
    in_words = sum(map(len, re.findall(rb"(?:[\x80-\xff][@-~]?){4,}", block)))
    if in_words < odd_bytes / 2 and _first_fault(file, "windows-1252") is None:
        return "windows-1252"
    from charset_normalizer import from_bytes

    guess = from_bytes(block).best()
    raise InvalidInput(
        f"line {line} is neither UTF-8 nor Western text; name the file's encoding,"
        f" perhaps with --encoding {guess.encoding if guess else 'cp1251'}"
    )


def _before(file: IO[bytes], block: bytes) -> bytes:
    """The file's next block, until it is the one given."""
    part = file.read(_BLOCK)
    return b"" if part == block else part


def _checked(file: IO[bytes], encoding: str) -> str:
    try:
        b"1234".decode(encoding, "ignore")
    except (LookupError, ValueError):
        raise InvalidInput(f"{quoted(encoding)} is not an encoding", "--encoding") from None
    if fault := _first_fault(file, encoding):
        raise InvalidInput(f"line {fault[0]} is not {encoding}; mend it, or give --encoding")
    return codecs.lookup(encoding).name


def _first_fault(file: IO[bytes], encoding: str) -> tuple[int, bytes] | None:
    """The first line that cannot be decoded, and the block of the file that holds it."""
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    file.seek(0)
    while True:
        block = file.read(_BLOCK)
        try:
            line += decoder.decode(block, len(block) < _BLOCK).count("\n")
        except UnicodeError as error:
            return line + block[: getattr(error, "start", 0)].count(b"\n"), block
        if len(block) < _BLOCK:
            return None
