"""The jobs of upkeep. A job's task is the name of a step, and then whatever that step needs."""

import secrets

from rankboard.model.time.instants import FOREVER
from rankboard.stores.messages import BoardRecord, Job

# Do whatever the board is due for.
LOOK = "look"
RECEIPTS = "receipts"


def of(board: BoardRecord, step: str, argument: object, due: int) -> Job:
    return Job("upkeep", board.name, board.incarnation, f"{step} {argument}", due)


def argument_of(job: Job) -> str:
    return job.task.partition(" ")[2]


def wake(board: BoardRecord, now: int) -> Job:
    """After a change. It is like no other, so no worker who looked before the change removes it."""
    return of(board, LOOK, secrets.token_hex(8), now)


def look_at(board: BoardRecord, due: int) -> list[Job]:
    """For a time to come. Workers who expect the same time so leave one job between them."""
    return [] if due == FOREVER else [of(board, LOOK, due, due)]


def for_receipts(board: BoardRecord, expiry: int) -> Job:
    return of(board, RECEIPTS, expiry, expiry)
