"""What a player's own token may do to a board, on each store."""

from contextlib import ExitStack

import pytest

import rankboard
from rankboard import Forbidden, InvalidInput, PeriodClosed
from tests.support.checks import players, refused, unchanged
from tests.support.hosting import hosted
from tests.support.processes import in_threads
from tests.support.server import WRITE_KEY, guest_token, token

pytestmark = pytest.mark.parametrize("face", ["blocking"])

REVIEWED = {"player_writes": True, "history": True, "review_top": 1, "announce": True}
DAY = "2025-03-05"


@pytest.fixture
def through(store, clock):
    """Gives the board `b` as the holder of a key or a token sees it."""
    with ExitStack() as opened:
        url = opened.enter_context(hosted(store.url, clock=clock))
        yield lambda key: opened.enter_context(rankboard.connect(url, key=key)).get("b")


def code_of(call):
    try:
        return call().outcome
    except rankboard.RankboardError as error:
        return error.code


def test_a_token_may_have_ten_attempts_pending(boards, through):
    board = boards.create("b", **REVIEWED)
    board.accept(board.submit("ana", 50).attempt)
    own = through(token("eve"))
    codes = in_threads(lambda n: code_of(lambda: own.submit("eve", n)), range(100, 114))
    assert sorted(codes) == ["pending"] * 10 + ["too_many_pending"] * 4
    assert own.submit("eve", 1).outcome == "added"
    assert through(WRITE_KEY).submit("eve", 200).outcome == "pending"
    assert through(token("fay")).submit("fay", 200).outcome == "pending"
    board.void(board.pending()[0].id)
    assert own.submit("eve", 300).outcome == "pending"
    assert boards.check().ok


def test_a_list_that_would_pass_the_quota_changes_nothing(boards, through):
    board = boards.create("b", **REVIEWED)
    with refused(rankboard.TooManyPending, "items[10]"):
        through(token("eve")).submit_many([{"player": "eve", "score": n} for n in range(11)])
    assert (list(board.pending()), board.view().attempts) == ([], 0)


def test_the_guests_at_one_address_share_a_quota(store, boards, through):
    board = boards.create("b", **REVIEWED)
    for guest in map(str, range(10)):
        through(guest_token(guest)).submit_many([{"player": guest, "score": 1}] * 10)
    late = through(guest_token("late"))
    assert code_of(lambda: late.submit("late", 1)) == "too_many_pending"
    assert through(token("ana")).submit("ana", 1).outcome == "pending"
    assert not [it for it in store.contents() if b"127.0.0.1" in it]
    board.ban("0")
    assert late.submit("late", 1).outcome == "pending"


def test_a_blind_board_neither_refuses_nor_loses_what_is_past_the_quota(boards, through, clock):
    board = boards.create("b", blind=True, **REVIEWED)
    own = through(token("eve"))
    assert {own.submit("eve", n).outcome for n in range(13)} == {"accepted"}
    board.close()
    clock.advance(minutes=5)
    assert [it.score for it in board.pending()] == list(range(10))
    assert [it.type for it in board.feed()] == ["attempt.pending"] * 10
    for attempt in board.pending():
        board.void(attempt.id)
    assert not board.top().final
    first = board.pending(2)
    assert [it.score for it in (*first, *board.pending(2, cursor=first.next))] == [10, 11, 12]
    board.accept(first[1].id)
    assert (board.void_pending(), board.entry("eve").score, board.top().final) == (2, 11, True)
    assert boards.check().ok


def test_a_blind_boards_past_periods_do_not_tell_whether_a_score_was_held(boards, through, clock):
    board = boards.create("b", blind=True, periods=["daily"], **REVIEWED)
    board.submit("eve", 1)
    clock.advance(days=1)
    for key in (None, token("eve"), WRITE_KEY):
        seen = through(key)
        held = seen.view(ago=1).final, seen.periods(), board.view(ago=1, public=True).final
        board.accept(board.history("eve")[0].id)
        assert (
            seen.view(ago=1).final,
            seen.periods(),
            board.view(ago=1, public=True).final,
        ) == held
    assert board.view(ago=1).final


