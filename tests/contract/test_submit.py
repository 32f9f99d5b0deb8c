"""What a submission stores, and what its reply says."""

from datetime import timedelta
from decimal import Decimal

import pytest

from rankboard import (
    InvalidInput,
    InvalidScore,
    Placing,
    Previous,
    ScoreConflict,
    Submission,
)
from tests.support.checks import fill, players, ranks, refused, scores, unchanged
from tests.support.clock import instant
from tests.support.stores import dense, sized

LOWEST, HIGHEST = -(2**63), 2**63 - 1


@pytest.mark.parametrize("history", [False, True])
def test_without_ranks_the_same_is_stored_and_only_the_outcome_is_told(boards, history):
    settings = {"periods": ["all-time", "daily"], "segments": ["c"], "history": history}
    items = [
        Submission(who, n, segments={"c": "x"}) for who, n in zip("abaa", (5, 7, 9, 1), strict=True)
    ]
    full, bare = boards.create("full", **settings), boards.create("bare", **settings)
    told = full.submit_many(items)
    for replayed in (False, True):
        results = bare.submit_many(items, idempotency_key="k", ranks=False)
        assert [it.outcome for it in results] == [it.outcome for it in told]
        assert {(it.entry, it.previous, *it.rankings, it.replayed) for it in results} == {
            (None, None, replayed)
        }
        assert {it.attempt is not None for it in results} == {history}
    assert bare.submit_many(items, idempotency_key="k")[0].entry.rank == 1
    for where in ({}, {"period": "daily", "segment": "c:x"}):
        assert scores(bare.top(**where)) == scores(full.top(**where)) == [("a", 9), ("b", 7)]
    assert bare.submit("b", 8, ranks=False).outcome == "changed"


def test_the_reply_says_what_was_stored_and_what_was_held(boards):
    board = boards.create("b")
    first = fill(board, ana=10, bo=20)[0]
    assert (first.outcome, first.previous, first.replayed) == ("added", None, False)
    better = board.submit("ana", 30)
    assert (better.outcome, better.previous) == ("changed", Previous(score=10, rank=2))
    assert better.entry == board.entry("ana")
    assert better.rankings == [Placing("all-time", None, "changed", 30, 1)]
    worse = board.submit("ana", 5)
    assert (worse.outcome, worse.entry, worse.previous.score) == ("unchanged", better.entry, 30)


@pytest.mark.parametrize("same", [5, 4])
def test_a_score_that_is_no_better_leaves_the_time_and_metadata(boards, clock, same):
    board = boards.create("b")
    held = board.submit("ana", 5, metadata={"run": 1}).entry
    clock.advance(hours=1)
    for at in (None, clock()):
        result = board.submit("ana", same, at=at, metadata={"run": 2})
        assert (result.outcome, result.entry) == ("unchanged", held)


def test_an_earlier_date_wins_a_tie_and_then_the_ids_bytes(boards):
    board = boards.create("b")
    for player in ("\U0001f600", "b", "\uff5e", "ab", "a", "B"):
        board.submit(player, 1, at="2025-03-05T11:00:00Z")
    board.submit("z", 1, at="2025-03-05T19:59:59.999999+09:00")
    board.submit("old", 1, at="1901-02-03T04:05:06.000007Z")
    assert players(board.top()) == ["old", "z", "B", "a", "ab", "b", "\uff5e", "\U0001f600"]
    assert board.entry("old").at == instant("1901-02-03T04:05:06.000007Z")
    assert board.entry("z").at.utcoffset() == timedelta(0)


@pytest.mark.needs("arrival")
def test_arrival_decides_even_when_the_clock_goes_back(boards, connect, clock):
    board = boards.create("b")
    board.submit("zed", 1)
    clock.advance(minutes=-10)
    connect().get("b").submit("mia", 1)
    board.submit_many([Submission("cy", 1), Submission("abe", 1)])
    assert players(board.top()) == ["zed", "mia", "cy", "abe"]


def test_an_undated_score_is_never_stale(boards):
    board = boards.create("b", keep="latest")
    board.submit("ana", 1, at="2025-03-05T12:04:00Z")
    assert board.submit("ana", 2).outcome == "changed"
    assert board.submit("ana", 3, at="2025-03-05T12:03:00Z").outcome == "stale"
    assert board.submit("ana", 4, at="2025-03-05T12:04:00Z").outcome == "changed"


