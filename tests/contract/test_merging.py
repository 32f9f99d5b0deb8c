"""Merging one player into another: each rule, and each feature that a merge meets."""

import pytest

from rankboard import (
    AlreadyClaimed,
    AttemptFolded,
    Forbidden,
    InvalidInput,
    NoAttemptsLeft,
    NotAMember,
    PlayerBanned,
)
from rankboard.model import limits
from tests.support.accounts import merge_by_token, shorten_steps
from tests.support.checks import (
    fill,
    mentions,
    outside_trail,
    players,
    refused,
    scores,
    tidy_fully,
    unchanged,
)

pytestmark = [pytest.mark.needs("merge"), pytest.mark.one_valkey]

GOLD = [{"name": "gold", "top": 1}]
LEAGUES = {"tiers": ["bronze", "gold"], "size": 2, "promote": 1}
WEEKS = {"periods": ["all-time", "weekly"], "keep": "sum", "history": True}
MOST = 2**63 - 1


@pytest.fixture
def face():
    """A merge is made above the stores and beneath the faces, so one face does for most tests."""
    return "blocking"


@pytest.fixture(autouse=True)
def _all_is_sound(boards):
    yield
    assert boards.check().problems == []


@pytest.fixture(params=["at once", pytest.param("in steps", marks=pytest.mark.one_store)])
def pace(request, monkeypatch):
    if request.param == "in steps":
        shorten_steps(monkeypatch.setattr)


def test_two_entries_become_one_by_the_boards_keep(boards, clock):
    kept = {"best": (7, "first"), "latest": (3, "last"), "sum": (10, "last")}
    for keep in kept:
        board = boards.create(keep, keep=keep)
        board.submit("ana", 7, metadata={"run": "first"})
        clock.advance(seconds=1)
        board.submit("guest", 3, metadata={"run": "last"})
    boards.create("other").submit("ana", 1)
    assert boards.merge("guest", "ana") == 3
    found = {keep: boards.get(keep).entry("ana") for keep in kept}
    assert {keep: (it.score, it.metadata["run"]) for keep, it in found.items()} == kept


@pytest.mark.one_store
def test_a_player_cannot_be_merged_into_themselves(boards, store):
    fill(boards.create("b"), **{"7": 1})
    with unchanged(store), refused(InvalidInput, "from"):
        boards.merge(7, "7")


def test_the_new_player_keeps_their_name_and_segments_and_gets_those_they_lack(boards):
    board = boards.create("b", segments=["land", "clan"], teams={"by": "clan"}, keep="sum")
    board.submit("guest", 5, name="Guest", segments={"land": "SE", "clan": "red"})
    board.submit("ana", 1, name="Ana", segments={"land": "NO"})
    board.submit("other", 2, name="Other", segments={"clan": "blue"})
    boards.merge("guest", "ana")
    boards.merge("other", "bo")
    assert [(it.player, it.name, it.segments) for it in board.top()] == [
        ("ana", "Ana", {"land": "NO", "clan": "red"}),
        ("bo", "Other", {"clan": "blue"}),
    ]
    assert list(board.top(segment="land:SE")) == []
    assert [(it.team, it.score, it.members) for it in board.teams()] == [
        ("red", 6, 1),
        ("blue", 2, 1),
    ]


@pytest.mark.parametrize("name", ["Renamed", ""])
def test_a_locked_name_stays_locked(boards, name):
    board = boards.create("b")
    fill(board, guest=1, other=2)
    board.edit("guest", name=name, lock=True)
    board.edit("other", name="Rude")
    boards.rename("bo", "Locked", lock=True)
    boards.merge("guest", "ana")
    boards.merge("other", "bo")
    shown = [(it.name, it.locked) for it in map(board.member, ["ana", "bo"])]
    assert shown == [(name or None, True), ("Locked", True)]


def test_a_lock_reaches_the_boards_that_only_the_new_player_is_on(boards):
    boards.create("b").submit("guest", 9, name="Rude")
    (own := boards.create("own")).submit("ana", 1, name="Rude")
    boards.rename("guest", "Racer", lock=True)
    boards.merge("guest", "ana")
    assert (own.member("ana").name, own.member("ana").locked) == ("Racer", True)


