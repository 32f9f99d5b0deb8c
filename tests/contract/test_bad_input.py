"""Every argument, given badly: a typed error that names the field, and nothing changed."""

from datetime import datetime
from decimal import Decimal

import pytest

from rankboard import InvalidCursor, InvalidInput, InvalidScore, RankboardError, UnknownSegment
from tests.support.checks import refused, unchanged

pytestmark = pytest.mark.one_store


def nested(levels):
    return {"a": nested(levels - 1)} if levels else 1


CIRCULAR = {}
CIRCULAR["self"] = CIRCULAR

NEVER_TEXT = [1.5, True, b"ana", ["ana"], {"a": 1}, "\ud800"]
NEVER_AN_ID = [*NEVER_TEXT, "", "a\nb", "a\0", "\x7f", "\x85", 10**5000]
PLAYERS = [*NEVER_AN_ID, None, ".", "..", "x" * 257, "ø" * 129]
BOARDS = [*NEVER_AN_ID, None, 7, "-a", "a b", "a/b", "{a}", "a*", "a\n", "ø", "x" * 129]
NEVER_A_NUMBER = [
    *(True, [1], {}, b"1", "", "abc", "1_000", "0x10", "1,5", "١٢", "NaN", "1:30", "9" * 101),
    *(float("nan"), float("inf"), float("-inf"), Decimal("NaN"), Decimal("sNaN"), 1j),
]
SCORES = [*NEVER_A_NUMBER, 1.5, "1e-9999", 2**63, -(2**63) - 1, 10**5000, "1e9999", 1e300]
INSTANTS = [
    *("yesterday", "", "2025-03-05", "2025-03-05T12:00:00", "2025-13-01T00:00:00Z", 1741176000),
    *("0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-14:00", True),
    datetime(2025, 3, 5),  # noqa: DTZ001
]
METADATA = [
    *("{}", [1], 5, {"a": float("nan")}, {"a": {1}}, {"a": b"x"}, {"a": "\ud800"}, {(1,): 1}),
    *({"a": "x" * 4089}, {"a": "ø" * 2045}, {"a": 10**5000}, nested(33), CIRCULAR),
    *({1: "a number is no key", "1": "and would collide"}, {"a": [{None: 1}]}),
]
NAMES = [*NEVER_TEXT, 7, "x" * 513]


def counts(least, most):
    return [least - 1, most + 1, 1.5, "5", True, [], 10**5000]


@pytest.fixture
def board(boards):
    board = boards.create("b", periods=["daily", "all-time"], segments=["country"])
    board.submit("ana", 1)
    return board


@pytest.fixture
def refuses(board, store):
    """Checks that a call refuses each of the values. At the end, nothing may have changed."""

    def check(call, field, values, kind=InvalidInput):
        for number, value in enumerate(values):
            try:
                with refused(kind, field) as caught:
                    call(value)
            except BaseException as failure:
                failure.add_note(f"with bad value {number} for {field}")
                raise
            message = str(caught.value)
            assert message.startswith(field or "")
            assert message.isprintable()
            assert len(message) < 400

    with unchanged(store):
        yield check


def test_a_bad_player(boards, board, refuses):
    verbs = board.entry, board.standing, board.around, board.join, board.remove
    for verb in (*verbs, board.ban, board.unban, boards.erase):
        refuses(verb, "player", PLAYERS)
    refuses(lambda v: board.submit(v, 1), "player", PLAYERS)
    refuses(lambda v: board.edit(v, name="A"), "player", PLAYERS)
    refuses(lambda v: board.view(player=v), "player", NEVER_AN_ID)
    refuses(lambda v: boards.entries(v, ["b"]), "player", PLAYERS)
    refuses(lambda v: board.among(["ana", v]), "players[1]", PLAYERS)
    refuses(board.among, "players", ["ana", b"ana", None, 7, range(1001)])


def test_a_bad_board_name(boards, refuses):
    for verb in (boards.create, boards.get, boards.delete):
        refuses(verb, "board", BOARDS)
    refuses(boards.check, "board", NEVER_AN_ID)
    refuses(lambda v: boards.entries("ana", ["b", v]), "boards", BOARDS)
    refuses(lambda v: boards.entries("ana", v), "boards", ["b", None, map(str, range(101))])


