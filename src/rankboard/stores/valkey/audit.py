"""Checking a board against its entries, and mending it, in steps that others can write between."""

from rankboard.model import segments
from rankboard.stores.contract import Audit
from rankboard.stores.valkey import transfer
from rankboard.stores.valkey.layout import BoardKeys
from rankboard.stores.valkey.scripts import AUDIT, BOARD, INSPECT, MEND, Effect

_PER_STEP = 500
_COUNTING_TRIES = 3


async def audit(board: BoardKeys) -> Audit:
    entries, problems = 0, []
    for period in sorted(await board.stored_periods()):
        ranked, faulty = await _walk(board, period, mend=False)
        entries += ranked
        for label in sorted({_label(board, scope) for scope in faulty}):
            ranking = f"{period} {label}".strip()
            problems.append(f"the index of {ranking!r} does not match its entries")
    if miscount := await _miscount(board):
        problems.append(f"it counts {miscount[1]} members but has {miscount[2]}")
    return Audit(entries, problems)


async def rebuild(board: BoardKeys) -> None:
    for period in await board.stored_periods():
        await _walk(board, period, mend=True)
    if miscount := await _miscount(board):
        await board.run(BOARD, "recount", (), (miscount[0], miscount[2]), "repeatable")
    await board.run(BOARD, "touch", effect="repeatable")


async def _walk(board: BoardKeys, period: str, *, mend: bool) -> tuple[int, set[bytes]]:
    """How many unbanned entries the period has, and the scopes in which something is amiss."""
    ranked, faulty = 0, set[bytes]()
    keys = [board.bans, *board.period(period)]
    script = MEND if mend else AUDIT
    effect: Effect = "repeatable" if mend else "read"
    # A stray key can make a distinct score look needed, so those in `parts` get a second look.
    for part in ("entries", "order", "parts", "parts")[: 3 + mend]:
        cursor = None
        while cursor != b"0":
            arguments = cursor or b"0", _PER_STEP, int(mend)
            cursor, count, faults = await board.run(script, part, keys, arguments, effect)
            ranked += count
            faulty.update(faults)
    return ranked, faulty


async def _miscount(board: BoardKeys) -> tuple[bytes, int, int] | None:
    """The version, the stored count of members and the true one, if they surely differ.

    Counting takes many steps, so it proves nothing about a board that changes meanwhile.
    """
    for _ in range(0 if board.approximate else _COUNTING_TRIES):
        version, counted, *_ = await board.run(INSPECT, "counters")
        members = await _count_members(board)
        if members == int(counted):
            return None
        if version == (await board.run(INSPECT, "counters"))[0]:
            return version, int(counted), members
    return None


async def _count_members(board: BoardKeys) -> int:
    router, banned = board.router, list[bytes]()
    members: int = await router.call(board.all_time, (b"HLEN", board.all_time))

    def take(found: transfer.Scanned) -> None:
        nonlocal members
        members += sum(not ranked for _, _, ranked in found)

    await transfer.scan(board, board.players, board.all_time, take)
    await transfer.each_ban(board, banned.extend)
    asked = [(b"HEXISTS", key, who) for who in banned for key in (board.players, board.all_time)]
    found = await router.read_many(asked)
    return members - sum(map(max, found[::2], found[1::2]))


def _label(board: BoardKeys, scope: bytes) -> str:
    try:
        return segments.label(board.settings.segments, scope) or ""
    except (IndexError, UnicodeDecodeError):
        return "(an unknown segment)"
