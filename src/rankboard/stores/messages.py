"""What the library and a store say to each other. `contract` has the calls."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Literal

from msgspec import Struct

from rankboard.model import limits
from rankboard.model.board.past import PastSettings
from rankboard.model.board.settings import Settings
from rankboard.model.errors import IncompatibleStore, Unsupported
from rankboard.model.rules import ranks
from rankboard.model.rules.keep import Outcome
from rankboard.model.rules.players import Player, Rules, Score, Time
from rankboard.model.rules.review import Quota
from rankboard.model.stored.rows import IdIndex, Row, RowChanges, Span
from rankboard.model.time.instants import FOREVER

# How many rows every store can change in one commit, leaving aside indexes and occurrences.
ROWS_PER_COMMIT = 96

# The board whose rows are the whole store's. No caller can give such a name, and no list shows it.
STORE_BOARD = "_bans"

Queue = Literal["upkeep", "delivery", "failed", "upgrade"]


class BoardRecord(Struct, frozen=True):
    name: str
    # Random, and new each time that the name is created.
    incarnation: str
    # Goes up by one with each `Changes.record`, and each `Catalog.renew`.
    revision: int
    settings: Settings
    past: PastSettings | None = None

    def to_json(self) -> str:
        """Serialize `settings` and `past` in the form that `listed` reads."""
        return self.settings.to_json(self.past)


class Unreadable(Struct, frozen=True):
    """A board with settings from a newer rankboard. It is listed so as not to stop the others."""

    name: str
    incarnation: str
    error: IncompatibleStore


Listed = BoardRecord | Unreadable


def listed(name: str, incarnation: str, revision: int, stored: str | bytes) -> Listed:
    try:
        settings = Settings.from_json(stored, name)
        return BoardRecord(name, incarnation, revision, settings, PastSettings.from_json(stored))
    except IncompatibleStore as error:
        return Unreadable(name, incarnation, error)


def readable(board: Listed) -> BoardRecord:
    if isinstance(board, Unreadable):
        raise board.error
    return board


class Capabilities(Struct, frozen=True):
    """Where a store falls short on one board. The library refuses, so the store need not."""

    # The reason to give for each setting, field or verb that the store does not support.
    refused: Mapping[str, str] = {}
    estimates_members: bool = False
    # For how many microseconds a write may still land after its board's revision has moved on.
    write_lag: int = 0
    # The largest `top` that a prize may have on this store.
    deepest: int = limits.PRIZE_TOP
    # In how many periods one commit may want a player's entries.
    entries_per_commit: int = 100
    # How many of a player's attempts and claims one commit may delete.
    deletions_per_commit: int = 250
    # False if the store derives the index rows by itself, and ignores changes to them.
    stores_indexes: bool = True
    # How players with no name are found. A board that says `ordered` is an `OrderedIds`.
    ids: IdIndex = "unindexed"
    # How many units from zero a score may be, or 0 if it may use all of its 64 bits.
    most_units: int = 0

    def require(self, **asked: object) -> None:
        for name, is_asked in asked.items():
            if is_asked and name in self.refused:
                raise Unsupported(self.refused[name], name)


class Ranking(Struct, frozen=True):
    period: str
    scope: bytes
    # False lets a store answer from ranks that it computed ahead.
    exact: bool = True


class Job(Struct, frozen=True):
    """A reason to look at a board. It says nothing that is not in the board itself, so it does no
    harm to run one twice, or for a write that never landed.

    A job that goes with a write is queued in the same step. A store that cannot do that queues it
    first, due no sooner than in a minute, and brings it forward once the write has landed.
    """

    queue: Queue
    board: str
    incarnation: str
    # The library's own text. With the fields above, it identifies the job.
    task: str
    due: int = -FOREVER


class Wanted(Struct, frozen=True):
    """What to fetch."""

    # Each player, whether or not they have joined, with the periods whose entries are wanted.
    players: Mapping[bytes, Collection[str]] = {}
    keys: Collection[bytes] = ()
    spans: Sequence[Span] = ()
    # Whether to list, for each of the players, every period in which they have an entry.
    lists_periods: bool = False
    counts_members: bool = False


class Fetched(Struct, frozen=True):
    # Without their logs, which are rows.
    players: dict[bytes, Player]
    # By key, for those that exist.
    values: dict[bytes, bytes]
    # One for each span. Fewer rows than its limit means that there are no more.
    spans: list[list[Row]]
    # Each player's periods, if `Wanted.lists_periods` was set. They are in any order, and exclude
    # discarded periods. A store may leave out the stages, which the player's totals list.
    periods: dict[bytes, list[str]] = {}
    # How many members are not banned, if `Wanted.counts_members` was set. A commit may rely only on
    # whether that has reached `max_members`.
    members: int = 0


class Changes(Struct):
    """All of it is stored, or none."""

    # Players who were fetched, as they now are, with entries only in the periods that were wanted.
    # An entry is ranked unless it is hidden, and a member is counted unless they are banned.
    # The board's version moves if there are any, even if they are as they were.
    players: dict[bytes, Player] = {}
    rows: RowChanges = {}
    # The board's next revision. That moves its version too, and goes with no players. Only
    # on a store that keeps an audit trail does it go with rows.
    record: BoardRecord | None = None
    # Up to 100 periods to drop at once, leaving their data to `collect`. It goes with no players.
    discarded: Sequence[str] = ()
    job: Job | None = None


class Commit(Struct, frozen=True):
    """A rare write. If another comes between the fetch and the storing, it starts again.

    So only the last call of `change` counts. That must not alter what it is given, but it may take
    stamps from the `Time`. If it raises, nothing is stored and the caller gets the exception.
    """

    wanted: Wanted
    change: Callable[[Fetched, Time], Changes]
    # The store's clock must be in [since, until), or it raises `OutOfTime`.
    since: int = -FOREVER
    until: int = FOREVER


class Ticket(Struct, frozen=True):
    """An idempotency key's digest, and a memo to keep under it for a day."""

    key: bytes
    memo: bytes
    # The job that deletes this receipt if no later write does. It is queued only if the board had
    # no receipts. A store may lose it if the process is killed.
    job: Job


