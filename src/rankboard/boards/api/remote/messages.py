"""A request as HTTP, from what its class declares."""

import numbers
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from hashlib import sha256
from typing import Any, NamedTuple
from urllib.parse import quote

from msgspec import Raw

from rankboard.boards.core.request import Request
from rankboard.boards.scores.submit import SubmitScores, checked
from rankboard.model import limits
from rankboard.model.errors import (
    InvalidCursor,
    InvalidInput,
    InvalidScore,
    RankboardError,
    UnknownSegment,
    Unsupported,
    quoted,
)
from rankboard.model.input import fields
from rankboard.model.input.fields import Field
from rankboard.model.shapes import Submission, to_json

# The `read` of a field that only its board can check, which may therefore hold anything.
_UNCHECKED = Field("", {}).read
# The fields whose faults have a class of their own.
_ERRORS: dict[str, type[InvalidInput]] = {
    **dict.fromkeys(("score", "if_score", "low", "high"), InvalidScore),
    "cursor": InvalidCursor,
}
# A server refuses a longer head in plain text, which would name no field.
_QUERY_VALUE_BYTES = limits.HEAD_BYTES - 2048


class Message(NamedTuple):
    method: str
    # The path and the query, below the server's URL.
    target: str
    headers: Mapping[str, str] = {}
    body: bytes | None = None
    writes: bool = False

    @property
    def repeatable(self) -> bool:
        return not self.writes or "idempotency-key" in self.headers


def message_for(request: Request[Any]) -> Message:
    route = request.route
    if not route.path:
        raise Unsupported(f"{type(request).__name__} needs the store itself", "store")

    def given(place: str) -> dict[str, Any]:
        return {
            name: _carried(getattr(request, name), name, field)
            for name, field in request.fields_in(place).items()
            if getattr(request, name) is not field.default
        }

    path = route.path.format_map({k: _in_path(str(v)) for k, v in given("path").items()})
    in_query = request.fields_in("query")
    query = "&".join(f"{k}={_in_query(v, k, in_query[k])}" for k, v in given("query").items())
    headers = {k.replace("_", "-"): _in_header(v) for k, v in given("header").items()}
    body = None
    if isinstance(request, SubmitScores):
        body = to_json(_submissions(request))
    elif request.fields_in("the body"):
        body = to_json(*given("the body").values())
    elif route.body:
        body = to_json(given("in the body"))
    if body:
        headers["content-type"] = "application/json"
    writes = route.writes and not request.is_dry_run
    return Message(route.method, f"{path}?{query}" if query else path, headers, body, writes)


def _submissions(request: SubmitScores) -> object:
    declared, items = fields.declared(Submission), []
    for index, item in enumerate(request.items):
        try:
            items.append({k: _carried(v, k, declared[k]) for k, v in checked(item).items()})
        except RankboardError as error:
            raise request.blame(index, error) from None
    return items if isinstance(request.scores, list) else items[0]


def _carried(value: object, name: str, field: Field) -> object:
    """Refuse what JSON would turn into something else, such as NaN into null or a set into a list.

    The server judges the rest.
    """
    if field.read is not _UNCHECKED:
        return value
    error = _ERRORS.get(name, InvalidInput)
    if isinstance(value, list | tuple):
        return [_scalar(part, f"{name}[{n}]", error) for n, part in enumerate(value)]
    if not isinstance(value, Mapping):
        return _scalar(value, name, error)
    parts = {}
    for key, part in value.items():
        if not isinstance(key, str) or not key.isprintable():
            kind = UnknownSegment if name == "segments" else error
            raise kind(f"{quoted(key)} is not a name", name)
        parts[_scalar(key, name, error)] = _scalar(part, f"{name}.{key}", error)
    return parts


def _scalar(value: object, name: str, error: type[InvalidInput]) -> object:
    if value is None or isinstance(value, bool):
        return value
    with suppress(ValueError):  # a lone surrogate, or too many digits to print
        if isinstance(value, str):
            return value.encode().decode()
        if isinstance(value, numbers.Integral):
            return Raw(str(int(value)))
        if isinstance(value, float | Decimal) and (number := Decimal(str(value))).is_finite():
            # With an exponent, so that Decimal(5) does not arrive as the integer 5.
            return Raw(f"{number}E0" if number.as_tuple().exponent == 0 else str(number))
    raise error(f"must be a finite number or valid text, not {quoted(value)}", name)


def _in_path(text: str) -> str:
    """Bare dots would be taken for a step in the path, but they can be a team's name."""
    return quote(text, safe="") if text.strip(".") else "%2E" * len(text)


def _in_query(value: object, name: str, field: Field) -> str:
    error = _ERRORS.get(name, InvalidInput)
    if isinstance(value, list) and field.schema.get("type") == "array":
        value = ",".join(map(str, value))
    value = _scalar(value, name, error) if isinstance(value, str) else to_json(value).decode()
    text = quote(str(value), safe=",:")
    if len(text) > _QUERY_VALUE_BYTES:
        raise error("is too long", name)
    return text


def _in_header(value: str) -> str:
    """A header loses its outer spaces, and is safe only in ASCII. Other text goes as its digest."""
    if value.isascii() and value == value.strip():
        return value
    return f"sha256:{sha256(value.encode()).hexdigest()}"
