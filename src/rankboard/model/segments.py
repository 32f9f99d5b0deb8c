"""Segments as bytes.

A *scope* names one ranking within a period: empty for the overall one, or else

    the segment's 1-based place in the settings | the value's length | the value

A player's segments are their scopes joined in that order. A *patch* has the same form, with an
empty value wherever one is to be cleared.
"""

from collections.abc import Mapping, Sequence

from rankboard.model import limits
from rankboard.model.errors import InvalidInput, UnknownSegment, quoted
from rankboard.model.text import identifier

OVERALL = b""


def split(packed: bytes) -> list[bytes]:
    scopes = []
    while packed:
        end = 2 + packed[1]
        scopes.append(packed[:end])
        packed = packed[end:]
    return scopes


def parse_patch(names: Sequence[str], values: object) -> bytes:
    """Pack a caller's `{"country": "NO", "guild": None}`."""
    if not isinstance(values, Mapping):
        raise InvalidInput(
            f'must be an object such as {{"country": "NO"}}, not {quoted(values)}', "segments"
        )
    return b"".join(sorted(_scope(names, *pair, "segments") for pair in values.items()))


def parse_scope(names: Sequence[str], segment: object) -> bytes:
    """Pack a caller's `country:NO`."""
    if not isinstance(segment, str) or ":" not in segment:
        raise InvalidInput(
            f"must be a name and a value, such as country:NO, not {quoted(segment)}", "segment"
        )
    name, _, value = segment.partition(":")
    return _scope(names, name, value, "segment")


def unpack(names: Sequence[str], packed: bytes) -> dict[str, str]:
    return {names[scope[0] - 1]: scope[2:].decode() for scope in split(packed)}


def label(names: Sequence[str], scope: bytes) -> str | None:
    """A scope as `country:NO`."""
    return f"{names[scope[0] - 1]}:{scope[2:].decode()}" if scope else None


def _scope(names: Sequence[str], name: str, value: object, field: str) -> bytes:
    if name not in names:
        known = f"its segments are {', '.join(names)}" if names else "it was created with none"
        raise UnknownSegment(f"the board has no segment {quoted(name)}; {known}", field)
    encoded = b""
    if value is not None:
        encoded = identifier(value, f"{field}.{name}", limits.SEGMENT_VALUE_BYTES).encode()
    return bytes((names.index(name) + 1, len(encoded))) + encoded
