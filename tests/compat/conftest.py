import pytest

import rankboard
from tests.compat import history
from tests.compat.kinds import KEPT, folder
from tests.support import stores

pytest.register_assert_rewrite("tests.compat.support")


@pytest.fixture
def store(request, tmp_path):
    """A copy of a sample, as `support.copies` chose it. `reload` puts it back as it was."""
    sample, kind, on = request.param
    kept = KEPT[kind]
    with stores.STORES[on](request, tmp_path) as store:
        store.sample, store.kind = sample, kind
        store.reload = lambda: kept.load(folder(sample) / kept.file, store)
        store.reload()
        yield store


@pytest.fixture
def boards(store, clock):
    clock.set(history.NOW)
    with rankboard.connect(store.url, clock=clock) as boards:
        yield boards
