"""The worker's tree, in memory, against a sorted list."""

from bisect import bisect_left
from random import Random

import pytest

from rankboard.model.stepping import finish
from rankboard.stores.cosmos import tree
from rankboard.stores.cosmos.tree import PREFIX, Tree


class Nodes(dict):
    root = None

    async def read(self, node):
        return self[node]

    def tree(self):
        return Tree(self.read, self.root)

    def apply(self, edits):
        changed = self.tree()
        finish(changed.apply(edits))
        self.update(changed.added)
        for node in changed.replaced:
            del self[node]
        self.root = changed.root
        return len(changed.added)


@pytest.mark.parametrize("capacity", [3, 4, 8])
def test_random_edits_keep_counts_slices_and_bounds_right(monkeypatch, capacity):
    monkeypatch.setattr(tree, "CAPACITY", capacity)
    random, nodes, held = Random(capacity), Nodes(), set()

    def item():
        return bytes([random.randrange(3)]) * PREFIX + random.randbytes(2)

    for step in range(120):
        leaving = len(held) if step % 40 == 39 else random.randint(0, len(held) // 4)
        edits = dict.fromkeys(random.sample(sorted(held), leaving), False)
        edits |= {item(): True for _ in range(random.choice([0, 1, 5, 60]))}
        nodes.apply(list(edits.items()))
        held = {each for each in held | edits.keys() if edits.get(each, True)}

        items, now = sorted(held), nodes.tree()
        assert finish(now.slice(0, len(items) + 1)) == items
        start = random.randint(0, len(items))
        assert finish(now.slice(start, start + 7)) == items[start : start + 7]
        for bound in [*items[::5], item(), item()[:PREFIX]]:
            least, likely, most = finish(now.estimate(bound))
            assert finish(now.count(bound)) == bisect_left(items, bound)
            assert least <= min(likely, bisect_left(items, bound))
            assert max(likely, bisect_left(items, bound)) <= most < least + capacity
        branches = nodes[nodes.root]
        leaves = [leaf for branch in branches for leaf in nodes[branch.id]]
        assert len(nodes) == 1 + len(branches) + len(leaves)
        assert all(leaf.first[:PREFIX] == leaf.last[:PREFIX] for leaf in leaves)


@pytest.mark.parametrize("size", [1_000, 100_000])
def test_one_change_rewrites_a_few_nodes_whatever_the_size(size):
    nodes = Nodes()
    nodes.apply([(bytes(PREFIX) + (2 * n).to_bytes(4), True) for n in range(size)])
    old, new = (bytes(PREFIX) + n.to_bytes(4) for n in (size, 1))
    assert nodes.apply([(old, False), (new, True)]) <= 7


def test_leaves_merge_as_they_empty():
    nodes, items = Nodes(), [bytes(PREFIX) + n.to_bytes(4) for n in range(12_800)]
    nodes.apply([(item, True) for item in items])
    for start in range(0, len(items), 128):
        nodes.apply([(item, False) for item in items[start + 1 : start + 128]])
    assert len(nodes) < 10
