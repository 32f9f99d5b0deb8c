"""One board's seats, within a transaction."""

from collections.abc import Sequence

from msgspec import msgpack

from rankboard.model.leagues import Finish, Seat
from rankboard.model.settings import Leagues
from rankboard.stores.sqlite.transaction import Transaction

_SEATED = "SELECT seated FROM periods WHERE board = ? AND name = ?"
_HEAD = """
    SELECT id, head FROM periods CROSS JOIN entries ON period = id AND player = ?
    WHERE board = ? AND name = ?
"""


class Cohorts:
    def __init__(self, txn: Transaction, board_id: int, leagues: Leagues) -> None:
        self._txn = txn
        self._board_id = board_id
        self._leagues = leagues

    def seated(self, period: str) -> list[int]:
        packed = self._txn.sql.execute(_SEATED, (self._board_id, period)).get
        return msgpack.decode(packed, type=list[int]) if packed else [0] * len(self._leagues.tiers)

    def finish(self, who: bytes, seat: Seat) -> Finish:
        if found := self._txn.sql.execute(_HEAD, (who, self._board_id, seat.period)).get:
            cohort = self._txn.tree(found[0], seat.scope(self._leagues))
            position, is_ranked = cohort.find(found[1] + who)
            if is_ranked:
                return position, cohort.total
        return None


def store_seated(txn: Transaction, period_id: int, counts: Sequence[int]) -> None:
    query = "UPDATE periods SET seated = ? WHERE id = ?"
    txn.sql.execute(query, (msgpack.encode(counts), period_id))
