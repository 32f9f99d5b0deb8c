"""A merge or an erasure, which players can ask for, changes nobody's prize."""

import io
from unittest.mock import patch

import pytest

import rankboard
from rankboard import AlreadyClaimed, NotFinal, NotFound, files
from rankboard.boards.accounts import steps
from rankboard.boards.seasons import cutoffs, judge
from tests.support.accounts import erase_by_token, merge_by_token
from tests.support.checks import fill, fill_many, pages, players

pytestmark = [pytest.mark.needs("merge"), pytest.mark.one_valkey]

TEAMS = {"segments": ["clan"], "teams": {"by": "clan"}, "player_writes": True}
CUP = {"name": "cup", "top": 1, "per": "team"}
GOLD = {"name": "gold", "top": 1, "per": "cohort"}
LEAGUE = {"periods": ["weekly"], "leagues": {"tiers": ["low", "high"], "size": 2}}
LEAVING = {
    "merge": lambda boards, who: merge_by_token(boards, who, "ana"),
    "erasure": erase_by_token,
}
PODIUM = [{"name": "gold", "top": 1}, {"name": "silver", "top": 3}]


@pytest.fixture
def face():
    return "blocking"


@pytest.fixture(autouse=True)
def _all_is_sound(boards):
    yield
    assert boards.check().problems == []


def play(board, **clans):
    for clan, members in clans.items():
        for player, score in members.items():
            board.submit(player, score, segments={"clan": clan})


def won(board, size=50, **where):
    return [
        (it.player, it.prize) for page in pages(board.winners, size=size, **where) for it in page
    ]


def closed_cup(boards, **settings):
    """Red has won the cup, but only with the guest. Ana has won more than the guest: the gold."""
    board = boards.create("b", prizes=[{"name": "gold", "top": 1}, CUP], **TEAMS, **settings)
    play(board, red={"cy": 30, "guest": 40}, blue={"ana": 50, "bo": 10})
    board.close()
    return board


@pytest.mark.parametrize("leave", LEAVING.values(), ids=LEAVING)
@pytest.mark.parametrize("was_asked", [False, True])
def test_a_team_keeps_its_prize_when_a_member_leaves_after_the_end(boards, leave, was_asked):
    board = closed_cup(boards)
    if was_asked:
        board.winners()
    leave(boards, "guest")
    assert players(board.top()) == ["ana", "cy", "bo"]
    assert won(board) == [("ana", "gold"), ("cy", "cup")]
    assert won(board, segment="clan:red") == [("cy", "cup")]
    assert (board.claim("cy").prize, board.prize("bo").prize) == ("cup", None)


@pytest.mark.parametrize("leave", LEAVING.values(), ids=LEAVING)
def test_a_loser_who_leaves_does_not_shrink_a_band(boards, leave):
    board = boards.create("b", prizes=[{"name": "elite", "top_percent": 25}], player_writes=True)
    fill(board, cy=5, di=4, bo=3, ana=2, guest=1)
    board.close()
    leave(boards, "guest")
    assert players(board.winners()) == ["cy", "di"]


@pytest.mark.parametrize("named", [0, 200])
def test_a_team_whose_total_rises_as_a_member_leaves_wins_nothing(boards, monkeypatch, named):
    monkeypatch.setattr(cutoffs, "_NAMED_TEAMS", named)
    board = boards.create("b", prizes=[CUP], **TEAMS)
    play(board, red={"cy": 30}, blue={"bo": 50, "guest": -40})
    board.close()
    erase_by_token(boards, "guest")
    assert (won(board), board.prize("bo").prize) == ([("cy", "cup")], None)


def test_a_team_that_a_ban_has_beaten_does_not_get_its_prize_back(boards):
    board = boards.create("b", prizes=[CUP], **TEAMS)
    play(board, red={"cheat": 90, "cy": 5, "guest": 1}, blue={"bo": 10})
    board.close()
    board.winners()
    board.ban("cheat")
    boards.erase("guest")
    assert won(board) == []


def test_secured_teams_are_each_listed_once(boards, monkeypatch):
    monkeypatch.setattr(judge, "_TEAMS_PER_PAGE", 2)
    board = boards.create("b", prizes=[CUP | {"top": 5}], **TEAMS)
    clans = ["a", "bb", "c", "dd", "e"]
    play(
        board,
        last={"bo": 9},
        **{it: {f"{it}{n}": 2 + 9 * (n == 3) for n in range(4)} for it in clans},
    )
    board.close()
    # All are secured, but c keeps the score that it needs.
    for gone in (erased := ["a3", "bb3", "c0", "dd3", "e3"]):
        boards.erase(gone)
    left = sorted({f"{it}{n}" for it in clans for n in range(4)} - set(erased))
    for size in 1, 2, 3, 50:
        assert sorted(won(board, size)) == [(it, "cup") for it in left]


