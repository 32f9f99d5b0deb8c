"""One ranking as CSV or JSON Lines, best first.

Paging through a ranking under writes would miss or repeat whoever moves. So the store dumps the
period by player into a temporary database, which puts it in order.
"""

import asyncio
from collections.abc import AsyncIterator, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from typing import Literal, get_args

import apsw

from rankboard.boards.state import State, Where
from rankboard.files.formulas import guard
from rankboard.model import ranks, segments
from rankboard.model.errors import InvalidInput, StoreUnavailable, quoted
from rankboard.model.scores import show_number
from rankboard.model.settings import Settings
from rankboard.model.shapes import Entry, to_json
from rankboard.stores.contract import Row
from rankboard.stores.transfer import EntryRecord, MemberRecord

Format = Literal["csv", "jsonl"]
Chunks = Generator[bytes, None, None]

# Rows in a chunk. A ranking no longer than this is read in one call, with no dump.
CHUNK = 500


async def export_chunks(state: State, format: Format, where: Where) -> Chunks:
    if format not in get_args(Format):
        raise InvalidInput(f"must be csv or jsonl, not {quoted(format)}", "format")
    return _render(state, format, await in_order(state, where))


async def in_order(state: State, where: Where) -> Generator[list[Row], None, None]:
    """Take a copy of the ranking now. What is returned makes no more use of the store."""
    ranking, period = state.locate(where)
    top = await state.store.window(ranking, CHUNK)
    if top.total <= CHUNK:
        return (rows for rows in [top.rows])
    copy = _Copy(ranking.scope)
    try:
        await state.store.dump(state.record, copy, period.id)
    except Exception:
        copy.close()
        raise
    return copy.rows(state.settings)


async def export_stream(state: State, format: Format, where: Where) -> AsyncIterator[bytes]:
    """As `export_chunks`, for an event loop. Every refusal comes before this returns."""
    chunks = await export_chunks(state, format, where)
    # The first chunk waits for the sort, which SQLite does without the GIL.
    first = await asyncio.to_thread(next, chunks, b"")

    async def stream() -> AsyncIterator[bytes]:
        with closing(chunks):
            yield first
            for chunk in chunks:
                await asyncio.sleep(0)
                yield chunk

    return stream()


class _Copy:
    """A `Sink` for one ranking. Its database has no name, and goes when it is closed or dropped."""

    def __init__(self, scope: bytes) -> None:
        self._scope = scope
        self._db = apsw.Connection("")
        self._db.execute("""
            PRAGMA journal_mode = OFF;
            CREATE TABLE bans (player PRIMARY KEY) WITHOUT ROWID;
            CREATE TABLE names (player PRIMARY KEY, name) WITHOUT ROWID;
            CREATE TABLE entries (player PRIMARY KEY, head, metadata, segments) WITHOUT ROWID;
            BEGIN;
        """).fetchall()

    def close(self) -> None:
        self._db.close(force=True)

    def counters(self, attempts: int, stamp: int) -> None:
        pass

    def bans(self, players: Sequence[bytes]) -> None:
        self._add("bans VALUES (?)", [(player,) for player in players])

    def members(self, batch: Sequence[MemberRecord]) -> None:
        self._add("names VALUES (?, ?)", [(each.player, each.name) for each in batch if each.name])

    def entries(self, period: str, batch: Sequence[EntryRecord]) -> None:
        if scope := self._scope:
            batch = [entry for entry in batch if scope in segments.split(entry.segments)]
        self._add(
            "entries VALUES (?, ?, ?, ?)",
            [(e.player, e.head, e.metadata, e.segments) for e in batch],
        )

    def rows(self, settings: Settings) -> Generator[list[Row], None, None]:
        with closing(self), _needing_space():
            # A plain sorted set that is read from the top has its tied members in reverse.
            way = "DESC" if settings.sorted_set and settings.order == "desc" else "ASC"
            found = self._db.execute(f"""
                SELECT head, player, name, metadata, segments
                FROM entries LEFT JOIN names USING (player)
                WHERE player NOT IN bans ORDER BY head, player {way}
            """)
            last: Row | None = None
            while batch := list(islice(found, CHUNK)):
                keys = [each[0] + each[1] for each in batch]
                if last:
                    start = last.position + 1
                    numbers = ranks.number(settings, [last.key, *keys], start - 1, last.rank)[1:]
                else:
                    start, numbers = 0, ranks.number(settings, keys, 0, 1)
                rows = [
                    Row(keys[n], start + n, numbers[n], *each[2:]) for n, each in enumerate(batch)
                ]
                last = rows[-1]
                yield rows

    def _add(self, into: str, records: Sequence[tuple[bytes | str | int | None, ...]]) -> None:
        with _needing_space():
            self._db.executemany(f"REPLACE INTO {into}", records)


@contextmanager
def _needing_space() -> Iterator[None]:
    try:
        yield
    except (apsw.FullError, apsw.IOError, apsw.CantOpenError) as error:
        raise StoreUnavailable(f"the export needs room in the temporary folder: {error}") from error


def _render(state: State, format: Format, batches: Generator[list[Row], None, None]) -> Chunks:
    settings = state.settings
    header = _csv_header(settings) if format == "csv" else b""
    with closing(batches):
        for rows in batches:
            entries = state.show(rows)
            if format == "csv":
                yield header + "".join(_csv_line(settings, entry) for entry in entries).encode()
            else:
                yield b"".join(to_json(entry) + b"\n" for entry in entries)
            header = b""
    if header:
        yield header


def _csv_header(settings: Settings) -> bytes:
    scores = [f"score.{column.name}" for column in settings.columns] or ["score"]
    groups = [f"segments.{name}" for name in settings.segments]
    names = ["rank", "position", "player", *scores, "at", "name", *groups, "metadata"]
    return (",".join(map(guard, names)) + "\n").encode()


def _csv_line(settings: Settings, entry: Entry) -> str:
    # Times go out as seconds, which a spreadsheet cannot mistake for a time of day.
    scores = entry.score if isinstance(entry.score, list) else [entry.score]
    groups = entry.segments or {}
    cells = [
        f"{entry.rank},{entry.position}",
        guard(entry.player),
        *map(show_number, scores),
        entry.at.isoformat().replace("+00:00", "Z") if entry.at else "",
        guard(entry.name) if entry.name else "",
        *(guard(groups.get(name, "")) for name in settings.segments),
        "" if entry.metadata is None else guard(to_json(entry.metadata).decode()),
    ]
    return ",".join(cells) + "\n"
