"""What both clients promise on a bad network. Each scenario runs on Node, Mono and .NET."""

import random
import threading
import time
import uuid
from datetime import UTC, datetime

import pytest

from tests.clients.games import Refused
from tests.support.proxy import answering, dropped, problem, reply_lost
from tests.support.server import WRITE_KEY, eventually, token

FIREWALL = answering(403, b"<h1>Forbidden</h1>", applied=False)
LOGIN_PAGE = answering(200, b"<h1>Welcome to the hotel</h1>", applied=False)


def offline(request):
    return dropped


def on(marker, fault):
    return lambda request: fault if marker in request else None


def losing_replies(request):
    """Scores arrive, and nothing comes back."""
    return reply_lost if b"/scores" in request else dropped


@pytest.fixture
def ana():
    """Each scenario has its own, since a player may only merge so often."""
    return f"åna/{uuid.uuid4().hex}"


def noon_zone():
    return f"Etc/GMT{datetime.now(UTC).hour - 12:+}"


def test_each_score_counts_once_through_random_faults_and_restarts(game, network, board, ana):
    board.create()
    chance = random.Random(1)
    faults = [
        *(dropped, reply_lost, FIREWALL, LOGIN_PAGE, answering(502, b"<h1>Bad gateway</h1>")),
        *(answering(200, b"{}", applied=False), problem(503, "overloaded")),
        answering(301, b"", "location: /healthz", applied=False),
    ]
    network.rule = lambda request: chance.choice(faults) if chance.random() < 0.5 else None
    for power in range(16):
        # No sum of other scores can pass for this one.
        game.submit(3**power)
        if power == 10:
            game.restart(token(ana))
            game.ask("mergeGuest")
        elif power % 3 == 0:
            game.restart(*[token(ana)] * (power > 10))
    network.rule = None
    assert game.ask("flush") == 0
    assert board.scores() == {ana: sum(3**power for power in range(16))}


def test_a_game_that_is_killed_before_the_reply_counts_the_score_once(game, network, board):
    board.create()
    has_arrived = threading.Event()

    def stall(caller, ask):
        next(ask())
        has_arrived.set()
        caller.recv(1)

    player = game.ask("player")
    network.rule = on(b"/scores", stall)
    game.program.tell("submit", board=board.name, score=5, **{"with": {}})
    assert has_arrived.wait(30)
    game.program.kill()
    network.rule = None
    game.restart()
    eventually(game.fates)
    assert (game.fates(), board.scores()) == (["added"], {player: 5})


def test_a_first_run_offline_sends_its_scores_in_order_and_unasked(game, network, board):
    board.create(keep="latest")
    network.rule = offline
    assert game.queue(1, 2) == "unreachable"
    game.restart(hours=-5)
    game.queue(3)
    network.rule = None
    eventually(lambda: len(game.fates()) == 3)
    assert board.scores() == {game.ask("player"): 3}


@pytest.mark.parametrize(
    ("fault", "keep", "fate", "kept"),
    [(FIREWALL, "sum", "changed", 111), (dropped, "latest", "expired", 100)],
    ids=["page", "silence"],
)
def test_a_blocked_score_holds_up_no_other(game, network, board, fault, keep, fate, kept):
    """To a browser, a firewall's page has no CORS headers, and so looks like silence."""
    board.create(keep=keep)
    network.rule = offline
    game.queue(1, metadata={"replay": "DROP TABLE"})
    game.queue(10)
    game.restart()
    network.rule = on(b"DROP TABLE", fault)
    assert game.submit(100)["entry"]
    assert game.fates() == ["added"]
    network.rule = None
    assert game.ask("flush") == 0
    assert (game.fates(), [*board.scores().values()]) == (["added", fate], [kept])


def test_a_refused_score_is_reported_and_a_refused_name_is_left_out(game, network, board):
    board.create(max_score=100)
    game.submit(1, name="Ana")
    network.rule = offline
    game.queue(101)
    game.queue(10, name="\u202eAna")
    network.rule = None
    assert game.ask("flush") == 0
    assert game.fates() == ["invalid_score", "changed"]
    assert game.ask("heard")[1]["result"]["nameError"]["field"] == "name"
    entry = game.submit(100, name="")["entry"]
    assert (entry["name"], entry["score"]) == ("Ana", "111")
    with pytest.raises(Refused, match="invalid_score"):
        game.submit(101)


def test_a_score_waits_for_room_in_the_review_queue(game, board):
    board.create(history=True, review_top=1)
    first = game.submit(1)
    assert (first["outcome"], game.queue(10)) == ("pending", "too_many_pending")
    board.call("POST", f"/attempts/{first['attempt']}/accept")
    assert (game.ask("flush"), game.fates()) == (0, ["pending"])