@pytest.mark.parametrize("order", ["asc", "desc"])
def test_an_erasure_between_two_pages_makes_them_skip_and_repeat_no_team(boards, order):
    settings = TEAMS | {"teams": {"by": "clan", "top": 2}}
    board = boards.create("b", prizes=[CUP | {"top": 3}], order=order, **settings)
    sign = 1 if order == "asc" else -1
    clans = enumerate("abcd", 1)
    play(board, **{it: {f"{it}1": sign * n, f"{it}2": sign * 10 * n} for n, it in clans})
    board.close()
    first = board.winners(size=3)
    # This moves team c to the other side of the cursor, or out of the teams that are ranked.
    boards.erase("c2")
    rest = board.winners(cursor=first.next)
    assert players(first) + players(rest) == ["a1", "a2", "b1", "b2", "c1"]


def test_a_secured_team_is_copied_and_is_judged_afresh_once_reopened(boards, clock):
    board = closed_cup(boards)
    boards.erase("guest")
    files.backup(boards, file := io.BytesIO())
    with rankboard.connect(":memory:", clock=clock) as other:
        files.restore(other, io.BytesIO(file.getvalue()))
        assert other.get("b").prize("cy").prize == "cup"
    clock.advance(hours=1)
    board.update(closes_at=None)
    clock.advance(hours=1)
    board.close()
    assert won(board) == [("ana", "gold"), ("bo", "cup")]


@pytest.mark.parametrize(("old", "erased"), [("other", "guest"), ("guest", "di")])
def test_an_erasure_during_an_unfinished_merge_robs_no_team(boards, old, erased):
    board = closed_cup(boards)
    board.submit("other", 1, backfill=True)

    async def die(*_):
        raise KeyboardInterrupt

    with patch.object(steps, "finish", die), pytest.raises(KeyboardInterrupt):
        boards.merge(old, "di")
    boards.erase(erased)
    assert won(board) == [("ana", "gold"), ("cy", "cup")]


@pytest.mark.parametrize("history", [False, True])
@pytest.mark.parametrize(("old", "new"), [("guest", "ana"), ("ana", "guest")])
def test_a_score_in_no_cohort_is_not_given_the_other_players(boards, clock, old, new, history):
    board, then = boards.create("b", prizes=[GOLD], history=history, **LEAGUE), clock()
    fill(board, bo=5, guest=3)
    clock.advance(weeks=1)
    board.submit("ana", 1)
    board.submit("ana", 7, at=then, backfill=True)
    boards.merge(old, new)
    assert (players(board.top(ago=1)), players(board.winners(ago=1))) == ([new, "bo"], ["bo"])


@pytest.mark.parametrize(("old", "new"), [("guest", "ana"), ("ana", "guest")])
def test_of_two_final_entries_the_one_with_the_better_prize_is_kept(boards, clock, old, new):
    board = boards.create("b", prizes=[GOLD], **LEAGUE)
    fill(board, bo=90, ana=50, guest=40, cy=10)
    clock.advance(weeks=1)
    boards.merge(old, new)
    assert [(it.player, it.score) for it in board.winners(ago=1)] == [("bo", 90), (new, 40)]
    board.claim(new, ago=1)
    with pytest.raises(AlreadyClaimed):
        board.claim(new, ago=1)


@pytest.mark.parametrize("leave", LEAVING.values(), ids=LEAVING)
def test_a_member_cannot_leave_an_ended_period_until_its_review_is_done(boards, clock, leave):
    board = boards.create("b", prizes=[CUP], periods=["weekly"], history=True, **TEAMS)
    play(board, red={"cy": 30, "guest": 40}, blue={"ana": 50, "bo": 10})
    held = board.submit("other", 1, hold=True).attempt
    (plain := boards.create("plain", player_writes=True)).submit("guest", 1)
    clock.advance(weeks=1)
    with pytest.raises(NotFinal, match="who wins 2025-W10 on 'b'"):
        leave(boards, "guest")
    assert ("guest" in players(board.top(ago=1)), plain.member("guest")) == (True, None)
    board.void(held)
    leave(boards, "guest")
    assert board.member("guest") is None
    assert [board.prize(it, ago=1).prize for it in ("cy", "bo")] == ["cup", None]


@pytest.mark.parametrize("leave", LEAVING.values(), ids=LEAVING)
def test_a_player_whose_only_score_is_held_waits_too(boards, leave):
    board = boards.create("b", prizes=PODIUM, history=True, player_writes=True)
    board.submit("guest", 40, hold=True)
    board.close()
    with pytest.raises(NotFinal):
        leave(boards, "guest")


def test_an_admins_erasure_waits_for_no_review(boards, clock):
    board = boards.create("b", prizes=[CUP], periods=["weekly"], history=True, **TEAMS)
    play(board, red={"guest": 40})
    board.submit("other", 1, hold=True)
    clock.advance(weeks=1)
    assert boards.erase("guest") == 1


def merge_under_review(boards, board):
    """Only a token on a blind board goes ahead, since a refusal would tell that a score is held."""
    with pytest.raises(NotFinal):
        boards.merge("guest", "ana")
    with pytest.raises(NotFinal):
        merge_by_token(boards, "guest", "ana")
    board.update(blind=True)
    assert merge_by_token(boards, "guest", "ana") == 1


