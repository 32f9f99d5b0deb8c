"""The part of a migration from format 2 that is the same on every store.

Each store moves its own data into `model.stored.rows`. Work that needs the library's rules is left
as jobs in the `upgrade` queue, which the library finishes before it uses the store.
"""

import logging

from msgspec import json

from rankboard.stores.messages import BoardRecord, Job, Listed

# The logger for a migration's progress. Its warnings show even if logging is not set up.
log = logging.getLogger("rankboard.upgrade")

# The kinds of format 2 job that must be carried over. The library rediscovers its other jobs when
# upkeep next looks at their board.
_CARRIED = "import", "announce", "spread"


def jobs_for(board: Listed, had_work: bool) -> list[Job]:
    """Return the jobs that a board needs after its migration from format 2.

    `had_work` is true if, in format 2, the board had a chore scheduled, or any job or receipt.
    """
    found = [Job("upkeep", board.name, board.incarnation, "look", 0)] * had_work
    if isinstance(board, BoardRecord) and board.settings.history:
        found.append(Job("upgrade", board.name, board.incarnation, _task("review"), 0))
    return found


def carried(kind: str, board: str, incarnation: str, subject: bytes, note: bytes) -> list[Job]:
    """Return the jobs that replace a format 2 job. A store migrates its internal jobs itself."""
    task = _task(kind, subject, note)
    return [Job("upgrade", board, incarnation, task, 0)] if kind in _CARRIED else []


def read_task(task: str) -> tuple[str, bytes, bytes]:
    return json.decode(task, type=tuple[str, bytes, bytes])


def _task(kind: str, subject: bytes = b"", note: bytes = b"") -> str:
    return json.encode((kind, subject, note)).decode()
