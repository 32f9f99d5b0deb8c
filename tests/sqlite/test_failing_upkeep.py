"""One board whose upkeep fails, here for a damaged block, must hold up no other."""

from contextlib import closing

import apsw
import httpx
import pytest

from tests.support.checks import fill, tidy_fully
from tests.support.hosting import hosted
from tests.support.server import ADMIN_KEY

pytestmark = pytest.mark.parametrize("face", ["blocking"])


@pytest.fixture(autouse=True)
def _reset_passes_on_a_damaged_board(boards, store, clock):
    fill(boards.create("damaged", periods=["daily"], announce=True), ana=1, bo=2)
    with closing(apsw.Connection(store.url)) as db:
        db.execute("UPDATE blocks SET body = x'c1ff'")
    fill(boards.create("sound", periods=["daily"], announce=True), cy=3)
    clock.advance(days=1)


def test_the_others_events_are_delivered(store, clock, receiver):
    receiver.deliver(store.url, clock)
    assert [(it["board"], it["type"]) for it in receiver.taken] == [("sound", "period.final")]


def test_it_backs_off_and_shows_in_the_metrics(boards, store, clock, caplog):
    for _ in range(60):
        tidy_fully(boards)
        clock.advance(seconds=10)
    assert sum("upkeep of 'damaged' failed" in line for line in caplog.messages) == 4
    with hosted(store.url, clock=clock) as address:
        metrics = httpx.get(f"{address}/metrics", headers={"authorization": f"Bearer {ADMIN_KEY}"})
    assert "rankboard_upkeep_failing 1" in metrics.text


def test_check_names_it_and_a_repair_lets_it_go_on(boards):
    assert any(it.startswith("damaged: its upkeep fails") for it in boards.check().problems)
    assert boards.check(repair=True).problems == []
    assert [it.type for it in boards.get("damaged").feed()] == ["period.final"]
