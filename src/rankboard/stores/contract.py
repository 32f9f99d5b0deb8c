"""What the library asks of a store: a few whole, atomic operations on sort keys.

A store need know nothing of calendars, directions or decimals. Per board it holds members, bans
and counts; per period, a map from player to entry; and per ranking, an ordered set of sort keys
that can count the keys before any bytes.

Every method is a coroutine. A store opened for the blocking face never suspends, so code shared
by both faces must not touch asyncio. Driver errors are translated to `StoreError`s. A method
that takes a `BoardRecord` or a `Ranking` raises `BoardChanged`, having done nothing, unless the
stored board has the same incarnation and revision.
"""

from collections.abc import Callable, Sequence
from typing import Protocol, runtime_checkable

from msgspec import Struct

from rankboard.model.keep import Outcome
from rankboard.model.players import Change, Player, Rules, Time
from rankboard.model.settings import Settings
from rankboard.stores.transfer import Contents, Sink


class BoardRecord(Struct, frozen=True):
    name: str
    # Random, and new each time that the name is created.
    incarnation: str
    # Goes up by one with each change of settings.
    revision: int
    settings: Settings


class Leeway(Struct):
    """Lets a read use ranks that were computed ahead. A store that does so notes it here."""

    as_of: int | None = None
    # The lowest and highest rank possible, for each key or score whose rank is an estimate.
    ranges: dict[bytes, tuple[int, int]] = {}


class Ranking(Struct, frozen=True):
    board: BoardRecord
    period: str
    scope: bytes
    # Without one, the answer must be exact and current.
    leeway: Leeway | None = None


class Row(Struct, frozen=True, gc=False):
    """An entry as a ranking shows it. `segments` are the entry's own, packed."""

    key: bytes
    position: int
    rank: int
    name: str | None = None
    metadata: bytes | None = None
    segments: bytes = b""


class Window(Struct, frozen=True):
    """Consecutive rows. `end` is the position at which the requested range stops."""

    total: int
    rows: list[Row]
    end: int
    # How many keys come before the range's `first` bound.
    skipped: int


class Neighbourhood(Struct, frozen=True):
    """A player, at `rows[index]`, and how many hold a strictly worse score."""

    total: int
    rows: list[Row]
    index: int
    worse: int


class Counts(Struct, frozen=True):
    """How many keys precede each bound, and the best and worst key of a ranking that has any."""

    total: int
    before: list[int]
    ends: tuple[bytes, bytes] | None


class Overview(Struct, frozen=True):
    # Set to max(now, version + 1) by every accepted change to the board.
    version: int
    members: int | None
    members_exact: bool
    attempts: int | None
    total: int
    top: list[Row]
    around: list[Row]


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


class Amendment(Struct, frozen=True):
    """A rare write: the store reads one player, lets `change` alter them, and stores the result.

    If another write comes between, it starts again. So `change` must have no other effect.
    """

    player: bytes
    # The periods whose entries `change` may see and alter. It may alter the profile too.
    periods: Sequence[str]
    change: Callable[[Player, Time], None]
    # As in `Write`.
    since: int
    until: int
    # One of the periods, in which to report the player's row as the amendment leaves it.
    shown: str | None = None


class Amended(Struct, frozen=True):
    changed: bool
    row: Row | None


class Placed(Struct, frozen=True, gc=False):
    """A change's effect on one period, with the ranks as they stand after the whole write."""

    outcome: Outcome
    row: Row
    # One for each scope in `row.segments`.
    segment_ranks: Sequence[int]


class Applied(Struct, frozen=True, gc=False):
    # The key and rank held in the change's first period before the whole write.
    previous: tuple[bytes, int] | None
    periods: list[Placed]


class Receipt(Struct, frozen=True):
    """What a ticket's first write left: its memo, and the outcomes by change, then by period."""

    memo: bytes
    outcomes: Sequence[Outcome]


class Audit(Struct, frozen=True):
    entries: int
    problems: list[str]


class BoardChanged(Exception):
    """The board was deleted, recreated or given other settings."""


class OutOfTime(Exception):
    """The store's clock is outside the span that the write was planned for."""

    def __init__(self, now: int) -> None:
        self.now = now


@runtime_checkable
class Precomputing(Protocol):
    """A store that cannot count cheaply, and so may compute ranks ahead."""

    async def refresh(self, unless_since: int | None) -> int:
        """Bring them up to date, except where they are newer than that. Counts the boards."""


