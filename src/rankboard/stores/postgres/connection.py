"""One connection, on which any number of statements make one round trip.

It drives libpq's pipeline itself, because psycopg's own waits have no deadline.
"""

import selectors
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import psycopg
from psycopg import pq
from psycopg.adapt import Transformer

from rankboard.model.errors import OutcomeUnknown, StoreError
from rankboard.stores.postgres import errors
from rankboard.stores.postgres.url import Target
from rankboard.stores.postgres.values import Value, pack, texts

Statement = tuple[str, *tuple[Value, ...]]
Rows = list[Any]

COMMIT: Statement = ("COMMIT",)
# How many times the usual timeouts a statement gets if its cost grows with a board.
LONG = 360

_BEGIN_READ: Statement = ("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",)
# At this level, a statement that follows a lock sees what the lock's last holder committed.
_BEGIN_WRITE: Statement = ("BEGIN ISOLATION LEVEL READ COMMITTED",)
_CONFIGURE = """
    SELECT count(set_config(name, value, true))
    FROM unnest($1::text[], $2::text[]) AS setting (name, value)
    WHERE current_setting(name, true) IS NOT NULL
"""
_DURABLE: Statement = (
    "SELECT set_config('synchronous_commit', 'on', true)"
    " WHERE current_setting('synchronous_commit') = 'off'",
)
# Every statement is meant to use an index. Statistics lag behind a table that is filling, so the
# planner would otherwise choose a scan while the table is small, and keep to it.
_PLANNER = "enable_seqscan", "enable_bitmapscan", "enable_hashjoin", "enable_mergejoin", "jit"
# The server's idle timeout misses a writer that stalls in the middle of sending or receiving. So
# each writer shows that timeout in its name, and whoever waits in vain holds the others to it.
_END_STALLED_WRITERS = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user
    AND backend_xid IS NOT NULL AND wait_event IN ('ClientRead', 'ClientWrite')
    AND state_change < now() - substring(application_name, '^rankboard for ([0-9]+ms)$')::interval
