import pytest

from rankboard import BoardClosed
from tests.support.checks import players, ranks, refused
from tests.support.stores import NEEDS_DENSE, dense


def countries(board, **where):
    found = {c: players(board.top(segment=f"country:{c}", **where)) for c in ("NO", "SE")}
    return {country: held for country, held in found.items() if held}


@pytest.mark.parametrize(
    ("ties", "expected"),
    [
        ("ordinal", [1, 2, 3]),
        ("competition", [1, 1, 3]),
        pytest.param("dense", [1, 1, 2], marks=NEEDS_DENSE),
    ],
)
def test_a_segment_is_the_overall_ranking_filtered_and_renumbered(boards, ties, expected):
    board = boards.create("b", segments=["country"], ties=ties)
    for player, score, country in zip("abcde", (9, 7, 7, 5, 3), "SNNSN", strict=True):
        board.submit(player, score, segments={"country": country})
    where = {"segment": "country:N"}
    assert ranks(board.top(**where)) == list(zip("bce", expected, strict=True))
    assert board.entry("a", **where) is board.around("a", **where) is None
    assert board.standing("b", **where).percentile == pytest.approx(100 / 3)
    assert board.among(["a", "b"], **where).unranked == ["a"]
    assert board.between(5, 9, **where).count == 2
    assert (board.rank_of(8, **where).rank, board.score_at(100, **where).score) == (1, 7)
    assert [bucket.count for bucket in board.distribution(2, **where).buckets] == [1, 2]
    assert board.top(segment="country:nowhere").total == 0


def test_the_reply_gives_the_rank_in_each_segment_of_each_period(boards):
    board = boards.create("b", periods=["daily", "all-time"], segments=["country", "guild"])
    board.submit("bo", 9, segments={"guild": "owls"})
    result = board.submit("ana", 5, segments={"guild": "owls", "country": "NO"})
    assert result.entry.segments == {"country": "NO", "guild": "owls"}
    assert [(p.period, p.segment, p.rank) for p in result.rankings] == [
        (period, segment, rank)
        for period in ("2025-03-05", "all-time")
        for segment, rank in ((None, 2), ("country:NO", 1), ("guild:owls", 2))
    ]


def test_a_value_sticks_until_another_or_none_replaces_it(boards, clock):
    board = boards.create("b", periods=["daily"], segments=["country", "guild"])
    board.join("ana", segments={"country": "NO"})
    board.submit("ana", 5, segments={"guild": 7})
    clock.advance(days=1)
    assert board.submit("ana", 5).entry.segments == {"country": "NO", "guild": "7"}
    assert board.submit("ana", 1, segments={"country": "SE"}).outcome == "unchanged"
    assert countries(board) == {"SE": ["ana"]}
    assert board.submit("ana", 1, segments={"country": None}).entry.segments == {"guild": "7"}
    assert countries(board) == {}


def test_a_move_keeps_the_time_that_the_score_was_reached(boards):
    board = boards.create("b", segments=["country"])
    board.submit("ana", 5, segments={"country": "SE"})
    board.submit("bo", 5, segments={"country": "NO"})
    board.edit("ana", segments={"country": "NO"})
    assert countries(board) == {"NO": ["ana", "bo"]}


def test_a_move_leaves_the_periods_that_have_ended_even_within_grace(boards, clock):
    board = boards.create("b", periods=["daily", "all-time"], segments=["country"], grace=86_400)
    for _ in range(2):
        board.submit("ana", 5, segments={"country": "NO"})
        clock.advance(days=1)
    board.submit("ana", 1, segments={"country": "SE"})
    board.edit("ana", segments={"country": "SE"})
    board.join("ana", segments={"country": "SE"})
    assert countries(board, ago=2) == countries(board, ago=1) == {"NO": ["ana"]}
    assert board.entry("ana", ago=2).segments == {"country": "NO"}
    assert countries(board) == countries(board, period="all-time") == {"SE": ["ana"]}


def test_no_one_moves_on_a_closed_board(boards):
    board = boards.create("b", segments=["country"])
    board.submit("ana", 5, segments={"country": "NO"})
    board.close()
    with refused(BoardClosed):
        board.edit("ana", segments={"country": "SE"})
    assert countries(board) == {"NO": ["ana"]}


def test_values_that_look_alike_are_separate_rankings(boards, store):
    board = boards.create("b", segments=["a", "ab"], ties=dense(store))
    values = ["N", "NO", "NO ", "no", "b:N", ":", "{x}", "*", "ÿ", "x" * 64]
    labels = [(name, value) for name in ("a", "ab") for value in values]
    for number, (name, value) in enumerate(labels):
        board.submit(number, number, segments={name: value})
    for number, label in enumerate(labels):
        page = board.top(segment=":".join(label))
        assert (ranks(page), page.total) == ([(str(number), 1)], 1)


def test_a_player_can_move_twice_in_one_list(boards, store):
    board = boards.create("b", segments=["country"], keep="sum", ties=dense(store))
    board.submit_many(
        {"player": "ana", "score": 1, "segments": {"country": c}} for c in ("NO", "SE")
    )
    assert countries(board) == {"SE": ["ana"]}
    assert boards.check().ok