def test_a_held_score_is_not_moved_into_a_cohort_where_it_would_win(boards, clock):
    board = boards.create("b", prizes=[GOLD], history=True, player_writes=True, **LEAGUE)
    fill(board, bo=90, guest=5, cy=50, ana=6)
    held = board.submit("guest", 60, hold=True).attempt
    clock.advance(weeks=1)
    merge_under_review(boards, board)
    board.accept(held)
    assert players(board.winners(ago=1)) == ["bo", "cy"]


@pytest.mark.parametrize(
    ("before", "after", "winners"),
    [
        (None, None, ["ana", "di"]),
        ("green", None, ["ana", "di"]),
        (None, "blue", ["ana", "di"]),
        ("blue", None, ["cy"]),
    ],
)
def test_a_held_score_counts_for_no_other_team_after_the_end(boards, clock, before, after, winners):
    """`before` and `after` are Ana's teams on either side of the end. She has no score."""
    board = boards.create("b", prizes=[CUP], periods=["weekly"], history=True, **TEAMS)
    play(board, red={"cy": 80}, blue={"bo": 45}, green={"di": 30})
    held = board.submit("guest", 60, hold=True, segments={"clan": "green"}).attempt
    board.join("ana", segments={"clan": before} if before else None)
    clock.advance(weeks=1)
    board.join("ana", segments={"clan": after} if after else None)
    merge_under_review(boards, board)
    board.accept(held)
    assert players(board.winners(ago=1)) == winners


def dead_heat(boards, clock, **settings):
    """Five players have one score and time, so their ids give b the gold, and d and f silver."""
    board = boards.create("b", **{"prizes": PODIUM} | settings)
    fill_many(board, [(it, 5) for it in "jhfdb"], at=clock())
    return board


@pytest.mark.parametrize(
    ("merges", "winners"),
    [
        (["ha"], {"b": "gold", "d": "silver", "f": "silver"}),
        (["bz"], {"z": "gold", "d": "silver", "f": "silver"}),
        (["fa", "dz"], {"b": "gold", "a": "silver", "z": "silver"}),
        (["bz", "ze", "ja", "ac"], {"e": "gold", "d": "silver", "f": "silver"}),
        (["bj"], {"j": "gold", "d": "silver", "f": "silver"}),
        (["ha", "da"], {"b": "gold", "a": "silver", "f": "silver"}),
        (["bz", "hz", "jb"], {"z": "gold", "d": "silver", "f": "silver"}),
    ],
    ids=str,
)
def test_a_new_id_changes_no_prize_in_a_dead_heat(boards, clock, merges, winners):
    (board := dead_heat(boards, clock)).close()
    for old, new in merges:
        boards.merge(old, new)
    for size in 1, 2, 50:
        assert sorted(won(board, size)) == sorted(winners.items())
    for player in players(board.top()):
        assert board.prize(player).prize == winners.get(player)
        if player not in winners:
            with pytest.raises(NotFound):
                board.claim(player)
    assert {it: board.claim(it).prize for it in winners} == winners
    assert sorted(won(board)) == sorted(winners.items())


def test_a_claim_and_a_standing_both_follow_a_merge(boards, clock):
    (board := dead_heat(boards, clock)).close()
    board.claim("b")
    boards.merge("b", "y")
    boards.merge("y", "z")
    assert board.prize("z").prize == "gold"
    with pytest.raises(AlreadyClaimed):
        board.claim("z")


def test_a_new_id_changes_no_prize_in_a_cohorts_dead_heat(boards, clock):
    board = dead_heat(boards, clock, prizes=[GOLD], **LEAGUE)
    clock.advance(weeks=1)
    # The cohorts are j and h, f and d, and b.
    boards.merge("j", "a")
    boards.merge("d", "z")
    assert players(board.winners(ago=1)) == ["h", "z", "b"]


def test_a_standing_is_copied_and_ends_with_a_correction_or_a_reopening(boards, clock):
    (board := dead_heat(boards, clock)).close()
    boards.merge("b", "z")
    boards.merge("h", "a")
    files.backup(boards, file := io.BytesIO())
    with rankboard.connect(":memory:", clock=clock) as other:
        files.restore(other, io.BytesIO(file.getvalue()))
        assert won(other.get("b")) == [("d", "silver"), ("f", "silver"), ("z", "gold")]
    board.edit("z", score=4)
    assert won(board) == [("d", "silver"), ("f", "silver")]
    clock.advance(hours=1)
    board.update(closes_at=None)
    clock.advance(hours=1)
    board.close()
    assert won(board) == [("a", "gold"), ("d", "silver"), ("f", "silver")]


def test_a_player_in_a_dead_heat_cannot_merge_until_its_review_is_done(boards, clock):
    board = dead_heat(boards, clock, history=True)
    board.submit("alone", 1)
    held = board.submit("other", 1, hold=True).attempt
    board.close()
    with pytest.raises(NotFinal):
        boards.merge("h", "a")
    assert boards.merge("alone", "account") == 1
    board.void(held)
    boards.merge("h", "a")
    assert players(board.winners()) == ["b", "d", "f"]
