"""A board's feed: reading it, and its part in upkeep, where `retain` and deletion wait for it."""

from typing import NamedTuple

from msgspec.structs import replace

from rankboard.boards import announcing, delivery, ledger
from rankboard.boards.access import Access, Caller
from rankboard.boards.ledger import Draft, revise
from rankboard.boards.request import BoardRequest, Cursor, Route, Size
from rankboard.boards.state import State
from rankboard.model import cursors, limits, review
from rankboard.model.errors import NoFeed
from rankboard.model.instants import DAY, FOREVER, SECOND
from rankboard.model.keys import WORD, pack_time, unpack_time
from rankboard.model.ledger import notice_key
from rankboard.model.shapes import Feed
from rankboard.stores.contract import LEDGER_CHANGES


@Route("GET", "feed", Access.KEY_SCORES, errors=(NoFeed,))
class GetFeed(BoardRequest[Feed], kw_only=True):
    """Read a board's events, oldest first. Keep `next`, and ask with it for any that follow."""

    size: Size = 100
    cursor: Cursor = None

    def most_rows(self) -> int:
        return self.size

    async def on(self, state: State, caller: Caller) -> Feed:
        if not (terms := state.record.announcing) or terms.since == FOREVER:
            raise NoFeed(f"board {self.board!r} records no events; switch announce on first")
        # Sealed with the board's name, so that a cursor outlasts a move to another store.
        owner, after = f"feed {self.board}", -FOREVER
        if self.cursor is not None:
            (packed,) = cursors.decode(owner, self.cursor, 1)
            if len(packed) != WORD:
                raise cursors.foreign()
            after = unpack_time(packed)
        await announcing.catch_up(state)
        found = await ledger.notices(state, max(after, ledger.expiry(state)), self.size)
        following = cursors.encode(owner, pack_time(found[-1].stamp if found else after))
        return Feed([announcing.event_of(state, it) for it in found], following)


class Outlook(NamedTuple):
    # When upkeep should next look at the board.
    due: int
    # What `Announcing.released` can be.
    released: int = -FOREVER
    # Whether `delete_after` has passed, and has nothing left to wait for.
    may_delete: bool = False


async def look_after(state: State) -> int | None:
    """Take a step. Says when the next is due, or None if this one changed the board's record."""
    if not (terms := state.record.announcing):
        return FOREVER
    await revise(state, announcing.record_some)
    oldest = await ledger.notices(state, -FOREVER, 1)
    if oldest and oldest[0].stamp <= (expiry := ledger.expiry(state)):
        rows = await state.board.rows(notice_key(-FOREVER), notice_key(expiry + 1), LEDGER_CHANGES)
        await state.board.drop([key for key, _ in rows])
    await delivery.queue(state)
    ahead = await outlook(state)
    if ahead.may_delete:
        await state.store.catalog.delete(state.record)
    elif ahead.released > terms.released:
        await state.store_revision(state.settings, replace(terms, released=ahead.released))
    else:
        return ahead.due
    return None


async def outlook(state: State) -> Outlook:
    """It only reads."""
    schedule, now, draft = state.schedule, state.clock(), Draft(state)
    if not (terms := state.record.announcing):
        return Outlook(FOREVER)
    await announcing.record_some(draft)
    if draft.swaps():
        return Outlook(now)
    progress = await draft.progress()
    # One that is past is waiting for the store to settle.
    dues = [
        final if (final := announcing.next_due(state, progress)) > schedule.now else now + SECOND
    ]
    # A day late, so that events expire in batches.
    for oldest in await ledger.notices(state, -FOREVER, 1):
        dues.append(oldest.stamp + (limits.EVENT_DAYS + 1) * DAY)
    if not state.settings.announce:
        return Outlook(min(dues))
    if state.settings.history and await state.board.records(progress.held, 1, review.USUAL):
        dues.append(now + SECOND)

    awaited = await delivery.awaited(state, progress) if schedule.ever_discards else None
    if awaited:
        dues.append(delivery.awaited_until(progress, awaited))
    released = awaited.holds if awaited else progress.releasable()
    released = released if schedule.expires else -FOREVER
    is_told = progress.closed == schedule.closes and not (awaited or progress.unreviewed)
    may_delete = is_told and schedule.deletable <= now
    if may_delete or released > terms.released:
        dues.append(now)
    elif schedule.deletable > now:
        dues.append(schedule.deletable)
    return Outlook(min(dues), released, may_delete)
