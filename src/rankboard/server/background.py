"""Work that runs beside the requests for as long as the process does."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Mapping
from typing import Any

from rankboard.boards.api.collection import AsyncBoards
from rankboard.server.logs import log
from rankboard.server.metrics import metrics

# A background task runs until it is cancelled, and must cope with a store that is down.
Task = Callable[[AsyncBoards], Coroutine[Any, Any, None]]
# Background tasks, keyed by the name that identifies each in the log and the metrics.
Tasks = Mapping[str, Task]

_FIRST_PAUSE_SECONDS = 1
_LONGEST_PAUSE_SECONDS = 60


async def keep_running(name: str, task: Task, boards: AsyncBoards) -> None:
    """Start the task again whenever it dies, after a pause that doubles while it keeps dying."""
    pause = _FIRST_PAUSE_SECONDS
    while True:
        started = time.monotonic()
        try:
            return await task(boards)
        except Exception:
            if time.monotonic() - started > _LONGEST_PAUSE_SECONDS:
                pause = _FIRST_PAUSE_SECONDS
            log.exception("the background task %r died, and starts again in %d s", name, pause)
            metrics().restarts.inc(1, name)
        await asyncio.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
