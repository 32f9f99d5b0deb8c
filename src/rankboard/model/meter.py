"""What a call cost and how long it may wait, on a store that charges for its requests."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# To measure a call's cost, set a new list here before the call. The store appends each charge.
charges: ContextVar[list[float]] = ContextVar("charges")
is_unhurried = ContextVar("is_unhurried", default=False)


@contextmanager
def unhurried() -> Iterator[None]:
    """Mark a block as long-running work, which should slow down, not fail, if the store is busy."""
    before = is_unhurried.set(True)
    try:
        yield
    finally:
        is_unhurried.reset(before)
