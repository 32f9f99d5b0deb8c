"""The documents."""

from collections.abc import Iterable
from hashlib import blake2b
from typing import Any, Literal

from msgspec import DecodeError, Struct, field, msgpack
from msgspec.structs import replace

from rankboard.model import names, players, segments
from rankboard.model.errors import StoreCorrupt
from rankboard.model.keep import Held, Outcome
from rankboard.model.ledger import claimant_of
from rankboard.model.log import Record
from rankboard.model.players import EVERYWHERE, HERE, Profile
from rankboard.stores.contract import DELIVERY, FILING, Job, Listed, listed
from rankboard.stores.cosmos import indexes
from rankboard.stores.cosmos.indexes import CATALOG, Index

_NOT_RANKINGS = "id", "version", "attempts", "member", "ban", "name"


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


# One step of a transactional batch.
Operation = tuple[Literal["create", "upsert", "replace", "delete"], Versioned]


class FormatStamp(Versioned, kw_only=True):
    format: int | None = None


class StoredJob(Struct, frozen=True):
    """A job, as its board's card holds it. `due` is when its lease ends.

    The store's own delete from a partition: `all` of it; each `period` whose tag is in `which`,
    from each player; an erased player's `log`; the nodes that a failed `run` of the worker wrote;
    or the nodes that a successful one `replaced`.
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
    # Over the players in the tree. Format 1 kept neither, so they hold only once it `is_tallied`.
    members: int = 0
    attempts: int = 0
    is_tallied: bool = True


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
    # If set, the players after this id may be indexed only as format 1 left them.
    unfiled: str | None = None

    def __post_init__(self) -> None:
        if self.format_1_revision is not None:
            self.revision = self.format_1_revision

    def index(self, name: str) -> Index:
        """For a ranking, or for another property that a player's document had in format 1."""
        if self.unfiled is None:
            return indexes.own(self.incarnation, name)
        path = f"c.{name}" if name in _NOT_RANKINGS else f"c.sort.{name}"
        return Index(self.incarnation, path, shared=True)

    def add_periods(self, periods: Iterable[str]) -> None:
        for period in periods:
            if period not in self.tags:
                self.tags[period] = f"t{self.tags_given}"
                self.tags_given += 1

    def knows(self, documents: Iterable["PlayerDocument"]) -> bool:
        """False if one has an entry in a period that was added after this state was read."""
        return all(int(tag[1:]) < self.tags_given for it in documents for tag in it.entries)


class Card(Versioned, kw_only=True):
    """A name: the board that has it, if any, and what its past holders have left to clear."""

    name: str
    board: BoardState | None = None
    due: int | None = None
    cache: Cache | None = None
    jobs: list[StoredJob] = field(default_factory=list, name="chores")
    listed: str | None = None
    chore_due: int | None = None
    # When its first delivery is due, under a path that the containers of every format index.
    sort: dict[str, int] = {}

    @classmethod
    def blank(cls, name: str) -> "Card":
        return cls(id=f"b{_digest(name.encode())}", pk=CATALOG, name=name)

    def derive(self) -> None:
        if self.board and self.board.format_1_revision is not None:
            self.board.format_1_revision, self.board.unfiled = None, "p"
            self.jobs.append(StoredJob(FILING, self.board.incarnation, "", 0))
            self.cache = self.cache and replace(self.cache, token=None, is_tallied=False)
        self.listed = self.name.encode().hex() if self.board else None
        self.chore_due = min((job.due for job in self.queue(False)), default=None)
        self.sort = {"delivery": waiting[0].due} if (waiting := self.queue(True)) else {}

    def queue(self, of_deliveries: bool) -> list[StoredJob]:
        """Soonest first."""
        jobs = (job for job in self.jobs if (job.kind == DELIVERY) == of_deliveries)
        return sorted(jobs, key=lambda job: job.due)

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


