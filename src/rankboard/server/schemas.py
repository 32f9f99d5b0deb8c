"""Bodies that exist only over HTTP. The library checks requests; these describe them."""

from datetime import datetime
from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType

from rankboard.model.shapes import Entry, Result

_Score = float | str | list[float | str]
_Segments = dict[str, str | None] | None


class Submission(Struct, forbid_unknown_fields=True):
    """A score. `if_score` is the score that the player must still hold, or null for none."""

    player: str | int
    score: _Score
    at: datetime | None = None
    name: str | None = None
    metadata: dict[str, Any] | None = None
    segments: _Segments = None
    if_score: _Score | UnsetType | None = UNSET


class Profile(Struct, forbid_unknown_fields=True):
    """What a player joins with."""

    name: str | None = None
    segments: _Segments = None


class Edit(Struct, forbid_unknown_fields=True):
    """What to change. A null name clears it. A score needs the admin key."""

    name: str | UnsetType | None = UNSET
    segments: _Segments = None
    score: _Score | None = None


class Players(Struct, forbid_unknown_fields=True):
    """Up to 1,000 ids."""

    players: list[str | int]


class Accepted(Struct):
    """All that a blind board says of a score, except to an admin."""

    outcome: Literal["accepted"] = "accepted"


class Results(Struct):
    """One for each item of a list, in order."""

    results: list[Result]


class AllAccepted(Struct):
    """A blind board's reply to a list."""

    results: list[Accepted]


class PlayerEntries(Struct):
    """A player's entry, or null, on each board that was asked for."""

    player: str
    entries: dict[str, Entry | None]


class Erased(Struct):
    """How many boards held the player."""

    boards: int


class Health(Struct):
    """A probe's reply."""

    status: Literal["ok"] = "ok"
