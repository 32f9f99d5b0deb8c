"""Who may send a score, and how many: `max_attempts`, `members_only` and `max_members`."""

import asyncio
import io
from collections import Counter
from contextlib import ExitStack
from datetime import timedelta

import pytest

import rankboard
from rankboard import (
    BoardClosed,
    BoardFull,
    Forbidden,
    IdempotencyConflict,
    InvalidCursor,
    InvalidInput,
    InvalidScore,
    NoAttemptLimit,
    NoAttemptsLeft,
    NotAMember,
    PlayerBanned,
    ScoreConflict,
    Submission,
    UnknownStage,
    Unsupported,
    files,
)
from rankboard.boards.core import ban_steps
from rankboard.boards.players import attempt_limits
from rankboard.model import limits
from rankboard.model.stored import rows
from rankboard.stores.valkey.board import stored
from tests.support import processes
from tests.support.checks import (
    fill,
    fill_many,
    mentions,
    pages,
    players,
    refused,
    scores,
    tidy_fully,
    unchanged,
)
from tests.support.hosting import hosted
from tests.support.server import WRITE_KEY, guest_token, token
from tests.support.stored_rows import put_row, rows_of

pytestmark = pytest.mark.needs("admission")
ONE_FACE = pytest.mark.parametrize("face", ["blocking"])


@pytest.fixture
def through(store, clock):
    """Gives the board `b` as the holder of a key or a token sees it."""
    with ExitStack() as opened:
        url = opened.enter_context(hosted(store.url, clock=clock))
        yield lambda key: opened.enter_context(rankboard.connect(url, key=key)).get("b")


def daily(boards, most=2, **settings):
    return boards.create("b", **{"periods": ["daily"], "max_attempts": most, **settings})


def listed(board, size=100):
    return sorted(it.player for page in pages(board.members, size=size) for it in page)


@ONE_FACE
def test_both_limits_hold_when_several_processes_write_at_once(boards, store, clock):
    board = boards.create("daily", periods=["daily"], keep="sum", max_attempts=3)
    cup = boards.create("cup", members_only=True, max_members=2)
    with refused(NotAMember, "player", "a key must join them"):
        cup.submit("ana", 1)
    work = [(store.url, clock, [2**k for k in range(n, 10, 3)], f"p{n}") for n in range(3)]
    sent, joined = zip(*processes.in_processes(processes.play_and_join, work), strict=True)
    codes = sent[0] | sent[1] | sent[2]
    assert Counter(codes.values()) == {"ok": 3, "no_attempts_left": 7}
    counted = [score for score, code in codes.items() if code == "ok"]
    repeat = board.submit("ana", counted[0], idempotency_key=counted[0])
    assert (repeat.replayed, repeat.entry.score, repeat.attempts_left) == (True, sum(counted), 0)
    assert board.grant_attempts("ana", 1) == board.attempts_left("ana") == 1
    clock.advance(days=1)
    assert board.attempts_left("ana") == 3
    assert sorted(joined) == ["board_full", "ok", "ok"]
    assert listed(cup) == [f"p{n}" for n in range(3) if joined[n] == "ok"]


# Attempts


def test_each_score_uses_an_attempt_in_the_first_kind_of_period(boards, store, clock):
    board = daily(boards, 3, periods=["daily", "all-time"])
    assert [board.submit("ana", n).attempts_left for n in (5, 1)] == [2, 1]
    assert board.submit_many([Submission("ana", 6)], ranks=False)[0].attempts_left == 0
    with unchanged(store), refused(NoAttemptsLeft, match="'ana' has no attempts left"):
        board.submit("ana", 9, name="Ana", idempotency_key="k")
    assert [board.attempts_left(it) for it in ("ana", "an", "anab")] == [0, 3, 3]
    clock.advance(days=1)
    result = board.submit("ana", 9, name="Ana", idempotency_key="k")
    assert (result.replayed, result.attempts_left) == (False, 2)


def test_a_list_uses_an_attempt_for_each_score_or_none_at_all(boards, store):
    board, both = daily(boards), [Submission(it, 1) for it in ("ana", "bo", "ana")]
    with unchanged(store), refused(NoAttemptsLeft, "items[3]"):
        board.submit_many([*both, Submission("ana", 2)])
    assert [it.attempts_left for it in board.submit_many(both)] == [1, 1, 0]


