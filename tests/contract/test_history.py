"""Attempts, verdicts on them, and review. test_state_machine.py holds the law at large."""

import asyncio
import io
from datetime import timedelta

import pytest

import rankboard
from rankboard import (
    AttemptFolded,
    AttemptNotFound,
    IdempotencyConflict,
    InvalidCursor,
    InvalidInput,
    InvalidScore,
    NoHistory,
    SettingsConflict,
    files,
)
from rankboard.boards.core.commit import amend
from rankboard.model.stepping import finish
from tests.support.checks import (
    fill,
    fill_many,
    mentions,
    pages,
    players,
    ranks,
    refused,
    scores,
    tidy_fully,
    unchanged,
)
from tests.support.stores import sized


def story(board, player):
    return [(attempt.score, attempt.state) for attempt in board.history(player, 1000)]


@pytest.fixture
def direct(store, clock):
    """For `rankboard.files`, which takes only a blocking connection to the store itself."""
    with rankboard.connect(store.url, clock=clock) as boards:
        yield boards


def test_a_void_brings_back_the_honest_run_and_an_accept_undoes_it(boards):
    board = boards.create("b", history=True)
    honest = board.submit("ana", 100, metadata={"replay": "a.rec"})
    board.submit("bo", 100)
    cheat = board.submit("ana", 9999, metadata={"replay": "b.rec"})

    void = board.void(cheat.attempt, reason="speed hack")
    assert void == rankboard.Attempt(
        cheat.attempt, "ana", 9999, cheat.entry.at, "void", {"replay": "b.rec"}, "speed hack"
    )
    assert (board.entry("ana"), board.entry("bo").rank) == (honest.entry, 2)
    assert board.void(cheat.attempt, reason="another") == void == board.history("ana")[0]

    accepted = board.accept(cheat.attempt)
    assert (accepted.state, accepted.reason) == ("accepted", None)
    assert (board.accept(cheat.attempt), board.entry("ana")) == (accepted, cheat.entry)
    assert board.view().attempts == 3


def test_a_void_reaches_finished_periods(boards, clock):
    clock.set("2026-03-01T12:00:00Z")
    board = boards.create("b", history=True, keep="sum", periods=["all-time", "daily"])
    board.submit("ana", 10)
    cheat = board.submit("ana", 500).attempt
    clock.advance(days=1)
    board.submit("ana", 5)
    board.void(cheat)
    periods = "all-time", "2026-03-01", "2026-03-02"
    assert [board.entry("ana", period=period).score for period in periods] == [15, 10, 5]


def test_latest_falls_back_one_attempt_at_a_time(boards):
    board = boards.create("b", history=True, keep="latest")
    first, second, third = (board.submit("ana", n).attempt for n in (1500, 1520, 1490))
    left = [(board.void(each), scores(board.top()))[1] for each in (second, third, first)]
    assert left == [[("ana", 1490)], [("ana", 1500)], []]
    assert board.view().members == 1


def test_an_entry_from_before_history_is_where_a_void_returns(boards, clock):
    board = boards.create("b")
    before = board.submit("ana", 70, metadata={"run": 1})
    assert before.attempt is None
    clock.advance(hours=1)
    board.update(history=True)
    board.void(board.submit("ana", 900).attempt)
    assert (board.entry("ana"), story(board, "ana")) == (before.entry, [(900, "void")])


def test_old_attempts_are_folded_into_the_start(boards, store, clock):
    board = boards.create("b", history=True, history_days=1, keep="sum")
    old = board.submit("ana", 10, metadata={"note": "the-first-run"}).attempt
    board.submit("ana", 0)
    held = len(store.contents())
    clock.advance(days=2)
    assert story(board, "ana") == []
    tidy_fully(boards)
    assert getattr(store, "slow", False) or len(store.contents()) < held
    board.void(board.submit("ana", 500).attempt)
    assert (board.entry("ana").score, story(board, "ana")) == (10, [(500, "void")])

    board.update(history_days=None)
    assert story(board, "ana") == [(500, "void")]
    with unchanged(store), refused(AttemptFolded, "attempt", "folded away"):
        board.void(old)


