"""An import from start to end. Every row is checked before the first is written."""

from collections.abc import Mapping
from contextlib import closing, suppress

from rankboard.boards.session import Session, new_record
from rankboard.boards.state import DEFAULT, State
from rankboard.files import inference, merge, report
from rankboard.files.fold import Fold
from rankboard.files.options import ImportOptions, split_order
from rankboard.files.readers import open_table
from rankboard.files.report import Imported, Log, Outcome
from rankboard.files.rows import Parser
from rankboard.files.scratch import Scratch
from rankboard.files.selection import Selection
from rankboard.files.source import Source
from rankboard.files.spool import Progress, Spool, Spooled
from rankboard.model import limits
from rankboard.model.errors import (
    BoardNotFound,
    Conflict,
    InvalidInput,
    RankboardError,
    Unsupported,
    quoted,
)
from rankboard.model.settings import parse_settings
from rankboard.model.shapes import Entry
from rankboard.model.text import board_name
from rankboard.stores.contract import BoardChanged, BoardRecord

_ATTEMPTS = 3


async def import_rows(
    session: Session,
    name: str,
    source: Source,
    options: ImportOptions,
    given: Mapping[str, object],
    progress: Progress,
) -> Imported:
    """For a blocking store: reading and sorting never pause."""
    held = await _existing(session, board_name(name))
    # The settings as far as they are known before the file is read.
    known = parse_settings(given, held.settings) if held else parse_settings(given)
    order = (split_order(options.score[0])[1] if options.score else None) or known.order
    with closing(Scratch()) as scratch:
        with open_table(source, options, descending=order == "desc") as table:
            selection = Selection(table, options, known, scratch, session.clock())
            selection.gather(progress)
        for _ in range(_ATTEMPTS):
            # If the board appears or gets its first score meanwhile, the rows are added to that.
            with suppress(BoardChanged):
                return await _Attempt(session, selection, options, progress).run(name, given)
    raise Conflict(f"board {name!r} kept changing, so nothing was imported; run it again")


async def _existing(session: Session, name: str) -> State | None:
    with suppress(BoardNotFound):
        return await session.load(name)
    return None


async def _if_empty(held: State) -> tuple[BoardRecord, int] | None:
    """The board and its version, if it holds nothing but bans, so that a load may replace it."""
    found = await held.store.overview(held.locate(DEFAULT)[0], 0, None, 0)
    empty = (found.members, found.attempts, found.total) == (0, 0, 0)
    return (held.record, found.version) if empty and not held.settings.sorted_set else None


class _Attempt:
    """Checks the selected rows against the board as it is now, and then writes them."""

    def __init__(
        self, session: Session, selection: Selection, options: ImportOptions, progress: Progress
    ) -> None:
        self._session = session
        self._selection = selection
        self._options = options
        self._progress = progress
        self._log = Log(skip_bad_rows=options.skip_bad_rows)
        self._spool = Spool(selection.scratch, ordered=True)
        # The rows that the fold has reported, so that a merge does not report them again.
        self._overflows: set[int] = set()

    async def run(self, name: str, given: Mapping[str, object]) -> Imported:
        session, selection, log = self._session, self._selection, self._log
        held = await _existing(session, name)
        if held:
            settings = inference.for_existing_board(held.settings, given, selection)
            if not selection.dates:
                held.schedule.require_open()
            replacing = await _if_empty(held)
            await self._read_bans(held)
        else:
            settings, replacing = inference.for_new_board(given, selection), None
            if "order" not in given:
                log.warnings += report.doubtful_orders(selection, settings)
        state = session.state_of(new_record(name, settings))
        if state.schedule.deleted:
            raise InvalidInput("has passed already, so the board would be gone", "delete_after")

        parser = Parser(state, selection, self._spool.banned)
        fold = self._fold(state, parser)
        top: list[Entry] = []
        outcome: Outcome = "added" if held else "created"
        if self._options.dry_run:
            outcome, top = "dry-run", report.top(state, Spooled(self._spool))
        elif held and not replacing:
            outcome = await self._merge(held, parser)
        elif settings.sorted_set:
            # The set is another program's, so it is added to and never replaced.
            await session.store.create(state.record, state.schedule.next_chore)
            await self._merge(await session.load(name), parser)
        else:
            await self._load(state, replacing)
        return Imported(
            board=name,
            settings=settings,
            outcome=outcome,
            rows=fold.rows,
            players=fold.players,
            filtered=selection.filtered,
            skipped=log.skipped,
            bad_rows=log.bad_rows,
            understood=report.understood(selection, settings),
            warnings=log.warnings,
            top=top,
        )

    async def _read_bans(self, held: State) -> None:
        after = b""
        while players := await held.store.bans(held.record, after, limits.PAGE_SIZE):
            self._spool.bans(players)
            after = players[-1]

    def _fold(self, state: State, parser: Parser) -> Fold:
        """Check every row, and leave in the spool the board that the good ones would make."""
        selection, log = self._selection, self._log

        def overflowed(ordinal: int, player: bytes) -> None:
            reason = f"would take the total of {quoted(player.decode())} beyond 64 bits"
            self._overflows.add(ordinal)
            log.bad_row(selection.place_of(ordinal), reason)

        fold = Fold(state, self._spool, parser.periods, overflowed)
        for rows in parser.batches(log):
            if state.settings.sorted_set and (rows.at or any(map(any, rows.extras or ()))):
                raise Unsupported("a plain sorted set keeps no times, names or metadata")
            fold.add(rows)
            self._progress("Checking", rows.ordinals[-1] + 1, selection.rows)
        fold.finish(self._progress)
        if log.skipped and not fold.rows:
            raise InvalidInput(f"every row is bad, starting with {log.bad_rows[0]}")
        return fold

    async def _load(self, state: State, replacing: tuple[BoardRecord, int] | None) -> None:
        """Hand the spool to the store, as a new board or in place of an empty one."""
        session, record = self._session, state.record
        if record.settings.keep == "sum":
            record = merge.signed(record, self._selection.fingerprint(record.name))
        expired = None if replacing else await session.store.get(record.name)
        if expired and session.state_of(expired).schedule.deleted:
            await session.delete(expired)
        contents = Spooled(self._spool, self._progress)
        await session.store.load(record, state.schedule.next_chore, contents, replacing)
        contents.loaded()
        session.remember(record)
        await session.store.sweep()

    async def _merge(self, held: State, parser: Parser) -> Outcome:
        """Submit the rows to a board that is in use."""
        selection = self._selection
        fingerprint = selection.fingerprint(held.record.name)
        job = merge.Merge(self._session, held, fingerprint)
        if held.settings.keep == "sum" and not await job.resuming():
            if not self._options.again and await merge.has_already(held, fingerprint):
                return "repeated"
            await merge.require_room(held, Spooled(self._spool))

        def refused(ordinal: int, error: RankboardError) -> None:
            if ordinal in self._overflows:
                return
            place = selection.place_of(ordinal)
            if not self._options.skip_bad_rows:
                raise Conflict(
                    f"{place}: {error}. Earlier rows may be on the board;"
                    " run the import again with --skip-bad-rows to add the rest"
                )
            self._log.bad_row(place, str(error))

        # The bad rows were logged when they were first met.
        batches = parser.batches(Log(skip_bad_rows=True))
        await job.run(batches, selection.rows, refused, self._progress)
        return "added"
