"""The values in a board's hashes and its log, as the Lua also reads and writes them.

An entry is its head. If it has more, and for any player's record that is not empty, there follows

    the byte 2 | fields, each after 2 bytes of length

An entry's fields are when it was last seen, segments, metadata, timeline and start. A player's are
segments, name, when that was set, timeline, and then both or neither of seats and the key that
their name is filed under. A new field goes last: one missing is empty.

Format 1 had other forms, which never start with a 2. They are read until they are next written:

    an entry   head | 1 byte of length | last seen | 2 bytes of length | segments | metadata
    a player   2 bytes of length | segments | name

A receipt is

    2 bytes of length | memo | the first letter of each outcome | if any, 0 and each attempt's key

A log's record has these fields: periods, score, time, metadata, reason, and the lists that it waits
in. Periods have spaces between them, and each list a space after it, since one has an empty name.

    player | 0 | key | a letter for its kind | fields, as above
"""

from collections.abc import Sequence
from typing import Any, get_args

from rankboard.model.keep import Held, Outcome
from rankboard.model.keys import pack_time, unpack_time
from rankboard.model.log import KEY_SIZE, Record
from rankboard.model.names import key_of
from rankboard.model.players import NO_PROFILE, Profile
from rankboard.model.transfer import EntryRecord, MemberRecord
from rankboard.stores.contract import Receipt

OUTCOMES: dict[int, Outcome] = {ord(outcome[0]): outcome for outcome in get_args(Outcome)}
_FIELDS = b"\2"
# A row's name, metadata and segments.
_Shown = tuple[str | None, bytes | None, bytes]
_LETTERS = {
    "accepted": b"a",
    "pending": b"p",
    "void": b"v",
    "edit": b"e",
    "removal": b"r",
    "verdict": b"j",
}
_KINDS: dict[bytes, Any] = {letter: kind for kind, letter in _LETTERS.items()}


def sized(*fields: bytes) -> bytes:
    return b"".join([len(field).to_bytes(2) + field for field in fields])


def pack_entry(held: Held | EntryRecord) -> bytes:
    if held.seen is None and not (held.metadata or held.segments or held.timeline or held.start):
        return held.head
    fields = _pack_time(held.seen), held.segments, held.metadata or b"", held.timeline
    return held.head + _FIELDS + sized(*fields) + (held.start and sized(held.start))


def unpack_entry(stored: bytes, head_size: int) -> Held:
    if len(stored) == head_size:
        return Held(stored)
    rest = stored[head_size:]
    if rest.startswith(_FIELDS):
        seen, segments, metadata, timeline, start = _fields(rest, 5)
    else:
        seen, timeline, start = rest[1 : 1 + rest[0]], b"", b""
        segments, metadata = _split(rest[1 + rest[0] :])
    return Held(stored[:head_size], _unpack_time(seen), metadata or None, segments, timeline, start)


def pack_player(profile: Profile | MemberRecord) -> bytes:
    name, named_at = (profile.name or "").encode(), _pack_time(profile.named_at)
    fields = profile.segments, name, named_at, profile.timeline, profile.seats, key_of(profile.name)
    return _FIELDS + sized(*fields if any(fields[4:]) else fields[:4]) if any(fields) else b""


def unpack_player(stored: bytes | None) -> Profile:
    if not stored:
        return NO_PROFILE
    if stored.startswith(_FIELDS):
        segments, name, named_at, timeline, seats = _fields(stored, 5)
    else:
        (segments, name), named_at, timeline, seats = _split(stored), b"", b"", b""
    return Profile(name.decode() or None, segments, _unpack_time(named_at), timeline, seats)


def unpack_shown(entry: bytes, head_size: int, player: bytes | None) -> _Shown:
    """Only what a page shows. Unpacking the rest as well takes twice as long."""
    if not (entry.startswith(_FIELDS, head_size) and player and player.startswith(_FIELDS)):
        held = unpack_entry(entry, head_size)
        return unpack_player(player).name, held.metadata, held.segments
    _, segments, metadata = _fields(entry[head_size:], 3)
    return _fields(player, 2)[1].decode() or None, metadata or None, segments


def unpack_receipt(stored: bytes) -> Receipt:
    memo, rest = _split(stored)
    letters, _, keys = rest.partition(b"\0")
    attempts = [keys[n : n + KEY_SIZE] for n in range(0, len(keys), KEY_SIZE)]
    return Receipt(memo, [OUTCOMES[letter] for letter in letters], attempts)


def pack_record(it: Record) -> bytes:
    fields = " ".join(it.periods).encode(), it.score, _pack_time(it.at), it.metadata or b""
    rare = (it.reason or "").encode(), *([_pack_lists(it.waits_in)] if it.waits_in else [])
    rest = sized(*fields, *(rare if it.reason or it.waits_in else ()))
    return it.player + b"\0" + it.key + _LETTERS[it.kind] + rest


def unpack_record(stored: bytes) -> Record:
    player, _, rest = stored.partition(b"\0")
    key, rest = rest[:KEY_SIZE], rest[KEY_SIZE:]
    periods, score, at, metadata, reason, lists = _fields(rest, 6)
    waits_in = lists.decode().split(" ")[:-1] or ()
    fields = score, _unpack_time(at), metadata or None, reason.decode() or None, waits_in
    return Record(player, key, _KINDS[rest[:1]], periods.decode().split(), *fields)


def _pack_lists(names: Sequence[str]) -> bytes:
    return "".join(f"{name} " for name in names).encode()


def _fields(packed: bytes, count: int) -> list[bytes]:
    """They begin after one byte."""
    fields, end = [], 1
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
