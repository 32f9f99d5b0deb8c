"""A stored board as one call sees it."""

from collections.abc import Awaitable, Callable
from functools import cached_property

from rankboard.model import segments
from rankboard.model.instants import Clock
from rankboard.model.periods import Period
from rankboard.model.rulebook import Rulebook
from rankboard.stores.contract import BoardRecord, Ranking, Store, StoredBoard


class State(Rulebook):
    """Good for as long as its schedule holds and the store accepts its record."""

    def __init__(
        self,
        store: Store,
        clock: Clock,
        pause: Callable[[], Awaitable[None]],
        record: BoardRecord,
        now: int | None,
    ) -> None:
        super().__init__(record.settings, clock, now)
        self.store = store
        self.pause = pause
        self.record = record
        first = self.schedule.current[0]
        self._usual = Ranking(first.id, segments.OVERALL), first

    @cached_property
    def board(self) -> StoredBoard:
        return self.store.board(self.record)

    def locate(
        self, period: str | None = None, ago: int = 0, segment: str | None = None
    ) -> tuple[Ranking, Period]:
        """The ranking that a caller means."""
        if period is None and not ago and segment is None:
            return self._usual
        found, names = self.schedule.find(period, ago), self.settings.segments
        scope = segments.OVERALL if segment is None else segments.parse_scope(names, segment)
        return Ranking(found.id, scope), found

    async def is_final(self, period: Period) -> bool:
        """Ask before reading, so that a reply marked final has every score that got in."""
        deadline = self.schedule.final_from(period)
        return deadline <= self.schedule.now and await self.store.settled(deadline)
