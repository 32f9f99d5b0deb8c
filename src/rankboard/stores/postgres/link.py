"""The ways in which the rest of the store reaches the database."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from rankboard.model.time.instants import Clock
from rankboard.stores.postgres.branches import BranchCache
from rankboard.stores.postgres.connection import COMMIT, Connection, Rows, Statement
from rankboard.stores.postgres.url import Target
from rankboard.stores.postgres.workers import Lane, Workers

T = TypeVar("T")

# The SQL for the time, given a parameter that is null unless the caller has a clock of its own.
NOW = "coalesce($1::bigint, (extract(epoch FROM clock_timestamp()) * 1000000)::bigint)"


def _run_queries(connection: Connection, statements: list[Statement]) -> list[Rows]:
    return connection.begin(*statements, COMMIT)[:-1]


def _run_work(connection: Connection, works: list[Callable[[Connection], Any]]) -> list[Any]:
    return [works[0](connection)]


_QUERIES = Lane(_run_queries, batch_weight=16, width=2, is_slow=False)
QUICK = Lane(_run_work, "quick", width=2, is_slow=False)
LONG_READS = Lane(_run_work, "long", is_long=True)
_WRITES = Lane(_run_work, "writes", width=2)


class Link(Workers):
    def __init__(self, target: Target, clock: Clock | None, *, blocking: bool) -> None:
        super().__init__(target, blocking=blocking)
        self.clock = clock
        self.branches = BranchCache()

    def own_time(self) -> int | None:
        """Return the parameter for `NOW`."""
        return self.clock() if self.clock else None

    async def query(self, *statement: Any) -> Rows:
        """Run a statement that only reads. Concurrent ones share a round trip."""
        return cast(Rows, await self.call(_QUERIES, statement))

    async def work(self, work: Callable[[Connection], T], lane: Lane = _WRITES) -> T:
        """Give a function a connection. Whatever it does not commit is rolled back."""
        return cast(T, await self.call(lane, work))

    async def write(self, *statements: Statement) -> list[Rows]:
        """Run statements in a transaction of their own, and commit it."""

        def write(connection: Connection) -> list[Rows]:
            found = connection.begin(*statements, writes=True)
            connection.run(COMMIT)
            return found

        return await self.work(write)
