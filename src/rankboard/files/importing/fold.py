"""From rows to a whole board: what submitting each to an empty one, in file order, would leave.

Rows are sorted on disk as `player | 0 | ordinal | score | time | extras`, which brings each
player's rows together, still in file order. No id holds a zero byte.
"""

import struct
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import compress, count, repeat
from operator import add, eq, itemgetter, sub

from msgspec import msgpack
from msgspec.structs import astuple

from rankboard.files import scratch
from rankboard.files.importing.rows import NO_EXTRAS, Extras, Rows
from rankboard.files.scratch import Sorter
from rankboard.files.spool import Progress, Spool
from rankboard.model import players
from rankboard.model.keys import WORD, pack_time, unpack_time
from rankboard.model.periods import Period
from rankboard.model.players import Change, Player, Refusal, Time
from rankboard.model.rulebook import Rulebook
from rankboard.model.transfer import EntryRecord, MemberRecord

_decode_extras = msgpack.Decoder(Extras).decode
# Fewer rows than this are not worth taking column by column.
_STRETCH = 8


class Fold:
    def __init__(
        self,
        book: Rulebook,
        spool: Spool,
        periods: Callable[[int | None], Sequence[Period]],
        overflowed: Callable[[int, bytes], None],
    ) -> None:
        self._book = book
        self._spool = spool
        self._periods = periods
        self._overflowed = overflowed
        self._sorter = Sorter(spool.scratch)
        self._first_stamp = book.schedule.now
        self._stamp = 0
        self._dated = self._has_extras = False
        self._current = periods(None)
        self.rows = self.players = 0

        # The player whose rows are being applied, and what they hold so far.
        self._who, self._player = b"", Player()
        self._members: list[MemberRecord] = []
        self._entries: defaultdict[str, list[EntryRecord]] = defaultdict(list)
        self._waiting = 0

    def add(self, rows: Rows) -> None:
        self._dated, self._has_extras = rows.at is not None, rows.extras is not None
        codec = self._book.codec
        # Packing is affine, so each column is a shift of what zero packs to.
        ones = codec.pack([1] * len(rows.units))
        words: list[Iterator[int]] = []
        for n, units in enumerate(rows.units):
            zero, one = (int.from_bytes(p[n * WORD : (n + 1) * WORD]) for p in (codec.zero, ones))
            words.append(map(add if one > zero else sub, repeat(zero), units))
        if rows.at is None:
            self._stamp = self._first_stamp + rows.ordinals[-1]
        origin = int.from_bytes(pack_time(0 if rows.at else self._first_stamp))
        words.append(map(add, repeat(origin), rows.at or rows.ordinals))
        pack = struct.Struct(f">xQ{len(words)}Q").pack
        records = map(add, rows.players, map(pack, rows.ordinals, *words))
        if rows.extras:
            records = map(add, records, map(msgpack.encode, rows.extras))
        self._sorter.add(list(records))
        self.rows += len(rows.players)

    def finish(self, progress: Progress) -> None:
        """Apply all the rows, and put the members and entries in the spool."""
        done, total = 0, self.rows
        for batch in self._sorter.batches():
            if self._dated or self._has_extras:
                for record in batch:
                    self._apply(record)
            else:
                self._apply_plain(batch)
            if self._waiting >= scratch.BATCH // 2:
                self._flush()
            progress("Sorting", done := done + len(batch), total)
        self._next_player(b"")
        self._flush()
        self._spool.counters(self.rows, self._stamp)

    def _apply_plain(self, batch: list[bytes]) -> None:
        """A player with just one row holds just that row, whatever the board keeps."""
        head = self._book.codec.size + WORD
        ids = list(map(itemgetter(slice(-head - WORD - 1)), batch))
        again = list(compress(count(1), map(eq, ids, ids[1:])))
        # The first and the last may have more rows in the batches beside this one.
        start = 0
        for stop in sorted({0, len(batch) - 1, *again, *(n - 1 for n in again)}):
            if stop - start >= _STRETCH:
                self._next_player(b"")
                alone = ids[start:stop]
                heads = map(itemgetter(slice(-head, None)), batch[start:stop])
                entries = list(map(EntryRecord, alone, heads))
                self._members += map(MemberRecord, alone)
                for period in self._current:
                    self._entries[period.id] += entries
                self._waiting += len(alone)
                start = stop
            for record in batch[start : stop + 1]:
                self._apply(record)
            start = stop + 1

    def _apply(self, record: bytes) -> None:
        who, _, rest = record.partition(b"\0")
        if who != self._who:
            self._next_player(who)
        end = WORD + self._book.codec.size
        score, at = rest[WORD:end], unpack_time(rest[end : end + WORD])
        extras = _decode_extras(rest[end + WORD :]) if self._has_extras else NO_EXTRAS
        if self._dated:
            change = Change(who, score, self._periods(at), at, *extras)
        else:
            change = Change(who, score, self._current, None, *extras)
        try:
            # An undated row's time is the stamp that comes next.
            players.submit(self._player, change, self._book.rules, Time(self._first_stamp, at - 1))
        except Refusal:
            self.rows -= 1
            self._overflowed(int.from_bytes(rest[:WORD]), who)

    def _next_player(self, who: bytes) -> None:
        if done := self._who:
            self._members.append(MemberRecord(done, *astuple(self._player.profile)))
            for period, held in self._player.entries.items():
                self._entries[period].append(EntryRecord(done, *astuple(held)))
            self._waiting += len(self._player.entries)
        self._who, self._player = who, Player()

    def _flush(self) -> None:
        if self._members:
            self._spool.members(self._members)
        for period, entries in self._entries.items():
            self._spool.entries(period, entries)
        self.players += len(self._members)
        self._members, self._waiting = [], 0
        self._entries.clear()
