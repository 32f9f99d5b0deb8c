"""Exact numbers. A score is held as `units`: a signed 64-bit integer, scaled by `decimals`."""

import decimal
import numbers
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Literal

import msgspec

from rankboard.model import limits
from rankboard.model.errors import InvalidScore, quoted

Number = int | Decimal
Score = Number | list[Number]
NumberLike = int | float | Decimal | str
ScoreLike = NumberLike | Sequence[NumberLike]
Order = Literal["desc", "asc"]
Format = Literal["number", "time"]

LOWEST, HIGHEST = -(2**63), 2**63 - 1

# The caller's decimal context may round, so use one with enough precision for any accepted number.
_EXACT = decimal.Context(prec=3 * limits.NUMBER_CHARACTERS, rounding=decimal.ROUND_HALF_EVEN)
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,4})?", re.ASCII)
_TIME = re.compile(r"(-?)(?:(\d+):(?=[0-5]\d:))?(\d+):([0-5]\d(?:\.\d+)?)", re.ASCII)


def parse_number(value: object, field: str, format: Format = "number") -> Number:
    """Read a finite number exactly. A float stands for the digits that it prints as."""
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        return int(value)
    if isinstance(value, float | Decimal | str):
        text = str(value).strip()
        if len(text) > limits.NUMBER_CHARACTERS:
            raise InvalidScore(f"must be at most {limits.NUMBER_CHARACTERS} characters", field)
        if _NUMBER.fullmatch(text):
            return Decimal(text)
        if time := _TIME.fullmatch(text):
            if format != "time":
                raise InvalidScore(f"{quoted(value)} is a time, which needs format 'time'", field)
            sign, hours, minutes, seconds = time.groups()
            total = _EXACT.add(Decimal(seconds), int(hours or 0) * 3600 + int(minutes) * 60)
            return total.copy_negate() if sign else total
    wanted = "seconds or a time such as 1:02:03.45" if format == "time" else "a finite number"
    raise InvalidScore(f"must be {wanted}, not {quoted(value)}", field)


def show_number(number: Number, format: Format = "number") -> str:
    """Format a number for people to read, in a form that `parse_number` accepts."""
    text = f"{number:f}" if isinstance(number, Decimal) else str(number)
    if format == "number":
        return text
    whole, point, fraction = text.lstrip("-").partition(".")
    minutes, seconds = divmod(int(whole), 60)
    hours, minutes = divmod(minutes, 60)
    clock = f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"
    return f"{'-' if number < 0 else ''}{clock}{point}{fraction}"


class Scale(msgspec.Struct, frozen=True):
    """How one column's numbers are read, bounded and shown."""

    order: Order
    decimals: int
    format: Format
    min_score: Number | None
    max_score: Number | None

    def units(self, value: object, field: str) -> int:
        """Convert a caller's score to units, rounding half to even if the board has decimals."""
        if type(value) is int:
            units: int = value * 10**self.decimals
        else:
            exact = self._scaled(value, field)
            units = int(_EXACT.to_integral_value(exact))
            if units != exact and not self.decimals:
                raise InvalidScore(
                    f"{quoted(value)} has a fraction, but decimals is 0; send a whole number,"
                    " or create the board with decimals",
                    field,
                )
        if not LOWEST <= units <= HIGHEST:
            low, high = (show_number(self.number(end)) for end in (LOWEST, HIGHEST))
            raise InvalidScore(f"must be from {low} to {high}, not {quoted(value)}", field)
        return units

    def require_within_bounds(self, units: int, field: str) -> None:
        number = self.number(units)
        if self.min_score is not None and number < self.min_score:
            raise InvalidScore(f"{show_number(number)} is below min_score, {self.min_score}", field)
        if self.max_score is not None and number > self.max_score:
            raise InvalidScore(f"{show_number(number)} is above max_score, {self.max_score}", field)

    def edge_units(self, value: object, field: str, rounding: str) -> int:
        """Convert one end of a score range to units, rounded inwards. It may not fit in 64 bits."""
        return int(self._scaled(value, field).to_integral_value(rounding, _EXACT))

    def number(self, units: int) -> Number:
        return Decimal(units).scaleb(-self.decimals, _EXACT) if self.decimals else units

    def _scaled(self, value: object, field: str) -> Decimal:
        number = parse_number(value, field, self.format)
        # Clamp first: anything past 64 bits is equally out of range, and 1e9999 is slow to expand.
        return Decimal(max(2 * LOWEST, min(number, 2 * HIGHEST))).scaleb(self.decimals, _EXACT)
