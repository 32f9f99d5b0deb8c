"""Idempotency keys."""

import io

import pytest

import rankboard
from rankboard import (
    BoardClosed,
    IdempotencyConflict,
    InvalidScore,
    ScoreConflict,
    Submission,
    files,
)
from tests.support.checks import fill, refused, scores, tidy_fully, unchanged


@pytest.fixture
def board(boards):
    return boards.create("b", keep="sum", periods=["daily", "all-time"], segments=["c"])


def test_a_replay_gives_the_first_outcome_with_the_entry_as_it_stands(board, connect, store):
    board.submit("ana", 5, segments={"c": "NO"}, idempotency_key="k")
    board.submit_many([Submission("ana", 1), Submission("bo", 9)])
    elsewhere = connect().get("b")
    with unchanged(store):
        again = elsewhere.submit("ana", 5, segments={"c": "NO"}, idempotency_key="k")
    assert (again.outcome, again.replayed, again.previous) == ("added", True, None)
    assert again.entry == board.entry("ana")
    assert [(p.segment, p.score, p.rank) for p in again.rankings] == [
        (None, 6, 2),
        ("c:NO", 6, 1),
    ] * 2


@pytest.mark.needs("conditional-list")
def test_a_list_is_replayed_whole_though_its_conditions_no_longer_hold(board):
    game = [Submission("ana", 5, if_score=None), Submission("bo", 3), Submission("ana", 0)]
    board.submit_many(game, idempotency_key="k")
    again = board.submit_many(game, idempotency_key="k")
    assert [(r.outcome, r.replayed) for r in again] == [
        ("added", True),
        ("added", True),
        ("unchanged", True),
    ]
    assert (scores(board.top()), board.view().attempts) == ([("ana", 5), ("bo", 3)], 3)


def test_any_other_content_under_the_key_is_a_conflict(board, store):
    first = {"player": "ana", "score": 5}
    board.submit_many([first], idempotency_key="k")
    changes = {
        "player": "bo",
        "score": 6,
        "at": "2025-03-05T12:00:00Z",
        "name": "Ana",
        "metadata": {},
        "segments": {"c": None},
        "if_score": None,
    }
    with unchanged(store):
        for other in ([first, first], [], *([first | {k: v}] for k, v in changes.items())):
            with refused(IdempotencyConflict, "idempotency_key"):
                board.submit_many(other, idempotency_key="k")


def test_the_same_content_spelled_another_way_is_a_replay(board):
    board.submit(7, 5, at="2025-03-05T11:00:00Z", metadata={"a": 1, "b": 2}, idempotency_key="k")
    again = board.submit(
        "7", "5.0", at="2025-03-05T12:00:00+01:00", metadata={"b": 2, "a": 1}, idempotency_key="k"
    )
    assert again.replayed


def test_a_key_belongs_to_its_board(boards, board):
    board.submit("ana", 5, idempotency_key="k")
    assert not boards.create("other").submit("ana", 6, idempotency_key="k").replayed


def test_a_refused_write_does_not_use_up_its_key(board):
    with refused(ScoreConflict, "if_score"):
        board.submit("ana", 5, if_score=1, idempotency_key="k")
    board.submit("ana", 1)
    assert board.submit("ana", 5, if_score=1, idempotency_key="k").entry.score == 6


@pytest.mark.parametrize("at", [None, "2025-03-05T11:00:00Z"])
def test_a_retry_after_a_reset_is_a_replay_in_the_old_period(boards, clock, at):
    board = boards.create("b", keep="sum", periods=["daily"])
    board.submit("ana", 5, at=at, idempotency_key="k")
    clock.advance(hours=13)
    again = board.submit("ana", 5, at=at, idempotency_key="k")
    assert (again.replayed, again.entry.score, again.rankings[0].period) == (True, 5, "2025-03-05")
    assert board.top().total == 0


def test_a_retry_after_the_close_or_a_new_bound_is_a_replay(board):
    board.submit("ana", 5, idempotency_key="k")
    board.update(max_score=1)
    assert board.submit("ana", 5, idempotency_key="k").replayed
    with refused(InvalidScore, "score"):
        board.submit("ana", 5, idempotency_key="new")
    board.close()
    assert board.submit("ana", 5, idempotency_key="k").replayed
    with refused(BoardClosed):
        board.submit("ana", 1, idempotency_key="new")


@pytest.mark.parametrize("verb", ["remove", "ban", "erase"])
def test_a_retry_does_not_bring_back_a_player_who_has_left(boards, board, verb):
    board.submit("ana", 5, idempotency_key="k")
    getattr(boards if verb == "erase" else board, verb)("ana")
    again = board.submit("ana", 5, idempotency_key="k")
    assert (again.outcome, again.replayed, again.entry, again.rankings) == ("added", True, None, [])
    assert board.top().total == 0


def test_a_key_lasts_24_hours(boards, clock):
    board = boards.create("b", keep="sum")
    board.submit("ana", 5, idempotency_key="k")
    clock.advance(hours=24, microseconds=-1)
    tidy_fully(boards)
    assert board.submit("ana", 5, idempotency_key="k").replayed
    clock.advance(seconds=1)
    assert board.submit("ana", 7, idempotency_key="k").entry.score == 12
    assert board.submit("ana", 7, idempotency_key="k").replayed


@pytest.mark.needs("receipts")
def test_expired_keys_do_not_pile_up(boards, store, clock):
    board = boards.create("b", keep="sum")
    sizes = []
    for day in range(4):
        for number in range(20):
            board.submit("ana", 1, idempotency_key=f"{day}-{number}")
        sizes.append(len(store.contents()))
        clock.advance(hours=25)
    assert sizes[-1] <= sizes[0]


def test_a_replay_says_what_the_player_held_before_the_first_call(boards):
    board = boards.create("b")
    fill(board, bo=7, ana=5)
    first, again = (board.submit("ana", 9, idempotency_key="k") for _ in range(2))
    assert (again.replayed, again.previous) == (True, first.previous)
    assert (again.previous.score, again.previous.rank) == (5, 2)


@pytest.mark.parametrize("face", ["blocking"])
@pytest.mark.parametrize("move", ["copy", "restore"])
def test_a_key_moves_with_its_board(boards, clock, move):
    with rankboard.connect(":memory:", clock=clock) as source:
        source.create("b", keep="sum").submit("ana", 25, idempotency_key="k")
        files.backup(source, file := io.BytesIO())
        if move == "copy":
            files.copy(source, boards)
        else:
            files.restore(boards, io.BytesIO(file.getvalue()))
    again = boards.get("b").submit("ana", 25, idempotency_key="k")
    assert (again.replayed, again.entry.score) == (True, 25)
    clock.advance(hours=24)
    assert boards.get("b").submit("ana", 25, idempotency_key="k").entry.score == 50
