"""An import from start to end. Every row is checked before the first is written."""

import hashlib
from collections.abc import Mapping
from contextlib import closing, suppress
from heapq import nsmallest
from itertools import chain
from typing import Literal

from rankboard.boards.session import Session, new_record
from rankboard.boards.state import DEFAULT, State
from rankboard.files import inference, merge
from rankboard.files.fold import Fold
from rankboard.files.options import DecimalMark, Imported, ImportOptions, Log, split_order
from rankboard.files.readers import open_table
from rankboard.files.rows import Parser
from rankboard.files.scratch import Scratch
from rankboard.files.selection import Selection
from rankboard.files.source import Source
from rankboard.files.spool import Progress, Spool, Spooled, quietly
from rankboard.model import limits, periods, ranks
from rankboard.model.errors import (
    BoardNotFound,
    Conflict,
    InvalidInput,
    RankboardError,
    Unsupported,
    quoted,
)
from rankboard.model.settings import Settings, parse_settings
from rankboard.model.shapes import Entry
from rankboard.model.text import board_name
from rankboard.stores.contract import BoardChanged, BoardRecord, Row

_TOP = 10
_Outcome = Literal["created", "added", "repeated", "dry-run"]


async def import_rows(
    session: Session,
    name: str,
    source: Source,
    options: ImportOptions,
    given: Mapping[str, object],
    progress: Progress = quietly,
) -> Imported:
    """For a blocking store: reading and sorting never pause."""
    held = await _existing(session, board_name(name))
    known = parse_settings(given, held.settings) if held else parse_settings(given)
    zone = periods.kinds(known.periods, known.timezone)[0].zone
    order = (split_order(options.score[0])[1] if options.score else None) or known.order
    with closing(Scratch()) as scratch:
        with open_table(source, options, descending=order == "desc") as table:
            selection = Selection(table, options, scratch, zone, session.clock())
            selection.gather(progress)
        if selection.filtered and not selection.rows:
            raise InvalidInput(f"matches none of the {selection.filtered:,} rows", "--where")
        job = _Import(session, selection, scratch, options, known, progress)
        return await job.run(name, given)


async def _existing(session: Session, name: str) -> State | None:
    with suppress(BoardNotFound):
        return await session.load(name)
    return None


