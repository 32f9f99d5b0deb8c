"""Reads a backup file into spools, and refuses one that a store could not safely load."""

import re
from collections.abc import Collection, Iterable
from typing import IO

import msgspec

from rankboard.boards.accounts.progress import Merge
from rankboard.boards.players.bans import StoreLists
from rankboard.files.archive.frames import (
    OPENING,
    Bans,
    BoardFrame,
    End,
    Entries,
    Frame,
    Log,
    Members,
    Rows,
    Seated,
    StoreActions,
    StoreBans,
    next_frame,
)
from rankboard.files.spool import Spool
from rankboard.files.stage_totals import disagreeing
from rankboard.model.board.parsing import parse_settings
from rankboard.model.board.past import PastSettings
from rankboard.model.board.settings import Settings
from rankboard.model.errors import InvalidInput, quoted
from rankboard.model.input.text import board_name, player_id
from rankboard.model.rulebook import Rulebook
from rankboard.model.rules import admission, segments, stages, timeline
from rankboard.model.rules.keys import WORD
from rankboard.model.rules.log import KEY_SIZE
from rankboard.model.rules.players import ERASING, EVERYWHERE, HERE
from rankboard.model.stored import derived, ledger, rows
from rankboard.model.stored.actions import StoredAction
from rankboard.model.stored.formats import upgrades
from rankboard.model.stored.rows import Row
from rankboard.model.stored.transfer import EntryRecord, MemberRecord
from rankboard.model.time.instants import system_clock

WholeBoard = tuple[str, Settings, Spool]

_ACTION_KEY = re.compile(rows.ACTIONS + rb"[0-9a-f]{24}")


def read(
    file: IO[bytes], scratch: IO[bytes], only: Collection[str]
) -> tuple[dict[str, WholeBoard], StoreLists, Iterable[list[Row]]]:
    """Read the wanted boards, and the store's own lists and audit trail, from an unzipped backup.

    Everything that a store would accept on trust is validated here.
    """
    opening = OPENING.fullmatch(file.readline(100))
    if opening is None:
        raise InvalidInput("the file is not a backup; for a ranking, use `rankboard import`")
    # The records' defaults fill in the fields that an older format lacks.
    is_older = bool(upgrades(int(opening[1]), "the backup"))
    found: dict[str, WholeBoard] = {}
    book, banned, locked = None, dict[bytes, str](), dict[bytes, str]()
    actions = Spool(scratch)
    try:
        while not isinstance(frame := next_frame(file), End):
            if isinstance(frame, BoardFrame):
                book, spool = None, Spool(scratch)
                if not only or frame.name in only:
                    settings = Settings.from_json(frame.settings, frame.name)
                    if settings.stages is not None:  # as if they were being given afresh
                        parse_settings({"stages": settings.stages}, settings)
                    book = Rulebook(settings, system_clock)
                    spool.past = PastSettings.from_json(frame.settings)
                    spool.counters(frame.attempts, frame.stamp)
                    found[board_name(frame.name)] = frame.name, settings, spool
            elif isinstance(frame, StoreBans):
                banned |= {player_id(it).encode(): "" for it in frame.players}
                locked |= {player_id(it).encode(): name for it, name in frame.locks.items()}
            elif isinstance(frame, StoreActions):
                for row in frame.rows:
                    _check_action(row)
                actions.rows(frame.rows)
            elif book:
                _add(frame, book, spool)
        for _, settings, spool in found.values():
            if is_older and settings.announce:
                _note_unannounced(spool)
            for _, who, _ in disagreeing(spool, Rulebook(settings, system_clock)):
                raise ValueError(f"the total of {quoted(who.decode())} does not fit their stages")
    except (ValueError, LookupError) as error:
        raise InvalidInput(f"the backup is damaged or cut short ({error})") from None
    return found, StoreLists(banned, locked), actions.row_pile


def _note_unannounced(spool: Spool) -> None:
    progress = next(
        (it for batch in spool.row_pile for key, it in batch if key == rows.PROGRESS), None
    )
    for batch in spool.log_pile:
        spool.rows(ledger.unannounced(progress, batch))


