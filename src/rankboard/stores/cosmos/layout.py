"""The documents, and the index over them."""

from collections.abc import Iterable
from hashlib import blake2b
from typing import Literal

from msgspec import Struct, field

from rankboard.model import segments
from rankboard.model.keep import Held, Outcome
from rankboard.model.settings import Settings
from rankboard.stores.contract import BoardRecord

FORMAT = 1
CATALOG = "catalog"

_INDEXED = (
    *("pk/?", "listed/?", "due/?", "chore_due/?", "cache/partition/?", "run/?"),
    *("sort/*", "version/?", "attempts/?", "member/?", "ban/?", "periods/[]/?", "tickets/[]/?"),
)
INDEXING_POLICY = {
    "indexingMode": "consistent",
    "includedPaths": [{"path": f"/{path}"} for path in _INDEXED],
    "excludedPaths": [{"path": "/*"}],
}


class Versioned(Struct, kw_only=True, omit_defaults=True):
    """A document that is replaced only by ETag."""

    id: str
    pk: str
    etag: str | None = field(default=None, name="_etag")
    # How often it has been written, and a random mark of each of the last few writes.
    writes: int = 0
    marks: list[str] = []

    def derive(self) -> None:
        """Fill in the properties that exist only to be indexed."""


class Chore(Struct, frozen=True):
    """Something to delete from a partition, once it is due.

    That is all of it; a `period` from each player; the nodes that a failed `run` of the worker
    wrote; or the nodes that a successful one `replaced`.
    """

    kind: Literal["all", "period", "run", "replaced"]
    partition: str
    which: str
    due: int
    again: bool = False


class Cache(Struct, frozen=True):
    """Where a board's computed ranks are, and how far into the change feed they reach."""

    partition: str
    root: str | None = None
    token: str | None = None
    # None until the worker has caught up for the first time.
    as_of: int | None = None
    # The latest `Player.moved` that it has seen.
    moved: int = 0


class Board(Struct):
    incarnation: str
    revision: int
    # As JSON text, since the service would round its numbers.
    settings: str
    version: int
    # A tag for each period. None is given twice, so a discarded period can never come back.
    tags: dict[str, str] = {}
    tags_given: int = 0
    # What the board was loaded with.
    attempts: int = 0
    stamp: int = 0

    def add_periods(self, periods: Iterable[str]) -> None:
        for period in periods:
            if period not in self.tags:
                self.tags[period] = f"t{self.tags_given}"
                self.tags_given += 1


class Head(Versioned, kw_only=True):
    """A name: the board that has it, if any, and what its past holders have left to clear."""

    name: str
    board: Board | None = None
    due: int | None = None
    cache: Cache | None = None
    chores: list[Chore] = []
    listed: str | None = None
    chore_due: int | None = None

    @classmethod
    def blank(cls, name: str) -> "Head":
        return cls(id=f"b{_digest(name.encode())}", pk=CATALOG, name=name)

    def derive(self) -> None:
        self.listed = self.name.encode().hex() if self.board else None
        self.chore_due = min((chore.due for chore in self.chores), default=None)

    @property
    def live(self) -> Board:
        assert self.board
        return self.board

    def record(self) -> BoardRecord:
        board = self.live
        settings = Settings.from_json(board.settings)
        return BoardRecord(self.name, board.incarnation, board.revision, settings)


class Part(Struct, frozen=True):
    """One player's share of a receipt."""

    key: str
    memo: bytes
    expires: int
    # A digest of the whole write, and how many changes it has.
    content: str
    size: int
    # By the index of the change.
    outcomes: list[tuple[int, list[Outcome]]]


class Player(Versioned, kw_only=True):
    # Empty once they are erased, unless they are banned.
    player: bytes = b""
    joined: bool = False
    banned: bool = False
    name: str | None = None
    segments: bytes = b""
    # By the period's tag.
    entries: dict[str, Held] = {}
    parts: list[Part] = []
    attempts: int = 0
    stamp: int = 0
    # When they last changed at all, and when a sort key of theirs last did.
    version: int = 0
    moved: int = 0
    sort: dict[str, str] = {}
    member: bool = False
    ban: str | None = None
    periods: list[str] = []
    tickets: list[str] = []

    @classmethod
    def blank(cls, partition: str, player: bytes) -> "Player":
        return cls(id=f"p{_digest(partition.encode() + player)}", pk=partition)

    def derive(self) -> None:
        sort = {
            ranking_name(tag, scope): (held.head + self.player).hex()
            for tag, held in ({} if self.banned else self.entries).items()
            for scope in (segments.OVERALL, *segments.split(held.segments))
        }
        if sort != self.sort:
            self.sort, self.moved = sort, self.version
        self.member = self.joined and not self.banned
        self.ban = self.player.hex() if self.banned else None
        self.periods = sorted(self.entries)
        self.tickets = [part.key for part in self.parts]


def ranking_name(tag: str, scope: bytes) -> str:
    """The property under `sort`. No user's text is in it, so it can stand in a query."""
    return f"{tag}_{_digest(scope)}" if scope else tag


def _digest(value: bytes) -> str:
    return blake2b(value, digest_size=16).hexdigest()
