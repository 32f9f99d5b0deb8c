"""How long work keeps to the container's throughput, and leaves some for calls that are awaited."""

import logging
import threading
import time

# It gives up on one request that is throttled for this long.
PATIENCE_SECONDS = 900
_LONGEST_GAP = 1.0
# The service counts by the second, so this many requests would fill the wait that it asks for.
_REQUESTS_PER_WAIT = 50
_EASING = 0.98


class Pace:
    """The gap between its requests doubles when any request is throttled, and shrinks slowly."""

    def __init__(self) -> None:
        self._gap = self._next = self._calm_from = 0.0
        self._lock = threading.Lock()

    def throttled(self, wait_seconds: float) -> None:
        with self._lock:
            # Requests that were already under way tell of the same excess.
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
