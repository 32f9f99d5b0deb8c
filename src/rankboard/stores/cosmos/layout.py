"""The documents, and the index over them."""

from collections.abc import Iterable
from hashlib import blake2b

from msgspec import Struct, field
from msgspec.structs import astuple

from rankboard.model import players, segments
from rankboard.model.keep import Held, Outcome
from rankboard.model.players import Profile
from rankboard.stores.contract import Job, Listed, listed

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


class FormatStamp(Versioned, kw_only=True):
    format: int | None = None


class StoredJob(Struct, frozen=True):
    """A job, as its board's card holds it. `due` is when its lease ends.

    The store's own delete from a partition: `all` of it; a `period` from each player; the nodes
    that a failed `run` of the worker wrote; or the nodes that a successful one `replaced`.
    """

    kind: str
    partition: str
    which: str
    due: int
    again: bool = False
    note: bytes = b""


class Cache(Struct, frozen=True):
    """Where a board's computed ranks are, and how far into the change feed they reach."""

    partition: str
    root: str | None = None
    token: str | None = None
    # None until the worker has caught up for the first time.
    as_of: int | None = None
    # The latest `PlayerDocument.moved` that it has seen.
    moved: int = 0


class BoardState(Struct, kw_only=True):
    incarnation: str
    revision: int = field(default=0, name="settings_revision")
    # Where format 1 had that. Once it is null, a format 1 process that is still running fails on
    # this board, instead of writing its players back without the fields that it does not know.
    format_1_revision: int | None = field(default=None, name="revision")
    # As JSON text, since the service would round its numbers.
    settings: str
    version: int
    # A tag for each period. None is given twice, so a discarded period can never come back.
    tags: dict[str, str] = {}
    tags_given: int = 0
    # What the board was loaded with.
    attempts: int = 0
    stamp: int = 0

    def __post_init__(self) -> None:
        if self.format_1_revision is not None:
            self.revision = self.format_1_revision

    def add_periods(self, periods: Iterable[str]) -> None:
        for period in periods:
            if period not in self.tags:
                self.tags[period] = f"t{self.tags_given}"
                self.tags_given += 1


class Card(Versioned, kw_only=True):
    """A name: the board that has it, if any, and what its past holders have left to clear."""

    name: str
    board: BoardState | None = None
    due: int | None = None
    cache: Cache | None = None
    jobs: list[StoredJob] = field(default_factory=list, name="chores")
    listed: str | None = None
    chore_due: int | None = None

    @classmethod
    def blank(cls, name: str) -> "Card":
        return cls(id=f"b{_digest(name.encode())}", pk=CATALOG, name=name)

    def derive(self) -> None:
        if self.board:
            self.board.format_1_revision = None
        self.listed = self.name.encode().hex() if self.board else None
        self.chore_due = min((job.due for job in self.jobs), default=None)

    @property
    def live(self) -> BoardState:
        assert self.board
        return self.board

    def record(self) -> Listed:
        board = self.live
        return listed(self.name, board.incarnation, board.revision, board.settings)

    def strike(self, job: Job) -> StoredJob | None:
        """Take a job off the list, and give it as it stood there."""
        name = job.kind, job.incarnation, job.subject.decode()
        struck = [each for each in self.jobs if (each.kind, each.partition, each.which) == name]
        self.jobs = [each for each in self.jobs if each not in struck]
        return struck[0] if struck else None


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


class PlayerDocument(Versioned, kw_only=True):
    # Empty once they are erased, unless they are banned.
    player: bytes = b""
    joined: bool = False
    banned: bool = False
    name: str | None = None
    segments: bytes = b""
    named_at: int | None = None
    timeline: bytes = b""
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
    def blank(cls, partition: str, player: bytes) -> "PlayerDocument":
        return cls(id=f"p{_digest(partition.encode() + player)}", pk=partition)

    @property
    def profile(self) -> Profile:
        return Profile(self.name, self.segments, self.named_at, self.timeline)

    @profile.setter
    def profile(self, profile: Profile) -> None:
        self.name, self.segments, self.named_at, self.timeline = astuple(profile)

    def unpack(self, board: BoardState, periods: Iterable[str]) -> players.Player:
        held = {period: self.entries.get(board.tags.get(period, "")) for period in periods}
        entries = {period: entry for period, entry in held.items() if entry}
        return players.Player(self.joined, self.banned, self.profile, entries)

    def take(self, board: BoardState, before: players.Player, after: players.Player) -> None:
        """Take on the changes that were made to what `unpack` gave."""
        self.joined, self.profile = after.joined, after.profile
        for period in before.entries:
            del self.entries[board.tags[period]]
        self.entries |= {board.tags[period]: held for period, held in after.entries.items()}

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
