"""How far a `buckets` rank is from the true one, on simulated scores.

This runs the worker's own tree in memory, so it needs no Cosmos DB. The board is built in several
runs of the worker, then a tenth of its players score again, and then every player is ranked.
"""

import argparse
import sys
from random import Random

import msgspec

from rankboard.boards.blocking import finish
from rankboard.model.keys import Codec, pack_time
from rankboard.model.settings import Settings
from rankboard.stores.cosmos.tree import PREFIX, Tree
from rankboard.stores.cosmos.worker import RUN_PLAYERS

TARGET_PERCENT = 0.5
SHAPES = {
    "bell-shaped": lambda random: round(random.gauss(1500, 300)),
    "heavy-tailed": lambda random: min(int(10 * random.paretovariate(0.8)), 2**62),
}


class Nodes(dict):
    root = None

    async def read(self, node):
        return self[node]

    def apply(self, edits):
        tree = Tree(self.read, self.root)
        finish(tree.apply(edits))
        self.update(tree.added)
        for node in tree.replaced:
            del self[node]
        self.root = tree.root


def measure(draw, players):
    random, codec, nodes = Random(players), Codec(Settings()), Nodes()

    def item(player):
        reached = pack_time(random.randrange(30 * 86_400 * 10**6))
        return bytes(PREFIX) + codec.pack([draw(random)]) + reached + b"p%d" % player

    items = [item(player) for player in range(players)]
    for start in range(0, players, RUN_PLAYERS):
        nodes.apply([(each, True) for each in items[start : start + RUN_PLAYERS]])
    for _ in range(10):
        edits = []
        for player in random.sample(range(players), players // 100):
            edits += [(items[player], False), (new := item(player), True)]
            items[player] = new
        nodes.apply(edits)

    tree, errors, widest, outside = Tree(nodes.read, nodes.root), [], 0, 0
    for position, each in enumerate(sorted(items)):
        least, likely, most = finish(tree.estimate(each))
        errors.append(abs(likely - position))
        widest = max(widest, most - least + 1)
        outside += not least <= position <= most
    root = nodes[nodes.root]
    buckets = sum(len(nodes[branch.id]) for branch in root)
    return errors, widest, outside, buckets, len(msgspec.msgpack.encode(root))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--players", type=int, default=1_000_000)
    players, met = parser.parse_args().players, True
    for shape, draw in SHAPES.items():
        errors, widest, outside, buckets, root_bytes = measure(draw, players)
        percent = 100 * max(errors) / players
        met &= percent <= TARGET_PERCENT and not outside
        print(
            f"{shape}, {players:,} players: mean error {sum(errors) / players:.1f} ranks,"
            f" worst {max(errors)} ({percent:.4f}% of the board; target {TARGET_PERCENT}%);"
            f" widest bounds {widest}, true ranks outside them {outside};"
            f" {buckets:,} buckets, root {root_bytes:,} bytes"
        )
    sys.exit(not met)


if __name__ == "__main__":
    main()
