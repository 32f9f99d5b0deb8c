import pytest

from tests.support import stores


@pytest.fixture(params=[kind for kind in stores.chosen() if kind in ("sqlite", "valkey")])
def store(request, tmp_path):
    """One store of each family: every test here starts a server, and the contract has the rest."""
    with stores.STORES[request.param](request, tmp_path) as store:
        yield store
