"""Amending a player: read them, change them in Python, and swap unless someone else has."""

from rankboard.model.players import Player, Time
from rankboard.model.ranks import Row
from rankboard.stores.contract import LOG_PAGE, Amended, Amendment, OutOfTime
from rankboard.stores.staging import amended
from rankboard.stores.valkey import records
from rankboard.stores.valkey.layout import BoardKeys
from rankboard.stores.valkey.link import Argument
from rankboard.stores.valkey.moderation import finish_erasure
from rankboard.stores.valkey.scripts import AMEND


async def attempt(board: BoardKeys, amendment: Amendment) -> Amended | None:
    """None if another write came between."""
    who, periods, shown = amendment.player, amendment.periods, amendment.shown
    keys = [board.players, board.banned, board.period_ids, board.all_time, board.history]
    keys += board.filed, *board.keys_of(periods)
    arguments: list[Argument] = [who, periods.index(shown) + 1 if shown else 0]
    page = () if amendment.log_after is None else (amendment.log_after, LOG_PAGE)
    kind, *found = await board.run(AMEND, "read", keys, [*arguments, *page])
    if kind == b"erasing":
        await finish_erasure(board, who)
        return None
    standing, digest, now, stamp, logged, ends, banned, joined, record, *stored = found
    found_in = zip(periods, stored, strict=True)
    entries = {p: records.unpack_entry(entry, board.head_size) for p, entry in found_in if entry}
    joined = joined or bool(ends) or (board.approximate and await _has_entry(board, who))
    log = {it.key: it for it in map(records.unpack_record, logged)}
    profile = records.unpack_player(record)
    before = Player(joined, banned, profile, entries, log, tuple(ends) or None)
    time = Time(now, int(stamp))
    after = amended(amendment, before, time)
    if after != before:
        arguments += digest, amendment.since, amendment.until, time.last_stamp
        arguments.append(records.pack_player(after.profile))
        for period in periods:
            held = after.entries.get(period)
            arguments += period, records.pack_entry(held) if held else b""
        new = [it for key, it in after.log.items() if it != log.get(key)]
        arguments.append(b"".join([*(log.keys() - after.log.keys()), *(it.key for it in new)]))
        arguments += map(records.pack_record, new)
        kind, *found = await board.run(AMEND, "swap", keys, arguments, "once")
        if kind == b"late":
            raise OutOfTime(found[0])
        if kind != b"swapped":
            return None
        (standing,) = found
    if not (shown and standing):
        return Amended(after != before, None)
    held, (position, rank) = after.entries[shown], standing
    row = Row(held.head + who, position, rank, after.profile.name, held.metadata, held.segments)
    return Amended(after != before, row)


async def _has_entry(board: BoardKeys, player: bytes) -> bool:
    """A board that counts approximately lists no members, so its entries must speak for them."""
    asked = [(b"HEXISTS", board.period(period)[0], player) for period in await board.periods()]
    return any(await board.router.read_many(asked))
