"""A board's rows: all that it holds besides its players and their rankings.

A store keeps them as a map in order of key, and need not look inside them. So a new feature adds a
kind of row here, and changes no store. A key has no zero byte, and its first letter is its kind.
Below, `|` is the byte 1, and attempts, times and digests are in hex.

    a<time><serial>         `actions.StoredAction`, an action of the audit trail
    c<period> <player>      `ledger.Claim`
    d                       the dumps that are under way: see `boards.accounts.dumps`
    e<time>                 `ledger.StoredEvent`, an event
    f<player>               how far their entries and attempts have followed a ban or an erasure
    f<player>|              what is left of their removal from many stages
    f<player><the byte 2>   how far their merge has got
    g<period> <group>       `ledger.GroupResult`, where the cohort or team is its scope
    i<digest>               an import into a board in use that has begun
    l<player>|<attempt>     `log.Record`
    m                       when the last merge ended
    m<time>                 the two players of a merge that ended during such a dump
    o<cause>|<period>       an occurrence that has yet to become an event: see `HELD`
    p                       `ledger.Progress`
    r<digest>               `Receipt`
    s<period>               `ledger.PeriodResult`
    t<period>               how many seats each tier has given out, in 4 bytes each
    u<player>|<stage>       how many attempts they have used: see `model.rules.admission`

A capital letter is an *index*: its rows follow from the players and the rows above, so no backup
holds them. `derived.py` works them out.

    A<attempt>              the player: every record, in order of arrival
    B<player>               the kinds of ban, as a digit
    C<player>|<period>      empty: their claims
    I<player>               empty: those with no name whose id is its own key; see `IdIndex`
    N<key>|<player>         empty: the start of their name, or if they have none, of their id
    P<player>|<action>      empty: the actions that name them
    Q<list>|<attempt>       the player: the lists of `model.rules.review`
    W<key>|<player>         empty: each later word of the same; see `model.input.search_keys`
    X<time><digest>         empty: receipts, by when they expire
"""

import itertools
import os
import secrets
import struct
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple, get_args

from msgspec import Struct, msgpack

from rankboard.model.rules.keep import Outcome
from rankboard.model.rules.keys import WORD, pack_time, unpack_time
from rankboard.model.rules.log import KEY_SIZE, Record
from rankboard.model.stored.actions import StoredAction

Row = tuple[bytes, bytes]
# By key, a row's new value, or None to delete it.
RowChanges = dict[bytes, bytes | None]
# How a board finds a player with no name by the start of an id that folding leaves as it is: among
# the ids that its store holds in order anyway, or in the rows of `IDS`. If it is `unindexed`, no id
# has any rows.
IdIndex = Literal["ordered", "listed", "unindexed"]

CLAIMS, EVENTS, UNFINISHED, IMPORTS, LOG = b"c", b"e", b"f", b"i", b"l"
OCCURRENCES, PROGRESS, RECEIPTS, RESULTS, SEATS = b"o", b"p", b"r", b"s", b"t"
GROUPS, USED = b"g", b"u"
DUMPS, MERGED = b"d", b"m"
ARRIVALS, BANS, CLAIMANTS, NAMES, LISTS, EXPIRIES = b"A", b"B", b"C", b"N", b"Q", b"X"
ACTIONS, ACTIONS_BY_PLAYER = b"a", b"P"
IDS, WORDS = b"I", b"W"
SEPARATOR = b"\1"
# What occurred: a score was held; a final period changed; or one that awaited review did.
HELD, CHANGED, CHANGED_IN_REVIEW = b"h", b"c", b"r"
# A newly loaded board has this row until the store-wide bans have been applied to it. The key
# cannot clash with a player's, because "." is not a valid id.
LOADED = UNFINISHED + b"."

_RECORD = msgpack.Decoder(list[Any])
_OUTCOMES: dict[str, Outcome] = {outcome[0]: outcome for outcome in get_args(Outcome)}


class Span(NamedTuple):
    """Selects up to `limit` rows strictly between two keys, from the end if `backwards`."""

    after: bytes
    before: bytes
    limit: int
    backwards: bool = False


def under(prefix: bytes, limit: int, after: bytes = b"", *, backwards: bool = False) -> Span:
    """Select the rows whose keys extend a prefix, continuing from the key `prefix + after`."""
    if backwards:
        return Span(prefix, prefix + after if after else beyond(prefix), limit, True)
    return Span(prefix + after, beyond(prefix), limit)


def beyond(prefix: bytes) -> bytes:
    """Return a bound that sorts after every key with this prefix."""
    return prefix[:-1] + bytes((prefix[-1] + 1,))


def is_index(key: bytes) -> bool:
    return key[:1].isupper()


def in_hex(value: bytes) -> bytes:
    return value.hex().encode()


def time_in_hex(instant: int) -> bytes:
    return in_hex(pack_time(instant))


def time_in(key: bytes) -> int:
    """Return the time that follows the first letter of a key, such as an action's."""
    return unpack_time(bytes.fromhex(key[1 : 1 + 2 * WORD].decode()))


# Logs


def log_of(player: bytes) -> bytes:
    return LOG + player + SEPARATOR


def list_of(name: str) -> bytes:
    return LISTS + name.encode() + SEPARATOR


def record_key(player: bytes, attempt: bytes) -> bytes:
    return log_of(player) + in_hex(attempt)


