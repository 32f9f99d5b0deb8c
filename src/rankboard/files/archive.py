"""The backup file.

It is gzip, which brings a checksum, around one line that names the format and then frames: four
bytes of length, and a MessagePack array. A `Board` frame comes before that board's other frames,
and `End` is last. Records are those of `stores.transfer`, so they belong to no one store.
"""

import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated

import msgspec
from msgspec import Meta, Struct

from rankboard.files.spool import Spool
from rankboard.model.errors import IncompatibleStore, InvalidInput
from rankboard.stores.transfer import EntryRecord, MemberRecord

FORMAT = 1

_OPENING = re.compile(rb"rankboard backup, format (\d+)\n")
_LONGEST_FRAME = 1 << 28
_Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]


class _Frame(Struct, array_like=True, tag=str.lower):
    pass


class Board(_Frame):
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


class End(_Frame):
    pass


Frame = Board | Bans | Members | Entries


class Writer:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = gzip.GzipFile("", "wb", 1, file)
        self._file.write(b"rankboard backup, format %d\n" % FORMAT)

    def add(self, name: str, settings: str, spool: Spool) -> None:
        self._put(Board(name, settings, *spool.counts))
        self._put(Bans(sorted(spool.banned)))
        for place in spool.member_batches:
            self._put(Members(spool.scratch.get(place)))
        for period, places in spool.entry_batches.items():
            for place in places:
                self._put(Entries(period, spool.scratch.get(place)))

    def finish(self) -> None:
        self._put(End())
        self._file.close()

    def _put(self, frame: _Frame) -> None:
        body = msgspec.msgpack.encode(frame)
        self._file.write(len(body).to_bytes(4) + body)


def may_replace(path: Path) -> bool:
    """Whether the file is empty or a backup, and so not a store that was named by mistake."""
    if not path.is_file():
        return False
    try:
        with gzip.open(path) as file:
            return not path.stat().st_size or bool(_OPENING.fullmatch(file.readline(100)))
    except (EOFError, OSError, zlib.error):
        return False


def frames(file: IO[bytes]) -> Iterator[Frame]:
    """The frames of a backup that has been unzipped, up to its end."""
    file.seek(0)
    opening = _OPENING.fullmatch(file.readline(100))
    if opening is None:
        raise InvalidInput("the file is not a backup; for a ranking, use `rankboard import`")
    if int(opening[1]) != FORMAT:
        raise IncompatibleStore(
            f"the backup is in format {int(opening[1])}, and this rankboard reads format {FORMAT};"
            " upgrade rankboard"
        )
    decode = msgspec.msgpack.Decoder(Frame | End).decode
    while True:
        with checking():
            frame = decode(file.read(min(int.from_bytes(file.read(4)), _LONGEST_FRAME)))
        if isinstance(frame, End):
            return
        yield frame


@contextmanager
def checking() -> Iterator[None]:
    try:
        yield
    except (msgspec.DecodeError, ValueError, LookupError) as error:
        raise InvalidInput(f"the backup is damaged or cut short ({error})") from None
