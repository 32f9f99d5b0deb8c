"""Works out a whole write in memory, so that a refusal comes before anything is stored."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Protocol

from rankboard.model import leagues, players, review
from rankboard.model.leagues import Finish, Seat
from rankboard.model.players import Change, Player, Refusal, Rules, Time
from rankboard.model.review import Quota
from rankboard.stores.contract import Amendment, OutOfTime, Write


class Cohorts(Protocol):
    """What a seating needs to know."""

    def seated(self, period: str) -> list[int]: ...

    def finish(self, who: bytes, seat: Seat) -> Finish: ...


class Staged:
    """The players that a write touches, before and after it."""

    def __init__(
        self,
        write: Write,
        time: Time,
        read: Callable[[bytes, Collection[str]], Player],
        keys_at: Callable[[str, int, int], Sequence[bytes]],
        count_pending: Callable[[Quota], int],
        cohorts: Cohorts | None = None,
    ) -> None:
        """`keys_at` slices a period's overall ranking, and `count_pending` says how much of a quota
        was used before the write. Only a change under review needs them."""
        require_on_time(write, time.now)
        wanted: dict[bytes, set[str]] = {}
        for change in write.changes:
            periods = (*change.reached, *write.rules.movable) if change.segments else change.reached
            wanted.setdefault(change.player, set()).update([period.id for period in periods])
        self.time = time
        self.before = {who: read(who, periods) for who, periods in wanted.items()}
        self.after = {who: player.copy() for who, player in self.before.items()}
        self.outcomes = []
        # For each scored change on a board with history, the key of its record.
        self.attempts = []
        # The new counts of each period in which seats were given out.
        self.seated: dict[str, list[int]] = {}
        held = 0
        for index, change in enumerate(write.changes):
            player = self.after[change.player]
            if change.periods and change.score is None:
                self._seat(player, change, write.rules, cohorts)
                continue
            bars = self._bars(change, write.rules, keys_at) if change.hold is None else ()
            try:
                self.outcomes.append(players.submit(player, change, write.rules, time, bars))
            except Refusal as refusal:
                raise Refusal(refusal.reason, index) from None
            if player.log:
                self.attempts.append(key := next(reversed(player.log)))
                if write.quotas and (attempt := player.log[key]).kind == "pending":
                    if all(count_pending(it) + held < it.most for it in write.quotas):
                        player.log[key], held = review.queued(attempt, write.quotas), held + 1
                    elif write.overflows:
                        player.log[key] = review.overflowed(attempt)
                    else:
                        raise Refusal("over quota", index)
            if cohorts and change.periods and self.outcomes[-1][0] != "pending":
                self._seat(player, change, write.rules, cohorts)

    def _seat(self, player: Player, change: Change, rules: Rules, cohorts: Cohorts | None) -> None:
        period = change.periods[0]
        if cohorts and rules.leagues and player.joined and period.kind == rules.league_kind:

            def seated() -> list[int]:
                if period.id not in self.seated:
                    self.seated[period.id] = cohorts.seated(period.id)
                return self.seated[period.id]

            finish_of = partial(cohorts.finish, change.player)
            leagues.seat(player, period.id, rules.leagues, finish_of, seated)

    def _bars(
        self, change: Change, rules: Rules, keys_at: Callable[[str, int, int], Sequence[bytes]]
    ) -> list[bytes]:
        """From the rankings as they were before the whole write."""
        bars, entries = [], self.before[change.player].entries
        for period in change.reached:
            own = held.head + change.player if (held := entries.get(period.id)) else None
            last_two = keys_at(period.id, rules.review_top - 1, rules.review_top + 1)
            bars.append(players.bar(last_two, own, rules))
        return bars


def amended(amendment: Amendment, before: Player, time: Time) -> Player:
    require_on_time(amendment, time.now)
    after = before.copy()
    amendment.change(after, time)
    return after


def require_on_time(planned: Write | Amendment, now: int) -> None:
    if not planned.since <= now < planned.until:
        raise OutOfTime(now)
