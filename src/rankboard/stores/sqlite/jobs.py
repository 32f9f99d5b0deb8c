"""The library's queues of jobs."""

from rankboard.stores.messages import Job, Queue
from rankboard.stores.sqlite.link import Steps, reads, writes
from rankboard.stores.sqlite.transaction import Transaction

_DUE = """
    SELECT queue, board, incarnation, task, due FROM jobs
    WHERE queue = ? AND due <= ? ORDER BY due LIMIT ?
"""


class SQLiteJobs(Steps):
    @writes
    def put(self, txn: Transaction, job: Job) -> None:
        txn.put_job(job)

    @writes
    def remove(self, txn: Transaction, job: Job) -> None:
        query = "DELETE FROM jobs WHERE (incarnation, queue, board, task) = (?, ?, ?, ?)"
        txn.sql.execute(query, (job.incarnation, job.queue, job.board, job.task))

    @reads
    def due(self, txn: Transaction, queue: Queue, by: int, limit: int) -> list[Job]:
        return [Job(*row) for row in txn.sql.execute(_DUE, (queue, by, limit))]

    @reads
    def count(self, txn: Transaction, queue: Queue) -> int:
        return int(txn.sql.execute("SELECT count(*) FROM jobs WHERE queue = ?", (queue,)).get)
