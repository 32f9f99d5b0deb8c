"""Chooses an import's settings: the existing board's, or those given plus those inferred."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import asdict, replace

from rankboard.files.importing.headers import simplified
from rankboard.files.importing.selection import Selection
from rankboard.model.board.changing import require_same
from rankboard.model.board.settings import Column, Settings, parse_settings
from rankboard.model.errors import SettingsConflict


def before_reading(given: Mapping[str, object], held: Settings) -> Settings:
    """Return the settings that are known before the file is read.

    `teams` is left out and checked later, since its segment may come from the file.
    """
    return parse_settings({**given, "teams": None}, held)


def for_new_board(given: Mapping[str, object], selection: Selection) -> Settings:
    asked, columns, ranks = before_reading(given, Settings()), selection.columns, selection.ranks
    found: list[dict[str, Any]] = []
    for n, survey in enumerate(selection.numbers):
        seen = {
            "order": ranks.orders[n],
            "decimals": survey.decimals(),
            "format": "time" if survey.has_times else None,
        }
        found.append({name: value for name, value in seen.items() if value and name not in given})
        if order := columns.orders[n]:
            found[n]["order"] = order
    settings = {"ties": ranks.ties, "segments": list(columns.segments), **given}

    names = _score_names(selection)
    if asked.columns:
        _require_same_columns(asked, names)
        own = map(_stated, asked.columns)
        settings["columns"] = [seen | said for seen, said in zip(found, own, strict=True)]
    elif len(names) > 1 or (columns.as_exported and names != ["score"]):
        settings["columns"] = [{"name": n, **seen} for n, seen in zip(names, found, strict=True)]
    else:
        settings = found[0] | settings
    return _checked(parse_settings(settings), selection)


def for_existing_board(
    held: Settings, given: Mapping[str, object], selection: Selection
) -> Settings:
    wanted = parse_settings(given, held)
    if wanted.columns != held.columns and len(wanted.columns) == len(held.columns):
        # Keep the column options that the caller omits: an earlier import may have inferred them.
        filled = [
            replace(old, **_stated(new))
            for old, new in zip(held.columns, wanted.columns, strict=True)
        ]
        wanted = replace(wanted, columns=tuple(filled))
    require_same(held, wanted, list(given))
    _require_same_columns(held, _score_names(selection))
    return _checked(held, selection)


def _stated(column: Column) -> dict[str, Any]:
    return {name: value for name, value in asdict(column).items() if value is not None}


def _score_names(selection: Selection) -> list[str]:
    columns = selection.columns
    names = [columns.heading(column) for column in columns.scores]
    return [name.removeprefix("score.") for name in names] if columns.exported else names


def _require_same_columns(settings: Settings, names: list[str]) -> None:
    own = [column.name for column in settings.columns] or ["score"]
    ours, theirs = (list(map(simplified, each)) for each in (own, names))
    misplaced = any(name in ours and ours[n : n + 1] != [name] for n, name in enumerate(theirs))
    if len(own) != len(names) or (misplaced and len(set(ours)) == len(ours)):
        raise SettingsConflict(
            f"the board ranks by {', '.join(own)}, not {', '.join(names)};"
            " give one --score for each, in that order",
            "columns",
        )


def _checked(settings: Settings, selection: Selection) -> Settings:
    columns = selection.columns
    for scale, column, order in zip(settings.scales(), columns.scores, columns.orders, strict=True):
        if order not in (None, scale.order):
            reason = f"the board ranks {columns.label(column)} {scale.order}, not {order}"
            raise SettingsConflict(reason, "order")
    for name in columns.segments:
        if name not in settings.segments:
            known = ", ".join(settings.segments) or "none"
            raise SettingsConflict(
                f"the file fills segment {name!r}, but the board has {known};"
                " use --segment NAME=COLUMN, or another board",
                "segments",
            )
    return settings
