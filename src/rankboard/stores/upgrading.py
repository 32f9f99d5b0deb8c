"""The part of a migration from format 2 that is the same on every store.

A store moves its own data into `model.stored.rows`. What takes the library's rules, it leaves as
jobs in the queue `upgrade`, which the library finishes before it uses the store.
"""

import logging

from msgspec import json

from rankboard.stores.messages import BoardRecord, Job, Listed

# Where a migration reports its progress. Its warnings show even if logging is not set up.
log = logging.getLogger("rankboard.upgrade")

# Format 2's other jobs for the library are all found again by a look at their board.
_CARRIED = "import", "announce", "spread"


def jobs_for(board: Listed, had_work: bool) -> list[Job]:
    """`had_work` says that format 2 had a chore due on it at some time, or any job or receipt."""
    found = [Job("upkeep", board.name, board.incarnation, "look", 0)] * had_work
    if isinstance(board, BoardRecord) and board.settings.history:
        found.append(Job("upgrade", board.name, board.incarnation, _task("review"), 0))
    return found


def carried(kind: str, board: str, incarnation: str, subject: bytes, note: bytes) -> list[Job]:
    """What takes the place of one of format 2's jobs, other than the store's own."""
    task = _task(kind, subject, note)
    return [Job("upgrade", board, incarnation, task, 0)] if kind in _CARRIED else []


def read_task(task: str) -> tuple[str, bytes, bytes]:
    return json.decode(task, type=tuple[str, bytes, bytes])


def _task(kind: str, subject: bytes = b"", note: bytes = b"") -> str:
    return json.encode((kind, subject, note)).decode()
