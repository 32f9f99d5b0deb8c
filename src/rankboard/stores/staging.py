"""Works out a whole write in memory, so that a refusal comes before anything is stored."""

from collections.abc import Callable, Collection

from rankboard.model import players
from rankboard.model.players import Player, Refusal, Time
from rankboard.stores.contract import Amendment, OutOfTime, Write


class Staged:
    """The players that a write touches, before and after it."""

    def __init__(
        self, write: Write, time: Time, read: Callable[[bytes, Collection[str]], Player]
    ) -> None:
        require_on_time(write, time.now)
        wanted: dict[bytes, set[str]] = {}
        for change in write.changes:
            periods = (*change.periods, *write.rules.movable) if change.segments else change.periods
            wanted.setdefault(change.player, set()).update([period.id for period in periods])
        self.time = time
        self.before = {who: read(who, periods) for who, periods in wanted.items()}
        self.after = {who: player.copy() for who, player in self.before.items()}
        self.outcomes = []
        for index, change in enumerate(write.changes):
            try:
                outcomes = players.submit(self.after[change.player], change, write.rules, time)
            except Refusal as refusal:
                raise Refusal(refusal.reason, index) from None
            self.outcomes.append(outcomes)


def amended(amendment: Amendment, before: Player, time: Time) -> Player:
    require_on_time(amendment, time.now)
    after = before.copy()
    amendment.change(after, time)
    return after


def require_on_time(planned: Write | Amendment, now: int) -> None:
    if not planned.since <= now < planned.until:
        raise OutOfTime(now)
