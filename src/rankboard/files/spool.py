"""Holds a whole board on disk, after it is read from its source and until a store loads it."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from functools import lru_cache, partial
from itertools import chain, count, groupby
from operator import attrgetter, itemgetter
from typing import IO, Any, cast

from msgspec import msgpack

from rankboard.files.scratch import Pile, Sorter, rebatched
from rankboard.model.board.past import PastSettings
from rankboard.model.input import search_keys
from rankboard.model.rules import segments
from rankboard.model.rules.keys import WORD
from rankboard.model.rules.log import Record
from rankboard.model.rules.players import EVERYWHERE, HERE
from rankboard.model.rules.stages import is_stage
from rankboard.model.stored import derived, rows
from rankboard.model.stored.rows import Row
from rankboard.model.stored.transfer import EntryRecord, MemberRecord
from rankboard.model.time.instants import FOREVER

# A progress callback. It takes the name of a job's stage, the amount done, and the total.
Progress = Callable[[str, int, int], None]

_MOST_GATHERED = 50_000
_scopes = lru_cache(maxsize=4096)(segments.split)


def quietly(stage: str, done: int, total: int) -> None:
    pass


class Spool:
    """A `Sink` that keeps a board on disk.

    Unless `ordered`, records may be unsorted or repeated.
    """

    def __init__(
        self, scratch: IO[bytes], *, ordered: bool = False, progress: Progress = quietly
    ) -> None:
        self.progress = partial(progress, "Reading")
        self.scratch = scratch
        self.ordered = ordered
        self.counts = (0, 0)
        # Each banned player's kinds of ban, as bit flags.
        self.banned: dict[bytes, int] = {}
        # The locked names that members take in place of their own.
        self.locked: Mapping[bytes, str] = {}
        self.past: PastSettings | None = None
        self._start_piles()

    def _start_piles(self) -> None:
        self.member_pile = Pile(self.scratch, list[MemberRecord])
        self._entry_piles: dict[str, Pile[list[EntryRecord]]] = {}
        # A dump may give a few entries for each of thousands of stages in turn. They are gathered
        # here, since each batch in a pile costs some memory and a seek.
        self._gathered: dict[str, list[EntryRecord]] = {}
        self._gathered_count = 0
        self.log_pile = Pile(self.scratch, list[Record])
        # The rows that are neither log records nor index rows.
        self.row_pile = Pile(self.scratch, list[Row])
        self.member_count = self.entry_count = 0

    def counters(self, attempts: int, stamp: int) -> None:
        self.counts = attempts, stamp

    def bans(self, kinds: Mapping[bytes, int]) -> None:
        self.banned.update(kinds)

    def members(self, batch: Sequence[MemberRecord]) -> None:
        self.member_pile.add(list(batch))
        self.member_count += len(batch)

    def entries(self, period: str, batch: Sequence[EntryRecord]) -> None:
        self.entry_count += len(batch)
        if not is_stage(period):
            self._pile(period).add(list(batch))
            return
        self._gathered.setdefault(period, []).extend(batch)
        self._gathered_count += len(batch)
        if self._gathered_count >= _MOST_GATHERED:
            self._put_aside()

    @property
    def entry_piles(self) -> dict[str, Pile[list[EntryRecord]]]:
        self._put_aside()
        return self._entry_piles

    def _put_aside(self) -> None:
        for period, entries in self._gathered.items():
            for batch in rebatched([entries]):
                self._pile(period).add(batch)
        self._gathered, self._gathered_count = {}, 0

    def _pile(self, period: str) -> Pile[list[EntryRecord]]:
        if period not in self._entry_piles:
            self._entry_piles[period] = Pile(self.scratch, list[EntryRecord])
        return self._entry_piles[period]

    def log(self, batch: Sequence[Record]) -> None:
        self.log_pile.add(list(batch))

    def rows(self, batch: Sequence[Row]) -> None:
        if records := [rows.unpack_record(row) for row in batch if row[0].startswith(rows.LOG)]:
            self.log(records)
        if others := [row for row in batch if not row[0].startswith(rows.LOG)]:
            self.row_pile.add(others)

    def forget(self, players: Collection[bytes]) -> None:
        gone = set(players)
        self.banned = {who: kinds for who, kinds in self.banned.items() if who not in gone}
        others = self.row_pile
        piles: list[tuple[Iterable[Any], Callable[[Any], None]]] = [
            (self.member_pile, self.members),
            (self.log_pile, self.log),
            *((pile, partial(self.entries, period)) for period, pile in self.entry_piles.items()),
        ]
        self._start_piles()
        for pile, add in piles:
            for batch in pile:
                add([it for it in batch if it.player not in gone])
        for some in others:
            self.rows([row for row in some if rows.player_of(row[0]) not in gone])

    def amid_merges(self) -> AbstractAsyncContextManager[None]:
        return nullcontext()

    def ban_everywhere(self, listed: Collection[bytes]) -> None:
        """Mark this board's players who are in `listed`, a store's bans, as banned by the store."""
        piles: list[Iterable[Any]] = [self.member_pile, self.log_pile, *self.entry_piles.values()]
        for batch in chain(*piles) if listed else ():
            for who in (record.player for record in batch if record.player in listed):
                self.banned[who] = self.banned.get(who, 0) | EVERYWHERE

    def follow_store_bans(self, listed: Collection[bytes]) -> None:
        """Apply the receiving store's bans. Any that it lacks become the board's own."""
        for who, kinds in self.banned.items():
            if kinds & EVERYWHERE and who not in listed:
                self.banned[who] = kinds & ~EVERYWHERE | HERE
        self.ban_everywhere(listed)


class Spooled:
    """Reads a spool back as the `Contents` that a store loads."""

    def __init__(self, spool: Spool, progress: Progress = quietly, label: bytes = b"") -> None:
        self.label = label
        self._counts_reading = True
        self._spool = spool
        self._scratch = spool.scratch
        self._progress = progress
        self._done, self._total = 0, spool.member_count + 2 * spool.entry_count
        # A load asks for a period's sort keys soon after its entries, so `entries`
        # collects them here.
        self._gathered: dict[str, tuple[Sorter, Sorter]] = {}
        # The rows of the name index, which `members` collects. Each is its key, a zero
        # byte and its value.
        self._indexed: Sorter | None = None

    def sorter(self) -> Sorter:
        return Sorter(self._scratch)

    def counters(self) -> tuple[int, int]:
        return self._spool.counts

    def bans(self) -> Mapping[bytes, int]:
        return self._spool.banned

    def periods(self) -> Sequence[str]:
        return sorted(self._spool.entry_piles)

    def members(self, ids: rows.IdIndex = "unindexed") -> Iterator[Sequence[MemberRecord]]:
        spool = self._spool
        batches: Iterable[list[MemberRecord]] = spool.member_pile
        if not spool.ordered:
            # A dump without a snapshot may have entries of a player who joined after
            # members were listed.
            entries = chain(*(it for name, it in spool.entry_piles.items() if not is_stage(name)))
            implied = (
                [MemberRecord(e.player, None, e.segments) for e in batch] for batch in entries
            )
            logged = ([MemberRecord(it.player) for it in batch] for batch in spool.log_pile)
            batches = self._last_of_each(chain(logged, implied, batches), MemberRecord)
        indexed = Sorter(self._scratch)
        for batch in batches:
            for member in batch if spool.locked else ():
                if (name := spool.locked.get(member.player)) is not None:
                    member.name, member.name_key, member.named_at = name or None, b"", FOREVER
            named = [member for member in batch if member.name]
            for member in named:
                member.name_key = search_keys.pack(member.name)
            keys = derived.name_keys([(it.player, it.name_key) for it in named])
            keys += [
                key for key, _ in derived.of_ids([it.player for it in batch if not it.name], ids)
            ]
            indexed.add([key + b"\0" for key in keys])
            yield self._counted(batch)
        self._indexed = indexed

    def entries(self, period: str) -> Iterator[Sequence[EntryRecord]]:
        batches: Iterable[list[EntryRecord]] = self._spool.entry_piles[period]
        if not self._spool.ordered:
            batches = self._last_of_each(batches, EntryRecord)
        banned = self._spool.banned
        overall, scoped = Sorter(self._scratch), Sorter(self._scratch)
        for batch in batches:
            ranked = [entry for entry in batch if entry.player not in banned] if banned else batch
            if batch and batch[0].stages:
                ranked = [entry for entry in ranked if not entry.is_short]
            overall.add([entry.head + entry.player for entry in ranked])
            scoped.add(
                [s + e.head + e.player for e in ranked if e.segments for s in _scopes(e.segments)]
            )
            yield self._counted(batch)
        self._gathered = dict(list(self._gathered.items())[-3:]) | {period: (overall, scoped)}

    def keys(self, period: str) -> Iterator[tuple[bytes, Sequence[bytes]]]:
        if period not in self._gathered:
            for _ in self.entries(period):
                pass
        overall, scoped = self._gathered.pop(period)
        for batch in overall.batches():
            yield segments.OVERALL, self._counted(batch)
        for batch in scoped.batches():
            for scope, keys in groupby(batch, lambda key: key[: 2 + key[1]]):
                yield scope, [key[len(scope) :] for key in keys]

    def log(self) -> Iterator[Sequence[Record]]:
        return self._last_of_each(self._spool.log_pile, Record, lambda it: it.key.hex().encode())

    def rows(self) -> Iterator[Sequence[Row]]:
        if self._indexed is None:
            for _ in self.members():
                pass
        spool, sorter, self._indexed = self._spool, cast(Sorter, self._indexed), None
        banned = [
            row for who, kinds in spool.banned.items() for row in derived.of_player(who, b"", kinds)
        ]
        others = self._last_of_each(spool.row_pile, Row, itemgetter(0))
        for batch in chain(
            [[*banned, (rows.LOADED, b"")]],
            ([it for record in some for it in rows.of_record(record)] for some in self.log()),
            ([it for row in some for it in (row, *derived.indexes_of(row))] for some in others),
        ):
            sorter.add([key + b"\0" + value for key, value in batch])
        for packed in sorter.batches():
            yield [each.partition(b"\0")[::2] for each in packed]

    def progress(self, done: int, total: int) -> None:
        self._counts_reading = False
        self._progress("Writing", done, total)

    def loaded(self) -> None:
        """Report the load as complete.

        On a store that never reads `keys`, progress would stop short.
        """
        self._progress("Writing", self._total, self._total)

    def _last_of_each(
        self,
        batches: Iterable[list[Any]],
        record: Any,
        id_of: Callable[[Any], bytes] = attrgetter("player"),
    ) -> Iterator[list[Any]]:
        """Yield the records sorted by id, keeping only the last record for each id."""
        sorter = Sorter(self._scratch)
        # No id holds a zero byte. The count runs down, so that a player's last record sorts first.
        suffixes = (b"\0" + n.to_bytes(WORD) for n in count(2**63, -1))
        for batch in batches:
            sorter.add([id_of(r) + next(suffixes) + msgpack.encode(r) for r in batch])
        decode, previous = msgpack.Decoder(record).decode, None
        for packed in sorter.batches():
            kept = []
            for each in packed:
                player, _, rest = each.partition(b"\0")
                if player != previous:
                    kept.append(decode(rest[WORD:]))
                    previous = player
            if kept:
                yield kept

    def _counted(self, batch: list[Any]) -> list[Any]:
        self._done += len(batch)
        if self._counts_reading:
            self._progress("Writing", min(self._done, self._total), self._total)
        return batch
