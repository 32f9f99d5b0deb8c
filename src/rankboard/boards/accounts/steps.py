"""Merging two players on one board, in commits that any process may take over.

begin    The new player becomes a member, with the old one's name, segments, seats and attempts
         used. The old one stops being a member, and is marked as being erased. So a score for them
         waits for the merge, and at no moment can both use one place on the board.
fold     Attempts that could not be replayed together are folded away: histories.py.
move     Entries, claims and attempts move, until the old player has nothing: moving.py.
replay   The entries are made to agree with the one log that is left: histories.py.
"""

from functools import partial

from rankboard.boards.accounts import histories, moving
from rankboard.boards.accounts.progress import Merge
from rankboard.boards.competitions.leagues import tier_after
from rankboard.boards.core import ban_steps, trail
from rankboard.boards.core.commit import Draft, commit
from rankboard.boards.core.session import Session
from rankboard.boards.core.state import State
from rankboard.boards.players import removing
from rankboard.model.rules import admission, leagues, merging
from rankboard.model.rules.leagues import Seat
from rankboard.model.rules.players import ERASING, EVERYWHERE, HERE, NO_PROFILE, Player
from rankboard.model.stored import rows
from rankboard.model.stored.actions import StoredAction
from rankboard.stores.messages import Wanted


async def begin(
    state: State, merge: Merge, locked_name: str | None, bans_due: int, action: StoredAction
) -> bool | None:
    """Begin a merge. False if the old player has nothing, and None if it must be asked for again.

    It waits until the new player has the old one's bans, and the kinds of ban in `bans_due`.
    """
    old, new, rules, period = merge.old, merge.new, state.rules, state.schedule.current[0]
    unfinished = [*rows.unfinished_keys(old), *rows.unfinished_keys(new)]
    used = rows.under(rows.attempts_of(old), rules.stage_count + 1)
    found = await state.board.fetch(Wanted({old: (), new: ()}, unfinished, [used]))
    if found.values:  # earlier work on either player must end first
        await take_any_step(state, next(iter(found.values)))
        return None
    newest = [(who, seat) for who in (old, new) for seat in _newest(found.players[who])]
    # The entry in a finished period decides the next tier, so it must not change before the commit.
    played = {who: [it.period] for who, it in newest if it.period < period.id and not it.is_settled}
    finished = (await state.board.fetch(Wanted(played))).players if played else {}
    tiers = [(seat, await _tier_of(state, who, seat)) for who, seat in newest]
    # For each row in which the old player's attempts are counted, the new player's.
    counts = {
        key: rows.attempts_of(new) + key.removeprefix(used.after) for key, _ in found.spans[0]
    }
    seats = rows.seats_key(period.id)

    def change(draft: Draft) -> bool | None:
        was, now, values = draft.players[old], draft.players[new], draft.values
        is_stale = _newest(was) + _newest(now) != [seat for seat, _ in tiers]
        is_stale |= any(
            draft.players[who].entries.get(it) != finished[who].entries.get(it)
            for who, (it,) in played.items()
        )
        is_stale |= dict(draft.spans[0]).keys() != counts.keys()
        # The board's own ban may stand for the store's, which not every key can give.
        bound = now.banned | (EVERYWHERE if now.banned & HERE else 0)
        if is_stale or values.keys() & unfinished or (was.banned | bans_due) & ~bound:
            return None
        # A board that only estimates its members may not list one who has entries.
        if not (was.joined or was.log_ends or draft.periods[old] or counts):
            return False
        merging.take_profile(now, was, locked_name, rules, draft.time.now)
        if rules.leagues:
            seated = rows.unpack_seats(values.get(seats), len(rules.leagues.tiers))
            merging.take_seats(now, was, period.id, tiers, seated, rules)
            values |= {seats: rows.pack_seats(seated)} if any(seated) else {}
        for theirs, ours in counts.items():
            values[ours] = admission.merged(values.get(ours), values.pop(theirs), rules)
        if any(band.per == "team" for band in state.settings.prizes):
            merge.old_segments = was.profile.segments, was.profile.timeline
        was.joined, was.profile, was.banned = False, NO_PROFILE, was.banned | ERASING
        merge.began = draft.time.stamp()
        merge.step = "fold" if was.log_ends or now.log_ends else "move"
        values |= dict.fromkeys(merge.own_keys, merge.pack())
        draft.record(action)
        return True

    movable = [it.id for it in state.schedule.movable if state.settings.segments]
    keys = [*unfinished, seats, *counts, *counts.values()]
    periods = {old: played.get(old, []), new: sorted({*movable, *played.get(new, [])})}
    wanted = Wanted(periods, keys, [used], lists_periods=True)
    return await commit(state, wanted, change)


async def finish(session: Session, board: str, who: bytes) -> None:
    await session.run_steps(board, take_step, who, "a merge")


async def take_step(state: State, who: bytes) -> bool:
    """Take a player's merge a step further. True if they have none under way."""
    (stored,) = await state.values([rows.merge_key(who)])
    if stored and (old := Merge.of(stored).old) != who:
        (stored,) = await state.values([rows.merge_key(old)])
    if not stored:
        return True
    merge = Merge.of(stored)
    if merge.step == "fold":
        await histories.fold(state, merge)
    elif merge.step == "move":
        moved = partial(StoredAction.moved, old=merge.old, new=merge.new)
        own_row = rows.merge_key(merge.old), stored
        await trail.alter_all(state, merge.old, moved, only_while=own_row)
        await moving.move_some(state, merge)
    else:
        await histories.replay(state, merge)
    return False


async def take_any_step(state: State, key: bytes) -> None:
    """Go on with whatever a player's row of `rows.UNFINISHED` stands for."""
    who = rows.player_of(key)
    assert who
    if key == rows.merge_key(who):
        await take_step(state, who)
    elif key == rows.removal_key(who):
        await removing.take_step(state, who)
    else:
        await ban_steps.take_step(state, who)


def _newest(player: Player) -> list[Seat]:
    return leagues.unpack(player.profile.seats)[:1]


async def _tier_of(state: State, who: bytes, seat: Seat) -> int:
    is_over = seat.period < state.schedule.current[0].id
    return await tier_after(state, who, seat) if is_over else seat.tier
