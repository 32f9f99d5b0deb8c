"""Query parameters: how each is read, and what the reference says of it."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import unquote_to_bytes

from rankboard.model import limits
from rankboard.model.errors import InvalidInput, quoted


class Parameter(NamedTuple):
    kind: type
    description: str


PARAMETERS = {
    "period": Parameter(str, "An id such as `2025-W10`, or a kind. Default: the board's first."),
    "ago": Parameter(int, "How many periods back, with a kind."),
    "segment": Parameter(str, "A name and a value, such as `country:NO`."),
    "exact": Parameter(bool, "On Cosmos DB, count the ranks now, whatever `rank_by` says."),
    "page": Parameter(int, "A page number, counted from 1."),
    "size": Parameter(int, f"How many on a page, up to {limits.PAGE_SIZE:,}."),
    "cursor": Parameter(str, "Another page's `next`."),
    "around": Parameter(int, "How many neighbours on each side. Default: 5."),
    "fill": Parameter(bool, "Slide the window at either end, so that it keeps its size."),
    "low": Parameter(str, "The lowest score, included."),
    "high": Parameter(str, "The highest score, included."),
    "score": Parameter(str, "A score. Separate columns with commas."),
    "percentile": Parameter(str, "0 to 100. For the top 10%, ask for 90."),
    "buckets": Parameter(int, f"How many buckets, up to {limits.BUCKETS:,}. Default: 20."),
    "limit": Parameter(int, "How many periods of each kind. Default: 100."),
    "top": Parameter(int, f"How many of the best, up to {limits.VIEW_TOP}. Default: 10."),
    "player": Parameter(str, "Also give this player's neighbours."),
    "public": Parameter(bool, "Hide a blind board's entries even from an admin."),
    "boards": Parameter(str, "Board names, separated by commas."),
    "backfill": Parameter(bool, "Allow finished periods and closed boards. Admin only."),
    "format": Parameter(str, "`csv` (the default) or `jsonl`."),
}
REQUIRED = frozenset(["score", "percentile", "boards"])

_PERCENT = ord("%")
_INTEGER = re.compile(r"-?[0-9]{1,20}")
_FLAGS = {"true": True, "1": True, "false": False, "0": False}


@lru_cache(64)  # a game asks the same few things, and parsing one is a twentieth of a rank's time
def parse_query(query: bytes, known: tuple[str, ...]) -> Mapping[str, Any]:
    """A misspelt parameter is refused, since ignoring it would answer another question."""
    values: dict[str, Any] = {}
    for pair in filter(None, query.replace(b"+", b" ").split(b"&")):
        raw_name, _, raw_value = pair.partition(b"=")
        name = unescape(raw_name, "query")
        if name.startswith("_"):  # cache busters
            continue
        if name not in known:
            takes = ", ".join(known) or "none"
            raise InvalidInput(f"{quoted(name)} is not a parameter here; this route takes {takes}")
        if name in values:
            raise InvalidInput("must be given only once", name)
        values[name] = _convert(name, unescape(raw_value, name))
    for name in REQUIRED.intersection(known):
        if name not in values:
            raise InvalidInput("is required", name)
    return values


def unescape(raw: bytes, field: str) -> str:
    try:
        return (unquote_to_bytes(raw) if _PERCENT in raw else raw).decode()
    except UnicodeDecodeError:
        raise InvalidInput("must be percent-encoded UTF-8", field) from None


def _convert(name: str, text: str) -> object:
    kind = PARAMETERS[name].kind
    if kind is int:
        if not _INTEGER.fullmatch(text):
            raise InvalidInput(f"must be a whole number, not {quoted(text)}", name)
        return int(text)
    if kind is bool:
        if text.lower() not in _FLAGS:
            raise InvalidInput(f"must be true or false, not {quoted(text)}", name)
        return _FLAGS[text.lower()]
    return text
