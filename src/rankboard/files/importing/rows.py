"""The second pass of an import: turns cells into scores that the board accepts, or bad rows.

Each column is tried whole first, in a few calls that run in C. Only a column with something unusual
in it is then read cell by cell, by the same functions that check any submission.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import repeat
from typing import Any, Literal, TypeVar, get_args

import msgspec
from msgspec import Struct

from rankboard.boards.core.refusals import explain
from rankboard.files.importing.numbers import NumberReader
from rankboard.files.importing.ranks import BLANK
from rankboard.files.importing.report import FAULTS_SHOWN, Log
from rankboard.files.importing.selection import Cells, Selection
from rankboard.files.scratch import Marks
from rankboard.model import limits
from rankboard.model.board.schedule import AHEAD, Reached
from rankboard.model.errors import InvalidInput, RankboardError, UnknownStage, quoted
from rankboard.model.input.fields import NAME
from rankboard.model.input.text import BOARD_NAME, metadata_json, player_id
from rankboard.model.rulebook import Rulebook
from rankboard.model.rules import segments
from rankboard.model.rules.players import Reason, Refusal, Score
from rankboard.model.time.instants import to_text

T = TypeVar("T")
U = TypeVar("U")

# A row's name, metadata and patch of segments.
Extras = tuple[str | None, bytes | None, bytes]
NO_EXTRAS: Extras = (None, None, b"")

# Matches a long id, such as a Steam id, that a spreadsheet has rounded, so that many ids collide.
_MANGLED = re.compile(r"\d([.,]\d+[eE]\+?|[eE]\+)\d\d|\d{16,}\.0")
_BYTES_A_CHARACTER, _SPANS = 4, 20_000
_SUMS = ("total", "totals", "grand total", "subtotal", "sum", "average", "mean")
_CASES = (str.lower, str.upper, str.title, str.capitalize)
_TOTALS = {case(word) + end for word in _SUMS for case in _CASES for end in ("", ":")}
# With this many rows above it, a row is not their exact sum by chance.
_MANY_TO_SUM = 5
_NO_IDS = {b"", b".", b".."}
# Why a board refuses a row that reads well. A row's mark is its place in this list, from 1.
_Why = Reason | Literal["inexact"]
_WHYS: list[_Why] = [*get_args(Reason), "inexact"]


class Rows(Struct):
    """Good rows, column by column. `ordinals` count every selected row, good or bad, from 0."""

    ordinals: Sequence[int]
    players: list[bytes]
    units: list[list[int]]
    at: list[int] | None
    extras: list[Extras] | None
    # Each row's stage, by its number.
    stages: list[int] | None
    # Each row's rank in the file, if it has a column of them.
    ranks: Sequence[int | None] = ()


class Parser:
    def __init__(self, book: Rulebook, selection: Selection, banned: set[bytes]) -> None:
        self.selection = selection
        self._columns = selection.columns
        self.book = book
        self._banned = banned
        self._marks: Marks | None = None
        self._instant = lru_cache(maxsize=4096)(self._read_instant)
        self._patch = lru_cache(maxsize=4096)(self._read_patch)
        # The rank and the score of the last row that had a rank.
        self._above: tuple[int | None, list[int]] = None, []
        # A cache for `periods`: the sorted starts of the time spans seen, and each
        # one's end and periods.
        self._starts: list[int] = []
        self._spans: list[tuple[int, Reached]] = []

    def periods(self, at: int) -> Reached:
        """Return the periods for time `at`, even finished ones, since dated rows are a backfill."""
        if (n := bisect_right(self._starts, at)) and at < self._spans[n - 1][0]:
            return self._spans[n - 1][1]
        book = self.book
        if at > book.clock() + AHEAD:
            raise InvalidInput(f"{to_text(at)} is in the future")
        reached = book.schedule.reached_by(at, backfill=True)
        own = [kind.step.containing(at) for kind in book.schedule.kinds]
        if at < book.clock() and len(self._starts) < _SPANS:
            self._starts.insert(n, max(p.start for p in own))
            self._spans.insert(n, (min(book.clock(), *(p.end for p in own)), reached))
        return reached

    def refuse(self, ordinal: int, why: _Why) -> None:
        """Make a row a bad one in later passes, since the board would not take it."""
        self._marks = self._marks or Marks(self.selection.scratch, self.selection.rows)
        self._marks.set(ordinal, _WHYS.index(why) + 1)

    def batches(self, log: Log) -> Iterator[Rows]:
        for rows, refused in self._readable(log):
            if refused:
                rows = _only(rows, [n for n, it in enumerate(rows.ordinals) if it not in refused])
            if rows.players:
                yield rows

    def _readable(self, log: Log) -> Iterator[tuple[Rows, set[int]]]:
        """Yield the rows that read well, and the ordinals of those that the board refuses."""
        selection, scales = self.selection, self.book.codec.scales
        rounding = repeat(selection.options.rounding)
        readers = list(map(NumberReader, selection.numbers, scales, rounding))
        first, total, self._above = 0, 0, (None, [])
        for cells in selection.cells:
            ordinals = range(first, first + len(cells.lines))
            rows = self._parse(cells, readers, ordinals)
            refused = self._refused(rows.players, ordinals)
            first += len(cells.lines)
            rows.ranks = cells.ranks if selection.ranks else []
            left_out = self._unranked(rows) | self._totals(cells, rows, total, log)
            for index in sorted({*cells.faults, *left_out, *refused}):
                place = f"{selection.table.unit} {cells.lines[index]}"
                if index in left_out:
                    log.leave_out(place, f"{quoted(cells.players[index])} {left_out[index]}")
                else:
                    log.bad_row(place, cells.faults.get(index) or refused[index])
            if out := cells.faults.keys() | left_out.keys():
                rows = _only(rows, [n for n in range(len(cells.lines)) if n not in out])
            total += sum(rows.units[0])
            if first == len(cells.lines):
                self._require_whole_times(rows)
            yield rows, {ordinals[n] for n in refused}
        for reader, scale, column in zip(readers, scales, self._columns.scores, strict=True):
            if reader.rounded:
                log.warnings.append(
                    f"{self._columns.label(column)}: {reader.rounded:,} rounded to the board's"
                    f" {scale.decimals} decimals"
                )

    def changes(self) -> Iterator[tuple[int, Score, bool]]:
        """Yield each readable row's ordinal, its submission, and whether the board would take it.

        Another pass logs the bad rows.
        """
        for rows, refused in self._readable(Log(self.selection, skip_bad_rows=True)):
            scores = map(self.book.codec.pack, zip(*rows.units, strict=True))
            times, extras = rows.at or repeat(None), rows.extras or repeat(NO_EXTRAS)
            stages = rows.stages or repeat(0)
            for ordinal, player, score, at, (name, metadata, patch), stage in zip(
                rows.ordinals, rows.players, scores, times, extras, stages, strict=False
            ):
                change = Score(player, score, (), at, name, metadata, patch, stage=stage)
                yield ordinal, change, ordinal not in refused

    def _refused(self, players: list[bytes], ordinals: range) -> dict[int, str]:
        """Say why the board refuses rows, by their index."""
        marks = self._marks.among(ordinals) if self._marks else {}
        found = {n: _WHYS[mark - 1] for n, mark in marks.items()}
        if self._banned and not self._banned.isdisjoint(players):
            found |= {n: "banned" for n, who in enumerate(players) if who in self._banned}
        return {n: _reason(why, players[n]) for n, why in found.items()}

    def _parse(self, cells: Cells, readers: list[NumberReader], ordinals: range) -> Rows:
        columns = self._columns

        def each(read: Callable[[T], U], values: Sequence[T], column: int | None) -> list[U]:
            results: list[Any] = []
            for index, value in enumerate(values):
                try:
                    results.append(read(value))
                except RankboardError as error:
                    results.append(None)
                    where = error.field if column is None else columns.label(column)
                    blank = self.selection.table.blank * (value == "")
                    cells.faults.setdefault(index, f"{where}: {error.reason}{blank}")
            return results

        players = self._players(cells.players) or each(self._player, cells.players, columns.player)
        units = [
            reader.many(values) or each(reader.one, values, column)
            for reader, values, column in zip(readers, cells.scores, columns.scores, strict=True)
        ]
        at = each(self._instant, cells.at, columns.at) if self.selection.dates else None
        stages = each(self._stage, cells.stages, columns.stage) or None
        if not (cells.names or cells.segments or cells.metadata):
            return Rows(ordinals, players, units, at, None, stages)
        nothing = [None] * len(players)
        names = cells.names
        if max(map(len, names), default=0) > limits.NAME_BYTES // _BYTES_A_CHARACTER:
            names = each(lambda name: str(NAME.read(name, "name")), names, columns.names[0])
        metadata = each(self._metadata, list(zip(*cells.metadata, strict=True)), None)
        patches = each(self._patch, list(zip(*cells.segments, strict=True)), None)
        named = [name or None for name in names] or nothing
        extras = zip(named, metadata or nothing, patches or [b""] * len(players), strict=True)
        return Rows(ordinals, players, units, at, list(extras), stages)

    def _players(self, cells: list[str]) -> list[bytes] | None:
        text = " ".join(cells)
        if not text.isprintable() or (any(map(text.__contains__, "+.,")) and _MANGLED.search(text)):
            return None
        players = list(map(str.encode, cells))
        too_long = max(map(len, players)) > limits.PLAYER_BYTES
        return players if _NO_IDS.isdisjoint(players) and not too_long else None

    def _player(self, cell: str) -> bytes:
        player = player_id(cell).encode()
        if not self._columns.exported and _MANGLED.fullmatch(cell):
            raise InvalidInput(f"{quoted(cell)} is an id whose digits a spreadsheet has cut off")
        return player

    def _stage(self, cell: str) -> int:
        if not BOARD_NAME.fullmatch(cell):
            raise misspelt_stage(cell)
        try:
            return self.book.stage_number(cell)
        except UnknownStage as error:
            raise UnknownStage(f"{error.reason}, and `update --stages` adds more") from None

    def _read_instant(self, cell: str) -> int:
        assert self.selection.dates
        at = self.selection.dates.read(cell)
        self.periods(at)
        return at

    def _read_patch(self, values: tuple[str, ...]) -> bytes:
        given = {name: v for name, v in zip(self._columns.segments, values, strict=True) if v}
        return segments.parse_patch(self.book.settings, given)

    def _metadata(self, values: tuple[tuple[str, bool], ...]) -> bytes | None:
        """Build a row's metadata, with a key for each column.

        A sole column's object is used whole.
        """
        fields: dict[str, Any] = {}
        for column, (text, is_json) in zip(self._columns.metadata, values, strict=True):
            if not text:
                continue
            whole = len(values) == 1 and text.startswith("{")
            try:
                value = msgspec.json.decode(text) if is_json or whole else text
            except (msgspec.DecodeError, RecursionError):
                value = text
            if whole and isinstance(value, dict):
                return metadata_json(value)
            fields[self._columns.heading(column)] = value
        return metadata_json(fields) if fields else None

    def _unranked(self, rows: Rows) -> dict[int, str]:
        """Find the rows that the file leaves unranked, and fill in the ranks that ties omit."""
        found: dict[int, str] = {}
        column, ranks = self.selection.ranks, list(rows.ranks)
        if not column or (all(ranks) and BLANK not in ranks):
            self._above = (ranks[-1], [it[-1] for it in rows.units]) if ranks else self._above
            return found
        first = column.first()
        for n, (rank, *score) in enumerate(zip(ranks, *rows.units, strict=True)):
            if rank == BLANK and score == self._above[1]:
                rank = ranks[n] = self._above[0]
            if rank is not None and rank >= first:
                self._above = rank, score
            elif column.fits:
                found[n] = f"has no rank in {self._columns.label(column.column)}"
            else:
                ranks[n] = 0
        rows.ranks = ranks
        return found

    def _totals(self, cells: Cells, rows: Rows, earlier: int, log: Log) -> dict[int, str]:
        """Find rows such as "Total" that sum the rows above, and would otherwise rank first."""
        found: dict[int, str] = {}
        is_last = rows.ordinals[-1] + 1 == self.selection.rows
        if self.selection.is_exact or (not is_last and _TOTALS.isdisjoint(cells.players)):
            return found
        units = rows.units[0]
        # The last row needs no word for a total, if enough positive scores add up to it.
        is_evident = is_last and sum(map(bool, units)) > _MANY_TO_SUM and not any(rows.ranks[-1:])
        is_evident = is_evident and min(filter(None, units)) > 0
        for n, who in enumerate(cells.players):
            is_called = who in _TOTALS or (is_evident and n == len(units) - 1)
            if is_called and units[n] == earlier and rows.ordinals[n] > 1:
                found[n] = "is the sum of the rows above it"
            elif n not in cells.faults:
                earlier += units[n]
                if who in _TOTALS and not rows.ranks and len(log.warnings) < FAULTS_SHOWN:
                    said = f"took {quoted(who)} for a player; if it is not, use --where"
                    log.warnings.append(f"{self.selection.table.unit} {cells.lines[n]}: {said}")
        return found

    def _require_whole_times(self, rows: Rows) -> None:
        """Stop if the first time would lose to all the rest, which rise as gaps to it would."""
        survey, units = self.selection.numbers[0], rows.units[0]
        is_race = survey.has_times and self.book.codec.scales[0].order == "asc"
        if (
            is_race
            and len(units) > 2
            and units[0] > 2 * units[-1]
            and units[1:] == sorted(units[1:])
        ):
            raise InvalidInput(
                f"the times below {self.selection.place_of(rows.ordinals[0])} may be gaps to it;"
                " if so, give each a +; if not, move that row down"
            )


def misspelt_stage(cell: str, field: str | None = None) -> UnknownStage:
    spelling = "use 1 to 128 of A-Z a-z 0-9 _ . : - and start with a letter or digit"
    return UnknownStage(f"{quoted(cell)} cannot name a stage; {spelling}, as in round-1", field)


def _reason(why: _Why, who: bytes) -> str:
    if why == "inexact":
        return f"gives {quoted(who.decode())} more digits than a plain sorted set holds exactly"
    return explain(Refusal(why), who).reason


def _only(rows: Rows, kept: Sequence[int]) -> Rows:
    def pick(values: Sequence[T]) -> list[T]:
        return [values[n] for n in kept]

    at, extras = rows.at and pick(rows.at), rows.extras and pick(rows.extras)
    units, stages = list(map(pick, rows.units)), rows.stages and pick(rows.stages)
    ranks = rows.ranks and pick(rows.ranks)
    return Rows(pick(rows.ordinals), pick(rows.players), units, at, extras, stages, ranks)
