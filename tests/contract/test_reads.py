"""Pages, cursors, ranges, histograms, friends and views."""

from decimal import Decimal

import pytest

from rankboard import Bucket, Forbidden, InvalidCursor, InvalidInput, PeriodNotFound
from rankboard.model.input import cursors
from tests.support.checks import (
    fill,
    fill_many,
    pages,
    players,
    ranks,
    refused,
    scores,
    unchanged,
)
from tests.support.stores import NEEDS_DENSE, TIES, dense

LOWEST, HIGHEST = -(2**63), 2**63 - 1
TIED = {"ana": 50, "bo": 40, "cy": 40, "di": 40, "ed": 10}


def test_an_empty_board_answers_every_read(boards, store):
    board = boards.create("b", ties=dense(store))
    with unchanged(store):
        assert list(board.top()) == list(board.between(1, 2)) == list(board.among([])) == []
        assert (board.rank_of(5).rank, board.rank_of(5).percentile) == (1, 0)
        assert (board.score_at(50).score, board.distribution().buckets) == (None, [])
        assert board.view(player="ana").around == []


def test_a_page_says_where_it_is_from_and_is_a_sequence(boards):
    board = boards.create("b")
    fill_many(board, [(n, -n) for n in range(1, 161)])
    page = board.page(3)
    assert [(e.rank, e.position) for e in page] == [(n, n - 1) for n in range(101, 151)]
    assert (page.board, page.period, page.total) == ("b", "all-time", 160)
    assert (page.final, page.exact) == (False, True)
    assert (len(page), page[-1].player, page[:2]) == (50, "150", page.entries[:2])
    assert board.page(cursor=page.next) == board.page(4)
    assert len(board.top()) == 10


@pytest.mark.parametrize(
    ("ties", "expected"),
    [
        ("ordinal", [1, 2, 3, 4, 5]),
        ("competition", [1, 2, 2, 2, 5]),
        pytest.param("dense", [1, 2, 2, 2, 3], marks=NEEDS_DENSE),
    ],
)
def test_a_tie_is_ranked_over_the_whole_ranking_wherever_a_page_cuts_it(boards, ties, expected):
    board = boards.create("b", ties=ties)
    fill(board, **TIED)
    for size in (1, 2, 3):
        assert [e.rank for page in pages(board.page, size=size) for e in page] == expected
    assert [e.rank for e in board.around("ed", 2).around] == expected[2:]
    assert [e.rank for e in board.between(10, 40, page=2, size=2)] == expected[3:]


def test_a_percentile_counts_those_strictly_worse(boards):
    board = boards.create("b")
    fill(board, **TIED)
    standings = [board.standing(player) for player in TIED]
    assert [s.percentile for s in standings] == [80, 20, 20, 20, 0]
    assert [s.position_from_bottom for s in standings] == [4, 3, 2, 1, 0]


def test_the_last_full_page_has_no_cursor(boards):
    board = boards.create("b")
    fill(board, a=4, b=3, c=2, d=1)
    assert [players(page) for page in pages(board.page, size=2)] == [["a", "b"], ["c", "d"]]


@pytest.mark.parametrize("change", ["remove", "ban", "climb"])
def test_a_cursor_outlasts_the_entry_that_it_stopped_at(boards, connect, change):
    board = boards.create("b")
    fill(board, **TIED)
    cursor = board.page(size=2).next
    if change == "climb":
        board.submit("bo", 99)
    else:
        getattr(board, change)("bo")
    assert players(connect().get("b").page(cursor=cursor)) == ["cy", "di", "ed"]


def test_a_cursor_stays_in_its_ranking_across_a_reset(boards, clock):
    board = boards.create("b", periods=["daily"], segments=["country"], retain=1)
    for player, country in zip(TIED, ["NO", "NO", "SE", "NO", "SE"], strict=True):
        board.submit(player, TIED[player], segments={"country": country})
    cursor = board.page(size=1, segment="country:NO").next
    clock.advance(days=1)
    for where in ({}, {"period": "daily", "segment": "country:NO"}, {"period": "2025-03-05"}):
        page = board.page(cursor=cursor, **where)
        assert (page.period, ranks(page)) == ("2025-03-05", [("bo", 2), ("di", 3)])
    clock.advance(days=1)
    with refused(PeriodNotFound, "period"):
        board.page(cursor=cursor)


def test_a_cursor_is_refused_anywhere_else(boards):
    board, other = (boards.create(n, periods=["daily", "weekly"], segments=["c"]) for n in "ab")
    fill(board, **TIED)
    cursor = board.page(size=2).next
    for read, options in (
        (other.page, {}),
        (board.bans, {}),
        (boards.list, {}),
        (board.page, {"period": "weekly"}),
        (board.page, {"period": "2025-03-04"}),
        (board.page, {"segment": "c:NO"}),
    ):
        with refused(InvalidCursor, "cursor"):
            read(cursor=cursor, **options)
    with refused(InvalidInput, "cursor"):
        board.page(2, cursor=cursor)
    boards.delete("a")
    fill(boards.create("a", periods=["daily", "weekly"], segments=["c"]), **TIED)
    with refused(InvalidCursor, "cursor"):
        board.page(cursor=cursor)


