"""The contract holds on a third face too: a connection to a server."""

from pathlib import Path

import pytest

from tests.support.faces import ALL_FACES


@pytest.fixture(params=ALL_FACES)
def face(request):
    return request.param


def pytest_collection_modifyitems(items):
    """HTTP is the same whatever the store, so it is tried on the quickest."""

    def is_wanted(item):
        given = item.callspec.params if hasattr(item, "callspec") else {}
        is_ours = item.path.parent == Path(__file__).parent
        return not (is_ours and given.get("face") == "http" and given["store"] != "sqlite")

    items[:] = filter(is_wanted, items)
