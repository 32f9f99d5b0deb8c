"""Faults that people who run leaderboards have met, each with its right answer."""

import time
from decimal import Decimal

import pytest

from rankboard import (
    BoardClosed,
    IdempotencyConflict,
    InvalidInput,
    InvalidScore,
    OutcomeUnknown,
    PeriodNotFound,
    ScoreConflict,
)
from rankboard.boards.core.session import new_record
from rankboard.stores import store_for
from tests.support.checks import (
    fill,
    mentions,
    players,
    ranks,
    refused,
    scores,
    tidy_fully,
    unchanged,
)
from tests.support.clock import JumpingClock
from tests.support.faces import ALL_FACES


def test_equal_scores_rank_by_arrival_on_a_frozen_clock(boards):
    board = boards.create("b")
    fill(board, mia=50, zed=50, abe=50)
    assert ranks(board.top()) == [("mia", 1), ("zed", 2), ("abe", 3)]


def test_repeating_a_score_does_not_lose_the_place(boards):
    board = boards.create("b")
    fill(board, ana=900, bo=900)
    assert board.submit("ana", 900).outcome == "unchanged"
    assert ranks(board.top()) == [("ana", 1), ("bo", 2)]


def test_a_worse_score_leaves_no_second_entry(boards):
    board = boards.create("b")
    fill(board, ana=80, bo=50)
    board.submit("ana", 60)
    assert board.entry("bo").rank == 2
    assert board.top().total == 2


def test_best_is_the_lowest_where_low_wins(boards):
    board = boards.create("b", order="asc")
    for score in (62, 55, 70):
        board.submit("ana", score)
    board.submit("bo", 58)
    assert [(e.player, e.rank, e.score) for e in board.top()] == [("ana", 1, 55), ("bo", 2, 58)]


def test_page_lookup_and_reply_agree_on_competition_ranks(boards):
    board = boards.create("b", order="asc", ties="competition")
    replies = fill(board, ana=31, bo=44, cy=44, di=44, ed=58)
    expected = [("ana", 1), ("bo", 2), ("cy", 2), ("di", 2), ("ed", 5)]
    assert ranks(board.page()) == expected
    assert ranks(board.entry(player) for player, _ in expected) == expected
    assert ranks(reply.entry for reply in replies) == expected


@pytest.mark.needs("dense")
def test_dense_ranks_hold_for_zero_and_negative_scores(boards):
    board = boards.create("b", ties="dense")
    board.submit_many([{"player": "ana", "score": 0}, {"player": "bo", "score": 0}])
    fill(board, cy=-3, di=-20, ed=4)
    assert ranks(board.top()) == [("ed", 1), ("ana", 2), ("bo", 2), ("cy", 3), ("di", 4)]
    board.remove("ed")
    assert ranks(board.top()) == [("ana", 1), ("bo", 1), ("cy", 2), ("di", 3)]


def test_best_never_mixes_the_columns_of_two_runs(boards):
    board = boards.create("b", columns=[{"name": "points"}, {"name": "stars"}])
    board.submit("ana", [100, 1], metadata={"run": 1})
    board.submit("ana", [90, 9], metadata={"run": 2})
    entry = board.entry("ana")
    assert (entry.score, entry.metadata) == ([100, 1], {"run": 1})


def test_scores_beyond_a_double_stay_exact(boards):
    board = boards.create("b")
    fill(board, ana=9007199254740992, bo=9007199254740993)
    assert scores(board.top()) == [("bo", 9007199254740993), ("ana", 9007199254740992)]
    assert ranks(board.top()) == [("bo", 1), ("ana", 2)]


def test_a_sum_that_would_overflow_is_refused(boards, store):
    board = boards.create("b", keep="sum")
    board.submit("ana", 9223372036854775807)
    with unchanged(store), refused(InvalidScore, "score"):
        board.submit("ana", 1)
    assert board.entry("ana").score == 9223372036854775807


def test_decimal_sums_do_not_drift(boards):
    board = boards.create("b", keep="sum", decimals=1)
    fill(board, ana=0.3, bo=0.1)
    board.submit("bo", 0.2)
    assert scores(board.top()) == [("ana", Decimal("0.3")), ("bo", Decimal("0.3"))]


def test_what_is_not_a_whole_number_is_refused(boards):
    board = boards.create("b")
    fill(board, ana=5, cy=9)
    for player, score in (("bo", float("nan")), ("di", float("inf")), ("ed", True)):
        with refused(InvalidScore, "score"):
            board.submit(player, score)
    with refused(InvalidScore, "score", "decimals"):
        board.submit("flo", 1.5)
    assert board.top().total == 2


