"""A connection that only reads, and keeps what it has decoded until anyone commits."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import apsw

from rankboard.model import segments
from rankboard.model.stepping import finish
from rankboard.stores.contract import BoardRecord, Ranking
from rankboard.stores.questions import Answer, Question
from rankboard.stores.sqlite.reads import Reader, TeamReader
from rankboard.stores.sqlite.transaction import Transaction, roll_back

T = TypeVar("T")

# Room for every branch of 20 million keys, which take about six times this once decoded.
_BRANCH_BYTES = 12 << 20
_READERS = 5_000


class Snapshot(Transaction):
    """With a ranking open and its branches at hand, the depth of an index costs no reads."""

    def __init__(self, sql: apsw.Cursor) -> None:
        super().__init__(sql)
        self._readers: dict[tuple[str, int, str, bytes], Reader] = {}
        # Differs after any commit to the file.
        self.version = (0, 0)
        self._own_changes = sql.connection.total_changes

    def run(self, work: Callable[..., T], arguments: tuple[object, ...] = ()) -> T:
        sql, blocks = self.sql, self.blocks
        try:
            # The first moves when another connection commits, and the second when this one does.
            version = sql.execute("BEGIN; PRAGMA data_version").get, self._own_changes()
            full = blocks.branch_bytes > _BRANCH_BYTES or len(self._readers) > _READERS
            if full or version != self.version:
                self._readers.clear()
                self.flush()
                self.version = version  # last, so that an interrupt cannot leave old blocks current
            return work(self, *arguments)
        finally:
            # They are nearly all of an index, and seldom wanted twice.
            while blocks.leaves:
                blocks.pop(blocks.leaves.pop(), None)
            roll_back(sql)

    def answer(
        self, board: BoardRecord, ranking: Ranking, questions: Sequence[Question]
    ) -> list[Answer]:
        identity = board.incarnation, board.revision, ranking.period, ranking.scope
        reader = self._readers.get(identity)
        if reader is None:
            kind = TeamReader if ranking.scope == segments.TEAMS else Reader
            reader = self._readers[identity] = kind(self, board, ranking)
        answers = []
        for question in questions:
            answers.append(finish(question.answer(reader)))
        return answers