def test_the_guest_and_their_scores_outlast_a_wrong_secret(
    game, network, board, server, bad_deploy
):
    board.create()
    player = game.submit(1)["entry"]["player"]
    network.lead_to(bad_deploy)
    assert game.queue(10) == "unauthorized"
    game.restart(hours=20)
    assert game.queue(100) == "unauthorized"
    assert game.ask("around")["entry"]["player"] == player
    network.lead_to(server)
    game.restart(hours=60)
    assert (game.ask("flush"), board.scores()) == (0, {player: 111})


def test_after_a_day_of_refusals_another_guest_stands_in(game, network, board, server, bad_deploy):
    board.create(keep="best")
    player = game.ask("player")
    network.rule = losing_replies
    game.queue(1)
    network.lead_to(bad_deploy)
    network.rule = None
    game.queue(10)
    game.restart(hours=25)
    # The first score may have counted, so it waits for its own guest.
    assert game.ask("flush") == 1
    stand_in = game.ask("player")
    assert board.scores() == {player: 1, stand_in: 10}
    network.lead_to(server)
    assert game.submit(100)["entry"]["player"] == player
    assert (game.ask("flush"), board.scores()) == (0, {player: 100, stand_in: 10})


def test_an_accounts_score_waits_for_its_own_player_and_a_good_token(game, board, ana):
    board.create()
    game.restart(token(ana, lasts=-60))
    assert game.queue(1) == "unauthorized"
    game.restart(token("bo"))
    game.submit(10)
    game.restart()
    assert game.ask("flush") == 1
    game.restart(token(ana, lasts=-60), token(ana))
    assert (game.ask("flush"), board.scores()) == (0, {ana: 1, "bo": 10})


def test_a_score_needs_a_token_or_while_the_login_is_down_a_named_player(game, board, ana):
    board.create()
    for given, code in ((None, "unauthorized"), ("a.!.b", "unauthorized"), ("fail", "unreachable")):
        game.restart(given)
        with pytest.raises(Refused, match=code):
            game.submit(10)
    game.queue(1, player=ana)
    game.restart(token(ana))
    assert (game.ask("flush"), board.scores()) == (0, {ana: 1})


def test_a_recovery_code_restores_the_guest_on_another_device(game, board, tmp_path):
    board.create()
    player, code = game.submit(1)["entry"]["player"], game.ask("recoveryCode")
    game.folder = tmp_path / "other device"
    game.restart()
    other = game.ask("player")
    for wrong in ("", "nonsense", "kødé", code[:-5]):
        with pytest.raises(Refused, match="unauthorized"):
            game.ask("restoreGuest", code=wrong)
    assert game.ask("player") == other
    assert game.ask("restoreGuest", code=f" {code}\n") == player
    game.restart()
    game.submit(10)
    assert board.scores() == {player: 11}


def test_a_guest_becomes_an_account_with_scores_unconfirmed_and_blocked(game, network, board, ana):
    board.create()
    guest = game.submit(1)["entry"]["player"]
    network.rule = losing_replies
    game.queue(10)
    game.queue(100, metadata={"replay": "DROP TABLE"})
    game.restart(token(ana))
    assert game.ask("mergeGuest") is False
    game.queue(1000)
    network.rule = on(b"DROP TABLE", FIREWALL)
    game.restart(token(ana))
    assert (game.ask("flush"), board.scores()) == (1, {ana: 1011})
    network.rule = on(b"/merge", reply_lost)
    game.ask("flush")
    network.rule = None
    assert (game.ask("mergeGuest"), board.scores()) == (True, {ana: 1111})
    game.restart()
    assert game.ask("player") != guest


def test_scores_from_before_there_was_a_guest_go_to_the_account(game, network, board, ana):
    board.create()
    network.rule = offline
    game.queue(1)
    game.restart(token(ana))
    network.rule = None
    assert (game.ask("mergeGuest"), board.scores()) == (True, {ana: 1})


def test_a_merge_that_awaits_a_review_is_finished_at_the_next_start(game, network, board, ana):
    board.create()
    guest = game.submit(1)["entry"]["player"]
    game.restart(token(ana))
    network.rule = on(b"/merge", problem(409, "not_final"))
    assert game.ask("mergeGuest") is False
    network.rule = None
    game.ask("flush")
    assert board.scores() == {guest: 1}
    game.restart(token(ana))
    game.ask("flush")
    assert board.scores() == {ana: 1}


def test_a_merge_that_is_refused_keeps_the_guest(game, network, board, ana):
    guest = game.ask("player")
    game.restart(token(ana))
    network.rule = on(b"/merge", problem(403, "forbidden"))
    with pytest.raises(Refused, match="forbidden"):
        game.ask("mergeGuest")
    game.restart()
    assert game.ask("player") == guest


