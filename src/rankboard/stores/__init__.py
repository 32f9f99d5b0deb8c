"""Where boards live. The URL picks the store, and only that store's driver is imported."""

import re

from rankboard.model.errors import InvalidInput
from rankboard.model.instants import Clock
from rankboard.stores.contract import Store

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://")


def store_for(url: str, clock: Clock | None, *, blocking: bool, credential: object = None) -> Store:
    """An unopened store. Without a `clock` it keeps its own time."""
    scheme = _scheme(url)
    if scheme.partition("+")[0] == "cosmos":
        from rankboard.stores.cosmos import CosmosStore

        return CosmosStore(url, clock, blocking=blocking, credential=credential)
    if credential is not None:
        raise InvalidInput("is only for a cosmos:// store", "credential")
    if scheme == "sqlite":
        from rankboard.stores.sqlite import SQLiteStore

        return SQLiteStore(url, clock, blocking=blocking)
    if scheme.partition("+")[0] in ("valkey", "valkeys", "redis", "rediss"):
        from rankboard.stores.valkey import ValkeyStore

        return ValkeyStore(url, clock, blocking=blocking)
    # The rest of the URL may hold a password, so it stays out of the message.
    raise InvalidInput(
        f"{scheme}:// is no store; give a file's path, sqlite:///path, valkey://host, redis://host"
        " or cosmos://host/database",
        "store",
    )


def file_of(url: str) -> str | None:
    """The path of a store that is a file."""
    if _scheme(url) != "sqlite":
        return None
    from rankboard.stores.sqlite.database import MEMORY, parse_path

    path = parse_path(url)
    return None if path == MEMORY else path


def _scheme(url: str) -> str:
    match = _SCHEME.match(url)
    return match[1].lower() if match else "sqlite"
