"""A board as one call sees it: its settings and schedule, and how its rows become entries."""

from collections.abc import Sequence
from functools import cached_property
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from rankboard.model import segments
from rankboard.model.instants import Clock, to_datetime
from rankboard.model.keys import WORD, Codec
from rankboard.model.periods import Period
from rankboard.model.players import Rules
from rankboard.model.schedule import Schedule
from rankboard.model.shapes import Entry, View, _Reading
from rankboard.stores.contract import BoardRecord, Leeway, Ranking, Row, Store

# A read's `period`, `ago` and `segment`, as the caller gave them.
Where = tuple[str | None, int, str | None]
DEFAULT: Where = (None, 0, None)

Reply = TypeVar("Reply", bound=_Reading | View)


class State:
    """Immutable, and good for as long as its schedule holds and the store accepts its record."""

    def __init__(self, store: Store, clock: Clock, record: BoardRecord, now: int) -> None:
        self.store = store
        self.clock = clock
        self.record = record
        self.settings = record.settings
        self.codec = Codec(record.settings)
        self.schedule = Schedule(record.settings, now)
        first = self.schedule.current[0]
        self._default = Ranking(record, first.id, segments.OVERALL), first

    @property
    def hides_scores(self) -> bool:
        return self.settings.blind and self.schedule.status != "closed"

    @cached_property
    def rules(self) -> Rules:
        return Rules(self.settings.keep, self.codec.zero, self.schedule.movable)

    def locate(self, where: Where) -> tuple[Ranking, Period]:
        if where == DEFAULT:
            return self._default
        period_name, ago, segment = where
        period = self.schedule.find(period_name, ago)
        scope = segments.OVERALL
        if segment is not None:
            scope = segments.parse_scope(self.settings.segments, segment)
        return Ranking(self.record, period.id, scope), period

    async def is_final(self, period: Period) -> bool:
        """Ask before reading, so that a reply marked final has every score that got in."""
        deadline = self.schedule.final_from(period)
        return deadline <= self.schedule.now and await self.store.settled(deadline)

    def lenient(self, ranking: Ranking, exact: bool) -> Ranking:
        """The ranking for one read, which may use computed ranks if board and caller allow."""
        if exact or self.settings.rank_by == "count":
            return ranking
        return Ranking(ranking.board, ranking.period, ranking.scope, Leeway())

    def entries(self, ranking: Ranking, rows: Sequence[Row]) -> list[Entry]:
        """The rows of a finished read, each saying if its rank was computed ahead."""
        entries, leeway = self.show(rows), ranking.leeway
        if leeway and leeway.as_of is not None:
            as_of = to_datetime(leeway.as_of)
            for n, row in enumerate(rows):
                low, high = leeway.ranges.get(row.key, (None, None))
                entries[n] = replace(
                    entries[n], exact=False, as_of=as_of, min_rank=low, max_rank=high
                )
        return entries

    def dated(self, ranking: Ranking, period: Period, reply: Reply) -> Reply:
        """A finished read's reply, saying if its ranks were computed ahead."""
        leeway = ranking.leeway
        if leeway is None or leeway.as_of is None:
            return reply
        final = reply.final and leeway.as_of >= self.schedule.final_from(period)
        return replace(reply, final=final, exact=False, as_of=to_datetime(leeway.as_of))

    def entry(self, row: Row) -> Entry:
        return self.show((row,))[0]

    def show(self, rows: Sequence[Row]) -> list[Entry]:
        scores, times = self.codec.decode_all([row.key for row in rows])
        player, names = self.codec.size + WORD, self.settings.segments
        return [
            Entry(
                # Only another program's sorted set can hold an id that is not UTF-8.
                row.key[player:].decode("utf-8", "backslashreplace"),
                row.rank,
                row.position,
                score,
                at,
                row.name,
                msgspec.json.decode(row.metadata) if row.metadata else None,
                segments.unpack(names, row.segments) if row.segments else None,
            )
            for row, score, at in zip(rows, scores, times, strict=True)
        ]
