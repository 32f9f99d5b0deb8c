"""The backup file.

It is gzip, which brings a checksum, around one line that names the format and then frames: four
bytes of length, and a MessagePack array. A `BoardFrame` comes before that board's other frames,
and `End` is last. Records are those of `model.transfer`, so they belong to no one store.
"""

import gzip
import os
import re
import tempfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated

import msgspec
from msgspec import Meta, Struct

from rankboard.files.source import Source
from rankboard.files.spool import Spool
from rankboard.model import ledger, segments, timeline
from rankboard.model.errors import InvalidInput
from rankboard.model.formats import FORMAT, upgrades
from rankboard.model.instants import system_clock
from rankboard.model.keys import WORD
from rankboard.model.ledger import Row
from rankboard.model.log import KEY_SIZE, Record
from rankboard.model.rulebook import Rulebook
from rankboard.model.settings import Announcing, Settings
from rankboard.model.text import board_name, player_id
from rankboard.model.transfer import EntryRecord, MemberRecord

WholeBoard = tuple[str, Settings, Spool]

_OPENING = re.compile(rb"rankboard backup, format (\d+)\n")
_LONGEST_FRAME = 1 << 28
_Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]


class _Frame(Struct, array_like=True, tag=str.lower):
    pass


class BoardFrame(_Frame, tag="board"):
    name: str
    settings: str
    attempts: _Count
    stamp: _Count


class Bans(_Frame):
    players: list[bytes]


class Members(_Frame):
    records: list[MemberRecord]


class Entries(_Frame):
    period: str
    records: list[EntryRecord]


class Log(_Frame):
    records: list[Record]


class Seated(_Frame):
    period: str
    counts: list[_Count]


class Ledger(_Frame):
    rows: list[Row]


class StoreBans(_Frame):
    """Those banned from every board."""

    players: list[str]


class End(_Frame):
    pass


Frame = BoardFrame | Bans | Members | Entries | Log | Seated | Ledger | StoreBans | End
_FRAMES = msgspec.msgpack.Decoder[Frame](Frame)


@contextmanager
def writing(target: Source) -> Iterator[gzip.GzipFile]:
    """A backup to `write` boards to."""
    with _replacing(target) as raw, gzip.GzipFile("", "wb", 1, raw) as file:
        file.write(b"rankboard backup, format %d\n" % FORMAT)
        yield file
        file.write(_framed(End()))


def write(file: gzip.GzipFile, name: str, settings: Settings, spool: Spool) -> None:
    file.write(_framed(BoardFrame(name, settings.to_json(spool.announcing), *spool.counts)))
    file.write(_framed(Bans(sorted(spool.banned))))
    file.writelines(_framed(Members(batch)) for batch in spool.member_pile)
    for period, pile in spool.entry_piles.items():
        file.writelines(_framed(Entries(period, batch)) for batch in pile)
    file.writelines(_framed(Log(batch)) for batch in spool.log_pile)
    file.writelines(_framed(Seated(p, list(counts))) for p, counts in spool.seats_given.items())
    file.writelines(_framed(Ledger(rows)) for rows in spool.ledger_pile)


def write_bans(file: gzip.GzipFile, players: list[str]) -> None:
    if players:
        file.write(_framed(StoreBans(players)))


def _framed(frame: _Frame) -> bytes:
    body = msgspec.msgpack.encode(frame)
    return len(body).to_bytes(4) + body


@contextmanager
def _replacing(target: Source) -> Iterator[IO[bytes]]:
    """A file that takes the target's place only once it is whole, and on disk."""
    if not isinstance(target, str | os.PathLike):
        yield target
        return
    path = Path(target).resolve()
    if path.exists() and not _may_replace(path):
        raise InvalidInput(f"{os.fspath(target)} exists and is not a backup; choose another name")
    try:
        handle, partial = tempfile.mkstemp(".partial", f"{path.name}.", path.parent)
    except OSError as error:
        raise InvalidInput(f"cannot write {os.fspath(target)}: {error.strerror}") from None
    try:
        with open(handle, "wb") as file:
            yield file
            file.flush()
            os.fsync(handle)
        os.replace(partial, path)
    finally:
        Path(partial).unlink(missing_ok=True)


