"""A board's settings as options."""

from collections.abc import Callable
from typing import Any

import click

from rankboard.cli.options import parse_json, together
from rankboard.model.settings import FIXED, Settings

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
