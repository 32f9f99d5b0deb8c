"""Works out a whole write in memory, so that a refusal comes before anything is stored."""

from collections.abc import Callable

from msgspec import UNSET, Struct
from msgspec.structs import replace

from rankboard.model import keep, segments
from rankboard.model.keep import Held, Outcome
from rankboard.model.keys import WORD
from rankboard.stores.contract import Change, Refusal, Write


class Member(Struct, frozen=True, gc=False):
    """What a board knows of a player, apart from their entries."""

    joined: bool
    banned: bool
    name: str | None
    segments: bytes


class Staged:
    """The members and entries that a write touches, before and after it."""

    def __init__(
        self,
        write: Write,
        now: int,
        stamp: int,
        read_member: Callable[[bytes], Member],
        read_entry: Callable[[str, bytes], Held | None],
    ) -> None:
        self._write = write
        self._now = now
        self._read_member = read_member
        self._read_entry = read_entry
        self.stamp = stamp
        self.old_members: dict[bytes, Member] = {}
        self.members: dict[bytes, Member] = {}
        self.old_entries: dict[tuple[str, bytes], Held | None] = {}
        self.entries: dict[tuple[str, bytes], Held] = {}
        self.outcomes = [self._stage(index, change) for index, change in enumerate(write.changes)]

    def _stage(self, index: int, change: Change) -> list[Outcome]:
        player = change.player
        member = self.members.get(player)
        if member is None:
            member = self.old_members[player] = self._read_member(player)
        if member.banned:
            raise Refusal(index, "banned")
        if self._write.edit and not member.joined:
            raise Refusal(index, "absent")
        name = member.name if change.name is None else change.name or None
        member = Member(True, False, name, segments.merge(member.segments, change.segments))
        self.members[player] = member

        outcomes = [] if change.score is None else self._score(index, change, change.score, member)
        if change.segments:
            for period in (*change.periods, *self._write.movable):
                if held := self._entry(period, player):
                    moved = segments.merge(held.segments, change.segments)
                    self.entries[period, player] = replace(held, segments=moved)
        return outcomes

    def _score(self, index: int, change: Change, score: bytes, member: Member) -> list[Outcome]:
        write, player = self._write, change.player
        if change.expected is not UNSET:
            held = self._entry(change.periods[0], player)
            if (held.head[:-WORD] if held else None) != change.expected:
                raise Refusal(index, "unexpected")
        at = change.at
        if at is None:
            at = self.stamp = max(self._now, self.stamp + 1)
        outcomes = []
        for period in change.periods:
            held = self._entry(period, player)
            if held is None and write.edit:
                continue
            try:
                outcome, kept = keep.apply(
                    write.rule,
                    held,
                    score,
                    at,
                    dated=change.at is not None,
                    metadata=change.metadata,
                    zero=write.zero,
                )
            except OverflowError:
                raise Refusal(index, "overflow") from None
            if held is None and member.segments:
                kept = replace(kept, segments=member.segments)
            self.entries[period, player] = kept
            outcomes.append(outcome)
        if not outcomes:
            raise Refusal(index, "absent")
        return outcomes

    def _entry(self, period: str, player: bytes) -> Held | None:
        where = period, player
        if where not in self.old_entries:
            self.old_entries[where] = self._read_entry(period, player)
        return self.entries.get(where) or self.old_entries[where]
