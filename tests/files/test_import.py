"""An import leaves what submitting its rows would, whatever else happens meanwhile."""

import random
from datetime import timedelta
from tempfile import TemporaryFile

import pytest

import rankboard
from rankboard import BoardClosed, Conflict, InvalidInput
from rankboard.files.scratch import Sorter
from rankboard.model import limits
from tests.files.helpers import load, names, records, scores, stored
from tests.support.stores import dense, sized


def test_the_sort_holds_across_runs_and_levels(tiny_batches):
    dice = random.Random(1)
    items = [dice.randbytes(dice.randrange(4)) for _ in range(3000)]
    with TemporaryFile() as scratch:
        sorter = Sorter(scratch)
        for start in range(0, len(items), 31):
            sorter.add(items[start : start + 31])
        assert [item for batch in sorter.batches() for item in batch] == sorted(items)


def random_rows(dice, now, *, dated, extras, players):
    for _ in range(240):
        row = {"player": f"p{dice.randrange(players)}", "score": [dice.randint(-3, 3)] * 2}
        row["score"][1] = dice.randint(0, 1)
        if dated:
            row["at"] = (now - timedelta(hours=9 * dice.randrange(9))).isoformat()
        if extras:
            country, level = dice.choice(["NO", "SE", ""]), dice.choice(["1", "2", ""])
            row["name"] = dice.choice(["Ann", "Bob", None])
            row["segments"] = {"country": country} if country else None
            row["metadata"] = {"level": level} if level else None
        yield row


def as_csv(rows):
    lines = ["player,a,b,at,name,country,level"]
    for row in rows:
        country, level = (next(iter((row.get(k) or {0: ""}).values())) for k in _NESTED)
        cells = [row["player"], *row["score"], row.get("at", ""), row.get("name") or ""]
        lines.append(",".join(map(str, [*cells, country, level])))
    return "\n".join(lines)


_NESTED = ("segments", "metadata")


def compare_with_submitting(boards, clock, keep, *, dated, extras, players, in_use, third="dense"):
    dice = random.Random(f"{keep}{dated}{extras}{players}")
    rows = list(random_rows(dice, clock(), dated=dated, extras=extras, players=players))
    settings = {
        "keep": keep,
        "ties": dice.choice(["ordinal", "competition", third]),
        "columns": ["a", {"name": "b", "order": "asc"}],
        "periods": ["daily", "all-time", "weekly"],
        "segments": ["country"],
        "retain": 2,
    }
    reference = boards.create("submitted", **settings)
    if in_use:
        for board in reference, boards.create("b", **settings):
            board.submit("p1", [1, 1], name="First", segments={"country": "DK"})
    reference.submit_many(rows, backfill=True)
    roles = {"name": "name", "segment": ["country"], "metadata": ["level"]} if extras else {}
    at = "at" if dated else None
    done = load(boards, as_csv(rows), settings=settings, score=["a", "b"], at=at, **roles)

    imported, submitted = stored(boards), stored(boards, "submitted")
    assert imported.pop("stamp") >= submitted.pop("stamp")  # the import's action takes one too
    assert imported == submitted
    assert records(boards, segment="country:NO") == records(
        boards, "submitted", segment="country:NO"
    )
    assert (done.rows, done.players) == (len(rows), len({row["player"] for row in rows}))
    assert names(boards) == ["b", "submitted"]


@pytest.mark.parametrize("keep", ["best", "latest", "sum"])
@pytest.mark.parametrize(
    ("dated", "extras", "players"),
    [
        (False, False, 2000),
        (False, False, 3),
        (False, True, 40),
        (True, False, 40),
        (True, True, 40),
    ],
)
def test_the_bulk_path_equals_submitting(memory, clock, tiny_batches, keep, dated, extras, players):
    compare_with_submitting(
        memory, clock, keep, dated=dated, extras=extras, players=players, in_use=False
    )


@pytest.mark.parametrize(("keep", "in_use"), [("latest", False), ("sum", True)])
def test_on_every_store_an_import_equals_submitting(
    boards, clock, tiny_batches, keep, in_use, store
):
    compare_with_submitting(
        boards,
        clock,
        keep,
        dated=True,
        extras=True,
        players=sized(store, 40, 12),
        in_use=in_use,
        third=dense(store),
    )