def test_a_stale_score_only_counts_as_an_attempt(boards):
    board = boards.create("b", keep="latest", segments=["country"])
    board.submit("ana", 1)
    late = board.submit("ana", 2, at="2025-03-01T00:00:00Z", name="Ana", segments={"country": "NO"})
    assert (late.outcome, late.entry.score, late.entry.name) == ("stale", 1, None)
    assert (players(board.top(segment="country:NO")), board.view().attempts) == ([], 2)


def test_a_dated_sum_is_reached_with_its_latest_part(boards):
    board = boards.create("b", keep="sum")
    board.submit("ana", 1, at="2025-03-05T11:00:00Z")
    entry = board.submit("ana", 2, at="2025-03-05T09:00:00Z").entry
    assert (entry.score, entry.at) == (3, instant("2025-03-05T11:00:00Z"))


@pytest.mark.parametrize("order", ["desc", "asc"])
def test_sums_are_exact_across_all_64_bits(boards, store, order):
    board = boards.create("b", keep="sum", order=order, columns=["a", "b"])
    total = 0
    for part in (2**32 - 1, 1, -1, -(2**32), 2**53, 2, LOWEST, -(2**53) - 1, HIGHEST, HIGHEST, 1):
        total += part
        assert board.submit("ana", [1, part]).entry.score[1] == total
    board.submit("bo", [0, LOWEST])
    with unchanged(store):
        for player, part in (("ana", 1), ("ana", HIGHEST), ("bo", -1), ("bo", LOWEST)):
            with refused(InvalidScore, "score"):
                board.submit(player, [1, part])


def test_an_overflow_in_one_period_refuses_them_all(boards, store, clock):
    board = boards.create("b", keep="sum", periods=["daily", "all-time"])
    board.submit("ana", HIGHEST)
    clock.advance(days=1)
    with unchanged(store), refused(InvalidScore, "items[1].score"):
        board.submit_many([Submission("bo", 1), Submission("ana", 1, name="Ana")])


def test_scores_come_back_as_int_or_decimal(boards):
    whole, cents = boards.create("whole"), boards.create("cents", decimals=2)
    for given in (7.0, "7", Decimal("7.00"), "7e0"):
        assert repr(whole.submit("ana", given).entry.score) == "7"
    for given, kept in ((7, "7.00"), ("0.125", "0.12"), (0.135, "0.14"), (2.675, "2.68")):
        assert repr(cents.submit(kept, given).entry.score) == f"Decimal('{kept}')"


def test_a_time_board_reads_clock_times(boards):
    board = boards.create("b", format="time", decimals=2, order="asc", min_score="1:00")
    fill(board, ana="1:02:03.45", bo=3723.44)
    assert scores(board.top()) == [("bo", Decimal("3723.44")), ("ana", Decimal("3723.45"))]
    assert players(board.between("1:02:03.45", "2:00:00")) == ["ana"]
    with refused(InvalidScore, "score", "min_score"):
        board.submit("cy", "0:59.99")


def test_bounds_hold_for_one_submission_and_not_for_a_total(boards):
    board = boards.create("b", keep="sum", min_score=-1, max_score=10)
    assert [board.submit("ana", part).entry.score for part in (10, 10, -1)] == [10, 20, 19]
    for part in (11, -2):
        with refused(InvalidScore, "score"):
            board.submit("ana", part)


def test_columns_compare_left_to_right_each_in_its_own_direction(boards):
    columns = ["solved", {"name": "penalty", "order": "asc", "decimals": 1}]
    board = boards.create("b", columns=columns, ties="competition")
    fill(board, ana=[3, 50.5], bo=[3, 50.4], cy=[4, 999], di=[3, 50.5], ed=[2, 0])
    assert ranks(board.top()) == [("cy", 1), ("bo", 2), ("ana", 3), ("di", 3), ("ed", 5)]
    assert board.entry("bo").score == [3, Decimal("50.4")]


def test_an_integer_id_is_its_digits_and_other_ids_are_compared_exactly(boards):
    board = boards.create("b", keep="sum")
    for player in (5512, "5512", "05512", " 5512", "\u00e9", "e\u0301"):
        board.submit(player, 1)
    assert (board.entry(5512).player, board.entry("5512").score) == ("5512", 2)
    assert board.top().total == 5