def test_a_pending_or_a_voided_attempt_counts_and_a_removal_gives_none_back(boards):
    board = daily(boards, 3, history=True)
    held = board.submit("ana", 9, hold=True)
    assert (held.outcome, held.attempts_left) == ("pending", 2)
    board.void(board.submit("ana", 1).attempt)
    board.accept(held.attempt)
    board.remove("ana")
    assert board.attempts_left("ana") == 1


def test_a_refusal_a_replay_an_edit_and_a_backfill_do_not_count(boards):
    board = daily(boards, max_score=50)
    for _ in range(3):
        assert board.submit("ana", 1, idempotency_key="k").attempts_left == 1
    with refused(ScoreConflict, "if_score"):
        board.submit("ana", 2, if_score=7)
    with refused(InvalidScore, "score"):
        board.submit("ana", 51)
    board.edit("ana", score=3)
    assert board.submit("ana", 4, backfill=True).attempts_left is None
    assert board.submit("ana", 5).attempts_left == 0
    assert board.submit("ana", 6, backfill=True).entry.score == 6


def test_each_stage_has_its_own_attempts(boards):
    board = daily(boards, 1, stages=["a", "b"])
    assert board.submit("ana", 1, stage="a").attempts_left == 0
    with refused(NoAttemptsLeft):
        board.submit("ana", 2, stage="a")
    assert board.grant_attempts("ana", 2, stage="b") == 3
    assert board.submit("ana", 2, stage="b").attempts_left == 2
    assert board.attempts_left("ana", stage="a") == 0
    for call in board.attempts_left, board.grant_attempts:
        for stage in None, "c":
            with refused(UnknownStage, "stage"):
                call("ana", stage=stage)


def test_a_dated_score_uses_an_attempt_of_the_period_that_it_reaches(boards, clock):
    board, played = daily(boards, periods=["daily", "all-time"], grace=3600), clock()
    board.submit("ana", 1)
    clock.set("2025-03-05T23:58:00Z")
    assert board.submit("ana", 2, at="2025-03-06T00:01:00Z").attempts_left == 1
    clock.set("2025-03-06T00:30:00Z")
    assert board.submit("ana", 3, at=played).attempts_left == 0
    with refused(NoAttemptsLeft):
        board.submit("ana", 4, period="2025-03-05")
    # This one reaches only all-time, and must not be free for that.
    assert board.submit("ana", 5, at=played - timedelta(days=30)).attempts_left == 0
    with refused(NoAttemptsLeft):
        board.submit("ana", 6, at=played - timedelta(days=31))


def test_neither_a_reopening_nor_a_clock_that_steps_back_gives_more_attempts(boards, clock):
    board, played = daily(boards, 1), clock()
    board.submit("ana", 1)
    clock.advance(days=1)
    board.submit("ana", 1)
    clock.set(played)
    assert board.attempts_left("ana") == 0
    clock.advance(days=1)
    board.close()
    board.update(closes_at=None, grace=86_400)
    for at in played, None:
        with refused(NoAttemptsLeft):
            board.submit("ana", 2, at=at)


def test_attempts_count_from_when_the_limit_is_set(boards, connect):
    board = daily(boards, None)
    other = connect().get("b")
    assert (other.submit("ana", 1).attempts_left, other.attempts_left("ana")) == (None, None)
    with refused(NoAttemptLimit):
        board.grant_attempts("ana")
    board.update(max_attempts=3)
    assert other.attempts_left("ana") == 3
    assert [other.submit("ana", 1).attempts_left for _ in range(3)] == [2, 1, 0]
    board.update(max_attempts=5)
    assert other.attempts_left("ana") == 2
    board.update(max_attempts=1)
    assert (other.attempts_left("ana"), other.grant_attempts("ana", 1)) == (0, 1)
    board.update(max_attempts=None)
    assert [other.submit("ana", 1).attempts_left for _ in range(2)] == [None, None]