class Store(Protocol):
    async def open(self) -> None:
        """Stamp a new store with its format, or bring an older one up to it."""

    async def close(self) -> None:
        """Finish accepted writes and let go of every connection."""

    async def pause(self) -> None:
        """Let other work run between two steps of a long job."""

    async def warnings(self) -> list[str]:
        """What, in the store's own configuration, could lose boards."""

    # Boards. `due` is when the library next has a chore to do on one, or None for never.

    async def create(self, board: BoardRecord, due: int | None) -> BoardRecord:
        """Add the board unless its name is taken. Returns whichever now has the name."""

    async def get(self, name: str) -> BoardRecord | None: ...

    async def boards(self, after: str, limit: int) -> list[BoardRecord]:
        """Boards in name order. Fewer than `limit` means that there are no more."""

    async def update(self, board: BoardRecord, settings: Settings, due: int | None) -> None:
        """Store `settings` as the next revision."""

    async def delete(self, board: BoardRecord) -> None:
        """Free the name at once, in constant time. `sweep` removes what is left."""

    # Reads. Each sees one state, in O(log N) per bound or player, plus the rows returned.

    async def lookup(
        self, ranking: Ranking, players: Sequence[bytes]
    ) -> tuple[int, list[Row | None]]:
        """The ranking's total, and a row or None for each player."""

    async def window(
        self,
        ranking: Ranking,
        limit: int,
        *,
        offset: int = 0,
        after: bytes = b"",
        first: bytes = b"",
        stop: bytes | None = None,
    ) -> Window:
        """Up to `limit` rows of the range of keys from `first` up to `stop`.

        They start `offset` rows into the range, or past the key `after` if that is further.
        """

    async def around(
        self, ranking: Ranking, player: bytes, reach: int, fill: bool
    ) -> Neighbourhood | None:
        """Up to `reach` rows either side. `fill` makes up at one end what the other lacks."""

    async def count(self, ranking: Ranking, bounds: Sequence[bytes]) -> Counts: ...

    async def rank_of(self, ranking: Ranking, score: bytes) -> tuple[int, int, int]:
        """The total, a newcomer's rank with that score, and how many are strictly worse."""

    async def cutoff(self, ranking: Ranking, millionths: int) -> tuple[int, bytes | None]:
        """The total, and the last key whose whole tie fits in that share of the top.

        The share is total * millionths // 1,000,000 rows. If no tie fits, it is the best key.
        """

    async def overview(
        self, ranking: Ranking, top: int, player: bytes | None, reach: int
    ) -> Overview: ...

    async def periods(self, board: BoardRecord) -> list[str]:
        """The periods that have been written to and not discarded, in any order."""

    async def bans(self, board: BoardRecord, after: bytes, limit: int) -> list[bytes]: ...

    async def settled(self, instant: int) -> bool:
        """Whether every write that must land before `instant` has landed, or never will.

        It waits for no writer, and says False if it cannot tell yet.
        """

    async def listen(self, name: str, changed: Callable[[], None]) -> None:
        """Until cancelled, call `changed` whenever the board may have changed. Async only.

        That includes once when listening starts, and again after any gap in it. A fault in the
        store does not end it.
        """

    # Writes. Each is durable once it returns, and is never applied twice.

    async def write(self, board: BoardRecord, write: Write) -> list[Applied] | Receipt:
        """Apply a write; or, before any other check, find that its ticket has been used."""

    async def receipt(self, board: BoardRecord, key: bytes) -> Receipt | None: ...

    async def amend(self, board: BoardRecord, amendment: Amendment) -> Amended: ...

    async def ban(
        self, board: BoardRecord, player: bytes, banned: bool, first: Sequence[str]
    ) -> bool:
        """Hide or restore a player in every period, and say if that changed their state.

        A store that needs several steps starts with the periods in `first`.
        """

    async def erase(self, player: bytes) -> int:
        """Delete all but the player's bans from every board, and say from how many."""

    # Upkeep.

    async def due(self, now: int, limit: int) -> list[BoardRecord]: ...

    async def discard(self, board: BoardRecord, periods: Sequence[str], due: int | None) -> None:
        """Drop periods at once, leaving their data to `sweep`, and set the next `due`."""

    async def sweep(self) -> bool:
        """Do a few milliseconds of leftover work, and say whether more remains."""

    async def audit(self, board: BoardRecord) -> Audit:
        """Check the board's ordered sets and counts against its entries, while it is in use."""

    async def rebuild(self, board: BoardRecord) -> None:
        """Make the ordered sets and counts agree with the entries."""

    async def audit_storage(self) -> list[str]:
        """Damage that lies beneath any one board."""

    # Whole boards.

    async def dump(self, board: BoardRecord, sink: Sink, period: str | None = None) -> None:
        """Give the sink all of a board, or all of it but the other periods' entries.

        A store without snapshots may repeat a record, and the later one counts. A record that
        exists throughout is never missed.
        """

    async def load(
        self,
        board: BoardRecord,
        due: int | None,
        contents: Contents,
        replacing: tuple[BoardRecord, int] | None = None,
    ) -> None:
        """Build a new board out of sight, in steps, then give it its name at once.

        The name must be free, or belong to `replacing`, a board still at that version; if not,
        this raises `BoardChanged`. What an unfinished load leaves behind is swept in time.
        """
