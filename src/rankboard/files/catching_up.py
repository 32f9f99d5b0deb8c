"""A store without snapshots may dump an entry, and later an attempt or a verdict that changed it.

So the entries of whoever was active during a dump are worked out again from the log that it gave.
"""

from itertools import chain

from msgspec.structs import astuple

from rankboard.files.spool import Spool
from rankboard.model import replay
from rankboard.model.keep import Held
from rankboard.model.players import Player, Profile
from rankboard.model.rulebook import Rulebook
from rankboard.model.schedule import AHEAD
from rankboard.model.transfer import EntryRecord


def catch_up(spool: Spool, book: Rulebook) -> None:
    """`book` is as of the dump's start, by a clock that may be ahead of the store's."""
    since = book.schedule.now - AHEAD
    changed: dict[str, dict[bytes, EntryRecord | None]] = {}
    for who, player in _active(spool, since).items():
        records, before = [player.log[key] for key in sorted(player.log)], dict(player.entries)
        periods = map(book.schedule.parse, {period for it in records for period in it.periods})
        kept = {period.id: period for period in periods if book.schedule.kept(period)}
        replay.rewrite(player, replay.Replay(player, kept, book.rules).after(records), kept)
        for period in kept:
            if (held := player.entries.get(period)) != before.get(period):
                record = EntryRecord(who, *astuple(held)) if held else None
                changed.setdefault(period, {})[who] = record
    for period, entries in changed.items():
        for batch in spool.entry_piles.pop(period, ()):
            spool.entry_count -= len(batch)
            spool.entries(period, [it for it in batch if it.player not in entries])
        spool.entries(period, list(filter(None, entries.values())))


def _active(spool: Spool, since: int) -> dict[bytes, Player]:
    records = chain.from_iterable(spool.log_pile)
    players = {it.player: Player() for it in records if it.received >= since}
    if not players:
        return {}
    for record in chain.from_iterable(spool.log_pile):
        if record.player in players:
            players[record.player].log[record.key] = record
    for member in chain.from_iterable(spool.member_pile):
        if member.player in players:
            players[member.player].profile = Profile(*astuple(member)[1:])
    for period, pile in spool.entry_piles.items():
        for entry in chain.from_iterable(pile):
            if entry.player in players:
                players[entry.player].entries[period] = Held(*astuple(entry)[1:])
    return players
