"""Prizes for the top of each cohort, and for the members of the top teams."""

import io
import random
from contextlib import suppress
from decimal import Decimal
from math import ceil

import pytest
from msgspec import msgpack

import rankboard
from rankboard import AlreadyClaimed, InvalidCursor, InvalidInput, NotFinal, NotFound, files
from rankboard.boards.seasons import cutoffs, winners
from rankboard.model.board.settings import PrizeBand
from rankboard.model.input import cursors
from rankboard.model.stored import ledger, rows
from tests.support.checks import fill, mentions, pages, refused, tidy_fully, unchanged
from tests.support.stored_rows import put_row, rows_of
from tests.support.valkey_twins import stored_board

GROUPS = pytest.mark.needs("leagues")
ONE_FACE = pytest.mark.parametrize("face", ["blocking"])

LEAGUES = {"tiers": ["low", "high"], "size": 3, "promote": 1}
TEAMS = {"segments": ["clan"], "teams": {"by": "clan"}}
GOLD = {"name": "gold", "top": 1, "per": "cohort"}
CUP = {"name": "cup", "top": 1, "per": "team"}
SEVEN = {f"p{n}": 80 - 10 * n for n in range(1, 8)}
WEEK = "2025-W10"


def league(boards, *prizes, **settings):
    settings = {"periods": ["weekly"], "leagues": LEAGUES, **settings}
    return boards.create("b", prizes=prizes or [GOLD], **settings)


def won(board, size=50, period=WEEK, **where):
    found = pages(board.winners, size=size, period=period, **where)
    assert max(map(len, found)) <= size
    return [(it.player, it.prize) for page in found for it in page]


def golds(*players):
    return [(it, "gold") for it in players]


def play(board, **clans):
    """Give each clan's members these scores. A member's id is the clan's name and a number."""
    board.submit_many(
        {"player": f"{clan}{n}", "score": score, "segments": {"clan": clan}}
        for clan, scores in clans.items()
        for n, score in enumerate(scores, 1)
    )


@GROUPS
def test_the_best_of_each_cohort_wins_and_a_ban_promotes_nobody(boards, clock):
    fill(board := league(boards), **SEVEN)
    with refused(NotFinal, "period"):
        board.winners(segment="league:low-1")
    clock.advance(days=7)
    assert won(board) == golds("p1", "p4", "p7")
    page = board.winners(ago=1)
    assert (page.count, page.total, page.prizes) == (None, 7, [PrizeBand(**GOLD)])
    board.ban("p4")
    assert won(board) == golds("p1", "p7")
    assert [board.prize(it, ago=1).prize for it in ("p4", "p5", "p7")] == [None, None, "gold"]
    board.unban("p4")
    one = board.winners(ago=1, segment="league:low-2")
    assert ([it.player for it in one], one.count, one.total) == (["p4"], 1, 3)


@GROUPS
def test_a_claim_fixes_its_cohort_so_that_nobody_is_paid_in_the_winners_place(boards, store, clock):
    board = league(boards, history=True)
    first = fill(board, **{"first-x": 9, "second-x": 5})[0]
    clock.advance(days=7)
    assert board.claim("first-x", ago=1, idempotency_key="k").prize == "gold"
    assert board.claim("first-x", ago=1, idempotency_key="k").replayed
    with refused(AlreadyClaimed):
        board.claim("first-x", ago=1)
    for drop in lambda: board.void(first.attempt), lambda: boards.erase("first-x"):
        drop()
        assert won(board) == []
        with refused(NotFound, "player"):
            board.claim("second-x", ago=1)
    assert mentions(store, "first-x") == []


