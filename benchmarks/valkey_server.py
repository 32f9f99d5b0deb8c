"""The Valkey that is measured."""

import sys

import rankboard
from tests.support import valkey


class Server(valkey.Server):
    """It keeps nothing on disk, so that no figure depends on the disk.

    Only the store is made with `durable=no`. Writes through `url` pay for the usual check of the
    eviction policy.
    """

    def __init__(self, python=sys.executable):
        """`python` is the interpreter whose rankboard is to use it."""
        super().__init__("appendonly no")
        self._is_ours = python == sys.executable

    def __enter__(self):
        super().__enter__()
        if self._is_ours:  # an earlier release asks for no such thing, and has another format
            rankboard.connect(f"{self.url}?durable=no").close()
        return self
