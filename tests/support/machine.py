"""Calls on one board, each made on the reference too, for Hypothesis to put in any order."""

from datetime import timedelta
from itertools import count
from random import Random
from typing import NamedTuple

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
)

from rankboard import PeriodNotFound, RankboardError
from tests.support.agreement import Agreement, as_row, as_rows, row_of, where
from tests.support.almanac import SIX_HOURLY, TICK
from tests.support.clock import FrozenClock
from tests.support.faces import ALL_FACES
from tests.support.law import Refused
from tests.support.reference import Reference
from tests.support.stores import sized

COLUMNS = [{"name": "a"}, {"name": "b", "order": "asc", "decimals": 1}, {"name": "c"}]
SHAPES = [
    {},
    {"periods": ["daily", "all-time"], "grace": 3600, "retain": 1, "segments": ["land"]},
    {"columns": COLUMNS[:2], "segments": ["land", "guild"]},
    {"periods": ["weekly", "daily"], "timezone": "America/New_York", "decimals": 2, "grace": 60},
    {"periods": [SIX_HOURLY, "yearly"], "grace": 8 * 3600, "retain": 0, "segments": ["land"]},
    {"periods": ["all-time", "monthly", "daily"], "timezone": "Asia/Tokyo", "columns": COLUMNS},
    {"periods": ["daily"], "retain": 2, "decimals": 9, "segments": ["land", "guild"]},
]
# The eve of a clock change, and of a New Year that falls inside an ISO week.
STARTS = ["2025-03-08T23:50:00Z", "2025-12-30T14:58:00Z"]
# Prefixes of each other, and a pair whose order differs between UTF-8 and UTF-16.
PLAYERS = ["a", "ab", "b", "A", "7", "\uff5e", "\U0001f600", "p0", "p1", "x" * 80]
VALUES = ["N", "NO", "ø:", None]
EDGES = [2**63 - 1, -(2**63), 2**62, 2**53 + 1, 2**32 - 1, -(2**32), 255, 256]
SECONDS_AWAY = [0, 0, -1, 1, -30, 299, 300, 301, -1800, -30_000, -90_000, -400_000]
WAITS = [0.000001, 1, 61, 600, 3600, 30_000, 86_400, 7 * 86_400]

players = st.sampled_from(PLAYERS)
names = st.sampled_from([None, "Ana", "Bø"])
patches = st.dictionaries(st.sampled_from(["land", "guild"]), st.sampled_from(VALUES))
edges = st.sampled_from(EDGES)
units = st.integers(0, 7).flatmap(lambda n: edges if n == 7 else st.integers(-2, 3))
scores = st.tuples(units, units, units)
items = st.fixed_dictionaries(
    {"player": players, "score": scores},
    optional={
        "at": st.sampled_from(SECONDS_AWAY),
        "name": st.sampled_from(["Ana", "Bø"]),
        "metadata": st.sampled_from([{"run": 1}, {"run": [2, None]}]),
        "segments": patches,
    },
)
conditions = st.sampled_from([None, None, None, "held", "held", "wrong"])
# A kind of period by its place on the board, and how many periods ago.
periods = st.tuples(st.integers(0, 2), st.integers(0, 2))


class Run(NamedTuple):
    number: int
    rules: tuple[str, str, str]
    crowd: int


class Sent(NamedTuple):
    key: str
    items: list
    backfill: bool
    outcomes: list
    results: list
    when: object


