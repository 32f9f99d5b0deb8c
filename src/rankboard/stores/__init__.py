"""Where boards live. The URL picks the store, and only that store's driver is imported."""

import os
import re

from rankboard.model.errors import InvalidInput, quoted
from rankboard.model.time.instants import Clock
from rankboard.stores.contract import Store

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://")
# Matches the drive prefix of a Windows path, but not the lookalikes `h:6379` and `u:password@host`.
_DRIVE = re.compile(r"^(\\\\\?\\)?([A-Za-z]:(?![0-9]+\b(?!\.)|[^/\\]*@))?")
_ADDRESS = re.compile(
    r"""
      [a-z+]*:                              # redis:6379, valkey:/host
    | (//)?[^/\\]*:[0-9]+($|[/?,])          # my-cache:6379/0
    | [^/\\]*:.*@                           # user:password@host
    | .*(://|//:)                           # a URL in quotes, or with a slip
    | (localhost|[0-9]+(\.[0-9]+){3})$
    | ["']?[\w ]+=.*[ ;][\w ]+=             # host=db user=game, Host=db;Username=game
    | (host|dbname|service)=[^/\\]*$
    | ["']?(\$[\w{(]|%\w+%|\{\{)            # a variable that nothing expanded
    """,
    re.IGNORECASE | re.VERBOSE,
)


def store_for(url: str, clock: Clock | None, *, blocking: bool, credential: object = None) -> Store:
    """Return an unopened store for a URL. Without a `clock`, the store keeps its own time."""
    scheme = _scheme(url)
    if scheme.partition("+")[0] == "cosmos":
        from rankboard.stores.cosmos.store import CosmosStore

        return CosmosStore(url, clock, blocking=blocking, credential=credential)
    if credential is not None:
        raise InvalidInput("is only for a cosmos:// store", "credential")
    if scheme == "sqlite":
        from rankboard.stores.sqlite.store import SQLiteStore

        # `file_of` is called only because it raises on a mistyped URL.
        file_of(url)
        return SQLiteStore(url, clock, blocking=blocking)
    if _is_postgres(url):
        from rankboard.stores.postgres.store import PostgresStore

        return PostgresStore(url, clock, blocking=blocking)
    if scheme.partition("+")[0] in ("valkey", "valkeys", "redis", "rediss"):
        from rankboard.stores.valkey.store import ValkeyStore

        return ValkeyStore(url, clock, blocking=blocking)
    # The rest of the URL may hold a password, so it stays out of the message.
    raise InvalidInput(
        f"{scheme}:// is no store; give a file's path, sqlite:///path, postgresql://host/database,"
        " valkey://host, redis://host or cosmos://host/database",
        "store",
    )


def missing_part(url: str) -> str | None:
    """Name the file or the schema that opening a store would make, or return None."""
    if _is_postgres(url):
        from rankboard.stores.postgres.opening import missing_schema

        return missing_schema(url)
    path = file_of(url)
    return quoted(url) if path and not os.path.exists(path) else None


def file_of(url: str) -> str | None:
    """Return the path of a store's file, or None if the store is not a file.

    Raises on a mistyped URL, which would otherwise be created as a new SQLite file.
    """
    if _scheme(url) != "sqlite":
        return None
    from rankboard.stores.sqlite.database import MEMORY, parse_path

    path = parse_path(url)
    if path == MEMORY:
        return None
    if not os.path.isfile(path):
        _require_file_name(url)
    return path


def _require_file_name(url: str) -> None:
    """Refuse a file name that looks like a network address or has URL options.

    The error messages never quote the URL, because it may hold a password.
    """
    name = _DRIVE.sub("", url.partition("://")[2] if _SCHEME.match(url) else url)
    if _ADDRESS.match(name) and not name.startswith(":memory:?"):
        raise InvalidInput(
            "looks like an address, a variable's name or a mistyped URL; write"
            " postgresql://host/database or valkey://host:6379 for a server,"
            " or ./name for a new file",
            "store",
        )
    if "?" in name:
        raise InvalidInput("a SQLite file takes no options; leave out the ? and the rest", "store")


def _is_postgres(url: str) -> bool:
    return _scheme(url).partition("+")[0] in ("postgresql", "postgres")


def _scheme(url: str) -> str:
    match = _SCHEME.match(url)
    return match[1].lower() if match else "sqlite"
