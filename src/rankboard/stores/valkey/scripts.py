"""The Lua scripts, each put together from files in lua/."""

from hashlib import sha1
from importlib.resources import files
from typing import Literal

# What may be done when a reply is lost. Reads and repeatable writes are sent again.
Effect = Literal["read", "repeatable", "once"]


class Script:
    def __init__(self, parts: str, flags: str = "") -> None:
        # With this first line, a full or read-only server refuses a script before it starts.
        texts = [f"#!lua flags={flags}" if flags else "#!lua", *map(source, parts.split())]
        self.source = "\n".join(texts).encode()
        self.sha = sha1(self.source, usedforsecurity=False).hexdigest().encode()


def source(name: str) -> str:
    return (files(__package__) / "lua" / f"{name}.lua").read_text("utf-8")


READ = Script("common index ranking read", "no-writes")
INSPECT = Script("common clock receipts inspect", "no-writes")
CATALOG_READ = Script("clock catalog", "no-writes")
AUDIT = Script("common index entries audit", "no-writes")
MEND = Script("common index entries audit")
WRITE = Script("common clock touch index entries keep timeline receipts erasure write")
AMEND_READ = Script("common clock touch index entries erasure amend", "no-writes")
BUILD = Script("common clock touch build")
PLAIN_READ = Script("common plain read", "no-writes")
PLAIN_WRITE = Script("common clock touch plain plain_write")
# These are how room is made on a full server, so they must run on one.
PLAIN_REMOVE = Script("common clock touch plain plain_write", "allow-oom")
MODERATE = Script("common clock touch index entries erasure moderate", "allow-oom")
AMEND = Script("common clock touch index entries erasure amend", "allow-oom")
BOARD = Script("common clock touch receipts erasure board", "allow-oom")
CATALOG = Script("clock catalog", "allow-oom")
FORMAT_STAMP = Script("format", "allow-oom")
