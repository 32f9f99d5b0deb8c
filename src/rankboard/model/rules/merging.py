"""What one player becomes when another, the *old* one, is merged into them."""

from collections.abc import Sequence

from msgspec.structs import replace

from rankboard.model.board.settings import Settings
from rankboard.model.rules import keep, leagues, log, players, segments, stages, timeline
from rankboard.model.rules.keep import StoredEntry
from rankboard.model.rules.keys import WORD, pack_time, unpack_time
from rankboard.model.rules.leagues import Seat
from rankboard.model.rules.players import Player, Profile, Refusal, Rules
from rankboard.model.time.instants import FOREVER
from rankboard.model.time.periods import Period


def take_profile(new: Player, old: Player, locked_name: str | None, rules: Rules, now: int) -> None:
    """Make `new` a member, with the old player's name and segments wherever they have none."""
    own = {scope[0] for scope in segments.split(new.profile.segments)}
    patch = b"".join([it for it in segments.split(old.profile.segments) if it[0] not in own])
    new.profile = _with_earlier_marks(new.profile, old.profile)
    # `join` refuses a banned player, but a ban must not stop their scores from moving.
    bans, new.banned = new.banned, 0
    players.join(new, None, patch, locked_name, rules, now)
    new.banned = bans
    if _claim_to_name(old) > _claim_to_name(new):
        new.profile = new.profile.named(old.profile.name or "", old.profile.named_at or now)


def _with_earlier_marks(ours: Profile, theirs: Profile) -> Profile:
    """Fill in the time before each of our segments was first set, for a score that counts late."""
    if not (earlier := timeline.unpack(theirs.segments, theirs.timeline)):
        return ours
    lines = timeline.unpack(ours.segments, ours.timeline)
    for place, line in earlier.items():
        own = lines.get(place, [])
        lines[place] = [it for it in line if not own or it[0] < own[0][0]] + own
    values, marks = timeline.pack(lines, timeline.REMEMBERED)
    return replace(ours, segments=values, timeline=marks)


def _claim_to_name(player: Player) -> tuple[bool, bool]:
    """A locked name comes first, or a merge would undo a moderator's lock."""
    return player.profile.is_locked, player.profile.is_locked or bool(player.profile.name)


def take_seats(
    new: Player,
    old: Player,
    current: str,
    tiers: Sequence[tuple[Seat, int]],
    seated: list[int],
    rules: Rules,
) -> None:
    """Give `new` the old player's seat in each period where they have none, and the higher tier.

    `tiers` has each one's newest seat, with the tier that they are in or, if it is over, go to.
    `seated` is the current period's count of seats in each tier, which this may add to.
    """
    due = max((tier for seat, tier in tiers if seat.period < current), default=0)
    for lent in leagues.unpack(old.profile.seats)[:1]:
        # A guest's seat in a low tier must not take the place of the one that awaits `new`.
        if lent.period == current and lent.tier < due:
            leagues.assign(new, due)
            leagues.seat(new, current, rules, lambda _: None, lambda: seated)
    both = (*leagues.unpack(old.profile.seats), *leagues.unpack(new.profile.seats))
    seats = sorted({it.period: it for it in both}.values(), reverse=True)[: leagues.REMEMBERED]
    if not seats:
        return
    highest = max(max(tier, seat.lowest_next) for seat, tier in tiers)
    if seats[0].period < current:
        seats[0] = seats[0]._replace(next_tier=highest)
    elif highest > seats[0].tier:
        seats[0] = seats[0].at_least(highest)
    new.profile = replace(new.profile, seats=leagues.pack(seats))


def take_cohort(new: Player, taken: Seat) -> None:
    """Move `new` to the cohort of an entry that replaces theirs, at no cost to their next tier."""

    def moved(own: Seat) -> Seat:
        seat = taken._replace(next_tier=own.next_tier)
        return seat.at_least(own.tier) if own.tier > seat.tier and not own.is_settled else seat

    seats = [
        moved(it) if it.period == taken.period else it for it in leagues.unpack(new.profile.seats)
    ]
    new.profile = replace(new.profile, seats=leagues.pack(seats))


