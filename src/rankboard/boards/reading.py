"""What the reads of one ranking share: naming it, asking the store, and saying how fresh it is."""

from collections.abc import Sequence
from datetime import datetime
from typing import TypeVar

from msgspec.structs import replace

from rankboard.boards.access import Caller
from rankboard.boards.request import Ago, BoardRequest, Exact, PeriodName, Segment
from rankboard.boards.state import State
from rankboard.model.instants import to_datetime
from rankboard.model.periods import Period
from rankboard.model.shapes import Entry
from rankboard.stores.contract import Ranking
from rankboard.stores.questions import Answer, Question

T = TypeVar("T")


class RankingRead(BoardRequest[T], kw_only=True):
    period: PeriodName = None
    ago: Ago = 0
    segment: Segment = None
    exact: Exact = False

    def reading(self, state: State, caller: Caller) -> "Reading":
        ranking, period = state.locate(self.period, self.ago, self.segment)
        return Reading(state, ranking, period, caller, self.exact)


class Reading:
    __slots__ = ("_for_json", "_state", "as_of", "final", "period", "ranking", "total")

    def __init__(
        self, state: State, ranking: Ranking, period: Period, caller: Caller, exact: bool
    ) -> None:
        if not exact and state.settings.rank_by != "count":
            ranking = replace(ranking, exact=False)
        self.ranking = ranking
        self.period = period
        self._state = state
        self._for_json = caller.over_http
        # When the ranks were computed, if that was ahead of the read.
        self.as_of: datetime | None = None

    async def ask(self, *questions: Question) -> Sequence[Answer]:
        state = self._state
        self.final = await state.is_final(self.period)
        answers = await state.board.read(self.ranking, *questions)
        self.total = answers[0].total
        if (as_of := answers[0].as_of) is not None:
            self.final &= as_of >= state.schedule.final_from(self.period)
            self.as_of = to_datetime(as_of)
        return answers

    def heading(self) -> tuple[str, str, bool, bool, int]:
        """The fields that every reply starts with, as of the last questions."""
        return self._state.record.name, self.period.id, self.final, not self.as_of, self.total

    def entries(self, answer: Answer) -> list[Entry]:
        entries = self._state.show(answer.rows, for_json=self._for_json)
        if self.as_of is None:
            return entries
        for n, row in enumerate(answer.rows):
            low, high = (answer.ranges or {}).get(row.key, (None, None))
            entries[n] = replace(
                entries[n], exact=False, as_of=self.as_of, min_rank=low, max_rank=high
            )
        return entries