def test_file_order_breaks_ties_and_later_scores_come_after(boards):
    load(boards, "player,score\nmia,50\nzed,50\nabe,50\n")
    boards.get("b").submit("aaa", 50)
    assert [player for player, _ in scores(boards)] == ["mia", "zed", "abe", "aaa"]


# Three lists' worth, in which each of 400 players scores 1, 2 and 3.
GAMES = "player,score\n" + "".join(f"p{n % 400},{n // 400 + 1}\n" for n in range(1200))


@pytest.fixture
def games(store, monkeypatch):
    """The same, with shorter lists on a slow store."""
    monkeypatch.setattr(limits, "LIST_ITEMS", sized(store, 500, 10))
    players = limits.LIST_ITEMS * 4 // 5
    rows = (f"p{n % players},{n // players + 1}\n" for n in range(3 * players))
    return "player,score\n" + "".join(rows)


class Interrupted(BaseException):
    pass


def at_step(number, action):
    """A progress callback that acts at that step of writing."""
    steps = []

    def progress(stage, done, total):
        if stage == "Writing":
            steps.append(done)
            if len(steps) == number:
                action()

    return progress


def interrupt():
    raise Interrupted


def totals(boards):
    return {score for player, score in scores(boards) if player != "live"}


@pytest.mark.parametrize("in_use", [False, True])
def test_a_rerun_after_an_interruption_adds_each_row_once(boards, clock, games, in_use):
    board = boards.create("b", keep="sum")
    if in_use:
        board.submit("live", 1)
    with pytest.raises(Interrupted):
        load(boards, games, progress=at_step(2, interrupt))
    assert board.view().attempts == (2 * limits.LIST_ITEMS + 1 if in_use else 0)
    clock.advance(hours=1)
    assert load(boards, games).outcome == "added"
    assert (totals(boards), board.view().attempts) == ({6}, games.count("\n") - 1 + in_use)
    assert names(boards) == ["b"]

    assert load(boards, games).outcome == "repeated"
    assert totals(boards) == {6}
    assert boards.check().ok


def test_a_rerun_adds_each_row_once_though_the_board_has_grown(memory):
    board = memory.create("b", keep="sum")
    board.submit("live", 1)
    with pytest.raises(Interrupted):
        load(memory, GAMES, progress=at_step(1, interrupt))
    board.update(periods=["all-time", "rolling:30d"])
    load(memory, GAMES)
    assert totals(memory) == {6}


def test_again_adds_the_same_rows_on_purpose(memory):
    load(memory, GAMES, settings={"keep": "sum"})
    for total in (12, 18):
        load(memory, GAMES, again=True)
        assert totals(memory) == {total}


def test_a_rerun_keeps_tie_order_on_a_latest_board(memory):
    text = "player,score\n" + "a,1\na,7\nb,7\n" + "".join(f"p{n},0\n" for n in range(600))
    memory.create("b", keep="latest").submit("live", 1)
    with pytest.raises(Interrupted):
        load(memory, text, progress=at_step(1, interrupt))
    load(memory, text)
    assert scores(memory)[:2] == [("a", 7), ("b", 7)]
    assert memory.get("b").view().attempts == 604


@pytest.mark.parametrize(
    ("text", "hours", "why"), [(GAMES, 25, "too old"), (GAMES + "x,1\n", 0, "other rows")], ids="ab"
)
def test_a_sum_that_cannot_be_resumed_is_refused(memory, clock, text, hours, why):
    memory.create("b", keep="sum").submit("live", 1)
    with pytest.raises(Interrupted):
        load(memory, GAMES, progress=at_step(1, interrupt))
    before = scores(memory)
    clock.advance(hours=hours)
    assert memory.check().ok
    # Neither a dry run nor a file with a bad row gives the earlier import up.
    assert "count twice" in load(memory, text, abandon=True, dry_run=True).warnings[0]
    with pytest.raises(InvalidInput, match="64 bits"):
        load(memory, f"player,score\nlive,{2**63 - 1}\n", abandon=True)
    for dry_run in (True, False):
        with pytest.raises(Conflict, match=f"{why}.*--abandon.*count twice") as refused:
            load(memory, text, again=True, dry_run=dry_run)
        assert "count twice" in refused.value.question.text
    assert scores(memory) == before
    done = load(memory, text, abandon=True)
    assert (done.outcome, "count twice" in done.warnings[0]) == ("added", True)
    assert totals(memory) >= {7, 9}


