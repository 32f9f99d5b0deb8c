"""What a call cost and how long it may wait, on a store that charges for its requests."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Whoever wants to know sets a fresh list before the call, and the store adds each charge to it.
charges: ContextVar[list[float]] = ContextVar("charges")
is_unhurried = ContextVar("is_unhurried", default=False)


@contextmanager
def unhurried() -> Iterator[None]:
    """Around long work, which should slow down when the store is busy, rather than fail."""
    before = is_unhurried.set(True)
    try:
        yield
    finally:
        is_unhurried.reset(before)
