"""Every error that rankboard raises. Each class has a stable `code`, which HTTP replies carry."""

from collections.abc import Iterator, Mapping
from datetime import date, time, timedelta, tzinfo
from decimal import Decimal
from enum import Enum
from numbers import Number
from pathlib import PurePath
from typing import ClassVar, Self
from uuid import UUID


class RankboardError(Exception):
    """The root of the tree. `field` is the input at fault, such as `score` or `items[1].score`."""

    code: ClassVar[str] = "error"

    def __init__(self, reason: str, field: str | None = None) -> None:
        super().__init__(reason, field)
        self.reason = reason
        self.field = field

    def __str__(self) -> str:
        return f"{self.field}: {self.reason}" if self.field else self.reason

    def within(self, parent: str) -> Self:
        """The same error, for a field that is part of `parent`."""
        return type(self)(self.reason, f"{parent}.{self.field}" if self.field else parent)


class InvalidInput(RankboardError, ValueError):
    """An argument is malformed or past a limit."""

    code = "invalid_input"


class InvalidScore(InvalidInput):
    """A score is not a number that this board takes, or would overflow a sum."""

    code = "invalid_score"


class InvalidCursor(InvalidInput):
    """A cursor is damaged or belongs to another ranking."""

    code = "invalid_cursor"


class UnknownSegment(InvalidInput):
    """The board has no segment of that name."""

    code = "unknown_segment"


class Unsupported(InvalidInput):
    """This store, or this kind of board, cannot honour the request."""

    code = "unsupported"


class NotFound(RankboardError, LookupError):
    """The thing named does not exist."""

    code = "not_found"


class BoardNotFound(NotFound):
    """No board has that name."""

    code = "board_not_found"


class PlayerNotFound(NotFound):
    """The player is not on the board."""

    code = "player_not_found"

    @classmethod
    def unranked(cls, player: str) -> Self:
        return cls(f"{quoted(player)} has no entry in this ranking", "player")


class PeriodNotFound(NotFound):
    """The period is older than the board retains."""

    code = "period_not_found"


class Conflict(RankboardError):
    """The request is well formed, but the board's state rules it out."""

    code = "conflict"


class SettingsConflict(Conflict):
    """The board exists with other settings, or the setting is fixed."""

    code = "settings_conflict"


class ScoreConflict(Conflict):
    """The player does not hold the score given as `if_score`."""

    code = "score_conflict"


class IdempotencyConflict(Conflict):
    """The idempotency key was used for other content."""

    code = "idempotency_conflict"


class BoardNotOpen(Conflict):
    """The board's `opens_at` is still ahead."""

    code = "board_not_open"


class BoardClosed(Conflict):
    """The board has closed."""

    code = "board_closed"


class PeriodClosed(Conflict):
    """Every period that the score is dated in has finished."""

    code = "period_closed"


class Forbidden(RankboardError):
    """The caller may not do this."""

    code = "forbidden"


class Unauthorized(Forbidden):
    """A server needs a key or a token for this, or does not accept the one that it was given."""

    code = "unauthorized"


class PlayerBanned(Forbidden):
    """The player is banned from the board."""

    code = "player_banned"


class BoardBlind(Forbidden):
    """The board hides its scores and ranks until it closes."""

    code = "board_blind"


class StoreError(RankboardError):
    """The store failed."""

    code = "store_error"


class StoreUnavailable(StoreError):
    """The store is down, busy, full or read-only. Nothing was written, so a retry is safe."""

    code = "store_unavailable"


class OutcomeUnknown(StoreError):
    """A write may or may not have been applied. Only a retry under its idempotency key is safe."""

    code = "outcome_unknown"


class IncompatibleStore(StoreError):
    """The store belongs to another program, or to a newer rankboard."""

    code = "incompatible_store"


class StoreCorrupt(StoreError):
    """Stored data is damaged."""

    code = "store_corrupt"


_QUOTED_CHARACTERS = 60
# Any other object's `repr` may spell out all that it holds, which shared parts can make endless.
_PLAIN = Number | date | time | timedelta | tzinfo | range | Enum | PurePath | UUID | type | None


def quoted(value: object) -> str:
    """A user's value as a short, single line that is safe in a message or a log."""
    text = ""
    try:
        for piece in _spelled(value):
            text += piece
            if len(text) > _QUOTED_CHARACTERS:
                return f"{text[: _QUOTED_CHARACTERS - 3]}..."
    except ValueError:  # too many digits to print
        return "that value"
    return text


def _spelled(value: object) -> Iterator[str]:
    """Much as `repr`, but piece by piece, so that what is cut off costs nothing."""
    if isinstance(value, str | bytes | bytearray):
        yield repr(value[:_QUOTED_CHARACTERS])
    elif isinstance(value, Decimal):
        yield str(value)
    elif isinstance(value, _PLAIN):
        yield repr(value)
    elif isinstance(value, Mapping | list | tuple | set | frozenset):
        marks = "[]" if isinstance(value, list) else "()" if isinstance(value, tuple) else "{}"
        yield marks[0]
        for number, part in enumerate(value):
            yield ", " if number else ""
            yield from _spelled(part)
            if isinstance(value, Mapping):
                yield ": "
                yield from _spelled(value[part])
        yield marks[1]
    else:
        yield f"<{type(value).__name__}>"
