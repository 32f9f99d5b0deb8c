"""Opening a store that must be there already."""

import os

import rankboard
from rankboard.boards.api.collection import local_backend
from rankboard.boards.api.connecting import file_of, is_server
from rankboard.model.errors import InvalidInput, quoted


def is_missing_file(store: str) -> bool:
    path = file_of(store)
    return path is not None and not os.path.exists(path)


def require_store(store: str, verb: str) -> None:
    """Refuse a server's URL at once, whether or not that server is up."""
    if is_server(store):
        local_backend(rankboard.connect_async(store), verb)


def require_existing(store: str) -> None:
    """Do not let a mistyped path leave a new, empty file behind."""
    if is_missing_file(store):
        raise InvalidInput(f"there is no {quoted(store)}; create or import a board first", "store")


def connect_existing(store: str) -> rankboard.Boards:
    require_existing(store)
    return rankboard.connect(store)