@pytest.mark.parametrize("grace", [0, 86_400])
def test_a_queued_score_counts_only_in_the_period_that_it_was_played_in(
    game, network, board, grace
):
    board.create(periods=["daily"], timezone=noon_zone(), grace=grace)
    network.rule = offline
    # The device's clock is wrong, and 18 hours pass on it.
    game.restart(hours=100)
    game.queue(1)
    game.queue(10, period="daily")
    game.restart(hours=118)
    network.rule = None
    assert (game.ask("flush"), game.fates()[0]) == (0, "added" if grace else "period_closed")
    assert [*board.scores(period="daily", ago=1).values()] == [1] * bool(grace)
    assert [*board.scores().values()] == [10]


def test_a_score_that_counted_before_a_reset_does_not_count_after_it(game, network, board):
    board.create(periods=["daily", "all-time"], timezone=noon_zone(), grace=86_400)
    player = game.ask("player")
    network.rule = losing_replies
    game.queue(1)
    game.restart(hours=18)
    network.rule = None
    assert (game.ask("flush"), game.fates()) == (0, ["accepted"])
    assert board.scores(period="all-time") == {player: 1}


@pytest.mark.parametrize(
    ("keep", "hours", "fates"),
    [
        ("sum", 24, ["outcome_unknown", "added"]),
        ("best", 24, ["added", "unchanged"]),
        ("best", 24 * 8, ["expired", "expired"]),
    ],
)
def test_a_score_in_doubt_is_not_risked_once_its_key_is_forgotten(
    game, network, board, keep, hours, fates
):
    board.create(keep=keep)
    game.ask("player")
    network.rule = offline
    game.queue(10, 1)
    game.restart(hours=hours)
    network.rule = None
    assert (game.ask("flush"), game.fates()) == (0, fates)


def test_a_board_that_takes_no_keys_gets_each_score_at_most_once(game, network, board):
    board.create()
    player = game.ask("player")
    body = b'{"code": "unsupported", "detail": "why", "field": "idempotency_key"}'

    def as_a_sorted_set(fault):
        refusal = answering(422, body, applied=False)
        return lambda request: refusal if b"idempotency-key" in request.lower() else fault

    network.rule = as_a_sorted_set(reply_lost)
    with pytest.raises(Refused, match="outcome_unknown"):
        game.submit(1)
    network.rule = as_a_sorted_set(problem(429, "rate_limited", "retry-after: 30"))
    assert game.queue(10) == "rate_limited"
    network.rule = as_a_sorted_set(None)
    assert (game.ask("flush"), board.scores()) == (0, {player: 11})


def test_scores_sent_at_once_all_count_and_the_queue_is_bounded(game, network, board):
    board.create()
    assert sorted(game.ask("burst", count=10)) == ["added"] + ["changed"] * 9
    assert [*board.scores().values()] == [10]
    network.rule = offline
    assert sorted(game.ask("burst", count=102)) == ["queue_full"] * 2 + ["queued"] * 100


def test_storage_that_takes_nothing_costs_only_the_remembering(game, network, board):
    board.create()
    (game.folder / "rankboard").write_text("This file is where a folder should be.")
    network.rule = offline
    game.queue(1)
    network.rule = None
    assert game.submit(10)["entry"]["score"] == "11"


def test_with_a_key_a_score_is_retried_but_never_queued(game, network, board):
    board.create()
    game.restart(key=WRITE_KEY)
    network.rule = losing_replies
    submission = {"player": "bo", "idempotencyKey": "mätch 1", "at": "2025-03-09T12:00:00Z"}
    with pytest.raises(Refused, match="unreachable"):
        game.submit(5, **submission)
    network.rule = None
    assert game.submit(5, **submission)["replayed"]
    assert board.scores() == {"bo": 5}


def totals(game):
    return [it["total"] for it in game.ask("heard") if "top" in it]


def codes(game):
    return {it["code"] for it in game.ask("heard") if "code" in it}


def test_watches_connect_again_and_hold_up_no_score(game, network, board):
    board.create()
    for _ in range(3):
        game.ask("watch")
    eventually(lambda: totals(game) == [0] * 3)
    assert game.submit(1)["entry"]
    eventually(lambda: totals(game).count(1) == 3)
    network.rule = lambda request: answering(502, b"<h1>Bad gateway</h1>", applied=False)
    network.cut()
    eventually(lambda: codes(game) == {"unreachable", "bad_reply"})
    board.call("POST", "/scores", {"player": "bo", "score": 2})
    network.rule = None
    eventually(lambda: totals(game).count(2) == 3)
    board.call("DELETE")
    eventually(lambda: "board_not_found" in codes(game))


def test_a_watch_outlasts_its_token_and_ends_when_told(game, network, board, ana):
    board.create(private=True)
    game.restart(*(token(ana, lasts, boards=[board.name]) for lasts in (2, 600)))
    game.ask("watch")
    lapses = time.time() + 2
    eventually(lambda: time.time() > lapses and totals(game))
    game.submit(1)
    eventually(lambda: 1 in totals(game))
    game.ask("unwatch")
    board.call("POST", "/scores", {"player": "bo", "score": 2})
    assert game.ask("top", size=5)["total"] == 2
    assert (2 in totals(game), codes(game)) == (False, set())
