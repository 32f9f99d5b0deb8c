"""Finding players by name."""

import random

import pytest

from rankboard import InvalidCursor, InvalidInput, Submission
from rankboard.model import limits
from rankboard.model.input.names import fold
from tests.support.checks import mentions, pages, players, ranks, refused
from tests.support.stores import sized


def named(board, **names):
    """The later a player is given, the better their score."""
    items = [Submission(who, n, name=name) for n, (who, name) in enumerate(names.items())]
    board.submit_many(items)


def test_a_name_is_found_far_down_whatever_its_case_and_accents(boards, store):
    board, crowd = boards.create("b"), sized(store, 400, 20)
    board.submit_many(Submission(n, 100 + n, name=f"Zz {n}") for n in range(crowd))
    named(board, a="Zoë", b="zoey", c="Zoltan")
    found = board.search(" ZOE")
    assert [(it.name, it.rank) for it in found] == [("Zoë", crowd + 3), ("zoey", crowd + 2)]
    assert (found.total, found.next, found.complete) == (crowd + 3, None, True)


def test_an_exact_id_comes_first_and_then_an_exact_name(boards):
    board = boards.create("b")
    named(board, typed="Ana", plain="ANA", best="Aná", longer="Ana B", Ana="Anabel", x="Diana")
    assert players(board.search("Ana ")) == ["Ana", "typed", "best", "plain", "longer"]
    one_by_one = pages(lambda **more: board.search("Ana", **more), size=1)
    assert [players(page) for page in one_by_one] == [
        [who] for who in ("Ana", "best", "plain", "typed", "longer")
    ]
    board.submit(7, 1)
    assert players(board.search("7")) == ["7"]


def test_it_reads_one_ranking(boards, clock):
    board = boards.create("b", periods=["daily"], segments=["c"])
    named(board, old="Al", gone="Alf")
    clock.advance(days=1)
    board.submit("new", 5, name="Alma", segments={"c": "NO"})
    board.submit("top", 9, name="Alva")
    board.join("idle", name="Ali")
    board.ban("gone")
    assert ranks(board.search("al")) == [("new", 2), ("top", 1)]
    assert ranks(board.search("al", segment="c:NO")) == [("new", 1)]
    assert ranks(board.search("al", ago=1)) == [("old", 1)]


def test_the_index_follows_every_change_of_name(boards, store):
    board, rng, held = boards.create("b"), random.Random(19), {}
    choices = [
        "Ana",
        "ÅNA",
        "Anders",
        "Bo",
        "bo b",
        "\0",
        "",
        "東京",
        "x" * 70 + "a",
        "x" * 70 + "b",
    ]
    for _ in range(sized(store, 120, 25)):
        who, name = f"p{rng.randrange(8)}", rng.choice(choices)
        if who not in held or rng.random() < 0.4:
            board.submit_many([Submission(who, 1, name="Passing"), Submission(who, 1, name=name)])
        elif rng.random() < 0.2:
            boards.erase(who)
            del held[who]
            continue
        else:
            board.edit(who, name=name)
        held[who], text = (
            name,
            rng.choice(["a", "an", "ana", "bo ", "bo b", "東", "pass", choices[-1]]),
        )
        wanted = {who for who, name in held.items() if fold(name).startswith(fold(text))}
        assert set(players(board.search(text))) == wanted
    assert boards.check().ok


def test_an_old_or_erased_name_leaves_no_trace(boards, store):
    board = boards.create("b")
    named(board, a="TRACE-1", b="TRACE-2")
    board.edit("a", name="Ana")
    boards.erase("b")
    assert mentions(store, "trace-") == mentions(store, b"trace-".hex()) == []


def test_one_call_looks_at_only_so_many_names_on_an_aged_board(boards, clock, monkeypatch):
    monkeypatch.setattr(limits, "SEARCH_NAMES", 5)
    board = boards.create("b", periods=["daily"])
    named(board, **{f"old{n}": f"Al {n:02}" for n in range(12)})
    clock.advance(days=1)
    named(board, new="Alma")
    found = pages(lambda **more: board.search("al", **more), size=2)
    assert [players(page) for page in found] == [[], [], ["new"]]


@pytest.mark.parametrize("text", ["%", "_", "*", "[", "(", "-", "+", "'", "\0", " ", "\uffff"])
def test_the_text_is_only_text(boards, text):
    board = boards.create("b")
    named(board, a="Ana", b=f"{text}!")
    assert players(board.search(text)) == ["b"] * bool(fold(text))


def test_bad_input_is_refused(boards):
    board = boards.create("b")
    named(board, a="Ana", b="Anna")
    for text in ("", None, "x" * 513):
        with refused(InvalidInput, "text"):
            board.search(text)
    with refused(InvalidInput, "size"):
        board.search("a", 101)
    with refused(InvalidCursor, "cursor"):
        board.search("an", cursor=board.search("a", 1).next)
