"""Starts the server: validates the configuration, opens the sockets, and starts the workers."""

import os
import re
import socket
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import NamedTuple

import rankboard
from rankboard.boards.admin.checking import GetWarnings
from rankboard.boards.api.blocking import ask, local
from rankboard.boards.api.connecting import file_of
from rankboard.model.errors import InvalidInput, StoreUnavailable
from rankboard.server import logs
from rankboard.server.app import App
from rankboard.server.background import Tasks
from rankboard.server.callers.auth import Keys
from rankboard.server.callers.door import Door
from rankboard.server.callers.origins import is_loopback
from rankboard.server.logs import log
from rankboard.server.process import worker
from rankboard.server.process.preparing import WantedBoards

_OPEN_FILES = 100_000
# Windows cannot hand a listening socket from worker to worker, so there the server is one process.
_ONE_PROCESS = sys.platform == "win32"


class Options(NamedTuple):
    host: str
    port: int
    workers: int = 1
    cors_origins: str | None = None
    log_level: str = "info"
    guests: bool = False
    trusted_proxies: str | None = None
    board: Sequence[str] = ()
    boards: str | None = None


def serve(store: str, options: Options, announce: Callable[[str], None], tasks: Tasks) -> None:
    """Serve until a signal comes.

    Configuration is checked first, so a mistake is a one-line error.
    """
    logs.configure(options.log_level)
    door = Door(Keys(), options.cors_origins, options.guests, options.trusted_proxies)
    _check(store, options, door)
    wanted = WantedBoards(options.board, options.boards)
    work = partial(worker.work, partial(App, store, door, tasks), options.log_level)
    with ExitStack() as stack:
        listeners = [stack.enter_context(each) for each in _listen(options)]
        _prepare(store, wanted)
        _allow_many_connections()
        log.info("the store is %s", _name_of(store))
        address, port = listeners[0].getsockname()[:2]
        announce(f"http://{f'[{address}]' if ':' in address else address}:{port}")
        if _ONE_PROCESS:
            work(listeners[0], lambda: False)
        else:
            from rankboard.server.process.supervisor import supervise  # needs `fork` and SIGHUP

            # Keep the supervisor's keys current. Otherwise a new worker that could not read a key
            # file would fall back to the keys from startup.
            supervise(work, listeners, door.keys.in_force)


def _check(store: str, options: Options, door: Door) -> None:
    if door.keyless and not is_loopback(options.host):
        raise InvalidInput(
            f"without a key, anyone who reached {options.host} would be an admin;"
            " set RANKBOARD_ADMIN_KEY, or bind 127.0.0.1",
            "host",
        )
    if door.takes_guests and not (door.proxies.are_stated or is_loopback(options.host)):
        raise InvalidInput(
            f"is needed with --guests on {options.host}, since guests are limited by address;"
            " give 0 if callers connect directly, 1 on Heroku, or header:Fly-Client-IP on Fly",
            "--trusted-proxies",
        )
    if options.workers > 1 and _ONE_PROCESS:
        raise InvalidInput("must be 1 on Windows; for more, run servers on other ports", "workers")
    if options.workers > 1 and store.endswith(":memory:"):
        raise InvalidInput("cannot be shared by several workers; use a file", "store")
    if (options.board or options.boards) and store.endswith(":memory:"):
        raise InvalidInput("would forget boards made before serving; use a file", "store")


def _listen(options: Options) -> list[socket.socket]:
    """Return a listening socket for each worker."""
    host, port = options.host, options.port
    try:
        name = "127.0.0.1" if host == "localhost" else host
        family, _, _, _, address = socket.getaddrinfo(name, port, type=socket.SOCK_STREAM)[0]
        # Listening on `::` accepts IPv4 callers too.
        both = address[0] == "::" and socket.has_dualstack_ipv6()
        listen = partial(
            socket.create_server, family=family, backlog=worker.BACKLOG, dualstack_ipv6=both
        )
        # Bind without SO_REUSEPORT first, so that this fails if another server has the port.
        only = listen(address)
        if options.workers == 1 or sys.platform != "linux":
            return [only] * options.workers
        # Linux deals connections evenly among sockets that share a port.
        with only:
            address = only.getsockname()
        return [listen(address, reuse_port=True) for _ in range(options.workers)]
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise InvalidInput(f"cannot listen on {host}:{port}: {cause}; try another --port") from None


def _prepare(store: str, wanted: WantedBoards) -> None:
    try:
        with rankboard.connect(store) as boards:
            local(boards, "serve")
            for warning in ask(boards, GetWarnings()):
                log.warning("%s", warning)
            if wanted:
                wanted.prepare(boards)
    except StoreUnavailable:
        # A database server may come back, so the workers wait for it. Fail if the store is a file,
        # which will not recover, or if there are boards to prepare.
        if file_of(store) or wanted:
            raise


def _name_of(store: str) -> str:
    """Name a store for the log: a file's full path, or a URL without credentials or options."""
    if path := file_of(store):
        return os.path.abspath(path)
    scheme, separator, rest = store.partition("://")
    place, *options = re.split("[?#]", rest)
    # An @ in the options may be the real end of a password, so then only the scheme is shown.
    return scheme + separator + ("" if "@" in "".join(options) else place.rpartition("@")[2])


def _allow_many_connections() -> None:
    """Raise the soft limit on open files, usually 1,024, since each connection uses one."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        allowed = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, allowed), hard))
