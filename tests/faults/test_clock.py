"""A clock that steps back, as when a host's time is corrected."""

import asyncio

import pytest

import rankboard
from tests.support.checks import players, scores


@pytest.fixture
def boards(url, clock):
    with rankboard.connect(url, clock=clock) as boards:
        yield boards


def test_ties_still_go_to_whoever_arrived_first(boards, url, clock):
    board = boards.create("race")
    board.submit("zoe", 5)
    clock.advance(hours=-1)
    board.submit("max", 5)
    clock.advance(hours=-1)
    with rankboard.connect(url, clock=clock) as restarted:
        restarted.get("race").submit("ana", 5)
    assert players(board.top()) == ["zoe", "max", "ana"]


def test_the_latest_score_is_still_the_last_to_arrive(boards, clock):
    board = boards.create("rating", keep="latest")
    board.submit("ana", 1500)
    clock.advance(hours=-1)
    assert board.submit("ana", 1400).outcome == "changed"
    assert scores(board.top()) == [("ana", 1400)]


def test_a_retry_is_still_a_replay(boards, clock):
    board = boards.create("coins", keep="sum", periods=["all-time", "daily"])
    board.submit("ana", 5, idempotency_key="k")
    clock.advance(days=-1)
    assert board.submit("ana", 5, idempotency_key="k").replayed
    assert scores(board.top()) == [("ana", 5)]


def test_a_step_back_over_a_reset_reopens_the_old_period_and_loses_neither(boards, clock):
    clock.set("2025-03-05T23:59:59Z")
    board = boards.create("daily", periods=["daily"], retain=1)
    board.submit("ana", 1)
    clock.advance(seconds=2)
    board.submit("bo", 2)
    clock.advance(seconds=-2)
    board.submit("cy", 3)
    assert boards.check().ok  # which tidies, and must not take the newer period for expired
    clock.advance(seconds=2)
    assert players(board.top()) == ["bo"]
    assert players(board.top(ago=1)) == ["cy", "ana"]


def test_viewers_still_get_each_change_under_a_higher_version(url, clock):
    async def scenario():
        async with rankboard.connect_async(url, clock=clock) as boards, asyncio.timeout(30):
            board = await boards.create("live")
            views = board.watch()
            seen = [await anext(views)]
            for score in (1, 2):
                clock.advance(hours=-1)
                await board.submit("ana", score)
                while scores((view := await anext(views)).top) != [("ana", score)]:
                    pass
                seen.append(view)
            assert seen[0].version < seen[1].version < seen[2].version

    asyncio.run(scenario())
