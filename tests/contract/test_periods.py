"""Resets, grace, retention, opening, closing and expiry."""

from contextlib import suppress

import pytest

from rankboard import (
    BoardClosed,
    BoardNotFound,
    BoardNotOpen,
    PeriodClosed,
    PeriodInfo,
    PeriodNotFound,
    Submission,
)
from tests.support.checks import (
    fill,
    mentions,
    players,
    refused,
    scores,
    tidy_fully,
    unchanged,
)
from tests.support.clock import instant

# The clock starts at noon on Wednesday, 5 March 2025.
NOON, MIDNIGHT = "2025-03-05T12:00:00Z", "2025-03-06T00:00:00Z"


def reached(result):
    return [placing.period for placing in result.rankings]


def test_each_period_keeps_its_own_score_and_reads_default_to_the_first(boards, clock):
    board = boards.create("b", periods=["weekly", "daily", "all-time", "yearly"])
    fill(board, ana=90, bo=50)
    clock.advance(days=1)
    result = board.submit("bo", 40)
    assert [(p.period, p.outcome, p.score, p.rank) for p in result.rankings] == [
        ("2025-W10", "unchanged", 50, 2),
        ("2025-03-06", "added", 40, 1),
        ("all-time", "unchanged", 50, 2),
        ("2025", "unchanged", 50, 2),
    ]
    assert (result.outcome, board.top().period) == ("unchanged", "2025-W10")


def test_a_reset_happens_on_the_instant_and_writes_nothing(boards, store, clock):
    board = boards.create("b", periods=["daily"])
    clock.set("2025-03-05T23:59:59.999999Z")
    fill(board, ana=1, bo=1)
    with unchanged(store):
        clock.set(MIDNIGHT)
        assert board.entry("ana") is None
        assert players(board.top(ago=1)) == ["ana", "bo"]


def test_every_read_works_on_a_finished_period(boards, clock):
    board = boards.create("b", periods=["all-time", "weekly"])
    fill(board, ana=30, bo=20, cy=10)
    clock.advance(weeks=2)
    fill(board, cy=99, di=98)
    for where in ({"period": "2025-W10"}, {"period": "weekly", "ago": 2}):
        readings = (
            board.page(**where),
            board.around("bo", **where),
            board.among(["cy"], **where),
            board.between(15, **where),
            board.rank_of(25, **where),
            board.score_at(100, **where),
            board.distribution(**where),
            board.view(**where),
        )
        assert {(r.period, r.final, r.total) for r in readings} == {("2025-W10", True, 3)}
        assert board.entry("cy", **where).rank == 3
    assert board.top(period="weekly", ago=1).total == 0


def test_grace_takes_scores_dated_inside_and_then_the_period_is_final(boards, store, clock):
    board = boards.create("b", periods=["daily"], grace=60)
    clock.set("2025-03-06T00:00:59.999999Z")
    assert reached(board.submit("ana", 1, at=NOON)) == ["2025-03-05"]
    assert reached(board.submit("bo", 1)) == ["2025-03-06"]
    assert not board.top(ago=1).final
    clock.advance(microseconds=1)
    assert board.top(ago=1).final
    with unchanged(store), refused(PeriodClosed, "items[1].at"):
        board.submit_many([Submission("cy", 1), Submission("di", 1, at=NOON)])


def test_a_late_score_goes_only_to_its_own_periods_that_are_open(boards, clock):
    board = boards.create("b", periods=["daily", "weekly", "monthly"])
    clock.advance(days=1)
    result = board.submit("ana", 1, at=NOON)
    assert (reached(result), result.entry.rank) == (["2025-W10", "2025-03"], 1)
    assert board.top().total == board.top(ago=1).total == 0
    clock.advance(weeks=1)
    assert reached(board.submit("bo", 1, at=NOON)) == ["2025-03"]


def test_a_score_dated_just_ahead_waits_in_the_next_period(boards, clock):
    board = boards.create("b", periods=["daily"], retain=0)
    clock.set("2025-03-05T23:56:00Z")
    assert reached(board.submit("ana", 1, at=MIDNIGHT)) == ["2025-03-06"]
    assert board.top().total == 0
    tidy_fully(boards)
    clock.set(MIDNIGHT)
    assert players(board.top()) == ["ana"]


def test_backfill_reaches_finished_periods_that_are_kept(boards):
    board = boards.create("b", periods=["daily", "yearly"], retain=1)
    board.close()
    for at, periods in (("2025-03-04", ["2025-03-04", "2025"]), ("2024-03-03", ["2024"])):
        assert reached(board.submit("ana", 1, at=f"{at}T00:00:00Z", backfill=True)) == periods
    assert (players(board.top(ago=1)), board.top(ago=1).final) == (["ana"], True)
    with refused(PeriodClosed, "at", "retain"):
        board.submit("ana", 1, at="2023-01-01T00:00:00Z", backfill=True)


