"""The Lua scripts. Each is a file in lua/, after lib/script.lua and the others in lib that it uses.

A file names all that it takes from those, in lines such as `-- uses index: count, distinct`.
Joining the files costs nothing at run time, where a table for each would be built on every call.
"""

import re
from functools import cache
from hashlib import sha1
from importlib.resources import files
from typing import Literal

# What may be done when a reply is lost. Reads and repeatable writes are sent again. An upgrade is
# a repeatable write that reading depends on, so it runs even on a server that may evict keys.
Effect = Literal["read", "repeatable", "upgrade", "once"]

USES = re.compile(r"^-- uses (\w+): (.*)", re.MULTILINE)
# The router gives each write one more argument, which says whether to make this check.
_EVICTION_CHECK = """if table.remove(ARGV) == '1' then
{lib}
local refusal = eviction_refusal({foreign_key})
if refusal then return refusal end
end
"""


class Script:
    def __init__(self, name: str, flags: str = "", foreign_key: str = "", **stand_ins: str) -> None:
        """`foreign_key` is the Lua for a key of another program's that it stores scores in."""
        self.has_foreign_key = bool(foreign_key)
        body = "\n".join(assemble(source(name), stand_ins))
        check = _EVICTION_CHECK.format(lib=source("lib/eviction"), foreign_key=foreign_key)
        # Its text and digest, as it is sent to read and as it is sent to write.
        self.reading, self.writing = _flagged(body, "no-writes"), _flagged(check + body, flags)


def _flagged(body: str, flags: str) -> tuple[bytes, bytes]:
    # With this first line, a full or read-only server refuses a script before it starts.
    text = (f"#!lua flags={flags}\n{body}" if flags else f"#!lua\n{body}").encode()
    return text, sha1(text, usedforsecurity=False).hexdigest().encode()


@cache
def source(name: str) -> str:
    return files(__package__).joinpath(f"lua/{name}.lua").read_text("utf-8")


def assemble(text: str, stand_ins: dict[str, str]) -> list[str]:
    """The text, after each file that it needs."""
    used = (source(f"lib/{stand_ins.get(name, name)}") for name, _ in USES.findall(text))
    needed = (part for each in used for part in assemble(each, stand_ins))
    return list(dict.fromkeys([source("lib/script"), *needed, text]))


READ = Script("read")
AUDIT = Script("audit")
TEAM_READ = Script("read", players="standings")
WRITE = Script("write", leagues="neither", teams="neither")
COMPETING_WRITE = Script("write")
COMMIT = Script("commit")
TOTALS = Script("totals")
BUILD = Script("build")
PLAIN_READ = Script("read", ranking="plain", players="plain")
PLAIN_WRITE = Script("plain_write", foreign_key="KEYS[2]")
# These are how room is made on a full server, so they must run on one.
PLAIN_REMOVE = Script("plain_write", "allow-oom")
COMMIT_WHEN_FULL = Script("commit", "allow-oom")
BOARD = Script("board", "allow-oom")
CATALOG = Script("catalog", "allow-oom")
JOBS = Script("jobs", "allow-oom")
# An upgrade stands between the boards and whoever would make room, or copy them elsewhere.
STAMP = Script("stamp", "allow-oom")
UPGRADE = Script("upgrade", "allow-oom")
