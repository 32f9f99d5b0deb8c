"""Pacing long-running work to the container's throughput, leaving some for interactive calls."""

import logging
import threading
import time

# Long-running work gives up on a request once it has been throttled for this long.
PATIENCE_SECONDS = 900
_LONGEST_GAP = 1.0
# The service meters by the second, so after throttling, the gap between requests is at least the
# wait that it asks for divided by this number.
_REQUESTS_PER_WAIT = 50
_EASING = 0.98


class Pace:
    """Spaces out long-running work's requests. The gap doubles on throttling, then eases off."""

    def __init__(self) -> None:
        self._gap = self._next = self._calm_from = 0.0
        self._lock = threading.Lock()

    def throttled(self, wait_seconds: float) -> None:
        with self._lock:
            # Widen the gap only once per wait: requests already in flight report the same overload.
            if (now := time.monotonic()) >= self._calm_from:
                self._gap = min(_LONGEST_GAP, max(2 * self._gap, wait_seconds / _REQUESTS_PER_WAIT))
                self._calm_from = now + wait_seconds
                self._next = max(self._next, self._calm_from)
                logging.getLogger("rankboard").debug("throttled; the gap is %.3f s", self._gap)

    def turn(self) -> float:
        """How many seconds to wait before the next request."""
        with self._lock:
            start = max(now := time.monotonic(), self._next)
            self._next, self._gap = start + self._gap, self._gap * _EASING
            return start - now
