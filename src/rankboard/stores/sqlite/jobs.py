"""Jobs. The store's own delete, a little at a time, a hidden board, a discarded period, an
erased player's log, and expired receipts. Ids and keys are never reused, so none can touch
anything newer."""

from collections.abc import Collection
from typing import Any

from msgspec.structs import astuple, replace

from rankboard.model.instants import FOREVER, SECOND
from rankboard.stores.contract import DELIVERY, Job
from rankboard.stores.sqlite.link import Steps, reads, writes
from rankboard.stores.sqlite.logs import ERASURE, Logs
from rankboard.stores.sqlite.transaction import Transaction

# A step deletes about this many small rows, which holds the write lock for a few milliseconds.
STEP_ROWS = 2_000

# For each table that hangs from a period or a board: its key, and how many small rows one costs.
_OF_PERIOD = {
    "entries": ("player", 1),
    "details": ("player", 2),
    "teams": ("team", 1),
    "blocks": ("id", 10),
}
_OF_BOARD = {
    "members": ("player", 1),
    "profiles": ("player", 1),
    "names": ("key, player", 1),
    "bans": ("player", 1),
    "receipts": ("key", 10),
    "log": ("key", 10),
    "pending": ("period, key", 1),
    "ledger": ("key", 2),
}
_SAME = "(kind, board, incarnation, subject, token) = (?, ?, ?, ?, ?)"
_JOBS = "SELECT kind, board, incarnation, subject, token, note FROM jobs"
_OVERDUE = f"{_JOBS} WHERE kind != '{DELIVERY}' AND due <= ?"
_DELIVERIES = f"INDEXED BY deliveries_due WHERE kind = '{DELIVERY}'"
_EXPIRED = "SELECT board, key FROM receipts WHERE expires <= ? LIMIT ?"
# It needs no row, since the receipts' own index says when it is due.
_EXPIRY = Job("receipts", "", "")
# Left by an erasure that a long read kept from emptying the write-ahead log.
SCRUB = Job("scrub", "", "")


class SQLiteJobs(Steps):
    @writes
    def lease(self, txn: Transaction, job: Job, lasts: int) -> Job:
        return put(txn, job, txn.now + lasts)

    @reads
    def find(self, txn: Transaction, job: Job) -> Job | None:
        note = txn.sql.execute(f"SELECT note FROM jobs WHERE {_SAME}", astuple(job)[:5]).get
        return None if note is None else replace(job, note=note)

    @writes
    def finish(self, txn: Transaction, job: Job) -> None:
        drop(txn, job)

    @reads
    def overdue(self, txn: Transaction, but: Collection[str] = ()) -> Job | None:
        now, kinds = self.link.db.clock(), ", ".join("?" * len(but))
        query = f"{_OVERDUE} AND kind NOT IN ({kinds}) ORDER BY due LIMIT 1"
        if row := txn.sql.execute(query, (now, *but)).get:
            return Job(*row)
        return _EXPIRY if txn.sql.execute(_EXPIRED, (now, 1)).get else None

    @reads
    def deliveries(self, txn: Transaction, before: int, limit: int) -> list[Job]:
        query = f"{_JOBS} {_DELIVERIES} AND due <= ? ORDER BY due LIMIT ?"
        return [Job(*row) for row in txn.sql.execute(query, (before, limit))]

    @reads
    def count_deliveries(self, txn: Transaction) -> int:
        return int(txn.sql.execute(f"SELECT count(*) FROM jobs {_DELIVERIES}").get)

    async def scrub(self) -> None:
        """Deleted rows are overwritten, but their old pages last until the log is emptied."""
        if await self.link.slow(self.link.db.empty_log):
            if await self.find(SCRUB):
                await self.finish(SCRUB)
                await self.scrub()  # for an erasure that left the same job meanwhile
        else:
            await self.lease(SCRUB, SECOND)

    async def step(self, job: Job) -> None:
        await (self.scrub() if job == SCRUB else self._step(job))

    @writes
    def _step(self, txn: Transaction, job: Job) -> None:
        if job == _EXPIRY:
            sweep_receipts(txn, STEP_ROWS // 10)
        # A load may have renewed its lease, or finished, since the job was found.
        elif txn.sql.execute(f"{_OVERDUE} AND {_SAME}", (txn.now, *astuple(job)[:5])).get:
            txn.forget()
            if job.kind == ERASURE:
                logs = Logs(txn, _board_id(txn, job.incarnation), job.incarnation)
                left = int(not logs.erase(job.subject, bytes.fromhex(job.token)))
            elif job.kind == "period":
                left = _clear(txn, "period", int(job.subject), _OF_PERIOD, STEP_ROWS)
            else:
                left = _clear_board(txn, job.incarnation)
            (drop if left else put)(txn, job)


def put(txn: Transaction, job: Job, due: int = -FOREVER) -> Job:
    """Record a job, for anyone to run from `due`."""
    query = "INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET due = ?7"
    return replace(job, note=txn.sql.execute(f"{query} RETURNING note", (*astuple(job), due)).get)


def renew(txn: Transaction, job: Job, due: int) -> bool:
    """Extend a lease, unless someone else has begun on the job."""
    query = f"UPDATE jobs SET due = ? WHERE {_SAME} AND due > {-FOREVER}"
    txn.sql.execute(query, (due, *astuple(job)[:5]))
    return bool(txn.sql.connection.changes())


def drop(txn: Transaction, job: Job) -> None:
    txn.sql.execute(f"DELETE FROM jobs WHERE {_SAME}", astuple(job)[:5])


def sweep_receipts(txn: Transaction, most: int) -> None:
    # As one statement with IN, SQLite would walk the whole table.
    if expired := txn.sql.execute(_EXPIRED, (txn.now, most)).fetchall():
        txn.sql.executemany("DELETE FROM receipts WHERE board = ? AND key = ?", expired)


def _board_id(txn: Transaction, incarnation: str) -> Any:
    return txn.sql.execute("SELECT id FROM boards WHERE incarnation = ?", (incarnation,)).get


def _clear_board(txn: Transaction, incarnation: str) -> int:
    sql, budget = txn.sql, STEP_ROWS
    board_id = _board_id(txn, incarnation)
    periods = "SELECT id FROM periods WHERE board = ? LIMIT 1"
    while budget and (period_id := sql.execute(periods, (board_id,)).get):
        budget = _clear(txn, "period", period_id, _OF_PERIOD, budget)
    return budget and _clear(txn, "board", board_id, _OF_BOARD, budget)


def _clear(
    txn: Transaction, owner: str, owner_id: int, tables: dict[str, tuple[str, int]], budget: int
) -> int:
    """Delete an owner's rows, and then itself if the budget lasts. Returns what is left of it."""
    for table, (key, cost) in tables.items():
        rows = f"SELECT {key} FROM {table} WHERE {owner} = ?1 LIMIT ?2"
        # The plus keeps SQLite from walking all of a period's blocks to find these few.
        owned = f"+{owner}" if key == "id" else owner
        txn.sql.execute(
            f"DELETE FROM {table} WHERE {owned} = ?1 AND ({key}) IN ({rows})",
            (owner_id, budget // cost + 1),
        )
        budget -= txn.sql.connection.changes() * cost
        if budget <= 0:
            return 0
    txn.sql.execute(f"DELETE FROM {owner}s WHERE id = ?", (owner_id,))
    return max(0, budget - 20)
