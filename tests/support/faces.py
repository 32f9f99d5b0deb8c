"""The faces of the library behind one blocking interface, so that each test runs on each."""

import asyncio
import inspect
from contextlib import contextmanager

import rankboard
from tests.support.hosting import hosted
from tests.support.server import ADMIN_KEY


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


class OverHTTP:
    """A connection to a server, but for the verbs that it refuses, which go to the store."""

    def __init__(self, remote, direct):
        self._remote = remote
        self.direct = direct

    def __getattr__(self, name):
        return getattr(self.direct if name in HTTP_REFUSES else self._remote, name)


@contextmanager
def connect_over_http(url, **options):
    with (
        hosted(url, **options) as address,
        rankboard.connect(address, key=ADMIN_KEY) as remote,
        rankboard.connect(url, **options) as direct,
    ):
        yield OverHTTP(remote, direct)


# The contract suite excuses a connection to a server from these verbs, and from nothing else.
HTTP_REFUSES = {"check", "refresh", "tidy"}

FACES = {"blocking": rankboard.connect, "async": connect_awaited}
ALL_FACES = {**FACES, "http": connect_over_http}