def test_a_void_loses_none_of_the_scores_that_race_it(store):
    async def main():
        async with (
            rankboard.connect_async(store.url) as boards,
            rankboard.connect_async(store.url) as others,
        ):
            board = await boards.create("b", history=True, keep="sum")
            cheat, theirs = (await board.submit("ana", 500)).attempt, await others.get("b")
            calls = [theirs.submit("ana", 1) for _ in range(100)]
            calls.insert(30, board.void(cheat))
            await asyncio.gather(*calls)
            return (await board.entry("ana")).score, (await boards.check()).problems

    assert asyncio.run(main()) == (100, [])


def test_a_score_that_would_lead_waits_and_keeps_its_place_in_line(boards):
    board = boards.create("b", history=True)
    fill(board, bo=90, cy=80)
    board.update(review_top=2)
    low, ana, di = board.submit("ana", 50), board.submit("ana", 95), board.submit("di", 95)
    assert [each.outcome for each in (low, ana, di)] == ["added", "pending", "pending"]
    assert (ana.entry, ana.rankings, board.entry("ana").score) == (None, [], 50)
    assert [each.id for each in board.pending()] == [ana.attempt, di.attempt]
    board.accept(di.attempt), board.accept(ana.attempt)
    assert (ranks(board.top(2)), list(board.pending())) == ([("ana", 1), ("di", 2)], [])


def test_a_period_is_not_final_while_an_attempt_awaits_review(boards, clock):
    clock.set("2026-03-01T23:59:00Z")
    board = boards.create("b", history=True, periods=["daily"])
    held = board.submit("ana", 7, hold=True)
    clock.advance(days=1, minutes=3)
    assert (board.top(ago=1).final, board.top(ago=2).final) == (True, False)
    assert board.view(ago=2).final is False
    board.accept(held.attempt)
    assert (board.top(ago=2).final, scores(board.top(ago=2))) == (True, [("ana", 7)])


@pytest.mark.parametrize(
    ("ties", "outcomes"),
    [("ordinal", ["added", "pending"]), ("competition", ["pending", "pending"])],
)
def test_to_tie_with_the_last_under_review_is_held_where_ties_share_a_rank(boards, ties, outcomes):
    board = boards.create("b", history=True, ties=ties)
    fill(board, bo=90, cy=80)
    board.update(review_top=2)
    assert [result.outcome for result in fill(board, di=80, ed=81)] == outcomes


def test_review_holds_only_a_change_that_ends_among_the_first(boards, clock):
    board = boards.create("b", history=True, keep="latest")
    fill(board, bo=90, cy=80, di=70)
    board.update(review_top=2)
    sent = [("bo", 90), ("bo", 75), ("cy", 80), ("bo", 60), ("ed", 65), ("ed", 71)]
    outcomes = ["unchanged", "pending", "unchanged", "changed", "added", "pending"]
    assert [board.submit(*each).outcome for each in sent] == outcomes
    assert board.submit("fay", 99, at=clock(), backfill=True).entry.rank == 1


def test_a_held_score_sets_the_profile_and_enters_its_segment_once_accepted(boards):
    board = boards.create("b", history=True, segments=["land"])
    held = board.submit("ana", 5, name="Ana", segments={"land": "NO"}, hold=True)
    assert (board.view().members, board.view().attempts, board.top().total) == (1, 1, 0)
    board.accept(held.attempt)
    assert [(e.name, e.score) for e in board.top(segment="land:NO")] == [("Ana", 5)]


