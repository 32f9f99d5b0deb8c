"""Whatever a board is known to refuse stops an import before it writes, and a dry run too."""

import pytest

import rankboard
from rankboard import BoardClosed, BoardNotOpen, InvalidInput, Unsupported
from rankboard.model import limits
from tests.files.helpers import load, names, scores
from tests.files.test_import import Interrupted, at_step, interrupt

MOST = 2**63 - 1
LEAGUES = {"periods": ["weekly"], "leagues": {"tiers": ["a"], "size": 20}}


@pytest.fixture(autouse=True)
def short_lists(monkeypatch, tiny_batches):
    monkeypatch.setattr(limits, "LIST_ITEMS", 2)


def skipped(boards, rows, fault, header="player,score", **options):
    """Check that the rows are refused whole, and then import the good ones. List the bad lines."""
    text, before = f"{header}\n{rows.replace(' ', chr(10))}\n", boards.get("b").view().version
    for dry_run in (True, False):
        with pytest.raises(InvalidInput, match=f"{fault}.*--skip-bad-rows"):
            load(boards, text, dry_run=dry_run, **options)
    dry = load(boards, text, dry_run=True, skip_bad_rows=True, **options)
    assert boards.get("b").view().version == before
    done = load(boards, text, skip_bad_rows=True, **options)
    assert (dry.rows, dry.players, dry.bad_rows) == (done.rows, done.players, done.bad_rows)
    assert done.rows + done.skipped == len(rows.split())
    return [int(it.split(":")[0].split()[1]) for it in done.bad_rows]


@pytest.mark.needs("admission")
def test_a_row_of_one_who_is_no_member(boards):
    board = boards.create("b", members_only=True, keep="sum")
    board.join("a"), board.join("b")
    assert skipped(boards, "a,1 b,2 a,3 x,4 b,5 x,6", "line 5: 'x' is not a member") == [5, 7]
    assert scores(boards) == [("b", 7), ("a", 4)]


@pytest.mark.needs("admission")
def test_the_last_places_go_to_the_first_newcomers_in_the_file(boards):
    board = boards.create("b", max_members=3, keep="sum")
    board.join("m"), board.join("cheat"), board.ban("cheat")
    rows = "z,1 z,1 y,3 a,4 m,5 y,6 a,7 b,8"
    assert skipped(boards, rows, "line 5: .*max_members.*'a'") == [5, 8, 9]
    assert scores(boards) == [("y", 9), ("m", 5), ("z", 2)]


def test_a_sum_that_overflows_on_the_way(boards):
    boards.create("b", keep="sum").submit("a", MOST - 2)
    assert skipped(boards, "b,1 a,1 a,1 a,1 a,-9", "line 5: .*'a' beyond 64 bits") == [5]
    assert scores(boards) == [("a", MOST - 9), ("b", 1)]


@pytest.mark.needs("stages")
@pytest.mark.parametrize("counting", [{"min_stages": 3}, {"best_stages": 2}])
def test_a_total_of_stages_that_overflows(boards, counting):
    boards.create("b", stages=["s", "t", "u"], **counting).submit("a", MOST, stage="s")
    rows, header = "b,1,s b,2,t a,5,t", "player,score,stage"
    assert skipped(boards, rows, "line 4: .*64 bits", header, stage="stage") == [4]


def test_a_period_that_earlier_settings_discarded(memory, clock):
    board, day = memory.create("b", periods=["daily"], retain=1), clock().date()
    clock.advance(days=5)
    board.submit("live", 1)
    board.update(retain=30)
    rows = f"a,1,{clock().date()} b,2,{clock().date()} c,3,{day}"
    assert skipped(memory, rows, "line 4: .*discarded", "player,score,day", at="day") == [4]


def test_a_score_that_a_plain_sorted_set_cannot_hold(valkey):
    with rankboard.connect(valkey.url) as boards:
        settings = {"sorted_set": "old", "keep": "sum"}
        with pytest.raises(InvalidInput, match=r"line 4: .*more digits"):
            load(boards, f"player,score\na,1\nb,2\nc,{2**53 + 1}\n", settings=settings)
        assert names(boards) == []
        boards.create("b", **settings).submit("a", 2**53)
        assert skipped(boards, f"b,1 c,2 a,1 d,{2**60}", "line 4: .*more digits") == [4, 5]


def test_a_dry_run_sees_that_a_key_holds_no_sorted_set(valkey):
    valkey.client("old").set("old", "text")
    with rankboard.connect(valkey.url) as boards, pytest.raises(InvalidInput, match="a string"):
        load(boards, "player,score\na,1\n", settings={"sorted_set": "old"}, dry_run=True)


@pytest.mark.parametrize("dry_run", [True, False])
@pytest.mark.parametrize(
    ("settings", "error"),
    [
        (LEAGUES | {"opens_at": "2099-01-01T00:00:00Z"}, BoardNotOpen),
        (LEAGUES | {"closes_at": "2020-01-01T00:00:00Z"}, BoardClosed),
        ({"sorted_set": "old"}, Unsupported),
    ],
)
def test_a_new_board_that_cannot_take_the_rows_is_not_made(memory, settings, error, dry_run):
    with pytest.raises(error):
        load(memory, "player,score\nana,1\n", settings=settings, dry_run=dry_run)
    assert names(memory) == []


def test_dated_rows_make_a_closed_league_of_members(memory):
    settings = LEAGUES | {"closes_at": "2025-03-01T00:00:00Z", "members_only": True}
    load(memory, "player,score,day\nana,1,2025-02-27\n", settings=settings, at="day")
    assert (scores(memory, ago=1), memory.check().problems) == ([("ana", 1)], [])


@pytest.mark.parametrize("change", ["ban", "join"])
def test_a_league_counts_a_row_once_though_the_bad_rows_change(memory, change):
    board = memory.create("b", keep="sum", members_only=True, **LEAGUES)
    for player in "bcd" + "a" * (change == "ban"):
        board.join(player)
    text = "player,score\na,1\nb,1\nc,1\nd,1\n"
    with pytest.raises(Interrupted):
        load(memory, text, skip_bad_rows=True, progress=at_step(1, interrupt))
    getattr(board, change)("a")
    load(memory, text, skip_bad_rows=True)
    assert scores(memory) == [("b", 1), ("c", 1), ("d", 1)]
