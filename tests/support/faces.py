"""Both faces of the library behind one blocking interface, so that each test runs on both."""

import asyncio
import inspect
from contextlib import contextmanager

import rankboard


class Awaited:
    """Runs each of an async object's methods to its end on one event loop."""

    def __init__(self, target, runner):
        self._target = target
        self._runner = runner

    def __getattr__(self, name):
        member = getattr(self._target, name)
        if not inspect.iscoroutinefunction(member):
            return member

        def call(*args, **kwargs):
            result = self._runner.get_loop().run_until_complete(member(*args, **kwargs))
            is_board = isinstance(result, rankboard.AsyncBoard)
            return Awaited(result, self._runner) if is_board else result

        return call


@contextmanager
def connect_awaited(url, **options):
    with asyncio.Runner() as runner:
        boards = Awaited(rankboard.connect_async(url, **options), runner)
        boards.__aenter__()
        try:
            yield boards
        finally:
            boards.close()


FACES = {"blocking": rankboard.connect, "async": connect_awaited}
