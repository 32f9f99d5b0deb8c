"""A whole board in a form that no store owns, for imports, backups and copies.

Records come in batches of a few thousand, because millions of them pass through. A backup holds
them as arrays, so a new field goes last, with a default.
"""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

from msgspec import Struct

from rankboard.model.ledger import Row
from rankboard.model.log import Record


class MemberRecord(Struct, array_like=True, gc=False):
    """A player, then the fields of `players.Profile`."""

    player: bytes
    name: str | None = None
    segments: bytes = b""
    named_at: int | None = None
    timeline: bytes = b""
    seats: bytes = b""


class EntryRecord(Struct, array_like=True, gc=False):
    """A player, then the fields of `keep.Held`."""

    player: bytes
    head: bytes
    seen: int | None = None
    metadata: bytes | None = None
    segments: bytes = b""
    timeline: bytes = b""
    start: bytes = b""


class Sink(Protocol):
    """Where a store dumps a board. Banned players' members and entries are included."""

    def counters(self, attempts: int, stamp: int) -> None: ...

    def bans(self, players: Sequence[bytes]) -> None: ...

    def members(self, batch: Sequence[MemberRecord]) -> None: ...

    def entries(self, period: str, batch: Sequence[EntryRecord]) -> None: ...

    def log(self, batch: Sequence[Record]) -> None: ...

    def progress(self, done: int, total: int) -> None:
        """From a store on which a dump takes long."""

    # The library gives the rest itself, after the store's dump.

    def seated(self, period: str, counts: Sequence[int]) -> None: ...

    def ledger(self, rows: Sequence[Row]) -> None: ...


class Discarding:
    """A `Sink` that keeps nothing, for those that want only a part."""

    def _discard(self, *_: object) -> None:
        pass

    counters: Any = _discard
    bans: Any = _discard
    members: Any = _discard
    entries: Any = _discard
    log: Any = _discard
    progress: Any = _discard
    seated: Any = _discard
    ledger: Any = _discard


class Contents(Protocol):
    """What a store loads a board from. Every entry's and record's player is among the members."""

    # Kept with a load that can be resumed: see `Resuming`.
    label: bytes

    def progress(self, done: int, total: int) -> None:
        """From a store that reads far ahead of what it has written."""

    def counters(self) -> tuple[int, int]:
        """The count of attempts, and the last stamp given to an undated score."""

    def bans(self) -> Iterator[Sequence[bytes]]: ...

    def members(self) -> Iterator[Sequence[MemberRecord]]:
        """In order of player."""

    def periods(self) -> Sequence[str]: ...

    def entries(self, period: str) -> Iterator[Sequence[EntryRecord]]:
        """In order of player."""

    def keys(self, period: str) -> Iterator[tuple[bytes, Sequence[bytes]]]:
        """Scopes, each with a batch of its unbanned sort keys, in order of scope and key."""

    def seated(self, period: str) -> Sequence[int]:
        """How many seats each tier has given out; or nothing, for a period without leagues."""

    def log(self) -> Iterator[Sequence[Record]]:
        """All the players' records, in order of key."""

    def ledger(self) -> Iterator[Sequence[Row]]:
        """Each row once, in any order."""