@pytest.mark.parametrize("order", ["desc", "asc"])
def test_a_range_includes_both_ends_and_may_leave_either_open(boards, order):
    board = boards.create("b", order=order)
    held = [LOWEST, -1, 0, 255, 256, HIGHEST]
    fill_many(board, enumerate(held))

    def between(low=None, high=None):
        page = board.between(low, high)
        found = [entry.score for entry in page]
        assert (page.count, page.total) == (len(found), 6)
        return found[::-1] if order == "desc" else found

    assert between() == between(LOWEST, HIGHEST) == between("-1e99", 10**30) == held
    assert between(-1, 255) == between(-1.5, "255.9") == [-1, 0, 255]
    assert between(high=-1) == [LOWEST, -1]
    assert between(HIGHEST) == [HIGHEST]
    assert between(0, 0) == [0]
    assert between(1, 254) == between(0.1, 0.9) == between(2**63) == between(high=-(2**64)) == []


def test_a_range_pages_to_its_own_end(boards):
    board = boards.create("b")
    fill(board, **TIED)
    found = pages(board.between, low=20, high=40, size=2)
    assert [(players(page), page.count) for page in found] == [(["bo", "cy"], 3), (["di"], 3)]
    beyond = board.between(20, 40, page=3, size=2)
    assert (beyond.entries, beyond.count, beyond.next) == ([], 3, None)


@pytest.mark.parametrize("order", ["desc", "asc"])
@pytest.mark.parametrize(("low", "high"), [(2, 6), (4, None), (None, 5), (None, None)])
def test_a_cursor_alone_stays_within_its_range(boards, order, low, high):
    board = boards.create("b", order=order)
    fill_many(board, [(n, n) for n in range(9)])
    found = [board.between(low, high, size=2)]
    while found[-1].next:
        found.append(board.between(cursor=found[-1].next, size=2))
    assert found == pages(board.between, low=low, high=high, size=2)


def test_bounds_given_with_a_cursor_replace_its_own(boards):
    board = boards.create("b")
    fill(board, **TIED)
    cursor = board.between(20, 40, size=1).next
    wider = board.between(10, cursor=cursor, size=1)
    assert (players(wider), wider.count) == (["cy"], 5)
    assert players(board.between(cursor=wider.next)) == ["di", "ed"]
    assert players(board.page(cursor=cursor)) == ["cy", "di", "ed"]


def parts_of(boards, cursor):
    boards = getattr(boards, "direct", boards)
    boards.get("b")
    incarnation = getattr(boards, "_async", boards)._backend._session.cached("b").record.incarnation
    return incarnation, *cursors.decode(incarnation, cursor, 3)


def test_a_cursor_without_bounds_continues_any_range(boards):
    """A page's has three parts, as had a range's in the first release."""
    board = boards.create("b")
    fill(board, **TIED)
    cursor = cursors.encode(*parts_of(boards, board.page(size=2).next))
    assert players(board.between(20, 40, cursor=cursor)) == ["cy", "di"]
    assert players(board.between(cursor=cursor)) == ["cy", "di", "ed"]


def test_a_cursor_with_made_up_bounds_is_refused(boards):
    board = boards.create("b")
    fill(board, **TIED)
    parts = parts_of(boards, board.page(size=2).next)
    for ends in ([b"", b""], [b"a", b"b"], [b"b" * 8, b"a" * 8], [b"a" * 8]):
        with refused(InvalidCursor, "cursor"):
            board.between(cursor=cursors.encode(*parts, *ends))


def test_a_cursor_with_a_made_up_segment_is_refused(boards):
    board = boards.create("b", segments=["land"])
    fill(board, **TIED)
    owner, period, _, key = parts_of(boards, board.page(size=2).next)
    for scope in (b"\x01", b"\x01\x05a", b"\x01\x01ab", b"\xfe"):
        with refused(InvalidCursor, "cursor"):
            board.page(cursor=cursors.encode(owner, period, scope, key))


def test_ranges_and_histograms_use_the_first_column(boards):
    board = boards.create("b", columns=["a", {"name": "b", "order": "asc"}])
    fill(board, ana=[2, LOWEST], bo=[2, HIGHEST], cy=[3, HIGHEST], di=[1, LOWEST])
    assert players(board.between(2, 2)) == ["ana", "bo"]
    assert board.distribution().buckets == [Bucket(1, 1, 1), Bucket(2, 2, 2), Bucket(3, 3, 1)]


