"""JSON and JSON Lines. Each record becomes a row, in which `{"a": {"b": 1}}` is column `a.b`."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import IO, Any

from msgspec import Raw

from rankboard.files.importing import table
from rankboard.files.importing.headers import below_header, is_known, named_columns, simplified
from rankboard.files.importing.numbers import is_number
from rankboard.files.importing.options import ImportOptions
from rankboard.files.importing.readers.text import Text
from rankboard.files.importing.table import Chunk, Table, Typed
from rankboard.model import limits
from rankboard.model.errors import InvalidInput, quoted
from rankboard.model.shapes import to_json

_Records = Callable[[IO[str]], Iterator[tuple[int, Any]]]

# A fraction keeps its own spelling, so that no digit is lost.
_DECODER = json.JSONDecoder(parse_float=Raw, parse_constant=str)
_UNREADABLE = (ValueError, RecursionError)
_SPACE = re.compile(r"\s*")
_STARTS_AS_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*[\[{\]])')
# Not JSON, but no reason to take the file for CSV and then blame its quotes.
_REMARKS = re.compile(r"\A(\s*(//|#|```).*)+")
_ARRAY_OF_RECORDS = re.compile(r"\[\s*[\[{]")
_WRAPPERS = {"data", "result", "results", "response", "leaderboard", "scores", "players"}
_BLOCK = 1 << 16
_MOST_COLUMNS = 500
_DEEPEST = 3


def is_json(text: Text) -> bool:
    return bool(_STARTS_AS_JSON.match(_REMARKS.sub("", text.sample(4096))))


def read_json(text: Text, options: ImportOptions) -> Table:
    by_line = _is_json_lines(text)
    records: _Records = _lines if by_line else partial(_document, named=named_columns(options))
    at_once = text.rows_at_once(table.CHUNK) if by_line else table.CHUNK // 10
    # Any record may bring a field that the others lack, so the header takes a pass of its own.
    names: dict[str, None] = {}
    lists = False  # whether the records are arrays, and so the rows of a grid
    with text.reading() as stream:
        for _, record in records(stream):
            if lists := isinstance(record, list) and not names:
                break
            for name in _flatten(record):
                # Nested fields may be countless, and must not crowd out the others.
                if len(names) < (2 * _MOST_COLUMNS if "." not in name else _MOST_COLUMNS):
                    names[name] = None

    def row(record: object) -> list[str]:
        if lists:
            return list(map(_cell, record if isinstance(record, list) else [record]))
        fields = _flatten(record)
        cells = [_cell(fields.get(name)) for name in names]
        # What is no object goes beyond the last column, which makes a bad row of it.
        return cells if isinstance(record, dict) else [*cells, _cell(record) or "null"]

    def chunks() -> Iterator[Chunk]:
        with text.reading() as stream:
            found = records(stream)
            while batch := list(islice(found, at_once)):
                yield Chunk([n for n, _ in batch], [row(record) for _, record in batch], text.done)

    if not names and not lists:
        raise InvalidInput("the JSON holds no records, such as an array of objects")
    header, rows = below_header(chunks(), options)[:2] if lists else (list(names), chunks())
    return Table(
        description="JSON Lines" if by_line else "JSON",
        header=header,
        chunks=rows,
        size=text.size,
        unit="line" if by_line else "record",
        typed=True,
        verbatim=True,
    )


def _is_json_lines(text: Text) -> bool:
    start = _REMARKS.sub("", text.sample(_BLOCK).replace("\r", "\n"))
    first, _, rest = start.lstrip().partition("\n")
    try:
        _DECODER.decode(first)
    except _UNREADABLE:
        return False
    return bool(rest.strip())


def _lines(stream: IO[str]) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(stream, 1):
        if line.strip():
            try:
                yield number, _DECODER.decode(line)
            except _UNREADABLE:
                yield number, line.strip()


def _document(stream: IO[str], named: set[str]) -> Iterator[tuple[int, Any]]:
    reader = _Reader(stream, named)
    found = 0
    # A pretty-printer, such as jq, may write one record after another with nothing around them.
    while reader.peek():
        for record in reader.records():
            yield (found := found + 1), record


class _Reader:
    """Walks the outer levels of a JSON document, and leaves each record to the decoder."""

    def __init__(self, stream: IO[str], named: set[str]) -> None:
        self._stream = stream
        self._named = named
        self._several = False
        self._text = ""
        self._at = 0
        self._line = 1
        self._array: str | None = None

    def peek(self) -> str:
        while True:
            self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if len(self._text) - self._at >= 256 or not self._read_more():
                return self._text[self._at : self._at + 1]

    def records(self) -> Iterator[Any]:
        """An array's items. An object is a record, wraps records, or maps players to scores."""
        if self.peek() == "[":
            for _ in self._items("[", "]"):
                yield self._value()
            return
        fields: dict[str, Any] = {}
        is_map = False
        for _ in self._items("{", "}"):
            name = str(self._value())
            self._take(":")
            wrapper = self.peek() == "{" and name in _WRAPPERS
            array = _ARRAY_OF_RECORDS.match(self._text, self._at)
            if (array or wrapper) and not self._has_columns(fields):
                if array:
                    self._claim(name)
                yield from self.records()
                self._array = self._array or name
                continue
            fields[name] = self._value()
            if len(fields) > _MOST_COLUMNS and self._array is None:
                yield from _pairs(fields)
                fields, is_map = {}, True
        if self._array is None:
            self._several |= self.peek() == "{"
            worded = any(
                is_known(name) and isinstance(value, str) and not is_number(value)
                for name, value in fields.items()
            )
            is_record = not is_map and (self._several or worded or self._has_columns(fields))
            yield from [fields] if is_record else _pairs(fields)

    def _has_columns(self, fields: dict[str, Any]) -> bool:
        return (self._named or {"score"}) <= set(map(simplified, _flatten(fields)))

    def _claim(self, name: str) -> None:
        if self._array not in (None, name):
            raise InvalidInput(
                f"the JSON has records under both {quoted(self._array)} and {quoted(name)};"
                " save the one that you want as a file of its own"
            )
        self._array = name

    def _items(self, opening: str, closing: str) -> Iterator[None]:
        self._take(opening)
        while self.peek() != closing:
            yield
            if self.peek() != closing:
                self._take(",")
        self._take(closing)

    def _take(self, mark: str) -> None:
        if self.peek() != mark:
            raise self._fault(f"expecting {mark!r}", self._at)
        self._at += 1

    def _value(self) -> Any:
        self.peek()
        while True:
            try:
                value, self._at = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                if len(self._text) - self._at > limits.IMPORT_LINE_BYTES:
                    most = f"{limits.IMPORT_LINE_BYTES:,}"
                    reason = f"{error.msg.lower()}, or a record is past the limit of {most} bytes"
                    raise self._fault(reason, error.pos) from None
                if not self._read_more():
                    raise self._fault(error.msg.lower(), error.pos) from None
            except _UNREADABLE:
                raise self._fault("a value is too large", self._at) from None
            else:
                return value

    def _read_more(self) -> bool:
        if more := self._stream.read(_BLOCK):
            self._line += self._text.count("\n", 0, self._at)
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _fault(self, reason: str, at: int) -> InvalidInput:
        line = self._line + self._text.count("\n", 0, at)
        return InvalidInput(f"line {line}: the JSON is malformed or cut short ({reason})")


def _pairs(fields: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for name, value in fields.items():
        yield {"player": name} | (value if isinstance(value, dict) else {"score": value})


def _flatten(record: object, prefix: str = "", depth: int = 1) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if isinstance(record, dict) or (prefix and isinstance(record, list)):
        for key, value in record.items() if isinstance(record, dict) else enumerate(record, 1):
            fields[name := f"{prefix}{key}"] = value
            # An exported entry's metadata is taken whole, and may have any number of keys.
            whole = name == "metadata" and "position" in record
            if depth < _DEEPEST and isinstance(value, dict | list) and not whole:
                fields |= _flatten(value, f"{name}.", depth + 1)
    return fields


def _cell(value: object) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    try:
        return Typed(to_json(value).decode())
    except (UnicodeError, RecursionError):
        return "\ud800"  # not text either, so it is refused wherever it is used
