"""Parameters in PostgreSQL's binary form. psycopg's adapters take ten times as long over an array.

The server infers each parameter's type, so a number must go where the SQL has a `bigint`.
"""

import struct
from collections.abc import Collection, Iterable

Value = int | str | bytes | None

_BYTEA, _BIGINT, _TEXT = 17, 20, 25
# The dimensions, whether there are nulls, the items' type, their number, and the first subscript.
_array_header = struct.Struct(">5i").pack
_length = struct.Struct(">i").pack
_bigint = struct.Struct(">q").pack


def pack(value: Value) -> bytes | None:
    if isinstance(value, int):
        return _bigint(value)
    return value.encode() if isinstance(value, str) else value


def blobs(items: Collection[bytes], kind: int = _BYTEA) -> bytes:
    """Pack a `bytea[]`."""
    if len(sizes := set(map(len, items))) == 1:  # as in most leaves, and four times as fast
        body = _length(sizes.pop()).join([b"", *items])
    else:
        body = b"".join([_length(len(it)) + it for it in items])
    return _array_header(1, 0, kind, len(items), 1) + body


def texts(items: Iterable[str]) -> bytes:
    """Pack a `text[]`."""
    return blobs([it.encode() for it in items], _TEXT)


def numbers(items: Collection[int]) -> bytes:
    """Pack a `bigint[]`."""
    body = _length(8).join([b"", *map(_bigint, items)])
    return _array_header(1, 0, _BIGINT, len(items), 1) + body
