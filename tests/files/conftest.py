import pytest

import rankboard
from rankboard.boards.admin import whole_boards
from rankboard.files import scratch
from rankboard.files.importing import table
from tests.support.valkey import empty_store


@pytest.fixture
def face():
    """Files go through the blocking face."""
    return "blocking"


@pytest.fixture
def memory(clock):
    """For what does not depend on the store."""
    with rankboard.connect(":memory:", clock=clock) as boards:
        yield boards


@pytest.fixture
def valkey(request):
    with empty_store(request, "valkey") as store:
        yield store


@pytest.fixture
def tiny_batches(monkeypatch):
    """So that a few hundred rows cross every kind of boundary, and sort in several levels."""
    monkeypatch.setattr(table, "CHUNK", 23)
    monkeypatch.setattr(scratch, "BATCH", 40)
    monkeypatch.setattr(scratch, "RUN_BYTES", 2000)
    monkeypatch.setattr(scratch, "FAN_IN", 3)
    monkeypatch.setattr(whole_boards, "BATCH", 7)