def record_pointed_to(row: Row) -> bytes:
    """The key of the record that a row of `ARRIVALS` or `LISTS` stands for."""
    return log_of(row[1]) + row[0][-2 * KEY_SIZE :]


def pack_record(it: Record) -> bytes:
    fields = it.kind, it.periods, it.score, it.at, it.metadata, it.reason
    if it.ignored_in:
        return msgpack.encode((*fields, it.waits_in, it.ignored_in))
    return msgpack.encode((*fields, it.waits_in) if it.waits_in else fields)


def unpack_record(row: Row) -> Record:
    key, value = row
    attempt = bytes.fromhex(key[-2 * KEY_SIZE :].decode())
    return Record(key[1 : -2 * KEY_SIZE - 1], attempt, *_RECORD.decode(value))


def of_record(record: Record) -> Iterator[Row]:
    """The record's own row, and then its indexes'."""
    attempt = in_hex(record.key)
    yield log_of(record.player) + attempt, pack_record(record)
    yield ARRIVALS + attempt, record.player
    for name in record.lists:
        yield list_of(name) + attempt, record.player


# Receipts


class Receipt(Struct, frozen=True, array_like=True):
    """What the first write under an idempotency key did. It names no player."""

    expires: int
    # The library's own data about the write, which the store does not interpret.
    memo: bytes
    # The first letter of each outcome, by score and then by period.
    letters: str
    # On a board with history, each score's attempt, joined.
    joined_attempts: bytes = b""
    # For each score, the packed score and the rank that its player held before, if any.
    previous: list[tuple[bytes, int] | None] = []

    @property
    def outcomes(self) -> list[Outcome]:
        return [_OUTCOMES[letter] for letter in self.letters]

    @property
    def attempts(self) -> list[bytes]:
        joined = self.joined_attempts
        return [joined[n : n + KEY_SIZE] for n in range(0, len(joined), KEY_SIZE)]


def receipt_key(digest: bytes) -> bytes:
    return RECEIPTS + in_hex(digest)


def unpack_receipt(value: bytes) -> Receipt:
    return msgpack.decode(value, type=Receipt)


def unexpired_receipt(stored: bytes | None, now: int) -> Receipt | None:
    return it if stored and (it := unpack_receipt(stored)).expires > now else None


def receipt_pointed_to(expiry: bytes) -> bytes:
    """The key of the receipt that a key of `EXPIRIES` stands for."""
    return RECEIPTS + expiry[1 + 2 * WORD :]


def expired(now: int, limit: int) -> Span:
    return Span(EXPIRIES, EXPIRIES + time_in_hex(now + 1), limit)


# Prizes, attempts used, unfinished steps, occurrences and seats


def claim_key(period: str, player: bytes) -> bytes:
    return b"%b%b %b" % (CLAIMS, period.encode(), player)


def group_key(period: str, scope: bytes) -> bytes:
    return b"%b%b %b" % (GROUPS, period.encode(), scope)


def attempts_of(player: bytes) -> bytes:
    return USED + player + SEPARATOR


def attempts_key(player: bytes, stage: int) -> bytes:
    return b"%b%b%b%d" % (USED, player, SEPARATOR, stage)


def claims_of(player: bytes) -> bytes:
    return CLAIMANTS + player + SEPARATOR


def removal_key(player: bytes) -> bytes:
    return UNFINISHED + player + SEPARATOR


def merge_key(player: bytes) -> bytes:
    return UNFINISHED + player + b"\2"


def unfinished_keys(player: bytes) -> list[bytes]:
    """The keys for a player's unfinished ban or erasure, their removal, and their merge."""
    return [UNFINISHED + player, removal_key(player), merge_key(player)]


def player_of(key: bytes) -> bytes | None:
    """Return the player whom a row belongs to, if any, unless it is of a log or an index."""
    if key.startswith(CLAIMS):
        return key.partition(b" ")[2]
    if key.startswith(USED):
        return key[1:].partition(SEPARATOR)[0]
    return key[1:].rstrip(b"\1\2") if key.startswith(UNFINISHED) else None


def is_merge(key: bytes) -> bool:
    return key == merge_key(key[1:-1])


def occurrence_key(cause: bytes, period: str) -> bytes:
    """Make an occurrence's key. `cause` is an attempt's key, or comes from `State.new_cause`."""
    return OCCURRENCES + in_hex(cause) + SEPARATOR + period.encode()


def seats_key(period: str) -> bytes:
    return SEATS + period.encode()


def pack_seats(counts: Sequence[int]) -> bytes:
    return struct.pack(f">{len(counts)}I", *counts)


def unpack_seats(value: bytes | None, tiers: int) -> list[int]:
    return list(struct.unpack(f">{tiers}I", value)) if value else [0] * tiers


# Actions


# Orders the actions that a process takes in one microsecond, and keeps them apart from another's.
_serials = itertools.count(secrets.randbits(31))


def of_action(at: int, action: StoredAction) -> Row:
    # Forked workers start with the same serial, so each moves it by its process id.
    serial = (next(_serials) + (os.getpid() << 16)) % 2**32
    return ACTIONS + time_in_hex(at) + b"%08x" % serial, action.pack()


def actions_of(player: bytes) -> bytes:
    return ACTIONS_BY_PLAYER + player + SEPARATOR


def action_pointed_to(row: Row) -> bytes:
    """The key of the action that a row of `ACTIONS_BY_PLAYER` stands for."""
    return ACTIONS + row[0].rpartition(SEPARATOR)[2]
