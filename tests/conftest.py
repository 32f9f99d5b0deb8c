import gc
import os
import time
from contextlib import ExitStack
from pathlib import Path

import hypothesis
import pytest

from tests.support import stores
from tests.support.clock import FrozenClock
from tests.support.faces import ALL_FACES, FACES
from tests.support.receiver import receiving

pytest.register_assert_rewrite(*(f"tests.support.{it}" for it in ("agreement", "machine", "walk")))
hypothesis.settings.register_profile("repeatable", derandomize=True, database=None, deadline=None)
hypothesis.settings.load_profile("repeatable")


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if not stores.suits(item)])
    items[:] = filter(stores.suits, items)


def pytest_collection_finish():
    # Or each full collection would walk every module and every test.
    gc.freeze()


@pytest.fixture(autouse=True)
def _no_outside_configuration(monkeypatch):
    for name in os.environ:
        if name.startswith("RANKBOARD_") and not name.startswith("RANKBOARD_TEST_"):
            monkeypatch.delenv(name)


@pytest.fixture(params=stores.chosen())
def store(request, tmp_path):
    """An empty store of each kind."""
    with stores.STORES[request.param](request, tmp_path) as store:
        yield store


@pytest.fixture(params=FACES)
def face(request):
    return request.param


@pytest.fixture
def clock():
    return FrozenClock()


@pytest.fixture
def connect(store, face, clock):
    """Opens one more connection to the test's store."""
    with ExitStack() as opened:
        yield lambda: opened.enter_context(ALL_FACES[face](store.url, clock=clock))


@pytest.fixture
def boards(connect):
    return connect()


@pytest.fixture
def receiver():
    with receiving() as started:
        yield started


@pytest.fixture
def host_zone():
    """Moves the host to another time zone until the test ends."""
    if not hasattr(time, "tzset"):
        pytest.skip("this system cannot change a process's time zone")
    with pytest.MonkeyPatch.context() as patch:

        def move(zone):
            patch.setenv("TZ", zone)
            time.tzset()

        yield move
    time.tzset()


@pytest.fixture(scope="session")
def real_data():
    """A folder of published rankings, which are not ours to redistribute."""
    folder = os.environ.get("RANKBOARD_TEST_DATA")
    if not folder:
        pytest.skip("set RANKBOARD_TEST_DATA to a folder of published rankings")
    return Path(folder).resolve()
