"""The writer names its paths beforehand, for a driver whose every read is a round trip."""

from bisect import bisect_right
from collections import Counter
from random import Random

import pytest

import rankboard
from rankboard.stores.sql import blocks, tree
from rankboard.stores.sqlite import transaction
from tests.support.checks import fill_many

PLAYERS = 400


@pytest.fixture
def trips(monkeypatch):
    """Makes SQLite fetch paths together, and counts each kind of read."""
    trips, plain = Counter(), transaction.BlockRows

    class Remote(plain):
        def read_paths(self, keys):
            trips["paths"] += 1
            roots, bodies = {}, {}
            for period, name, key in keys:
                block_id = roots[period, name] = plain.find_root(self, period, name)
                while block_id and (body := plain.read(self, block_id)):
                    bodies[block_id], block = body, blocks.decode(body)
                    block_id = block.children and block.children[bisect_right(block.keys, key)]
            return blocks.Paths(roots, bodies)

        def find_root(self, period, name):
            trips["single"] += 1
            return super().find_root(period, name)

        def read(self, block):
            trips["single"] += 1
            return super().read(block)

    monkeypatch.setattr(transaction, "BlockRows", Remote)
    monkeypatch.setattr(tree, "CAPACITY", 16)
    return trips


@pytest.mark.parametrize("ties", ["ordinal", "competition", "dense"])
def test_a_write_fetches_its_paths_once_however_many_rankings_it_reaches(store, clock, trips, ties):
    random = Random(ties)
    with rankboard.connect(store.url, clock=clock) as boards:
        periods = ["daily", "weekly", "all-time"]
        board = boards.create("b", keep="latest", ties=ties, periods=periods, segments=["land"])
        scores = ((n, random.randrange(200)) for n in range(PLAYERS))
        fill_many(board, scores, segments={"land": "NO"})
        assert boards.check().ok
    strays = []
    for n in range(20):
        # A new connection has no block at hand.
        with rankboard.connect(store.url, clock=clock) as boards:
            board = boards.get("b")
            trips.clear()
            board.submit(n, random.randrange(200), segments={"land": random.choice(["NO", "SE"])})
            assert trips["paths"] == 1
            strays.append(trips["single"])
    # Now and then a change at the edge of a block needs its neighbour.
    assert strays.count(0) >= 16
    with rankboard.connect(store.url, clock=clock) as boards:
        assert boards.check().ok
