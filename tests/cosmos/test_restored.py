"""Azure restores into a new container, whose change feed takes no token from the old one."""

import pytest

import rankboard
from tests.compat.kinds import cosmos_documents
from tests.support import cosmos
from tests.support.checks import mentions
from tests.support.faces import FACES


@pytest.fixture(params=["cached", "buckets"])
def restored(request, store, clock):
    """A second container, with every document of one whose ranks had been computed."""
    with rankboard.connect(store.url, clock=clock) as boards:
        board = boards.create("b", rank_by=request.param)
        board.submit("anastasia", 1)
        board.submit("bo", 2)
        boards.refresh()
    with cosmos.empty_store(request) as restored:
        rankboard.connect(restored.url).close()
        for document in cosmos_documents(store):
            restored.container.upsert_item(document)
        yield restored


@pytest.fixture
def boards(restored, face, clock):
    with FACES[face](restored.url, clock=clock) as boards:
        yield boards


def test_computed_ranks_go_on_in_a_restored_container(boards):
    board = boards.get("b")
    for rank, player in enumerate(["cy", "di"], 3):
        board.submit(player, rank)
        assert boards.refresh() == 1
        entry = board.entry("anastasia")
        assert (entry.exact, board.top().total, board.top()[0].player) == (False, rank, player)
    assert boards.check().problems == []


def test_an_erasure_leaves_no_trace_in_a_restored_container(boards, restored):
    assert boards.erase("anastasia") == 1
    assert not mentions(restored, "anastasia")
    assert [entry.player for entry in boards.get("b").top()] == ["bo"]


def test_check_finds_and_repairs_ranks_that_are_from_another_container(boards):
    problem = "b: the computed ranks do not match the entries"
    assert boards.check().problems == [problem]
    report = boards.check(repair=True)
    assert (report.problems, report.repaired) == ([], [problem])
