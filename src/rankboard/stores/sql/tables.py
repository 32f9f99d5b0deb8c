"""What the shared code asks of a driver, within one transaction.

Boards and periods are known by ids, which are never 0 and never reused. What a request needs is
asked for in batches, so that a driver across a network can make one trip of each.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Protocol

from rankboard.model.stored.rows import Row, RowChanges, Span
from rankboard.stores.messages import BoardRecord, Job
from rankboard.stores.sql.blocks import IndexKey
from rankboard.stores.sql.index import Indexes

# A player, a period's id or `records.MEMBER`, and the record.
PlayerRecord = tuple[bytes, int, bytes]
# The same, with None to delete it.
PlayerChange = tuple[bytes, int, bytes | None]
# A team's sort key less its name, and its count of members.
Team = tuple[bytes, int]


class Tables(Protocol):
    """All that a request reads and writes."""

    # When the write began, by a clock that was read while it held the board.
    now: int
    indexes: Indexes

    def find_board(self, board: BoardRecord) -> tuple[int, int]:
        """Its id and its last stamp. Raises `BoardChanged` if it is gone or has been revised."""

    def touch(
        self, board: int, members: int = 0, attempts: int = 0, stamp: int = 0, details: bool = False
    ) -> None:
        """Move its version on, add to its counts, raise its stamp, and mark it if given details."""

    def set_stamp(self, board: int, stamp: int) -> None: ...

    def revise(self, board: int, record: BoardRecord) -> None:
        """Store its next revision, and move its version on."""

    def put_job(self, job: Job) -> None: ...

    def add_period(self, board: int, name: str, counted: bytes | None = None) -> int:
        """`counted` is how far its teams are counted, as `model.rules.teams` has it."""

    def discard_period(self, board: int, name: str, head_size: int) -> None:
        """Free its name, and leave its data to be collected."""

    def read_players(
        self, board: int, wanted: Mapping[bytes, Collection[str]]
    ) -> Iterable[tuple[bytes, str, int, bytes | None]]:
        """Each player with a period's name, its id, and their record in it if they have one.

        A player's member record, if there is one, comes first, under `records.MEMBER`. Periods
        that do not exist are left out.
        """

    def periods_held(self, board: int, players: Iterable[bytes]) -> dict[bytes, list[str]]: ...

    def write_players(self, board: int, changes: Iterable[PlayerChange]) -> None: ...

    def read_values(self, board: int, keys: Collection[bytes]) -> dict[bytes, bytes]: ...

    def read_spans(self, board: int, spans: Sequence[Span]) -> list[list[Row]]: ...

    def write_rows(self, board: int, changes: RowChanges) -> None: ...

    def read_team(self, period: int, name: bytes) -> Team | None: ...

    def write_team(self, period: int, name: bytes, team: Team | None) -> None: ...

    def teams_counted(self, period: int) -> bytes: ...

    def set_teams_counted(self, period: int, counted: bytes) -> None: ...

    def index_names(self, period: int, first: bytes, stop: bytes, limit: int | None) -> list[bytes]:
        """In order, those of the period's indexes from `first` up to `stop`."""


class BulkTables(Protocol):
    """What an audit, a dump and a load need besides. Other calls may come during an iteration."""

    @property
    def tables(self) -> Tables: ...

    def counters(self, board: int) -> tuple[int, int]:
        """Its counts of members and of attempts."""

    def periods(self, board: int) -> dict[int, str]:
        """By id, those that have not been discarded."""

    def all_players(self, board: int) -> Iterator[PlayerRecord]:
        """In order. Some entries may be in periods that have been discarded."""

    def all_members(self, board: int) -> Iterator[PlayerRecord]:
        """Only the member records, at a cost that does not grow with their entries."""

    def entries_of(self, board: int, period: int, players: Sequence[bytes]) -> list[PlayerRecord]:
        """Those that exist."""

    def all_rows(self, board: int, first: bytes) -> Iterator[Row]:
        """In order, from that key on."""

    def all_teams(self, period: int) -> dict[bytes, Team]: ...

    def add_players(
        self, board: int, players: Sequence[bytes], records: Mapping[int, Sequence[bytes]]
    ) -> None:
        """By period's id or `records.MEMBER`, a record for each of the players."""

    def add_rows(self, board: int, rows: Iterable[Row]) -> None: ...

    def drop_indexes(self, period: int) -> None:
        """Delete its blocks and its teams, which are then uncounted."""

    def in_order(self, keys: Iterable[IndexKey]) -> Iterator[IndexKey]:
        """Sort more than may fit in memory."""
