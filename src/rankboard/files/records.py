"""JSON and JSON Lines. Each record becomes a row, in which `{"a": {"b": 1}}` is column `a.b`."""

import json
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from itertools import islice
from typing import IO, Any

from rankboard.files import table
from rankboard.files.options import ImportOptions
from rankboard.files.source import Text
from rankboard.files.table import Chunk, Exact, Table, below_header, is_known, named_columns
from rankboard.model.errors import InvalidInput, quoted
from rankboard.model.shapes import to_json

_Records = Callable[[IO[str]], Iterator[tuple[int, Any]]]

_DECODER = json.JSONDecoder(parse_float=Decimal, parse_constant=Decimal)
_SPACE = re.compile(r"\s*")
_STARTS_AS_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*[\[{\]])')
_ARRAY_OF_RECORDS = re.compile(r"\[\s*[\[{]")
_WRAPPERS = {"data", "result", "results", "response", "leaderboard", "scores", "players"}
_BLOCK = 1 << 16
_LONGEST_RECORD = 1 << 22
_MOST_COLUMNS = 500
_DEEPEST = 3


def is_json(text: Text) -> bool:
    return bool(_STARTS_AS_JSON.match(text.sample(4096)))


def read_records(text: Text, options: ImportOptions) -> Table:
    by_line = _is_json_lines(text, options)
    records: _Records = _lines if by_line else _document
    # Any record may bring a field that the others lack, so the header takes a pass of its own.
    names: dict[str, None] = {}
    lists = False
    with text.reading() as stream:
        for _, record in records(stream):
            if lists := isinstance(record, list) and not names:
                break
            for name in _flatten(record):
                if len(names) < (2 * _MOST_COLUMNS if "." not in name else _MOST_COLUMNS):
                    names[name] = None

    def row(record: object) -> list[str]:
        if lists:
            return list(map(_cell, record if isinstance(record, list) else [record]))
        fields = _flatten(record)
        # A stray value must show up as a bad row, and not pass for a blank one.
        return [_cell(fields.get(name)) for name in names] if fields else [_cell(record)]

    def chunks() -> Iterator[Chunk]:
        with text.reading() as stream:
            found = records(stream)
            while batch := list(islice(found, table.CHUNK)):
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


def _is_json_lines(text: Text, options: ImportOptions) -> bool:
    first, _, rest = text.sample(_BLOCK).lstrip().replace("\r", "\n").partition("\n")
    try:
        record = _DECODER.decode(first)
    except (ValueError, RecursionError):
        return False
    if rest.strip():
        return True
    # One object on one line may be a single record, a wrapper, or a map from player to score.
    if not isinstance(record, dict) or any(_is_records(value) for value in record.values()):
        return False
    return bool(named_columns(options) - {"player", "score"}) or any(map(is_known, record))


def _is_records(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict | list)


def _lines(stream: IO[str]) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(stream, 1):
        if line.strip():
            try:
                yield number, _DECODER.decode(line)
            except (ValueError, RecursionError):
                yield number, line.strip()


def _document(stream: IO[str]) -> Iterator[tuple[int, Any]]:
    reader = _Reader(stream)
    found = 0
    # A pretty-printer, such as jq, may write one record after another with nothing around them.
    while reader.peek():
        for record in reader.records():
            yield (found := found + 1), record


class _Reader:
    """Walks the outer levels of a JSON document, and leaves each record to the decoder."""

    def __init__(self, stream: IO[str]) -> None:
        self._stream = stream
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
        """An array's items; or those of the one array of records within an object; or its pairs."""
        if self.peek() == "[":
            for _ in self._items("[", "]"):
                yield self._value()
            return
        fields: dict[str, Any] = {}
        for _ in self._items("{", "}"):
            name = str(self._value())
            self._take(":")
            self.peek()
            if _ARRAY_OF_RECORDS.match(self._text, self._at):
                self._claim(name)
                yield from self.records()
            elif self.peek() == "{" and name in _WRAPPERS:
                yield from self.records()
                self._array = self._array or name
            else:
                fields[name] = self._value()
        if self._array is not None:
            return
        if sum(map(is_known, fields)) > 1 and not all(isinstance(v, dict) for v in fields.values()):
            yield fields
            return
        for name, value in fields.items():
            yield {"player": name} | (value if isinstance(value, dict) else {"score": value})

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
                if len(self._text) - self._at > _LONGEST_RECORD or not self._read_more():
                    raise self._fault(error.msg.lower(), error.pos) from None
            except (ValueError, RecursionError):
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
        return Exact(to_json(value).decode())
    except (UnicodeError, RecursionError):
        return "\ud800"  # not text either, so it is refused wherever it is used
