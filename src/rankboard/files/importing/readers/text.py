"""Detects a file's encoding, and reads the file as text."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from charset_normalizer import from_bytes

from rankboard.files.source import size_of, start_of
from rankboard.model import limits
from rankboard.model.errors import InvalidInput, quoted

_BLOCK = 1 << 20
# The encodings to consider. Unrestricted, the detector misidentifies most small Western files.
_ENCODINGS = ["utf_8", "cp1252", *(f"utf_{n}{end}" for n in (16, 32) for end in ("", "_le", "_be"))]
NOT_A_TABLE = "the file is not CSV, TSV, JSON, JSON Lines or a spreadsheet, or it needs --encoding"
_OFFERED = {
    "utf-8": "Unicode",
    "utf-16": "Unicode",
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1254": "Turkish",
    "cp932": "Japanese",
    "gb18030": "Chinese",
    "cp949": "Korean",
}


def which_encoding(error: InvalidInput, tried: str = "") -> InvalidInput:
    choices = {f"{use} ({it})": {"encoding": it} for it, use in _OFFERED.items() if it != tried}
    return error.asking("Which encoding is the file in?", choices, "encoding")


class Text:
    """A text file, all of which has been checked to be valid in its encoding."""

    def __init__(self, file: IO[bytes], encoding: str | None) -> None:
        self._file = file
        self.size = size_of(file)
        if not encoding:
            # Gamers' names are so odd that the detector's default threshold rejects
            # some valid UTF-8.
            fits = from_bytes(self._telling(), cp_isolation=_ENCODINGS, threshold=2)
            if not fits:
                raise which_encoding(InvalidInput(NOT_A_TABLE))
            encoding = min((fit.encoding for fit in fits), key=lambda name: name != "utf_8")
        try:
            b"1234".decode(encoding, "ignore")
        except (LookupError, ValueError):
            raise InvalidInput(f"{quoted(encoding)} is not an encoding", "--encoding") from None
        self.encoding = codecs.lookup(encoding).name
        decoder, line = codecs.getincrementaldecoder(encoding)(), 1
        try:
            for block in self._blocks(_BLOCK):
                text = decoder.decode(block, self.done == self.size)
                line += text.encode().count(b"\n")
        except UnicodeEncodeError as error:
            line += text.count("\n", 0, error.start)
            reason = f"line {line}, as {self.encoding}, has half of a character (a lone surrogate)"
            fault = InvalidInput(f"{reason}; mend it, or give another --encoding")
            raise which_encoding(fault, self.encoding) from None
        except UnicodeError as error:
            line += block[: getattr(error, "start", 0)].count(b"\n")
            reason = f"line {line} is not {self.encoding}; mend it, or give --encoding"
            raise which_encoding(InvalidInput(reason), self.encoding) from None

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
        """Return how many lines to hold in memory at once.

        Raise if a line is over the length limit.
        """
        limit, line, length = limits.IMPORT_LINE_BYTES, 1, 0
        # A line that lies within one block is short enough, so only the ends of blocks matter.
        for block in self._blocks(limit):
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

    def _blocks(self, size: int) -> Iterator[bytes]:
        self._file.seek(0)
        return iter(lambda: self._file.read(size), b"")

    def _telling(self) -> bytes:
        """Return a sample for detecting the encoding: the first block that is not all ASCII."""
        block = bytearray(next((it for it in self._blocks(_BLOCK) if not it.isascii()), b""))
        while not block[-2:].isascii() and self.done < self.size and len(block) < _BLOCK + 4096:
            block += self._file.read(4)  # so as not to end inside a character
        return bytes(block) or start_of(self._file, _BLOCK)
