"""How coroutines are run: stepped once on the blocking face, where none suspends, or on a loop."""

from collections.abc import Coroutine
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")

# Whether no other program's code runs in a task, where it could block on a write and then read.
loop_is_ours = ContextVar("loop_is_ours", default=False)


def finish(coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        coroutine.send(None)
    except StopIteration as stop:
        return stop.value  # type: ignore[no-any-return]
    coroutine.close()
    raise RuntimeError("a blocking store tried to wait for an event loop")