def test_a_bad_score(board, refuses):
    refuses(lambda v: board.submit("bo", v), "score", [*SCORES, None], InvalidScore)
    refuses(lambda v: board.submit("bo", 1, if_score=v), "if_score", SCORES, InvalidScore)
    refuses(lambda v: board.edit("ana", name="A", score=v), "score", SCORES, InvalidScore)
    refuses(board.rank_of, "score", [*SCORES, None], InvalidScore)
    refuses(board.between, "low", NEVER_A_NUMBER, InvalidScore)
    refuses(lambda v: board.between(0, v), "high", NEVER_A_NUMBER, InvalidScore)
    refuses(lambda v: board.between(v, 1), "low", [2, "1.1"])
    refuses(board.score_at, "percentile", [*NEVER_A_NUMBER, None, -1, "100.01"])


def test_a_bad_score_in_columns(boards, store):
    board = boards.create("b", columns=["a", {"name": "b", "min_score": 0}])
    with unchanged(store):
        for score in (5, "12", [], [1], [1, 2, 3], {"a": 1, "b": 2}, None):
            with refused(InvalidScore, "score", r"2 numbers \(a, b\)"):
                board.submit("ana", score)
        for part in (None, 1.5, -1, [2]):
            with refused(InvalidScore, "score[1]"):
                board.submit("ana", [1, part])


def test_a_bad_detail_of_a_submission(board, refuses):
    def submit(name):
        return lambda value: board.submit("bo", 1, **{name: value})

    refuses(submit("at"), "at", [*INSTANTS, "2025-03-05T12:05:00.000001Z"])
    refuses(submit("metadata"), "metadata", METADATA)
    refuses(submit("idempotency_key"), "idempotency_key", [*NEVER_AN_ID, "x" * 257])


def test_a_bad_name_or_segment(board, refuses):
    for write in (
        lambda **given: board.submit("bo", 1, **given),
        lambda **given: board.join("bo", **given),
        lambda **given: board.edit("ana", **given),
    ):
        refuses(lambda v, w=write: w(name=v), "name", NAMES)
        refuses(lambda v, w=write: w(segments=v), "segments", ["country:NO", ["NO"], 1])
        refuses(lambda v, w=write: w(segments={v: "NO"}), "segments", ["x", "", 1], UnknownSegment)
        values = [*NEVER_AN_ID, "x" * 65]
        refuses(lambda v, w=write: w(segments={"country": v}), "segments.country", values)
    refuses(board.edit, None, ["ana"])


def test_a_bad_list(board, refuses):
    good = {"player": "bo", "score": 1}

    def second(item):
        return board.submit_many([good, item])

    refuses(board.submit_many, "items", [good, "bo", None, 5, [good] * 501])
    refuses(second, "items[1]", [None, 5, ("bo", 1), good | {"scor": 1}, good | {1: 1}])
    refuses(second, "items[1].score", [{"player": "bo"}])
    refuses(second, "items[1].player", [{"score": 1}, {}, good | {"player": ""}])
    refuses(second, "items[1].score", [good | {"score": "x"}], InvalidScore)
    refuses(second, "items[1].at", [good | {"at": "2026-01-01T00:00:00Z"}])
    refuses(second, "items[1].metadata", [good | {"metadata": 1}])
    refuses(second, "items[1].segments", [good | {"segments": {"x": "y"}}], UnknownSegment)


def test_a_bad_count(boards, board, refuses):
    refuses(board.top, "n", counts(1, 1000))
    refuses(board.page, "page", counts(1, 10**12))
    refuses(lambda v: board.between(page=v), "page", counts(1, 10**12))
    refuses(lambda v: board.around("ana", v), "around", counts(0, 500))
    refuses(board.distribution, "buckets", counts(1, 1000))
    refuses(board.periods, "limit", counts(1, 10_000))
    refuses(board.view, "top", counts(0, 100))
    refuses(lambda v: board.view(player="ana", around=v), "around", counts(0, 50))
    for listing in (board.page, board.between, board.bans, boards.list):
        refuses(lambda v, read=listing: read(size=v), "size", counts(1, 1000))
        cursors = ["", "abc", "!!!!", "ø", "\ud800", "A" * 10_000, 5, b"abc"]
        refuses(lambda v, read=listing: read(cursor=v), "cursor", cursors, InvalidCursor)


