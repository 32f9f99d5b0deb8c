"""Lists kept in a scratch file, and a sort built on them, so memory need not grow with input.

A job has one scratch file, a `TemporaryFile`. It has no name, so nothing outlives a crash.
"""

import os
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import IO, Generic, TypeVar

from msgspec import msgpack

T = TypeVar("T")

BATCH = 5_000
# A sort holds about this many bytes in memory, including Python's overhead for each record.
RUN_BYTES = 12 << 20
_OVERHEAD = 48
# How many sorted runs are merged at once.
FAN_IN = 256


class Pile(Generic[T]):
    """Values put aside on disk, which can be read back in order any number of times."""

    def __init__(self, scratch: IO[bytes], shape: type[T]) -> None:
        self._scratch = scratch
        self._decode = msgpack.Decoder(shape).decode
        # The offset and size of each value in the scratch file.
        self._offsets, self._sizes = array("Q"), array("Q")

    def add(self, value: T) -> None:
        self._offsets.append(self._scratch.seek(0, os.SEEK_END))
        self._sizes.append(self._scratch.write(msgpack.encode(value)))

    def __iter__(self) -> Iterator[T]:
        for offset, size in zip(self._offsets, self._sizes, strict=True):
            self._scratch.seek(offset)
            yield self._decode(self._scratch.read(size))


class Marks:
    """A byte on disk for each of `count` things, which is 0 until it is set."""

    def __init__(self, scratch: IO[bytes], count: int) -> None:
        self._scratch, self._start = scratch, scratch.seek(0, os.SEEK_END)
        for start in range(0, count, BATCH):
            scratch.write(bytes(min(BATCH, count - start)))

    def set(self, number: int, mark: int) -> None:
        self._scratch.seek(self._start + number)
        self._scratch.write(bytes([mark]))

    def among(self, numbers: range) -> dict[int, int]:
        """Return the marks that are set, by their index in `numbers`."""
        self._scratch.seek(self._start + numbers.start)
        return {n: mark for n, mark in enumerate(self._scratch.read(len(numbers))) if mark}


class Sorter:
    """An external merge sort of bytes. It leaves every comparison to `list.sort`, and so is faster
    than `heapq.merge` or a temporary database."""

    def __init__(self, scratch: IO[bytes]) -> None:
        self._scratch = scratch
        self._held: list[bytes] = []
        self._bytes = 0
        self._block = BATCH
        self._runs: list[Iterator[list[bytes]]] = []

    def add(self, records: list[bytes]) -> None:
        self._held += records
        self._bytes += sum(map(len, records)) + _OVERHEAD * len(records)
        if self._bytes >= RUN_BYTES:
            # A merge holds a block or two of every run, so keep blocks small enough to
            # bound its memory.
            self._block = min(self._block, 2 * len(self._held) // FAN_IN + 1)
            self._spill()

    def batches(self) -> Iterator[list[bytes]]:
        """Return all the added records in sorted batches. Call this only once."""
        if not self._runs:
            self._held.sort()
            return rebatched([self._held])
        self._spill()
        runs = self._runs
        while len(runs) > FAN_IN:
            runs = [*runs[FAN_IN:], self._store(self._merge(runs[:FAN_IN]))]
        return rebatched(self._merge(runs))

    def _spill(self) -> None:
        self._held.sort()
        self._runs.append(self._store([self._held]))
        self._held, self._bytes = [], 0

    def _store(self, ordered: Iterable[list[bytes]]) -> Iterator[list[bytes]]:
        run = Pile(self._scratch, list[bytes])
        for block in rebatched(ordered, self._block):
            run.add(block)
        return iter(run)

    def _merge(self, runs: list[Iterator[list[bytes]]]) -> Iterator[list[bytes]]:
        fronts = [(next(run, []), run) for run in runs]
        while fronts := [(front, run) for front, run in fronts if front]:
            # No record still on disk sorts before `safe`, so records up to it can be yielded.
            safe = min(front[-1] for front, _ in fronts)
            merged: list[bytes] = []
            for front, run in fronts:
                end = bisect_right(front, safe)
                merged += front[:end]
                del front[:end]
                if len(front) <= self._block // 2:
                    front += next(run, [])
            merged.sort()
            yield merged


def rebatched(lists: Iterable[list[T]], size: int | None = None) -> Iterator[list[T]]:
    """Regroup the items into lists of `size`. The last list may be shorter."""
    size = size or BATCH
    rest: list[T] = []
    for items in lists:
        items = rest + items if rest else items
        whole = len(items) - len(items) % size
        for start in range(0, whole, size):
            yield items[start : start + size]
        rest = items[whole:]
    if rest:
        yield rest