def test_a_stranger_is_unranked_alone_and_among_friends(boards):
    board = boards.create("b", ties="competition")
    board.submit("ana", 10)
    assert board.entry("ghost") is None
    assert board.standing("ghost") is None
    assert board.around("ghost") is None
    friends = board.among(["ghost", "ana"])
    assert (ranks(friends), friends.unranked) == ([("ana", 1)], ["ghost"])


def test_impossible_pages_are_refused_and_one_past_the_end_is_empty(boards):
    board = boards.create("b")
    fill(board, ana=2, bo=1)
    for number in (0, -1):
        with refused(InvalidInput, "page"):
            board.page(number)
    with refused(InvalidInput, "size"):
        board.page(1, size=0)
    beyond = board.page(2)
    assert (beyond.entries, beyond.next, beyond.total) == ([], None, 2)


def test_around_is_cut_short_at_either_end_unless_filled(boards):
    board = boards.create("b")
    fill(board, p1=60, p2=50, p3=40, p4=30, p5=20, p6=10)

    def window(player, **options):
        return [entry.rank for entry in board.around(player, 2, **options).around]

    assert window("p1") == [1, 2, 3]
    assert window("p2") == [1, 2, 3, 4]
    assert window("p6") == [4, 5, 6]
    assert window("p1", fill=True) == window("p2", fill=True) == [1, 2, 3, 4, 5]
    assert window("p6", fill=True) == [2, 3, 4, 5, 6]


def test_a_cursor_repeats_no_one_after_an_insert_above_it(boards):
    board = boards.create("b", keep="latest")
    fill(board, ana=50, bo=40, cy=30, di=20)
    first = board.page(size=2)
    board.submit("ed", 60)
    assert ranks(board.page(size=2, cursor=first.next)) == [("cy", 4), ("di", 5)]


def test_an_unchanged_latest_score_still_makes_older_ones_stale(boards, clock):
    board = boards.create("b", keep="latest")
    clock.set("2025-03-05T10:00:00Z")
    board.submit("ana", 1500, at="2025-03-05T10:00:00Z")
    clock.set("2025-03-05T10:20:00Z")
    board.submit("ana", 1500, at="2025-03-05T10:20:00Z")
    assert board.submit("ana", 1480, at="2025-03-05T10:10:00Z").outcome == "stale"
    assert board.entry("ana").score == 1500


def test_a_retried_increment_counts_once(boards):
    board = boards.create("b", keep="sum")
    replies = [board.submit("ana", 25, idempotency_key=key) for key in ("k1", "k1", "k2")]
    assert [reply.replayed for reply in replies] == [False, True, False]
    with refused(IdempotencyConflict, "idempotency_key"):
        board.submit("ana", 30, idempotency_key="k1")
    assert board.entry("ana").score == 50


def test_an_increment_whose_reply_was_lost_counts_once(boards, store, monkeypatch):
    board = boards.create("b", keep="sum")
    unopened = store_for(store.url, None, blocking=True)
    kind = type(unopened.board(new_record("b", board.settings)))
    write = kind.submit

    async def write_and_lose_the_reply(*arguments):
        await write(*arguments)
        raise OutcomeUnknown("the reply was lost")

    with monkeypatch.context() as patch:
        patch.setattr(kind, "submit", write_and_lose_the_reply)
        with refused(OutcomeUnknown):
            board.submit("ana", 25, idempotency_key="k1")
    assert board.submit("ana", 25, idempotency_key="k1").replayed
    board.submit("ana", 25, idempotency_key="k2")
    with refused(IdempotencyConflict, "idempotency_key"):
        board.submit("ana", 30, idempotency_key="k1")
    assert board.entry("ana").score == 50


def test_one_bad_item_refuses_the_whole_list(boards, store):
    board = boards.create("b", max_score=600)
    with unchanged(store), refused(InvalidScore, "items[1].score", "max_score"):
        board.submit_many([{"player": "ana", "score": 540}, {"player": "bo", "score": 601}])
    assert board.entry("ana") is None


def test_awkward_ids_are_all_different_players(boards):
    board = boards.create("b")
    ids = ["a/b", "a%2Fb", "x#1", "q?", "{t}", "007", "7", "Ana", "ana", "a/", "a//b", "../.."]
    for number, player in enumerate(ids):
        board.submit(player, -number)
    assert players(board.top(20)) == ids
    for left, player in zip(range(11, -1, -1), ids, strict=True):
        assert board.entry(player).player == player
        assert board.remove(player)
        assert board.top().total == left
    for player in (".", ".."):
        with refused(InvalidInput, "player"):
            board.submit(player, 1)