def test_a_grant_is_for_the_current_period_and_is_made_once_under_its_key(boards, store, clock):
    board = daily(boards)
    assert [board.grant_attempts("ana", 3, idempotency_key="k") for _ in range(2)] == [5, 5]
    assert board.submit("ana", 1, idempotency_key="score").attempts_left == 4
    for call in (
        lambda: board.grant_attempts("ana", 4, idempotency_key="k"),
        lambda: board.grant_attempts("bo", 3, idempotency_key="k"),
        lambda: board.grant_attempts("ana", 3, idempotency_key="score"),
        lambda: board.submit("ana", 3, idempotency_key="k"),
    ):
        with refused(IdempotencyConflict, "idempotency_key"):
            call()
    clock.advance(hours=13)
    assert board.grant_attempts("ana", 3, idempotency_key="k") == 5
    assert board.attempts_left("ana") == 2
    clock.advance(hours=12)
    assert board.grant_attempts("ana", 1, idempotency_key="k") == 3
    assert boards.check().problems == []
    clock.advance(days=2)
    assert boards.check().problems == []
    assert rows_of(store.url, rows.RECEIPTS) == {}


def test_a_grant_that_cannot_be_used_is_refused(boards):
    board = daily(boards, max_members=1)
    for n in 0, -1, limits.ATTEMPTS + 1:
        with refused(InvalidInput, "n"):
            board.grant_attempts("ana", n)
    board.grant_attempts("ana", limits.ATTEMPTS)
    with refused(InvalidInput, "n", "would leave more"):
        board.grant_attempts("ana", limits.ATTEMPTS)
    with refused(BoardFull, "player"):
        board.grant_attempts("bo")
    board.update(members_only=True)
    with refused(NotAMember, "player"):
        board.grant_attempts("bo")
    board.close()
    with refused(BoardClosed):
        board.grant_attempts("ana")


@pytest.mark.parametrize("everywhere", [False, True])
def test_a_ban_comes_before_each_limit_and_lifting_it_gives_nothing_back(boards, everywhere):
    board = daily(boards, 1, max_members=1)
    banning = boards if everywhere else board
    board.submit("ana", 1)
    banning.ban("ana")
    board.submit("bo", 1)
    banning.ban("cy")
    for call in board.join, board.grant_attempts, lambda who: board.submit(who, 1):
        for player in "ana", "cy":
            with pytest.raises(PlayerBanned):
                call(player)
    banning.unban("ana")
    with refused(NoAttemptsLeft):
        board.submit("ana", 2)
    assert listed(board) == ["ana", "bo"]


def test_an_erasure_takes_every_count_and_the_place(boards, store, monkeypatch):
    monkeypatch.setattr(ban_steps, "LOG_PAGE", 2)
    board = daily(boards, stages=list("abcde"), max_members=2)
    board.submit_many(Submission("erased-one", 1, stage=it) for it in "abcde")
    board.grant_attempts("erased-two", stage="a", idempotency_key="k")
    assert boards.erase("erased-one") == boards.erase("erased-two") == 1
    assert mentions(store, "erased-") == []
    assert board.submit("bo", 1, stage="a").outcome == "added"


@ONE_FACE
@pytest.mark.parametrize("more", [{}, {"leagues": {"tiers": ["a", "b"], "size": 3}}], ids=len)
def test_counts_go_with_the_last_period_that_they_are_for(boards, store, clock, monkeypatch, more):
    monkeypatch.setattr(attempt_limits, "ROWS_PER_COMMIT", 2)
    board = daily(boards, retain=0, **more)
    fill_many(board, [(n, n) for n in range(7)])
    board.grant_attempts("idle")
    clock.advance(days=1)
    board.submit(3, 1)
    tidy_fully(boards)
    assert list(rows_of(store.url, rows.USED)) == [rows.attempts_key(b"3", 0)]
    assert board.attempts_left(3) == 1
    board.update(max_attempts=None)
    clock.advance(days=1)
    tidy_fully(boards)
    assert rows_of(store.url, rows.USED) == {}


def test_a_count_does_not_grow_with_the_periods_played(boards, store, clock):
    board, sizes = daily(boards), []
    for _ in range(4):
        board.submit("ana", 1)
        clock.advance(days=1)
        sizes += map(len, rows_of(store.url, rows.USED).values())
    assert sizes[1] == sizes[3]


