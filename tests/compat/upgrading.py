"""What the processes in test_migrations.py do."""

import rankboard
from rankboard.model.stepping import finish
from rankboard.model.time.instants import to_micros
from rankboard.stores import store_for
from tests.compat.history import NOW
from tests.support.clock import FrozenClock


def connect(url):
    return rankboard.connect(url, clock=FrozenClock(NOW))


def upgrade(url):
    """The store's own part, without the jobs that it leaves for the library."""
    store = store_for(url, lambda: to_micros(FrozenClock(NOW)()), blocking=True)
    try:
        finish(store.open())
    finally:
        finish(store.close())
