"""Working a player's entries out again from their log, by the same rules that first made them."""

from collections.abc import Collection, Iterable, Mapping
from copy import copy
from itertools import takewhile
from typing import Self

from msgspec.structs import replace

from rankboard.model.rules import keep, leagues, log, players
from rankboard.model.rules.keep import StoredEntry
from rankboard.model.rules.keys import END, WORD, pack_time, unpack_time
from rankboard.model.rules.log import Record
from rankboard.model.rules.players import Player, Refusal, Rules, Time
from rankboard.model.time.periods import Period


class Replay:
    """It takes the log a page at a time, and can tell if that has changed behind it."""

    def __init__(
        self, player: Player, periods: Collection[str], rules: Rules, judged: Record | None = None
    ) -> None:
        """`judged` takes the place of the record that has its key."""
        self._rules = rules
        self._judged = judged
        self._ends = player.log_ends or (b"", b"")
        self._overtaken = False
        # The key of the last record taken, and the record that `judged` replaced.
        self.through = b""
        self.replaced: Record | None = None
        # For each period that the log counts towards, the key from which it does.
        self.since: dict[str, bytes] = {}
        self.entries: dict[str, StoredEntry | None] = {}
        # The periods whose sums left 64 bits. That is no fault before a removal or a discard,
        # which leave the log without the start that it was added to.
        self.overflowed = frozenset[str]()
        for period in periods:
            held = player.entries.get(period)
            if start := held.start if held else log.FROM_NOTHING:
                unpacked = log.unpack_start(start, len(rules.zero) + WORD)
                self.since[period], self.entries[period] = unpacked

    def after(self, records: Iterable[Record]) -> Self:
        """A copy that has taken these too."""
        later = copy(self)
        later.entries = dict(self.entries)
        for record in records:
            later.through = record.key
            later._overtaken |= record.kind == "verdict" and record.key > self._ends[1]
            if self._judged and record.key == self._judged.key:
                later.replaced, record = record, self._judged
            for period in record.periods:
                if record.key >= self.since.get(period, END):
                    later._apply(record, period)
        return later

    def _apply(self, record: Record, period: str) -> None:
        try:
            self.entries[period] = _applied(record, self.entries[period], self._rules)
        except OverflowError:
            self.overflowed |= {period}
        if record.kind == "removal":
            self.overflowed -= {period}

    def is_spoiled(self, player: Player) -> bool:
        """Whether a verdict, a fold or an erasure has come since it began."""
        return self._overtaken or (player.log_ends or (b"",))[0] != self._ends[0]

    def is_complete(self, player: Player) -> bool:
        return self.through == (player.log_ends or (b"",))[-1]

    def reaches(self, record: Record) -> bool:
        """False if history was off for a later score, which made this one part of a start."""
        return all(record.key >= self.since.get(period, END) for period in record.periods)

    def differing(self, player: Player) -> list[str]:
        """The periods in which the player holds an entry, and it is not what the log makes."""
        held = {period: player.entries[period] for period in self.entries.keys() & player.entries}
        return [p for p in sorted(held) if not self._agrees(held[p], self.entries[p])]

    def missing(self, player: Player) -> list[str]:
        """The periods in which the log makes an entry, and the player has none."""
        made = (period for period, held in self.entries.items() if held)
        return [p for p in made if p not in player.entries and p not in self.overflowed]

    def only(self, periods: Collection[str]) -> Self:
        """A copy that leaves the other periods alone."""
        some = copy(self)
        some.entries = {period: self.entries[period] for period in periods}
        some.overflowed = frozenset()
        return some

    def _agrees(self, held: StoredEntry, replayed: StoredEntry | None) -> bool:
        # Formats 1 and 2 kept older metadata when a score left a `latest` or a `sum` unchanged.
        if replayed and self._rules.keep != "best":
            replayed = replace(replayed, metadata=held.metadata)
        return _like(held, replayed) == held


def judge(player: Player, judged: Record, time: Time) -> None:
    """Give an attempt its new state."""
    player.log[judged.key] = judged
    player.record(judged.player, time.stamp(), "verdict", judged.periods)


def rewrite(player: Player, replay: Replay, may_enter: Mapping[str, Period], rules: Rules) -> None:
    """Give the player the replay's entries. Their segments stay as they are."""
    if replay.overflowed & {*player.entries, *may_enter}:
        raise Refusal("overflow")
    for period, new in replay.entries.items():
        if held := player.entries.pop(period, None):
            new = _like(held, new)
        elif new and period in may_enter:
            new = players.entering(player, replace(new, start=log.FROM_NOTHING), may_enter[period])
        else:
            continue
        if new:
            player.entries[period] = new
            if rules.leagues:
                leagues.enter(player, period, rules.leagues)


def foldable(records: Iterable[Record], before: bytes) -> list[Record]:
    """The oldest records of a log. Those after a pending one stay, since it may yet be accepted."""
    return list(takewhile(lambda it: it.key < before and it.kind != "pending", records))


def fold(player: Player, records: list[Record], rules: Rules) -> None:
    """Move a log's oldest records into the starts of the entries that they count towards."""
    periods = {period for record in records for period in record.periods}
    replay = Replay(player, periods, rules).after(records)
    for record in records:
        del player.log[record.key]
    for period in replay.entries.keys() & player.entries:
        since = max(replay.since[period], pack_time(records[-1].received + 1))
        start = log.start_of(replay.entries[period], unpack_time(since))
        held = player.entries[period]
        player.entries[period] = replace(held, start=b"" if replay.is_complete(player) else start)


def _applied(record: Record, held: StoredEntry | None, rules: Rules) -> StoredEntry | None:
    if record.kind == "accepted":
        score, at, dated = record.score, record.time, record.at is not None
        return keep.apply(
            rules.keep, held, score, at, dated=dated, metadata=record.metadata, zero=rules.zero
        )[1]
    if record.kind == "edit" and held:
        return keep.overwritten(held, record.score, record.time, record.metadata)
    return None if record.kind == "removal" else held


def _like(held: StoredEntry, new: StoredEntry | None) -> StoredEntry | None:
    return new and replace(held, head=new.head, seen=new.seen, metadata=new.metadata)