def _may_replace(path: Path) -> bool:
    """Whether the file is empty or a backup, and so not a store that was named by mistake."""
    if not path.is_file():
        return False
    try:
        with gzip.open(path) as file:
            return not path.stat().st_size or bool(_OPENING.fullmatch(file.readline(100)))
    except (EOFError, OSError, zlib.error):
        return False


def read(
    file: IO[bytes], scratch: IO[bytes], only: Collection[str]
) -> tuple[dict[str, WholeBoard], list[str]]:
    """An unzipped backup's wanted boards and store's bans, with all that stores trust checked."""
    opening = _OPENING.fullmatch(file.readline(100))
    if opening is None:
        raise InvalidInput("the file is not a backup; for a ranking, use `rankboard import`")
    # Each format so far only adds fields, which the records' defaults fill in.
    upgrades(int(opening[1]), "the backup")
    found: dict[str, WholeBoard] = {}
    book, banned = None, list[str]()
    try:
        while not isinstance(frame := _next_frame(file), End):
            if isinstance(frame, BoardFrame):
                book, spool = None, Spool(scratch)
                if not only or frame.name in only:
                    settings = Settings.from_json(frame.settings, frame.name)
                    book = Rulebook(settings, system_clock)
                    spool.announcing = Announcing.from_json(frame.settings)
                    spool.counters(frame.attempts, frame.stamp)
                    found[board_name(frame.name)] = frame.name, settings, spool
            elif isinstance(frame, StoreBans):
                banned += map(player_id, frame.players)
            elif book:
                _add(frame, book, spool)
    except (ValueError, LookupError) as error:
        raise InvalidInput(f"the backup is damaged or cut short ({error})") from None
    return found, banned


def _next_frame(file: IO[bytes]) -> Frame:
    body = file.read(min(int.from_bytes(file.read(4)), _LONGEST_FRAME))
    return _FRAMES.decode(body)


def _add(frame: Frame, book: Rulebook, spool: Spool) -> None:
    if isinstance(frame, Bans):
        spool.bans(frame.players)
    elif isinstance(frame, Members):
        _check_segments(book, frame.records)
        spool.members(frame.records)
    elif isinstance(frame, Entries):
        book.schedule.parse(frame.period)
        if any(len(entry.head) != book.codec.size + WORD for entry in frame.records):
            raise ValueError("a score does not fit its board")
        _check_segments(book, frame.records)
        spool.entries(frame.period, frame.records)
    elif isinstance(frame, Log):
        for period in {period for record in frame.records for period in record.periods}:
            book.schedule.parse(period)
        for it in frame.records:
            keeps_score = it.kind == "edit" and it.metadata and not it.score
            size = 0 if keeps_score or it.kind in ("removal", "verdict") else book.codec.size
            if (len(it.key), len(it.score)) != (KEY_SIZE, size):
                raise ValueError("an attempt does not fit its board")
        spool.log(frame.records)
    elif isinstance(frame, Seated):
        book.schedule.parse(frame.period)
        if not book.settings.leagues or len(frame.counts) != len(book.settings.leagues.tiers):
            raise ValueError("its seats do not fit its leagues")
        spool.seated(frame.period, frame.counts)
    elif isinstance(frame, Ledger):
        for row in frame.rows:
            if isinstance(ledger.unpack(row), ledger.Seal):
                book.schedule.parse(ledger.period_of(row[0]))
        spool.ledger(frame.rows)


def _check_segments(book: Rulebook, records: list[MemberRecord] | list[EntryRecord]) -> None:
    for packed in {record.segments for record in records}:
        segments.unpack(book.settings.segments, packed)
    for record in records:
        if record.timeline:
            timeline.unpack(record.segments, record.timeline)
