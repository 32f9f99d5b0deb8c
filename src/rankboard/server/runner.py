"""Running the application on Granian, in one or more worker processes."""

import asyncio
import gc
import logging.config
import multiprocessing
import os
import signal
import socket
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import FrameType
from typing import NamedTuple

from granian import Granian
from granian.constants import Interfaces
from granian.log import LogLevels
from starlette.types import ASGIApp

import rankboard
from rankboard.boards.blocking import finish
from rankboard.boards.live import hub_of
from rankboard.model.errors import InvalidInput, StoreUnavailable
from rankboard.server import logs, metrics
from rankboard.server.app import App, Job
from rankboard.server.auth import Keys
from rankboard.server.logs import log
from rankboard.server.origins import Origins, is_loopback
from rankboard.stores import file_of

# Each live viewer holds a connection, and Granian would stop accepting at about a thousand.
_CONNECTIONS_PER_WORKER = 50_000
# Above what a burst of requests holds at once, so that only real garbage starts a collection.
_OBJECTS_PER_COLLECTION = 20_000
# Longer than a write can wait for its turn.
_STOP_SECONDS = 15
_FAREWELL_SECONDS = 2


class Options(NamedTuple):
    host: str
    port: int
    workers: int = 1
    cors_origins: str | None = None
    log_level: str = "info"


def serve(store: str, options: Options, announce: Callable[[str], None], *jobs: Job) -> None:
    """Serve until a signal comes. Whatever can be wrong is found first, to fail in one line."""
    logging_config = logs.configuration(options.log_level)
    logging.config.dictConfig(logging_config)
    keys = Keys()
    origins = Origins(options.cors_origins, keyless=keys.none_set)
    address, port = _free_address(options.host, options.port, loopback_only=keys.none_set)
    if store.endswith(":memory:") and options.workers > 1:
        raise InvalidInput("cannot be shared by several workers; use a file", "store")
    _inspect(store)
    server = Granian(
        "rankboard",
        address,
        port,
        interface=Interfaces.ASGI,
        workers=options.workers,
        backlog=4096,
        backpressure=_CONNECTIONS_PER_WORKER,
        log_level=LogLevels.error,
        log_dictconfig=logging_config,
        respawn_failed_workers=True,
        workers_kill_timeout=_STOP_SECONDS,
    )
    _allow_many_connections()
    announce(f"http://{f'[{address}]' if ':' in address else address}:{port}")
    with tempfile.TemporaryDirectory(prefix="rankboard-metrics-") as folder:
        os.environ[metrics.SHARED_FOLDER] = folder
        server.serve(target_loader=partial(_load, store, keys, origins, *jobs), wrap_loader=False)


def _load(store: str, keys: Keys, origins: Origins, *jobs: Job) -> ASGIApp:
    metrics.metrics()
    # Or the collector would walk every module's objects, holding up requests for 20 ms each time.
    gc.freeze()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    app: App = App(store, keys, origins, lambda boards: _mind_the_worker(app, boards), *jobs)
    return origins.around(app)


def _allow_many_connections() -> None:
    """The usual soft limit is 1,024 open files, and each connection is one."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 2 * _CONNECTIONS_PER_WORKER
        allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, allowed), hard))


async def _mind_the_worker(app: App, boards: rankboard.AsyncBoards) -> None:
    """Let the worker stop promptly and cleanly, and not outlive the server."""
    loop, hub, terminated = asyncio.get_running_loop(), hub_of(boards._session), asyncio.Event()

    def interrupted(granians: object, number: int, frame: FrameType | None) -> None:
        # Granian waits for open replies before it tells the application, and a view never ends.
        loop.call_soon_threadsafe(hub.shut)
        if callable(granians):
            granians(number, frame)

    if multiprocessing.parent_process() is None:  # a worker is a thread where Python has no GIL
        return
    signal.signal(signal.SIGINT, partial(interrupted, signal.getsignal(signal.SIGINT)))
    # Granian would drop WebSockets, so it hears of SIGTERM only when they have been closed.
    with suppress(NotImplementedError):
        loop.add_signal_handler(signal.SIGTERM, terminated.set)
    started_by = os.getppid()
    while os.getppid() == started_by and not terminated.is_set():
        with suppress(TimeoutError):
            await asyncio.wait_for(terminated.wait(), 1)
    hub.shut()
    until = loop.time() + _FAREWELL_SECONDS
    while app.viewers and loop.time() < until:  # noqa: ASYNC110 (there is no event for this)
        await asyncio.sleep(0.1)
    signal.raise_signal(signal.SIGINT)


def _inspect(store: str) -> None:
    try:
        with rankboard.connect(store) as boards:
            for warning in finish(boards._async._session.store.warnings()):
                log.warning("%s", warning)
    except StoreUnavailable:
        # A server may come back, so the workers wait for it. A file that cannot be opened will not.
        if file_of(store):
            raise


def _free_address(host: str, port: int, *, loopback_only: bool) -> tuple[str, int]:
    """Granian shares ports, so it would quietly split the traffic with a server already there."""
    if loopback_only and not is_loopback(host):
        raise InvalidInput(
            f"without a key, anyone who reached {host} would be an admin;"
            " set RANKBOARD_ADMIN_KEY, or bind 127.0.0.1",
            "host",
        )
    try:
        name = "127.0.0.1" if host == "localhost" else host
        family, _, _, _, address = socket.getaddrinfo(name, port, type=socket.SOCK_STREAM)[0]
        with socket.create_server(address, family=family) as probe:
            return probe.getsockname()[:2]  # type: ignore[no-any-return]
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise InvalidInput(f"cannot listen on {host}:{port}: {cause}; try another --port") from None
