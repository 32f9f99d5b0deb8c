"""The Valkey that is measured."""

import rankboard
from tests.support import valkey


class Server(valkey.Server):
    """It keeps nothing on disk, so that no figure depends on the disk.

    Only the store is made with `durable=no`. Writes through `url` pay for the usual check of the
    eviction policy.
    """

    def __init__(self):
        super().__init__("appendonly no")

    def __enter__(self):
        super().__enter__()
        rankboard.connect(f"{self.url}?durable=no").close()
        return self
