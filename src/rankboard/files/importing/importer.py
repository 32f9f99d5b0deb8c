"""An import from start to end. Every row is checked before the first is written."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, suppress
from itertools import repeat

from msgspec.structs import asdict

from rankboard.boards.blocking import Boards, ask, local
from rankboard.boards.bulk import LoadBoard, LookAt, Overtaken, Seen
from rankboard.boards.merging import MergeScores
from rankboard.files.importing import inference, report
from rankboard.files.importing.fold import Fold
from rankboard.files.importing.options import ImportOptions, split_order
from rankboard.files.importing.readers import open_table
from rankboard.files.importing.report import Imported, Log, Outcome
from rankboard.files.importing.rows import NO_EXTRAS, Parser, Rows
from rankboard.files.importing.selection import Selection
from rankboard.files.scratch import Scratch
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
from rankboard.model.players import Change
from rankboard.model.rulebook import Rulebook
from rankboard.model.settings import Settings, parse_settings
from rankboard.model.shapes import Entry

_ATTEMPTS = 3


def import_rows(
    boards: Boards,
    name: str,
    source: Source,
    options: ImportOptions,
    given: Mapping[str, object],
    progress: Progress,
) -> Imported:
    clock, held = local(boards, "import").clock, Settings()
    with suppress(BoardNotFound):
        held = boards.get(name).settings
    # The settings as far as they are known before the file is read.
    known = parse_settings(given, held)
    order = (split_order(options.score[0])[1] if options.score else None) or known.order
    with closing(Scratch()) as scratch:
        with open_table(source, options, descending=order == "desc") as table:
            selection = Selection(table, options, known, scratch, clock())
            selection.gather(progress)
        for _ in range(_ATTEMPTS):
            # If the board appears or gets its first score meanwhile, the rows are added to that.
            with suppress(Overtaken):
                return _Attempt(boards, name, selection, options, progress).run(given)
    raise Conflict(f"board {name!r} kept changing, so nothing was imported; run it again")


class _Attempt:
    """Checks the selected rows against the board as it is now, and then writes them."""

    def __init__(
        self,
        boards: Boards,
        name: str,
        selection: Selection,
        options: ImportOptions,
        progress: Progress,
    ) -> None:
        self._boards = boards
        self._name = name
        self._selection = selection
        self._options = options
        self._progress = progress
        self._log = Log(skip_bad_rows=options.skip_bad_rows)
        self._spool = Spool(selection.scratch, ordered=True)
        # The rows that the fold has reported, so that a merge does not report them again.
        self._overflows: set[int] = set()

    def run(self, given: Mapping[str, object]) -> Imported:
        boards, name, selection, log = self._boards, self._name, self._selection, self._log
        if held := ask(boards, LookAt(name)):
            settings = inference.for_existing_board(held.record.settings, given, selection)
            self._read_bans()
        else:
            settings = inference.for_new_board(given, selection)
            if "order" not in given:
                log.warnings += report.doubtful_orders(selection, settings)
        book = Rulebook(settings, local(boards, "import").clock)
        if held and not selection.dates:
            book.schedule.require_open()
        book.schedule.require_not_deleted()

        parser = Parser(book, selection, self._spool.banned)
        fold = self._fold(book, parser)
        top: list[Entry] = []
        outcome: Outcome = "added" if held else "created"
        if self._options.dry_run:
            outcome, top = "dry-run", report.top(book, Spooled(self._spool))
        elif settings.sorted_set or (held and not held.empty):
            # A plain sorted set is another program's, so it is added to and never replaced.
            if not held:
                boards.create(name, **asdict(settings))
            if not self._merge(held or ask(boards, LookAt(name)), book, parser):
                outcome = "repeated"
        else:
            contents = Spooled(self._spool, self._progress)
            fingerprint = selection.fingerprint(name) if settings.keep == "sum" else None
            ask(boards, LoadBoard(name, settings, contents, held, fingerprint))
            contents.loaded()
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

    def _read_bans(self) -> None:
        board, cursor = self._boards.get(self._name), None
        while page := board.bans(limits.PAGE_SIZE, cursor=cursor):
            self._spool.bans([player.encode() for player in page])
            if not (cursor := page.next):
                break

    def _fold(self, book: Rulebook, parser: Parser) -> Fold:
        """Check every row, and leave in the spool the board that the good ones would make."""
        selection, log = self._selection, self._log

        def overflowed(ordinal: int, player: bytes) -> None:
            reason = f"would take the total of {quoted(player.decode())} beyond 64 bits"
            self._overflows.add(ordinal)
            log.bad_row(selection.place_of(ordinal), reason)

        fold = Fold(book, self._spool, parser.periods, overflowed)
        for rows in parser.batches(log):
            if book.settings.sorted_set and (rows.at or any(map(any, rows.extras or ()))):
                raise Unsupported("a plain sorted set keeps no times, names or metadata")
            fold.add(rows)
            self._progress("Checking", rows.ordinals[-1] + 1, selection.rows)
        fold.finish(self._progress)
        if log.skipped and not fold.rows:
            raise InvalidInput(f"every row is bad, starting with {log.bad_rows[0]}")
        return fold

    def _merge(self, held: Seen | None, book: Rulebook, parser: Parser) -> bool:
        """Submit the rows to a board that is in use. False if it has had them already."""
        selection, options = self._selection, self._options
        if held is None:
            raise Overtaken("the board was deleted")

        def refused(ordinal: int, error: RankboardError) -> None:
            if ordinal in self._overflows:
                return
            place = selection.place_of(ordinal)
            if not options.skip_bad_rows:
                raise Conflict(
                    f"{place}: {error}. Earlier rows may be on the board;"
                    " run the import again with --skip-bad-rows to add the rest"
                )
            self._log.bad_row(place, str(error))

        request = MergeScores(
            into=held.record,
            fingerprint=selection.fingerprint(self._name),
            # The bad rows were logged when they were first met.
            changes=_changes(book, parser.batches(Log(skip_bad_rows=True))),
            totals=Spooled(self._spool),
            again=options.again,
            abandon=options.abandon,
            refused=refused,
            progress=lambda done: self._progress(
                "Writing", min(done, selection.rows), selection.rows
            ),
        )
        return ask(self._boards, request)


def _changes(book: Rulebook, batches: Iterable[Rows]) -> Iterator[tuple[int, Change]]:
    for rows in batches:
        scores = map(book.codec.pack, zip(*rows.units, strict=True))
        times, extras = rows.at or repeat(None), rows.extras or repeat(NO_EXTRAS)
        for ordinal, player, score, at, more in zip(
            rows.ordinals, rows.players, scores, times, extras, strict=False
        ):
            yield ordinal, Change(player, score, (), at, *more)