@GROUPS
@ONE_FACE
@pytest.mark.parametrize("announce", [False, True])
def test_a_cohort_is_fixed_when_asked_about_or_by_upkeep(boards, clock, monkeypatch, announce):
    monkeypatch.setattr(cutoffs, "_COHORTS_PER_STEP", 2)
    fill(board := league(boards, announce=announce), **SEVEN, p8=5)
    clock.advance(days=7)
    tidy_fully(boards)
    assert board.prize("p2", ago=1).prize is None
    board.ban("p1"), board.ban("p7")
    assert won(board) == (golds("p4") if announce else golds("p4", "p8"))
    assert boards.check().problems == []


@GROUPS
@ONE_FACE
def test_a_cohort_that_is_fixed_late_has_the_bands_of_its_period(boards, clock):
    fill(board := league(boards, {**GOLD, "top": 2}), **SEVEN)
    board.update(prizes=[GOLD])
    clock.advance(days=7)
    board.prize("p1", ago=1)
    for prizes in [{"name": "all", "top": 7}, {**GOLD, "top": 3}], []:
        board.update(prizes=prizes)
        assert won(board) == golds("p1", "p4", "p7")
        assert board.winners(ago=1).prizes == [PrizeBand(**GOLD)]


@GROUPS
@ONE_FACE
@pytest.mark.parametrize("announce", [False, True])
def test_a_period_that_is_reopened_has_its_cohorts_fixed_again(boards, clock, announce):
    fill(board := league(boards, announce=announce), **SEVEN)
    board.close()
    tidy_fully(boards)
    assert won(board) == golds("p1", "p4", "p7")
    board.update(closes_at=None)
    with refused(NotFinal, "period"):
        board.prize("p4")
    board.submit("p5", 45)
    board.close()
    tidy_fully(boards)
    assert won(board) == golds("p1", "p5", "p7")


@GROUPS
@ONE_FACE
def test_only_a_cohort_that_can_win_is_stored_and_it_goes_with_its_period(boards, store, clock):
    board = league(boards, {**GOLD, "tier": "high"}, retain=1, periods=["weekly", "monthly"])
    board.join("p5", tier="high")
    fill(board, **SEVEN)
    clock.advance(days=7)
    board.winners(ago=1, segment="league:low-1")
    with unchanged(store):
        for cohort in "low-2", "high-2", "high-01", "high", "-":
            assert won(board, segment=f"league:{cohort}") == []
    assert (won(board), board.winners(1, ago=1).next) == (golds("p5"), None)
    assert len(rows_of(store.url, rows.GROUPS)) == 1
    board.claim("p5", ago=1)
    clock.advance(days=28)
    for _ in range(2):
        tidy_fully(boards)
        clock.advance(minutes=1)
    for kind in rows.GROUPS, rows.RESULTS, rows.CLAIMS, rows.SEATS:
        assert rows_of(store.url, kind) == {}
    # Only the first kind of period has cohorts.
    assert (won(board, period="2025-03"), board.winners(period="2025-03").count) == ([], 0)


@GROUPS
def test_a_score_that_would_win_its_cohort_is_held(boards, clock):
    board = league(boards, {**GOLD, "tier": "low"}, history=True)
    fill(board, p1=70, p2=60, p3=50, p4=40)
    board.update(review_top=1)
    board.join("veteran", tier="high")
    results = fill(board, p5=41, p6=39, p3=69, p4=42, veteran=1)
    assert [it.outcome for it in results] == ["pending", "added", "changed", "pending", "added"]
    # The second takes the last seat in its cohort, so the third would be alone in the next.
    results += board.submit_many({"player": it, "score": 1} for it in ("p7", "p8"))
    assert [it.outcome for it in results[-2:]] == ["added", "pending"]
    clock.advance(days=7)
    with refused(NotFinal, "period"):
        board.claim("p1", ago=1)
    board.accept(results[0].attempt)
    board.void_pending(ago=1)
    assert won(board) == golds("p1", "p4", "p5")