def test_latest_backfilled_newest_first_gives_each_periods_last_score(boards):
    board = boards.create("b", keep="latest", periods=["all-time", "yearly"])
    for score, day in enumerate(["2024-09-01", "2024-05-01", "2023-09-01", "2023-05-01"]):
        result = board.submit("ana", score, at=f"{day}T00:00:00Z", backfill=True)
    assert [placing.outcome for placing in result.rankings] == ["stale", "stale"]
    assert [board.entry("ana", period=p).score for p in ("all-time", "2024", "2023")] == [0, 0, 2]


def test_retain_counts_finished_periods_of_each_kind(boards, clock):
    board = boards.create("b", periods=["daily", "weekly"], retain=2)
    board.submit("ana", 1)
    clock.advance(days=2)
    assert board.top(ago=2).total == 1
    clock.advance(days=1)
    with refused(PeriodNotFound, "period"):
        board.top(ago=3)
    tidy_fully(boards)
    assert board.top(period="weekly").total == 1


def test_a_period_in_grace_outlives_retain(boards, store, clock):
    board = boards.create("b", periods=["daily"], retain=0, grace=3600)
    board.submit("ana", 1)
    clock.set(MIDNIGHT)
    tidy_fully(boards)
    assert board.submit("bo", 0, at=NOON).entry.rank == 2
    clock.advance(hours=1)
    tidy_fully(boards)
    assert not mentions(store, "2025-03-05")


def test_a_shorter_retain_takes_effect_at_once(boards, store, clock):
    board = boards.create("b", periods=["daily"])
    board.submit("ana", 1, metadata={"replay": "of-that-day"})
    clock.advance(days=400)
    tidy_fully(boards)
    assert board.top(ago=400).total == 1
    board.update(retain=399)
    tidy_fully(boards)
    assert not mentions(store, "of-that-day")
    board.update(retain=None)
    assert board.top(ago=400).total == 0


def test_periods_lists_the_current_and_kept_ones_and_the_next_reset(boards, clock):
    board = boards.create("b", periods=["daily", "all-time"], timezone="Asia/Tokyo", retain=3)
    for days in (2, 1, 1):
        board.submit("ana", 1)
        clock.advance(days=days)
    listed = board.periods()
    assert [(p.id, p.current, p.final) for p in listed] == [
        ("2025-03-09", True, False),
        ("2025-03-08", False, True),
        ("2025-03-07", False, True),
        ("all-time", True, False),
    ]
    start, end = instant("2025-03-08T15:00:00Z"), instant("2025-03-09T15:00:00Z")
    assert listed[0] == PeriodInfo("2025-03-09", "daily", start, end, True, False)
    assert listed[-1] == PeriodInfo("all-time", "all-time", None, None, True, False)
    assert listed.next_reset == board.view().next_reset == end
    assert [p.id for p in board.periods(2)] == ["2025-03-09", "2025-03-08", "all-time"]
    board.close()
    assert board.periods().next_reset is None


def test_cron_periods_are_named_by_their_start_in_utc(boards, clock):
    lines = ["cron:0 6 * * 1", "cron:0 6 * * *"]
    board = boards.create("b", periods=lines, timezone="Europe/Oslo", keep="sum")
    clock.set("2025-03-03T05:00:00Z")
    week, day = reached(board.submit("ana", 1))
    assert week == "2025-03-03T05:00:00Z" != day
    clock.advance(days=1)
    board.submit("ana", 1)
    assert board.entry("ana", period=week).score == 2
    assert board.entry("ana", period=day) == board.entry("ana", period=lines[1], ago=1)
    assert board.entry("ana", period=day).score == 1


def test_a_board_takes_scores_from_its_opening_until_its_close(boards, store, clock):
    board = boards.create("b", opens_at="2025-03-05T13:00:00Z", closes_at=MIDNIGHT, grace=60)
    board.join("ana")
    clock.set("2025-03-05T12:59:59.999999Z")
    with unchanged(store), refused(BoardNotOpen):
        board.submit("ana", 1)
    assert board.view().status == "upcoming"
    for now in ("2025-03-05T13:00:00Z", "2025-03-05T23:59:59.999999Z"):
        clock.set(now)
        assert board.submit(now, 1).outcome == "added"
        assert (board.view().status, board.top().final) == ("open", False)
    clock.set(MIDNIGHT)
    with unchanged(store):
        for write in (
            lambda: board.submit("ana", 1),
            lambda: board.submit("ana", 1, at="2025-03-05T23:59:59Z"),
            lambda: board.join("bo"),
        ):
            with refused(BoardClosed):
                write()
    assert (board.view().status, board.top().final) == ("closed", True)


