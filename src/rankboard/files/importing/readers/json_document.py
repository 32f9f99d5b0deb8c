"""A JSON document of any size, read through ijson a record at a time."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, islice
from typing import IO, Any

import ijson  # type: ignore[import-untyped]

from rankboard.files.importing.readers.text import Text
from rankboard.model import limits
from rankboard.model.errors import InvalidInput

_Event = tuple[str, Any]

_DEPTH = {"start_array": 1, "start_map": 1, "end_array": -1, "end_map": -1}
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_WHOLE_TOKENS = re.compile(rf'(?:{_STRING}|[^"]*[][{{}},:\s])*+')
# Matches what must be rewritten for ijson, which refuses Python's NaN and a trailing comma, and
# would crash on thousands of digits.
_UNFIT = re.compile(rf"({_STRING})|,(\s*[]}}])|NaN|-?Infinity|[-+.\deE]{{101,}}")
# Matches an escaped lone surrogate. ijson garbles or fails on one, so it passes through as its code
# between two noncharacters, and spoils only a row that uses it.
_HALF = re.compile(r"\\(?i:(\\|ud[89ab]..\\ud[c-f]..)|u(d[89a-f][0-9a-f]{2}))")
_WRAPPED_HALF = re.compile("\ufdd0(?i:(d[89a-f][0-9a-f]{2}))\ufdd1")
_ZEROED = bytes.maketrans(b"123456789", b"0" * 9)
_SAMPLE, _OUTLINED = 20, 1_000_000


class Document:
    def __init__(self, stream: IO[str], by_line: bool) -> None:
        self._read = stream.readline if by_line else stream.read
        self._held, self.line, self._done, self._outlined = "", 0, 0, 0
        self._record_began = 0  # the current record's offset, or 0 between records
        self.events: Iterator[_Event] = ijson.basic_parse(self, multiple_values=True)

    def read(self, size: int) -> bytes:
        """Give ijson the next bytes, in whole tokens only.

        Given part of a token, ijson would buffer it with no limit on its length.
        """
        text = ""
        while size and not text and (text := self._held + (more := self._read(size))):
            self.line += bool(more)
            whole = _WHOLE_TOKENS.match(text)[0]  # type: ignore[index]
            end = len(whole.rstrip(", \t\r\n") if more else text)
            text, self._held, self._done = text[:end], text[end:], self._done + end
            record = self._record_began and self._done - self._record_began - size
            if max(record, len(self._held)) > (most := limits.IMPORT_LINE_BYTES):
                raise InvalidInput(f"a JSON record is past the limit of {most:,} bytes")
        long = b"0" * 101 in text.encode().translate(_ZEROED)
        if long or "NaN" in text or "Infinity" in text or re.search(r",\s*[]}]", text):
            text = _UNFIT.sub(lambda it: it[1] or it[2] or f'"{it[0]}"', text)
        return _HALF.sub(lambda it: it[0] if it[1] else f"\ufdd0{it[2]}\ufdd1", text).encode()

    def outline(self) -> list[Any]:
        """Return the first top-level values, with their arrays and objects cut down to a sample."""
        return [self._outline(*first) for first in islice(self.events, _SAMPLE)]

    def members(self, path: str | None) -> Iterator[tuple[str | int, Any]]:
        """Yield each key or position, with its value, under a path such as `.races.1.results`.

        If `path` is None, yield the top-level values.
        """
        tops = enumerate(self.events)
        for key, first in (
            tops if path is None else (m for _, it in tops for m in self._at(it, path))
        ):
            self._record_began = self._done
            yield _unwrapped(key), self._value(*first)
            self._record_began = 0

    def _at(self, first: _Event, path: str) -> Iterator[tuple[str | int, _Event]]:
        for key, inner in self._members(first[0]) if first[0] in _DEPTH else ():
            if not path:
                yield key, inner
            elif f"{path}.".startswith(step := f".{key}."):
                yield from self._at(inner, path[len(step) - 1 :])
            elif inner[0] in _DEPTH:
                self._skip()

    def _members(self, opening: str) -> Iterator[tuple[str | int, _Event]]:
        take = self.events.__next__
        if opening == "start_map":
            return ((key, take()) for _, key in iter(take, ("end_map", None)))
        return zip(count(1), iter(take, ("end_array", None)))

    def _value(self, event: str, value: Any) -> Any:
        if event not in _DEPTH:
            return _unwrapped(value)
        found = {key: self._value(*first) for key, first in self._members(event)}
        return found if event == "start_map" else list(found.values())

    def _outline(self, event: str, value: Any) -> Any:
        self._outlined += 1
        if event not in _DEPTH:
            return value
        is_map = event == "start_map"
        most = (limits.IMPORT_FIELDS + 1 if is_map else _SAMPLE) * (self._outlined < _OUTLINED)
        found = [(key, self._outline(*first)) for key, first in islice(self._members(event), most)]
        values = [value for _, value in found]
        if len(found) > limits.IMPORT_FIELDS and 0 < sum(map(is_table, values)) < _SAMPLE:
            raise InvalidInput(
                f"an object has records, and more than the limit of {most - 1:,} keys"
            )
        if len(found) == most:
            self._skip()
        return dict(found) if is_map else values

    def _skip(self) -> None:
        depth = 1
        for event, _ in self.events:
            if event in _DEPTH and not (depth := depth + _DEPTH[event]):
                return


def _unwrapped(value: Any) -> Any:
    if type(value) is str and "\ufdd0" in value:
        return _WRAPPED_HALF.sub(lambda it: chr(int(it[1], 16)), value)
    return value


def is_table(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict | list) for item in value)


@contextmanager
def opened(text: Text, by_line: bool = False) -> Iterator[Document]:
    try:
        with text.reading() as stream:
            yield (document := Document(stream, by_line))
    except RecursionError:
        raise InvalidInput("the JSON nests too deeply") from None
    except (ijson.JSONError, UnicodeError, ArithmeticError) as error:
        if not by_line:  # ijson reports no line number, so parse again line by line to find it
            with opened(text, by_line=True) as again:
                all(again.events)
        cause = str(error).partition("\n")[0]
        raise InvalidInput(
            f"line {document.line}: the JSON is malformed or cut short ({cause})"
        ) from None