def test_a_retry_gives_the_same_attempts(boards):
    board = boards.create("b", history=True)
    items = [{"player": "ana", "score": 1}, {"player": "bo", "score": 2, "hold": True}]
    first = board.submit_many(items, idempotency_key="k")
    again = board.submit_many(items, idempotency_key="k")
    assert [(r.outcome, r.attempt) for r in again] == [(r.outcome, r.attempt) for r in first]
    assert [r.outcome for r in again] == ["added", "pending"]
    assert (again[1].replayed, len(board.pending())) == (True, 1)
    with refused(IdempotencyConflict, "idempotency_key"):
        board.submit_many([items[0], {"player": "bo", "score": 2}], idempotency_key="k")


def test_edits_and_removals_stay_in_their_places(boards):
    board = boards.create("b", history=True, keep="sum")
    early = board.submit("ana", 10).attempt
    board.submit("ana", 1)
    board.edit("ana", score=100)
    late = board.submit("ana", 5).attempt
    board.void(early)
    assert board.entry("ana").score == 105
    board.remove("ana")
    board.submit("ana", 2)
    board.accept(early), board.void(late)
    assert board.entry("ana").score == 2
    assert [score for score, _ in story(board, "ana")] == [2, 5, 1, 10]


def test_a_banned_players_attempt_can_be_judged(boards):
    board = boards.create("b", history=True)
    board.submit("ana", 1)
    cheat = board.submit("ana", 9).attempt
    board.ban("ana")
    board.void(cheat)
    assert board.top().total == 0
    board.unban("ana")
    assert scores(board.top()) == [("ana", 1)]


def test_history_can_be_switched_off_and_on_again(boards, store):
    board = boards.create("b", history=True, keep="sum")
    ana, bo, cy = (result.attempt for result in fill(board, ana=10, bo=10, cy=10))
    board.submit("cy", 1)
    held = board.submit("bo", 1, hold=True).attempt
    with refused(SettingsConflict, "history", "pending"):
        board.update(history=False)
    board.void(held)
    board.update(history=False)
    board.submit("ana", 5), board.remove("cy")
    board.update(history=True)

    with unchanged(store), refused(AttemptFolded, "attempt", "history off"):
        board.void(ana)
    board.void(board.submit("ana", 100).attempt), board.void(bo), board.void(cy), board.accept(cy)
    assert scores(board.top()) == [("ana", 15)]


def test_an_edit_with_history_off_is_where_a_later_void_returns(boards, clock):
    board = boards.create("b", history=True, history_days=1, periods=["all-time", "daily"])
    board.submit("ana", 10)
    clock.advance(days=1)
    board.remove("ana", period="daily", ago=1)
    for _ in range(2):  # which folds the score, and then the removal
        clock.advance(hours=13)
        tidy_fully(boards)
    board.update(history=False)
    board.edit("ana", score=7)
    board.update(history=True)
    board.void(board.submit("ana", 900).attempt)
    assert scores(board.top()) == [("ana", 7)]


@pytest.mark.parametrize("is_removed", [True, False], ids=["removed", "discarded"])
def test_a_sum_that_no_longer_counts_cannot_overflow(boards, clock, is_removed):
    board = boards.create("b", keep="sum", periods=["daily", "monthly"], retain=0)
    board.submit("ana", -5)
    board.update(history=True)
    # These fit only on top of the first, of which nothing will be left.
    _, last = board.submit("ana", 2**63 - 1), board.submit("ana", 3)
    if is_removed:
        board.remove("ana")
    else:
        clock.advance(days=1)
    assert boards.check().problems == []
    board.void(last.attempt), board.accept(last.attempt)
    board.update(history_days=1)
    clock.advance(days=2)
    tidy_fully(boards)
    assert scores(board.top(period="monthly")) == ([] if is_removed else [("ana", 2**63 - 3)])


