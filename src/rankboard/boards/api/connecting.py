"""Chooses and builds the backend for a store's or a server's URL."""

import os
from collections.abc import Callable
from datetime import datetime

from rankboard.boards.api.backend import Backend, LocalBackend
from rankboard.boards.core.session import Session
from rankboard.model.errors import InvalidInput, quoted
from rankboard.model.time.instants import SECOND, Clock, system_clock, to_micros
from rankboard.stores import file_of as file_of
from rankboard.stores import missing_part as missing_part
from rankboard.stores import store_for

DEFAULT_STORE = "rankboard.db"

StoreURL = str | os.PathLike[str]
# A caller's clock, which returns an aware datetime, or seconds since 1970 as `time.time` does.
UserClock = Callable[[], datetime | float]


def is_server(url: StoreURL) -> bool:
    return isinstance(url, str) and url.lower().startswith(("http://", "https://"))


def backend_for(
    url: StoreURL, clock: UserClock | None, credential: object, key: str | None, *, blocking: bool
) -> Backend:
    """Return an unopened backend: remote for an http(s) URL, and otherwise local."""
    if not isinstance(url, str | os.PathLike):
        raise InvalidInput(f"must be a path or a URL, not {quoted(url)}", "store")
    if is_server(url):
        from rankboard.boards.api.remote.backend import RemoteBackend

        if clock is not None:
            raise InvalidInput("is only for a store; a server keeps its own time", "clock")
        if credential is not None:
            raise InvalidInput("is only for a cosmos:// store; a server takes key=", "credential")
        return RemoteBackend(os.fspath(url), key, blocking=blocking)
    if key is not None:
        raise InvalidInput("is only for a server's http:// or https:// URL", "key")
    micros = clock and _in_micros(clock)
    store = store_for(os.fspath(url), micros, blocking=blocking, credential=credential)
    session = Session(store, micros or system_clock, blocking=blocking)
    is_shareable = clock is None and credential is None and not os.fspath(url).endswith(":memory:")
    return LocalBackend(session, file_of(os.fspath(url)) or str(url) if is_shareable else None)


def _in_micros(clock: UserClock) -> Clock:
    def now() -> int:
        reading = clock()
        return to_micros(reading) if isinstance(reading, datetime) else round(reading * SECOND)

    return now
