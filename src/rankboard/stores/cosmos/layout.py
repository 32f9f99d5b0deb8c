"""The documents."""

from collections.abc import Iterable
from hashlib import blake2b
from typing import Any, Literal

from msgspec import DecodeError, Struct, field, msgpack
from msgspec.structs import astuple, replace

from rankboard.model.errors import StoreCorrupt
from rankboard.model.input import names
from rankboard.model.rules import segments
from rankboard.model.rules.keep import Outcome, StoredEntry
from rankboard.model.rules.keys import unpack_time
from rankboard.model.rules.log import Record
from rankboard.model.rules.players import ERASING, EVERYWHERE, HERE, Player, Profile
from rankboard.model.stored import rows
from rankboard.model.time.instants import SECOND
from rankboard.stores.cosmos import indexes
from rankboard.stores.cosmos.indexes import CATALOG, Index
from rankboard.stores.messages import Job, Listed, Queue, listed

_NOT_RANKINGS = "id", "version", "attempts", "member", "ban", "name"
# Between a name's key and its player, in the index of names.
NAME_END = b"\0"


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


class Sweep(Struct, frozen=True):
    """Something to delete from a partition, once it is `due`. Until then it is a lease.

    Its kind says what: `all` of the partition; each `period` whose tag is in `which`, from each
    player; the nodes that a failed `run` of the worker wrote; or those that a run `replaced`.
    """

    kind: str
    partition: str
    which: str
    due: int
    # True if it has been done once, and this is the second look.
    again: bool = False
    # For a load that is under way, how far it has got.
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
    # Over the players in the tree.
    members: int = 0
    attempts: int = 0


class BoardState(Struct, kw_only=True):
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

    def index(self, name: str) -> Index:
        return indexes.own(self.incarnation, name)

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

    # Older formats require `name`, so a process that knows only those fails on every card.
    name: str = field(name="board_name")
    board: BoardState | None = None
    cache: Cache | None = None
    sweeps: list[Sweep] = field(default_factory=list, name="chores")
    listed: str | None = None
    # The property's name is fixed by the indexing policy of existing containers.
    sweep_due: int | None = field(default=None, name="chore_due")

    @classmethod
    def blank(cls, name: str) -> "Card":
        return cls(id=f"b{_digest(name.encode())}", pk=CATALOG, name=name)

    def derive(self) -> None:
        self.listed = self.name.encode().hex() if self.board else None
        self.sweep_due = min((sweep.due for sweep in self.sweeps), default=None)

    @property
    def live(self) -> BoardState:
        assert self.board
        return self.board

    def record(self) -> Listed:
        board = self.live
        return listed(self.name, board.incarnation, board.revision, board.settings)


class JobDocument(Versioned, kw_only=True):
    """One job. It shares the cards' partition, so that one batch can store both."""

    queue: Queue
    board: str
    task: str
    # `incarnation` files it under its board, and `due_<queue>` has its time, in hex.
    sort: dict[str, str]

    @classmethod
    def of(cls, job: Job) -> "JobDocument":
        identity = _digest(msgpack.encode((job.queue, job.board, job.incarnation, job.task)))
        sort = {"incarnation": job.incarnation, f"due_{job.queue}": time_as_text(job.due)}
        return cls(
            id=f"j{identity}",
            pk=CATALOG,
            queue=job.queue,
            board=job.board,
            task=job.task,
            sort=sort,
        )

    def job(self) -> Job:
        due = unpack_time(bytes.fromhex(self.sort[f"due_{self.queue}"]))
        return Job(self.queue, self.board, self.sort["incarnation"], self.task, due)


def queueing(job: Job | None) -> list[Operation]:
    """What to store along with a card."""
    return [("upsert", JobDocument.of(job))] if job else []


class Part(Struct, frozen=True, omit_defaults=True):
    """One player's share of a receipt."""

    key: str
    memo: bytes
    expires: int
    # A digest of the whole write, and how many scores it has.
    content: str
    size: int
    # By the index of the score.
    outcomes: list[tuple[int, list[Outcome]]]
    attempts: list[tuple[int, bytes]] = []
    previous: list[tuple[int, tuple[bytes, int] | None]] = []