@GROUPS
def test_a_cohorts_band_goes_by_the_totals_of_the_stages(boards, clock):
    board = league(boards, stages=["x", "y"], min_stages=2, history=True)
    for player, x, y in ("a", 50, 50), ("b", 1, 1), ("c", 1, 1), ("d", 5, 5):
        board.submit(player, x, stage="x"), board.submit(player, y, stage="y")
    board.update(review_top=1)
    assert board.submit("e", 20, stage="x").outcome == "added"
    held = board.submit("e", 1, stage="y")
    assert held.outcome == "pending"
    board.void(held.attempt)
    clock.advance(days=7)
    assert won(board) == golds("a", "d")
    assert board.prize("e", ago=1).prize is None


@GROUPS
def test_every_ranked_member_of_a_top_team_wins(boards):
    board = boards.create("b", prizes=[CUP], segments=["clan"], teams={"by": "clan", "top": 2})
    play(board, red=[9, 8, 0], blue=[12, 1])
    board.submit("alone", 99), board.join("idle", segments={"clan": "red"})
    board.close()
    reds = [(f"red{n}", "cup") for n in (1, 2, 3)]
    assert won(board, 2, None) == won(board, 2, None, segment="clan:red") == reds
    assert won(board, period=None, segment="clan:blue") == []
    assert board.claim("red3").prize == "cup"
    for player in "alone", "idle", "blue1":
        with refused(NotFound, "player"):
            board.claim(player)
    boards.erase("red3")
    assert won(board, period=None) == reds[:2]
    board.ban("red1")
    assert board.prize("blue1").prize is None


@GROUPS
def test_a_losing_team_does_not_win_by_losing_a_member_with_a_negative_score(boards):
    cup = {"name": "cup", "top": 1, "per": "team"}
    board = boards.create("b", segments=["clan"], teams={"by": "clan"}, prizes=[cup])
    for player, score, clan in ("ana", 9, "red"), ("bo", 8, "blue"), ("cy", -5, "blue"):
        board.submit(player, score, segments={"clan": clan})
    board.close()
    assert [it.player for it in board.winners()] == ["ana"]
    boards.erase("cy")
    assert [it.player for it in board.winners()] == ["ana"]
    assert board.prize("bo").prize is None


@GROUPS
def test_nobody_joins_a_team_once_it_has_won(boards, clock):
    board = boards.create("b", periods=["weekly", "all-time"], prizes=[CUP], **TEAMS)
    play(board, red=[9], blue=[1, 1, 1])
    played = clock()
    clock.advance(days=7)
    board.join("blue1", segments={"clan": "red"})
    board.submit("blue2", 2, segments={"clan": "red"}, at=played)
    board.submit("blue3", 2, segments={"clan": "red"})
    assert won(board) == [("red1", "cup")]


@GROUPS
def test_a_ban_between_two_pages_makes_no_winner_be_missed(boards):
    board = boards.create("b", prizes=[{**CUP, "top": 2}], **TEAMS)
    play(board, red=[6, 5, 4], blue=[7, 7], grey=[1])
    board.close()
    first = board.winners(2)
    board.ban("red1")
    rest = board.winners(cursor=first.next)
    assert [it.player for it in (*first, *rest)] == ["red1", "red2", "red3", "blue1", "blue2"]


MIXED = [
    {"name": "mvp", "top": 2},
    {"name": "crown", "top": 1, "per": "cohort", "tier": "high"},
    CUP,
    {"name": "third", "top_percent": 34, "per": "cohort", "tier": "high"},
    {"name": "gold", "top": 1, "per": "cohort"},
    {"name": "plate", "top_percent": 50, "per": "team"},
    {"name": "pin", "top_percent": Decimal("22.5")},
]


def takers(band, scores, shares_ties):
    """Who is in a band, of those who have these scores and arrived in this order."""
    order = sorted(scores, key=lambda it: -scores[it])
    takes = order[: band.get("top") or ceil(len(order) * band["top_percent"] / 100)]
    return {*takes, *(it for it in order if shares_ties and scores[it] == scores[takes[-1]])}


