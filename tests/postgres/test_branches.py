"""The branches that a process keeps between writes are used only while they are current."""

from contextlib import suppress
from random import Random

import pytest

import rankboard
from rankboard.stores.postgres import branches
from rankboard.stores.sql import tree
from tests.support.checks import fill_many
from tests.support.postgres_wire import Link

PLAYERS = 300


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(tree, "CAPACITY", 8)


def filled(boards, name):
    board = boards.create(name, keep="latest")
    fill_many(board, [(f"p{n}", 10 * n) for n in range(PLAYERS)])
    return board


def fetches_paths(wire, board):
    """Whether a write has the server walk down from the root."""
    wire.trips.clear()
    board.submit("p100", 1001)
    return any(b"paths(" in bytes(trip) for trip in wire.trips)


def test_a_write_fetches_only_leaves_unless_another_process_has_written(wire, store):
    with rankboard.connect(wire.url) as boards, rankboard.connect(store.url) as others:
        board = filled(boards, "b")
        board.submit("p100", 1002)
        assert not fetches_paths(wire, board)
        others.get("b").submit("p100", 1003)
        assert fetches_paths(wire, board)


def test_the_board_that_was_written_longest_ago_is_forgotten_first(wire, monkeypatch):
    monkeypatch.setattr(branches, "_MOST_BRANCHES", 2 * (branches._PER_BOARD + 1))
    with rankboard.connect(wire.url) as boards:
        three = [filled(boards, name) for name in "abc"]
        for board in three:
            board.submit("p100", 1002)
        assert [fetches_paths(wire, board) for board in reversed(three)] == [False, False, True]


def test_ranks_stay_exact_through_other_writers_repairs_and_lost_commits(wire, store, small_blocks):
    dice = Random(1)
    with rankboard.connect(wire.url) as ours, rankboard.connect(store.url) as theirs:
        board, other = filled(ours, "b"), theirs.get("b")

        def move_some(board):
            moved = dice.sample(range(PLAYERS), dice.choice([1, 20]))
            fill_many(board, [(f"p{n}", dice.randrange(3000)) for n in moved])

        def spoil(fault):
            wire.at_commit(fault)
            with suppress(rankboard.OutcomeUnknown):
                move_some(board)

        def rebuild():
            store.server.run(f"UPDATE {store.schema}.boards SET members = members + 1")
            assert theirs.check(repair=True).repaired

        between = [
            lambda: move_some(board),
            lambda: move_some(other),
            rebuild,
            lambda: spoil(Link.lose_reply_to),
            lambda: spoil(lambda link, trip: link.cut()),
        ]
        for event in between * 8:
            move_some(board)
            event()
            move_some(board)
            assert theirs.check().problems == []
