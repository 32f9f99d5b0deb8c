"""Helpers for opening a store that must already exist."""

import os

import rankboard
from rankboard.boards.api.collection import local_backend
from rankboard.boards.api.connecting import file_of, is_server
from rankboard.model.errors import InvalidInput, quoted


def is_missing_file(store: str) -> bool:
    path = file_of(store)
    return path is not None and not os.path.exists(path)


def require_store(store: str, verb: str) -> None:
    """Refuse a server's URL for a command that needs a store, whether or not the server is up."""
    if is_server(store):
        local_backend(rankboard.connect_async(store), verb)


def require_existing(store: str) -> None:
    """Raise if the store's file is missing, so that a mistyped path creates no empty file."""
    if is_missing_file(store):
        raise InvalidInput(f"there is no {quoted(store)}; create or import a board first", "store")


def connect_existing(store: str) -> rankboard.Boards:
    require_existing(store)
    return rankboard.connect(store)