@GROUPS
@ONE_FACE
@pytest.mark.parametrize("ties", ["ordinal", "competition"])
def test_mixed_bands_are_paged_with_no_winner_missed_or_repeated(boards, clock, monkeypatch, ties):
    board, dice = league(boards, *MIXED, ties=ties, **TEAMS), random.Random(ties)
    scores = {f"p{n}": dice.randrange(9) for n in range(20)}
    clans = {it: dice.choice([*"abcde", None]) for it in scores}
    for player in dice.sample(list(scores), 7):
        board.join(player, tier="high")
    board.submit_many(
        {"player": it, "score": scores[it], "segments": {"clan": clans[it]}} for it in scores
    )
    cohorts = {it.player: it.segments["league"] for it in board.top(20)}
    totals = {
        c: sum(scores[it] for it in scores if clans[it] == c) for c in {*clans.values()} - {None}
    }
    expected = {}
    for band in reversed(MIXED):
        groups = [scores]
        if band.get("per") == "cohort":
            named = {it for it in cohorts.values() if it.startswith(band.get("tier", ""))}
            groups = [{it: scores[it] for it in scores if cohorts[it] == own} for own in named]
        found = {it for group in groups for it in takers(band, group, ties != "ordinal")}
        if band.get("per") == "team":
            found = {it for it in scores if clans[it] in takers(band, totals, True)}
        expected |= dict.fromkeys(found, band["name"])
    assert 10 < len(expected) < 20
    clock.advance(days=7)
    everyone = won(board)
    assert sorted(everyone) == sorted(expected.items())
    assert [board.prize(it, ago=1).prize for it in scores] == list(map(expected.get, scores))
    for size in range(1, len(expected) + 1):
        monkeypatch.setattr(winners, "_GROUPS_PER_PAGE", [100, 1, 3][size % 3])
        assert won(board, size) == everyone


@ONE_FACE
@pytest.mark.parametrize("groups", [False, pytest.param(True, marks=GROUPS)])
def test_a_forged_cursor_gives_only_winners_or_is_refused(boards, store, clock, groups):
    more = {"leagues": LEAGUES, "prizes": [GOLD, CUP], **TEAMS}
    plain = {"segments": ["clan"], "prizes": [{"name": "gold", "top": 1}]}
    board = boards.create("b", periods=["weekly"], **(more if groups else plain))
    play(board, red=[9, 8], blue=[5, 4, 3])
    clock.advance(days=7)
    everyone = {player for player, _ in won(board)}
    with stored_board(store.url) as it:
        owner = it.record.incarnation
    forged = [b"c", b"c-1", b"c1", b"c" + b"9" * 19, b"c" + b"9" * 5000, b"x", b"s", b"s\xfe"]
    forged += [b"s\x7f\1\xff", b"s\x7f\2\0-", b"s\x7f\0", b"s\0\1a", b"s\x09\1a", b"s\1\4blue"]
    forged += [b"t", *(b"t" + bytes(40) + it for it in (b"blue", b"\xff", b"x" * 300))]
    with unchanged(store):
        for group in forged:
            for after in b"", b"\xff" * 90:
                with suppress(InvalidCursor):
                    cursor = cursors.encode(owner, WEEK.encode(), after, group)
                    assert {it.player for it in board.winners(cursor=cursor)} <= everyone
    if groups:
        with refused(InvalidCursor, "cursor"):
            board.winners(cursor=board.winners(1, ago=1).next, segment="clan:red")


