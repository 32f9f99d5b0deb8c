"""Stores that were written in format 1 must open, answer and take writes for ever."""

import pytest

import rankboard
from tests.compat import history
from tests.compat.kinds import KEPT, read_lines
from tests.support import stores
from tests.support.checks import mentions, players, ranks, scores

COPIES = [(kind, on) for kind, kept in KEPT.items() for on in kept.stores if on in stores.chosen()]


def only(*kinds):
    chosen = [copy for copy in COPIES if copy[0] in kinds]
    return pytest.mark.parametrize("store", chosen, ids="-on-".join, indirect=True)


# A backup holds neither idempotency keys nor what awaits the sweep.
but_backups = only(*KEPT.keys() - {"backup"})
every_kind = only(*KEPT)


@pytest.fixture
def store(request, tmp_path):
    kind, on = request.param
    with stores.STORES[on](request, tmp_path) as store:
        store.kind = kind
        KEPT[kind].load(KEPT[kind].file, store)
        yield store


@pytest.fixture
def boards(store, clock):
    clock.set(history.NOW)
    with rankboard.connect(store.url, clock=clock) as boards:
        yield boards


def as_recorded(answer, recorded):
    """The answer without any field that replies have gained since."""
    if isinstance(answer, dict) and isinstance(recorded, dict):
        return {k: as_recorded(v, recorded[k]) for k, v in answer.items() if k in recorded}
    if isinstance(answer, list) and isinstance(recorded, list) and len(answer) == len(recorded):
        return list(map(as_recorded, answer, recorded))
    return answer


@every_kind
def test_it_gives_the_recorded_answers_and_passes_its_check(boards, store):
    answers, recorded = history.answers(boards), dict(read_lines(KEPT[store.kind].answers))
    assert list(answers) == list(recorded)
    for question, answer in recorded.items():
        assert as_recorded(answers[question], answer) == answer, question
    assert boards.check().problems == []


@every_kind
def test_new_writes_build_on_what_it_holds(boards, store):
    arcade, coins, sprint = map(boards.get, ["arcade", "coins", "sprint"])
    with pytest.raises(rankboard.PlayerBanned):
        arcade.submit("stranger", 1)
    assert arcade.unban("cheat")
    assert players(arcade.top(ago=1, period="daily", segment="country:NO")) == ["cheat", "ana"]
    lurker = arcade.submit("lurker", 100).entry
    assert (lurker.name, lurker.segments) == ("Lurker", {"country": "JP"})
    assert ranks(arcade.top(4)) == [("cheat", 1), ("ana", 2), ("bo", 2), ("lurker", 2)]

    assert sprint.submit("ana", 1, at="2025-03-03T00:00:00Z").outcome == "stale"
    assert boards.get("medals").submit("dee", [2, "1:00"]).entry.rank == 2
    with pytest.raises(rankboard.BoardClosed):
        boards.get("cup").submit("ana", 1)

    if store.kind != "cosmos":  # where the clock alone orders two connections' writes
        # The clock has not moved, so only the stored stamp puts this tie behind the last write.
        coins.submit("a newcomer", -7)
        assert players(coins.top(1000))[-2:] == ["bo", "a newcomer"]
    # Enough to split the old blocks of an index, and to merge them.
    last = 2 * history.crowd(store.kind) - 1
    coins.submit_many({"player": f"p{n:03}", "score": 1000 + n * 200} for n in range(last + 1))
    assert scores(coins.top(3))[1] == (f"p{last:03}", 1000 + last * 200)
    assert coins.entry("p001").score == 37 + 1200
    assert boards.erase("ana") == 5
    assert boards.check().problems == []


@but_backups
def test_what_was_done_once_is_not_done_again(boards, store):
    coins = boards.get("coins")
    single = coins.submit("cy", 5, idempotency_key="single")
    listed = coins.submit_many(history.MATCH, idempotency_key="list")
    assert [(r.replayed, r.outcome) for r in (single, *listed)] == [
        (True, "added"),
        (True, "changed"),
        (True, "added"),
    ]
    with pytest.raises(rankboard.IdempotencyConflict):
        coins.submit("cy", 6, idempotency_key="single")
    assert history.import_coins(boards, store.kind).outcome == "repeated"
    assert scores(coins.among(["p001", "cy", "bo"])) == [("p001", 37), ("cy", 5), ("bo", -7)]


@but_backups
def test_what_awaited_the_sweep_is_swept(boards, store, clock):
    before = mentions(store, history.LEFTOVER)
    for _ in range(2):  # a store may wait a while between hiding a thing and deleting it
        clock.advance(days=30)
        assert boards.check().problems == []
    # All that stays is that the player is a member of one board.
    assert len(mentions(store, history.LEFTOVER)) == 1 < len(before)


@only("valkey")
def test_a_plain_sorted_set_is_still_its_board(boards, store):
    store.client("game:scores").zadd("game:scores", {"bo": 4})
    assert scores(boards.get("plain").top()) == [("bo", 4), ("pat", 3)]


@only("cosmos")
def test_computed_ranks_are_still_read(boards):
    entry = boards.get("cached").entry("c3")
    assert (entry.rank, entry.exact) == (2, False)
