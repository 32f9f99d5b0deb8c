"""What can be asked of a ranking, and how each answer follows from counting and slicing its keys.

A store supplies only an `Order`. Valkey, where a read must be one script, has these again in
read.lua.
"""

from bisect import bisect
from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct

from rankboard.model.board.settings import Settings
from rankboard.model.rules import ranks
from rankboard.model.rules.keys import END, past
from rankboard.model.rules.ranks import Row

# A sort key, and how many come before it.
Found = tuple[bytes, int]


class Order(Protocol):
    """One ranking's sort keys."""

    settings: Settings
    total: int

    async def count(self, bound: bytes) -> int:
        """How many keys come before these bytes."""

    async def find(self, players: Sequence[bytes]) -> list[Found]:
        """Those of the players who are ranked."""

    async def keys(self, start: int, stop: int, own: Found | None = None) -> list[bytes]:
        """The keys at those positions. With `own`, which is among them, they may overrun an end."""

    async def rank(self, key: bytes, position: int) -> int:
        """The rank of a key, or of a bare score, at that position."""

    async def details(self, rows: list[Row]) -> list[Row]:
        """The rows with their names, metadata and segments."""

    async def counters(self) -> list[int]: ...


class Answer(Struct, gc=False):
    """Each question says which of these it fills in."""

    total: int
    rows: Sequence[Row] = ()
    counts: Sequence[int] = ()
    keys: Sequence[bytes] = ()
    # When the ranks were computed, if that was ahead of the read.
    as_of: int | None = None
    # The lowest and highest rank possible, for each key or score whose rank is an estimate.
    ranges: dict[bytes, tuple[int, int]] | None = None


class Question(Protocol):
    async def answer(self, order: Order) -> Answer: ...


class Lookup(Struct, frozen=True):
    """Gives a row for each of the players who is ranked."""

    players: Sequence[bytes]
    # False lets a store that counts slowly give only the rows' keys.
    ranked: bool = True

    async def answer(self, order: Order) -> Answer:
        rows = []
        for key, position in await order.find(self.players):
            rows.append(Row(key, position, await order.rank(key, position)))
        return Answer(order.total, await order.details(rows))


class Window(Struct, frozen=True):
    """Gives rows of the range of keys from `first` up to `stop`, and counts before those two.

    The rows start `offset` into the range, or past the key `after` if that is further.
    """

    limit: int
    offset: int = 0
    after: bytes = b""
    first: bytes = b""
    stop: bytes = END

    async def answer(self, order: Order) -> Answer:
        skipped = await order.count(self.first) if self.first else 0
        end = order.total if self.stop == END else await order.count(self.stop)
        start = max(
            skipped + self.offset, await order.count(self.after + b"\0") if self.after else 0
        )
        rows: list[Row] = []
        # Computed ranks may list only players who have since left, which would give no cursor.
        while not rows and start < end and self.limit:
            keys = await order.keys(start, min(start + self.limit, end))
            rows, start = await _rows(order, keys, start), start + self.limit
        return Answer(order.total, rows, (skipped, end))


class Around(Struct, frozen=True):
    """Gives a ranked player's row with up to `reach` either side, and counts those who are worse.

    `fill` makes up at one end what the other lacks.
    """

    player: bytes
    reach: int
    fill: int = 0

    async def answer(self, order: Order) -> Answer:
        found = await order.find((self.player,))
        if not found:
            return Answer(order.total)
        (key, position), width = found[0], 2 * self.reach + 1
        start = position - self.reach
        if self.fill:
            start = max(0, min(start, order.total - width))
        keys = await order.keys(start, start + width, found[0]) if self.reach else [key]
        start = max(0, position - keys.index(key))
        tie_ends = past(key[: order.settings.score_size])
        if keys[-1] > tie_ends:  # the neighbours show where, which saves a count
            worse = order.total - start - bisect(keys, tie_ends)
        else:
            worse = order.total - await order.count(tie_ends)
        # Without a snapshot, the counts may be from different moments.
        total = max(order.total, start + len(keys))
        return Answer(total, await _rows(order, keys, start), (max(0, worse),))


class Count(Struct, frozen=True):
    """Gives the count before each bound, and the best and the worst key if there are any."""

    bounds: Sequence[bytes]

    async def answer(self, order: Order) -> Answer:
        total, counts = order.total, [await order.count(bound) for bound in self.bounds]
        ends = [*await order.keys(0, 1), *await order.keys(total - 1, total)] if total else []
        return Answer(total, (), counts, ends)


class RankOf(Struct, frozen=True):
    """Gives, as counts, a newcomer's rank with a score and how many are strictly worse."""

    score: bytes

    async def answer(self, order: Order) -> Answer:
        position = await order.count(past(self.score))
        rank = await order.rank(self.score, position)
        return Answer(order.total, (), (rank, max(0, order.total - position)))


class Cutoff(Struct, frozen=True):
    """Gives the last key whose whole tie fits in a share of the top, or else the best key."""

    millionths: int

    async def answer(self, order: Order) -> Answer:
        total = order.total
        fitting = total * self.millionths // ranks.MILLION
        if fitting < total and (first_out := await order.keys(fitting, fitting + 1)):
            fitting = max(1, await order.count(first_out[0][: order.settings.score_size]))
        return Answer(total, keys=await order.keys(fitting - 1, fitting) if fitting else ())


class Counters(Struct, frozen=True):
    """Gives the board's version and then, if the store counts them, its members and attempts.

    Every accepted change to the board sets the version to max(now, version + 1).
    """

    async def answer(self, order: Order) -> Answer:
        return Answer(order.total, (), await order.counters())


async def _rows(order: Order, keys: list[bytes], start: int) -> list[Row]:
    if not keys:
        return []
    numbers = ranks.number(order.settings, keys, start, await order.rank(keys[0], start))
    return await order.details(list(map(Row, keys, range(start, start + len(keys)), numbers)))
