"""Checking a board against its entries, and mending it, in steps that others can write between."""

from rankboard.model import segments
from rankboard.stores.contract import Audit
from rankboard.stores.valkey import competing, members, transfer
from rankboard.stores.valkey.layout import BoardKeys
from rankboard.stores.valkey.scripts import AUDIT, BOARD, HISTORY, Effect

_PER_STEP = 500
_COUNTING_TRIES = 3


async def audit(board: BoardKeys, *, repair: bool = False) -> Audit:
    if repair:
        await _rebuild(board)
    entries, problems = 0, []
    for period in sorted(await board.periods()):
        ranked, faulty = await _walk(board, period, mend=False)
        entries += ranked
        for label in sorted({_label(board, scope) for scope in faulty - {segments.TEAMS}}):
            ranking = f"{period} {label}".strip()
            problems.append(f"the index of {ranking!r} does not match its entries")
        # Totals are held to the index, so that must be sound first.
        if segments.TEAMS in faulty or (
            board.settings.teams
            and not faulty
            and not await competing.are_totals_right(board, period)
        ):
            problems.append(f"the teams' totals in {period!r} do not match their members")
    if miscount := await _miscount(board):
        problems.append(f"it counts {miscount[1]} members but has {miscount[2]}")
    if await _walk_log(board, mend=False):
        problems.append("the index of its history does not match the attempts")
    if await members.count_faults(board, mend=False):
        problems.append("the index of names does not match its members")
    return Audit(entries, problems)


async def _rebuild(board: BoardKeys) -> None:
    for period in await board.periods():
        await _walk(board, period, mend=True)
        if board.settings.teams:
            await competing.recount_teams(board, period)
    # A member that is out of order can hide records from their pointers, so look again.
    if await _walk_log(board, mend=True):
        await _walk_log(board, mend=True)
    if miscount := await _miscount(board):
        await board.run(BOARD, "recount", (), (miscount[0], miscount[2]), "repeatable")
    await members.count_faults(board, mend=True)
    await board.run(BOARD, "touch", effect="repeatable")


async def _walk(board: BoardKeys, period: str, *, mend: bool) -> tuple[int, set[bytes]]:
    """How many unbanned entries the period has, and the scopes in which something is amiss."""
    ranked, faulty = 0, set[bytes]()
    keys = [board.banned, *board.period(period)]
    effect: Effect = "repeatable" if mend else "read"
    # A stray key can make a distinct score look needed, so those in `parts` get a second look.
    for part in ("entries", "order", "parts", "parts")[: 3 + mend]:
        operation = f"mend {part}" if mend else part
        async for count, faults in board.scan(AUDIT, operation, keys, effect, _PER_STEP):
            ranked += count
            faulty.update(faults)
    return ranked, faulty


async def _walk_log(board: BoardKeys, *, mend: bool) -> int:
    """How many faults it has."""
    effect: Effect = "repeatable" if mend else "read"
    steps = board.scan(HISTORY, "mend" if mend else "check", [board.history], effect, _PER_STEP)
    return sum([faults async for (faults,) in steps])


async def _miscount(board: BoardKeys) -> tuple[int, int, int] | None:
    """The version, the stored count of members and the true one, if they surely differ.

    Counting takes many steps, so it proves nothing about a board that changes meanwhile.
    """
    for _ in range(0 if board.approximate else _COUNTING_TRIES):
        version, counted, *_ = await board.counters()
        found = await _count_members(board)
        if found == counted:
            return None
        if version == (await board.counters())[0]:
            return version, counted, found
    return None


async def _count_members(board: BoardKeys) -> int:
    count: int = await board.router.call(b"HLEN", board.all_time)
    async for found in transfer.scan_hash(board, board.players, board.all_time):
        count += sum(not ranked for _, _, ranked in found)
    hidden = sorted({player async for some in transfer.scan_hidden(board) for player in some})
    for start in range(0, len(hidden), _PER_STEP):
        some = await members.members(board, hidden[start : start + _PER_STEP])
        count -= sum(player.joined for player in some)
    return count


def _label(board: BoardKeys, scope: bytes) -> str:
    try:
        return segments.label(board.settings.segments, scope) or ""
    except (IndexError, UnicodeDecodeError):
        return "(an unknown segment)"
