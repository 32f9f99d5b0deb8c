"""Receipts (idempotency records), assembled from the `Part` stored with each player."""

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
    """Return the unexpired receipt parts for `key`, which is a ticket's digest in hex."""
    where = "ARRAY_CONTAINS(c.tickets, @ticket)"
    found = await container.having(partition, "c.parts", where, ticket=key)
    parts = (part for each in found for part in parse(each["parts"], list[Part]))
    return [part for part in parts if part.key == key and part.expires > now]


def whole(parts: Sequence[Part]) -> Receipt | None:
    """Assemble a receipt from its parts, or return None unless they cover every score written."""
    if not parts:
        return None
    first = parts[0]
    parts = [part for part in parts if part.content == first.content]
    outcomes = _in_order((part.outcomes for part in parts), first.size)
    if len(outcomes) < first.size:
        return None
    letters = "".join(outcome[0] for each in outcomes for outcome in each)
    # A list of scores that was finished later, under other settings, may have attempts and previous
    # ranks for only some of its scores.
    attempts = _in_order((part.attempts for part in parts), first.size)
    previous = _in_order((part.previous for part in parts), first.size)
    return Receipt(first.expires, first.memo, letters, b"".join(attempts), previous)


def row_of(parts: Sequence[Part]) -> list[Row]:
    """Return a list of the one receipt row that the parts make, or [] if any part is missing."""
    receipt = whole(parts)
    return [(rows.RECEIPTS + parts[0].key.encode(), msgpack.encode(receipt))] if receipt else []


def part_of(row: Row) -> Part:
    """Convert a receipt's row, such as one from a backup, to a single part for all its scores."""
    it, key = rows.unpack_receipt(row[1]), row[0].removeprefix(rows.RECEIPTS).decode()
    outcomes, attempts = [(0, it.outcomes)], [(0, it.joined_attempts)]
    return Part(key, it.memo, it.expires, "", 1, outcomes, attempts, list(enumerate(it.previous)))


class Gatherer:
    """Assembles receipt rows from the parts that a dump finds, keeping only unfinished ones."""

    def __init__(self, container: Container, partition: str, now: int) -> None:
        self._container = container
        self._partition = partition
        self._now = now
        self._waiting: dict[str, list[Part]] = defaultdict(list)

    def add(self, parts: Iterable[Part]) -> list[Row]:
        """Take in more parts, and return the rows of the receipts that they complete."""
        found: list[Row] = []
        for part in parts:
            if part.expires > self._now:
                self._waiting[part.key].append(part)
                if row := row_of(self._waiting[part.key]):
                    found += row
                    del self._waiting[part.key]
        return found

    async def finish(self) -> list[Row]:
        """Return the receipts of lists of scores that were being stored during the dump."""
        found: list[Row] = []
        for key in self._waiting:
            found += row_of(await find(self._container, self._partition, key, self._now))
        return found


def _in_order(shares: Iterable[list[tuple[int, T]]], size: int) -> list[T]:
    """Return the scores' values in order of score, or an empty list if any value is missing."""
    values = dict(pair for share in shares for pair in share)
    return [values[index] for index in sorted(values)] if len(values) >= size else []
