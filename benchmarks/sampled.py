"""The command line, with each worker's CPU time sampled.

On SIGUSR1, a worker prints to standard error the seconds in each function since it last did.
"""

import json
import os
import signal
import sys
import time
from collections import Counter

from rankboard.cli import main

OTHER_THREADS = "other threads"


class Sampler:
    def __init__(self):
        self.seconds, self.sampled, self.reported = Counter(), 0.0, 0.0

    def sample(self, _, frame):
        """A library's time goes to whichever of rankboard's or uvicorn's functions called it."""
        while frame.f_back and not _module(frame).startswith(("rankboard.", "uvicorn.")):
            frame = frame.f_back
        now = time.thread_time()
        self.seconds[f"{_module(frame)}:{frame.f_code.co_qualname}"] += now - self.sampled
        self.sampled = now

    def report(self, *_):
        now = time.process_time()
        seconds, self.seconds = self.seconds, Counter()
        seconds[OTHER_THREADS] = max(0, now - self.reported - seconds.total())
        self.reported = now
        print(json.dumps(seconds), file=sys.stderr, flush=True)


def _module(frame):
    return frame.f_globals.get("__name__", "")


def start():
    sampler = Sampler()
    signal.signal(signal.SIGPROF, sampler.sample)
    signal.signal(signal.SIGUSR1, sampler.report)
    signal.setitimer(signal.ITIMER_PROF, 0.001, 0.001)


if __name__ == "__main__":
    os.register_at_fork(after_in_child=start)
    main()
