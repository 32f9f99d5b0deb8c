"""The rows that hold a board's events, each final period's cut-offs, and the claims on prizes.

Each value is MessagePack, and a row that is missing reads as its defaults.
"""

from collections.abc import Iterable
from typing import Literal, Self

from msgspec import Struct, field, msgpack

from rankboard.model.board.settings import PrizeBand, Settings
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

    def fits(self, settings: Settings) -> bool:
        """False if a board with these settings could not have stored it."""
        return True


class Progress(Value):
    """How far announcing and delivery have got. Whoever adds an event also changes this."""

    # Every period that ended by this time has been announced, is empty, or is in `unreviewed`.
    through: int = -FOREVER
    # The last `closes_at` for which the periods that it ended have been handled in the same way.
    closed: int | None = None
    # The end time, by id, of each period that is over but still has a pending attempt.
    unreviewed: dict[str, int] = {}
    # The time of the latest reopening for which `through` has been moved back.
    reopened: int = -FOREVER
    # The stamps of the last event, and of the last that was delivered or given up.
    last: int = -FOREVER
    delivered: int = -FOREVER
    # When the last try at delivering a webhook began.
    tried: int = -FOREVER
    # Nobody sends before this: either a try is under way, or the last one failed.
    retry_at: int = -FOREVER
    # The first failed try since the last that succeeded.
    failing_since: int | None = None
    # By announced period whose cohorts' cut-offs are being fixed, how many cohorts are done.
    cohorts_done: dict[str, int] = {}

    def releasable(self) -> int:
        """Return the time up to which `retain` may delete periods, once all events are sent."""
        return min([self.through, *(end - 1 for end in self.unreviewed.values())])


class StoredEvent(Value):
    """An event as it is stored. Its stamp is when it was recorded, made later than the last's."""

    stamp: int = 0
    id: str = ""
    type: EventType = "period.final"
    at: int = 0
    period: str = ""
    attempt: str | None = None
    # Until this event is delivered, `retain` must keep the periods that end after this time.
    holds: int = 0


class PeriodResult(Value):
    """Records that a final period has been announced, and holds its prize cut-offs.

    A period can be reopened. So `announced` and `fixed` each hold the time at which the period had
    become final when that was done, or None if it has not been done.
    """

    announced: int | None = None
    # The timestamp of the period's `period.final` event.
    event: int = field(default=-FOREVER, name="notice")
    fixed: int | None = None
    # Each prize, best first, with the bound that a winner's sort key comes before. A team's band
    # has the bound for the team's key, and a cohort's has none here.
    cutoffs: list[tuple[str, bytes]] = []
    # The bands that those stand for. Formats 1 and 2 kept only their names.
    bands: list[PrizeBand] = []
    # By the place of a team's band among those, the teams that were in it, unless they were many.
    teams: dict[int, list[bytes]] = {}
    # Whether some of its players may have a `Standing`.
    has_standings: bool = False

    def decided_under(self) -> list[PrizeBand]:
        return self.bands or [PrizeBand(name) for name, _ in self.cutoffs]

    def fits(self, settings: Settings) -> bool:
        groups = {None: True, "cohort": settings.leagues, "team": settings.teams}
        is_paired = len(self.bands) in (0, len(self.cutoffs))
        return is_paired and all(groups[it.per] and (it.top or it.top_percent) for it in self.bands)


class GroupResult(Value):
    """One cohort's, or one secured team's, cut-off for each of its period's bands."""

    fixed: int | None = None
    cutoffs: list[bytes] = []
    # The sort key that a winning team had when it was secured, by which `winners` lists it.
    key: bytes = b""

    def belongs_to(self, result: PeriodResult) -> bool:
        """False if it has yet to be fixed, or was fixed before its period was reopened."""
        return self.fixed == result.fixed and len(self.cutoffs) == len(result.bands)


class Standing(Value):
    """The sort key by which a merged entry is judged, since its new id could cross a cut-off."""

    # The `fixed` of the cut-offs that it is for.
    fixed: int | None = None
    key: bytes = b""


class Claim(Value):
    # None until the prize is claimed.
    prize: str | None = None
    # A digest of its idempotency key.
    key: bytes = b""
    standing: Standing | None = None


KINDS: dict[bytes, type[Value]] = {
    rows.CLAIMS: Claim,
    rows.GROUPS: GroupResult,
    rows.EVENTS: StoredEvent,
    rows.PROGRESS: Progress,
    rows.RESULTS: PeriodResult,
}


def event_key(stamp: int) -> bytes:
    return rows.EVENTS + rows.time_in_hex(stamp)


def result_key(period: str) -> bytes:
    return rows.RESULTS + period.encode()


def period_of(key: bytes) -> str:
    """Return the period's id from the key of a claim, or of a period's or a group's result."""
    return key[1:].partition(b" ")[0].decode()


def unpack(row: rows.Row) -> Value:
    """Decode a row. Raises ValueError if it is damaged, or LookupError if not in `KINDS`."""
    return msgpack.decode(row[1], type=KINDS[row[0][:1]])


def unannounced(progress: bytes | None, records: Iterable[Record]) -> list[rows.Row]:
    """When upgrading from format 2, make an occurrence for each unannounced pending attempt."""
    told = msgpack.decode(progress).get("held", b"") if progress else b""
    waiting = (it for it in records if it.kind == "pending" and it.key > told)
    return [(rows.occurrence_key(it.key, it.periods[0]), rows.HELD) for it in waiting]
