"""Prometheus metrics. No label names a board or a player, so there are only a few series."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import TYPE_CHECKING

from rankboard.boards.admin.upkeep import Backlog
from rankboard.server.counts import Series, Table, totals

if TYPE_CHECKING:
    from prometheus_client import Metric

_REQUEST_SECONDS = "rankboard_request_seconds"
_BOUNDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, math.inf)
_BUCKETS = [*(str(float(bound)) for bound in _BOUNDS[:-1]), "+Inf"]


class Count:
    """A metric that is summed over the workers. It is a gauge if it can fall."""

    def __init__(
        self, table: Table, name: str, about: str, *labels: str, can_fall: bool = False
    ) -> None:
        self._table = table
        self._name = name
        self._about = about
        self._labels = labels
        self._can_fall = can_fall
        if can_fall:
            table.clear((name,))  # discard the value left by a dead worker
        if not labels:
            self.inc(0)  # so that the metric is reported before its first event

    def inc(self, amount: float, *label_values: str) -> None:
        self._table.add((self._name, *label_values), amount)

    def collect(self, counted: Mapping[Series, float]) -> "Metric":
        from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

        kind = GaugeMetricFamily if self._can_fall else CounterMetricFamily
        family = kind(self._name, self._about, labels=self._labels)
        for (name, *label_values), value in counted.items():
            if name == self._name:
                family.add_metric(label_values, value)
        return family


class Metrics:
    """A worker's metrics.

    It counts in its own table, and reports the sum of all workers' tables.
    """

    def __init__(self, own: Table, tables: list[Table]) -> None:
        self._own = own
        self._tables = tables
        self.requests = Count(
            own, "rankboard_requests", "Requests answered.", "operation", "status"
        )
        self.errors = Count(own, "rankboard_errors", "Errors sent.", "code")
        self.scores = Count(own, "rankboard_scores", "Scores accepted.")
        self.charge = Count(own, "rankboard_request_charge", "Request units the store charged.")
        self.webhooks = Count(own, "rankboard_webhooks", "Tries to deliver an event.", "outcome")
        self.restarts = Count(
            own, "rankboard_task_restarts", "Times that a background task died.", "task"
        )
        self.viewers = Count(own, "rankboard_viewers", "Live viewers.", can_fall=True)

    def time_request(self, operation: str, seconds: float) -> None:
        self._own.add((_REQUEST_SECONDS, operation, "sum"), seconds)
        self._own.add((_REQUEST_SECONDS, operation, _BUCKETS[bisect_left(_BOUNDS, seconds)]), 1)

    def render(self, backlog: Backlog | None) -> bytes:
        """Render the metrics as text.

        `backlog` is the store's counts, or None if it did not answer.
        """
        from prometheus_client import generate_latest
        from prometheus_client.core import GaugeMetricFamily

        counted = totals(self._tables)
        counts = [each for each in vars(self).values() if isinstance(each, Count)]
        waiting = GaugeMetricFamily(
            "rankboard_webhooks_waiting",
            "Boards with events that have not been delivered.",
            backlog and backlog.deliveries,
        )
        failing = GaugeMetricFamily(
            "rankboard_upkeep_failing",
            "Jobs of upkeep that failed, and wait to be tried again.",
            backlog and backlog.failing,
        )
        families = [*(it.collect(counted) for it in counts), _histogram(counted), waiting, failing]
        return generate_latest(_Collected(families))


class Answers:
    """Counts and times the requests that a server has answered."""

    def count(self, operation: str, status: int, seconds: float) -> None:
        _metrics.requests.inc(1, operation, str(status))
        _metrics.time_request(operation, seconds)


class _Collected:
    """Wraps a list of metrics in the collector interface that the Prometheus client expects."""

    def __init__(self, families: list["Metric"]) -> None:
        self._families = families

    def collect(self) -> Iterator["Metric"]:
        return iter(self._families)


def _histogram(counted: Mapping[Series, float]) -> "Metric":
    from prometheus_client.core import HistogramMetricFamily

    about = "Time from a request to the start of its reply."
    family = HistogramMetricFamily(_REQUEST_SECONDS, about, labels=["operation"])
    for operation in sorted({series[1] for series in counted if series[0] == _REQUEST_SECONDS}):
        within = accumulate(counted.get((_REQUEST_SECONDS, operation, it), 0) for it in _BUCKETS)
        total = counted[_REQUEST_SECONDS, operation, "sum"]
        family.add_metric([operation], list(zip(_BUCKETS, within, strict=True)), total)
    return family


_alone = Table()
_metrics = Metrics(_alone, [_alone])


def metrics() -> Metrics:
    return _metrics


def count_as_worker(number: int, tables: list[Table]) -> None:
    """Count in one worker's shared table. Until then, a process counts and reports only its own."""
    global _metrics
    _metrics = Metrics(tables[number], tables)
