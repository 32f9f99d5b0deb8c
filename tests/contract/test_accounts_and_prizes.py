"""A merge or an erasure, which players can ask for, changes no group's prize."""

import io
from unittest.mock import patch

import pytest

import rankboard
from rankboard import AlreadyClaimed, files
from rankboard.boards.accounts import steps
from rankboard.boards.seasons import cutoffs
from tests.support.accounts import merge_by_token
from tests.support.checks import fill, pages, players

pytestmark = [pytest.mark.needs("merge"), pytest.mark.one_valkey]

TEAMS = {"segments": ["clan"], "teams": {"by": "clan"}, "player_writes": True}
CUP = {"name": "cup", "top": 1, "per": "team"}
GOLD = {"name": "gold", "top": 1, "per": "cohort"}
LEAGUE = {"periods": ["weekly"], "leagues": {"tiers": ["low", "high"], "size": 2}}
LEAVING = {
    "merge": lambda boards, who: merge_by_token(boards, who, "ana"),
    "erasure": lambda boards, who: boards.erase(who),
}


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


def test_a_team_that_a_ban_has_beaten_does_not_get_its_prize_back(boards):
    board = boards.create("b", prizes=[CUP], **TEAMS)
    play(board, red={"cheat": 90, "cy": 5, "guest": 1}, blue={"bo": 10})
    board.close()
    board.winners()
    board.ban("cheat")
    boards.erase("guest")
    assert won(board) == []


def test_teams_that_have_fallen_are_each_listed_once(boards, monkeypatch):
    monkeypatch.setattr(cutoffs, "_TEAMS_PER_PAGE", 2)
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


def test_another_players_unfinished_merge_does_not_let_a_team_be_robbed(boards):
    board = closed_cup(boards)
    board.submit("other", 1, backfill=True)

    async def die(*_):
        raise KeyboardInterrupt

    with patch.object(steps, "finish", die), pytest.raises(KeyboardInterrupt):
        boards.merge("other", "di")
    boards.erase("guest")
    assert won(board) == [("ana", "gold"), ("cy", "cup")]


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


def test_a_held_score_is_not_moved_into_a_cohort_where_it_would_win(boards, clock):
    board = boards.create("b", prizes=[GOLD], history=True, **LEAGUE)
    fill(board, bo=90, guest=5, cy=50, ana=6)
    held = board.submit("guest", 60, hold=True).attempt
    clock.advance(weeks=1)
    boards.merge("guest", "ana")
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
    boards.merge("guest", "ana")
    board.accept(held)
    assert players(board.winners(ago=1)) == winners