class Part(Struct, frozen=True, omit_defaults=True):
    """One player's share of a receipt."""

    key: str
    memo: bytes
    expires: int
    # A digest of the whole write, and how many changes it has.
    content: str
    size: int
    # By the index of the change.
    outcomes: list[tuple[int, list[Outcome]]]
    attempts: list[tuple[int, bytes]] = []


class LogDocument(Versioned, kw_only=True):
    """One record."""

    # Packed, since the service would round its numbers.
    record: bytes = b""
    # `record` puts it in order, `log` files it under its player, and `pending` in its queue.
    sort: dict[str, dict[str, str]] = {}
    # While it is pending, the periods and the quotas that it waits in. None looks like a tag.
    periods: list[str] = []

    @classmethod
    def of(cls, partition: str, record: Record) -> "LogDocument":
        document = cls(id=cls.id_of(record.key), pk=partition, record=msgpack.encode(record))
        document.derive()
        return document

    @staticmethod
    def id_of(key: bytes) -> str:
        return f"l{key.hex()}"

    @staticmethod
    def decode(packed: bytes) -> Record:
        try:
            return msgpack.decode(packed, type=Record)
        except DecodeError as error:
            raise StoreCorrupt(f"an attempt in Cosmos DB cannot be read: {error}") from None

    @property
    def key(self) -> bytes:
        return bytes.fromhex(self.id[1:])

    @property
    def filed(self) -> str:
        return self.sort[indexes.group_of(self.pk)]["log"]

    @property
    def owner(self) -> str:
        """The id of the player's document."""
        return self.filed.removesuffix(self.id[1:])

    def derive(self) -> None:
        if not self.record:  # a blank
            return
        record = self.decode(self.record)
        owner, key = PlayerDocument.blank(self.pk, record.player), record.key.hex()
        own = {"record": key, "log": owner.filed(record.key)}
        self.sort, self.periods = {indexes.group_of(self.pk): own}, []
        if record.lists:
            queue, *self.periods = record.lists
            own["pending"] = queue + key


class RowDocument(Versioned, kw_only=True):
    """One row of a ledger."""

    key: bytes
    value: bytes = b""
    # `row` puts it in order, and `claimant` files a claim under its player's document.
    sort: dict[str, dict[str, str]] = {}

    @classmethod
    def of(cls, partition: str, key: bytes, value: bytes = b"") -> "RowDocument":
        own = {"row": key.hex()}
        if player := claimant_of(key):
            own["claimant"] = PlayerDocument.blank(partition, player).id
        sort = {indexes.group_of(partition): own}
        return cls(id=f"r{_digest(key)}", pk=partition, key=key, value=value, sort=sort)


