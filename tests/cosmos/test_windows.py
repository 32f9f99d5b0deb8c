"""Rolling windows: what they cost, and that a board stays sound as they come and go."""

from collections import Counter
from datetime import timedelta

import pytest

import rankboard
from rankboard import Submission, files
from rankboard.stores.cosmos import catalog
from tests.support.checks import fill, mentions, scores, tidy_fully


@pytest.fixture
def face():
    return "blocking"


def requests(proxy, call):
    proxy.seen = []
    call()
    return Counter(seen.request.kind for seen in proxy.seen)


def entries_held(store):
    return sorted(len(it.get("entries", ())) for it in store.documents() if "player" in it)


def test_a_submit_makes_the_requests_that_a_plain_period_does(boards, proxy, clock):
    def costs(name, period):
        board = boards.create(name, periods=[period], segments=["c"], history=True, review_top=1)
        board.accept(board.submit("first", 99).attempt)
        items = [Submission(n, n, segments={"c": "x"}) for n in range(1, 7)]
        found = [requests(proxy, lambda: board.submit_many(items))]
        found.append(requests(proxy, lambda: board.submit(1, 9)))
        clock.advance(hours=1)
        return [*found, requests(proxy, lambda: board.submit(1, 10, at=clock(), backfill=True))]

    *rolling, first_of_hour = costs("rolling", "rolling:24h")
    *plain, later = costs("plain", "yearly")
    # Review reads the leaders of each further window.
    assert rolling == [each + Counter(query=23) for each in plain]
    assert first_of_hour - later == {"read": 2, "write": 1}


def test_an_aged_board_holds_only_the_windows_that_it_keeps(boards, store, clock):
    board = boards.create("b", keep="sum", periods=["rolling:3h"])
    board.submit("once", 1)
    for _ in range(6):
        clock.advance(hours=1)
        board.submit("always", 1)
        tidy_fully(boards)
    (card,) = (it for it in store.documents() if "board_name" in it)
    assert (len(card["board"]["tags"]), "chores" in card) == (4, False)
    assert entries_held(store) == [0, 4]
    assert scores(board.top()) == scores(board.top(ago=1)) == [("always", 3)]


@pytest.mark.parametrize(("per_sweep", "rewrites"), [(50, 1), (10, 3)])
def test_windows_that_expire_together_are_cleared_together(
    boards, store, clock, monkeypatch, per_sweep, rewrites
):
    monkeypatch.setattr(catalog, "_TAGS_PER_SWEEP", per_sweep)
    fill(boards.create("b", periods=["rolling:24h", "all-time"]), ana=1, bo=2)
    clock.advance(days=2)
    tidy_fully(boards)
    assert [it["writes"] for it in store.documents() if "player" in it] == [1 + rewrites] * 2
    assert entries_held(store) == [1, 1]


def test_a_submit_drops_the_windows_that_upkeep_has_yet_to_reach(boards, store, proxy, clock):
    board = boards.create("b", periods=["rolling:3h"])
    fill(board, ana=1, bo=2)
    clock.advance(days=1)
    proxy.fault = lambda request: 403 if b"ARRAY_CONTAINS(c.periods" in request.body else None
    with pytest.raises(rankboard.StoreError):
        boards.tidy()
    board.submit("ana", 1)
    assert entries_held(store) == [3, 3]


def test_a_window_may_be_discarded_while_a_write_to_it_is_under_way(boards, connect, proxy, clock):
    board, other = boards.create("b", keep="sum", periods=["rolling:3h"]), connect()
    at = clock()
    board.submit("ana", 1)
    clock.advance(hours=2)

    def expire_before_the_new_windows_are_added(request):
        if proxy.seen and "/docs/p" in proxy.seen[-1].request.path:  # the player has been read
            proxy.fault = None
            clock.advance(hours=1)
            tidy_fully(other)

    proxy.seen, proxy.fault = [], expire_before_the_new_windows_are_added
    board.submit("ana", 2, at=at + timedelta(hours=1), backfill=True)
    assert proxy.fault is None
    assert [scores(board.top(ago=ago)) for ago in (0, 1)] == [[("ana", 2)], [("ana", 3)]]


@pytest.mark.parametrize("way", ["cached", "buckets"])
def test_computed_ranks_follow_a_board_that_grows_and_rolls(boards, store, clock, tmp_path, way):
    board = boards.create("b", keep="sum", history=True, rank_by=way)
    board.submit("ana", 100)
    boards.refresh()
    board.update(periods=["all-time", "rolling:3h", "every:2d:2026-01-05"], segments=["land"])
    cheat = board.submit("ana", 50).attempt
    fill(board, bo=5, banned=9, leaver=8)
    clock.advance(hours=1)
    board.submit("ana", 2, segments={"land": "NO"}), board.submit("bo", 1)
    board.void(cheat), board.ban("banned"), boards.erase("leaver")
    files.backup(boards, tmp_path / "backup")
    assert mentions(store, "leaver") == []

    def window(**where):
        top = board.top(period="rolling", **where)
        assert not top.exact
        assert scores(board.top(period="rolling", exact=True, **where)) == scores(top)
        return scores(top)

    boards.refresh()
    clock.advance(hours=1)  # the worker has already ranked the window that this brings
    assert (window(), window(segment="land:NO")) == ([("bo", 6), ("ana", 2)], [("ana", 2)])
    files.restore(boards, tmp_path / "backup", existing="replace")
    clock.advance(hours=1)
    boards.refresh()
    assert (window(), window(ago=1)) == ([("ana", 2), ("bo", 1)], [("bo", 6), ("ana", 2)])
    assert board.entry("bo", period="rolling").rank == 2
    clock.advance(hours=1)
    assert (window(), boards.check().problems) == ([], [])
    assert scores(board.top(period="every")) == [("bo", 6), ("ana", 2)]
    assert scores(board.top()) == [("ana", 102), ("bo", 6)]