class Machine(RuleBasedStateMachine):
    reference = Reference

    def __init__(self, store, run, face):
        super().__init__()
        self.refuses = getattr(store, "refuses", ())
        # On a slow store, those reads cost twenty times as much as a step.
        self.steps, self.steps_between_reads = count(1), sized(store, 1, 7)
        self.run, self.clock = run, FrozenClock()
        self.connection = ALL_FACES[face](store.url, clock=self.clock)
        self.boards = self.connection.__enter__()
        self.random = Random(run.number)
        self.keys, self.sent = count(), None

    def teardown(self):
        try:
            self.boards.delete("b")
        finally:
            self.connection.__exit__(None, None, None)

    @initialize(shape=st.integers(0, len(SHAPES) - 1), start=st.sampled_from(STARTS))
    def create(self, shape, start):
        # Turned by the run's number, since Hypothesis favours the first of any choice.
        self.begin(SHAPES[(shape + self.run.number) % len(SHAPES)], start)
        self.crowd_scores(0, 1000)
        self.crowd_scores(1, 1000)

    def begin(self, given, start):
        given = given | dict(zip(("order", "keep", "ties"), self.run.rules, strict=True))
        self.clock.set(start)
        self.segments = given.get("segments", [])
        self.board = self.boards.create("b", **given)
        self.model = self.reference(given, self.clock)

    # From what Hypothesis draws to what suits this board.

    def score(self, drawn):
        return tuple(n * unit for n, unit in zip(drawn, self.model.units, strict=False))

    def patch(self, drawn):
        return {name: value for name, value in drawn.items() if name in self.segments}

    def period(self, drawn):
        """The period, and the arguments that name it. Both are empty if it is not kept."""
        if drawn is None:
            return None, {}
        kind = self.model.kinds[drawn[0] % len(self.model.kinds)]
        ago = 0 if kind == "all-time" else drawn[1]
        period = self.model.period(kind, ago=ago)
        if not self.model.kept(period):
            self.check_gone(period, period=kind, ago=ago)
            return None, {}
        return period, {"period": kind, "ago": ago}

    def check_gone(self, gone, **where):
        if self.model.is_readable(gone):
            assert self.board.top(**where).total == 0
        else:
            with pytest.raises(PeriodNotFound):
                self.board.top(**where)

    def item(self, drawn, condition=None):
        item = drawn | {"score": self.score(drawn["score"])}
        if "at" in item:
            item["at"] = self.clock() + timedelta(seconds=item["at"])
        if "segments" in item:
            item["segments"] = self.patch(item["segments"])
        if condition:
            row = row_of(self.model.ranking(self.model.current()[0]), item["player"])
            held = row and self.model.parts(row)
            item["if_score"] = held if condition == "held" else item["score"]
        return item

    def sendable(self, item):
        scored = [name for name in ("score", "if_score") if item.get(name)]
        return item | {name: self.model.shown(item[name]) for name in scored}

    def both(self, on_model, on_board):
        """Both answers, or None if both refuse for the same reason."""
        try:
            expected = on_model()
        except Refused as refusal:
            with pytest.raises(RankboardError) as caught:
                on_board()
            assert (caught.value.code,) == refusal.args  # noqa: PT017
            return None
        return expected, on_board()

    # Scores

    def send(self, items, backfill=False, key=None):
        model = self.model
        before = {period: model.ranking(period) for period in model.data.entries}
        sendable = list(map(self.sendable, items))
        answers = self.both(
            lambda: model.submit(items, backfill),
            lambda: self.board.submit_many(sendable, backfill=backfill, idempotency_key=key),
        )
        if answers is None:
            return []
        outcomes, results = answers
        self.check_results(items, outcomes, results)
        for item, reached, result in zip(items, outcomes, results, strict=True):
            counted = [] if result.outcome == "pending" else before.get(next(iter(reached)), [])
            held = row_of(counted, item["player"])
            previous = result.previous and (result.previous.score, result.previous.rank)
            assert (previous, result.replayed) == (held and (held.score, held.rank), False)
            assert bool(result.attempt) == model.history
        if key:
            self.sent = Sent(key, items, backfill, outcomes, results, self.clock())
        return results

    def check_results(self, items, outcomes, results):
        rankings = {}

        def standing(player, *ranking):
            if ranking not in rankings:
                rankings[ranking] = {row.player: row for row in self.model.ranking(*ranking)}
            return rankings[ranking].get(player)

        for item, reached, result in zip(items, outcomes, results, strict=True):
            player, first = item["player"], next(iter(reached))
            assert result.outcome == reached[first]
            if result.outcome == "pending":
                assert (result.entry, result.rankings) == (None, [])
                continue
            assert as_row(result.entry) == standing(player, first, None)
            placings = []
            for period, outcome in reached.items():
                if row := standing(player, period, None):
                    held = row.segments or {}
                    names = [name for name in (*self.segments, "league") if name in held]
                    for segment in [None, *((name, held[name]) for name in names)]:
                        rank = standing(player, period, segment).rank
                        placings.append(
                            (*where(period, segment).values(), outcome, row.score, rank)
                        )
            got = [(p.period, p.segment, p.outcome, p.score, p.rank) for p in result.rankings]
            assert got == placings

    @rule(drawn=items, condition=conditions, backfill=st.booleans())
    def submit(self, drawn, condition, backfill):
        self.send([self.item(drawn, condition)], backfill)

    @rule(player=players, drawn=st.lists(items, min_size=2, max_size=4), backfill=st.booleans())
    def one_player_submits_repeatedly(self, player, drawn, backfill):
        for each in drawn:
            self.send([self.item(each | {"player": player})], backfill)

    @rule(player=players, times=st.permutations([3, 1, 2, None]), first=scores, second=scores)
    def scores_arrive_out_of_order(self, player, times, first, second):
        self.send([self.item({"player": player, "score": first, "at": 0})])
        for seconds, score in zip(times, (first, first, second, second), strict=True):
            dated = {"at": seconds} if seconds else {}
            self.send([self.item({"player": player, "score": score, **dated})])

    @rule(drawn=st.lists(st.tuples(items, conditions), min_size=1, max_size=5), keyed=st.booleans())
    def submit_a_list(self, drawn, keyed):
        if "conditional-list" in self.refuses and len({item["player"] for item, _ in drawn}) > 1:
            drawn = [(item, None) for item, _ in drawn]
        self.send(
            [self.item(*each) for each in drawn], key=f"k{next(self.keys)}" if keyed else None
        )

    @rule(chance=st.integers(0, 1000), spread=st.sampled_from([1, 5, 1000]))
    def crowd_scores(self, chance, spread):
        """Many keys move at once, which is what makes blocks split and merge."""
        random = Random(chance)
        crowd = [f"p{n}" for n in range(self.run.crowd)] + PLAYERS[:4]
        drawn = [
            {
                "player": player,
                "score": [random.randint(-spread, spread) for _ in range(3)],
                "segments": {"land": random.choice(VALUES)},
                **random.choice([{}, {"at": 0}]),
            }
            for player in random.sample(crowd, len(crowd))
            if player not in self.model.banned
        ]
        self.send(list(map(self.item, drawn)))

    @precondition(lambda self: self.sent)
    @rule()
    def retry(self):
        key, items, backfill, outcomes, first, when = self.sent
        if self.clock() >= when + timedelta(hours=24):
            self.send(items, backfill, key)
            return
        sendable = list(map(self.sendable, items))
        results = self.board.submit_many(sendable, backfill=backfill, idempotency_key=key)
        self.check_results(items, outcomes, results)
        replayed = [(it.replayed, it.previous, it.attempt) for it in results]
        assert replayed == [(True, it.previous, it.attempt) for it in first]

    # Members and moderation

    @rule(player=players, name=names, drawn=patches)
    def join(self, player, name, drawn):
        patch = self.patch(drawn)
        self.both(
            lambda: self.model.join(player, name, patch),
            lambda: self.board.join(player, name=name, segments=patch),
        )

    @rule(player=players, drawn=patches, score=st.none() | scores, period=st.none() | periods)
    def edit(self, player, drawn, score, period):
        model, patch, score = self.model, self.patch(drawn), score and self.score(score)
        named, arguments = self.period(period)
        answers = self.both(
            lambda: model.edit(player, "Edited", patch, score, named),
            lambda: self.board.edit(
                player,
                name="Edited",
                segments=patch,
                score=score and model.shown(score),
                **arguments,
            ),
        )
        if answers:
            assert as_row(answers[1]) == row_of(model.ranking(named or model.current()[0]), player)

    @rule(player=players, period=st.none() | periods)
    def remove(self, player, period):
        named, arguments = self.period(period)
        assert self.board.remove(player, **arguments) == self.model.remove(player, named)

    @rule(start=st.integers(0, 15))
    def neighbours_leave(self, start):
        for row in self.model.ranking(self.model.current()[0])[start : start + 12]:
            self.remove(row.player, None)

    @rule(player=players)
    def ban(self, player):
        assert self.board.ban(player) == self.model.set_ban(player, True)

    @precondition(lambda self: self.model.banned)
    @rule(data=st.data())
    def unban(self, data):
        player = data.draw(st.sampled_from(sorted(self.model.banned)))
        assert self.board.unban(player) == self.model.set_ban(player, False)

    @rule(player=players)
    def erase(self, player):
        assert self.boards.erase(player) == self.model.erase(player)

    # Time

    @rule(seconds=st.sampled_from(WAITS))
    def wait(self, seconds):
        self.clock.advance(seconds=seconds)

    @precondition(lambda self: self.model.kinds != ["all-time"])
    @rule(just_before=st.booleans(), with_grace=st.booleans())
    def wait_for_a_reset(self, just_before, with_grace):
        reset = min(period.end for period in self.model.current() if period.end)
        self.clock.set(reset + with_grace * self.model.grace - just_before * TICK)
        self.send([{"player": "late", "score": self.score([1, 1, 1]), "at": reset - TICK}])

    @rule(
        grace=st.sampled_from([0, 60, 90_000]),
        retain=st.sampled_from([None, 0, 1, 3]),
        close=st.sampled_from([False, False, True]),
    )
    def change_settings(self, grace, retain, close):
        self.model.note_what_is_gone()
        self.board.update(grace=grace, retain=retain, closes_at=None)
        self.model.grace = timedelta(seconds=grace)
        self.model.retain, self.model.closed = retain, None
        if close:
            self.model.note_what_is_gone()
            self.board.close()
            self.model.closed = self.clock()

    @precondition(lambda self: self.model.closed)
    @rule()
    def reopen(self):
        self.model.note_what_is_gone()
        self.board.update(closes_at=None)
        self.model.closed = None

    # After every step

    @invariant()
    def agrees_with_the_reference(self):
        rankings = self.check_rankings()
        if next(self.steps) % self.steps_between_reads:
            return
        self.check_reads(rankings)
        self.check_soundness(rankings)

    def check_rankings(self):
        """Returns the overall ranking of each period that is kept."""
        board, model = self.board, self.model
        for period in model.data.entries:
            if not model.kept(period):
                self.check_gone(period, period=period.id)
        model.expire()
        rankings = {p: model.ranking(p) for p in [*model.current(), *model.data.entries]}
        for period, rows in rankings.items():
            top = board.top(1000, period=period.id)
            assert (as_rows(top), top.final) == (rows, model.final(period))
        return rankings

    def check_reads(self, rankings):
        board, model, random = self.board, self.model, self.random
        segments = [None, *((name, value) for name in self.segments for value in VALUES if value)]
        period = random.choice([period for period, rows in rankings.items() if rows] or [*rankings])
        Agreement(board, model, period, random.choice(segments), random, PLAYERS).check()
        assert list(board.bans()) == sorted(model.banned, key=str.encode)

        listed = {info.id: info for info in board.periods()}
        for period, rows in rankings.items():
            if rows and (period.start is None or period.end <= model.period(period.kind).end):
                info = listed[period.id]
                assert (info.id, info.kind, info.starts_at, info.ends_at) == period
                assert (info.current, info.final) == (
                    period in model.current(),
                    model.final(period),
                )

    def check_soundness(self, rankings):
        report = self.boards.check("b")
        assert (report.problems, report.entries) == ([], sum(map(len, rankings.values())))
