"""Chooses an import's settings: the existing board's, or those given plus those inferred."""

from collections.abc import Mapping
from typing import Any, cast

from msgspec.structs import asdict, replace

from rankboard.files.importing.columns import Columns
from rankboard.files.importing.headers import simplified
from rankboard.files.importing.rows import misspelt_stage
from rankboard.files.importing.selection import Selection
from rankboard.model import limits
from rankboard.model.board.changing import require_same
from rankboard.model.board.parsing import parse_settings
from rankboard.model.board.settings import Column, Settings
from rankboard.model.errors import InvalidInput, SettingsConflict
from rankboard.model.input.scores import Order

_OF_STAGES = "stages", "best_stages", "min_stages"


def before_reading(given: Mapping[str, object], held: Settings) -> Settings:
    """Return the settings that are known before the file is read.

    Teams, their prizes and stages are left out and checked later, as they may depend on the file.
    """
    return parse_settings({**given, **dict.fromkeys(("teams", *_OF_STAGES)), "prizes": ()}, held)


def require_stage_column(given: Mapping[str, object], held: Settings, columns: Columns) -> None:
    if columns.stage is None and (held.stages or any(map(given.get, _OF_STAGES))):
        reason = "is needed for a board with stages; give the column that names each row's stage"
        raise columns.which("stage", reason, columns.other_than(columns.player, *columns.scores))


def for_new_board(given: Mapping[str, object], selection: Selection) -> Settings:
    asked, columns = before_reading(given, Settings()), selection.columns
    found: list[dict[str, Any]] = []
    for n, survey in enumerate(selection.numbers):
        stated = stated_order(given, asked, columns.orders[n], n)
        seen = {
            "order": None if stated else _order(selection, n),
            "decimals": survey.decimals(),
            "format": "time" if survey.has_times else None,
        }
        found.append({name: value for name, value in seen.items() if value and name not in given})
        if order := columns.orders[n]:
            found[n]["order"] = order
    settings = {"segments": list(columns.segments), **given}
    if columns.stage is not None and not given.get("stages"):
        settings["stages"] = _stages(selection, columns.label(columns.stage))

    names = _score_names(selection)
    if asked.columns:
        _require_same_columns(asked, selection)
        own = map(_stated, asked.columns)
        settings["columns"] = [seen | said for seen, said in zip(found, own, strict=True)]
    elif len(names) > 1 or (columns.as_exported and names != ["score"]):
        settings["columns"] = [{"name": n, **seen} for n, seen in zip(names, found, strict=True)]
    else:
        settings = found[0] | settings
    return _checked(parse_settings(settings), selection)


def stated_order(
    given: Mapping[str, object], known: Settings, suffix: str | None, score: int
) -> Order | None:
    """Return a score column's order, if `--score COL:asc` or the settings given state it."""
    own = [column.order for column in known.columns[score : score + 1]]
    stated = suffix, *own, known.order if "order" in given else None
    return cast(Order | None, next(filter(None, stated), None))


def _order(selection: Selection, score: int) -> Order | None:
    """Return the order that the ranks show. Stop if it is in doubt, or if times have none."""
    columns, ranks, is_time = selection.columns, selection.ranks, selection.numbers[score].has_times
    order = ranks.orders[score] if ranks else None
    if selection.is_exact or order == ("asc" if is_time else "desc") or not (order or is_time):
        return order
    label = columns.label(columns.scores[score])
    reason = f"{label} holds times, and no ranks show whether the shortest or the longest wins"
    if ranks and order:
        # An unusual order needs more than numbers that happen to rise with the scores.
        if ranks.is_certain or score or (ranks.is_long and ranks.is_in_order):
            return order
        reason = f"{columns.label(ranks.column)} may hold ranks, which would make {label} {order}"
    scores = list(selection.options.score) or [columns.spelling(n) for n in columns.scores]
    choices = {
        wins: {"score": [f"{it}:{way}" if n == score else it for n, it in enumerate(scores)]}
        for wins, way in (("The lowest", "asc"), ("The highest", "desc"))
    }
    option = "--order " if len(scores) == 1 else f"--score {scores[score]}:"
    raise InvalidInput(f"{reason}; say which wins with {option}asc or {option}desc").asking(
        f"Which wins in {label}?", choices
    )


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
    _require_same_columns(held, selection)
    return _checked(held, selection)


def _stages(selection: Selection, column: str) -> list[str]:
    if len(selection.stages) > limits.STAGES:
        reason = f"{column} names over {limits.STAGES:,} stages, which is the most for a board"
        raise InvalidInput(f"{reason}; name another, or split the file with --where", "--stage")
    if not selection.stages:
        if first := next(iter(selection.cells), None):
            raise misspelt_stage(first.stages[0], f"{selection.place_of(0)}: {column}")
        raise InvalidInput("the file has no rows to take stages from; give --stages", "--stage")
    return list(selection.stages)


def _stated(column: Column) -> dict[str, Any]:
    return {name: value for name, value in asdict(column).items() if value is not None}


def _score_names(selection: Selection) -> list[str]:
    columns = selection.columns
    names = [columns.heading(column) for column in columns.scores]
    return [name.removeprefix("score.") for name in names] if columns.exported else names


def _require_same_columns(settings: Settings, selection: Selection) -> None:
    names, columns = _score_names(selection), selection.columns
    own = [column.name for column in settings.columns] or ["score"]
    ours, theirs = (list(map(simplified, each)) for each in (own, names))
    misplaced = any(name in ours and ours[n : n + 1] != [name] for n, name in enumerate(theirs))
    if len(own) != len(names) or (misplaced and len(set(ours)) == len(ours)):
        headed = {simplified(columns.heading(n)): columns.spelling(n) for n in columns.other_than()}
        choices = {}
        if headed.keys() >= set(ours):
            choices[", ".join(own)] = {"score": [headed[name] for name in ours]}
        elif len(own) == 1:
            choices = {columns.heading(n): {"score": [columns.spelling(n)]} for n in columns.scores}
        raise SettingsConflict(
            f"the board ranks by {', '.join(own)}, not {', '.join(names)};"
            " give one --score for each, in that order",
            "columns",
        ).asking(f"Which columns have the board's {', '.join(own)}?", choices, "score")


def _checked(settings: Settings, selection: Selection) -> Settings:
    columns = selection.columns
    for scale, column, order in zip(settings.scales(), columns.scores, columns.orders, strict=True):
        if order not in (None, scale.order):
            reason = f"the board ranks {columns.label(column)} {scale.order}, not {order}"
            raise SettingsConflict(reason, "order")
    require_stage_column({}, settings, columns)
    if columns.stage is not None and not settings.stages:
        reason = "the board began without stages, and cannot gain them; import into a new board"
        raise SettingsConflict(reason, "--stage")
    for name in columns.segments:
        if name not in settings.segments:
            known = ", ".join(settings.segments) or "none"
            raise SettingsConflict(
                f"the file fills segment {name!r}, but the board has {known};"
                " use --segment NAME=COLUMN, or another board",
                "segments",
            )
    return settings
