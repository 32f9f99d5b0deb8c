"""A temporary file, and a sort on top of it, so that memory need not grow with the input."""

import os
import tempfile
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")

# Where a value lies in a scratch file: its offset and its size.
Place = tuple[int, int]

BATCH = 5_000
# A sort holds about this much, counting what Python spends on each record.
RUN_BYTES = 12 << 20
_OVERHEAD = 48
# How many sorted runs are merged at once.
FAN_IN = 256


class Scratch:
    """Values put aside on disk. The file has no name, so nothing outlives a crash."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115

    def close(self) -> None:
        self._file.close()

    def put(self, value: object) -> Place:
        return self._file.seek(0, os.SEEK_END), self._file.write(msgspec.msgpack.encode(value))

    def raw(self, place: Place) -> bytes:
        self._file.seek(place[0])
        return self._file.read(place[1])

    def get(self, place: Place, shape: Any = Any) -> Any:
        return msgspec.msgpack.decode(self.raw(place), type=shape)


class Sorter:
    """An external merge sort of bytes, in which every comparison is left to `list.sort`."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._held: list[bytes] = []
        self._bytes = 0
        self._block = BATCH
        self._runs: list[list[Place]] = []

    def add(self, records: list[bytes]) -> None:
        self._held += records
        self._bytes += sum(map(len, records)) + _OVERHEAD * len(records)
        if self._bytes >= RUN_BYTES:
            # A merge holds a block or two of each run, which must come to only a few runs' worth.
            self._block = min(self._block, 2 * len(self._held) // FAN_IN + 1)
            self._spill()

    def batches(self) -> Iterator[list[bytes]]:
        """All that was added, in order. It can be asked for once."""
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

    def _store(self, ordered: Iterable[list[bytes]]) -> list[Place]:
        return [self._scratch.put(block) for block in rebatched(ordered, self._block)]

    def _merge(self, runs: list[list[Place]]) -> Iterator[list[bytes]]:
        fronts: list[tuple[list[bytes], list[Place]]] = [([], run[::-1]) for run in runs]
        while fronts := [(front, rest) for front, rest in fronts if front or rest]:
            for front, rest in fronts:
                if rest and len(front) <= self._block // 2:
                    front += self._scratch.get(rest.pop())
            # Nothing that is still on disk can come before this.
            safe = min((front[-1] for front, rest in fronts if rest), default=None)
            merged: list[bytes] = []
            for front, _ in fronts:
                end = len(front) if safe is None else bisect_right(front, safe)
                merged += front[:end]
                del front[:end]
            merged.sort()
            yield merged


def rebatched(lists: Iterable[list[T]], size: int | None = None) -> Iterator[list[T]]:
    """The same items, in lists of one size but for the last."""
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