def test_a_lock_is_not_escaped_and_moves_to_boards_that_are_joined_later(boards, store):
    board, later = boards.create("b"), boards.create("later")
    board.submit("guest", 9, name="Rude")
    boards.rename("guest", "Racer", lock=True)
    board.join("ana", name="Rude")
    boards.merge("guest", "ana")
    later.submit("ana", 1, name="Rude")
    assert [(it.member("ana").name, it.member("ana").locked) for it in (board, later)] == [
        ("Racer", True)
    ] * 2
    boards.erase("ana")
    assert mentions(store, "guest") == []


def test_a_retry_of_the_old_players_score_is_still_a_replay(boards):
    board = boards.create("b", keep="sum")
    board.submit("guest", 5, idempotency_key="k")
    boards.merge("guest", "ana")
    assert board.submit("guest", 5, idempotency_key="k").replayed
    assert scores(board.top()) == [("ana", 5)]


def test_a_board_that_estimates_its_members_is_merged(boards):
    board = boards.create("b", count_members="approximate", periods=["weekly"], keep="sum")
    fill(board, guest=5, ana=1)
    assert boards.merge("guest", "ana") == 1
    assert scores(board.top()) == [("ana", 6)]


def test_rolling_windows_are_merged_ahead_too(boards, clock, pace):
    board = boards.create("b", periods=["rolling:3d"], keep="sum", history=True)
    board.submit("guest", 5)
    clock.advance(days=1)
    board.submit("ana", 1)
    boards.merge("guest", "ana")
    seen = []
    for _ in range(4):
        seen.append(scores(board.top()))
        clock.advance(days=1)
    assert seen == [[("ana", 6)], [("ana", 6)], [("ana", 1)], []]


def test_periods_past_retain_do_not_come_back(boards, store, clock, pace):
    board = boards.create("b", periods=["daily"], retain=0, history=True, stages=["a", "b", "c"])
    for _ in range(2):
        clock.advance(days=1)
        for stage in "abc":
            board.submit("guest", 1, stage=stage)
    boards.merge("guest", "ana")
    tidy_fully(boards)
    assert scores(board.top()) == [("ana", 3)]
    assert len({it["period"] for it in boards.export_player("ana") if it["type"] == "entry"}) == 1
    assert outside_trail(mentions(store, "guest")) == []


def test_erasing_the_new_player_takes_all_that_was_merged(boards, store):
    board = boards.create("b", history=True, prizes=GOLD, max_attempts=3)
    board.submit("guest", 5, name="Visitor")
    board.close()
    board.claim("guest")
    boards.merge("guest", "account")
    assert boards.erase("guest") == 0
    assert players(board.top()) == ["account"]
    boards.erase("account")
    assert [mentions(store, it) for it in ("guest", "account", "Visitor")] == [[]] * 3


# Stages


def test_stages_merge_one_by_one_and_may_complete_a_total(boards, pace):
    board = boards.create("b", stages=list("abcde"), min_stages=4, segments=["land"], history=True)
    for stage, score in zip("abc", (1, 9, 3), strict=True):
        board.submit("guest", score, stage=stage, segments={"land": "SE"})
    for stage, score in zip("bcd", (2, 7, 4), strict=True):
        board.submit("ana", score, stage=stage, segments={"land": "NO"})
    boards.merge("guest", "ana")
    assert scores(board.top(segment="land:NO")) == [("ana", 21)]
    assert scores(board.top(segment="land:NO", stage="a")) == [("ana", 1)]
    assert list(board.top(segment="land:SE", stage="a")) == []


@pytest.mark.parametrize(("own", "kept"), [(1, {"a": 2, "b": 2, "c": 2}), (4, {"c": 4, "d": 4})])
def test_in_a_final_period_the_stages_of_the_higher_total_are_kept(boards, pace, own, kept):
    board = boards.create("b", stages=list("abcd"), history=True, keep="sum")
    sent = [board.submit("guest", 2, stage=it).attempt for it in "abc"]
    sent += [board.submit("ana", own, stage=it).attempt for it in "cd"]
    board.close()
    boards.merge("guest", "ana")
    for attempt in sent:
        board.void(attempt), board.accept(attempt)
    assert {it.name: it.entry.score for it in board.stages("ana") if it.entry} == kept
    assert scores(board.top()) == [("ana", sum(kept.values()))]


@pytest.mark.parametrize("stages", [None, ["a", "b", "c"]])
def test_a_sum_that_would_overflow_keeps_the_higher_entry(boards, store, clock, pace, stages):
    board = boards.create("b", stages=stages, **WEEKS)
    board.submit("ana", MOST - 5, stage=stages and "c")
    clock.advance(days=7)
    for stage in stages or [None] * 3:
        board.submit("guest", 2, stage=stage)
    boards.merge("guest", "ana")
    assert scores(board.top(period="weekly")) == [("ana", 6)]
    assert board.entry("ana").score >= MOST - 5
    assert outside_trail(mentions(store, "guest")) == []