def _add(frame: Frame, book: Rulebook, spool: Spool) -> None:
    if isinstance(frame, Bans):
        spool.bans(dict.fromkeys(frame.players, HERE))
        for kind, players in (ERASING, frame.erasing), (EVERYWHERE, frame.everywhere):
            spool.bans({who: spool.banned.get(who, 0) | kind for who in players})
    elif isinstance(frame, Members):
        _check_segments(book, frame.records)
        spool.members(frame.records)
    elif isinstance(frame, Entries):
        if book.stored_period(frame.period).id != frame.period and stages.is_stage(frame.period):
            raise ValueError("a stage's id is misspelt")
        if any(len(entry.head) != book.codec.size + WORD for entry in frame.records):
            raise ValueError("a score does not fit its board")
        are_totals = bool(book.settings.stages) and not stages.is_stage(frame.period)
        if any(bool(entry.stages) != are_totals for entry in frame.records):
            raise ValueError("a list of stages is missing or out of place")
        _check_segments(book, frame.records)
        spool.entries(frame.period, frame.records)
    elif isinstance(frame, Log):
        for period in {period for record in frame.records for period in record.periods}:
            book.stored_period(period)
        for it in frame.records:
            keeps_score = it.kind == "edit" and it.metadata and not it.score
            size = 0 if keeps_score or it.kind in ("removal", "verdict") else book.codec.size
            if (len(it.key), len(it.score)) != (KEY_SIZE, size):
                raise ValueError("an attempt does not fit its board")
        spool.log(frame.records)
    elif isinstance(frame, Seated):
        _add(Rows([(rows.seats_key(frame.period), rows.pack_seats(frame.counts))]), book, spool)
    elif isinstance(frame, Rows):
        for row in frame.rows:
            _check_row(book, row)
        spool.rows(frame.rows)


def _check_row(book: Rulebook, row: Row) -> None:
    (key, value), leagues = row, book.settings.leagues
    if b"\0" in key or not key[:1].islower() or key.startswith(rows.LOG):
        raise ValueError("a row has a key that no board has")
    derived.indexes_of(row)
    if key[:1] in ledger.KINDS and not ledger.unpack(row).fits(book.settings):
        raise ValueError("its prizes do not fit its board")
    if key.startswith(rows.USED):
        if not admission.is_sound(value):
            raise ValueError("a count of attempts cannot be read")
        for period in admission.unpack(value):
            book.schedule.parse(period)
    if key.startswith(rows.ACTIONS):
        _check_action(row)
    if key.startswith((rows.GROUPS, rows.RESULTS, rows.SEATS)):
        book.schedule.parse(ledger.period_of(key))
    if key.startswith(rows.UNFINISHED) and key.endswith(rows.SEPARATOR):
        for stored_id in msgspec.msgpack.decode(value, type=list[str]):  # a removal's stages
            book.stored_period(stored_id)
    if rows.is_merge(key) and key not in Merge.of(value).own_keys:
        raise ValueError("a merge is of other players")
    if key.startswith(rows.SEATS) and len(value) != 4 * len(leagues.tiers if leagues else ()):
        raise ValueError("its seats do not fit its leagues")


def _check_action(row: Row) -> None:
    action = StoredAction.of(row[1])
    if not (_ACTION_KEY.fullmatch(row[0]) and abs(rows.time_in(row[0])) < 2**57):
        raise ValueError("an action has a key that none can have")
    for who in action.players:
        player_id(who.decode())
    for values in filter(None, (action.before, action.after)):
        msgspec.json.decode(values, type=dict[str, msgspec.Raw])


def _check_segments(book: Rulebook, records: list[MemberRecord] | list[EntryRecord]) -> None:
    for packed in {record.segments for record in records}:
        segments.unpack(book.settings.segments, packed)
    for record in records:
        if record.timeline:
            timeline.unpack(record.segments, record.timeline)