class Watch(Struct, frozen=True):
    """Tells a write on a board with `announce` what to announce: see `derived.occurred`."""

    # Those of the write's periods that are final.
    final: Collection[str]
    cause: bytes
    # The job to queue if the write stores any occurrence.
    job: Job


class Write(Struct, frozen=True):
    """Scores to apply in order, all or none."""

    scores: Sequence[Score]
    rules: Rules
    # The store's clock must be in [since, until), or it raises `OutOfTime`.
    since: int
    until: int
    ticket: Ticket | None = None
    # If False, the caller needs no ranks, and the store may reply with `Applied.unranked`.
    ranks: bool = True
    # Each score held for review takes one place in every quota. If one is full, the write is
    # refused.
    quotas: Sequence[Quota] = ()
    # If True, a score that exceeds a quota goes to the overflow queue instead of being refused.
    overflows: bool = False
    watch: Watch | None = None
    # If the store's clock has been set back to before this time, the write uses this time.
    earliest: int = -FOREVER


class Placed(Struct, frozen=True, gc=False):
    """A score's effect on one period, with the ranks as they stand after the whole write."""

    outcome: Outcome
    row: ranks.Row
    # One for each scope in `row.segments`.
    segment_ranks: Sequence[int]


class Applied(Struct, frozen=True, gc=False):
    # The packed score and the rank held in the score's first period before the whole write.
    previous: tuple[bytes, int] | None
    # One for each of `Score.periods`. Empty if the score is pending, as is `previous`.
    # There is None for a total that has too few stages to be ranked.
    periods: Sequence[Placed | None]
    # The key of its record, on a board with history.
    attempt: bytes = b""
    # If the score counts against `max_attempts`, how many the player has left after it.
    attempts_left: int | None = None

    @classmethod
    def unranked(
        cls, outcomes: Sequence[Outcome], attempt: bytes, attempts_left: int | None = None
    ) -> "Applied":
        placed = [Placed(it, ranks.Row(b"", 0, 0), ()) for it in outcomes if it != "pending"]
        return cls(None, placed, attempt, attempts_left)


class Audit(Struct, frozen=True):
    entries: int
    problems: list[str]


class Health(Struct, frozen=True):
    # What, in the store's own configuration, could lose boards.
    warnings: list[str] = []
    # Damage that lies beneath any one board, or configuration under which writes are refused.
    problems: list[str] = []


class BoardChanged(Exception):
    """The board was deleted, recreated or given another revision."""


class OutOfTime(Exception):
    """The store's clock is outside the span that the write was planned for."""

    def __init__(self, now: int) -> None:
        self.now = now


class Uncounted(Exception):
    """The period has entries that are not yet in their teams' totals: see `count_teams`."""