# Prizes and events


def test_two_losers_do_not_make_a_winner(boards, clock, pace):
    board = boards.create("b", prizes=GOLD, announce=True, **WEEKS)
    sent = fill(board, bo=10, guest=7, ana=6)
    clock.advance(days=7)
    assert [it.type for it in board.feed()] == ["period.final"]
    boards.merge("guest", "ana")
    last_week = {"period": "weekly", "ago": 1}
    assert scores(board.top(**last_week)) == [("bo", 10), ("ana", 7)]
    assert scores(board.top()) == [("ana", 13), ("bo", 10)]
    assert [it.type for it in board.feed()] == ["period.final", "period.amended"]
    board.void(sent[2].attempt), board.accept(sent[2].attempt)
    assert scores(board.top(**last_week)) == [("bo", 10), ("ana", 7)]
    assert players(board.winners(**last_week)) == ["bo"]


def test_two_winners_are_paid_once_in_each_period(boards, clock, pace):
    board = boards.create("b", periods=["daily"], prizes=[*GOLD, {"name": "silver", "top": 2}])
    for _ in range(4):
        fill(board, ana=9, guest=5)
        clock.advance(days=1)
        if _:
            board.claim("guest", ago=1)
    boards.merge("guest", "ana")
    for ago in 1, 2, 3:
        with pytest.raises(AlreadyClaimed):
            board.claim("ana", ago=ago)
    assert board.claim("ana", ago=4).prize == "gold"


def test_a_final_entry_stays_with_its_team(boards):
    cup = [{"name": "cup", "top": 1, "per": "team"}]
    board = boards.create("b", segments=["clan"], teams={"by": "clan"}, prizes=cup)
    for player, score, clan in ("guest", 5, "red"), ("ana", 1, "blue"), ("bo", 3, "blue"):
        board.submit(player, score, segments={"clan": clan})
    board.close()
    boards.merge("guest", "ana")
    assert [(it.team, it.score) for it in board.teams()] == [("red", 5), ("blue", 3)]
    assert players(board.winners()) == ["ana"]


# Leagues


@pytest.mark.parametrize(("old", "new"), [("guest", "ana"), ("ana", "guest")])
def test_the_merged_player_gets_the_higher_tier(boards, clock, old, new):
    board = boards.create("b", periods=["weekly"], leagues=LEAGUES)
    fill(board, ana=9, guest=1)
    clock.advance(days=7)
    boards.merge(old, new)
    assert board.league(new).tier == "gold"
    board.submit(new, 1)
    assert board.league(new).cohort == "gold-1"


def test_a_guests_seat_does_not_turn_gold_into_bronze(boards, clock):
    board = boards.create("b", periods=["weekly"], leagues=LEAGUES)
    board.submit("ana", 9)
    clock.advance(days=7)
    board.submit("guest", 4)
    boards.merge("guest", "ana")
    league = board.league("ana")
    assert (league.cohort, scores(league)) == ("gold-1", [("ana", 4)])


def test_the_new_player_keeps_their_seat_and_goes_on_to_the_higher_tier(boards, clock):
    board = boards.create("b", periods=["weekly"], leagues=LEAGUES, keep="sum")
    board.join("guest", tier="gold")
    fill(board, bo=9, ana=1, guest=4)
    boards.merge("guest", "ana")
    assert scores(board.league("ana")) == [("bo", 9), ("ana", 5)]
    clock.advance(days=7)
    assert board.league("ana").tier == "gold"


@pytest.mark.parametrize("is_final", [False, True])
def test_a_score_is_not_carried_into_a_cohort_where_it_would_win(boards, clock, is_final):
    prizes = [{"name": "gold", "top": 1, "per": "cohort"}]
    board = boards.create(
        "b", periods=["weekly"], leagues=LEAGUES, prizes=prizes, player_writes=True
    )
    fill(board, bo=9, guest=8, cy=5, ana=1)
    clock.advance(days=7 * is_final)
    merge_by_token(boards, "guest", "ana")
    clock.advance(days=7 * (not is_final))
    assert players(board.winners(ago=1)) == ["bo", "cy"]


# Attempts and members