def test_a_banned_player_leaves_no_gap_in_any_read(boards):
    board = boards.create("b")
    fill(board, cheat=999, ana=80, bo=70)
    board.ban("cheat")
    honest = [("ana", 1), ("bo", 2)]
    page, near, view = board.page(size=2), board.around("ana"), board.view(player="bo")
    friends, scoring = board.among(["cheat", "ana", "bo"]), board.between(0, 1000)
    for entries in (page, board.top(2), near.around, view.top, view.around, friends, scoring):
        assert ranks(entries) == honest
    histogram, newcomer, best = board.distribution(), board.rank_of(500), board.score_at(100)
    for reading in (page, near, view, friends, scoring, histogram, newcomer, best):
        assert reading.total == 2
    assert (page.next, scoring.count, view.members, newcomer.rank) == (None, 2, 2, 1)
    assert best.score == histogram.buckets[-1].high == 80
    assert board.entry("cheat") is None


def test_a_month_ends_in_the_boards_zone_and_not_the_hosts(boards, clock, host_zone):
    host_zone("Asia/Tokyo")
    clock.set("2025-03-31T20:00:00Z")
    assert time.localtime(clock().timestamp()).tm_mon == 4
    board = boards.create("b", periods=["monthly"])
    assert board.submit("ana", 10, at=clock()).rankings[0].period == "2025-03"
    assert not board.top().final
    clock.set("2025-04-01T00:00:00Z")
    april, march = board.top(), board.top(period="2025-03")
    assert (april.period, april.entries, april.final) == ("2025-04", [], False)
    assert (scores(march), march.final) == ([("ana", 10)], True)


def test_the_day_that_clocks_go_forward_ends_at_local_midnight(boards, clock):
    board = boards.create("b", periods=["daily"], timezone="America/New_York")
    for player, at in (("ana", "2025-03-10T03:59:59Z"), ("bo", "2025-03-10T04:00:00Z")):
        clock.set(at)
        board.submit(player, 1, at=at)
    assert players(board.top(period="2025-03-09")) == ["ana"]
    assert players(board.top(period="2025-03-10")) == ["bo"]


def test_an_expired_day_leaves_nothing_and_all_time_keeps_the_name(boards, store, clock):
    board = boards.create("b", periods=["daily", "all-time"], retain=1)
    board.submit("ana", 7, name="Ana")
    assert mentions(store, "2025-03-05")
    records = len(store.contents())
    clock.advance(days=1)
    tidy_fully(boards)
    assert scores(board.top(period="2025-03-05")) == [("ana", 7)]
    clock.advance(days=1)
    tidy_fully(boards)
    entry = board.entry("ana", period="all-time")
    assert (entry.score, entry.name) == (7, "Ana")
    with refused(PeriodNotFound, "period"):
        board.top(period="2025-03-05")
    assert not mentions(store, "2025-03-05")
    assert len(store.contents()) < records


def test_a_write_that_straddles_the_close_is_present_or_refused(store, face):
    clock, accepted = JumpingClock(), set()
    with ALL_FACES[face](store.url, clock=clock) as boards:
        # Noon comes at each point of the call in turn.
        for readings in range(8):
            clock.set("2025-03-05T11:59:59.999Z")
            board = boards.create(f"b{readings}", closes_at="2025-03-05T12:00:00Z")
            clock.jump("2025-03-05T12:00:00.001Z", after_readings=readings)
            try:
                entries = [board.submit("ana", 1).entry]
            except BoardClosed:
                entries = []
            clock.land()
            page = board.top()
            assert (page.entries, page.final) == (entries, True)
            assert all(entry.at < board.settings.closes_at for entry in entries)
            accepted.add(bool(entries))
    assert accepted == {True, False}


@pytest.mark.parametrize("bo_held", [1490, None])
@pytest.mark.needs("conditional-list")
def test_a_failed_condition_refuses_the_whole_list(boards, store, bo_held):
    board = boards.create("b", keep="latest")
    fill(board, ana=1500, bo=1500)
    game = [
        {"player": "ana", "score": 1516, "if_score": 1500},
        {"player": "bo", "score": 1484, "if_score": bo_held},
    ]
    with unchanged(store), refused(ScoreConflict, "items[1].if_score"):
        board.submit_many(game)
    assert scores(board.top()) == [("ana", 1500), ("bo", 1500)]
