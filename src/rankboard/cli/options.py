"""Options and arguments that several commands share."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import click
import msgspec

import rankboard
from rankboard.boards.collection import DEFAULT_STORE
from rankboard.model.errors import InvalidInput, quoted
from rankboard.model.settings import FIXED, Settings
from rankboard.stores import file_of

F = TypeVar("F", bound=Callable[..., Any])

# Lets a negative score stand as an argument, where click would look for an option.
TAKES_NEGATIVES = {"ignore_unknown_options": True}

store_option = click.option(
    "--store",
    metavar="URL",
    default=DEFAULT_STORE,
    show_default=True,
    help="A SQLite file, or a store's URL. Also RANKBOARD_STORE.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")


def together(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def apply(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


common_options = together(store_option, json_option)
period_options = together(
    click.option("--period", help="An id such as 2025-W10, or a kind such as weekly."),
    click.option("--ago", type=int, default=0, help="How many periods back."),
)
ranking_options = together(
    period_options, click.option("--segment", metavar="NAME:VALUE", help="Such as country:NO.")
)

_SETTING_HELP = {
    "order": "desc (high wins) or asc.",
    "keep": "best, latest or sum.",
    "ties": "ordinal, competition or dense.",
    "decimals": "Digits after the point, 0 to 9.",
    "columns": "A score's parts: gold,time:asc or a JSON list.",
    "periods": "Such as all-time,weekly; or 'cron:0 6 * * 1'. May be repeated.",
    "timezone": "Where periods start, such as Europe/Oslo.",
    "segments": "Such as country,platform.",
    "count_members": "exact or approximate.",
    "sorted_set": "A plain sorted set that is the board.",
    "title": "Text for the dashboard.",
    "format": "number or time.",
    "min_score": "The lowest score taken.",
    "max_score": "The highest score taken.",
    "grace": "Seconds for which a finished period takes late scores.",
    "retain": "How many finished periods to keep.",
    "opens_at": "Such as 2025-03-09T18:00:00Z.",
    "closes_at": "Such as 2025-03-09T20:00:00Z.",
    "delete_after": "Seconds from the close to deletion.",
    "blind": "Hide scores from all but admins until the close.",
    "private": "Make reads need a key or a token.",
    "player_writes": "Let a player's token submit their own score.",
    "rank_by": "On Cosmos DB: count, cached or buckets. Other stores are always exact.",
}


def _setting_option(name: str) -> Callable[[Any], Any]:
    flag, text = name.replace("_", "-"), _SETTING_HELP[name]
    if isinstance(getattr(Settings(), name), bool):
        return click.option(f"--{flag}/--no-{flag}", name, default=None, help=text)
    if name == "periods":
        return click.option("--periods", multiple=True, help=text)
    whole = name in ("decimals", "grace", "retain", "delete_after")
    return click.option(f"--{flag}", name, type=int if whole else str, help=text)


settings_options = together(*map(_setting_option, Settings.__struct_fields__))
changeable_options = together(
    *(_setting_option(name) for name in Settings.__struct_fields__ if name not in FIXED)
)


def given_settings(options: dict[str, Any]) -> dict[str, Any]:
    """Take the board settings out of a command's options, and return those that were given."""
    taken = {name: options.pop(name, None) for name in Settings.__struct_fields__}
    given = {name: value for name, value in taken.items() if value not in (None, ())}
    if "periods" in given:
        given["periods"] = [kind for text in given["periods"] for kind in _period_kinds(text)]
    if "segments" in given:
        given["segments"] = given["segments"].split(",")
    if "columns" in given:
        given["columns"] = _columns(given["columns"])
    return given


def _period_kinds(text: str) -> list[str]:
    # A cron line has commas of its own, so it takes the rest of the text.
    named, cron, line = text.partition("cron:")
    return [kind.strip() for kind in named.split(",") if kind.strip()] + [cron + line] * bool(cron)


def _columns(text: str) -> object:
    if text.startswith("["):
        return parse_json(text, "columns")
    parts = (column.partition(":") for column in text.split(","))
    return [{"name": name, "order": order or None} for name, _, order in parts]


def parse_json(text: str, field: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError, msgspec.DecodeError):
        raise InvalidInput(f"must be JSON, not {quoted(text)}", field) from None


def parse_segments(pairs: Sequence[str]) -> dict[str, str | None] | None:
    """`country:NO` sets a segment, and `country:` clears it."""
    for pair in pairs:
        if ":" not in pair:
            raise InvalidInput(f"must be such as country:NO, not {quoted(pair)}", "segment")
    return {name: value or None for name, _, value in (p.partition(":") for p in pairs)} or None


def parse_score(board: rankboard.Board, text: str) -> Any:
    return text.split(",") if board.settings.columns else text


def is_missing_file(store: str) -> bool:
    path = file_of(store)
    return path is not None and not os.path.exists(path)


def connect_existing(store: str) -> rankboard.Boards:
    """Connect, but do not let a mistyped path leave a new, empty file behind."""
    if is_missing_file(store):
        raise InvalidInput(f"there is no {quoted(store)}; create or import a board first", "store")
    return rankboard.connect(store)


@contextmanager
def opened(store: str, board: str) -> Iterator[rankboard.Board]:
    with connect_existing(store) as boards:
        yield boards.get(board)
