"""Requests on whole rankings and boards, on which `files` builds import, export and backup."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, closing, suppress
from functools import partial
from typing import Annotated, Generic, Literal, NamedTuple, TypeVar

from msgspec.structs import replace

from rankboard.boards.accounts.dumps import MergeWatch
from rankboard.boards.admin import upkeep
from rankboard.boards.admin.catalog import new_board
from rankboard.boards.admin.importing import signed
from rankboard.boards.competitions import teams
from rankboard.boards.core import jobs, store_lists
from rankboard.boards.core.access import Access, Caller
from rankboard.boards.core.commit import Draft, amend
from rankboard.boards.core.request import (
    Ago,
    BoardRequest,
    PeriodName,
    Request,
    Route,
    Segment,
    Stage,
)
from rankboard.boards.core.session import Session
from rankboard.boards.core.state import State
from rankboard.boards.core.store_lists import LOCKS
from rankboard.boards.players import spreading
from rankboard.model import meter
from rankboard.model.board.past import PastSettings
from rankboard.model.board.schedule import Lifetime
from rankboard.model.board.settings import Settings
from rankboard.model.errors import BoardNotFound, Conflict
from rankboard.model.input import fields
from rankboard.model.rules.keys import pack_time
from rankboard.model.rules.players import EVERYWHERE, Player, rename
from rankboard.model.rules.ranks import Row
from rankboard.model.shapes import Entry
from rankboard.model.stored import ledger, rows
from rankboard.model.stored.ledger import PeriodResult, Progress
from rankboard.model.stored.transfer import Contents, EntryRecord, MemberRecord, Sink
from rankboard.model.time.instants import FOREVER
from rankboard.model.time.periods import ALL_TIME
from rankboard.stores.messages import BoardChanged, BoardRecord, Ranking, readable
from rankboard.stores.questions import Counters, Window

S = TypeVar("S", bound=Sink)
Format = Literal["csv", "jsonl"]

# The number of rows in a batch. A ranking no longer than this is read in one call, with no dump.
BATCH = 500
# How far back the made-up times in a sorted set's copy start: one microsecond for each member that
# a sorted set can hold, so that no time is in the future.
_SET_AGE = 2**32
_OCCURRENCES_KEPT = 1_000


class NameBoards(Request[list[str]]):
    """List every board's name. Unlike `ListBoards`, this raises if a board is unreadable."""

    prefix: str = ""

    async def answer(self, session: Session, caller: Caller) -> list[str]:
        found = [readable(it) async for it in session.boards() if it.name.startswith(self.prefix)]
        return [
            it.name for it in found if not Lifetime(it.settings, session.clock(), it.past).deleted
        ]


class WholeRanking(NamedTuple):
    settings: Settings
    # The entries, best first. Iterating no longer uses the store, and closing the generator frees
    # the temporary copy of the ranking.
    batches: Generator[list[Entry], None, None]


@Route("GET", "export", Access.KEY_SCORES, headers={"Content-Disposition": "A file name."})
class ExportRanking(BoardRequest[WholeRanking]):
    """Download a ranking as CSV or JSON Lines, best first."""

    format: Annotated[Format, fields.choice("`csv` or `jsonl`.", Format)] = "csv"
    period: PeriodName = None
    ago: Ago = 0
    segment: Segment = None
    excel: Annotated[bool, fields.flag("Mark CSV as UTF-8, which Excel needs.")] = False
    stage: Stage = None

    async def on(self, state: State, caller: Caller) -> WholeRanking:
        ranking, _ = state.locate(self.period, self.ago, self.segment, stage=self.stage)
        found = await _in_order(state, ranking)

        def batches() -> Generator[list[Entry], None, None]:
            with closing(found):
                yield from (state.show(some, for_json=caller.over_http) for some in found)

        return WholeRanking(state.settings, batches())


class DumpBoard(BoardRequest[tuple[Settings, PastSettings | None, S]], Generic[S]):
    # Makes an empty sink. It is called again if the dump has to restart.
    new_sink: Callable[[], S]

    async def answer(
        self, session: Session, caller: Caller
    ) -> tuple[Settings, PastSettings | None, S]:
        return await session.run(self.board, None, self._dump, MergeWatch(session, self.board))

    async def _dump(
        self, state: State, watch: MergeWatch
    ) -> tuple[Settings, PastSettings | None, S]:
        sink = self.new_sink()
        if not state.settings.sorted_set:
            # Copy the occurrences and the announcing progress first, so that the restored board
            # also announces whatever is announced during the dump.
            sink.rows(await state.rows(rows.under(rows.OCCURRENCES, _OCCURRENCES_KEPT)))
            (progress,) = await state.values([rows.PROGRESS])
            sink.rows([(rows.PROGRESS, progress)] if progress else [])
            await state.board.dump(_Portable(sink, Progress.of(progress).last, watch))
            now = await state.store.catalog.get(self.board) or state.record
            if now.incarnation == state.record.incarnation and now.settings != state.settings:
                # Restart, because the dump may include a period or segment that the old settings
                # lack.
                raise BoardChanged
            return state.settings, state.record.past, sink
        # Another program's sorted set stays where it is. Its copy is an ordinary board, whose times
        # keep tied players in their places.
        first = state.clock() - _SET_AGE
        for some in await _in_order(state, state.locate()[0]):
            players = [state.codec.player(row.key) for row in some]
            heads = [row.key[: state.codec.size] + pack_time(first + row.position) for row in some]
            sink.members(list(map(MemberRecord, players)))
            sink.entries(ALL_TIME, list(map(EntryRecord, players, heads)))
        return replace(state.settings, sorted_set=None), None, sink


