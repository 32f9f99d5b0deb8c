"""Receipts. A write stores one `Part` with each of its players, so a receipt is put together."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeVar

from msgspec import msgpack

from rankboard.model.stored import rows
from rankboard.model.stored.rows import Receipt, Row
from rankboard.stores.cosmos.container import Container, parse
from rankboard.stores.cosmos.layout import Part

T = TypeVar("T")


async def find(container: Container, partition: str, key: str, now: int) -> list[Part]:
    """The parts that have not expired, under a ticket's digest in hex."""
    where = "ARRAY_CONTAINS(c.tickets, @ticket)"
    found = await container.having(partition, "c.parts", where, ticket=key)
    parts = (part for each in found for part in parse(each["parts"], list[Part]))
    return [part for part in parts if part.key == key and part.expires > now]


def whole(parts: Sequence[Part]) -> Receipt | None:
    """None unless the parts cover every score of their write."""
    if not parts:
        return None
    first = parts[0]
    parts = [part for part in parts if part.content == first.content]
    outcomes = _in_order((part.outcomes for part in parts), first.size)
    if len(outcomes) < first.size:
        return None
    letters = "".join(outcome[0] for each in outcomes for outcome in each)
    # A list that was finished later, under other settings, may have these for only some scores.
    attempts = _in_order((part.attempts for part in parts), first.size)
    previous = _in_order((part.previous for part in parts), first.size)
    return Receipt(first.expires, first.memo, letters, b"".join(attempts), previous)


def row_of(parts: Sequence[Part]) -> list[Row]:
    """The row that the parts make, if they are whole."""
    receipt = whole(parts)
    return [(rows.RECEIPTS + parts[0].key.encode(), msgpack.encode(receipt))] if receipt else []


def part_of(row: Row) -> Part:
    """A receipt from elsewhere, as one part that stands for all of its scores."""
    it, key = rows.unpack_receipt(row[1]), row[0].removeprefix(rows.RECEIPTS).decode()
    outcomes, attempts = [(0, it.outcomes)], [(0, it.joined_attempts)]
    return Part(key, it.memo, it.expires, "", 1, outcomes, attempts, list(enumerate(it.previous)))


class Gatherer:
    """Makes rows of a board's parts as a dump meets them. It keeps only the unused parts."""

    def __init__(self, container: Container, partition: str, now: int) -> None:
        self._container = container
        self._partition = partition
        self._now = now
        self._waiting: dict[str, list[Part]] = defaultdict(list)

    def add(self, parts: Iterable[Part]) -> list[Row]:
        """The rows that these complete."""
        found: list[Row] = []
        for part in parts:
            if part.expires > self._now:
                self._waiting[part.key].append(part)
                if row := row_of(self._waiting[part.key]):
                    found += row
                    del self._waiting[part.key]
        return found

    async def finish(self) -> list[Row]:
        """The rows of lists that were stored while the dump passed over their players."""
        found: list[Row] = []
        for key in self._waiting:
            found += row_of(await find(self._container, self._partition, key, self._now))
        return found


def _in_order(shares: Iterable[list[tuple[int, T]]], size: int) -> list[T]:
    """Each score's value, or nothing if any is missing."""
    values = dict(pair for share in shares for pair in share)
    return [values[index] for index in sorted(values)] if len(values) >= size else []
