"""Prometheus metrics. No label names a board or a player, so their number stays small."""

import os
from functools import cache
from pathlib import Path

# Where worker processes keep their counts. The client library reads it as it is first imported.
SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)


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
            buckets=_SECONDS,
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

    def answered(self, operation: str, status: int, seconds: float) -> None:
        self._requests(operation, status).inc()
        self._seconds(operation).observe(seconds)

    def render(self) -> bytes:
        from prometheus_client import CollectorRegistry, generate_latest, multiprocess

        folder = os.environ.get(SHARED_FOLDER)
        if not folder:
            return generate_latest(self._registry)
        merged = multiprocess.MultiProcessCollector(CollectorRegistry(), folder)  # type: ignore[no-untyped-call]
        return generate_latest(merged)


@cache
def metrics() -> Metrics:
    return Metrics()


def forget_worker(pid: int | None) -> None:
    """One that has died has no viewers."""
    Path(os.environ[SHARED_FOLDER], f"gauge_livesum_{pid}.db").unlink(missing_ok=True)
