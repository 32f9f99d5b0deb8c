import pytest

from tests.support.faces import FACES
from tests.support.valkey import Server, empty_store
from tests.support.valkey_faults import Proxy


@pytest.fixture(params=["valkey", "redis", "cluster"])
def store(request):
    with empty_store(request, request.param) as store:
        yield store


@pytest.fixture
def server():
    """A server of the test's own, to do with as it likes."""
    with Server() as server:
        yield server


@pytest.fixture
def proxy(server):
    with Proxy(server) as proxy:
        yield proxy


@pytest.fixture
def opening(face):
    """`rankboard.connect`, for each face."""
    return FACES[face]
