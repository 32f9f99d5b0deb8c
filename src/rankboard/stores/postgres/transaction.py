"""`sql.tables.Tables`, for one transaction on one board.

It answers from what `read_ahead` has fetched, and holds its changes back. Anything else costs a
round trip, which sends those changes first. So a wrong guess at what to fetch is only slow.
"""

import secrets
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, cast

from msgspec import Struct
from msgspec.structs import astuple, replace

from rankboard.model.stored.rows import Row, RowChanges, Span
from rankboard.model.time.instants import FOREVER
from rankboard.stores.messages import BoardChanged, BoardRecord, Job, Wanted
from rankboard.stores.postgres import statements as sql
from rankboard.stores.postgres.blocks import BY_ID, BlockRows
from rankboard.stores.postgres.branches import Branches, find_leaves
from rankboard.stores.postgres.connection import COMMIT, Connection, Rows, Statement
from rankboard.stores.postgres.link import NOW
from rankboard.stores.postgres.values import blobs, numbers, texts
from rankboard.stores.sql import tree
from rankboard.stores.sql.index import Indexes
from rankboard.stores.sql.records import MEMBER
from rankboard.stores.sql.tables import PlayerChange, Team

# A period's name, the name of one of its indexes, and a key or a position in that index.
Place = tuple[str, bytes, bytes | int]
# A statement, and the function that takes its rows.
_Asked = tuple[Statement, Callable[[Rows], object]]

_COUNTERS = "revision, version, written_at, stamp, members, attempts, shows, last_write"
_BOARD = f"SELECT name IS NOT NULL, {_COUNTERS} FROM boards WHERE id = $1"
_UPDATE_BOARD = f"UPDATE boards SET ({_COUNTERS}) = ($2, $3, $4, $5, $6, $7, $8, $9) WHERE id = $1"
# The step of the sequence `ids`.
_IDS = 65_536


class BoardRow(Struct):
    is_named: bool = False
    revision: int = 0
    version: int = 0
    written_at: int = 0
    stamp: int = 0
    members: int = 0
    attempts: int = 0
    shows: int = 0
    last_write: int = 0

    def update(self, board: int) -> Statement:
        return cast(Statement, (_UPDATE_BOARD, board, *astuple(self)[1:]))


class _Stretch(NamedTuple):
    """All the rows strictly between two keys, which are the start of a span or the whole of it."""

    after: bytes
    before: bytes
    is_whole: bool
    rows: dict[bytes, bytes]


