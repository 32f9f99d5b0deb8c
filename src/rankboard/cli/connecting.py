"""Helpers for opening a store that must already exist."""

import rankboard
from rankboard.boards.api.collection import local_backend
from rankboard.boards.api.connecting import is_server, missing_part
from rankboard.model.errors import InvalidInput


def require_store(store: str, verb: str) -> None:
    """Refuse a server's URL for a command that needs a store, whether or not the server is up."""
    if is_server(store):
        local_backend(rankboard.connect_async(store), verb)


def require_existing(store: str) -> None:
    """Raise if the store's file or schema is missing, so that a slip creates no empty store."""
    if missing := missing_part(store):
        raise InvalidInput(f"there is no {missing}; create or import a board first", "store")


def connect_existing(store: str) -> rankboard.Boards:
    require_existing(store)
    return rankboard.connect(store)