@ONE_FACE
@pytest.mark.one_store
def test_a_result_that_kept_only_its_bands_names_still_pays(boards, store, clock):
    fill(board := league(boards, {"name": "old", "top": 2}), **SEVEN)
    clock.advance(days=7)
    board.winners(ago=1)
    ((key, stored),) = rows_of(store.url, rows.RESULTS).items()
    fields = msgpack.decode(stored)
    del fields["bands"]
    put_row(store.url, key, msgpack.encode(fields))
    board.update(prizes=[GOLD])
    assert won(board, 1) == [("p1", "old"), ("p2", "old")]
    page = board.winners(ago=1)
    assert (page.count, page.prizes, board.claim("p2", ago=1).prize) == (
        2,
        [PrizeBand("old")],
        "old",
    )
    assert boards.check().problems == []


@GROUPS
@ONE_FACE
def test_a_backup_and_a_copy_keep_each_groups_cut_offs(boards, store, clock):
    play(board := league(boards, GOLD, CUP, **TEAMS), red=[9, 8], blue=[5, 4, 3])
    clock.advance(days=7)
    board.claim("blue2", ago=1), board.ban("blue2")
    with rankboard.connect(":memory:", clock=clock) as other:
        files.copy(boards, other)
        files.backup(other, saved := io.BytesIO())
    files.restore(boards, io.BytesIO(saved.getvalue()), existing="replace")
    assert won(board) == [("red1", "gold"), ("red2", "cup")]
    assert boards.check().problems == []
    put_row(store.url, min(rows_of(store.url, rows.GROUPS)), b"\xc1")
    assert boards.check().problems == ["b: 1 events, cut-offs or claims cannot be read"]


COHORT, COUNT = rows.group_key(WEEK, b"\x7f\5low-1"), rows.attempts_key(b"p1", 0)
RESULT = ledger.result_key(WEEK)
DAMAGE = {
    "a cohort's": (COHORT, b"\x81\xa7cutoffs\1"),
    "a cohort's period": (COHORT.replace(b"W10", b"X10"), b"\x80"),
    "a band too many": (RESULT, ledger.PeriodResult(bands=[PrizeBand(**GOLD)]).pack()),
    "no such group": (
        RESULT,
        ledger.PeriodResult(cutoffs=[("cup", b"")], bands=[PrizeBand(**CUP)]).pack(),
    ),
    "a count cut short": (COUNT, b"\0\0\0"),
    "a count's id cut short": (COUNT, b"\0\0\0\1\x092025-W10"),
    "a count's period": (COUNT, b"\0\0\0\1\x082025-X10"),
}


@ONE_FACE
@pytest.mark.one_store
@pytest.mark.parametrize("row", DAMAGE.values(), ids=DAMAGE)
def test_a_backup_with_a_damaged_row_is_refused(boards, store, row):
    league(boards).submit("p1", 1)
    put_row(store.url, *row)
    files.backup(boards, saved := io.BytesIO())
    with unchanged(store), refused(InvalidInput, match="damaged"):
        files.restore(boards, io.BytesIO(saved.getvalue()), existing="replace")


@ONE_FACE
@pytest.mark.one_store
def test_bands_that_cannot_work_are_refused_with_their_remedy(boards):
    both = {"periods": ["weekly"], "leagues": LEAGUES, **TEAMS}
    for prizes, more, field, remedy in [
        ([GOLD], {}, "prizes[0].per", "a board with leagues"),
        ([CUP], {}, "prizes[0].per", "add those first"),
        ([CUP], {**both, "open_teams": True}, "prizes[0].per", "switch that off"),
        ([{**GOLD, "per": "land"}], both, "prizes[0].per", "cohort"),
        ([GOLD, {**CUP, "tier": "low"}], both, "prizes[1].tier", "goes only with"),
        ([{**GOLD, "tier": "mid"}], both, "prizes[0].tier", "must be one of"),
        ([GOLD, CUP, {**GOLD, "name": "tin"}], both, "prizes", "nobody could win 'tin'"),
    ]:
        with refused(InvalidInput, field, remedy):
            boards.create("b", prizes=prizes, **more)
    with refused(InvalidInput, "prizes[2].per", "open_teams"):
        boards.create("b", prizes=MIXED, **both).update(open_teams=True)
