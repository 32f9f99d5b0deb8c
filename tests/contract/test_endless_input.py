"""Arguments that are small in memory but have no end, or none in sight, are refused at once."""

import io
import tracemalloc
from collections import OrderedDict, deque
from decimal import Decimal
from itertools import count, repeat
from types import MappingProxyType, SimpleNamespace

import pytest

import rankboard
from rankboard import InvalidInput, Submission, files
from rankboard.model.board.settings import Settings
from rankboard.model.errors import quoted
from tests.support.checks import refused

pytestmark = pytest.mark.one_store


class Tripwire(list):
    """Fails the test, where code that spelled out a whole value would hang it."""

    looks = 0

    def __iter__(self):
        self.looks += 1
        assert self.looks < 10_000
        return super().__iter__()

    def __repr__(self):
        return repr(list(self))


def shared(wrap=list):
    """A billion values when spelled out."""
    value = Tripwire()
    for _ in range(30):
        value = wrap([value, value])
    return value


def endless(values):
    for number, value in enumerate(values):
        assert number < 1_000_000
        yield value


@pytest.fixture
def boards():
    with rankboard.connect(":memory:") as boards:
        yield boards


@pytest.fixture
def board(boards):
    board = boards.create("b", segments=["country"])
    board.submit("ana", 1)
    return board


@pytest.mark.parametrize("names", [lambda: repeat("b"), lambda: map(str, count())])
def test_an_endless_iterator_is_refused(boards, board, names):
    for field, call in [
        ("boards", lambda v: boards.entries("ana", v)),
        ("players", board.among),
        ("items", lambda v: board.submit_many({"player": name, "score": 1} for name in v)),
        *((f, lambda v, f=f: boards.create("c", **{f: v})) for f in ("columns", "segments")),
        ("periods", lambda v: boards.create("c", periods=v)),
        ("segments", lambda v: board.join("ana", segments=v)),
        ("only", lambda v: files.backup(boards, io.BytesIO(), only=v)),
        ("only", lambda v: files.restore(boards, io.BytesIO(), only=v)),
        ("only", lambda v: files.copy(boards, boards, only=v)),
        *(
            (f, lambda v, f=f: files.ImportOptions(**{f: v}))
            for f in ("score", "segment", "metadata", "where")
        ),
    ]:
        with refused(InvalidInput, field):
            call(endless(names()))


def test_an_iterator_that_ends_may_repeat_itself(boards, board):
    for names in (repeat("b", 5_000), ["b"] * 100_001):
        assert list(boards.entries("ana", names)) == ["b"]
    assert files.backup(boards, io.BytesIO(), only=repeat("b", 3)).boards == ["b"]
    assert files.backup(boards, io.BytesIO(), only=iter([])).boards == []


@pytest.mark.parametrize("wrap", [list, tuple, lambda pair: dict(zip("ab", pair, strict=True))])
def test_metadata_with_shared_parts_is_refused(board, wrap):
    with refused(InvalidInput, "metadata", "4096 bytes"):
        board.submit("ana", 2, metadata={"a": shared(wrap)})


def test_metadata_that_holds_itself_is_refused(board):
    cycle = []
    cycle += [cycle, cycle]
    with refused(InvalidInput, "metadata", "32 deep"):
        board.submit("ana", 2, metadata={"a": cycle})


@pytest.mark.parametrize("part", ["x" * 20_000, {"x" * 20_000: 1}, 10**4000], ids=type)
def test_a_large_shared_part_is_never_spelled_out(board, part):
    tracemalloc.start()
    try:
        for field, value in [("metadata", {"a": [part] * 1000}), ("name", [part] * 1000)]:
            with refused(InvalidInput, field):
                board.submit("ana", 2, **{field: value})
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("part", [0, 15, 16, -1, 2**70, True, None, "", "ø", [], {}, {"": 0}, 0.5])
def test_metadata_may_fill_its_limit_with_any_part(board, part):
    room = 4096 - len('{"a":[]}') + 1
    most = room // (len(rankboard.to_json(part)) + 1)
    assert board.submit("ana", 2, metadata={"a": [part] * most}).entry.metadata["a"][-1] == part
    with refused(InvalidInput, "metadata"):
        board.submit("ana", 3, metadata={"a": [part] * (most + 1)})


@pytest.mark.parametrize(
    "wrap",
    [
        *(list, tuple, deque, lambda v: OrderedDict(a=v), lambda v: MappingProxyType({"a": v})),
        *(lambda v: SimpleNamespace(a=v), lambda v: Submission("ana", 1, metadata=v)),
    ],
)
def test_no_refusal_spells_out_a_value_with_shared_parts(boards, board, wrap):
    details = "at", "name", "metadata", "segments", "if_score", "idempotency_key"
    for call in [
        *(boards.get, board.entry, board.rank_of, board.score_at, board.between, board.top),
        lambda v: board.among([v]),
        lambda v: board.submit_many([v]),
        lambda v: boards.entries("ana", [v]),
        lambda v: boards.create("c", columns=[v]),
        lambda v: board.join("ana", segments={"country": v}),
        *(lambda v, f=f: board.submit("ana", 1, **{f: v}) for f in details),
        *(lambda v, f=f: board.page(**{f: v}) for f in ("period", "ago", "segment", "cursor")),
        *(lambda v, f=f: boards.create("c", **{f: v}) for f in Settings.__struct_fields__),
    ]:
        with pytest.raises(InvalidInput):
            call(wrap(shared()))


def test_a_value_is_quoted_as_python_writes_it_up_to_a_length():
    for value in ("it's", b"a", 1.5, None, [1, ("a", True)], {"a": {"b": []}}, {1}, "x" * 58):
        assert quoted(value) == repr(value)
    for value in ("x" * 59, "\n" * 500, list(range(500))):
        assert quoted(value) == repr(value)[:57] + "..."
    assert quoted([Decimal("1.5")]) == "[1.5]"