def stay_unseated(new: Player, period: str, kept: StoredEntry, rules: Rules) -> None:
    """If a past period's entry is in no cohort, give up the seat that would put it in one."""
    if rules.leagues and not leagues.of_entry(rules.leagues, period, kept.segments):
        own = leagues.unpack(new.profile.seats)
        # The newest seat is needed for the next tier.
        seats = own[:1] + [it for it in own[1:] if it.period != period]
        new.profile = replace(new.profile, seats=leagues.pack(seats))


def place(new: Player, period: Period, like: StoredEntry | None, rules: Rules) -> None:
    """Give `new`'s entry another entry's segments, or else their own and their seat's cohort."""
    values, marks = (like.segments, like.timeline) if like else (b"", b"")
    held = replace(new.entries[period.id], segments=values, timeline=marks)
    new.entries[period.id] = held if like else players.entering(new, held, period)
    if rules.leagues:
        leagues.enter(new, period.id, rules.leagues)


def can_gain(settings: Settings) -> bool:
    """Whether a score can win more as another player's: added to theirs, or in their group."""
    return settings.keep == "sum" or bool(settings.stages) or any(it.per for it in settings.prizes)


def value_at(values: bytes, marks: bytes, place: int, end: int) -> bytes:
    """Return the value that a player had for one segment just before `end`."""
    line = timeline.before(timeline.unpack(values, marks), end).get(place)
    return line[-1][1][2:] if line else b""


def ranks_higher(one: StoredEntry, other: StoredEntry) -> bool:
    return (stages.is_short(one.stages), one.head) < (stages.is_short(other.stages), other.head)


def entry(
    ours: StoredEntry | None, theirs: StoredEntry, rules: Rules, *, has_logs: bool
) -> StoredEntry:
    """Combine two players' entries in one ranking, and keep the segments of `ours`.

    With `has_logs`, the result starts from both their starts, so that the attempts of both count.
    """
    held = _combined(ours, theirs, rules) or theirs
    start = b""
    if has_logs:
        start = _start_from(_combined(ours and _base(ours), _base(theirs), rules))
    values, marks = (ours.segments, ours.timeline) if ours else (b"", b"")
    return StoredEntry(held.head, held.seen, held.metadata, values, marks, start)


def is_reordering(held: StoredEntry, replayed: StoredEntry, rules: Rules) -> bool:
    """Whether two entries differ only as the same scores can, when they come in another order."""
    is_dead_heat = rules.keep == "latest" and _last_scored(held) == _last_scored(replayed)
    return is_dead_heat or held.head[:-WORD] == replayed.head[:-WORD]


def counting_whole_log(player: Player) -> Player:
    """Return a copy of a player whose entries' starts hold from before any record of their log."""
    entries = {
        period: held if held.stages else replace(held, start=_start_from(_base(held)))
        for period, held in player.entries.items()
    }
    return replace(player, entries=entries)


def _base(held: StoredEntry) -> StoredEntry | None:
    return log.unpack_start(held.start, len(held.head))[1] if held.start else held


def _start_from(base: StoredEntry | None) -> bytes:
    return log.start_of(base, -FOREVER) if base else log.FROM_NOTHING


def _combined(
    one: StoredEntry | None, other: StoredEntry | None, rules: Rules
) -> StoredEntry | None:
    if not (one and other):
        return one or other
    if rules.keep == "best":
        return min(one, other, key=lambda it: it.head)
    latest = max(one, other, key=_last_scored)
    if rules.keep == "latest":
        return latest
    try:
        score = keep.add(one.head, other.head, rules.zero)
    except OverflowError:
        raise Refusal("overflow") from None
    return StoredEntry(score + pack_time(_last_scored(latest)), None, latest.metadata)


def _last_scored(held: StoredEntry) -> int:
    return unpack_time(held.head[-WORD:]) if held.seen is None else held.seen
