"""What the library asks of a store: a few whole, atomic operations on sort keys.

A store need know nothing of calendars, directions or decimals. Per board it holds members, bans,
logs and counts; per period, a map from player to entry; and per ranking, an ordered set of sort
keys that can count the keys before any bytes.

A store opened for the blocking face never suspends, so code shared by both faces must not touch
asyncio. Driver errors are translated to `StoreError`s.
"""

from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from typing import Protocol, runtime_checkable

from msgspec import Struct

from rankboard.model import ledger, limits
from rankboard.model.errors import IncompatibleStore, Unsupported
from rankboard.model.keep import Outcome
from rankboard.model.log import Record
from rankboard.model.players import Change, Player, Rules, Time
from rankboard.model.ranks import Row
from rankboard.model.review import Queue, Quota
from rankboard.model.settings import Announcing, Settings
from rankboard.model.transfer import Contents, Sink
from rankboard.stores.questions import Answer, Question

LOG_PAGE = 200
# How many records one amendment may write or delete. With the player, they fill a Cosmos DB batch.
LOG_CHANGES = 99
# How many of a ledger's rows one call may change, for the same reason.
LEDGER_CHANGES = 99
# The kind of job that only a process with a webhook can do, and which so has a queue of its own.
DELIVERY = "delivery"
# The kind that a store leaves for a board whose names are older than their index: see `file_names`.
FILING = "filing"


class BoardRecord(Struct, frozen=True):
    name: str
    # Random, and new each time that the name is created.
    incarnation: str
    # Goes up by one with each change of settings, and each `Catalog.renew`.
    revision: int
    settings: Settings
    announcing: Announcing | None = None

    def to_json(self) -> str:
        """The last two fields, as `listed` reads them."""
        return self.settings.to_json(self.announcing)


class Unreadable(Struct, frozen=True):
    """A board with settings from a newer rankboard. It is listed so as not to stop the others."""

    name: str
    incarnation: str
    error: IncompatibleStore


Listed = BoardRecord | Unreadable


def listed(name: str, incarnation: str, revision: int, stored: str | bytes) -> Listed:
    try:
        settings = Settings.from_json(stored, name)
        return BoardRecord(name, incarnation, revision, settings, Announcing.from_json(stored))
    except IncompatibleStore as error:
        return Unreadable(name, incarnation, error)


def readable(board: Listed) -> BoardRecord:
    if isinstance(board, Unreadable):
        raise board.error
    return board


class Capabilities(Struct, frozen=True):
    """Where a store falls short on one board. The library refuses, so the store need not."""

    # Why not, for each setting, field or verb that it cannot honour.
    refused: Mapping[str, str] = {}
    estimates_members: bool = False
    # For how many microseconds a record may still land with a lower key than one that has.
    log_lag: int = 0
    # A prize's `top` beyond this is refused under that name.
    deepest: int = limits.PRIZE_TOP

    def require(self, **asked: object) -> None:
        for name, is_asked in asked.items():
            if is_asked and name in self.refused:
                raise Unsupported(self.refused[name], name)


class Ranking(Struct, frozen=True):
    period: str
    scope: bytes
    # False lets a store answer from ranks that it computed ahead.
    exact: bool = True


class Ticket(Struct, frozen=True):
    """An idempotency key's digest, and a memo to keep under it for a day."""

    key: bytes
    memo: bytes


class Write(Struct, frozen=True):
    """Scores or joins to apply in order, all or none, as `stores.staging` does.

    Either every change has a score, or none has and the store returns no `Applied`.
    """

    changes: Sequence[Change]
    rules: Rules
    # The store's clock must be in [since, until), or it raises `OutOfTime`.
    since: int
    until: int
    ticket: Ticket | None = None
    # False lets a store give each `Applied` as `unranked`.
    ranks: bool = True
    # Each score that is held uses up one of each of these. Past any, the write is refused.
    quotas: Sequence[Quota] = ()
    # True puts such a score in the overflow queue instead.
    overflows: bool = False