def test_used_attempts_bind_the_new_player_in_each_stage(boards, clock):
    board = boards.create("b", periods=["daily"], max_attempts=3, stages=["a", "b"])
    for player, stage in ("guest", "a"), ("guest", "a"), ("ana", "a"), ("guest", "b"):
        board.submit(player, 1, stage=stage)
    boards.merge("guest", "ana")
    assert [board.attempts_left("ana", stage=it) for it in "ab"] == [0, 2]
    with pytest.raises(NoAttemptsLeft):
        board.submit("ana", 1, stage="a")
    clock.advance(days=1)
    assert board.attempts_left("ana", stage="a") == 3


def test_grants_to_many_guests_do_not_add_up(boards):
    board = boards.create("b", max_attempts=3)
    for guest in "one", "two":
        board.grant_attempts(guest, 2)
        boards.merge(guest, "ana")
    assert board.attempts_left("ana") == 5


@pytest.mark.parametrize("is_chained", [False, True])
def test_each_guests_grant_does_not_give_another_try(boards, is_chained):
    board, player, played = boards.create("b", max_attempts=3), "ana", 0
    for guest in "one", "two", "three":
        board.grant_attempts(guest, 1)
        old, player = (player, guest) if is_chained else (guest, player)
        boards.merge(old, player)
        while board.attempts_left(player):
            played += bool(board.submit(player, 1))
    assert played == 4


def test_a_place_on_a_full_board_passes_to_the_new_player(boards):
    board = boards.create("b", members_only=True, max_members=1)
    board.join("guest")
    assert boards.merge("guest", "ana") == 1
    assert players(board.members()) == ["ana"]
    board.submit("ana", 1)
    with pytest.raises(NotAMember):
        board.submit("guest", 1)


# History


@pytest.mark.parametrize("whose", ["guest", "ana"])
@pytest.mark.parametrize(("verb", "left"), [("edit", 100), ("remove", 0)])
def test_attempts_before_an_edit_or_a_removal_are_folded(boards, pace, whose, verb, left):
    board = boards.create("b", history=True, keep="sum")
    before = [board.submit(who, 1).attempt for who in ["guest", "ana"] * 7]
    board.edit(whose, score=100) if verb == "edit" else board.remove(whose)
    after = fill(board, guest=20, ana=40)
    boards.merge("guest", "ana")
    assert board.entry("ana").score == left + 67
    for attempt in before[:2]:
        with pytest.raises(AttemptFolded):
            board.void(attempt)
    board.void(after[0].attempt)
    assert board.entry("ana").score == left + 47


def test_a_pending_attempt_moves_and_still_awaits_review(boards, pace):
    board = boards.create("b", history=True, keep="sum")
    held = board.submit("guest", 50, hold=True).attempt
    fill(board, guest=2, ana=1)
    board.edit("ana", score=4)
    boards.merge("guest", "ana")
    assert [(it.id, it.player) for it in board.pending()] == [(held, "ana")]
    assert board.entry("ana").score == 6
    board.accept(held)
    assert board.entry("ana").score == 56


@pytest.mark.parametrize("whose", ["guest", "ana"])
@pytest.mark.parametrize(("verb", "left"), [("edit", 7), ("remove", 0)])
@pytest.mark.parametrize("stage", [None, "a"])
def test_a_held_score_stays_overruled_by_an_edit_or_a_removal(
    boards, pace, whose, verb, left, stage
):
    board = boards.create("b", history=True, keep="sum", stages=stage and ["a", "b"])
    for who in "guest", "ana":
        board.submit(who, 1, stage=stage)
    held = [board.submit(whose, 900, hold=True, stage=stage).attempt]
    if stage:
        held.append(board.submit(whose, 50, hold=True, stage="b").attempt)
    for _ in range(5):
        board.submit(whose, 1, stage=stage)
    board.edit(whose, score=7, stage=stage) if verb == "edit" else board.remove(whose, stage=stage)
    boards.merge("guest", "ana")
    for attempt in held:
        board.accept(attempt)
    assert board.entry("ana").score == 1 + left + 50 * bool(stage)


@pytest.mark.parametrize("is_back_on", [False, True])
def test_scores_sent_with_history_off_are_neither_lost_nor_doubled(boards, pace, is_back_on):
    board = boards.create("b", history=True, keep="sum")
    fill(board, guest=1, ana=2)
    board.update(history=False)
    board.submit("guest", 4)
    board.update(history=is_back_on)
    board.submit("guest", 8)
    boards.merge("guest", "ana")
    board.update(history=True)
    board.void(board.submit("ana", 16).attempt)
    assert scores(board.top()) == [("ana", 15)]


