"""The Lua scripts. Each is a file in lua/, after the files in lua/lib that it uses.

A file names all that it takes from another, in lines such as `-- uses clock: now, digits`. Joining
the files costs nothing at run time, where a table for each module would be built on every call.
"""

import re
from hashlib import sha1
from importlib.resources import files
from typing import Literal

# What may be done when a reply is lost. Reads and repeatable writes are sent again.
Effect = Literal["read", "repeatable", "once"]

USES = re.compile(r"^-- uses (\w+): (.*)", re.MULTILINE)


class Script:
    def __init__(self, name: str, flags: str = "", **stand_ins: str) -> None:
        # With this first line, a full or read-only server refuses a script before it starts.
        opening = f"#!lua flags={flags}" if flags else "#!lua"
        self.source = "\n".join([opening, *assemble(source(name), stand_ins)]).encode()
        self.sha = sha1(self.source, usedforsecurity=False).hexdigest().encode()


def source(name: str) -> str:
    return files(__package__).joinpath(f"lua/{name}.lua").read_text("utf-8")


def assemble(text: str, stand_ins: dict[str, str]) -> list[str]:
    """The text, after each file that it needs."""
    used = (source(f"lib/{stand_ins.get(name, name)}") for name, _ in USES.findall(text))
    return [*dict.fromkeys(part for each in used for part in assemble(each, stand_ins)), text]


READ = Script("read", "no-writes")
INSPECT = Script("inspect", "no-writes")
AMEND_READ = Script("amend", "no-writes")
CATALOG_READ = Script("catalog", "no-writes")
AUDIT = Script("audit", "no-writes")
MEND = Script("audit")
WRITE = Script("write")
BUILD = Script("build")
PLAIN_READ = Script("read", "no-writes", ranking="plain")
PLAIN_WRITE = Script("plain_write")
# These are how room is made on a full server, so they must run on one.
PLAIN_REMOVE = Script("plain_write", "allow-oom")
MODERATE = Script("moderate", "allow-oom")
AMEND = Script("amend", "allow-oom")
BOARD = Script("board", "allow-oom")
CATALOG = Script("catalog", "allow-oom")
FORMAT_STAMP = Script("format", "allow-oom")
