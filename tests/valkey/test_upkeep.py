"""What the layout promises: checking and mending it, what it leaves out, and what it clears."""

import pytest

from tests.support.valkey_faults import Writers


@pytest.fixture
def face():
    return "blocking"


def key_ending(store, ending):
    (key,) = (key for key in store.stored_keys() if key.endswith(ending.encode()))
    return key


def any_member(client, key, prefix=b""):
    return next(member for member in client.zrange(key, 0, -1) if member.startswith(prefix))


DAMAGE = {
    "a key is missing": ("order", lambda c, key: c.zrem(key, any_member(c, key))),
    "a stray key": ("order", lambda c, key: c.zadd(key, {bytes(16) + b"ghost": 0})),
    "a key out of order": ("order", lambda c, key: c.zadd(key, {any_member(c, key): 5})),
    "a segment's key is missing": ("parts", lambda c, key: c.zrem(key, any_member(c, key))),
    "a score is missing": ("parts", lambda c, key: c.zrem(key, any_member(c, key, b"\xff"))),
    "a stray score": ("parts", lambda c, key: c.zadd(key, {b"\xff\0" + bytes(8): 0})),
    "rubbish": ("parts", lambda c, key: c.zadd(key, {b"\x09": 0, b"": 0})),
    "the set was evicted": ("order", lambda c, key: c.unlink(key)),
    "a wrong count": ("{b}", lambda c, key: c.hincrby(key, "members", 3)),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_check_finds_damage_and_repair_mends_it(store, boards, damage):
    board = boards.create("b", segments=["team"], ties="dense")
    board.submit_many(
        {"player": n, "score": n % 7, "segments": {"team": n % 3} if n % 2 else {}}
        for n in range(150)
    )
    board.join("idle")
    board.ban(5)
    sound = board.top(200), board.top(200, segment="team:0"), board.view().members
    assert boards.check().entries == 149
    ending, harm = DAMAGE[damage]
    harm(store.client("b"), key_ending(store, ending))

    problems = boards.check().problems
    assert problems
    report = boards.check(repair=True)
    assert (report.problems, report.repaired) == ([], problems)
    assert (board.top(200), board.top(200, segment="team:0"), board.view().members) == sound


def moved(client, key, prefix):
    """Gives a pointer to another period's pending attempts."""
    member = any_member(client, key, prefix)
    client.zadd(key, {b"\xff1999" + member[member.index(b"\0") :]: 0})


HISTORY_DAMAGE = {
    "a pointer is missing": lambda c, key: c.zrem(key, any_member(c, key, b"\xfe")),
    "one is not in the queue": lambda c, key: c.zrem(key, any_member(c, key, b"\xff\0")),
    "or its period's": lambda c, key: c.zrem(key, any_member(c, key, b"\xffall-time")),
    "one is in another period's": lambda c, key: moved(c, key, b"\xff\0"),
    "a record out of order": lambda c, key: c.zadd(key, {any_member(c, key): 5}),
    "a pointer out of order": lambda c, key: c.zadd(key, {any_member(c, key, b"\xfe"): -5}),
    "a stray pointer": lambda c, key: c.zadd(key, {b"\xfe" + bytes(12) + b"ghost": 0}),
    "rubbish": lambda c, key: c.zadd(key, {b"": 0, b"zz\0z": 0, b"\xfe": 0, b"\xff": 0}),
}


@pytest.mark.parametrize("damage", HISTORY_DAMAGE)
def test_check_finds_damage_to_a_history_and_repair_mends_it(store, boards, damage):
    board = boards.create("b", history=True)
    board.submit_many({"player": n % 7, "score": n, "hold": n % 3 == 0} for n in range(300))
    client, key = store.client("b"), key_ending(store, "history")
    sound = client.zrange(key, 0, -1, withscores=True)
    assert boards.check().problems == []
    HISTORY_DAMAGE[damage](client, key)

    (problem,) = boards.check().problems
    assert "the index of its history" in problem
    report = boards.check(repair=True)
    assert (report.problems, report.repaired) == ([], [problem])
    assert client.zrange(key, 0, -1, withscores=True) == sound


def test_a_stray_pointer_does_not_cut_the_queue_short(store, boards):
    board = boards.create("b", history=True)
    board.submit_many({"player": player, "score": 1, "hold": True} for player in "abcd")
    client, key = store.client("b"), key_ending(store, "history")
    client.zrem(key, any_member(client, key, b"a\0"), any_member(client, key, b"b\0"))
    first = board.pending(1)
    assert [each.player for each in (*first, *board.pending(1, cursor=first.next))] == ["c", "d"]


def test_check_raises_no_false_alarm_under_writes(store, boards):
    with Writers(store.url) as writers:
        for _ in range(10):
            writers.progress(2)
            assert boards.check().problems == []


def test_a_default_board_keeps_two_records_a_player(store, boards):
    board = boards.create("b")
    board.submit("first", 1)
    before = len(store.contents())
    board.submit_many({"player": n, "score": n} for n in range(100))
    assert len(store.contents()) - before == 200


def test_an_approximate_count_keeps_no_members(store, boards, clock):
    board = boards.create("b", count_members="approximate", periods=["daily"])
    for start in range(0, 3000, 500):
        board.submit_many({"player": n, "score": n} for n in range(start, start + 500))
    board.join("idle")
    view = board.view()
    assert not view.members_exact
    assert view.members == pytest.approx(3001, rel=0.03)
    assert not any(key.endswith(b":players") for key in store.stored_keys())

    clock.advance(days=1)
    board.edit(7, name="Seven")
    assert board.entry(7, ago=1).name == "Seven"
    assert boards.erase(8) == 1
    assert board.entry(8, ago=1) is None
    assert board.view().members == view.members


def test_an_idle_boards_receipts_are_swept(store, boards, clock):
    board = boards.create("b")
    for n in range(600):
        board.submit("ana", 1, idempotency_key=n)
    clock.advance(hours=12)
    board.submit("ana", 1, idempotency_key="later")
    for left in (1, 0):
        clock.advance(hours=12, seconds=1)
        while boards.tidy():
            pass
        assert sum(b":receipts " in record for record in store.contents()) == left
    assert not any(b"expir" in record for record in store.contents())