def test_closing_is_at_once_and_closing_again_keeps_the_time(boards, clock):
    board = boards.create("b", opens_at="2026-01-01T00:00:00Z")
    assert board.close().closes_at == clock()
    clock.advance(hours=1)
    assert board.close().closes_at == instant(NOON)
    assert board.view().status == "closed"


@pytest.mark.parametrize("closes_at", ["2025-03-06T18:00:00Z", "2025-03-07T00:00:00Z"])
def test_retain_stops_counting_at_the_close(boards, store, clock, closes_at):
    clock.set("2025-03-04T12:00:00Z")
    board = boards.create("b", periods=["daily"], retain=1, closes_at=closes_at)
    for player in ("tuesday", "wednesday", "thursday"):
        board.submit(player, 1, metadata={"on": f"{player}!"})
        clock.advance(days=1)
    clock.advance(days=400)
    tidy_fully(boards)
    assert players(board.top(period="2025-03-06")) == players(board.top(ago=401)) == ["thursday"]
    assert [period.id for period in board.periods()][1:] == ["2025-03-06", "2025-03-05"]
    assert not mentions(store, "tuesday!")

    board.update(retain=0)
    tidy_fully(boards)
    assert [period.id for period in board.periods()][1:] == ["2025-03-06"]
    assert not mentions(store, "wednesday!")


def test_an_admin_can_still_correct_a_final_ranking(boards):
    board = boards.create("b")
    fill(board, cheat=99, gone=50, ana=1)
    board.close()
    board.ban("cheat")
    board.remove("gone")
    board.edit("ana", score=2)
    board.submit("bo", 3, backfill=True)
    assert (scores(board.top()), board.top().final) == ([("bo", 3), ("ana", 2)], True)


def test_a_board_is_gone_delete_after_its_close_with_or_without_tidying(boards, store, clock):
    board = boards.create("match-1", delete_after=60)
    board.submit("anastasia", 1)
    clock.advance(days=30)
    board.close()
    clock.advance(seconds=59)
    tidy_fully(boards)
    assert board.top().total == 1
    clock.advance(seconds=1)
    for read in (board.top, lambda: boards.get("match-1")):
        with refused(BoardNotFound):
            read()
    tidy_fully(boards)
    assert mentions(store, "match-1") == mentions(store, "anastasia") == []


def test_the_name_of_an_expired_board_is_free(boards, clock):
    boards.create("b", closes_at=MIDNIGHT, delete_after=0).submit("ana", 1)
    clock.set(MIDNIGHT)
    board = boards.create("b", order="asc")
    board.submit("bo", 1)
    tidy_fully(boards)
    assert players(board.top()) == ["bo"]


def test_reopening_a_board_calls_off_its_deletion(boards, clock):
    board = boards.create("b", delete_after=60)
    board.submit("ana", 1)
    board.close()
    board.update(closes_at=None)
    clock.advance(days=1)
    tidy_fully(boards)
    assert board.submit("bo", 0).entry.rank == 2


def test_tidying_gets_through_many_expired_boards(boards, store, clock):
    for number in range(25):
        boards.create(f"match-{number}", closes_at=MIDNIGHT, delete_after=0)
    clock.set(MIDNIGHT)
    tidy_fully(boards)
    assert not mentions(store, "match-")


def test_a_board_that_expires_as_it_closes_is_gone_for_the_closer_too(boards):
    board = boards.create("b", delete_after=0)
    board.close()
    for use in (board.top, lambda: board.update(closes_at=None)):
        with pytest.raises(BoardNotFound):
            use()


@pytest.mark.parametrize("ending", ["close", "announcement", "cut-offs"])
def test_a_clock_that_is_set_back_reopens_nothing(connect, clock, ending):
    prizes = [{"name": "gold", "top": 1}]
    board = connect().create("b", periods=["daily"], announce=ending != "cut-offs", prizes=prizes)
    clock.set("2025-03-05T23:59:59Z")
    board.submit("ana", 5)
    other = connect().get("b")
    if ending == "close":
        board.close()
    else:
        clock.advance(seconds=1)
        assert board.feed() if ending == "announcement" else board.winners(ago=1)
    clock.advance(seconds=-2)
    for late in (board, other, connect().get("b")):
        with suppress(BoardClosed, PeriodClosed):
            late.submit("eve", 9)
    assert players(board.top(period="2025-03-05")) == ["ana"]