class Placed(Struct, frozen=True, gc=False):
    """A change's effect on one period, with the ranks as they stand after the whole write."""

    outcome: Outcome
    row: Row
    # One for each scope in `row.segments`.
    segment_ranks: Sequence[int]


class Applied(Struct, frozen=True, gc=False):
    # The key and rank held in the change's first period before the whole write.
    previous: tuple[bytes, int] | None
    # One for each of `Change.periods`. Empty if the score is pending, as is `previous`.
    periods: list[Placed]
    # The key of its record, on a board with history.
    attempt: bytes = b""

    @classmethod
    def unranked(cls, outcomes: Sequence[Outcome], attempt: bytes) -> "Applied":
        placed = [Placed(it, Row(b"", 0, 0), ()) for it in outcomes if it != "pending"]
        return cls(None, placed, attempt)


class Receipt(Struct, frozen=True):
    """What a ticket's first write left: its memo, and the outcomes by change, then by period."""

    memo: bytes
    outcomes: Sequence[Outcome]
    # Each change's `Applied.attempt`, on a board with history.
    attempts: Sequence[bytes] = ()


class Amendment(Struct, frozen=True):
    """A rare write: the store reads one player, lets `change` alter them, and stores the result.

    If another write comes between, it starts again, so only the last call of `change` counts.
    """

    player: bytes
    # The periods whose entries `change` may see, alter and add. It may alter the profile too.
    periods: Sequence[str]
    change: Callable[[Player, Time], None]
    # As in `Write`.
    since: int
    until: int
    # One of the periods, in which to report the player's row as the amendment leaves it.
    shown: str | None = None
    # Gives `change` the first `LOG_PAGE` records after this key, which it may delete. A record that
    # it adds replaces any that has the same key, whether or not that one was given.
    log_after: bytes | None = None


class Amended(Struct, frozen=True):
    changed: bool
    row: Row | None


class Filed(Struct, frozen=True):
    """From the index of names: for each, its `names.key_of` | 0 | the player."""

    found: list[bytes]
    # False while `file_names` has more to do.
    complete: bool


class Job(Struct, frozen=True):
    """Work of several steps. It is left to whoever began it until its lease ends, then to anyone.

    So a step must be safe to repeat, and must touch nothing that was written after the job began.
    """

    kind: str
    board: str
    incarnation: str
    subject: bytes = b""
    # Tells apart jobs that are otherwise alike.
    token: str = ""
    # Kept from the first lease, and no part of the job's identity.
    note: bytes = b""


class Audit(Struct, frozen=True):
    entries: int
    problems: list[str]


class Health(Struct, frozen=True):
    # What, in the store's own configuration, could lose boards.
    warnings: list[str] = []
    # Damage that lies beneath any one board, or configuration under which writes are refused.
    problems: list[str] = []


class BoardChanged(Exception):
    """The board was deleted, recreated or given other settings."""


class OutOfTime(Exception):
    """The store's clock is outside the span that the write was planned for."""

    def __init__(self, now: int) -> None:
        self.now = now


class Uncounted(Exception):
    """The period has entries that are not yet in their teams' totals: see `count_teams`."""


class Rankings(Protocol):
    async def read(self, ranking: Ranking, *questions: Question) -> list[Answer]:
        """All from one state, in O(log N) for each bound or player, plus the rows returned."""

    async def periods(self) -> list[str]:
        """Those that have been written to and not discarded, in any order."""


class Members(Protocol):
    async def members(self, players: Sequence[bytes]) -> list[Player]:
        """Each of up to 1,000, whether or not they have joined, without their entries or log."""

    async def bans(self, after: bytes, limit: int) -> list[bytes]:
        """Those whom the board itself bans."""

    async def names(self, after: bytes, before: bytes, limit: int) -> Filed:
        """In order. Each write that changes a name keeps this index in the same step."""

    async def file_names(self) -> bool:
        """File a few milliseconds' worth of the names that format 1 left. True once all are."""