@pytest.mark.parametrize("stage", [None, pytest.param("s", marks=pytest.mark.needs("stages"))])
def test_an_edit_on_a_blind_board_does_not_tell_whether_a_score_was_held(boards, through, stage):
    settings = {"periods": ["daily", "all-time"], "stages": stage and [stage]}
    board, game = boards.create("b", blind=True, **settings, **REVIEWED), through(WRITE_KEY)
    board.accept(board.submit("ana", 100, stage=stage).attempt)
    for player, score in ("low", 99), ("high", 101):
        game.submit(player, score, stage=stage)
        assert game.edit(player, name="New", metadata={"a": 1}, stage=stage) is None
        assert game.member(player).name == "New"
    assert (board.entry("high"), boards.check().problems) == (None, [])
    board.accept(board.history("high")[-1].id)
    for period in ("daily", "all-time"):
        shown = {it.player: it.metadata for it in board.top(period=period, stage=stage)}
        assert shown == {"high": {"a": 1}, "ana": None, "low": {"a": 1}}
    assert boards.check().problems == []
    game.join("idle")
    with refused(rankboard.PlayerNotFound, "player"):
        game.edit("idle", metadata={"a": 1}, stage=stage)


def test_a_score_may_name_the_period_in_which_it_was_played(boards, through, clock):
    board = boards.create("b", player_writes=True, periods=["daily", "all-time"], grace=600)
    own = through(guest_token("ana"))
    clock.set(f"{DAY}T23:58:00Z")
    assert own.submit("ana", 1, period=DAY).entry.at == clock()
    clock.set("2025-03-06T00:01:00Z")
    late = own.submit("ana", 2, period=DAY, idempotency_key="k")
    assert late.entry.at.isoformat() == f"{DAY}T23:59:59.999999+00:00"
    assert [it.period for it in late.rankings] == [DAY, "all-time"]
    assert (board.top().total, players(board.top(ago=1))) == (0, ["ana"])
    assert own.submit("ana", 3, period="daily").rankings[0].period == "2025-03-06"

    clock.set("2025-03-06T00:10:00Z")
    again = own.submit("ana", 2, period=DAY, idempotency_key="k")
    assert (again.replayed, again.rankings[0].period) == (True, DAY)
    with refused(rankboard.IdempotencyConflict, "idempotency_key"):
        own.submit("ana", 2, idempotency_key="k")
    with refused(PeriodClosed, "period"):
        own.submit("ana", 9, period=DAY)
    assert board.submit("ana", 9, period=DAY, backfill=True).rankings[0].period == DAY


def test_a_score_cannot_name_a_period_that_it_was_not_played_in(store, boards, through, clock):
    clock.set(f"{DAY}T00:01:00Z")
    settings = {"periods": ["daily"], "grace": 600, "opens_at": f"{DAY}T00:00:00Z"}
    board = boards.create("b", player_writes=True, **settings)
    own = through(token("ana"))
    with unchanged(store):
        with refused(PeriodClosed, "period", "before the board opened"):
            own.submit("ana", 1, period="2025-03-04")
        for period in ("2025-03-06", "2025-W10", ""):
            with refused(InvalidInput, "period"):
                own.submit("ana", 1, period=period)
        with refused(InvalidInput, "period", "instead of at"):
            board.submit("ana", 1, period=DAY, at=clock())


@pytest.mark.needs("teams")
def test_only_a_key_sets_a_team_unless_teams_are_open(store, boards, through):
    board = boards.create("b", player_writes=True, segments=["land", "clan"], teams={"by": "clan"})
    board.join("eve", segments={"clan": "red"})
    own = through(token("eve"))
    with unchanged(store):
        for clan in ("blue", None):
            with refused(Forbidden, "segments.clan"):
                own.submit("eve", 1, segments={"clan": clan})
            with refused(Forbidden, "segments.clan"):
                own.join("eve", segments={"clan": clan})
    assert own.submit("eve", 1, segments={"land": "NO"}).entry.segments["clan"] == "red"
    board.update(open_teams=True)
    own.join("eve", segments={"clan": "blue"})
    assert [it.team for it in board.teams()] == ["blue"]


@pytest.mark.parametrize("name", ["\u202eevil", "x" * 400])
def test_a_new_board_checks_the_names_from_every_token(boards, through, name):
    board = boards.create("b", player_writes=True)
    own = through(token("eve"))
    with refused(InvalidInput, "name"):
        own.submit("eve", 1, name=name)
    board.update(check_names=False)
    assert own.submit("eve", 1, name=name).entry.name == name