@ONE_FACE
def test_check_finds_a_damaged_count_and_starts_it_again(boards, store):
    fill(board := daily(boards), ana=1, bo=1)
    put_row(store.url, rows.attempts_key(b"ana", 0), b"\0\0\0\1\x0a2025")
    assert boards.check().problems == ["b: 1 counts of attempts cannot be read"]
    assert len(boards.check(repair=True).repaired) == 1
    assert boards.check().problems == []
    assert (board.attempts_left("ana"), board.attempts_left("bo")) == (2, 1)


@ONE_FACE
def test_a_backup_and_a_copy_keep_counts_grants_and_members(boards, clock):
    board = daily(boards, members_only=True, max_members=2)
    board.join("ana"), board.join("bo")
    board.submit("ana", 1), board.grant_attempts("bo", 3, idempotency_key="k")
    with rankboard.connect(":memory:", clock=clock) as other:
        files.copy(boards, other)
        files.backup(other, saved := io.BytesIO())
    files.restore(boards, io.BytesIO(saved.getvalue()), existing="replace")
    board.grant_attempts("bo", 3, idempotency_key="k")
    assert [board.attempts_left(it) for it in listed(board)] == [1, 5]
    with refused(BoardFull, "player"):
        board.join("cy")
    assert boards.check().problems == []


# Members


def test_a_full_board_takes_scores_only_from_its_members(boards, store):
    board = boards.create("b", max_members=3, history=True)
    board.submit("ana", 1, hold=True)
    with unchanged(store), refused(BoardFull, "items[3].player"):
        board.submit_many(Submission(it, 1) for it in ("bo", "cy", "bo", "di"))
    board.submit_many(Submission(it, 1) for it in ("bo", "cy", "bo", "ana"))
    board.remove("cy")
    for call in board.join, lambda who: board.submit(who, 1, backfill=True):
        with unchanged(store), refused(BoardFull, "player", "max_members"):
            call("di")
    board.update(max_members=1)
    board.join("cy", name="Cy"), board.submit("cy", 2)
    board.update(max_members=4)
    board.submit("di", 1)
    assert board.view().members == 4


def test_members_only_keeps_those_who_have_played_and_refuses_the_rest(boards, store):
    fill(board := boards.create("b"), ana=1)
    board.update(members_only=True)
    with unchanged(store), refused(NotAMember, "items[1].player"):
        board.submit_many([Submission("ana", 2), Submission("bo", 2)])
    board.join("bo")
    board.remove("ana")
    board.submit_many([Submission("ana", 3), Submission("bo", 2)], idempotency_key="k")
    assert scores(board.top()) == [("ana", 3), ("bo", 2)]
    boards.erase("bo")
    with refused(NotAMember, "player"):
        board.submit("bo", 1)
    board.update(members_only=False)
    assert board.submit("bo", 1).outcome == "added"


def test_a_crowd_that_joins_at_once_does_not_get_in_its_own_way(store, monkeypatch):
    monkeypatch.setattr(stored, "_COMMIT_TRIES", 2)

    async def main():
        async with rankboard.connect_async(store.url) as boards:
            board = await boards.create("b", max_members=25)
            ends = await asyncio.gather(*map(board.join, range(30)), return_exceptions=True)
            return Counter(getattr(it, "code", it) for it in ends)

    assert asyncio.run(main()) == {None: 25, "board_full": 5}


def test_members_are_listed_with_or_without_a_score(boards):
    board = boards.create("b", periods=["all-time", "daily"], segments=["land"], history=True)
    assert listed(board) == []
    fill(board, a=1, ab=2, gone=3, é=4)
    board.join("idle", name="Idle", segments={"land": "NO"})
    board.submit("held", 1, hold=True)
    board.ban("ab"), board.ban("stranger"), boards.erase("gone")
    for size in range(1, 7):
        assert listed(board, size) == ["a", "ab", "held", "idle", "é"]
    assert all(it == board.member(it.player) for it in board.members())
    other = boards.create("other")
    for cursor in board.members(1).next, board.top(1).next, "x":
        with refused(InvalidCursor, "cursor"):
            other.members(cursor=cursor)