class Writes(Protocol):
    """Each is durable once it returns, and is never applied twice."""

    async def write(self, write: Write) -> list[Applied] | Receipt:
        """Apply a write; or, before any check of the time, find that its ticket has been used."""

    async def receipt(self, key: bytes) -> Receipt | None: ...

    async def amend(self, amendment: Amendment) -> Amended: ...

    async def ban(self, player: bytes, kind: int, banned: bool, first: Sequence[str]) -> int:
        """Set or lift one kind of ban, and give the kinds that there were before.

        Any kind hides the player in every period. A store that needs several steps for that starts
        with the periods in `first`.
        """

    async def erase(self, player: bytes) -> bool:
        """Delete all but their bans, at whatever revision. Says if the board held them."""


class Logs(Protocol):
    """Each read costs O(log N) plus the records returned. Fewer than `limit` means no more."""

    async def log(
        self, player: bytes, after: bytes, limit: int, *, backwards: bool = False
    ) -> list[Record]:
        """One player's records by key, or in reverse. An empty `after` starts at that end."""

    async def records(self, after: bytes, limit: int, queue: Queue | None = None) -> list[Record]:
        """Every player's records in order of key, or only the pending attempts in one queue."""

    async def awaits_review(self, period: str) -> bool:
        """Whether a pending attempt keeps this period from being final."""


class Ledger(Protocol):
    """The rows of `model.ledger`. Each call costs O(log N) for each row, and moves no version."""

    async def rows(self, after: bytes, before: bytes, limit: int) -> list[ledger.Row]:
        """In order of key. Fewer than `limit` means no more."""

    async def values(self, keys: Sequence[bytes]) -> list[bytes]: ...

    async def swap(self, swaps: Sequence[ledger.Swap]) -> bool:
        """Store every new value, or none and say False if any row does not hold its old one.

        An empty value deletes a row, which must exist and not be the first.
        """

    async def drop(self, keys: Sequence[bytes]) -> None:
        """Delete rows, not necessarily all at once."""


class Transfer(Protocol):
    async def dump(self, sink: Sink, period: str | None = None) -> None:
        """Give the sink all of the board, or all but its log and the other periods' entries.

        All of the board has only its own bans, where one period has those of every kind.
        A store without snapshots may repeat a record, and the later one counts. A record that
        exists throughout is never missed. Such a store must give every attempt that an entry
        counts, though it may give later ones too.
        """

    async def load(
        self, due: int | None, contents: Contents, replacing: tuple[BoardRecord, int] | None
    ) -> str:
        """Build the board, which is new, out of sight and in steps, then give it its name at once.

        The name must be free, or belong to `replacing`, a board still at that version; if not,
        this raises `BoardChanged`. A job clears away what an unfinished load leaves behind.
        Returns the board's incarnation, which is an earlier load's if it went on from that.
        """

    async def audit(self, *, repair: bool = False) -> Audit:
        """Check the ordered sets and counts against the entries, having first made them agree
        if `repair` says so. The board may be in use."""


class StoredBoard(Rankings, Members, Writes, Logs, Ledger, Transfer, Protocol):
    """One board at one revision. If the store has another, a call does nothing but raise
    `BoardChanged`."""

    @property
    def capabilities(self) -> Capabilities: ...


class Competing(Protocol):
    """A `StoredBoard` that does not refuse `leagues` and `teams`.

    Each write that changes an entry or a ban keeps the totals of `model.teams` in the same step.
    They are read as the scope `segments.TEAMS`, where a row's metadata is its count of members.
    They are no part of a dump or a load, and a repair may just forget them.
    """

    async def seated(self, period: str) -> list[int]:
        """How many seats each tier has given out."""

    async def count_teams(self, period: str) -> bool:
        """Move the period's fence on by a few milliseconds' work. True once all are counted."""


