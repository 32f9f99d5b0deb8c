"""What the library asks of a store.

A board has *players*, each with an entry in some periods; counted *rankings* of those entries' sort
keys, which the store keeps in step with them; and ordered *rows* (`model.stored.rows`) for all
else. It changes in two ways. `submit` applies scores, and is the only write that a store must
understand. `commit` stores whatever the library works out from what it has read.

A store need know nothing of calendars, directions or decimals. One that is opened for the blocking
face never suspends, so code shared by both faces must not touch asyncio. Driver errors are
translated to `StoreError`s.
"""

from collections.abc import AsyncIterator, Callable, Collection, Sequence
from typing import Protocol

from rankboard.model.stored.rows import Receipt
from rankboard.model.stored.transfer import Contents, Sink
from rankboard.stores.messages import (
    Applied,
    Audit,
    BoardRecord,
    Capabilities,
    Commit,
    Fetched,
    Health,
    Job,
    Listed,
    Queue,
    Ranking,
    Wanted,
    Write,
)
from rankboard.stores.questions import Answer, Question


class StoredBoard(Protocol):
    """One board at one revision.

    If the stored revision differs, a call does nothing and raises `BoardChanged`. A long call
    checks the revision as it starts, and no later revision stops it.
    """

    @property
    def capabilities(self) -> Capabilities: ...

    async def read(self, ranking: Ranking, *questions: Question) -> list[Answer]:
        """Answer questions about a ranking, all from one consistent snapshot.

        It takes O(log N) for each bound or player, plus the rows returned.

        A period's teams are the scope `segments.TEAMS`, where a row's metadata is its count of
        members. That raises `Uncounted` until `count_teams` has finished with the period.
        """

    async def periods(self, *, of_stages: bool = False) -> list[str]:
        """List the periods that have had an entry and have not been discarded, in any order.

        Those that stand for stages (`model.rules.stages`) are listed apart, and have no teams.
        """

    async def members(self, after: bytes, limit: int) -> tuple[list[bytes], bytes]:
        """List up to `limit` players who have joined, and perhaps others, in any fixed order.

        Also returns the `after` for the next call, which is empty at the start and at the end.
        It never misses one who is there throughout, and raises ValueError for a malformed `after`.
        """

    async def fetch(self, wanted: Wanted) -> Fetched:
        """Read players and rows from one consistent snapshot, in O(log N) per entry or row."""

    async def commit(self, commit: Commit) -> None:
        """Fetch, work out the changes, and store them if what was fetched still holds.

        It is durable once it returns, and is never applied twice.
        """

    async def submit(self, write: Write) -> list[Applied] | Receipt:
        """Apply scores as `stores.staging` does, or return the receipt of an earlier write.

        Check the idempotency key (`Write.ticket`) before the time span, so that a late retry still
        gets its receipt. The write is as durable as a commit.
        """

    async def count_teams(self, period: str) -> bool:
        """Add a few milliseconds' worth of older entries to their teams. True once all are in.

        Totals are no part of a dump or a load, and a repair may just forget them.
        """

    async def dump(self, sink: Sink, periods: Collection[str] | None = None) -> None:
        """Give the sink the whole board; or given `periods`, no rows and only those entries.

        It may leave out the rows of the indexes. A store without snapshots may repeat a record or
        a row, and the later one counts, but never misses one that exists throughout. It must give
        the attempts and the receipt behind each entry, as they were then or later, and the verdict
        that goes with each state that it gives an attempt.
        """

    async def load(
        self, job: Job | None, contents: Contents, replacing: tuple[BoardRecord, int] | None
    ) -> str:
        """Build the board, which is new, out of sight and in steps, then give it its name at once.

        The name must be free, or belong to `replacing`, a board still at that version; if not,
        this raises `BoardChanged`. `collect` clears away what an unfinished load leaves behind.
        Returns the board's incarnation, which is an earlier load's if it went on from that. The
        job is queued for that incarnation.
        """

    async def audit(self, *, repair: bool = False) -> Audit:
        """Check the rankings, the totals and the count of members against the players.

        With `repair` it first makes them agree. The board may be in use. The library checks rows.
        """


