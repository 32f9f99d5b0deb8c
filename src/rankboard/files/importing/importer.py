"""An import from start to end. Every row is checked before the first is written."""

from collections.abc import Mapping
from contextlib import suppress
from tempfile import TemporaryFile

from msgspec.structs import asdict, replace

from rankboard.boards.admin.actions import TrailAfterImport
from rankboard.boards.admin.importing import (
    COUNTS_TWICE,
    CheckSupport,
    CompareImport,
    Import,
    ImportScores,
)
from rankboard.boards.admin.whole_boards import LoadBoard, LookAt, Overtaken, Seen, UnfinishedLoads
from rankboard.boards.api.blocking import Boards, ask, every, is_remote, local
from rankboard.boards.players.bans import GetStoreLists
from rankboard.files.importing import doubts, inference, report, uploading
from rankboard.files.importing.fold import Fold
from rankboard.files.importing.options import ImportOptions, split_order
from rankboard.files.importing.readers import open_table
from rankboard.files.importing.rehearsal import Rehearsal
from rankboard.files.importing.report import Imported, Log, Outcome
from rankboard.files.importing.rows import Parser
from rankboard.files.importing.selection import Selection
from rankboard.files.source import Source
from rankboard.files.spool import Progress, Spool, Spooled, quietly
from rankboard.model import meter
from rankboard.model.board.settings import Settings
from rankboard.model.errors import BoardFull, BoardNotFound, Conflict, RankboardError
from rankboard.model.rulebook import Rulebook
from rankboard.model.rules.keys import pack_time, unpack_time
from rankboard.model.rules.players import HERE
from rankboard.model.stored.transfer import MemberRecord

_ATTEMPTS = 3
_REPEATS = "the board has had these rows, so nothing would change; --again adds them again"


@meter.unhurried()
def import_file(
    boards: Boards,
    board: str,
    source: Source,
    options: ImportOptions | None = None,
    *,
    settings: Mapping[str, object] | None = None,
    progress: Progress = quietly,
) -> Imported:
    """Add a file's rows to a board, which is created with `settings` if it is missing."""
    options, given = options or ImportOptions(), settings or {}
    if is_remote(boards):
        return uploading.send(boards, board, source, options, given)
    clock, held = local(boards, "import").clock, Settings()
    stated = given
    with suppress(BoardNotFound):
        held = boards.get(board).settings
        stated = {"order": held.order}
    # The settings as far as they are known before the file is read.
    known = inference.before_reading(given, held)
    suffix = split_order(options.score[0])[1] if options.score else None
    order = inference.stated_order(stated, known, suffix, 0)
    with TemporaryFile() as scratch:
        with open_table(source, options, descending=order != "asc") as table:
            selection = Selection(table, options, known, order, scratch, clock(), progress)
        inference.require_stage_column(given, held, selection.columns)
        for _ in range(_ATTEMPTS):
            # If the board is created or gets its first score meanwhile, retry and add
            # the rows to it.
            with suppress(Overtaken):
                return _attempt(boards, board, given, selection, progress)
    raise Conflict(f"board {board!r} kept changing, so nothing was imported; run it again")


