"""From bytes to text, in an encoding that is given or found."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

from rankboard.files.source import size_of, start_of
from rankboard.model import limits
from rankboard.model.errors import InvalidInput, quoted

_BLOCK = 1 << 20
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}


class _Fault(NamedTuple):
    """The first line that cannot be decoded, and the block of the file that holds it."""

    line: int
    block: bytes
    blocks_before: int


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
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if start.startswith(mark):
            return _checked(file, encoding)
    # Without a mark, UTF-16 shows in the zero half of each digit, delimiter and line end.
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 8 and min(even, odd) < max(even, odd) / 4:
        return _checked(file, "utf-16-be" if even > odd else "utf-16-le")
    if b"\0" in start.partition(b"\n")[0] or start.startswith(b"%PDF"):
        raise InvalidInput("the file is not CSV, TSV, JSON, JSON Lines or a spreadsheet")
    fault = _first_fault(file, "utf-8")
    return "utf-8" if fault is None else _other_than_utf8(file, fault)


def _other_than_utf8(file: IO[bytes], fault: _Fault) -> str:
    """Only Western text is taken unasked, since a wrong guess would garble ids unnoticed."""
    line, block, blocks_before = fault
    file.seek(0)
    earlier = any(not file.read(_BLOCK).isascii() for _ in range(blocks_before))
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


def _checked(file: IO[bytes], encoding: str) -> str:
    try:
        b"1234".decode(encoding, "ignore")
    except (LookupError, ValueError):
        raise InvalidInput(f"{quoted(encoding)} is not an encoding", "--encoding") from None
    if fault := _first_fault(file, encoding):
        raise InvalidInput(f"line {fault.line} is not {encoding}; mend it, or give --encoding")
    return codecs.lookup(encoding).name


def _first_fault(file: IO[bytes], encoding: str) -> _Fault | None:
    decoder = codecs.getincrementaldecoder(encoding)()
    line, blocks = 1, 0
    file.seek(0)
    while True:
        block = file.read(_BLOCK)
        try:
            line += decoder.decode(block, len(block) < _BLOCK).count("\n")
        except UnicodeError as error:
            return _Fault(line + block[: getattr(error, "start", 0)].count(b"\n"), block, blocks)
        if len(block) < _BLOCK:
            return None
        blocks += 1
