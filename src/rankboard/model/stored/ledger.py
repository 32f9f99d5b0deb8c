"""The rows that hold a board's events, each final period's cut-offs, and the claims on prizes.

Each value is MessagePack, and a row that is missing reads as its defaults.
"""

from collections.abc import Iterable
from typing import Literal, Self

from msgspec import Struct, field, msgpack

from rankboard.model.rules.log import Record
from rankboard.model.stored import rows
from rankboard.model.time.instants import FOREVER

EventType = Literal["period.final", "period.amended", "attempt.pending"]


class Value(Struct, omit_defaults=True):
    @classmethod
    def of(cls, stored: bytes | None) -> Self:
        return msgpack.decode(stored, type=cls) if stored else cls()

    def pack(self) -> bytes:
        return msgpack.encode(self)


class Progress(Value):
    """How far announcing and delivery have got. Whoever adds an event also changes this."""

    # Each period that had ended by then has been announced, is empty, or is in `unreviewed`.
    through: int = -FOREVER
    # The `closes_at` whose periods have been dealt with likewise.
    closed: int | None = None
    # The id and the end of each that is over, but has a pending attempt.
    unreviewed: dict[str, int] = {}
    # When the last reopening was made that `through` has gone back for.
    reopened: int = -FOREVER
    # The stamps of the last event, and of the last that was delivered or given up.
    last: int = -FOREVER
    delivered: int = -FOREVER
    # When the last try began.
    tried: int = -FOREVER
    # Nobody sends before this: either a try is under way, or the last one failed.
    retry_at: int = -FOREVER
    # The first failed try since the last that succeeded.
    failing_since: int | None = None

    def releasable(self) -> int:
        """What `PastSettings.released` can be, once every event so far is delivered."""
        return min([self.through, *(end - 1 for end in self.unreviewed.values())])


class StoredEvent(Value):
    """An event as it is stored. Its stamp is when it was recorded, made later than the last's."""

    stamp: int = 0
    id: str = ""
    type: EventType = "period.final"
    at: int = 0
    period: str = ""
    attempt: str | None = None
    # What `PastSettings.released` must not pass until this is delivered.
    holds: int = 0


class PeriodResult(Value):
    """What was settled about a period. It can be reopened, so each part notes from when the
    period was then final."""

    announced: int | None = None
    # The stamp of its `period.final`.
    event: int = field(default=-FOREVER, name="notice")
    fixed: int | None = None
    # Each prize, best first, with the bound that a winner's sort key comes before.
    cutoffs: list[tuple[str, bytes]] = []


class Claim(Value):
    prize: str | None = None
    # A digest of its idempotency key.
    key: bytes = b""


KINDS: dict[bytes, type[Value]] = {
    rows.CLAIMS: Claim,
    rows.EVENTS: StoredEvent,
    rows.PROGRESS: Progress,
    rows.RESULTS: PeriodResult,
}


def event_key(stamp: int) -> bytes:
    return rows.EVENTS + rows.time_in_hex(stamp)


def result_key(period: str) -> bytes:
    return rows.RESULTS + period.encode()


def period_of(key: bytes) -> str:
    """For a claim or a period's result."""
    return key[1:].partition(b" ")[0].decode()


def unpack(row: rows.Row) -> Value:
    """Raises a ValueError or a LookupError if the row is none of these."""
    return msgpack.decode(row[1], type=KINDS[row[0][:1]])


def unannounced(progress: bytes | None, records: Iterable[Record]) -> list[rows.Row]:
    """Occurrences for the pending attempts that format 2, by its progress, had yet to announce."""
    told = msgpack.decode(progress).get("held", b"") if progress else b""
    waiting = (it for it in records if it.kind == "pending" and it.key > told)
    return [(rows.occurrence_key(it.key, it.periods[0]), rows.HELD) for it in waiting]
