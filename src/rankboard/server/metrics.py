"""Prometheus metrics. No label names a board or a player, so their number stays small."""

import asyncio
import math
import os
from bisect import bisect_left, bisect_right
from collections import defaultdict
from functools import cache
from pathlib import Path

from rankboard.model.stepping import loop_is_ours

# Where worker processes keep their counts. The client library reads it as it is first imported.
SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_BOUNDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, math.inf)


class Metrics:
    def __init__(self) -> None:
        from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

        # Not the default registry, which belongs to whoever mounts the application.
        self._registry = own = CollectorRegistry()
        requests = Counter(
            "rankboard_requests", "Requests answered.", ["operation", "status"], registry=own
        )
        seconds = Histogram(
            "rankboard_request_seconds",
            "Time from a request to the start of its reply.",
            ["operation"],
            buckets=_BOUNDS,
            registry=own,
        )
        # Looking up labels costs more than counting does.
        self._requests, self._seconds = cache(requests.labels), cache(seconds.labels)
        self.errors = Counter("rankboard_errors", "Errors sent.", ["code"], registry=own)
        self.scores = Counter("rankboard_scores", "Scores accepted.", registry=own)
        self.charge = Counter(
            "rankboard_request_charge", "Request units that the store charged.", registry=own
        )
        self.webhooks = Counter(
            "rankboard_webhooks", "Tries to deliver an event.", ["outcome"], registry=own
        )
        self.waiting = Gauge(
            "rankboard_webhooks_waiting",
            "Boards with events that have not been delivered.",
            multiprocess_mode="mostrecent",
            registry=own,
        )
        self.viewers = Gauge(
            "rankboard_viewers", "Live viewers.", multiprocess_mode="livesum", registry=own
        )

    def answered(self, operation: str, status: int, seconds: list[float]) -> None:
        self._requests(operation, status).inc(len(seconds))
        # The client library can only observe one at a time, at three times this cost for each.
        histogram, below = self._seconds(operation), 0
        histogram._sum.inc(sum(seconds))  # noqa: SLF001
        seconds.sort()
        while below < len(seconds):
            bucket = bisect_left(_BOUNDS, seconds[below])
            within = bisect_right(seconds, _BOUNDS[bucket])
            histogram._buckets[bucket].inc(within - below)  # noqa: SLF001
            below = within

    def render(self) -> bytes:
        from prometheus_client import CollectorRegistry, generate_latest, multiprocess

        folder = os.environ.get(SHARED_FOLDER)
        if not folder:
            return generate_latest(self._registry)
        merged = multiprocess.MultiProcessCollector(CollectorRegistry(), folder)  # type: ignore[no-untyped-call]
        return generate_latest(merged)


class Answers:
    """Those of one turn of the event loop are counted together."""

    def __init__(self) -> None:
        self._seconds: defaultdict[tuple[str, int], list[float]] = defaultdict(list)

    def count(self, operation: str, status: int, seconds: float) -> None:
        if not loop_is_ours.get():  # another's may not have a next turn
            metrics().answered(operation, status, [seconds])
            return
        if not self._seconds:
            asyncio.get_running_loop().call_soon(self._publish)
        self._seconds[operation, status].append(seconds)

    def _publish(self) -> None:
        while self._seconds:
            labels, seconds = self._seconds.popitem()
            metrics().answered(*labels, seconds)


@cache
def metrics() -> Metrics:
    return Metrics()


def forget_worker(pid: int | None) -> None:
    """One that has died has no viewers."""
    Path(os.environ[SHARED_FOLDER], f"gauge_livesum_{pid}.db").unlink(missing_ok=True)
