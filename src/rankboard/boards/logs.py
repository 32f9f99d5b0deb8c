"""Work on whole logs, a page at a time: replaying one, folding the old away, and checking them."""

from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from functools import partial

from msgspec.structs import replace

from rankboard.boards import amendments
from rankboard.boards.session import TRIES, Session
from rankboard.boards.state import State
from rankboard.model import replay
from rankboard.model.errors import StoreUnavailable, quoted
from rankboard.model.keys import pack_time
from rankboard.model.log import Record
from rankboard.model.players import Player, Time
from rankboard.model.replay import Replay
from rankboard.stores.contract import LOG_CHANGES, LOG_PAGE, Job

FOLD = "fold"

_PLAYERS_PER_STEP = 20
# In one amendment, since Valkey names three keys for each.
_PERIODS_AT_ONCE = 100


def kept_from(state: State) -> bytes:
    """Records with lower keys have had their time."""
    return pack_time(state.schedule.history_from(state.clock()))


async def rework(
    state: State,
    who: bytes,
    periods: Sequence[str],
    finish: Callable[[Replay, Player, Time], None],
    judged: Record | None = None,
) -> Replay:
    """Replay a player's whole log, and let `finish` alter them in the same step as its last page.

    So no score that arrives meanwhile is lost. A log of one page takes only that step.
    """
    so_far: Replay | None = None
    # As the store's last call of `change` left it. None if it has to begin again.
    latest: Replay | None = None
    is_complete = False

    def change(player: Player, time: Time) -> None:
        nonlocal latest, is_complete
        begun = so_far or Replay(player, periods, state.rules, judged)
        latest, is_complete = begun.after(player.log.values()), False
        if latest.is_spoiled(player):
            latest = None
        elif is_complete := latest.is_complete(player):
            finish(latest, player, time)

    for _ in range(TRIES):
        after = so_far.through if so_far else b""
        await amendments.amend(state, who, periods, change, log_after=after)
        if so_far := latest:
            if is_complete:
                return so_far
            async for records in pages(state, partial(state.board.log, who), so_far.through):
                so_far = so_far.after(records)
    raise StoreUnavailable(f"the player's history changed {TRIES} times in a row; try again")


async def could_enter(state: State, who: bytes, periods: Collection[str]) -> bool:
    """Whether accepting a pending or a void attempt would rank a player in one of these periods."""
    if "history" in state.board.capabilities.refused:
        return False
    reached = set[str]()
    async for records in pages(state, partial(state.board.log, who)):
        for record in records:
            if record.kind in ("pending", "void"):
                reached.update(it for it in record.periods if it in periods)
            elif record.kind == "removal":
                reached.difference_update(record.periods)
    return bool(reached)


async def fold_due(state: State) -> int | None:
    """Leave a job to fold whatever has had its time. Returns when the oldest record arrived."""
    for oldest in await state.board.records(b"", 1):
        if oldest.key < kept_from(state):
            await state.store.jobs.lease(Job(FOLD, state.record.name, state.record.incarnation), 0)
        return oldest.received
    return None


async def fold_step(session: Session, job: Job) -> None:
    """A job's subject is the key that it goes on from, so each step leaves the next as a job."""
    if last := await session.run_for(job, _fold_some):
        await session.store.jobs.lease(replace(job, subject=last.hex().encode()), 0)
    await session.store.jobs.finish(job)


async def audit(state: State, *, repair: bool, trusts_entries: bool) -> list[str]:
    """Hold each entry to its player's log. A repair rebuilds one that is missing.

    It also rebuilds one that differs, unless it `trusts_entries` because the rankings agreed with
    them all. Then the log is what is damaged, and the entry becomes its own start.
    """
    problems, faults, schedule = [], dict[str, str](), state.schedule
    stored = set(await state.board.periods())

    def compare(done: Replay, player: Player, time: Time) -> None:
        lost = map(schedule.parse, stored.intersection(done.missing(player)))
        missing = {period.id: period for period in lost if schedule.kept(period)}
        differing = done.differing(player)
        faults.clear()
        faults.update(dict.fromkeys(differing, "is not what their history makes"))
        faults.update(dict.fromkeys(sorted(missing), "is missing, though their history makes one"))
        if not repair:
            return
        rebuilt = [*missing, *(() if trusts_entries else differing)]
        replay.rewrite(player, done.only(rebuilt), missing, state.rules)
        for period in differing if trusts_entries else ():
            player.entries[period] = replace(player.entries[period], start=b"")

    async for records in pages(state, state.board.records):
        for who, key in {it.player: it.key for it in reversed(records)}.items():
            if [first.key for first in await state.board.log(who, b"", 1)] != [key]:
                continue  # an earlier page had this player
            own = pages(state, partial(state.board.log, who))
            periods = sorted({p async for page in own for it in page for p in it.periods})
            for start in range(0, len(periods), _PERIODS_AT_ONCE):
                await rework(state, who, periods[start : start + _PERIODS_AT_ONCE], compare)
                name = quoted(who.decode())
                problems += [f"the entry of {name} in {p} {fault}" for p, fault in faults.items()]
    return problems


async def _fold_some(state: State, job: Job) -> bytes:
    """The key of the last record dealt with, or nothing if none was left."""
    before, last, seen = kept_from(state), b"", dict[bytes, bytes]()
    for record in await state.board.records(bytes.fromhex(job.subject.decode()), LOG_PAGE):
        if record.key >= before or len(seen) == _PLAYERS_PER_STEP:
            break
        last = seen[record.player] = record.key
    for who, key in seen.items():
        while b"" < await _fold_page(state, who, before) < key:
            await state.pause()
    return last


async def _fold_page(state: State, who: bytes, before: bytes) -> bytes:
    """Fold a player's oldest records. Returns the last one's key, or nothing if none could be."""
    periods, last = set[str](), b""
    for record in replay.foldable(await state.board.log(who, b"", LOG_CHANGES), before):
        if len(periods) < _PERIODS_AT_ONCE:
            periods, last = periods.union(record.periods), record.key

    def change(player: Player, time: Time) -> None:
        if records := replay.foldable(player.log.values(), last + b"\0"):
            replay.fold(player, records, state.rules)

    if last:
        await state.amend(who, periods, change, log_after=b"")
    return last


async def pages(
    state: State, read: Callable[[bytes, int], Awaitable[list[Record]]], after: bytes = b""
) -> AsyncIterator[list[Record]]:
    while records := await read(after, LOG_PAGE):
        yield records
        if len(records) < LOG_PAGE:
            return
        after = records[-1].key
        await state.pause()
