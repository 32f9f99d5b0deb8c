"""The values of a board's hashes, as entries.lua and write.lua also read and write them.

An entry is its head. If it has more, and for any player's record that is not empty, there follows

    the byte 2 | fields, each after 2 bytes of length

An entry's fields are when it was last seen, segments, metadata and timeline. A player's are
segments, name, when that was set, and timeline. A new field goes last: a missing one is empty.

Format 1 had other forms, which never start with a 2. They are read until they are next written:

    an entry   head | 1 byte of length | last seen | 2 bytes of length | segments | metadata
    a player   2 bytes of length | segments | name

A receipt is

    2 bytes of length | memo | the first letter of each outcome
"""

from typing import get_args

from rankboard.model.keep import Held, Outcome
from rankboard.model.keys import pack_time, unpack_time
from rankboard.model.players import NO_PROFILE, Profile
from rankboard.model.transfer import EntryRecord, MemberRecord
from rankboard.stores.contract import Receipt

OUTCOMES: dict[int, Outcome] = {ord(outcome[0]): outcome for outcome in get_args(Outcome)}
_FIELDS = b"\2"


def sized(*fields: bytes) -> bytes:
    return b"".join([len(field).to_bytes(2) + field for field in fields])


def pack_entry(held: Held | EntryRecord) -> bytes:
    if held.seen is None and not (held.metadata or held.segments or held.timeline):
        return held.head
    fields = _pack_time(held.seen), held.segments, held.metadata or b"", held.timeline
    return held.head + _FIELDS + sized(*fields)


def unpack_entry(stored: bytes, head_size: int) -> Held:
    if len(stored) == head_size:
        return Held(stored)
    rest = stored[head_size:]
    if rest.startswith(_FIELDS):
        seen, segments, metadata, timeline = _fields(rest, 4)
    else:
        seen, timeline = rest[1 : 1 + rest[0]], b""
        segments, metadata = _split(rest[1 + rest[0] :])
    return Held(stored[:head_size], _unpack_time(seen), metadata or None, segments, timeline)


def pack_player(profile: Profile | MemberRecord) -> bytes:
    if profile.named_at is None and not (profile.name or profile.segments or profile.timeline):
        return b""
    name, named_at = (profile.name or "").encode(), _pack_time(profile.named_at)
    return _FIELDS + sized(profile.segments, name, named_at, profile.timeline)


def unpack_player(stored: bytes | None) -> Profile:
    if not stored:
        return NO_PROFILE
    if stored.startswith(_FIELDS):
        segments, name, named_at, timeline = _fields(stored, 4)
    else:
        (segments, name), named_at, timeline = _split(stored), b"", b""
    return Profile(name.decode() or None, segments, _unpack_time(named_at), timeline)


def unpack_receipt(stored: bytes) -> Receipt:
    memo, letters = _split(stored)
    return Receipt(memo, [OUTCOMES[letter] for letter in letters])


def _fields(packed: bytes, count: int) -> list[bytes]:
    fields, end = [], len(_FIELDS)
    for _ in range(count):
        start = end + 2
        end = start + int.from_bytes(packed[end:start])
        fields.append(packed[start:end])
    return fields


def _pack_time(instant: int | None) -> bytes:
    return b"" if instant is None else pack_time(instant)


def _unpack_time(word: bytes) -> int | None:
    return unpack_time(word) if word else None


def _split(packed: bytes) -> tuple[bytes, bytes]:
    end = 2 + int.from_bytes(packed[:2])
    return packed[2:end], packed[end:]