def test_scores_whose_attempts_have_expired_are_kept(boards, clock):
    board = boards.create("b", history=True, history_days=1, keep="sum")
    fill(board, guest=1, ana=2)
    clock.advance(days=2)
    late = board.submit("guest", 4).attempt
    tidy_fully(boards)
    boards.merge("guest", "ana")
    board.void(late)
    assert scores(board.top()) == [("ana", 3)]


# Bans


@pytest.mark.parametrize("whose", ["guest", "ana"])
@pytest.mark.parametrize("where", ["board", "store"])
def test_a_ban_of_either_binds_the_new_player(boards, pace, whose, where):
    board = boards.create("b", history=True, keep="sum")
    fill(board, guest=5, bo=1)
    board.submit("guest", 9, hold=True)
    (banner := board if where == "board" else boards).ban(whose)
    boards.merge("guest", "ana")
    assert set(banner.bans()) == {whose, "ana"}
    assert (players(board.top()), list(board.pending()), board.view().members) == (["bo"], [], 1)
    with pytest.raises(PlayerBanned):
        board.submit("ana", 1)
    banner.unban("ana")
    assert (scores(board.top())[0], players(board.pending())) == (("ana", 5), ["ana"])


def test_a_ban_binds_even_where_a_token_cannot_write_or_the_guest_never_played(boards):
    fill(board := boards.create("b", private=True), ana=1)
    board.ban("guest")
    assert merge_by_token(boards, "guest", "ana") == 0
    assert (list(board.bans()), list(board.top())) == (["ana", "guest"], [])


def test_tokens_cannot_fill_the_stores_list_of_bans(boards, store, monkeypatch):
    monkeypatch.setattr(limits, "STORE_BANS", 4)
    fill(boards.create("b", player_writes=True), cheat=1)
    boards.ban("cheat")
    with unchanged(store), refused(PlayerBanned, "guest_token"):
        merge_by_token(boards, "cheat", "fresh", is_guest=True)
    merge_by_token(boards, "cheat", "ana")
    with unchanged(store), refused(PlayerBanned, "guest_token"):
        merge_by_token(boards, "cheat", "bo")
    boards.merge("cheat", "cy")
    assert list(boards.bans()) == ["ana", "cheat", "cy"]


# Tokens


@pytest.mark.parametrize(
    ("settings", "score"),
    [({}, 7), ({"prizes": GOLD}, 4), ({"review_top": 1}, 4), ({"max_attempts": 5}, 4)],
)
def test_a_token_cannot_add_guests_together_on_a_contested_board(boards, settings, score):
    board = boards.create("b", keep="sum", history=True, player_writes=True, **settings)
    board.submit("bo", 5, backfill=True)
    sent = fill(board, ana=1, one=4, two=2)
    assert [merge_by_token(boards, it, "ana") for it in ("one", "two")] == [1, 1]
    for it in sent:
        board.void(it.attempt), board.accept(it.attempt)
    assert board.entry("ana").score == score


@pytest.mark.parametrize(("keep", "score"), [("sum", 10), ("best", 30)])
@pytest.mark.parametrize("ranked", [None, "one", "ana"])
def test_held_scores_of_many_guests_do_not_add_up_once_accepted(boards, keep, score, ranked):
    board = boards.create("b", keep=keep, history=True, player_writes=True, max_attempts=1)
    sent = {ranked or "one": 10}
    sent |= {who: 30 for who in ("one", "two", "ana")[: 3 if ranked else 2] if who not in sent}
    for who, points in sent.items():
        board.submit(who, points, hold=who != ranked)
    for guest in "one", "two":
        merge_by_token(boards, guest, "ana")
    for attempt in board.pending():
        board.accept(attempt.id)
    assert scores(board.top()) == [("ana", score)]


def test_a_token_reaches_only_boards_that_it_may_write_to(boards):
    open_to = {"player_writes": True}
    made = {"keyed": {}, "open": open_to, "named": {"private": True, **open_to}}
    for name, settings in (made | {"secret": made["named"]}).items():
        boards.create(name, **settings).submit("guest", 1)
    assert merge_by_token(boards, "guest", "ana", names=["named"]) == 2
    left = (it for it in boards.export_player("guest") if it["type"] != "action")
    assert {it["board"] for it in left} == {"keyed", "secret"}
    with refused(Forbidden, "player"):
        merge_by_token(boards, "guest", "ana", holder="eve")