@pytest.mark.parametrize("order", ["desc", "asc"])
def test_a_histogram_runs_from_the_lowest_score_to_the_highest(boards, order):
    board = boards.create("b", order=order, decimals=1)
    board.submit("a", 0)
    assert board.distribution().buckets == [Bucket(0, 0, 1)]
    fill(board, b=0.9, c=1, d=3, e=3.9, f=3.9)
    assert [(str(b.low), str(b.high), b.count) for b in board.distribution(4).buckets] == [
        ("0.0", "0.9", 2),
        ("1.0", "1.9", 1),
        ("2.0", "2.9", 0),
        ("3.0", "3.9", 3),
    ]
    assert board.distribution(1).buckets == [Bucket(0, Decimal("3.9"), 6)]


def test_a_histogram_can_span_all_64_bits(boards):
    board = boards.create("b")
    fill(board, a=LOWEST, b=-1, c=0, d=HIGHEST)
    assert board.distribution(2).buckets == [Bucket(LOWEST, -1, 2), Bucket(0, HIGHEST, 2)]
    counts = [bucket.count for bucket in board.distribution(1000).buckets]
    assert (len(counts), sum(counts), counts[499:501]) == (1000, 4, [1, 1])


@pytest.mark.parametrize("ties", TIES)
def test_rank_of_is_the_rank_that_a_newcomer_then_gets(boards, ties):
    board = boards.create("b", ties=ties)
    fill(board, **TIED)
    for score, percentile in ((HIGHEST, 100), (50, 80), (41, 80), (40, 20), (10, 0), (LOWEST, 0)):
        foretold = board.rank_of(score)
        assert foretold.percentile == percentile
        assert board.submit("new", score).entry.rank == foretold.rank
        board.remove("new")


def test_score_at_is_the_worst_score_held_at_that_percentile(boards):
    board = boards.create("b", order="asc")
    fill_many(board, [(n, n) for n in range(1, 101)])
    found = [board.score_at(p).score for p in (0, 0.5, 50, 90, "90.5", 99, 100)]
    assert found == [100, 99, 50, 10, 9, 1, 1]
    assert board.standing(10).percentile == 90


def test_score_at_never_splits_a_tie(boards):
    board = boards.create("b")
    fill(board, **TIED)
    assert [board.score_at(p).score for p in (0, 1, 20, 21, 80, 81)] == [10, 40, 40, 50, 50, 50]


@pytest.mark.parametrize(
    ("ties", "overall", "among"),
    [
        ("ordinal", [2, 4, 5], [1, 2, 3]),
        ("competition", [2, 2, 5], [1, 1, 3]),
        pytest.param("dense", [2, 2, 3], [1, 1, 2], marks=NEEDS_DENSE),
    ],
)
def test_friends_are_ranked_against_each_other_and_overall(boards, ties, overall, among):
    board = boards.create("b", ties=ties)
    fill(board, **TIED)
    board.join("idle")
    friends = board.among(iter(["ed", "idle", "di", 7, "bo", "ed", "7"]))
    assert ranks(friends) == list(zip(["bo", "di", "ed"], overall, strict=True))
    assert [friend.rank_among for friend in friends] == among
    assert (friends.unranked, friends.total) == (["idle", "7"], 5)


def test_a_view_has_the_top_the_neighbours_and_the_counts(boards):
    board = boards.create("b")
    fill(board, **TIED)
    view = board.view(2, player="di", around=1)
    assert (players(view.top), players(view.around)) == (["ana", "bo"], ["cy", "di", "ed"])
    assert (view.type, view.status, view.total, view.members) == ("view", "open", 5, 5)
    assert board.view(0).top == board.view().around == board.view(player="ghost").around == []


def test_a_views_version_rises_with_every_change_and_only_then(boards, clock):
    board = boards.create("b", periods=["daily"])
    for change in (
        lambda: board.join("ana"),
        lambda: board.submit("ana", 1),
        lambda: board.submit("ana", 1),
        lambda: board.edit("ana", name="Ana"),
        lambda: board.ban("ana"),
        lambda: board.unban("ana"),
        lambda: board.remove("ana"),
        lambda: boards.erase("ana"),
        lambda: board.update(blind=True),
        lambda: clock.advance(days=1),
        lambda: board.submit("ana", 1),
        board.close,
    ):
        before = board.view().version
        assert board.view().version == before
        change()
        assert board.view().version > before


def test_a_blind_board_shows_a_stranger_no_entry_until_it_closes(boards, clock):
    board = boards.create("b", blind=True, closes_at="2025-03-05T13:00:00Z")
    board.submit("ana", 5)
    view = board.view(player="ana", public=True)
    assert (view.hidden, view.top, view.around, view.members) == (True, [], [], 1)
    assert scores(board.view().top) == [("ana", 5)]
    clock.advance(hours=1)
    view = board.view(player="ana", public=True)
    assert (view.hidden, scores(view.top), scores(view.around)) == (False, *[[("ana", 5)]] * 2)


def test_a_board_made_private_elsewhere_shows_a_stranger_nothing(boards, connect):
    board = boards.create("b")
    assert board.view(public=True).status == "open"
    connect().get("b").update(private=True)
    with refused(Forbidden):
        board.view(public=True)
    assert board.view().status == "open"