def test_a_bad_ranking(board, refuses):
    reads = [board.top, board.page, board.between, board.distribution, board.view]
    for verb, argument in [
        *((verb, "ana") for verb in (board.entry, board.standing, board.around)),
        *((board.among, ["ana"]), (board.rank_of, 1), (board.score_at, 50)),
    ]:
        reads.append(lambda verb=verb, argument=argument, **where: verb(argument, **where))
    writes = [
        lambda **where: board.remove("ana", **where),
        lambda **where: board.edit("ana", score=5, **where),
    ]
    periods = [*NEVER_AN_ID, "weekly", "cron", "2025-W10", "2025-02-30", "20250305", "9999-12-31"]
    for call in reads + writes:
        refuses(lambda v, call=call: call(period=v), "period", periods)
        refuses(lambda v, call=call: call(ago=v), "ago", counts(0, 10_000))
        refuses(lambda v, call=call: call(period=v, ago=1), "ago", ["all-time", "2025-03-05"])
    for read in reads:
        refuses(lambda v, read=read: read(segment=v), "segment", [*NEVER_TEXT, "", "country"])
        refuses(lambda v, read=read: read(segment=v), "segment", ["x:NO", ":"], UnknownSegment)
        refuses(lambda v, read=read: read(segment=v), "segment.country", ["country:"])


SETTINGS = {
    "order": ["up", "DESC", 1, ["asc"]],
    "keep": ["max", "overwrite"],
    "ties": ["shared"],
    "decimals": counts(0, 9),
    "columns": ["a", {"name": "a"}, list("abcdef"), ["a", "a"]],
    "periods": [
        *("daily", [], ["hourly"], [1], ["daily", "daily"], ["cron:"], ["cron:* * * *"]),
        *(["cron:61 * * * *"], ["cron:0 0 30 2 *"], ["cron:* * * * * *"], ["cron:@daily"]),
        ["all-time", "daily", "weekly", "monthly", "yearly"],
    ],
    "timezone": ["Mars/Olympus", "", "../etc", "+01:00", "localtime", "Europe", "europe/oslo", 1],
    "segments": ["country", ["a:b"], [""], [1], ["a", "a"], list("abcde")],
    "count_members": ["roughly"],
    "sorted_set": NEVER_AN_ID,
    "title": NAMES,
    "format": ["money"],
    "grace": counts(0, 10**10),
    "retain": counts(0, 10_000),
    "delete_after": counts(0, 10**10),
    "opens_at": INSTANTS,
    "closes_at": INSTANTS,
    "blind": ["false", 0, 1],
    "private": ["false", 0, 1],
    "player_writes": ["false", 0, 1],
    "rank_by": ["guess"],
}


def test_a_bad_setting(boards, board, refuses):
    for apply in (lambda **given: boards.create("new", **given), board.update):
        for name, values in SETTINGS.items():
            refuses(lambda v, f=apply, name=name: f(**{name: v}), name, values)
        for name in ("min_score", "max_score"):
            bounds = ["x", True, float("nan")]
            refuses(lambda v, f=apply, name=name: f(**{name: v}), name, bounds, InvalidScore)
            refuses(lambda v, f=apply, name=name: f(**{name: v}), name, [2**63, "-1e9999"])
        refuses(lambda v, f=apply: f(**{v: 1}), None, ["oder", "a\nb"])
        refuses(
            lambda v, f=apply: f(columns=["a", v]), "columns[1]", [5, {}, {"name": "b", "x": 1}]
        )
        refuses(lambda v, f=apply: f(columns=[{"name": "a", "order": v}]), "columns[0].order", [1])
        refuses(lambda v, f=apply: f(min_score=v, max_score=1), "min_score", [2])
        refuses(lambda v, f=apply: f(periods=["cron:* * * * *"], grace=v), "grace", [86_400])


def test_a_board_that_would_be_gone_already_is_refused(boards, refuses):
    def create(closes_at):
        boards.create("new", closes_at=closes_at, delete_after=60)

    refuses(create, "delete_after", ["2025-03-05T11:59:00Z"])


def test_errors_can_be_caught_as_pythons_own(boards, board):
    with pytest.raises(ValueError, match="score"):
        board.submit("ana", "x")
    with pytest.raises(LookupError) as caught:
        boards.get("missing")
    assert isinstance(caught.value, RankboardError)
