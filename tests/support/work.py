"""Measures of work that, unlike time, are the same on every machine."""

import asyncio
import sys
from contextlib import contextmanager
from types import SimpleNamespace


@contextmanager
def _counting():
    counter = SimpleNamespace(calls=0)

    def count(frame, event, argument):
        counter.calls += event == "call"

    before = sys.getprofile()
    sys.setprofile(count)
    try:
        yield counter
    finally:
        sys.setprofile(before)


def calls(work):
    """How many Python functions `work` calls."""
    with _counting() as counter:
        work()
    return counter.calls


async def longest_turn(work):
    """The most Python functions that a coroutine calls in one turn of the event loop."""
    with _counting() as counter:
        task, most = asyncio.ensure_future(work), 0
        while not task.done():
            counter.calls = 0
            await asyncio.sleep(0)
            most = max(most, counter.calls)
    task.result()
    return most