"""
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


class Connection:
    def __init__(self, target: Target) -> None:
        self.target = target
        self._driver: psycopg.Connection[Any] | None = None
        self._seconds = target.timeout_seconds
        self._is_writing = False
        self._configurations: dict[tuple[bool, int], Statement] = {}
        # Set by another thread, to stop long work at its next round trip.
        self.is_abandoned = False
        self.used_at = time.monotonic()

    @property
    def is_open(self) -> bool:
        return self._driver is not None

    def open(self) -> None:
        try:
            driver = psycopg.connect(autocommit=True, **self.target.login)
        except psycopg.Error as error:
            raise errors.translate(self.target, error) from error
        driver.pgconn.enter_pipeline_mode()
        self._driver, self._loader, self._selector = driver, Transformer(driver), _Selector()
        self._selector.register(driver.pgconn.socket, selectors.EVENT_READ)

    def close(self) -> None:
        if self._driver:
            self._driver.close()
            self._driver = None

    def begin(self, *statements: Statement, writes: bool = False, patience: int = 1) -> list[Rows]:
        """Start a transaction and run statements in it, and return each one's rows.

        If the server has closed the connection since its last use, this connects again and repeats
        them. So a transaction that writes must commit in a later round trip.
        """
        self._is_writing, self._seconds = writes, patience * self.target.timeout_seconds
        configure = self._configurations.get((writes, patience)) or self._configure(patience)
        start = (_BEGIN_WRITE, configure, _DURABLE) if writes else (_BEGIN_READ, configure)
        if self._driver:
            try:
                return self.run(*start, *statements)[len(start) :]
            except StoreError as error:
                if self._driver or isinstance(error.__cause__, _NoReply):
                    raise
        self.open()
        return self.run(*start, *statements)[len(start) :]

    def run(self, *statements: Statement) -> list[Rows]:
        """Run statements in one round trip, and return each one's rows."""
        if self.is_abandoned:
            raise StoreError("the store has been closed; connect again")
        found: list[Rows] = []
        failure: psycopg.Error | None = None
        try:
            for result in self._exchange(statements):
                if result.status == pq.ExecStatus.FATAL_ERROR:
                    failure = failure or psycopg.errors.error_from_result(result)
                elif not failure:
                    self._loader.set_pgresult(result)
                    found.append(self._loader.load_rows(0, result.ntuples, tuple))
        except psycopg.Error as error:
            self.close()
            failure = failure or error
        except BaseException:
            self.close()  # or the next statement would get the replies that were left unread
            raise
        self.used_at = time.monotonic()
        if failure is None:
            return found
        if self._is_writing and statements[-1] is COMMIT and not _was_refused(failure):
            cause = errors.cause(self.target, failure)
            raise OutcomeUnknown(f"no reply came to a commit, from {cause}") from failure
        self._recover(failure)
        raise errors.translate(self.target, failure) from failure

    def roll_back(self) -> None:
        if self._driver and self._driver.pgconn.transaction_status != pq.TransactionStatus.IDLE:
            with suppress(StoreError):
                self.run(("ROLLBACK",))

    def _configure(self, patience: int) -> Statement:
        milliseconds = self.target.timeout_seconds * 1000
        settings = dict.fromkeys(_PLANNER, "off") | {
            "search_path": f'"{self.target.schema}", pg_temp',
            "standard_conforming_strings": "on",
            "lock_timeout": f"{milliseconds:.0f}",
            "statement_timeout": f"{1.5 * patience * milliseconds:.0f}",
            "idle_in_transaction_session_timeout": "0",
            # From version 17. Its timer is already running, and only 0 stops it.
            "transaction_timeout": "0",
        }
        if self._is_writing:
            settings["idle_in_transaction_session_timeout"] = idle = f"{milliseconds / 2:.0f}ms"
            settings["application_name"] = f"rankboard for {idle}"
        statement = _CONFIGURE, texts(settings), texts(settings.values())
        self._configurations[self._is_writing, patience] = statement
        return statement

    def _recover(self, failure: psycopg.Error) -> None:
        if failure.sqlstate == errors.READ_ONLY:
            # After a failover, the same address may lead a new connection to the new primary.
            self.close()
        elif failure.sqlstate == errors.LOCK_TIMED_OUT:
            self.roll_back()
            with suppress(StoreError):
                self.begin((_END_STALLED_WRITERS,), writes=True)

    def _exchange(self, statements: tuple[Statement, ...]) -> Iterator[pq.abc.PGresult]:
        assert self._driver
        server, binary = self._driver.pgconn, pq.Format.BINARY
        deadline = time.monotonic() + 2 * self._seconds
        for query, *values in statements:
            packed, formats = [*map(pack, values)], [binary] * len(values)
            server.send_query_params(query.encode(), packed, None, formats, binary)
        server.pipeline_sync()
        while server.flush():
            self._wait(server, selectors.EVENT_READ | selectors.EVENT_WRITE, deadline)
        while True:
            while server.is_busy():
                self._wait(server, selectors.EVENT_READ, deadline)
            if result := server.get_result():
                if result.status == pq.ExecStatus.PIPELINE_SYNC:
                    return
                yield result
            elif server.status == pq.ConnStatus.BAD:
                raise psycopg.OperationalError("the server closed the connection")

    def _wait(self, server: pq.abc.PGconn, events: int, deadline: float) -> None:
        self._selector.modify(server.socket, events)
        if not self._selector.select(deadline - time.monotonic()):
            raise _NoReply(f"no reply came in {2 * self._seconds:g} s")
        server.consume_input()


class _NoReply(psycopg.OperationalError):
    pass


def _was_refused(failure: psycopg.Error) -> bool:
    """True if an error shows that its transaction was rolled back. A lost session does not."""
    if failure.sqlstate == errors.STALLED:
        return True
    return failure.diag.severity_nonlocalized == "ERROR" and failure.sqlstate != "08P01"
