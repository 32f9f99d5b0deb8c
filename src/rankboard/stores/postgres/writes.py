"""Running the writes that are waiting for one board together, so that they share a commit."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar, cast

from rankboard.model.rules.players import Refusal
from rankboard.stores.messages import BoardChanged, BoardRecord, OutOfTime, Wanted, Write
from rankboard.stores.postgres.connection import LONG, Connection
from rankboard.stores.postgres.foresight import ForeseeingWriter, review_places
from rankboard.stores.postgres.link import Link
from rankboard.stores.postgres.statements import id_of
from rankboard.stores.postgres.transaction import Transaction
from rankboard.stores.postgres.workers import Lane

T = TypeVar("T")

# A group takes no more writes once it has this many scores, which keeps the board's lock brief.
_GROUP_SCORES = 200


class _Step(NamedTuple):
    board: BoardRecord
    work: Callable[[Transaction], Any]
    wanted: Wanted
    write: Write | None
    is_long: bool
    link: Link


async def with_lock(
    link: Link,
    board: BoardRecord,
    work: Callable[[Transaction], T],
    wanted: Wanted = Wanted(),  # noqa: B008
    write: Write | None = None,
    *,
    is_long: bool = False,
) -> T:
    """Run `work` with the board locked and `wanted` fetched, and commit.

    It may return an exception for the caller, or raise a refusal, only if it has stored nothing.
    Long work gets a transaction to itself, and longer timeouts.
    """
    lane = Lane(_run_group, id_of(board), 1 if is_long else _GROUP_SCORES)
    step = _Step(board, work, wanted, write, is_long, link)
    return cast(T, await link.call(lane, step, len(write.scores) if write else _GROUP_SCORES // 8))


def _run_group(connection: Connection, steps: list[_Step]) -> list[Any]:
    txn, link = Transaction(connection, id_of(steps[0].board)), steps[0].link
    places = [place for step in steps if step.write for place in review_places(step.write)]
    txn.lock([step.wanted for step in steps], places, LONG if steps[0].is_long else 1)
    txn.now = link.clock() if link.clock else txn.now
    if branches := link.branches.take(txn.board_id):
        txn.resume(branches)
    current = [it for it in steps if it.board.revision == txn.board.revision]
    if writes := [(it.write, it.wanted) for it in current if it.write]:
        with suppress(BoardChanged):
            ForeseeingWriter(txn, current[0].board).rehearse(writes)
    results = []
    for step in steps:
        try:
            results.append(step.work(txn))
        except (BoardChanged, OutOfTime, Refusal) as refusal:
            results.append(refusal)
    txn.commit()
    link.branches.put(txn.board_id, txn.branches())
    return results