def test_each_refusal_says_which_and_changes_nothing(boards, store):
    board, plain = boards.create("b", history=True, keep="sum"), boards.create("plain")
    elsewhere = boards.create("other", history=True).submit("ana", 1).attempt
    debt = board.submit("ana", -5).attempt
    board.submit("ana", 2**63 - 1), board.submit("ana", 3)
    with unchanged(store):
        for unknown in ("7", debt[:-1], elsewhere, "a/b ø"):
            with refused(AttemptNotFound, "attempt"):
                board.void(unknown)
        with refused(InvalidScore, "attempt", "beyond 64 bits"):
            board.void(debt)
        with refused(InvalidInput, "reason"):
            board.void(debt, reason="x" * 513)
        for call in (plain.pending, lambda: plain.history("ana"), lambda: plain.accept(debt)):
            with refused(NoHistory, match="switch it on"):
                call()
        with refused(NoHistory, "hold"):
            plain.submit("ana", 1, hold=True)
        with refused(InvalidInput, "hold", "backfill"):
            board.submit("ana", 1, hold=True, backfill=True)
        with refused(InvalidInput, "hold"):
            board.submit("ana", 1, hold="yes")
        with refused(InvalidInput, "review_top", "needs history"):
            plain.update(review_top=3)
        with refused(InvalidCursor, "cursor"):
            board.history("bo", cursor=board.history("ana", 1).next)


def test_history_and_the_queue_are_paged(boards, clock):
    board = boards.create("b", history=True)
    at = clock() - timedelta(days=3)
    for n in range(5):
        board.submit("ana", n, at=at - timedelta(days=n))
        board.edit("ana", score=n)
        board.submit(f"p{n}", n, hold=True)
    found = pages(lambda **options: board.history("ana", 2, **options))
    assert [[each.score for each in page] for page in found] == [[4, 3], [2, 1], [0]]
    assert found[-1][0].at == at
    assert list(map(players, pages(board.pending, size=3))) == [["p0", "p1", "p2"], ["p3", "p4"]]
    assert list(board.history("nobody")) == []


def test_a_history_of_many_pages_is_replayed_folded_and_erased(boards, store, clock):
    board, many = boards.create("b", history=True, keep="sum"), sized(store, 1300, 210)
    cheat = board.submit("prolific", 10**6).attempt
    fill_many(board, [("prolific", 1)] * many)
    clock.advance(days=2)
    recent = board.submit("prolific", 7).attempt
    board.void(cheat)
    assert board.entry("prolific").score == many + 7

    board.update(history_days=1)
    tidy_fully(boards)
    board.update(history_days=None)
    board.void(recent)
    assert (board.entry("prolific").score, story(board, "prolific")) == (many, [(7, "void")])
    assert boards.check().problems == []

    fill_many(board, [("prolific", 1)] * many)
    held = board.submit("prolific", 1, hold=True).attempt
    assert boards.erase("prolific") == 1
    assert (mentions(store, "prolific"), list(board.pending())) == ([], [])
    with refused(AttemptFolded, "attempt", "erased"):
        board.accept(held)
    board.void(board.submit("prolific", 2).attempt)
    assert (board.entry("prolific"), story(board, "prolific")) == (None, [(2, "void")])


def test_a_pending_attempt_outlasts_history_days_and_keeps_its_place(boards, clock):
    board = boards.create("b", history=True, history_days=1, keep="latest")
    board.submit("ana", 1)
    held = board.submit("ana", 2, hold=True).attempt
    board.submit("ana", 3)
    clock.advance(days=5)
    tidy_fully(boards)
    assert story(board, "ana") == [(2, "pending")]
    board.accept(held)
    assert (board.entry("ana").score, story(board, "ana")) == (3, [])


def test_attempts_go_with_the_last_of_their_periods_and_with_their_board(boards, store, clock):
    board = boards.create("b", history=True, periods=["daily"], retain=1)
    board.submit("ana", 1, metadata={"note": "monday"})
    clock.advance(days=1)
    board.submit("ana", 2)
    clock.advance(days=1)
    tidy_fully(boards)
    board.update(retain=None)
    assert story(board, "ana") == [(2, "accepted")]
    board.submit("leftover", 1, hold=True)
    boards.delete("b")
    for _ in range(2):  # a store may wait a while between hiding a thing and deleting it
        clock.advance(days=1)
        tidy_fully(boards)
    assert mentions(store, "leftover") == []