class ReceiptDocument(Versioned, kw_only=True):
    """A part that is in no player's document. The service deletes it after `ttl` seconds."""

    parts: list[Part]
    ttl: int
    tickets: list[str] = []
    sort: dict[str, dict[str, str]] = {}

    @classmethod
    def of(cls, partition: str, part: Part, now: int) -> "ReceiptDocument":
        name = f"r{part.key}-{part.outcomes[0][0] if part.outcomes else 0}-{part.expires}"
        seconds = max(0, part.expires - now) // SECOND + 1
        document = cls(id=name, pk=partition, parts=[part], ttl=seconds)
        document.derive()
        return document

    def derive(self) -> None:
        self.tickets = [part.key for part in self.parts]
        self.sort = {indexes.group_of(self.pk): {"receipt": self.id}}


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
        fields = astuple(record) if record.waits_in else astuple(record)[:-1]
        document = cls(id=cls.id_of(record.key), pk=partition, record=msgpack.encode(fields))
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
    def row(self) -> rows.Row:
        return next(rows.of_record(self.decode(self.record)))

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
    """One row of any kind but the log and the receipts."""

    key: bytes
    value: bytes = b""
    # `row` puts it in order, and `claimant` files a claim under its player's document.
    sort: dict[str, dict[str, str]] = {}

    @classmethod
    def of(cls, partition: str, key: bytes, value: bytes = b"") -> "RowDocument":
        own = {"row": key.hex()}
        if key.startswith(rows.CLAIMS):
            own["claimant"] = PlayerDocument.blank(partition, key.partition(b" ")[2]).id
        sort = {indexes.group_of(partition): own}
        return cls(id=f"r{_digest(key)}", pk=partition, key=key, value=value, sort=sort)

    @property
    def row(self) -> rows.Row:
        return self.key, self.value


class PlayerDocument(Versioned, kw_only=True):
    # Empty once they are erased, unless they are banned.
    player: bytes = b""
    joined: bool = False
    banned: bool = False
    banned_everywhere: bool = False
    erasing: bool = False
    name: str | None = None
    segments: bytes = b""
    named_at: int | None = None
    timeline: bytes = b""
    # By the period's tag. None is stored as hidden, since that follows from the bans.
    entries: dict[str, StoredEntry] = {}
    parts: list[Part] = []
    log_ends: tuple[bytes, bytes] | None = None
    # How often the log has changed other than by growing.
    log_edits: int = 0
    attempts: int = 0
    stamp: int = 0
    # When they last changed at all, and when a sort key of theirs last did.
    version: int = 0
    moved: int = 0
    sort: dict[str, Any] = {}
    periods: list[str] = []
    tickets: list[str] = []

    @classmethod
    def blank(cls, partition: str, player: bytes) -> "PlayerDocument":
        return cls(id=f"p{_digest(partition.encode() + player)}", pk=partition)

    @property
    def bans(self) -> int:
        return HERE * self.banned | EVERYWHERE * self.banned_everywhere | ERASING * self.erasing

    @bans.setter
    def bans(self, kinds: int) -> None:
        self.banned, self.banned_everywhere = bool(kinds & HERE), bool(kinds & EVERYWHERE)
        self.erasing = bool(kinds & ERASING)

    @property
    def profile(self) -> Profile:
        """The name's key is not stored, since each write indexes the name afresh."""
        name_key = names.key_of(self.name)
        return Profile(self.name, self.segments, self.named_at, self.timeline, name_key=name_key)

    @profile.setter
    def profile(self, profile: Profile) -> None:
        assert not profile.seats  # leagues are refused
        self.name, self.segments = profile.name, profile.segments
        self.named_at, self.timeline = profile.named_at, profile.timeline

    def unpack(self, board: BoardState, periods: Iterable[str]) -> Player:
        held = {period: self.entries.get(board.tags.get(period, "")) for period in periods}
        entries = {period: replace(it, hidden=bool(self.bans)) for period, it in held.items() if it}
        return Player(self.joined, self.bans, self.profile, entries)

    def take(self, board: BoardState, before: Player, after: Player) -> None:
        """Take on the changes to what `unpack` gave, for a board that `knows` this document."""
        self.joined, self.bans, self.profile = after.joined, after.banned, after.profile
        # Entries in discarded periods go too, which saves their sweep a write.
        untouched = {tag for period, tag in board.tags.items() if period not in before.entries}
        self.entries = {tag: held for tag, held in self.entries.items() if tag in untouched}
        for period, held in after.entries.items():
            self.entries[board.tags[period]] = replace(held, hidden=False)

    def filed(self, key: bytes) -> str:
        """Where a record of theirs with this key stands in the index of all logs."""
        return self.id + key.hex()

    def holds(self, record: LogDocument) -> bool:
        return self.log_ends is not None and self.log_ends[0] <= record.key <= self.log_ends[1]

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
        stored = self.sort.get(group, {})
        if keys != {name: key for name, key in stored.items() if name not in _NOT_RANKINGS}:
            self.moved = self.version
        name_key, ban = names.key_of(self.name), self.player.hex() if self.bans else None
        name = name_key and (name_key + NAME_END + self.player).hex()
        others = self.id, self.version, self.attempts, self.is_counted, ban, name
        own = keys | {it: value for it, value in zip(_NOT_RANKINGS, others, strict=True) if value}
        self.sort = {group: own}
        self.periods = sorted(self.entries)
        self.tickets = [part.key for part in self.parts]


def ranking_name(tag: str, scope: bytes) -> str:
    """The property under `sort`. No user's text is in it, so it can stand in a query."""
    return f"{tag}_{_digest(scope)}" if scope else tag


def time_as_text(instant: int) -> str:
    """In order of time. As a number, the service would round it."""
    return rows.time_in_hex(instant).decode()


def _digest(value: bytes) -> str:
    return blake2b(value, digest_size=16).hexdigest()
