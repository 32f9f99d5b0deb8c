"""The values of a board's hashes, as entries.lua and write.lua also read and write them.

An entry is its head; then, only if it has any of them,

    1 byte of length | when it was last seen | 2 bytes of length | segments | metadata

A player's record is empty, or

    2 bytes of length | segments | name

A receipt is

    2 bytes of length | memo | the first letter of each outcome
"""

from typing import get_args

from rankboard.model.keep import Outcome
from rankboard.model.keys import pack_time, unpack_time
from rankboard.stores.contract import Receipt

OUTCOMES: dict[int, Outcome] = {ord(outcome[0]): outcome for outcome in get_args(Outcome)}


def sized(value: bytes) -> bytes:
    return len(value).to_bytes(2) + value


def pack_entry(head: bytes, seen: int | None, metadata: bytes | None, segments: bytes) -> bytes:
    if seen is None and not metadata and not segments:
        return head
    time = b"" if seen is None else pack_time(seen)
    return head + bytes((len(time),)) + time + sized(segments) + (metadata or b"")


def unpack_entry(stored: bytes, head_size: int) -> tuple[bytes, int | None, bytes | None, bytes]:
    """The fields of `keep.Held`."""
    if len(stored) == head_size:
        return stored, None, None, b""
    rest = head_size + 1 + stored[head_size]
    time = stored[head_size + 1 : rest]
    segments, metadata = _split(stored[rest:])
    return stored[:head_size], unpack_time(time) if time else None, metadata or None, segments


def pack_player(name: str | None, segments: bytes) -> bytes:
    return sized(segments) + (name or "").encode() if name or segments else b""


def unpack_player(stored: bytes | None) -> tuple[str | None, bytes]:
    if not stored:
        return None, b""
    segments, name = _split(stored)
    return name.decode() or None, segments


def unpack_receipt(stored: bytes) -> Receipt:
    memo, letters = _split(stored)
    return Receipt(memo, [OUTCOMES[letter] for letter in letters])


def _split(packed: bytes) -> tuple[bytes, bytes]:
    end = 2 + int.from_bytes(packed[:2])
    return packed[2:end], packed[end:]