class _Import:
    def __init__(
        self,
        session: Session,
        selection: Selection,
        scratch: Scratch,
        options: ImportOptions,
        known: Settings,
        progress: Progress,
    ) -> None:
        self._session = session
        self._selection = selection
        self._scratch = scratch
        self._options = options
        self._progress = progress
        self._overflows: set[int] = set()
        self._marks = self._decimal_marks(known)
        self._dates = selection.dates.settle(options.date_order) if selection.dates else ""

    async def run(self, name: str, given: Mapping[str, object]) -> Imported:
        for _ in range(3):
            # If the board appears or gets its first score meanwhile, the rows are added to that.
            with suppress(BoardChanged):
                return await self._attempt(name, given)
        raise Conflict(f"board {name!r} kept changing, so nothing was imported; run it again")

    async def _attempt(self, name: str, given: Mapping[str, object]) -> Imported:
        session, selection, options = self._session, self._selection, self._options
        log = Log(skip_bad_rows=options.skip_bad_rows)
        spool = Spool(self._scratch, ordered=True)
        held = await _existing(session, name)
        if held:
            settings = inference.for_existing_board(held.settings, given, selection)
            if not selection.dates:
                held.schedule.require_open()
            replacing = await self._if_empty(held, spool)
        else:
            settings, replacing = inference.for_new_board(given, selection, self._marks), None
        state = session.state_of(new_record(name, settings))
        if state.schedule.deleted:
            raise InvalidInput("has passed already, so the board would be gone", "delete_after")
        self._describe(settings, log, new=not held, order_given="order" in given)

        parser = Parser(state, selection, self._marks, spool.banned)
        fold = self._fold(state, parser, spool, log)
        top: list[Entry] = []
        outcome: _Outcome = "added" if held else "created"
        if options.dry_run:
            outcome, top = "dry-run", _top(state, Spooled(spool))
        elif held and not replacing:
            outcome = await self._merge(held, parser, spool, log)
        elif settings.sorted_set:
            await session.store.create(state.record, state.schedule.next_chore)
            await self._merge(await session.load(name), parser, spool, log)
        else:
            await self._load(state, spool, replacing)
        return Imported(
            board=name,
            settings=settings,
            outcome=outcome,
            rows=fold.rows,
            players=fold.players,
            filtered=selection.filtered,
            skipped=log.skipped,
            bad_rows=log.bad_rows,
            understood=log.understood,
            warnings=log.warnings,
            top=top,
        )

    async def _if_empty(self, held: State, spool: Spool) -> tuple[BoardRecord, int] | None:
        """Note the board's bans. If they are all that it has, give what a load would replace."""
        store, record = held.store, held.record
        found = await store.overview(held.locate(DEFAULT)[0], 0, None, 0)
        after = b""
        while players := await store.bans(record, after, limits.PAGE_SIZE):
            spool.bans(players)
            after = players[-1]
        empty = (found.members, found.attempts, found.total) == (0, 0, 0)
        return (record, found.version) if empty and not record.settings.sorted_set else None

    def _fold(self, state: State, parser: Parser, spool: Spool, log: Log) -> Fold:
        selection = self._selection

        def overflowed(ordinal: int, player: bytes) -> None:
            reason = f"would take the total of {quoted(player.decode())} beyond 64 bits"
            self._overflows.add(ordinal)
            log.bad_row(selection.place_of(ordinal), reason)

        fold = Fold(state, spool, parser.periods, overflowed)
        for rows in parser.batches(log):
            if state.settings.sorted_set and (rows.at or any(map(any, rows.extras or ()))):
                raise Unsupported("a plain sorted set keeps no times, names or metadata")
            fold.add(rows)
            self._progress("Checking", rows.ordinals[-1] + 1, selection.rows)
        fold.finish(self._progress)
        if log.skipped and not fold.rows:
            raise InvalidInput(f"every row is bad, starting with {log.bad_rows[0]}")
        return fold

    async def _load(
        self, state: State, spool: Spool, replacing: tuple[BoardRecord, int] | None
    ) -> None:
        session, record = self._session, state.record
        if record.settings.keep == "sum":
            record = merge.signed(record, self._fingerprint(record.name))
        expired = None if replacing else await session.store.get(record.name)
        if expired and session.state_of(expired).schedule.deleted:
            await session.delete(expired)
        contents = Spooled(spool, self._progress)
        await session.store.load(record, state.schedule.next_chore, contents, replacing)
        session.remember(record)
        await session.store.sweep()

    async def _merge(self, held: State, parser: Parser, spool: Spool, log: Log) -> _Outcome:
        selection, fingerprint = self._selection, self._fingerprint(held.record.name)
        job = merge.Merge(self._session, held, fingerprint)
        if held.settings.keep == "sum" and not await job.resuming():
            if not self._options.again and await merge.has_already(held, fingerprint):
                return "repeated"
            await merge.require_room(held, Spooled(spool))

        def refused(ordinal: int, error: RankboardError) -> None:
            if ordinal in self._overflows:
                return
            place = selection.place_of(ordinal)
            if not self._options.skip_bad_rows:
                raise Conflict(
                    f"{place}: {error}. Earlier rows may be on the board;"
                    " run the import again with --skip-bad-rows to add the rest"
                )
            log.bad_row(place, str(error))

        # The bad rows were logged when they were first met.
        batches = parser.batches(Log(skip_bad_rows=True))
        await job.run(batches, selection.rows, refused, self._progress)
        return "added"

    def _fingerprint(self, name: str) -> bytes:
        reading = f"{name} {self._marks} {self._dates}".encode()
        return hashlib.sha256(self._selection.digest() + reading).digest()

    def _decimal_marks(self, known: Settings) -> list[DecimalMark]:
        selection, given = self._selection, self._options.decimal_mark
        # A point before three digits is in doubt unless the file or the board expects decimals.
        expected = selection.columns.exported or any(s.decimals >= 3 for s in known.scales())
        usual = selection.table.delimiter != ";"
        return [
            survey.mark(given, point_is_usual=usual, expecting_point=expected and usual)
            for survey in selection.numbers
        ]

    def _describe(self, settings: Settings, log: Log, *, new: bool, order_given: bool) -> None:
        selection, columns = self._selection, self._selection.columns
        said = [f"file: {selection.table.description}", f"player: {columns.label(columns.player)}"]
        for n, (column, scale) in enumerate(zip(columns.scores, settings.scales(), strict=True)):
            times = selection.numbers[n].has_times
            parts = [columns.label(column), "high wins" if scale.order == "desc" else "low wins"]
            parts += ["times"] * times
            parts += [f"{scale.decimals} decimal{'s' * (scale.decimals > 1)}"] * (
                scale.decimals > 0
            )
            parts += ["decimal comma"] * (self._marks[n] == "," and scale.decimals > 0)
            said.append(f"score: {', '.join(parts)}")
            chosen = order_given or columns.orders[n] or columns.as_exported
            if new and times and scale.order == "desc" and not chosen:
                log.warnings.append(
                    f"{columns.label(column)} holds times, and the longest wins; if the shortest"
                    " should, delete the board and import it with --order asc"
                )
        if columns.at is not None and selection.dates:
            said.append(f"at: {columns.label(columns.at)}, {self._dates}")
        if columns.name is not None:
            said.append(f"name: {columns.label(columns.name)}")
        said += [f"segment {name}: {columns.label(n)}" for name, n in columns.segments.items()]
        said += [f"metadata: {columns.label(column)}" for column in columns.metadata]
        log.understood += said


def _top(state: State, contents: Spooled) -> list[Entry]:
    """The best rows of the period that reads default to, or else of the newest of its kind."""
    kind, default = state.schedule.kinds[0], state.schedule.current[0].id
    stored = [period for period in contents.periods() if kind.parse(period)] or contents.periods()
    if not stored:
        return []
    entries = chain.from_iterable(contents.entries(default if default in stored else stored[-1]))
    best = nsmallest(_TOP, entries, lambda entry: entry[1] + entry[0])
    players = {entry[0] for entry in best}
    names = {m[0]: m[1] for batch in contents.members() for m in batch if m[0] in players}
    keys = [entry[1] + entry[0] for entry in best]
    numbers = ranks.number(state.settings, keys, 0, 1)
    return [
        state.entry(Row(keys[n], n, numbers[n], names[entry[0]], entry[3], entry[4]))
        for n, entry in enumerate(best)
    ]
