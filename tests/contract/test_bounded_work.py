"""The costliest legal reads leave the event loop free for others."""

import asyncio
from datetime import timedelta

import pytest

import rankboard
from rankboard.boards.admin.upkeep import tidy_fully
from rankboard.boards.core.access import Caller
from rankboard.boards.history.attempts import GetHistory
from tests.support.checks import refused
from tests.support.work import calls, longest_turn

CRONS = ["cron:* * * * *", "cron:0 * * * *", "cron:30 2 * * *", "cron:0 6 * * 1"]


@pytest.fixture
def path(tmp_path):
    """SQLite, because its reads never yield by themselves."""
    return tmp_path / "boards.db"


@pytest.fixture
def local(path, clock):
    with rankboard.connect(path, clock=clock) as boards:
        yield boards


@pytest.fixture
def turn(path, clock):
    """The longest turn of the loop that a read takes on a new connection."""

    async def measure(read):
        async with rankboard.connect_async(path, clock=clock) as boards:
            return await longest_turn(read(boards))

    return lambda read: asyncio.run(measure(read))


def test_a_lookup_on_many_boards_takes_them_one_turn_each(local, turn):
    names = [local.create(f"b{n}", periods=CRONS[:1]).name for n in range(100)]
    one = turn(lambda boards: boards.entries("ana", names[:1], ago=100))
    assert turn(lambda boards: boards.entries("ana", names, ago=100)) < 10 * one


def test_a_summary_works_out_each_boards_periods_in_a_turn_of_its_own(local, turn):
    for n in range(60):
        local.create(f"b{n}", periods=[f"cron:{n} 6 * * {day}" for day in range(4)], grace=10**6)
    local.summary()
    assert turn(lambda boards: boards.summary()) < 3 * calls(local.summary)


def test_a_period_past_a_large_retain_is_refused_for_little_work(local):
    board = local.create("b", periods=CRONS, timezone="Europe/Oslo", retain=10_000)

    def read():
        with refused(rankboard.PeriodNotFound, "period"):
            board.top(period="2001-01-01T00:00:00Z")

    board.top()  # the first call of a verb reads its declaration
    assert calls(read) < 4_000


def test_a_long_list_of_periods_is_made_over_many_turns(local, turn, clock):
    board = local.create("b", periods=[CRONS[0], "all-time"])
    for hundreds in range(30):
        times = [clock() - timedelta(minutes=100 * hundreds + n) for n in range(100)]
        board.submit_many([{"player": "ana", "score": 1, "at": at} for at in times], backfill=True)

    async def read(boards):
        listed = await (await boards.get("b")).periods(10_000)
        assert len(listed) == 3001
        assert listed[2999].starts_at == clock() - timedelta(minutes=2999)

    assert turn(read) < calls(lambda: board.periods(10_000)) / 4


def test_listing_boards_works_out_no_periods(local):
    for n in range(50):
        local.create(f"b{n}", periods=[f"cron:{n} 6 * * {day}" for day in range(4)], grace=10**6)
    assert calls(local.list) < 50 * 10


def test_a_long_history_is_worked_through_in_short_turns(local, turn, clock):
    async def void(boards):
        await (await boards.get(name)).void(first)

    async def show_a_stranger(boards):
        await boards._backend.answer(GetHistory(name, "ana"), Caller("stranger"))

    async def fold(boards):
        await (await boards.get(name)).update(history_days=1)
        await tidy_fully(boards._backend._session)

    async def erase(boards):
        await boards.erase("bo")

    longest = []
    for name, lists in ("short", 3), ("long", 15):
        board = local.create(name, history=True, keep="sum")
        first = board.submit("ana", 9).attempt
        for _ in range(lists):
            board.submit_many([{"player": "bo", "score": 1}] * 250)
            board.submit_many([{"player": "ana", "score": 1, "hold": True}] * 500)
        longest.append([turn(void), turn(show_a_stranger)])
        clock.advance(days=2)
        longest[-1].append(turn(fold))
        for _ in range(lists):
            board.submit_many([{"player": "bo", "score": 1}] * 250)
        longest[-1].append(turn(erase))
    assert [long < 2 * short for short, long in zip(*longest, strict=True)] == [True] * 4