def _attempt(
    boards: Boards, name: str, given: Mapping[str, object], selection: Selection, progress: Progress
) -> Imported:
    """Check the selected rows against the board as it is now, and then write them."""
    log = Log(selection, skip_bad_rows=selection.options.skip_bad_rows)
    spool = Spool(selection.scratch, ordered=True)
    if held := ask(boards, LookAt(name)):
        settings = inference.for_existing_board(held.record.settings, given, selection)
        spool.bans({player.encode(): HERE for player in every(boards.get(name).bans)})
    else:
        settings = inference.for_new_board(given, selection)
    doubts.require_clear_scores(selection, settings, given)
    fingerprint = selection.fingerprint(name)
    # Whether the rows are submitted in turn. If not, the board is loaded whole.
    submits = _needs_submitting(settings, held)
    past = held.record.past if held and submits else None
    clock = local(boards, "import").clock
    book = Rulebook(settings, clock, _began(boards, name, fingerprint), past)
    if (held or submits) and not selection.dates:
        book.schedule.require_open()
    book.schedule.require_not_deleted()

    lists = ask(boards, GetStoreLists())
    spool.locked = lists.locks
    parser = Parser(book, selection, {*spool.banned, *lists.bans})
    relation = ask(boards, CompareImport(_asked(held, selection))) if held and submits else "new"
    if relation == "abandons":
        log.warnings.append(COUNTS_TWICE)
    elif relation == "repeats" and selection.options.dry_run:
        log.warnings.append(_REPEATS)
    if submits:
        rehearsal = Rehearsal(boards, name, parser, exists=bool(held))
        rehearsal.run(progress, is_counted=relation in ("resumes", "repeats"))
    fold = Fold(parser, spool, log)
    fold.run(progress)
    expects_repeats = bool(held or "keep" in given or selection.dates)
    if fold.repeats and not expects_repeats:
        doubts.require_distinct_players(fold, given)
    # The ranks of rows say nothing about a board on which several rows make one entry.
    agreement = None if fold.repeats and expects_repeats else fold.agreement
    if agreement:
        is_stated = bool(selection.order and (selection.options.score or selection.is_exact))
        log.warnings += doubts.check_ranks(selection, agreement, is_stated=is_stated)
        if not (held or given.get("ties") or agreement.is_contradicted):
            settings = replace(settings, ties=agreement.ties)
            book = Rulebook(settings, book.clock, book.schedule.now)
    if not held:
        ask(boards, CheckSupport(name, settings))
    log.warnings += doubts.check_encoding(selection)
    if log.left_out > report.FAULTS_SHOWN:
        log.warnings.append(f"left out {log.left_out:,} such rows in all")
    if fold.short and (not held or held.empty):
        log.warnings.append(
            f"players with fewer than {settings.fewest_stages:,} stages have no total;"
            f" the file has {fold.short:,}"
        )
    if (not held or held.empty) and 0 < (most := settings.max_members or 0) < spool.member_count:
        reason = f"the file has {spool.member_count:,} players, and max_members is {most:,}"
        raise BoardFull(f"{reason}; raise that, or import fewer")
    outcome: Outcome = "added" if held else "created"
    if selection.options.dry_run:
        outcome = "dry-run"
    elif submits:
        if not held:
            _create(boards, name, settings, spool)
        if not _merge(boards, held or ask(boards, LookAt(name)), fold, progress):
            outcome = "repeated"
    else:
        ask(boards, TrailAfterImport(name, bool(held), fold.rows, spool.rows))
        contents = Spooled(spool, progress, fingerprint + pack_time(book.schedule.now))
        signature = fingerprint if settings.keep == "sum" else None
        ask(boards, LoadBoard(name, settings, contents, held, signature, locks=lists.locks))
        contents.loaded()
    return Imported(
        board=name,
        settings=settings,
        outcome=outcome,
        rows=fold.rows,
        players=spool.member_count,
        filtered=selection.filtered,
        skipped=log.skipped,
        bad_rows=log.bad_rows,
        understood=report.understood(selection, settings, agreement),
        columns=report.columns_of(selection),
        warnings=log.warnings,
        top=report.top(book, Spooled(spool)) if outcome == "dry-run" else [],
    )


def _needs_submitting(settings: Settings, held: Seen | None) -> bool:
    # A plain sorted set is another program's, so it is added to and never replaced.
    # Leagues seat players in the order of their rows, which a load does not keep.
    if settings.sorted_set or settings.leagues:
        return True
    # A load replaces the board, which would delete its events and prize claims.
    # Nor does it ask who has joined.
    must_stay = settings.announce or settings.prizes or settings.members_only
    return bool(held and (must_stay or not held.empty))


def _create(boards: Boards, name: str, settings: Settings, spool: Spool) -> None:
    """Create a board to submit to. If it takes only members, they are the file's players."""
    if not settings.members_only:
        boards.create(name, **asdict(settings))
        return
    joined = Spool(spool.scratch, ordered=True)
    joined.locked = spool.locked
    for batch in spool.member_pile:
        joined.members([MemberRecord(it.player) for it in batch])
    ask(boards, LoadBoard(name, settings, Spooled(joined), None, locks=spool.locked))


def _asked(held: Seen, selection: Selection) -> Import:
    fingerprint, options = selection.fingerprint(held.record.name), selection.options
    return Import(held.record, fingerprint, options.again, options.abandon)


def _began(boards: Boards, name: str, fingerprint: bytes) -> int | None:
    """Return when an interrupted load of the same rows began, or None if there was none.

    Undated rows must get the same time again when the load is resumed.
    """
    for label in ask(boards, UnfinishedLoads(name)):
        if label.startswith(fingerprint):
            return unpack_time(label.removeprefix(fingerprint))
    return None


def _merge(boards: Boards, held: Seen | None, fold: Fold, progress: Progress) -> bool:
    """Submit the rows to a board that is in use. False if they were already imported."""
    selection, options = fold.parser.selection, fold.parser.selection.options
    if held is None:
        raise Overtaken("the board was deleted")

    def refused(ordinal: int, error: RankboardError) -> None:
        place = selection.place_of(ordinal)
        if not options.skip_bad_rows:
            reason = (
                f"{place}: {error}. Earlier rows may be on the board;"
                " run the import again with --skip-bad-rows to add the rest"
            )
            raise report.skip_them(Conflict(reason))
        fold.log.bad_row(place, str(error))

    request = ImportScores(
        asked=_asked(held, selection),
        changes=fold.parser.changes(),
        row_count=fold.rows,
        refused=refused,
        progress=lambda done: progress("Writing", min(done, selection.rows), selection.rows),
    )
    return ask(boards, request)
