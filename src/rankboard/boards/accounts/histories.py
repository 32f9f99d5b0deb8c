"""The steps of a merge that come before and after the old player's attempts join the new one's."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from rankboard.boards.accounts.progress import Merge, Side
from rankboard.boards.core.commit import LOG_PAGE, Draft, amend, commit
from rankboard.boards.core.state import State
from rankboard.boards.history import logs
from rankboard.model.batching import batched
from rankboard.model.rules import merging, stages
from rankboard.model.rules import replay as replaying
from rankboard.model.rules.keys import END
from rankboard.model.rules.log import Record
from rankboard.model.rules.players import Player
from rankboard.model.rules.replay import Replay
from rankboard.model.rules.teams import totals_of
from rankboard.stores.messages import Wanted

_PERIODS_PER_STEP = 100


async def fold(state: State, merge: Merge) -> None:
    """Fold both logs, up to the last record that could not be replayed among the other's.

    That is an edit, a removal, or an attempt that is part of its entry's start already. A pending
    attempt stays, but no longer counts where its own player's later edit or removal overruled it.
    """
    both, also = (merge.old, merge.new), Wanted(keys=merge.keys)
    last = max([await _last_fixed(state, it) for it in both]) if state.settings.history else END

    def change(through: bytes, overruled: dict[str, bytes], player: Player, draft: Draft) -> None:
        if not merge.is_current(draft):
            return
        some = [it for it in player.log.values() if it.key <= through]
        player.log |= {it.key: _after(overruled, it) for it in some if it.kind == "pending"}
        if records := [it for it in some if it.kind != "pending"]:
            replaying.fold(player, records, state.rules)

    for who in both if last else ():
        after, overruled = b"", await _overruled(state, who)
        while some := _first_few(await logs.of_player(state, who, after, LOG_PAGE), last):
            periods = {period for record in some for period in record.periods}
            step = partial(change, some[-1].key, overruled)
            await amend(state, who, periods, step, log_after=after, also=also)
            after = some[-1].key
            await state.pause()

    outranked = await _outranked(state, merge) if merging.can_gain(state.settings) else []

    def advance(draft: Draft) -> None:
        if merge.is_current(draft):
            following = replace(merge, step="move")
            for period, loser in outranked:
                following.drop(period, loser, draft)
            following.store(draft)

    await commit(state, also, advance)


async def replay(state: State, merge: Merge) -> None:
    """Make each of the new player's entries what their log now makes of it, and end the merge."""
    who, named = merge.new, set[str]()
    async for records in logs.pages_of_player(state, who):
        named.update(period for record in records for period in record.periods)

    def agree(done: Replay, player: Player, draft: Draft) -> None:
        if not merge.is_current(draft):
            return
        player.entries = merging.counting_whole_log(player).entries
        for period in done.entries.keys() & player.entries:
            held, replayed = player.entries[period], done.entries[period]
            if replayed and merging.is_reordering(held, replayed, state.rules):
                replaying.rewrite(player, done.only([period]), {}, state.rules)
            else:
                player.entries[period] = replace(held, start=b"")

    for some in batched(sorted(named), _PERIODS_PER_STEP):
        await logs.rework(state, who, some, agree, keys=merge.keys, seen=merging.counting_whole_log)
        await state.pause()

    def end(player: Player, draft: Draft) -> None:
        if merge.is_current(draft):
            if player.log_ends:  # this makes any replay that began before the merge start again
                player.record(who, draft.time.stamp(), "verdict")
            merge.end(draft)

    await amend(state, who, (), end, also=Wanted(keys=merge.keys))


async def _outranked(state: State, merge: Merge) -> list[tuple[str, Side]]:
    """Find where a player has no entry, but an attempt that must never be added to the other's.

    Otherwise many guests' held scores would become one player's as they were accepted, or a held
    score could go to whichever team needed it once the period was over.
    """
    both = merge.old, merge.new
    found = await state.board.fetch(Wanted(dict.fromkeys(both, ()), lists_periods=True))
    old, new = (set(stages.whole_periods(found.periods[who])) for who in both)
    old_may, new_may = [set(stages.whole_periods(await logs.could_enter(state, it))) for it in both]

    def changes_team(period_id: str) -> bool:
        period, profile = state.schedule.parse(period_id), found.players[merge.new].profile
        if not (merge.old_segments and state.schedule.is_over(period)):
            return False
        at = totals_of(state.settings).place, period.end
        ours = merging.value_at(profile.segments, profile.timeline, *at)
        return ours != merging.value_at(*merge.old_segments, *at)

    lost: dict[Side, set[str]] = {
        "old": {it for it in old_may - old if it in new | new_may or changes_team(it)},
        "new": (new_may - new) & old,
    }
    return [(it, side) for side in lost for it in sorted(lost[side]) if merge.keeps_one(state, it)]


async def _last_fixed(state: State, who: bytes) -> bytes:
    last = b""
    async for records in logs.pages_of_player(state, who):
        attempts = [it for it in records if it.kind in ("accepted", "void")]
        periods = sorted({period for it in attempts for period in it.periods})
        player = Player(entries=await state.entries_of(who, periods))
        reaches = Replay(player, periods, state.rules).reaches
        fixed = [it for it in records if it.kind in ("edit", "removal")]
        last = max(
            [last, *(it.key for it in fixed), *(it.key for it in attempts if not reaches(it))]
        )
    return last


async def _overruled(state: State, who: bytes) -> dict[str, bytes]:
    """Return the key of the last removal, or edit of the score, in each of a player's periods."""
    found: dict[str, bytes] = {}
    async for records in logs.pages_of_player(state, who):
        for it in records:
            if it.kind == "removal" or (it.kind == "edit" and it.score):
                found |= dict.fromkeys(it.periods, it.key)
    return found


def _after(overruled: dict[str, bytes], attempt: Record) -> Record:
    lost = [it for it in attempt.periods if attempt.key < overruled.get(it, b"")]
    ignored = sorted({*attempt.ignored_in, *stages.whole_periods(lost)})
    return replace(attempt, ignored_in=ignored) if lost else attempt


def _first_few(records: Sequence[Record], last: bytes) -> list[Record]:
    """Return as many of the first records, up to the key `last`, as one commit has room for."""
    found, periods = [], set[str]()
    for record in records:
        if record.key > last or len(periods) >= _PERIODS_PER_STEP:
            break
        found.append(record)
        periods.update(record.periods)
    return found
