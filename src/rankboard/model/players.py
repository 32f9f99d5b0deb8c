"""All that a board holds on one player, and what a write does to it.

A name or a segment's value holds from its submission's time. It never changes a period that had
ended by then, and never replaces one that was set later. The Valkey store repeats `submit` in Lua.
"""

from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from rankboard.model import keep, segments, timeline
from rankboard.model.keep import Held, Outcome
from rankboard.model.keys import WORD, pack_time
from rankboard.model.periods import Period
from rankboard.model.settings import Keep


class Profile(Struct, frozen=True, gc=False):
    """A member's name and segments, and when they were set."""

    name: str | None = None
    segments: bytes = b""
    named_at: int | None = None
    timeline: bytes = b""


NO_PROFILE = Profile()


class Player(Struct):
    """A player on one board, with their entries in the periods that a write concerns."""

    joined: bool = False
    banned: bool = False
    profile: Profile = NO_PROFILE
    entries: dict[str, Held] = {}

    def copy(self) -> "Player":
        return Player(self.joined, self.banned, self.profile, dict(self.entries))


class Change(Struct, frozen=True, gc=False):
    """One player's part of a write. Without a score it sets only their profile."""

    player: bytes
    score: bytes | None = None
    # The periods that the score goes to. The first is the one that `expected` is held against.
    periods: Sequence[Period] = ()
    # None asks for the store's stamp.
    at: int | None = None
    # None leaves the name, and "" clears it.
    name: str | None = None
    metadata: bytes | None = None
    # A patch, as `model.segments` packs it.
    segments: bytes = b""
    # The packed score that the player must hold, or None if they must be unranked.
    expected: bytes | UnsetType | None = UNSET


class Rules(Struct, frozen=True):
    """What a write needs to know of its board."""

    keep: Keep
    # The packed score of nothing, for sums.
    zero: bytes
    # The periods whose entries can follow a player into another segment, besides a change's own.
    movable: Sequence[Period] = ()


class Time(Struct):
    """The store's clock as a write found it, and the last stamp that the board gave out."""

    now: int
    last_stamp: int

    def stamp(self) -> int:
        """The time of an undated score. Each is later than the last, so ties go by arrival."""
        self.last_stamp = max(self.now, self.last_stamp + 1)
        return self.last_stamp


class Refusal(Exception):
    """The change at `index` cannot be applied, so none was."""

    def __init__(
        self, reason: Literal["banned", "unexpected", "overflow", "absent"], index: int = 0
    ) -> None:
        self.reason = reason
        self.index = index


def submit(player: Player, change: Change, rules: Rules, time: Time) -> list[Outcome]:
    """Apply a score or a join, and give each period's outcome. A refusal changes nothing."""
    if player.banned:
        raise Refusal("banned")
    kept = [] if change.score is None else _kept(player, change, change.score, rules, time)
    player.joined = True
    for period, (outcome, held) in zip(change.periods, kept, strict=True):
        if outcome == "added" and (player.profile.timeline or player.profile.segments):
            lines = timeline.unpack(player.profile.segments, player.profile.timeline)
            held = _placed(held, timeline.before(lines, period.end))
        player.entries[period.id] = held
    outcomes = [outcome for outcome, _ in kept]
    if outcomes[:1] == ["stale"]:
        fresh = (p for p, each in zip(change.periods, outcomes, strict=True) if each != "stale")
        _move(player, change, fresh, time.now)
    elif change.name is not None or change.segments:
        _set_profile(player, change, rules, time.now)
    return outcomes


def edit(player: Player, change: Change, rules: Rules, time: Time) -> None:
    """Set a member's profile as of now, and overwrite the entries that they hold in its periods."""
    if player.banned:
        raise Refusal("banned")
    holding = [period for period in change.periods if period.id in player.entries]
    if not player.joined or (change.score and not holding):
        raise Refusal("absent")
    _set_profile(player, change, rules, time.now)
    head = None
    for period in holding:
        held = player.entries[period.id]
        if change.score and held.head[:-WORD] != change.score:
            # A finished period's entries are all dated inside it.
            finished = period.end <= time.now
            head = head or change.score + pack_time(period.end - 1 if finished else time.stamp())
            player.entries[period.id] = replace(held, head=head, seen=None)


def remove(player: Player, time: Time) -> None:
    player.entries.clear()


def _kept(
    player: Player, change: Change, score: bytes, rules: Rules, time: Time
) -> list[tuple[Outcome, Held]]:
    if change.expected is not UNSET:
        held = player.entries.get(change.periods[0].id)
        if (held.head[:-WORD] if held else None) != change.expected:
            raise Refusal("unexpected")
    at = time.stamp() if change.at is None else change.at
    try:
        return [
            keep.apply(
                rules.keep,
                player.entries.get(period.id),
                score,
                at,
                dated=change.at is not None,
                metadata=change.metadata,
                zero=rules.zero,
            )
            for period in change.periods
        ]
    except OverflowError:
        raise Refusal("overflow") from None


def _set_profile(player: Player, change: Change, rules: Rules, now: int) -> None:
    profile, dated = player.profile, change.at is not None
    at = now if change.at is None else change.at
    outdated = dated and profile.named_at is not None and at < profile.named_at
    if change.name is not None and not outdated:
        profile = replace(profile, name=change.name or None, named_at=at)
    if change.segments:
        lines = timeline.unpack(profile.segments, profile.timeline)
        timeline.record(lines, segments.split(change.segments), at, dated=dated)
        values, marks = timeline.pack(lines, timeline.REMEMBERED)
        profile = replace(profile, segments=values, timeline=marks)
        _move(player, change, (*change.periods, *(p for p in rules.movable if at < p.end)), now)
    player.profile = profile


def _move(player: Player, change: Change, periods: Iterable[Period], now: int) -> None:
    if not change.segments:
        return
    scopes, at = segments.split(change.segments), now if change.at is None else change.at
    for period in player.entries.keys() & {period.id for period in periods}:
        held = player.entries[period]
        lines = timeline.unpack(held.segments, held.timeline)
        timeline.record(lines, scopes, at, dated=change.at is not None)
        player.entries[period] = _placed(held, lines)


def _placed(held: Held, lines: timeline.Lines) -> Held:
    values, marks = timeline.pack(lines, 1)
    return replace(held, segments=values, timeline=marks)
