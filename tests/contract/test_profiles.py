"""A name or a segment's value holds from its submission's time."""

import io

import pytest

import rankboard
from rankboard import files

SUNDAY, MONDAY = "2025-03-09T23:{:02}:00Z".format, "2025-03-10T00:{:02}:00Z".format


@pytest.fixture
def board(boards, clock):
    clock.set(SUNDAY(30))
    return boards.create(
        "b", periods=["weekly", "all-time"], segments=["league", "clan"], grace=600
    )


def leagues(board):
    """Ana's league last week, this week and in all time, as the tables show it."""
    found = []
    for where in ({"ago": 1}, {}, {"period": "all-time"}):
        names = ["iron", "bronze", "silver", "gold"]
        found += [n for n in names if board.entry("ana", segment=f"league:{n}", **where)] or [None]
    return found


def test_a_promotion_after_the_reset_leaves_last_weeks_table(board, clock):
    board.submit("ana", 9, segments={"league": "bronze"})
    clock.set(MONDAY(1))
    board.submit("ana", 1, segments={"league": "silver"})
    clock.set(MONDAY(11))
    assert board.top(ago=1, segment="league:bronze").final
    assert leagues(board) == ["bronze", "silver", "silver"]


@pytest.mark.parametrize("minute", [2, 30], ids=["late", "backfilled"])
def test_an_old_score_brings_back_no_name_or_value(board, clock, minute):
    clock.set(MONDAY(1))
    board.submit("ana", 1, name="New", segments={"league": "silver"})
    clock.set(MONDAY(minute))
    old = {"name": "Old", "segments": {"league": "bronze"}}
    result = board.submit("ana", 9, at=SUNDAY(59), backfill=minute > 10, **old)
    assert (result.entry.name, leagues(board)) == ("New", ["bronze", "silver", "silver"])
    clock.advance(days=7)
    assert board.submit("ana", 1).entry.segments == {"league": "silver"}


def test_each_period_keeps_the_last_value_set_inside_it(board, clock):
    for at in (SUNDAY(40), SUNDAY(50), MONDAY(1)):
        clock.set(at)
        board.submit("ana", 1, segments={"league": "bronze"})
    board.submit("ana", 1, at=SUNDAY(45), segments={"league": "iron"})
    assert leagues(board) == ["bronze", "bronze", "bronze"]
    board.submit("ana", 1, at=SUNDAY(55), segments={"league": "gold"})
    assert leagues(board) == ["gold", "bronze", "bronze"]


def test_a_late_value_that_is_still_the_newest_reaches_the_present(board, clock):
    board.submit("ana", 1, name="Old", segments={"league": "bronze"})
    clock.set(MONDAY(1))
    board.submit("ana", 1, segments={"clan": "owls"})
    board.submit("ana", 1, at=SUNDAY(59), name="New", segments={"league": "gold", "clan": "bats"})
    assert (board.entry("ana").name, board.entry("ana").segments["clan"]) == ("New", "owls")
    assert leagues(board) == ["gold", "gold", "gold"]


def test_a_late_first_score_takes_the_value_that_its_period_ended_with(board, clock):
    board.join("ana", segments={"league": "bronze"})
    clock.set(MONDAY(1))
    board.submit("ana", 1, segments={"league": "silver", "clan": "owls"})
    assert board.submit("ana", 9, at=SUNDAY(59)).entry.segments == {"league": "bronze"}
    assert leagues(board) == ["bronze", "silver", "silver"]


def test_a_score_dated_after_the_reset_leaves_the_week_that_is_ending(board, clock):
    clock.set(SUNDAY(58))
    board.submit("ana", 9, segments={"league": "bronze"})
    board.submit("ana", 1, at=MONDAY(1), segments={"league": "silver"})
    clock.set(MONDAY(2))
    assert leagues(board) == ["bronze", "silver", "silver"]


def test_what_was_cleared_stays_cleared(board, clock):
    board.submit("ana", 1, name="Rude", segments={"league": "bronze"})
    clock.set(SUNDAY(40))
    board.edit("ana", name=None, segments={"league": None})
    entry = board.submit("ana", 2, at=SUNDAY(35), name="Rude", segments={"league": "bronze"}).entry
    assert (entry.score, entry.name, entry.segments) == (2, None, None)


def test_an_edit_overrules_a_score_from_a_clock_that_is_ahead(board):
    board.submit("ana", 1, at=SUNDAY(34), name="Rude", segments={"league": "gold"})
    entry = board.edit("ana", name="Ana", segments={"league": "iron"})
    assert (entry.name, entry.segments) == ("Ana", {"league": "iron"})


def test_a_stale_score_changes_nothing(boards, clock):
    board = boards.create("b", keep="latest", segments=["league"])
    board.submit("ana", 1, at="2025-03-01T00:00Z", name="Ana", segments={"league": "gold"})
    entry = board.submit("ana", 2).entry
    result = board.submit("ana", 3, at="2025-03-02T00:00Z", name="B", segments={"league": "iron"})
    assert (result.outcome, result.entry, board.entry("ana")) == ("stale", entry, entry)


def test_a_copy_and_an_import_know_when_each_was_set(store, clock):
    clock.set(MONDAY(5))
    rows = (
        f"player,score,at,name,league\nana,1,{MONDAY(1)},New,silver\nana,2,{SUNDAY(50)},Old,bronze"
    )
    options = files.ImportOptions(at="at", name="name", segment=["league"])
    settings = {"periods": ["weekly", "all-time"], "segments": ["league"], "grace": 600}
    backup = io.BytesIO()
    with rankboard.connect(store.url, clock=clock) as boards:
        files.import_file(boards, "b", io.BytesIO(rows.encode()), options, settings=settings)
        files.backup(boards, backup)
        files.restore(boards, io.BytesIO(backup.getvalue()), existing="replace")
        board = boards.get("b")
        result = board.submit("ana", 3, at=SUNDAY(40), name="Older", segments={"league": "iron"})
        assert (result.entry.name, leagues(board)) == ("New", ["bronze", "silver", "silver"])
