"""A stored board as one call sees it."""

from collections.abc import Awaitable, Callable, Iterable
from functools import cached_property
from typing import cast

from msgspec.structs import replace

from rankboard.model import segments
from rankboard.model.instants import Clock, to_datetime
from rankboard.model.periods import Period
from rankboard.model.players import Player, Time
from rankboard.model.rulebook import Rulebook
from rankboard.model.schedule import Schedule
from rankboard.model.settings import Announcing, Settings
from rankboard.model.shapes import Entry
from rankboard.stores.contract import (
    Amended,
    Amendment,
    BoardRecord,
    Competing,
    Ranking,
    Store,
    StoredBoard,
)
from rankboard.stores.questions import Answer

_NO_PERIOD = "none"


class State(Rulebook):
    """Good for as long as its schedule holds and the store accepts its record."""

    # Whether the session has read the store's bans since this revision: see `ban_list`.
    knows_bans = False

    def __init__(
        self,
        store: Store,
        clock: Clock,
        pause: Callable[[], Awaitable[None]],
        record: BoardRecord,
        now: int | None,
    ) -> None:
        super().__init__(record.settings, clock, now, record.announcing)
        self.store = store
        self.pause = pause
        self.record = record
        first = self.schedule.current[0]
        self._usual = Ranking(first.id, segments.OVERALL, self.settings.rank_by == "count"), first

    @cached_property
    def board(self) -> StoredBoard:
        return self.store.board(self.record)

    @property
    def competing(self) -> Competing:
        """For a board with leagues or teams, which only such a store would have taken."""
        return cast(Competing, self.board)

    def locate(
        self,
        period: str | None = None,
        ago: int = 0,
        segment: str | None = None,
        exact: bool = True,
    ) -> tuple[Ranking, Period]:
        """The ranking that a caller means."""
        always_exact = self._usual[0].exact
        if period is None and not ago and segment is None and (always_exact or not exact):
            return self._usual
        found, settings = self.schedule.find(period, ago), self.settings
        scope = segments.OVERALL if segment is None else segments.parse_scope(settings, segment)
        # Upkeep may have yet to clear a discarded period away.
        stored_as = _NO_PERIOD if self.schedule.was_discarded(found) else found.id
        return Ranking(stored_as, scope, exact or always_exact), found

    def entries(self, answer: Answer, for_json: bool) -> list[Entry]:
        entries = self.show(answer.rows, for_json)
        if answer.as_of is not None:
            as_of = to_datetime(answer.as_of)
            for n, row in enumerate(answer.rows):
                low, high = (answer.ranges or {}).get(row.key, (None, None))
                entries[n] = replace(
                    entries[n], exact=False, as_of=as_of, min_rank=low, max_rank=high
                )
        return entries

    def hides_review(self, hidden: bool) -> bool:
        """Whether a caller from whom scores are `hidden` must also not learn if one was held.

        That would tell them how it compares with the best.
        """
        return hidden and bool(self.settings.review_top)

    def shown_total(self, total: int, hidden: bool) -> int:
        return 0 if self.hides_review(hidden) else total

    async def is_settled(self, period: Period) -> bool:
        """Whether a period that is over has every score that it will get."""
        if not await self.store.settled(self.schedule.final_from(period)):
            return False
        return not (self.settings.history and await self.board.awaits_review(period.id))

    async def store_revision(
        self, settings: Settings, announcing: Announcing | None
    ) -> BoardRecord:
        old = self.record
        new = BoardRecord(old.name, old.incarnation, old.revision + 1, settings, announcing)
        due = Schedule(settings, self.clock(), announcing).first_chore
        await self.store.catalog.update(old, new, due, self.schedule.until)
        return new

    async def wake(self) -> None:
        """Have upkeep look at the board now."""
        await self.store.catalog.discard(self.record, (), self.clock())

    async def count_teams(self, period: str) -> None:
        while not await self.competing.count_teams(period):
            await self.pause()

    async def amend(
        self,
        player: bytes,
        periods: Iterable[str],
        change: Callable[[Player, Time], None],
        *,
        shown: str | None = None,
        log_after: bytes | None = None,
    ) -> Amended:
        """Commit a rare write, which `model` works out."""
        ids, span = list(dict.fromkeys(periods)), (self.schedule.since, self.schedule.until)
        return await self.board.amend(Amendment(player, ids, change, *span, shown, log_after))
