"""The contract holds on a third face too: a connection to a server."""

from pathlib import Path

import pytest

from tests.support.faces import ALL_FACES


@pytest.fixture(params=ALL_FACES)
def face(request):
    return request.param


def pytest_collection_modifyitems(items):
    """HTTP is the same whatever the store, so it is tried on the quickest.

    Redis and Cluster run Valkey's scripts, so a few histories with every rule among them do.
    """

    def is_wanted(item):
        given = item.callspec.params if hasattr(item, "callspec") else {}
        is_ours = item.path.parent == Path(__file__).parent
        if is_ours and "run" in given and given["store"] in ("redis", "cluster"):
            return given["face"] != "http" and given["run"].number in (0, 1, 7, 14)
        return not (is_ours and given.get("face") == "http" and given["store"] != "sqlite")

    items[:] = filter(is_wanted, items)
