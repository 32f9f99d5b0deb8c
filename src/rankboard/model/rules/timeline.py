"""When each of a player's segment values was set. The Valkey store repeats this in Lua.

A timeline is a list of *marks*, in order of segment and then of time:

    when, as a double | a scope, as in segments.py; with an empty value if the segment was cleared

Storage format 1 kept no marks. A value without a mark counts as older than any other.
"""

import struct
from collections.abc import Iterable

from rankboard.model.rules import segments
from rankboard.model.time.instants import FOREVER

# A member remembers this many marks for each segment. A value that was sent again takes two.
REMEMBERED = 8

_TIME = struct.Struct(">d")

# An unpacked timeline. It maps each segment's number to its (time, scope) marks, oldest first.
Lines = dict[int, list[tuple[float, bytes]]]


def unpack(values: bytes, timeline: bytes) -> Lines:
    if not timeline:
        return {scope[0]: [(-FOREVER, scope)] for scope in segments.split(values)}
    lines: Lines = {}
    start = 0
    while start < len(timeline):
        scope_at = start + _TIME.size
        end = scope_at + 2 + timeline[scope_at + 1]
        mark = _TIME.unpack_from(timeline, start)[0], timeline[scope_at:end]
        lines.setdefault(timeline[scope_at], []).append(mark)
        start = end
    return lines


def pack(lines: Lines, most: int) -> tuple[bytes, bytes]:
    """Return the current segment values, and a timeline of each segment's last `most` marks."""
    values = timeline = b""
    for _, line in sorted(lines.items()):
        for when, scope in line[-most:]:
            timeline += _TIME.pack(when) + scope
        if line and line[-1][1][1]:
            values += line[-1][1]
    return values, timeline


def set_at(values: bytes, when: int) -> bytes:
    """The timeline of values that were all set at once."""
    return _TIME.pack(when).join([b"", *segments.split(values)])


def timeless(scope: bytes) -> bytes:
    """Return a timeline mark for `scope` that counts as older than any other mark."""
    return _TIME.pack(-FOREVER) + scope


def before(lines: Lines, end: int) -> Lines:
    return {place: [mark for mark in line if mark[0] < end] for place, line in lines.items()}


def record(lines: Lines, scopes: Iterable[bytes], at: int, *, dated: bool) -> Lines:
    """Add a timeline mark for each scope. An undated mark is the newest, and drops later ones."""
    for scope in scopes:
        old = lines.get(scope[0], [])
        line = [mark for mark in old if mark[0] <= at]
        line += [(at, scope), *old[len(line) :]] if dated else [(at, scope)]
        # Of consecutive marks with the same value, only the first and the last are needed.
        lines[scope[0]] = [
            mark
            for n, mark in enumerate(line)
            if not (0 < n < len(line) - 1 and line[n - 1][1] == mark[1] == line[n + 1][1])
        ]
    return lines
