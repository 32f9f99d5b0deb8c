"""A board's ledger: its events, each finished period's cut-offs, and the claims on its prizes.

A store keeps it as a map in order of key, and looks inside neither. Keys are text without
control characters. Values are MessagePack, and a row that is missing reads as empty.

    c<period> <player>   `Claim`
    e<stamp, in hex>     `Notice`
    p                    `Progress`
    s<period>            `Seal`
"""

from typing import Literal, NamedTuple, Self

from msgspec import Struct, msgpack

from rankboard.model.instants import FOREVER
from rankboard.model.keys import pack_time

EventType = Literal["period.final", "period.amended", "attempt.pending"]
Row = tuple[bytes, bytes]

CLAIMS, NOTICES, PROGRESS, SEALS = b"c", b"e", b"p", b"s"


class Swap(NamedTuple):
    key: bytes
    old: bytes
    new: bytes


class Value(Struct, omit_defaults=True):
    @classmethod
    def of(cls, stored: bytes) -> Self:
        return msgpack.decode(stored, type=cls) if stored else cls()

    def pack(self) -> bytes:
        return msgpack.encode(self)


class Progress(Value):
    """How far announcing and delivery have got. Whoever adds a notice also changes this."""

    # Each period that had ended by then has been announced, is empty, or is in `unreviewed`.
    through: int = -FOREVER
    # The `closes_at` whose periods have been dealt with likewise.
    closed: int | None = None
    # The id and the end of each that is over, but has a pending attempt.
    unreviewed: dict[str, int] = {}
    # When the last reopening was made that `through` has gone back for.
    reopened: int = -FOREVER
    # The key of the last pending attempt that was announced.
    held: bytes = b""
    # The stamps of the last notice, and of the last that was delivered or given up.
    last: int = -FOREVER
    delivered: int = -FOREVER
    # When the last try began.
    tried: int = -FOREVER
    # Nobody sends before this: either a try is under way, or the last one failed.
    retry_at: int = -FOREVER
    # The first failed try since the last that succeeded.
    failing_since: int | None = None

    def releasable(self) -> int:
        """What `Announcing.released` can be, once every notice so far is delivered."""
        return min([self.through, *(end - 1 for end in self.unreviewed.values())])


class Notice(Value):
    """An event as it is stored. Its stamp is when it was recorded, made later than the last's."""

    stamp: int = 0
    id: str = ""
    type: EventType = "period.final"
    at: int = 0
    period: str = ""
    attempt: str | None = None
    # What `Announcing.released` must not pass until this is delivered.
    holds: int = 0


class Seal(Value):
    """What was settled about a period. It can be reopened, so each part notes from when the
    period was then final."""

    announced: int | None = None
    # The stamp of its `period.final`.
    notice: int = -FOREVER
    # The tokens of the last few changes that were announced, so that no rerun repeats one.
    causes: list[str] = []
    fixed: int | None = None
    # Each prize, best first, with the bound that a winner's sort key comes before.
    cutoffs: list[tuple[str, bytes]] = []


class Claim(Value):
    prize: str | None = None
    # A digest of its idempotency key.
    key: bytes = b""


KINDS: dict[bytes, type[Value]] = {CLAIMS: Claim, NOTICES: Notice, PROGRESS: Progress, SEALS: Seal}


def claim_key(period: str, player: bytes) -> bytes:
    return b"%b%b %b" % (CLAIMS, period.encode(), player)


def notice_key(stamp: int) -> bytes:
    return NOTICES + pack_time(stamp).hex().encode()


def seal_key(period: str) -> bytes:
    return SEALS + period.encode()


def period_of(key: bytes) -> str:
    """For a claim or a seal."""
    return key[1:].partition(b" ")[0].decode()


def claimant_of(key: bytes) -> bytes:
    """Empty unless it is a claim's."""
    return key.partition(b" ")[2]


def beyond(prefix: bytes) -> bytes:
    """A bound after every key that starts so."""
    return prefix[:-1] + bytes((prefix[-1] + 1,))


def unpack(row: Row) -> Value:
    """Raises a ValueError or a LookupError if the row is none of these."""
    return msgpack.decode(row[1], type=KINDS[row[0][:1]])
