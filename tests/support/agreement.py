"""Every read of a board, held against the reference."""

from itertools import pairwise

import pytest

from tests.support.checks import pages
from tests.support.reference import Row


def as_rows(entries):
    return [Row(*(getattr(entry, name) for name in Row._fields)) for entry in entries]


def as_row(entry):
    return entry and as_rows([entry])[0]


def row_of(rows, player):
    return next((row for row in rows if row.player == player), None)


def where(period, segment):
    return {"period": period.id, "segment": segment and ":".join(segment)}


class Agreement:
    """The reads of one ranking, with arguments picked by `random`."""

    def __init__(self, board, model, period, segment, random, players):
        self.board, self.model, self.period, self.random = board, model, period, random
        self.where = where(period, segment)
        self.rows = model.ranking(period, segment)
        ranked = [row.player for row in self.rows]
        self.players = players + ranked[:2] + ranked[-2:] + random.sample(ranked, len(ranked) // 8)

    def check(self):
        for read in (self.paging, self.neighbours, self.friends, self.ranges, self.cutoffs):
            read()
        self.histogram()
        self.view()

    def read(self, verb, *arguments, **options):
        reply = getattr(self.board, verb)(*arguments, **options, **self.where)
        if reply is not None:
            assert (reply.period, reply.total) == (self.period.id, len(self.rows))
            assert reply.final == self.model.final(self.period)
        return reply

    def near_a_score(self):
        model, random = self.model, self.random
        held = model.parts(random.choice(self.rows)) if self.rows else [0] * len(model.units)
        return tuple(
            max(-(2**63), min(part / unit + random.choice([0, 0, -1, 1]), 2**63 - 1)) * unit
            for part, unit in zip(held, model.units, strict=True)
        )

    def paging(self):
        rows = self.rows
        size = self.random.randint(1, 4) + len(rows) // 5
        cut = [rows[start : start + size] for start in range(0, len(rows), size)] or [[]]
        assert [as_rows(page) for page in pages(self.board.page, size=size, **self.where)] == cut
        number = self.random.randint(1, len(cut) + 1)
        assert as_rows(self.read("page", number, size)) == [*cut, []][number - 1]

    def neighbours(self):
        rows, player, n = self.rows, self.random.choice(self.players), self.random.randint(0, 4)
        own = row_of(rows, player)
        assert as_row(self.board.entry(player, **self.where)) == own
        standing, filled = self.read("around", player, n), self.read("around", player, n, fill=True)
        if own is None:
            assert standing is filled is self.read("standing", player) is None
            return
        assert as_row(standing.entry) == as_row(filled.entry) == own
        nearest = sorted(rows, key=lambda row: abs(row.position - own.position))[: 2 * n + 1]
        assert as_rows(filled.around) == [row for row in rows if row in nearest]
        assert as_rows(standing.around) == self.within(own, n)
        assert standing.position_from_bottom == rows[::-1].index(own)
        percentile = pytest.approx(self.model.percentile(rows, self.model.parts(own)))
        assert standing.percentile == self.read("standing", player).percentile == percentile

    def within(self, own, n):
        return [row for row in self.rows if own and abs(row.position - own.position) <= n]

    def friends(self):
        asked = self.random.choices(self.players, k=8)
        reply = self.read("among", asked)
        rows = [row for row in self.rows if row.player in asked]
        assert as_rows(reply) == rows
        assert [e.rank_among for e in reply] == self.model.number(list(map(self.model.parts, rows)))
        assert reply.unranked == [p for p in dict.fromkeys(asked) if not row_of(rows, p)]

    def scoring(self, low, high):
        return [row for row in self.rows if low <= self.model.parts(row)[0] <= high]

    def ranges(self):
        low, high = sorted(self.near_a_score()[0] for _ in range(2))
        inside = self.scoring(low, high)
        size = 1 + len(inside) // 3
        found = pages(self.board.between, low=low, high=high, size=size, **self.where)
        assert [row for page in found for row in as_rows(page)] == inside
        assert {page.count for page in found} == {len(inside)}
        assert as_rows(self.read("between", low, high, page=2, size=2)) == inside[2:4]
        assert self.read("between", low, size=1).count == len(self.scoring(low, 2**63))

    def cutoffs(self):
        model, score = self.model, self.near_a_score()
        reply = self.read("rank_of", model.shown(score))
        assert reply.rank == model.rank_of(self.rows, score)
        assert reply.percentile == pytest.approx(model.percentile(self.rows, score))
        percentile = self.random.choice([0, 10, 25, 50, "66.6", 75, 90, "99.9", 100])
        assert self.read("score_at", percentile).score == model.score_at(self.rows, percentile)

    def histogram(self):
        wanted, unit = self.random.choice([1, 2, 3, 7, 20]), self.model.units[0]
        buckets = self.read("distribution", wanted).buckets
        firsts = [self.model.parts(row)[0] for row in self.rows]
        if not firsts:
            assert buckets == []
            return
        assert (buckets[0].low, buckets[-1].high) == (min(firsts), max(firsts))
        assert len(buckets) == min(wanted, (max(firsts) - min(firsts)) / unit + 1)
        assert all(a.high + unit == b.low for a, b in pairwise(buckets))
        assert [b.count for b in buckets] == [len(self.scoring(b.low, b.high)) for b in buckets]

    def view(self):
        player = self.random.choice(self.players)
        view = self.read("view", 3, player=player, around=2)
        assert as_rows(view.top) == self.rows[:3]
        assert as_rows(view.around) == self.within(row_of(self.rows, player), 2)
        assert (view.members, view.attempts) == (
            self.model.member_count(),
            self.model.data.attempts,
        )
        assert view.status == ("closed" if self.model.closed else "open")
