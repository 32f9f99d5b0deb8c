"""A column of scores: how it writes its numbers, decided from all of them, and their values."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache

from rankboard.files.importing.options import DecimalMark
from rankboard.model import limits
from rankboard.model.errors import InvalidInput, InvalidScore, quoted
from rankboard.model.scores import HIGHEST, LOWEST, Scale, parse_number

# Put before a number whose point is a decimal point, whatever the rest of its column does.
EXACT = "="

_MARKS: tuple[DecimalMark, ...] = (".", ",")
_UNIT = re.compile(r"^([-+(]?) ?([$€£¥₹]) ?| ?([$€£¥₹%])(?=\)?$)")
_LOOKALIKES = str.maketrans("−–’", "--'")
_SPELLED_TIME = re.compile(
    r"(?=\d)(?!\d+ ?m$)"  # a lone 5m may as well be metres
    r"(?:(\d+) ?h ?)?(?:(\d+) ?m(?!s)(?:in)? ?)?(?:(\d+)([.,]\d+)? ?s ?)?(?:(\d{1,3}) ?ms)?",
    re.ASCII,
)
_TIME = re.compile(r"-?\d+(:\d\d){1,2}([.,]\d+)?", re.ASCII)
_NUMBER = {
    mark: re.compile(
        rf"""(?P<sign>[-+]?) (?=[{mark}]?\d)
        (?P<whole> \d* | [1-9]\d{{0,2}} (?P<gap>[{other}\ ']) \d{{3}} (?:(?P=gap)\d{{3}})*
            | [1-9]\d? (?:[{other}]\d\d)+ [{other}]\d{{3}} )
        (?P<fraction>[{mark}]\d*)? (?P<exponent>[eE][-+]?\d{{1,3}})?""",
        re.ASCII | re.VERBOSE,
    )
    for mark, other in (".,", ",.")
}
_SHAPE = str.maketrans("0123456789\0", "11111111110")


def plain(cell: str, mark: DecimalMark) -> str | None:
    """A cell as the model reads numbers and times, or None if it is neither under this mark."""
    text = cell.strip()
    if not text.isascii():  # narrow spaces and full-width digits, but not 10² or ½
        text = "".join(map(_usual_form, text)).translate(_LOOKALIKES)
    if text.startswith(EXACT):
        text, mark = text[1:], "."
    if len(text) > limits.NUMBER_CHARACTERS:
        return None
    if _TIME.fullmatch(text):
        return text.replace(",", ".")
    if spelled := _SPELLED_TIME.fullmatch(text):
        hours, minutes, seconds, fraction, milliseconds = spelled.groups("")
        total = int(hours or 0) * 3600 + int(minutes or 0) * 60 + int(seconds or 0)
        fraction = f".{milliseconds:0>3}" if milliseconds else fraction.replace(",", ".")
        return f"{total // 60}:{total % 60:02}{fraction}"
    text = _UNIT.sub(r"\1", text, count=1)
    if text.startswith("(") and text.endswith(")"):  # an accountant's minus
        text = f"-{text[1:-1]}"
    elif text.endswith("-"):
        text = f"-{text[:-1]}"
    if not (number := _NUMBER[mark].fullmatch(text)):
        return None
    whole, fraction = re.sub(r"\D", "", number["whole"]), number["fraction"] or ""
    return number["sign"] + whole + fraction.replace(",", ".") + (number["exponent"] or "")


def _usual_form(character: str) -> str:
    alike = unicodedata.decomposition(character).startswith(("<wide>", "<noBreak>"))
    return unicodedata.normalize("NFKC", character) if alike or character.isspace() else character


def is_number(cell: str) -> bool:
    return any(plain(cell, mark) for mark in _MARKS)


class NumberSurvey:
    """Looks at every cell of a column, but works only on each new shape, such as `1,111.11`."""

    def __init__(self, column: str, *, padded: bool) -> None:
        self._column = column
        # Whether a trailing `.0` is a decimal place, and not a whole number that was once a float.
        self._padded = padded
        self._places = dict.fromkeys(_MARKS, 0)
        # The first cell to show each trait, and where it is.
        self._examples: dict[str, str] = {}

    @property
    def has_times(self) -> bool:
        return "time" in self._examples

    def decimals(self, mark: DecimalMark) -> int:
        return min(self._places[mark], limits.DECIMALS)

    def add(self, cells: Sequence[str], unit: str, lines: Sequence[int]) -> None:
        text = "\n" + "\n".join(cells) + "\n"
        if text.count("\n") != len(cells) + 1:
            text = "\n" + "\n".join(cell.strip().replace("\n", "?") for cell in cells) + "\n"
        if not self._padded:
            text = text.replace(".0\n", ".\n").replace(",0\n", ",\n")
        # A leading zero is kept, since 0,123 cannot be in thousands.
        text = text.replace("\n0", "\n\0").replace("-0", "-\0")
        shapes = text.translate(_SHAPE).split("\n")[1:-1]
        if "e" in text or "E" in text:  # an exponent's digits matter
            shapes = [c if "e" in s.lower() else s for c, s in zip(cells, shapes, strict=True)]
        for shape in dict.fromkeys(shapes):
            traits, places = _study(shape)
            for mark, count in places.items():
                self._places[mark] = max(self._places[mark], count)
            for trait in traits - self._examples.keys():
                at = shapes.index(shape)
                self._examples[trait] = f"{quoted(cells[at].lstrip(EXACT))} ({unit} {lines[at]})"

    def mark(
        self, given: DecimalMark | None, *, point_is_usual: bool, expecting_point: bool
    ) -> DecimalMark:
        """The column's decimal mark. Raises unless the cells, or the caller, settle it."""
        seen = self._examples
        units = [example for trait, example in seen.items() if trait.startswith("unit")]
        if len(units) > 1:
            raise InvalidInput(f"{self._column} mixes units: {units[0]} and {units[1]}")
        if given:
            return given
        remedy = "say which with --decimal-mark point or --decimal-mark comma"
        if "." in seen and "," in seen:
            raise InvalidInput(
                f"{self._column} has a decimal point in {seen['.']} but a decimal comma in"
                f" {seen[',']}; {remedy}"
            )
        for mark in _MARKS:
            if mark in seen:
                return mark
        doubts = [mark for mark in _MARKS if f"either {mark}" in seen]
        if self.has_times and len(doubts) == 1:
            return doubts[0]  # 59.310 beside 1:02.500
        # Where every cell is like 1.234, both readings give one order, so the usual one will do.
        harmless = point_is_usual and "whole" not in seen
        if not doubts or (doubts == ["."] and (harmless or expecting_point)):
            return "."
        raise InvalidInput(
            f"{self._column} is ambiguous: the {'point' if doubts[-1] == '.' else 'comma'} in"
            f" {seen[f'either {doubts[-1]}']} may mark thousands or decimals; {remedy}"
            " (the one that marks decimals)"
        )


@lru_cache(maxsize=4096)
def _study(shape: str) -> tuple[set[str], dict[DecimalMark, int]]:
    """What a cell shows of its column, and its decimal places under each mark that can read it."""
    readings = {mark: text for mark in _MARKS if (text := plain(shape, mark))}
    places = {
        mark: max(0, -int(Decimal(text.rpartition(":")[2]).as_tuple().exponent))
        for mark, text in readings.items()
    }
    traits: set[str] = set()
    if len(readings) == 1:
        traits.update(readings)
    elif readings.get(".") != readings.get(","):
        traits.add("either ." if "." in shape else "either ,")
    elif readings:
        traits.add("time" if ":" in readings["."] else "whole")
    if readings and (unit := _UNIT.search(shape.strip())):
        traits.add(f"unit {unit[2] or unit[3]}")
    return traits, places


class NumberReader:
    """Turns a column's cells into a board's units."""

    def __init__(self, scale: Scale, mark: DecimalMark) -> None:
        self._scale = scale
        self._mark = mark
        fraction = rf"(?:[{mark}][0-9]{{1,{scale.decimals}}})?" if scale.decimals else ""
        self._simple = re.compile(rf"(?:-?[0-9]{{1,19}}{fraction}\n)*+")
        self.rounded = 0

    def many(self, cells: Sequence[str]) -> list[int] | None:
        """Every cell's units at once, or None if any of them needs a closer look."""
        scale, mark, places = self._scale, self._mark, self._scale.decimals
        text = "\n".join(cells) + "\n"
        if not self._simple.fullmatch(text) or text.count("\n") != len(cells):
            return None
        if places:
            parts = [cell.partition(mark) for cell in cells]
            cells = [whole + fraction.ljust(places, "0") for whole, _, fraction in parts]
        units = list(map(int, cells))
        low, high = min(units), max(units)
        try:
            scale.require_within_bounds(low, "")
            scale.require_within_bounds(high, "")
        except InvalidScore:
            return None
        return units if low >= LOWEST and high <= HIGHEST else None

    def one(self, cell: str) -> int:
        scale, text = self._scale, plain(cell, self._mark)
        if text is None:
            if is_number(cell):
                raise InvalidScore(f"{quoted(cell)} does not use {self._mark!r} for decimals")
            shown = quoted(cell.removeprefix(EXACT))
            raise InvalidScore(f"{shown} is not a number or a time" if cell.strip() else "is empty")
        units = scale.units(text, "")
        scale.require_within_bounds(units, "")
        self.rounded += scale.number(units) != parse_number(text, "", scale.format)
        return units