class Catalog(Protocol):
    """The boards. `due` is when the library next has a chore to do on one, or None for never."""

    async def create(self, board: BoardRecord, due: int | None) -> BoardRecord:
        """Add the board unless its name is taken. Returns whichever now has the name."""

    async def get(self, name: str) -> BoardRecord | None: ...

    async def page(self, after: str, limit: int) -> list[Listed]:
        """In name order. Fewer than `limit` means that there are no more."""

    async def due(self, now: int, limit: int) -> list[Listed]: ...

    async def renew(self, boards: Sequence[BoardRecord]) -> None:
        """Move each that still exists on a revision, so that no write planned before can land."""

    def holding(self, player: bytes) -> AsyncIterator[Listed]:
        """Each board that has the player as a member or bans them, and perhaps some others."""

    # These raise `BoardChanged` as a `StoredBoard` does.

    async def update(
        self, board: BoardRecord, changed: BoardRecord, due: int | None, until: int
    ) -> None:
        """Store the next revision, or raise `OutOfTime` if the store's clock has reached `until`.

        Raises `Refusal` if that would switch history off while an attempt is pending.
        """

    async def delete(self, board: BoardRecord) -> None:
        """Free the name at once, in constant time, leaving the data to a job."""

    async def discard(self, board: BoardRecord, periods: Sequence[str], due: int | None) -> None:
        """Drop periods at once, leaving their data to a job."""


class Jobs(Protocol):
    async def lease(self, job: Job, lasts: int) -> Job:
        """Record a job, or renew its lease. Returns it with the note that it was first given."""

    async def find(self, job: Job) -> Job | None: ...

    async def finish(self, job: Job) -> None: ...

    async def overdue(self, but: Collection[str] = ()) -> Job | None:
        """A job whose lease has ended, other than a `DELIVERY` or one of these kinds."""

    async def deliveries(self, before: int, limit: int) -> list[Job]:
        """Those whose leases had ended by an instant, oldest first, without their notes."""

    async def count_deliveries(self) -> int: ...

    async def step(self, job: Job) -> None:
        """Do a few milliseconds of a job of the store's own, and finish it if that was the last."""


Read = tuple[StoredBoard, Ranking, Sequence[Question]]


class Store(Protocol):
    @property
    def catalog(self) -> Catalog: ...

    @property
    def jobs(self) -> Jobs: ...

    def board(self, record: BoardRecord) -> StoredBoard: ...

    async def open(self) -> None:
        """Stamp a new store with its format, or bring an older one up to it."""

    async def close(self) -> None:
        """Finish accepted writes and let go of every connection."""

    async def health(self, *, thorough: bool) -> Health: ...

    async def scrub(self) -> None:
        """After an erasure, get rid of the store's own copies of what was deleted."""

    async def read_each(self, reads: Sequence[Read]) -> list[list[Answer] | None]:
        """Of overall rankings, in as few trips as can be. None is for a board that has changed."""

    async def settled(self, instant: int) -> bool:
        """Whether every write that must land before `instant` has landed, or never will.

        It waits for no writer, and says False if it cannot tell yet.
        """

    async def listen(self, name: str, changed: Callable[[], None]) -> None:
        """Until cancelled, call `changed` whenever the board may have changed. Async only.

        That includes once when listening starts, and again after any gap in it. A fault in the
        store does not end it.
        """


@runtime_checkable
class Precomputing(Protocol):
    """A store that cannot count cheaply, and so may compute ranks ahead."""

    async def refresh(self, unless_since: int | None) -> int:
        """Bring them up to date, except where they are newer than that. Counts the boards."""


@runtime_checkable
class Resuming(Protocol):
    """A store where a load takes so long that a later one of the same contents goes on from it."""

    async def unfinished(self, name: str) -> list[bytes]:
        """The `Contents.label` of each such load."""
