"""Writes a backup file, from a store's boards or from a server's download."""

import gzip
import os
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, cast

import msgspec

from rankboard.boards.players.bans import StoreLists
from rankboard.files.archive.frames import (
    OPENING,
    Bans,
    BoardFrame,
    End,
    Entries,
    Log,
    Members,
    Rows,
    StoreActions,
    StoreBans,
    framed,
    next_body,
)
from rankboard.files.source import Source
from rankboard.files.spool import Spool
from rankboard.model.board.settings import Settings
from rankboard.model.errors import Conflict, InvalidInput, RankboardError, StoreUnavailable
from rankboard.model.rules.players import ERASING, EVERYWHERE, HERE
from rankboard.model.stored.formats import FORMAT
from rankboard.model.stored.rows import Row

_skim = msgspec.msgpack.Decoder(list[msgspec.Raw]).decode


@contextmanager
def new_file(target: Source) -> Iterator[gzip.GzipFile]:
    """Open a new backup file, to which `write_board` adds boards."""
    with _replacing(target) as raw, gzip.GzipFile("", "wb", 1, raw) as file:
        file.write(b"rankboard backup, format %d\n" % FORMAT)
        yield file
        file.write(framed(End()))


def write_board(file: gzip.GzipFile, name: str, settings: Settings, spool: Spool) -> None:
    file.write(framed(BoardFrame(name, settings.to_json(spool.past), *spool.counts)))
    banned, kinds = sorted(spool.banned.items()), (HERE, ERASING, EVERYWHERE)
    file.write(framed(Bans(*([who for who, it in banned if it & kind] for kind in kinds))))
    file.writelines(framed(Members(batch)) for batch in spool.member_pile)
    for period, pile in spool.entry_piles.items():
        file.writelines(framed(Entries(period, batch)) for batch in pile)
    file.writelines(framed(Log(batch)) for batch in spool.log_pile)
    file.writelines(framed(Rows(batch)) for batch in spool.row_pile)


def write_lists(file: gzip.GzipFile, lists: StoreLists) -> None:
    if lists.bans or lists.locks:
        locks = {who.decode(): name for who, name in lists.locks.items()}
        file.write(framed(StoreBans([who.decode() for who in lists.bans], locks)))


def write_actions(file: gzip.GzipFile, batches: Iterable[list[Row]]) -> None:
    file.writelines(framed(StoreActions(batch)) for batch in batches)


def save(pieces: Iterator[bytes], target: Source) -> tuple[list[str], int]:
    """Save a backup as it arrives, and return its boards' names and their number of entries.

    Raises unless it is whole, since a proxy can make a broken download look finished. The frames
    are only skimmed, so a server that has a newer format can be backed up too.
    """
    names, entries, kind = list[str](), 0, ""
    with _replacing(target) as raw, gzip.open(cast(IO[bytes], _Copying(pieces, raw))) as file:
        try:
            if not OPENING.fullmatch(file.readline(100)):
                raise ValueError("it does not start as one")
            while kind != "end":
                tag, *parts = _skim(next_body(file))
                kind = msgspec.msgpack.decode(tag, type=str)
                if kind == "board":
                    names.append(msgspec.msgpack.decode(parts[0], type=str))
                elif kind == "entries":
                    entries += len(_skim(parts[1]))
            file.read(1)  # reading past the end makes gzip test its checksum
        except (ValueError, LookupError, EOFError, gzip.BadGzipFile, zlib.error) as error:
            if isinstance(error, RankboardError):
                raise
            raise StoreUnavailable(f"the backup arrived damaged or cut short ({error})") from None
    return names, entries


class _Copying:
    """A stream of pieces that copies each to a file as it is read."""

    def __init__(self, pieces: Iterator[bytes], copy: IO[bytes]) -> None:
        self._pieces, self._copy, self._held = pieces, copy, b""

    def read(self, size: int) -> bytes:
        while len(self._held) < size and (piece := next(self._pieces, b"")):
            self._copy.write(piece)
            self._held += piece
        some, self._held = self._held[:size], self._held[size:]
        return some


@contextmanager
def _replacing(target: Source) -> Iterator[IO[bytes]]:
    """Open a temporary file that replaces the target once it is complete and synced to disk."""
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
        # A wrong database number names an empty store, and must not cost the last good backup.
        if _has_boards(path) and not _has_boards(Path(partial)):
            raise Conflict(
                f"the store has no boards, but {os.fspath(target)} has;"
                " check the store's URL, or choose another name"
            )
        os.replace(partial, path)
    finally:
        Path(partial).unlink(missing_ok=True)


def _may_replace(path: Path) -> bool:
    """Whether the file is empty or a backup, and so not a store that was named by mistake."""
    if not path.is_file():
        return False
    try:
        with gzip.open(path) as file:
            return not path.stat().st_size or bool(OPENING.fullmatch(file.readline(100)))
    except (EOFError, OSError, zlib.error):
        return False


def _has_boards(path: Path) -> bool:
    kind = ""
    with suppress(ValueError, LookupError, EOFError, OSError, zlib.error), gzip.open(path) as file:
        file.readline(100)
        while kind not in ("board", "end"):
            kind = msgspec.msgpack.decode(_skim(next_body(file))[0], type=str)
    return kind == "board"