@pytest.mark.one_store
@ONE_FACE
def test_settings_that_cannot_work_are_refused_with_their_remedy(boards):
    approximate = {"count_members": "approximate"}
    for field, value, more, remedy in [
        ("max_attempts", 3, {"periods": ["rolling:7d", "daily"]}, "put a kind such as daily first"),
        ("max_attempts", 0, {}, "from 1"),
        ("max_members", 0, {}, "from 1"),
        ("max_members", 2, approximate, "count_members is exact"),
        ("members_only", True, approximate, "count_members is exact"),
        ("promote_min_score", 0, {}, "with leagues"),
    ]:
        with refused(InvalidInput, field, remedy):
            boards.create("b", **{field: value}, **more)
        with refused(InvalidInput, field, remedy):
            boards.create("b", **more).update(**{field: value})
        boards.delete("b")
    with refused(Unsupported, match="count_members is exact"):
        boards.create("b", **approximate).members()
    boards.create("c", periods=["daily", "rolling:7d"], max_attempts=1)


@ONE_FACE
def test_an_import_passes_neither_max_members_nor_members_only(boards):
    def load(name, settings=None, **options):
        source = io.BytesIO(b"player,score\nana,1\nbo,2\nana,4\ncy,3\n")
        files.import_file(boards, name, source, files.ImportOptions(**options), settings=settings)
        return players(boards.get(name).top())

    boards.create("empty", max_members=2)
    for name, dry_run in ("new", True), ("new", False), ("empty", False):
        with refused(BoardFull, match="has 3 players, and max_members is 2; raise that"):
            load(name, {"max_members": 2}, dry_run=dry_run)
    assert [it.name for it in boards.list()] == ["empty"]
    limited = {"max_members": 3, "members_only": True, "max_attempts": 1}
    assert load("new", limited) == ["ana", "cy", "bo"]
    assert boards.get("new").attempts_left("ana") == 1
    in_leagues = {"periods": ["daily"], "leagues": {"tiers": ["a", "b"], "size": 3}}
    assert load("seated", limited | in_leagues) == ["ana", "cy", "bo"]
    boards.create("used", max_members=2).join("cy")
    assert load("used", skip_bad_rows=True) == ["ana", "cy"]
    boards.create("by-entry", members_only=True)
    with refused(InvalidInput, match="every row is bad.*not a member"):
        load("by-entry", skip_bad_rows=True)


# Callers


@ONE_FACE
def test_a_token_can_neither_enter_nor_grant_nor_choose_its_tier(boards, through):
    leagues = {"tiers": ["low", "high"], "size": 3}
    board = daily(boards, 1, members_only=True, player_writes=True, leagues=leagues)
    own, game = through(guest_token("eve")), through(WRITE_KEY)
    for call in own.join, lambda who: own.submit(who, 1):
        with refused(NotAMember, "player"):
            call("eve")
    game.join("eve")
    own.join("eve", name="Eve")
    assert own.submit("eve", 1).attempts_left == own.attempts_left("eve") == 0
    for call in (
        lambda: own.grant_attempts("eve"),
        lambda: own.join("eve", tier="high"),
        lambda: own.submit("eve", 2, backfill=True),
        lambda: own.attempts_left("ana"),
        own.members,
    ):
        with pytest.raises(Forbidden):
            call()
    assert (game.grant_attempts("eve"), listed(game)) == (1, ["eve"])
    board.update(private=True)
    with refused(Forbidden, match="private"):
        own.attempts_left("eve")
    assert through(token("eve", boards=["b"])).attempts_left("eve") == 1


@ONE_FACE
def test_a_blind_board_says_how_many_attempts_are_left_and_nothing_more(boards, through):
    daily(boards, blind=True, player_writes=True, history=True, review_top=1)
    own = through(token("eve"))
    for key, left in ("a", 1), ("a", 1), ("b", 0):
        result = own.submit("eve", 5, idempotency_key=key)
        assert (result.outcome, result.entry, result.attempts_left) == ("accepted", None, left)
    with refused(NoAttemptsLeft):
        own.submit("eve", 6)