class _Portable:
    """A `Sink` that passes on only what belongs in a backup, with no events after `last_event`."""

    def __init__(self, sink: Sink, last_event: int, watch: MergeWatch) -> None:
        self._sink, self._last_event, self._watch = sink, last_event, watch
        self.counters, self.members, self.entries = sink.counters, sink.members, sink.entries
        self.progress, self.forget = sink.progress, sink.forget

    def amid_merges(self) -> AbstractAsyncContextManager[None]:
        return self._watch.over(self)

    def bans(self, kinds: Mapping[bytes, int]) -> None:
        """Pass on only the board's own bans. The store's come from its list, which decides."""
        self._sink.bans({who: own for who, it in kinds.items() if (own := it & ~EVERYWHERE)})

    def rows(self, batch: Sequence[rows.Row]) -> None:
        self._sink.rows([(key, self._value(key, it)) for key, it in batch if self._is_kept(key)])

    def _is_kept(self, key: bytes) -> bool:
        is_later = key.startswith(rows.EVENTS) and key > ledger.event_key(self._last_event)
        is_local = key in (rows.PROGRESS, rows.LOADED, rows.DUMPS) or key.startswith(rows.MERGED)
        return not (is_later or is_local or rows.is_index(key))

    def _value(self, key: bytes, stored: bytes) -> bytes:
        result = PeriodResult.of(stored) if key.startswith(rows.RESULTS) else None
        if result is None or result.event <= self._last_event:
            return stored
        # The backup leaves out this result's event, so mark the result as unannounced. The restored
        # board then announces it under the same event id.
        result.announced, result.event = None, -FOREVER
        return result.pack()


class Seen(NamedTuple):
    """A board at one moment."""

    record: BoardRecord
    version: int
    # True if the board held nothing except, possibly, bans.
    empty: bool


class LookAt(BoardRequest[Seen | None]):
    async def answer(self, session: Session, caller: Caller) -> Seen | None:
        with suppress(BoardNotFound):
            await session.load(self.board)
            return await super().answer(session, caller)
        return None

    async def on(self, state: State, caller: Caller) -> Seen:
        # Precomputed ranks can show that the board is in use, but only an exact read can show that
        # it is empty.
        for exact in (False, True):
            (found,) = await state.board.read(state.locate(exact=exact)[0], Counters())
            version, *counts = found.counts
            is_empty = counts == [0, 0] and not found.total
            if not is_empty or found.as_of is None:
                break
        return Seen(state.record, version, is_empty)


class UnfinishedLoads(BoardRequest[list[bytes]]):
    """List the labels of a board's interrupted loads, which loading the same contents resumes."""

    async def answer(self, session: Session, caller: Caller) -> list[bytes]:
        return await session.store.unfinished(self.board)


class Overtaken(Conflict):
    """Another caller created the board, or wrote to it, while it was being loaded."""


class LoadBoard(BoardRequest[None]):
    """Create a whole board at once, under a free name or in place of an unchanged board."""

    settings: Settings
    contents: Contents
    replacing: Seen | None
    # The fingerprint of an import's rows, so that a sum board recognises them if they come again.
    fingerprint: bytes | None = None
    past: PastSettings | None = None
    # The store's locked names as they were when the contents were given them.
    locks: Mapping[bytes, str] = {}

    async def answer(self, session: Session, caller: Caller) -> None:
        new = new_board(session, self.board, self.settings, self.past)
        record = signed(new.record, self.fingerprint) if self.fingerprint else new.record
        held = None if self.replacing else await session.store.catalog.get(self.board)
        if held and session.state_of(held).schedule.deleted:
            await session.delete(held)
        replacing = self.replacing and (self.replacing.record, self.replacing.version)
        job = jobs.wake(record, session.clock() + jobs.OWN_TIME)
        try:
            made = await new.store.board(record).load(job, self.contents, replacing)
        except BoardChanged:
            raise Overtaken(
                f"board {self.board!r} was written to meanwhile, and was left as it is;"
                " stop those writes, and run this again"
            ) from None
        session.remember(replace(record, incarnation=made))
        await spreading.settle_loaded(session, self.board)
        # A name that was locked during the load has reached only the boards that were in sight.
        for who, name in (await store_lists.whole(session, LOCKS)).items() - self.locks.items():
            with suppress(BoardNotFound):
                await session.run(self.board, None, amend, who, (), partial(_lock, name))
        job = replace(job, incarnation=made, due=session.clock())
        await teams.count_current(session, self.board)
        await upkeep.run(session, job)
        await session.store.collect()


def _lock(name: str, player: Player, draft: Draft) -> None:
    if player.joined:
        rename(player, name, True, draft.time.now, admin=True)


async def _in_order(state: State, ranking: Ranking) -> Generator[list[Row], None, None]:
    (top,) = await state.board.read(ranking, Window(BATCH))
    if top.total <= BATCH:
        return (some for some in [list(top.rows)])
    from rankboard.boards.admin.snapshot import Snapshot

    copy = Snapshot(ranking.scope)
    try:
        with meter.unhurried():
            await state.board.dump(copy, [ranking.period])
    except Exception:
        copy.close()
        raise
    return copy.ranked(state.settings, BATCH)