@pytest.mark.parametrize("is_live", [False, True])
def test_a_void_falls_back_to_what_was_imported(boards, direct, is_live):
    board = boards.create("b", history=True)
    early = board.submit("ana", 900).attempt if is_live else None
    files.import_file(direct, "b", io.BytesIO(b"player,score\nana,70\nbo,80\n"))
    for cheat in filter(None, [board.submit("ana", 999).attempt, early]):
        board.void(cheat)
    assert scores(board.top()) == [("bo", 80), ("ana", 70)]


def test_a_backup_carries_attempts_their_states_and_where_they_started(boards, direct, tmp_path):
    board = boards.create("b", keep="sum", periods=["all-time", "daily"])
    board.submit("ana", 70, metadata={"run": 0})
    board.update(history=True)
    counted, void = board.submit("ana", 5).attempt, board.submit("ana", 500).attempt
    board.void(void, reason="why")
    held = board.submit("bo", 1, hold=True, metadata={"run": 2}).attempt
    before = board.history("ana").attempts, board.pending().attempts

    files.backup(direct, tmp_path / "backup")
    boards.delete("b")
    files.restore(direct, tmp_path / "backup")
    assert (board.history("ana").attempts, board.pending().attempts) == before
    board.void(counted), board.accept(held)
    assert [(e.score, e.metadata) for e in board.top()] == [(70, {"run": 0}), (1, {"run": 2})]
    assert boards.check().problems == []


@pytest.mark.parametrize("verdict", ["void", "accept"])
def test_a_verdict_on_an_old_pending_attempt_is_safe_to_repeat(boards, clock, verdict):
    board = boards.create("b", history=True, history_days=1)
    held = board.submit("ana", 1, hold=True).attempt
    clock.advance(days=2)
    assert getattr(board, verdict)(held) == getattr(board, verdict)(held)


@pytest.mark.parametrize("ahead", [0, 100])
def test_the_list_of_periods_knows_which_await_review(boards, clock, ahead):
    board = boards.create("b", history=True, periods=["daily"])
    for held in (ahead, 0, 1):
        board.submit("ana", 1)
        board.submit_many({"player": n % 2, "score": 1, "hold": True} for n in range(held))
        clock.advance(days=1, minutes=3)
    assert [period.final for period in board.periods()] == [False, False, True, not ahead]


def test_a_backup_brings_back_no_discarded_period(boards, direct, clock, tmp_path):
    board = boards.create("b", history=True, periods=["daily", "all-time"], retain=0)
    board.submit("ana", 1)
    for _ in range(2):  # a store may wait a while between hiding a thing and deleting it
        clock.advance(days=1)
        tidy_fully(boards)
    board.update(retain=None), board.submit("ana", 2)
    files.backup(direct, tmp_path / "backup")
    files.restore(direct, tmp_path / "backup", existing="replace")
    assert board.top(ago=2).total == 0


@pytest.mark.parametrize("face", ["blocking"])
def test_check_finds_an_entry_that_is_wholly_missing_and_rebuilds_it(boards):
    board = boards.create("b", keep="sum", history=True)
    fill(board, ana=3, bo=5), board.submit("ana", 4, metadata={"run": 2})
    before = board.top(), board.view().members

    async def lose(state):
        await amend(state, b"ana", ["all-time"], lambda player, _: player.entries.clear())

    finish(boards._async._backend._session.run("b", None, lose))
    found = ["b: the entry of 'ana' in all-time is missing, though their history makes one"]
    assert boards.check().problems == found
    assert boards.check(repair=True).repaired == found
    assert (board.top(), board.view().members, boards.check().problems) == (*before, [])
