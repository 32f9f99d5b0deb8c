"""Where metrics are counted: memory that all the workers share, with a table for each.

The Prometheus client's own way to share counts needs named files, and the server would break
when a cleaner of the temporary directory deleted them. This memory has no name to delete.
"""

import mmap
import tempfile
from collections import defaultdict
from multiprocessing import reduction
from typing import IO, Any

# A series is a metric's name followed by its label values. No part may contain a space.
Series = tuple[str, ...]

# Rows in a table: several times the number of routes multiplied by their statuses and buckets.
_ROWS = 4096
_NAME_BYTES = 120
_VALUE_BYTES = 8
_TABLE_BYTES = _ROWS * (_VALUE_BYTES + _NAME_BYTES)


class Table:
    """One worker's counts. Only that worker writes to the table, so it needs no lock.

    The memory holds every row's value, and then every row's series. Rows are filled in order, and
    never move. A worker that replaces a dead one takes over its table, so no count falls.
    """

    def __init__(self, memory: memoryview | None = None) -> None:
        memory = memory or memoryview(bytearray(_TABLE_BYTES))
        # Row 0 holds no series: its value is the number of the last row in use.
        self._values = memory[: _ROWS * _VALUE_BYTES].cast("d")
        self._names = memory[_ROWS * _VALUE_BYTES :]
        self._rows = {self._series_in(row): row for row in self._used_rows()}

    def add(self, series: Series, amount: float) -> None:
        self._values[self._rows.get(series) or self._new_row(series)] += amount

    def clear(self, series: Series) -> None:
        if row := self._rows.get(series):
            self._values[row] = 0

    def read(self) -> dict[Series, float]:
        """Return the current value of each series, even if another process writes this table."""
        return {self._series_in(row): self._values[row] for row in self._used_rows()}

    def _used_rows(self) -> range:
        return range(1, int(self._values[0]) + 1)

    def _name_cell(self, row: int) -> memoryview:
        return self._names[row * _NAME_BYTES : (row + 1) * _NAME_BYTES]

    def _series_in(self, row: int) -> Series:
        return tuple(bytes(self._name_cell(row)).decode().split())

    def _new_row(self, series: Series) -> int:
        row = len(self._rows) + 1
        self._name_cell(row)[:] = " ".join(series).encode().ljust(_NAME_BYTES)
        # Raise the row count last, so that no reader sees a half-written name.
        self._values[0] = self._rows[series] = row
        return row


class SharedTables:
    """A table for each worker, in shared memory that is allocated before the workers start."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        memory = memoryview(mmap.mmap(file.fileno(), 0))
        starts = range(0, len(memory), _TABLE_BYTES)
        self._memories = [memory[start : start + _TABLE_BYTES] for start in starts]

    @classmethod
    def for_workers(cls, count: int) -> "SharedTables":
        file = tempfile.TemporaryFile()  # noqa: SIM115  (open for as long as the server runs)
        file.write(bytes(count * _TABLE_BYTES))
        file.flush()
        return cls(file)

    def tables(self) -> list[Table]:
        return list(map(Table, self._memories))

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as the open file's descriptor, for macOS, where workers are not forked."""
        return _reopen, (reduction.DupFd(self._file.fileno()),)


def totals(tables: list[Table]) -> dict[Series, float]:
    summed = defaultdict[Series, float](float)
    for table in tables:
        for series, value in table.read().items():
            summed[series] += value
    return summed


def _reopen(descriptor: Any) -> SharedTables:
    return SharedTables(open(descriptor.detach(), "r+b"))
