"""Servers on loopback inside the test's own process, so that they can share its clock."""

import asyncio
import socket
import threading
from contextlib import contextmanager
from functools import cache
from itertools import count

import uvicorn

import rankboard
from rankboard.server import create_app
from tests.support.server import ADMIN_KEY, TOKEN_SECRET, WRITE_KEY

_APPS, _NUMBERS = {}, count()


async def _dispatch(scope, receive, send):
    prefix = "/" + scope["path"].split("/")[1]
    await _APPS[prefix]({**scope, "root_path": prefix}, receive, send)


@cache
def _host():
    """One uvicorn carries every application, each under a prefix, since stopping one is slow."""
    listener, loop = socket.create_server(("127.0.0.1", 0)), asyncio.new_event_loop()
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server = uvicorn.Server(uvicorn.Config(_dispatch, lifespan="off", log_config=None, ws="none"))
    serving = server.serve([listener])
    threading.Thread(target=loop.run_until_complete, args=[serving], daemon=True).start()
    return loop, f"http://127.0.0.1:{listener.getsockname()[1]}"


async def _no_tidying():
    return False


@contextmanager
def hosted(store_url, **options):
    """The URL of a server for this store, with the keys of `tests.support.server`."""
    (loop, origin), prefix = _host(), f"/app{next(_NUMBERS)}"

    def run(coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, loop).result(60)

    boards = run(rankboard.connect_async(store_url, **options).__aenter__())
    boards.tidy = _no_tidying  # tests look at what is stored, and say when to tidy
    _APPS[prefix] = create_app(
        boards, admin_key=ADMIN_KEY, write_key=WRITE_KEY, token_secret=TOKEN_SECRET, guests=True
    )
    try:
        yield origin + prefix
    finally:
        del _APPS[prefix]
        run(boards.close())