class PlayerDocument(Versioned, kw_only=True):
    # Empty once they are erased, unless they are banned.
    player: bytes = b""
    joined: bool = False
    banned: bool = False
    banned_everywhere: bool = False
    name: str | None = None
    segments: bytes = b""
    named_at: int | None = None
    timeline: bytes = b""
    # By the period's tag.
    entries: dict[str, Held] = {}
    parts: list[Part] = []
    log_ends: tuple[bytes, bytes] | None = None
    # How often the log has changed other than by growing.
    log_edits: int = 0
    # The last key of a log that was erased. Records up to it only await a job.
    erased: bytes = b""
    attempts: int = 0
    stamp: int = 0
    # When they last changed at all, and when a sort key of theirs last did.
    version: int = 0
    moved: int = 0
    sort: dict[str, Any] = {}
    # Whether it is also indexed where format 1 had it, as it must be while the board is upgraded.
    shared: bool = False
    member: bool = False
    ban: str | None = None
    periods: list[str] = []
    tickets: list[str] = []

    @classmethod
    def blank(cls, partition: str, player: bytes) -> "PlayerDocument":
        return cls(id=f"p{_digest(partition.encode() + player)}", pk=partition)

    @property
    def bans(self) -> int:
        return HERE * self.banned | EVERYWHERE * self.banned_everywhere

    @property
    def profile(self) -> Profile:
        return Profile(self.name, self.segments, self.named_at, self.timeline)

    @profile.setter
    def profile(self, profile: Profile) -> None:
        assert not profile.seats  # leagues are refused
        self.name, self.segments = profile.name, profile.segments
        self.named_at, self.timeline = profile.named_at, profile.timeline

    def unpack(self, board: BoardState, periods: Iterable[str]) -> players.Player:
        held = {period: self.entries.get(board.tags.get(period, "")) for period in periods}
        entries = {period: entry for period, entry in held.items() if entry}
        return players.Player(self.joined, self.bans, self.profile, entries, {}, self.log_ends)

    def take(
        self, board: BoardState, before: players.Player, after: players.Player
    ) -> list[Operation]:
        """Take on the changes that were made to what `unpack` gave, for a board that `knows` this
        document. Returns those to the log, which must be stored with it."""
        self.joined, self.profile = after.joined, after.profile
        # Entries in discarded periods go too, which saves their job a write.
        untouched = {tag for period, tag in board.tags.items() if period not in before.entries}
        self.entries = {tag: held for tag, held in self.entries.items() if tag in untouched}
        self.entries |= {board.tags[period]: held for period, held in after.entries.items()}
        return self._take_log(before.log, after.log)

    def _take_log(self, before: dict[bytes, Record], after: dict[bytes, Record]) -> list[Operation]:
        last, gone = self.log_ends[1] if self.log_ends else b"", before.keys() - after.keys()
        operations: list[Operation] = [
            # Creating fails, as it should, if another player's record happens to have the key.
            ("create" if key > last else "upsert", LogDocument.of(self.pk, record))
            for key, record in after.items()
            if record != before.get(key)
        ]
        operations += [("delete", LogDocument.of(self.pk, before[key])) for key in gone]
        self.log_edits += any(verb != "create" for verb, _ in operations)
        # Less than a page is ever deleted, so `after` has the first of those that are left.
        keys = {*(self.log_ends or ()), *after} - gone
        self.log_ends = (min(keys), max(keys)) if keys else None
        return operations

    def filed(self, key: bytes) -> str:
        """Where a record of theirs with this key stands in the index of all logs."""
        return self.id + key.hex()

    def holds(self, record: LogDocument) -> bool:
        return self.log_ends is not None and self.erased < record.key <= self.log_ends[1]

    def erase(self) -> None:
        self.joined, self.profile, self.entries = False, players.NO_PROFILE, {}
        if self.log_ends:
            self.erased, self.log_ends = self.log_ends[1], None
            self.log_edits += 1

    @property
    def is_counted(self) -> bool:
        return self.joined and not self.bans

    def rankings(self) -> dict[str, bytes]:
        """Their sort key in each that they are in."""
        return {
            ranking_name(tag, scope): held.head + self.player
            for tag, held in ({} if self.bans else self.entries).items()
            for scope in (segments.OVERALL, *segments.split(held.segments))
        }

    def derive(self) -> None:
        group, keys = indexes.group_of(self.pk), {k: v.hex() for k, v in self.rankings().items()}
        stored = self.sort.get(group, self.sort)
        if keys != {name: key for name, key in stored.items() if name not in _NOT_RANKINGS}:
            self.moved = self.version
        self.shared |= bool(self.etag) and group not in self.sort  # format 1 wrote it
        filed, ban = names.key_of(self.name), self.player.hex() if self.banned else None
        name = filed and (filed + b"\0" + self.player).hex()
        others = self.id, self.version, self.attempts, self.is_counted, ban, name
        own = keys | {it: value for it, value in zip(_NOT_RANKINGS, others, strict=True) if value}
        self.sort = {group: own, **(keys if self.shared else {})}
        self.member, self.ban = (self.is_counted, ban) if self.shared else (False, None)
        self.periods = sorted(self.entries)
        self.tickets = [part.key for part in self.parts]


def ranking_name(tag: str, scope: bytes) -> str:
    """The property under `sort`. No user's text is in it, so it can stand in a query."""
    return f"{tag}_{_digest(scope)}" if scope else tag


def _digest(value: bytes) -> str:
    return blake2b(value, digest_size=16).hexdigest()
