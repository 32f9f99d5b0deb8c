"""Reading a sorted set that belongs to another program. Nothing here writes to the set."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from rankboard.model.errors import InvalidInput, quoted
from rankboard.model.stepping import finish
from rankboard.stores.valkey.layout import BATCH
from rankboard.stores.valkey.transport.link import BlockingLink
from rankboard.stores.valkey.transport.router import Router
from rankboard.stores.valkey.transport.url import parse_url


def scan(url: str, name: str) -> Iterator[tuple[bytes, float, bytes | None]]:
    """Yield each member of a sorted set, their score, and their value in `NAME:member_data`.

    ZSCAN may repeat a member, but unlike paging by rank, it never misses one who stays in the set.
    """
    try:
        target = parse_url(url)
    except InvalidInput as error:
        raise InvalidInput(error.reason, "source") from None
    router = Router(target, BlockingLink(target))

    def call(verb: bytes, key: bytes, *arguments: bytes | int) -> Any:
        return finish(router.call(verb, key, *arguments))

    try:
        key = name.encode(errors="surrogateescape")
        if (kind := call(b"TYPE", key).decode()) != "zset":
            found = "there is no such key" if kind == "none" else f"it is a {kind}"
            raise InvalidInput(f"{quoted(name)} is not a sorted set; {found}", "--key")
        beside, cursor = key + b":member_data", None
        has_data = call(b"TYPE", beside) == b"hash"
        while cursor != b"0":
            cursor, page = call(b"ZSCAN", key, cursor or 0, b"COUNT", BATCH)
            members = page[::2]
            data = call(b"HMGET", beside, *members) if has_data and members else ()
            yield from zip_longest(members, map(float, page[1::2]), data)
    finally:
        finish(router.close())
