"""No call costs more for what else the store holds."""

import io
import re
from collections import Counter

import apsw
import pytest

import rankboard
from rankboard import files
from tests.support.checks import fill_many, tidy_fully
from tests.support.loading import load_board

SETTINGS = {"periods": ["daily", "all-time"], "segments": ["land"], "ties": "dense", "retain": 3}
HISTORY = {"history": True, "history_days": 5, "review_top": 2}
RIVALS = SETTINGS | {
    "periods": ["daily", "rolling:2d"],
    "leagues": {"tiers": ["low", "high"], "size": 3, "promote": 1},
    "teams": {"by": "land"},
}
ITEM = {"name": "Ana", "metadata": {"a": 1}, "segments": {"land": "NO"}}


@pytest.fixture
def work(monkeypatch):
    """For each statement, the rows that it scanned or indexed on the fly, and all of its steps."""
    scanned, steps = Counter(), Counter()

    def note(event):
        counts = event["stmt_status"]
        scans = counts["SQLITE_STMTSTATUS_FULLSCAN_STEP"] + counts["SQLITE_STMTSTATUS_AUTOINDEX"]
        scanned[event["sql"]] += scans
        steps[event["sql"]] += counts["SQLITE_STMTSTATUS_VM_STEP"]

    hook = lambda connection: connection.trace_v2(apsw.SQLITE_TRACE_PROFILE, note)  # noqa: E731
    monkeypatch.setattr(apsw, "connection_hooks", [hook])
    return scanned, steps


def age(boards, clock, size):
    """Rows in every table: other boards, other players, bans, and keys both live and expired."""
    board, judged = boards.create("b", **SETTINGS), boards.create("h", **SETTINGS, history=True)
    rivals = boards.create("r", **RIVALS)
    for day in range(2):
        for n in range(size):
            other = boards.create(f"other-{day}-{n}", **SETTINGS)
            other.submit("someone", n, idempotency_key="k", **ITEM)
            board.submit(n, n, idempotency_key=f"{day} {n}", **ITEM)
            board.ban(f"cheat-{n}")
            rivals.submit(n, n, segments={"land": "NO" if n % 2 else n})
            judged.submit_many([{"player": n, "score": n}, {"player": n, "score": 0, "hold": True}])
        clock.advance(hours=13)
    return board


def every_request(boards, board, clock):
    for _ in range(2):
        board.submit("ana", 5, idempotency_key="once", **ITEM)
    board.submit_many([{"player": "bo", "score": 6, "if_score": None}, {"player": 1, "score": 7}])
    board.join("cy", name="Cy")
    board.edit("ana", score=3, name="A", segments={"land": "SE"})
    for where in ({}, {"period": "all-time", "segment": "land:NO"}, {"ago": 1}):
        board.entry(1, **where), board.around(1, **where), board.among([1, 2, "x"], **where)
        board.page(cursor=board.top(2, **where).next, size=2), board.between(1, 3, **where)
        board.rank_of(2, **where), board.score_at(50, **where), board.distribution(3, **where)
        board.view(2, player=1, **where)
    board.periods(), board.bans(2), boards.list(2), boards.entries("ana", ["b"])
    board.remove("bo"), board.ban("ana"), board.unban("ana"), board.update(title="x")
    boards.create("new").submit("ana", 1)
    boards.get("new").close()
    clock.advance(seconds=1)
    boards.get("new").top()

    rivals = boards.get("r")
    rivals.league(1), rivals.submit(1, 500), rivals.league(1), rivals.league(1, ago=1)
    rivals.edit(1, segments={"land": "SE"}), rivals.ban(2)
    rivals.teams(size=2), rivals.team("NO", ago=1), rivals.view(teams=True)

    judged = boards.get("h")
    judged.update(**HISTORY)
    for attempt in (judged.submit("ana", score, **ITEM).attempt for score in (1, 999)):
        judged.void(attempt), judged.accept(attempt)
    judged.history(1, cursor=judged.history(1, 1).next), judged.pending(2), judged.top(ago=1)
    judged.edit("ana", score=3), judged.remove("ana")


def test_no_statement_of_a_request_scans_a_table(store, clock, work):
    scanned, _ = work
    with rankboard.connect(store.url, clock=clock) as boards:
        board = age(boards, clock, 20)
        scanned.clear()
        every_request(boards, board, clock)
        boards.erase("ana"), boards.delete("new"), board.update(teams={"by": "land"})
        clock.advance(days=9)
        tidy_fully(boards)
    assert len(scanned) > 50
    assert list(+scanned) == []


def test_requests_take_no_more_steps_in_a_store_with_ten_times_as_much(clock, work):
    _, steps = work
    totals = []
    for size in (15, 150):
        clock.set("2025-03-05T12:00:00Z")
        with rankboard.connect(":memory:", clock=clock) as boards:
            board = age(boards, clock, size)
            steps.clear()
            every_request(boards, board, clock)
            totals.append(steps.total())
    assert 0 < totals[1] < 1.25 * totals[0]


def test_a_board_without_history_or_teams_never_looks_for_them(store, clock, work):
    _, steps = work
    with rankboard.connect(store.url, clock=clock) as boards:
        board = boards.create("b", **SETTINGS)
        board.join("ana", name=ITEM["name"])
        steps.clear()
        for score in (1, 2):
            board.submit("ana", score, **ITEM), board.around("ana"), board.top(ago=1)
    assert steps
    assert [sql for sql in steps if re.search(r"\b(teams|board_rows)\b", sql)] == []


def test_no_statement_is_compiled_again_for_its_values(store, clock, monkeypatch):
    compiled = []

    def hook(connection):
        # SQLite asks this only while it compiles.
        connection.authorizer = lambda *action: compiled.append(action) or apsw.SQLITE_OK

    monkeypatch.setattr(apsw, "connection_hooks", [hook])
    with rankboard.connect(store.url, clock=clock) as boards:
        board = boards.create("b", **SETTINGS)
        for n in range(6):
            compiled.clear()
            board.submit(n, n, idempotency_key=str(n), **ITEM)
            board.around(n), board.bans(n + 1), boards.list(n + 1)
    assert compiled == []


def test_a_ban_and_an_export_take_no_more_steps_for_other_periods(clock, work):
    _, steps = work
    totals = []
    for days in (4, 40):
        with rankboard.connect(":memory:", clock=clock) as boards:
            board = boards.create("b", periods=["daily"])
            for _ in range(days):
                clock.advance(days=1)
                fill_many(board, ((n, n) for n in range(20)))
            board.submit("cheat", 1)
            steps.clear()
            board.ban("cheat")
            banning = steps.total()
            files.export_file(boards, "b", io.BytesIO())
            totals.append((banning, steps.total() - banning))
    assert all(0 < many < 1.5 * few for few, many in zip(*totals, strict=True))


def test_a_step_of_clearing_a_deleted_board_takes_no_more_for_a_larger_one(tmp_path, work):
    _, steps = work
    totals = []
    for size in (5_000, 50_000):
        load_board(url := str(tmp_path / f"{size}.db"), "b", size)
        with rankboard.connect(url) as boards:
            boards.delete("b")
            steps.clear()
            boards.tidy()
            totals.append(steps.total())
    assert 0 < totals[1] < 1.25 * totals[0]