class OrderedIds(Protocol):
    """A board whose store holds its players in order of id, which saves it an index of them."""

    async def ids(self, after: bytes, before: bytes, limit: int) -> list[tuple[bytes, bool]]:
        """List in order the first ids strictly between two, each with whether it has a name."""


class Catalog(Protocol):
    """The boards."""

    async def create(self, board: BoardRecord, job: Job | None) -> BoardRecord:
        """Add the board unless its name is taken. Returns whichever now has the name."""

    async def get(self, name: str) -> BoardRecord | None: ...

    async def page(self, after: str, limit: int) -> list[Listed]:
        """In name order. Fewer than `limit` means that there are no more."""

    def holding(self, player: bytes, *, in_trail: bool = False) -> AsyncIterator[Listed]:
        """Each board that has the player as a member or bans them, and perhaps some others.

        With `in_trail`, also each board that has a row under `rows.actions_of(player)`.
        """

    async def renew(self, boards: Sequence[BoardRecord]) -> None:
        """Raise the revision of each board that exists, so that writes planned earlier fail."""

    async def delete(self, board: BoardRecord) -> None:
        """Free the name at once, in constant time, or raise `BoardChanged`.

        `collect` clears away its data and its jobs.
        """


class Jobs(Protocol):
    """The library's work that is due later, in named queues. Any number of workers may take one."""

    async def put(self, job: Job) -> None:
        """Add a job, or change when it is due."""

    async def remove(self, job: Job) -> None: ...

    async def due(self, queue: Queue, by: int, limit: int) -> list[Job]:
        """Return a queue's jobs that are due by an instant, earliest first."""

    async def count(self, queue: Queue) -> int: ...


Read = tuple[StoredBoard, Ranking, Sequence[Question]]


class Store(Protocol):
    """An open store. A subclass may keep the defaults of the last four methods."""

    @property
    def catalog(self) -> Catalog: ...

    @property
    def jobs(self) -> Jobs: ...

    def board(self, record: BoardRecord) -> StoredBoard: ...

    async def open(self) -> None:
        """Stamp a new store with its format, or bring all of an older one up to it."""

    async def close(self) -> None:
        """Finish accepted writes and let go of every connection."""

    async def health(self, *, thorough: bool) -> Health: ...

    async def read_each(self, reads: Sequence[Read]) -> list[list[Answer] | None]:
        """Read several boards' overall rankings, in as few round trips as possible.

        The result has None in place of a board whose revision has changed.
        """

    async def settled(self, board: BoardRecord, instant: int) -> bool:
        """Whether every write to the board that must land before `instant` has, or never will.

        It waits for no writer, and says False if it cannot tell yet.
        """

    async def listen(self, name: str, changed: Callable[[], None]) -> None:
        """Until cancelled, call `changed` whenever the board may have changed. Async only.

        That includes once when listening starts, and again after any gap in it. A fault in the
        store does not end it.
        """

    async def collect(self) -> bool:
        """Spend a few milliseconds clearing away deleted boards, discarded periods and abandoned
        loads, or finishing a `scrub`. False if there was nothing that could be done now."""

    async def vet(self, board: BoardRecord) -> None:
        """Raise if `Catalog.create` would refuse the board because of another program's data."""
        return

    async def scrub(self, boards: Sequence[BoardRecord]) -> None:
        """After a player is erased from these boards, remove leftover copies of their data."""

    async def refresh(self, unless_since: int | None) -> int:
        """Update precomputed ranks, except those newer than `unless_since`.

        Returns how many boards were updated.
        """
        return 0

    async def unfinished(self, name: str) -> list[bytes]:
        """Return the `Contents.label` of each interrupted load of this board that can resume."""
        return []