class Transaction:
    now: int

    def __init__(self, connection: Connection, board: int) -> None:
        self.connection = connection
        self.board_id = board
        self.board = BoardRow()
        self.blocks = BlockRows(self.query, self._new_id)
        self.indexes = Indexes(self.blocks)
        self._ids: Iterator[int] = iter(())
        self._stored_board = BoardRow()
        # What is known, with None for what is known not to exist.
        self._periods: dict[str, int | None] = {"": MEMBER}
        self._counted: dict[int, bytes | None] = {}
        self._records: dict[tuple[bytes, str], bytes | None] = {}
        self._values: RowChanges = {}
        self._spans: dict[tuple[bytes, bytes, bool], _Stretch] = {}
        self._teams: dict[tuple[int, bytes], Team | None] = {}
        self._period_names = {MEMBER: ""}
        # What has yet to be sent.
        self.unsent: list[Statement] = []
        self._new_records: dict[tuple[bytes, int], bytes | None] = {}
        self._new_rows: RowChanges = {}
        self._new_teams: dict[tuple[int, bytes], Team | None] = {}

    # Round trips

    def lock(self, wanted: Sequence[Wanted], places: Iterable[Place], patience: int) -> None:
        """Begin a write, wait for the board's lock, read the clock, and fetch what is wanted."""
        asked = self._asking(wanted, places, ())
        board, ((self.now, first_id),), *found = self.connection.begin(
            (f"{_BOARD} FOR UPDATE", self.board_id),
            (f"SELECT {NOW}, nextval('ids')", None),
            *[statement for statement, _ in asked],
            writes=True,
            patience=patience,
        )
        self._ids = iter(range(first_id, first_id + _IDS))
        self._take(board, asked, found)

    def look(self, wanted: Sequence[Wanted], *last: Statement, patience: int = 1) -> None:
        """Begin a read, and fetch what is wanted."""
        asked = self._asking(wanted, (), ())
        statements = (_BOARD, self.board_id), *[statement for statement, _ in asked], *last
        board, *found = self.connection.begin(*statements, patience=patience)
        self._take(board, asked, found)

    def read_ahead(
        self,
        wanted: Sequence[Wanted] = (),
        places: Iterable[Place] = (),
        teams: Iterable[tuple[int, bytes]] = (),
    ) -> None:
        """Fetch the paths to `places`, and whatever else is not known yet, in one round trip."""
        if asked := self._asking(wanted, places, teams):
            self._take([], asked, self._run(*[statement for statement, _ in asked]))

    def query(self, *statement: Any) -> Rows:
        return self._run(statement)[0]

    def commit(self) -> None:
        self.indexes.blocks.flush()
        self._run(COMMIT)

    def resume(self, branches: Branches) -> None:
        """Start from an earlier write's branches, unless the board has been written since."""
        if branches.last_write == self.board.last_write:
            self.indexes.blocks.update(branches.blocks)
            self.blocks.shapes = branches.shapes
            self.blocks.roots |= branches.roots

    def branches(self) -> Branches:
        """Return what the next write may resume from, once this one has committed."""
        kept = dict(self.indexes.blocks)
        roots = {index: root for index, root in self.blocks.roots.items() if root in kept}
        return Branches(self.board.last_write, kept, self.blocks.shapes, roots)

    def _run(self, *statements: Statement) -> list[Rows]:
        changes: list[Statement] = [
            *self.unsent,
            *sql.write_records(self.board_id, self._new_records),
            *sql.write_rows(self.board_id, self._new_rows),
            *sql.write_teams(self._new_teams),
            *self.blocks.changes(),
        ]
        if changes or self.board != self._stored_board:
            self.board.written_at, self.board.last_write = self.now, secrets.randbits(63)
            changes.append(self.board.update(self.board_id))
        self._stored_board, self.unsent = replace(self.board), []
        self._new_records, self._new_rows, self._new_teams = {}, {}, {}
        return self.connection.run(*changes, *statements)[len(changes) :]

    def _take(self, board: Rows, asked: list[_Asked], found: list[Rows]) -> None:
        if board:
            self.board, self._stored_board = BoardRow(*board[0]), BoardRow(*board[0])
        for (_, take), rows in zip(asked, found, strict=False):
            take(rows)

    def _new_id(self) -> int:
        if (new := next(self._ids, None)) is None:
            ((new,),) = self.connection.run(("SELECT nextval('ids')",))[0]
            self._ids = iter(range(new + 1, new + _IDS))
        return new

    # Fetching

    def _asking(
        self, wanted: Sequence[Wanted], places: Iterable[Place], teams: Iterable[tuple[int, bytes]]
    ) -> list[_Asked]:
        board, asked, places = self.board_id, list[_Asked](), set(places)
        players = [pair for it in wanted for pair in it.players.items()]
        records = [*{(who, it) for who, some in players for it in ("", *some)} - {*self._records}]
        names = {it for _, it in records} | {it for it, _, _ in places}
        if names := names - self._periods.keys():
            asked.append(((sql.PERIODS, board, texts(names)), self._take_periods))
        if records:
            arrays = blobs([it for it, _ in records]), texts([it for _, it in records])
            asked.append(((sql.RECORDS, board, *arrays), _filling(self._records, records)))
        if keys := [*{key for it in wanted for key in it.keys} - self._values.keys()]:
            asked.append((sql.values(board, keys), _filling(self._values, keys)))
        # Writes that want the same span may each use up their share of it.
        limits = Counter[tuple[bytes, bytes, bool]]()
        for after, before, limit, backwards in [span for it in wanted for span in it.spans]:
            limits[after, before, backwards] += limit
        asked += [self._asking_span(Span(a, b, n, back)) for (a, b, back), n in limits.items()]
        if teams := [*set(teams) - self._teams.keys()]:
            arrays = numbers([it for it, _ in teams]), blobs([it for _, it in teams])
            asked.append(((sql.TEAMS, *arrays), _filling(self._teams, teams)))
        roots, periods = self.blocks.roots, self._periods
        rooted = ((it, roots.get((periods.get(it[0]) or 0, it[1])), it[2]) for it in places)
        leaves, others = find_leaves(self.indexes.blocks, rooted)
        if leaves:
            asked.append(((BY_ID, numbers(leaves)), self.blocks.keep))
        return [*asked, self._asking_paths(others)] if others else asked

    def _take_periods(self, rows: Rows) -> None:
        for name, period, counted in rows:
            self._periods[name], self._period_names[period] = period, name
            self._counted[period] = counted

    def _asking_span(self, span: Span) -> _Asked:
        def take(rows: Rows) -> None:
            after, before, limit, backwards = span
            if len(rows) == limit and rows:
                after, before = (rows[-1][0], before) if backwards else (after, rows[-1][0])
            stretch = _Stretch(after, before, len(rows) < limit, dict(rows))
            self._spans[span.after, span.before, backwards] = stretch

        return sql.span(self.board_id, span), take

    def _asking_paths(self, places: Collection[Place]) -> _Asked:
        def take(rows: Rows) -> None:
            self.blocks.keep(rows)
            for name, index in set(zip(periods, indexes, strict=True)):
                self.blocks.roots.setdefault((self._periods[name] or 0, index), None)

        periods, indexes, targets = zip(*places, strict=True)
        bounds = blobs([b"" if isinstance(it, int) else it for it in targets])
        positions = numbers([it if isinstance(it, int) else -1 for it in targets])
        thin = tree.CAPACITY // 4
        arguments = self.board_id, texts(periods), blobs(indexes), bounds, positions, thin
        return ("SELECT * FROM paths($1, $2, $3, $4, $5, $6)", *arguments), take

    # Boards and periods

    def find_board(self, board: BoardRecord) -> tuple[int, int]:
        if not self.board.is_named or self.board.revision != board.revision:
            raise BoardChanged
        return self.board_id, self.board.stamp

    def touch(
        self, board: int, members: int = 0, attempts: int = 0, stamp: int = 0, shows: int = 0
    ) -> None:
        it = self.board
        it.version = max(self.now, it.version + 1)
        it.members, it.attempts = it.members + members, it.attempts + attempts
        it.stamp, it.shows = max(it.stamp, stamp), max(it.shows, shows)

    def count_members(self, board: int) -> int:
        return self.board.members

    def set_stamp(self, board: int, stamp: int) -> None:
        self.board.stamp = stamp

    def revise(self, board: int, record: BoardRecord) -> None:
        self.unsent.append(
            ("UPDATE boards SET settings = $2 WHERE id = $1", board, record.to_json())
        )
        self.board.revision = record.revision
        self.touch(board)

    def put_job(self, job: Job) -> None:
        self.unsent.append(sql.put_job(job))

    def period_id(self, name: str) -> int | None:
        if name not in self._periods:
            self._take_periods(self.query(sql.PERIODS, self.board_id, texts([name])))
        return self._periods[name]

    def add_period(self, board: int, name: str, counted: bytes | None = None) -> int:
        period = self._new_id()
        self.unsent.append(
            ("INSERT INTO periods VALUES ($1, $2, $3, $4)", period, board, name, counted)
        )
        self._take_periods([(name, period, counted)])
        self.blocks.new_periods.add(period)
        return period

    def discard_period(self, board: int, name: str, head_size: int) -> None:
        self.unsent.append((sql.DISCARD_PERIOD, board, name, -FOREVER, head_size))
        self._periods[name] = None
        self._records |= {key: None for key in self._records if key[1] == name}

    # Players

    def read_players(
        self, board: int, wanted: Mapping[bytes, Collection[str]]
    ) -> Iterable[tuple[bytes, str, int, bytes | None]]:
        keys = [(who, name) for who, names in wanted.items() for name in ("", *names)]
        if not all(map(self._records.__contains__, keys)):
            self.read_ahead([Wanted(wanted)])
        return [
            (who, name, period, self._records[who, name])
            for who, name in keys
            if (period := self._periods[name]) is not None
        ]

    def periods_held(self, board: int, players: Iterable[bytes]) -> dict[bytes, list[str]]:
        players = list(players)
        found = self._run(*[(sql.PERIODS_HELD, board, who) for who in players])
        return {who: [it for (it,) in rows if it] for who, rows in zip(players, found, strict=True)}

    def write_players(self, board: int, head_size: int, changes: Iterable[PlayerChange]) -> None:
        for who, period, record in changes:
            self._records[who, self._period_names[period]] = self._new_records[who, period] = record

    # Rows

    def read_values(self, board: int, keys: Collection[bytes]) -> dict[bytes, bytes]:
        if not all(map(self._values.__contains__, keys)):
            self.read_ahead([Wanted(keys=keys)])
        return {key: value for key in keys if (value := self._values[key]) is not None}

    def read_spans(self, board: int, spans: Sequence[Span]) -> list[list[Row]]:
        if missing := [span for span in spans if self._known(span) is None]:
            self.read_ahead([Wanted(spans=missing)])
        return [self._known(span) or [] for span in spans]

    def _known(self, span: Span) -> list[Row] | None:
        known = self._spans.get((span.after, span.before, span.backwards))
        if known and (known.is_whole or len(known.rows) >= span.limit):
            return sorted(known.rows.items(), reverse=span.backwards)[: span.limit]
        return None

    def write_rows(self, board: int, changes: RowChanges) -> None:
        self._values |= changes
        self._new_rows |= changes
        for after, before, _, rows in self._spans.values():
            for key, value in changes.items():
                if value is None:
                    rows.pop(key, None)
                elif after < key < before or key in rows:
                    rows[key] = value

    # Teams

    def read_team(self, period: int, name: bytes) -> Team | None:
        if (period, name) not in self._teams and period not in self.blocks.new_periods:
            self.read_ahead(teams=[(period, name)])
        return self._teams.get((period, name))

    def write_team(self, period: int, name: bytes, team: Team | None) -> None:
        self._teams[period, name] = self._new_teams[period, name] = team

    def teams_counted(self, period: int) -> bytes:
        if period not in self._counted:
            self._take_periods(
                self.query("SELECT name, id, counted FROM periods WHERE id = $1", period)
            )
        return self._counted[period] or b""

    def set_teams_counted(self, period: int, counted: bytes) -> None:
        self._counted[period] = counted
        self.unsent.append(("UPDATE periods SET counted = $2 WHERE id = $1", period, counted))

    def index_names(self, period: int, first: bytes, stop: bytes, limit: int | None) -> list[bytes]:
        query = (
            "SELECT root FROM blocks WHERE period = $1 AND root >= $2 AND root < $3 ORDER BY root"
        )
        return [name for (name,) in self.query(f"{query} LIMIT $4", period, first, stop, limit)]


def _filling(known: dict[Any, Any], keys: Sequence[Any]) -> Callable[[Rows], None]:
    """Make a function that takes one row for each key: a value, several values, or nulls."""

    def take(rows: Rows) -> None:
        for key, row in zip(keys, rows, strict=True):
            known[key] = row[0] if len(row) == 1 or row[0] is None else row

    return take
