"""Warnings about a file that can be read, but may not give the board that was meant."""

import re
import shlex
import unicodedata
from collections.abc import Iterator
from itertools import chain, compress, count, islice

from rankboard.files.importing.selection import Selection
from rankboard.model.board.settings import Settings
from rankboard.model.errors import quoted
from rankboard.model.time.periods import ALL_TIME

SHOWN = 5
_NO_TIME = re.compile(r" *=?(-1([.,]0*)?|-.*:.*|[^+1-9]*0[^1-9]*) *")
# Matches a small or signed score. In a column with these, 0 and -1 are probably real scores too.
_SMALL = re.compile(r" *(\+.*|-?[2-5]|1|-[1-9]\d+) *")
_INVISIBLE = re.compile("[\xad\u200b\u200e\u200f\u2060\ufeff]")


def about(selection: Selection, settings: Settings, *, order_is_known: bool) -> Iterator[str]:
    columns, table = selection.columns, selection.table
    yield from table.warnings
    if table.western:
        texts = (
            text for it in selection.cells for text in chain(it.players, it.names, *it.segments)
        )
        odd = next((f", as in {quoted(text)}" for text in texts if not text.isascii()), "")
        yield f"read the file as Western text{odd}; if it is not, give --encoding, such as cp1250"
    for n, column in enumerate([columns.player, *columns.segments.values()]):
        for one, other in islice(_lookalikes(selection, n), SHOWN):
            yield f"{columns.label(column)}: {one!a} and {other!a} look alike, but differ"
    if columns.exported and settings.keep == "sum" and set(settings.periods) != {ALL_TIME}:
        yield (
            "an export holds totals, and each went whole into the period of its last part;"
            " to keep periods from now on, add them to the board itself with update --periods"
        )
    for n, scale in enumerate(() if columns.as_exported else settings.scales()):
        label, survey = columns.label(columns.scores[n]), selection.numbers[n]
        if survey.has_times and scale.order == "desc" and not (order_is_known or columns.orders[n]):
            yield (
                f"{label} holds times, and the longest wins; if the shortest should,"
                " delete the board and import it with --order asc"
            )
        if scale.order == "desc":
            continue
        if survey.has_gaps and survey.unsigned != ["0"] and not survey.leader(scale):
            yield f"{label}: took {survey.seen['plus']} as it is, with no one time to add it to"
        elif found := _placeholders(selection, n):
            heading, lines = columns.heading(columns.scores[n]), ", ".join(map(str, found))
            filters = {shlex.quote(f"{heading}!={cell}") for cell in found.values()}
            yield (
                f"{label}: what may mean no result wins, in {table.unit} {lines};"
                f" to leave it out, add --where {' --where '.join(sorted(filters))}"
            )


def namesakes(selection: Selection, repeated: list[bytes]) -> str:
    columns, shown = selection.columns, ", ".join(quoted(it.decode()) for it in repeated)
    return (
        f"{columns.label(columns.player)} repeats {shown}, and each became one player;"
        f" to tell namesakes apart, give --player {columns.unique or 'a column of ids'}"
    )


def _placeholders(selection: Selection, score: int) -> dict[int, str]:
    """Find the first few scores, by line, that may stand for no result, such as 0 or -1."""
    found: dict[int, str] = {}
    for cells in selection.cells:
        values = cells.scores[score]
        if not selection.numbers[score].has_times and any(map(_SMALL.fullmatch, values)):
            return {}
        for n in islice(compress(count(), map(_NO_TIME.fullmatch, values)), SHOWN - len(found)):
            found[cells.lines[n]] = values[n].strip(" =")
    return found


def _lookalikes(selection: Selection, n: int) -> Iterator[tuple[str, str]]:
    """Yield pairs of different values that look alike, among players (`n` is 0) or a segment.

    Only about the first 10,000 unusual spellings are remembered.
    """
    odd: dict[str, str] = {}
    for cells in selection.cells:
        values = [cells.players, *cells.segments][n]
        if len(odd) < 10_000 and _look(text := " ".join(values)) != text:
            odd |= {look: value for value in values if (look := _look(value)) != value}
    for cells in selection.cells if odd else ():
        for value in dict.fromkeys([cells.players, *cells.segments][n]):
            if odd.get(look := _look(value), value) != value and look:
                yield value, odd.pop(look)


def _look(text: str) -> str:
    visible = text if text.isascii() else _INVISIBLE.sub("", unicodedata.normalize("NFKC", text))
    return " ".join(visible.split())
