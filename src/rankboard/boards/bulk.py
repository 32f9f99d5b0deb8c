"""Requests on whole rankings and whole boards, from which `files` makes its verbs."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from typing import IO, Annotated, Generic, Literal, NamedTuple, TypeVar

from msgspec.structs import replace

from rankboard.boards import bans, leagues, ledger, teams, upkeep
from rankboard.boards.access import Access, Caller
from rankboard.boards.catalog import new_board
from rankboard.boards.merging import signed
from rankboard.boards.request import Ago, BoardRequest, PeriodName, Request, Route, Segment
from rankboard.boards.session import Session
from rankboard.boards.state import State
from rankboard.model import fields, meter
from rankboard.model.errors import BoardNotFound, Conflict
from rankboard.model.keys import pack_time
from rankboard.model.periods import ALL_TIME
from rankboard.model.ranks import Row
from rankboard.model.schedule import Lifetime
from rankboard.model.settings import Announcing, Settings
from rankboard.model.shapes import Entry
from rankboard.model.transfer import Contents, EntryRecord, MemberRecord, Sink
from rankboard.stores.contract import BoardChanged, BoardRecord, Ranking, Resuming, readable
from rankboard.stores.questions import Counters, Window

S = TypeVar("S", bound=Sink)
Format = Literal["csv", "jsonl"]

# Rows in a batch. A ranking no longer than this is read in one call, with no dump.
BATCH = 500
# A microsecond for each member that a sorted set can hold, so that no time is in the future.
_SET_AGE = 2**32


class NameBoards(Request[list[str]]):
    """Unlike a list, it refuses to leave out a board that it cannot read."""

    async def answer(self, session: Session, caller: Caller) -> list[str]:
        found = [readable(board) async for board in session.boards()]
        return [it.name for it in found if not Lifetime(it.settings, session.clock()).deleted]


class WholeRanking(NamedTuple):
    settings: Settings
    # Best first. Reading them makes no more use of the store, and closing them frees the copy.
    batches: Generator[list[Entry], None, None]


@Route("GET", "export", Access.KEY_SCORES, headers={"Content-Disposition": "A file name."})
class ExportRanking(BoardRequest[WholeRanking]):
    """Download a ranking as CSV or JSON Lines, best first."""

    format: Annotated[Format, fields.choice("`csv` or `jsonl`.", Format)] = "csv"
    period: PeriodName = None
    ago: Ago = 0
    segment: Segment = None
    excel: Annotated[bool, fields.flag("Mark CSV as UTF-8, which Excel needs.")] = False

    async def on(self, state: State, caller: Caller) -> WholeRanking:
        found = await _in_order(state, state.locate(self.period, self.ago, self.segment)[0])

        def batches() -> Generator[list[Entry], None, None]:
            with closing(found):
                yield from (state.show(rows, for_json=caller.over_http) for rows in found)

        return WholeRanking(state.settings, batches())


class DumpBoard(BoardRequest[tuple[Settings, Announcing | None, S]], Generic[S]):
    # Called again if the dump has to start again.
    new_sink: Callable[[], S]

    async def on(self, state: State, caller: Caller) -> tuple[Settings, Announcing | None, S]:
        sink = self.new_sink()
        if not state.settings.sorted_set:
            # First, since upkeep may make a new revision during a long dump.
            await ledger.dump(state, sink)
            await state.board.dump(sink)
            # Last, so that they cover every seat that was dumped.
            for period in leagues.among(state, await state.board.periods()):
                sink.seated(period, await state.competing.seated(period))
            return state.settings, state.record.announcing, sink
        # Another program's sorted set stays where it is. Its copy is an ordinary board, whose times
        # keep tied players in their places.
        first = state.clock() - _SET_AGE
        for rows in await _in_order(state, state.locate()[0]):
            players = [state.codec.player(row.key) for row in rows]
            heads = [row.key[: state.codec.size] + pack_time(first + row.position) for row in rows]
            sink.members(list(map(MemberRecord, players)))
            sink.entries(ALL_TIME, list(map(EntryRecord, players, heads)))
        return replace(state.settings, sorted_set=None), None, sink


class Seen(NamedTuple):
    """A board at one moment."""

    record: BoardRecord
    version: int
    # Whether it held nothing but bans.
    empty: bool


class LookAt(BoardRequest[Seen | None]):
    async def answer(self, session: Session, caller: Caller) -> Seen | None:
        with suppress(BoardNotFound):
            await session.load(self.board)
            return await super().answer(session, caller)
        return None

    async def on(self, state: State, caller: Caller) -> Seen:
        # Computed ranks are enough to show that it is in use, but not that it is empty.
        for exact in (False, True):
            (found,) = await state.board.read(state.locate(exact=exact)[0], Counters())
            version, *counts = found.counts
            is_empty = counts == [0, 0] and not found.total
            if not is_empty or found.as_of is None:
                break
        return Seen(state.record, version, is_empty)


class UnfinishedLoads(BoardRequest[list[bytes]]):
    """The labels of those that a load of the same contents would go on from."""

    async def answer(self, session: Session, caller: Caller) -> list[bytes]:
        store = session.store
        return await store.unfinished(self.board) if isinstance(store, Resuming) else []


class Overtaken(Conflict):
    """The board was made, or written to, during a load."""


class LoadBoard(BoardRequest[None]):
    """Make a board all at once: under a free name, or in place of one that is unchanged."""

    settings: Settings
    contents: Contents
    replacing: Seen | None
    # Of an import's rows, so that a sum board knows them if they come again.
    fingerprint: bytes | None = None
    announcing: Announcing | None = None

    async def answer(self, session: Session, caller: Caller) -> None:
        new = new_board(session, self.board, self.settings, self.announcing)
        record = signed(new.record, self.fingerprint) if self.fingerprint else new.record
        held = None if self.replacing else await session.store.catalog.get(self.board)
        if held and session.state_of(held).schedule.deleted:
            await session.delete(held)
        replacing = self.replacing and (self.replacing.record, self.replacing.version)
        try:
            async with bans.enforcing(session, self.board):
                made = await new.store.board(record).load(
                    new.schedule.first_chore, self.contents, replacing
                )
                session.remember(replace(record, incarnation=made))
        except BoardChanged:
            raise Overtaken(
                f"board {self.board!r} was written to meanwhile, and was left as it is;"
                " stop those writes, and run this again"
            ) from None
        await teams.count_current(session, self.board)
        await upkeep.step(session)


async def _in_order(state: State, ranking: Ranking) -> Generator[list[Row], None, None]:
    (top,) = await state.board.read(ranking, Window(BATCH))
    if top.total <= BATCH:
        return (rows for rows in [list(top.rows)])
    from rankboard.boards.snapshot import Snapshot

    copy = Snapshot(ranking.scope)
    try:
        with meter.unhurried():
            await state.board.dump(copy, ranking.period)
    except Exception:
        copy.close()
        raise
    return copy.rows(state.settings, BATCH)


# Other programs' data, for which each store has the driver.


def scan_sorted_set(url: str, key: str) -> Iterator[tuple[bytes, float, bytes | None]]:
    from rankboard.stores.valkey.foreign import scan

    return scan(url, key)


def describe_container(url: str, resource_group: str) -> list[list[str]]:
    from rankboard.stores.cosmos.provisioning import commands

    return commands(url, resource_group)


def copy_container(url: str, file: IO[bytes]) -> str:
    from rankboard.stores.cosmos.foreign import copy_items

    return copy_items(url, file)
