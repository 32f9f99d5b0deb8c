import pytest

from tests.examples.support import STORES
from tests.support import stores


@pytest.fixture(params=STORES)
def store(request, tmp_path):
    with stores.STORES[request.param](request, tmp_path) as store:
        yield store