def test_an_import_that_can_be_resumed_is_not_abandoned(memory):
    memory.create("b", keep="sum").submit("live", 1)
    with pytest.raises(Interrupted):
        load(memory, GAMES, progress=at_step(1, interrupt))
    assert load(memory, GAMES, abandon=True).warnings == []
    assert totals(memory) == {6}
    assert "nothing would change" in load(memory, GAMES, dry_run=True).warnings[0]


@pytest.mark.parametrize("board_is", ["missing", "empty", "in use"])
def test_a_score_that_arrives_meanwhile_is_kept(boards, connect, games, board_is):
    other = connect()
    if board_is != "missing":
        other.create("b", keep="sum")
    if board_is == "in use":
        other.get("b").submit("live", 0)
    submit = at_step(1, lambda: other.create("b", keep="sum").submit("live", 9))
    load(boards, games, settings={"keep": "sum"}, progress=submit)
    assert (scores(boards)[0], totals(boards)) == (("live", 9), {6})


@pytest.mark.parametrize("in_use", [False, True])
def test_bans_hold(boards, in_use):
    board = boards.create("b")
    if in_use:
        board.submit("cheat", 5)
    board.ban("cheat")
    text = "player,score\nana,1\ncheat,999\n"
    with pytest.raises(InvalidInput, match=r"line 3: .*'cheat' is banned"):
        load(boards, text)
    assert scores(boards) == []
    assert load(boards, text, skip_bad_rows=True).skipped == 1
    assert (scores(boards), list(board.bans())) == ([("ana", 1)], ["cheat"])
    board.unban("cheat")
    assert scores(boards) == [("cheat", 5)] * in_use + [("ana", 1)]


def test_a_ban_that_arrives_meanwhile_holds_and_the_rest_can_follow(memory):
    board = memory.create("b", keep="sum")
    board.submit("live", 1)
    with pytest.raises(Conflict, match=r"line 701: .*'p299' is banned.*--skip-bad-rows"):
        load(memory, GAMES, progress=at_step(1, lambda: board.ban("p299")))
    load(memory, GAMES, skip_bad_rows=True)
    assert (totals(memory), board.view().total) == ({6}, 400)


def test_a_sum_beyond_64_bits_writes_nothing(memory):
    most = 2**63 - 1
    text = f"player,score\nbo,1\nana,{most}\nana,1\n"
    with pytest.raises(InvalidInput, match=r"line 4: .*beyond 64 bits"):
        load(memory, text, settings={"keep": "sum"})
    assert load(memory, text, settings={"keep": "sum"}, skip_bad_rows=True).skipped == 1
    with pytest.raises(InvalidInput, match=r"line 1202: .*'ana' beyond 64 bits"):
        load(memory, GAMES + "ana,1\n")
    assert scores(memory) == [("ana", most), ("bo", 1)]


def test_a_closed_board_takes_only_dated_rows(memory):
    memory.create("b").close()
    text = "player,score,day\nana,1,2025-01-01\n"
    with pytest.raises(BoardClosed):
        load(memory, text)
    load(memory, text, at="day")
    assert scores(memory) == [("ana", 1)]


def test_an_expired_board_gives_up_its_name(memory, clock):
    memory.create("b", closes_at=clock() + timedelta(seconds=1), delete_after=0).submit("old", 1)
    clock.advance(minutes=1)
    with pytest.raises(rankboard.BoardNotFound):
        memory.get("b")
    load(memory, "player,score\nana,1\n")
    assert scores(memory) == [("ana", 1)]
