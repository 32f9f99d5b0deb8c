"""Builds the board that would result from submitting each row, in file order, to an empty one.

Rows are sorted on disk as `player | 0 | ordinal | score | time | stage | extras`, which brings each
player's rows together, still in file order. No id holds a zero byte. The last two may be absent.
"""

import struct
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, compress, count, repeat
from operator import add, eq, itemgetter, sub

from msgspec import msgpack
from msgspec.structs import astuple, replace

from rankboard.boards.core.refusals import explain
from rankboard.files import scratch
from rankboard.files.importing.agreement import Agreement
from rankboard.files.importing.report import Log
from rankboard.files.importing.rows import NO_EXTRAS, Extras, Parser, Rows
from rankboard.files.scratch import Sorter
from rankboard.files.spool import Progress, Spool
from rankboard.model.errors import InvalidInput, Unsupported
from rankboard.model.rules import submitting, timeline
from rankboard.model.rules.keys import WORD, pack_time, unpack_time
from rankboard.model.rules.players import Player, Refusal, Score, Time
from rankboard.model.stored.transfer import EntryRecord, MemberRecord

_decode_extras = msgpack.Decoder(Extras).decode


class Fold:
    """Checks every row, and writes the board that the valid rows produce to a spool."""

    def __init__(self, parser: Parser, spool: Spool, log: Log) -> None:
        self.parser = parser
        self._book = parser.book
        self.spool = spool
        self.log = log
        # Imported rows are not logged as attempts: a player's history starts from the
        # imported entry.
        self._rules = replace(self._book.rules, history=False)
        self._first_stamp = self._book.schedule.now
        self._current = self._book.schedule.reached_by(None, backfill=False)
        self._dated = parser.selection.dates is not None
        self._has_extras = False
        self._stage_size = WORD if self._book.settings.stages else 0
        self.rows = 0
        # How many rows are not their player's first, or first for a stage, and one such player.
        self.repeats, self.repeated = 0, b""
        ranks, columns = parser.selection.ranks, len(self._book.codec.scales)
        sorter = Sorter(spool.scratch)
        self.agreement = Agreement(sorter, columns, ranks.first()) if ranks else None
        # How many players have too few stages for a total in any period.
        self.short = 0

        # The player whose rows are being applied, and what they hold so far.
        self._who, self._player = b"", Player()
        self._stages_seen: set[int] = set()
        self._members: list[MemberRecord] = []
        self._entries: defaultdict[str, list[EntryRecord]] = defaultdict(list)

    def run(self, progress: Progress) -> None:
        sorter, stamp = Sorter(self.spool.scratch), 0
        for rows in self.parser.batches(self.log):
            if self._book.settings.sorted_set and (rows.at or any(map(any, rows.extras or ()))):
                raise Unsupported("a plain sorted set keeps no times, names or metadata")
            self._has_extras = rows.extras is not None
            if not self._dated:
                stamp = self._first_stamp + rows.ordinals[-1]
            sorter.add(self._records(rows))
            if self.agreement:
                stages = rows.stages or repeat(0)
                self.agreement.add(stages, *self._words(rows), rows.ordinals, rows.ranks)
            self.rows += len(rows.players)
            progress("Checking", rows.ordinals[-1] + 1, self.parser.selection.rows)
        if self.agreement:
            self.agreement.compare()

        done, total = 0, self.rows
        for batch in sorter.batches():
            self._apply_batch(batch)
            # A store writes each period's list separately, so buffer more when there
            # are many periods.
            most = scratch.BATCH * min(len(self._entries) / 2, 20)
            if sum(map(len, self._entries.values())) >= most:
                self._flush()
            progress("Sorting", done := done + len(batch), total)
        self._next_player(b"")
        self._flush()
        self.spool.counters(self.rows, stamp)
        if self.log.skipped and not self.rows:
            raise InvalidInput(f"every row is bad, starting with {self.log.bad_rows[0]}")

    def _words(self, rows: Rows) -> list[Iterable[int]]:
        """Return the columns of the rows' packed scores, and then their packed times."""
        codec = self._book.codec
        # A packed score is the packed zero plus its units, or minus them if the highest wins.
        zeros = struct.unpack(f">{len(rows.units)}Q", codec.zero)
        words = [
            map(sub if scale.order == "desc" else add, repeat(zero), units)
            for scale, zero, units in zip(codec.scales, zeros, rows.units, strict=True)
        ]
        origin = int.from_bytes(pack_time(0 if rows.at else self._first_stamp))
        return [*words, map(add, repeat(origin), rows.at or rows.ordinals)]

    def _records(self, rows: Rows) -> list[bytes]:
        words = self._words(rows)
        columns = [*words, rows.stages] if rows.stages else words
        pack = struct.Struct(f">xQ{len(columns)}Q").pack
        records = map(add, rows.players, map(pack, rows.ordinals, *columns))
        if rows.extras:
            records = map(add, records, map(msgpack.encode, rows.extras))
        return list(records)

    def _apply_batch(self, batch: list[bytes]) -> None:
        if self._stage_size:  # even a player's only row has a total to work out
            for record in batch:
                self._apply(record)
            return
        ids = list(map(itemgetter(0), map(bytes.partition, batch, repeat(b"\0"))))
        again = list(compress(count(1), map(eq, ids, ids[1:])))
        # The batch's first and last players may have more rows in the neighbouring batches.
        start = 0
        for stop in sorted({0, len(batch) - 1, *again, *(n - 1 for n in again)}):
            if stop > start:
                self._next_player(b"")
                self._add_alone(ids[start:stop], batch[start:stop])
            self._apply(batch[stop])
            start = stop + 1

    def _add_alone(self, ids: list[bytes], records: list[bytes]) -> None:
        """Add players who have only one row. That row is their entry, whatever `keep` is set to."""
        size = self._book.codec.size + WORD
        if not (self._dated or self._has_extras):
            entries = list(map(EntryRecord, ids, map(itemgetter(slice(-size, None)), records)))
            self._members += map(MemberRecord, ids)
            for period in chain(*self._current):
                self._entries[period.id] += entries
            return
        at, periods = self._first_stamp, list(chain(*self._current))
        for who, record in zip(ids, records, strict=True):
            end = len(who) + 1 + WORD + size
            head, rest = record[end - size : end], record[end:]
            name, metadata, patch = _decode_extras(rest) if rest else NO_EXTRAS
            if self._dated:
                at = unpack_time(head[-WORD:])
                periods = list(chain(*self.parser.periods(at)))
            marks = timeline.set_at(patch, at) if patch else b""
            self._members.append(MemberRecord(who, name, patch, at if name else None, marks))
            entry = EntryRecord(who, head, None, metadata, patch, marks)
            for period in periods:
                self._entries[period.id].append(entry)

    def _apply(self, record: bytes) -> None:
        who, _, rest = record.partition(b"\0")
        if who != self._who:
            self._next_player(who)
        end = WORD + self._book.codec.size
        score, at = rest[WORD:end], unpack_time(rest[end : end + WORD])
        end += WORD + self._stage_size
        stage = int.from_bytes(rest[end - WORD : end]) if self._stage_size else 0
        if stage in self._stages_seen:
            self.repeats, self.repeated = self.repeats + 1, self.repeated or who
        else:
            self._stages_seen.add(stage)
        extras = _decode_extras(rest[end:]) if self._has_extras else NO_EXTRAS
        periods, windows = self.parser.periods(at) if self._dated else self._current
        change = Score(who, score, periods, at if self._dated else None, *extras, windows=windows)
        if stage:
            change = replace(change, stage=stage)
            change = replace(change, periods=change.going_to(periods))
        try:
            # An undated row takes the next timestamp, so make `at - 1` the latest one.
            submitting.submit(self._player, change, self._rules, Time(self._first_stamp, at - 1))
        except Refusal as refusal:
            self.rows -= 1
            self.parser.refuse(ordinal := int.from_bytes(rest[:WORD]), refusal.reason)
            self.log.bad_row(self.parser.selection.place_of(ordinal), explain(refusal, who).reason)

    def _next_player(self, who: bytes) -> None:
        if done := self._who:
            self._members.append(MemberRecord(done, *astuple(self._player.profile)))
            for period, held in self._player.entries.items():
                self._entries[period].append(EntryRecord.of(done, held))
            if self._stage_size:
                self.short += all(it.hidden for it in self._player.entries.values() if it.stages)
        self._who, self._player, self._stages_seen = who, Player(), set()

    def _flush(self) -> None:
        for members in scratch.rebatched([self._members]):
            self.spool.members(members)
        for period, entries in self._entries.items():
            for some in scratch.rebatched([entries]):
                self.spool.entries(period, some)
        self._members.clear()
        self._entries.clear()