def test_a_name_follows_any_submission_and_metadata_the_kept_score(boards):
    board = boards.create("b")
    metadata = {"big": 2**70, "ratio": 0.1, "none": None, "list": [], "map": {}, "text": '\0"ø'}
    board.submit("ana", 5, name="Ana", metadata=metadata)
    assert board.submit("ana", 4).entry.name == "Ana"
    board.submit("ana", 3, name="A\0'\"<b>\n", metadata={"run": 3})
    assert (board.top()[0].name, board.top()[0].metadata) == ("A\0'\"<b>\n", metadata)
    assert board.submit("ana", 6).entry.metadata is board.entry("ana").metadata is None


@pytest.mark.needs("conditional-list")
def test_a_list_applies_in_order_and_replies_as_of_its_end(boards):
    board = boards.create("b", keep="sum")
    board.submit("ana", 1)
    results = board.submit_many(
        iter([Submission("ana", 2), Submission("bo", 9), Submission("ana", 3, if_score=3)])
    )
    assert [(r.outcome, r.entry.score, r.entry.rank, r.previous) for r in results] == [
        ("changed", 6, 2, Previous(1, 1)),
        ("added", 9, 1, None),
        ("changed", 6, 2, Previous(1, 1)),
    ]


def test_an_empty_list_does_nothing(boards):
    board = boards.create("b")
    assert board.submit_many([]) == board.submit_many([], idempotency_key="k") == []
    assert board.view().attempts == 0


def test_a_list_is_capped_by_items_and_by_rankings(boards, store):
    plain = boards.create("plain")
    most = sized(store, 500, 20)
    assert plain.submit_many(Submission(n, n) for n in range(most))[0].entry.rank == most
    periods, segments = ["daily", "weekly", "monthly", "all-time"], dict.fromkeys("abcd", "x")
    wide = boards.create("wide", periods=periods, segments=list(segments), ties=dense(store))
    items = [Submission(n, n, segments=segments) for n in range(101)]
    with refused(InvalidInput, "items", "at most 100"):
        wide.submit_many(items)
    assert [p.rank for p in wide.submit_many(items[:100])[0].rankings] == [100] * 20


def test_if_score_is_held_against_the_whole_score_or_none(boards, store):
    board = boards.create("b", keep="latest", columns=["a", "b"])
    with unchanged(store), refused(ScoreConflict, "if_score"):
        board.submit("ana", [1, 2], if_score=[0, 0])
    board.submit("ana", [0, 0], if_score=None)
    for wrong in (None, [0, 1]):
        with unchanged(store), refused(ScoreConflict, "if_score"):
            board.submit("ana", [1, 2], if_score=wrong, name="Not stored")
    assert board.submit("ana", [1, 2], if_score=[0, 0]).entry.score == [1, 2]


@pytest.mark.parametrize(("keep", "again"), [("latest", 1500), ("sum", 0)])
def test_the_newest_metadata_is_kept_though_the_score_is_unchanged(boards, clock, keep, again):
    board = boards.create("b", keep=keep, history=True)
    first = board.submit("ana", 1500, metadata={"games": 1}).entry
    board.submit("bo", 1500)
    clock.advance(hours=1)
    second = board.submit("ana", again, metadata={"games": 2})
    assert (second.outcome, second.entry.rank, second.entry.at) == ("unchanged", 1, first.at)
    assert second.entry.metadata == board.entry("ana").metadata == {"games": 2}
    board.void(second.attempt)
    assert board.entry("ana") == first


def test_what_is_exactly_at_a_limit_is_taken(boards):
    board = boards.create("b", periods=["daily", "all-time"], segments=["country"])
    board.submit("ana", 1)
    player, name, metadata = "ø" * 128, "n" * 512, {"a": "x" * 4088}
    segments = {"country": "ø" * 32}
    board.submit(
        player,
        2**63 - 1,
        at="2025-03-05T12:05:00Z",
        name=name,
        metadata=metadata,
        segments=segments,
        idempotency_key="k" * 256,
    )
    entry = board.top(1000, segment="country:" + segments["country"])[0]
    assert (entry.player, entry.name, entry.metadata) == (player, name, metadata)
    assert players(board.among([*range(999), "ana"])) == ["ana"]
    assert board.page(10**12, size=1000).entries == []
    assert board.top(ago=10_000).total == 0
