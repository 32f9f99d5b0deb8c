"""Exporting all that the store holds about one player, a line at a time."""

from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec import Raw
from msgspec.structs import asdict

from rankboard.boards.core import access, store_lists, store_trail, trail
from rankboard.boards.core.access import Access, Caller
from rankboard.boards.core.members import boards_of
from rankboard.boards.core.request import PlayerId, Request, Route
from rankboard.boards.core.session import Session
from rankboard.boards.core.state import State
from rankboard.boards.history import logs
from rankboard.boards.players.editing import profile_of
from rankboard.model.batching import batched
from rankboard.model.errors import BoardNotFound
from rankboard.model.rules import admission, leagues, log, segments, stages
from rankboard.model.rules.keep import StoredEntry
from rankboard.model.rules.keys import WORD, unpack_time
from rankboard.model.rules.log import Record
from rankboard.model.rules.players import HERE
from rankboard.model.shapes import to_json
from rankboard.model.stored import rows
from rankboard.model.stored.ledger import Claim
from rankboard.model.time.instants import to_datetime
from rankboard.stores.messages import Wanted, readable

_PER_STEP = 100
_Line = dict[str, Any]


@Route(
    "GET",
    "/players/{player}/export",
    Access.ADMIN_OR_SELF,
    headers={"Content-Disposition": "A file name."},
)
class ExportPlayer(Request[AsyncGenerator[bytes, None]]):
    """Download all that the store holds about a player, as JSON Lines."""

    player: PlayerId

    async def answer(self, session: Session, caller: Caller) -> AsyncGenerator[bytes, None]:
        access.require_self(caller, self.player, "export only")
        return self._chunks(session, caller)

    async def _chunks(self, session: Session, caller: Caller) -> AsyncGenerator[bytes, None]:
        """Yield a few whole lines at a time."""
        who = str(self.player).encode()

        def chunk(board: str | None, lines: list[_Line]) -> bytes:
            stated = ({k: v for k, v in line.items() if v is not None} for line in lines)
            return b"".join([to_json({"board": board, **line}) + b"\n" for line in stated])

        if not caller.prefix and (lines := await _of_store(session, who)):
            yield chunk(None, lines)
        async for board in boards_of(session, caller, who, in_trail=caller.has_key):
            with suppress(BoardNotFound):
                async for lines in _of_board(session, caller, readable(board).name, who):
                    if lines:
                        yield chunk(board.name, lines)
                    await session.pause()
        if not caller.prefix:
            async for lines in _actions(caller, partial(store_trail.newest, session, who)):
                yield chunk(None, lines)


async def _of_store(session: Session, who: bytes) -> list[_Line]:
    (is_banned,) = await store_lists.banned(session, [who])
    name = await store_lists.locked_name(session, who)
    lines: list[_Line] = [{"type": "ban"}] * is_banned
    return lines if name is None else [*lines, {"type": "locked_name", "name": name}]


async def _of_board(
    session: Session, caller: Caller, board: str, who: bytes
) -> AsyncIterator[list[_Line]]:
    run = partial(session.run, board, None)
    member, periods = await run(_member, caller, who)
    yield member
    async for found in session.row_pages(board, rows.under(rows.attempts_of(who), _PER_STEP)):
        yield await run(_used, found)
    async for found in session.row_pages(board, rows.under(rows.claims_of(who), _PER_STEP)):
        yield await run(_claims, caller, who, found)
    for some in batched(periods, _PER_STEP):
        yield await run(_entries, caller, who, some)
    after = b""
    while records := await run(logs.of_player, who, after, _PER_STEP):
        yield await run(_records, caller, records)
        after = records[-1].key
    if (await session.load(board)).keeps_trail:
        async for lines in _actions(caller, partial(run, trail.newest, who)):
            yield lines


async def _actions(
    caller: Caller, read: Callable[[int, bytes], Awaitable[tuple[list[rows.Row], bytes]]]
) -> AsyncIterator[list[_Line]]:
    """Yield the player's part of an audit trail, which their own token does not get."""
    before = b""
    while caller.has_key:
        found, before = await read(_PER_STEP, before)
        if found:
            yield [{"type": "action", **asdict(trail.shown(row))} for row in found]
        if not before:
            return


async def _member(state: State, caller: Caller, who: bytes) -> tuple[list[_Line], list[str]]:
    found = await state.board.fetch(Wanted({who: ()}, lists_periods=True))
    player, lines = found.players[who], list[_Line]()
    if player.joined:
        lines.append({"type": "member", **profile_of(state, player)})
    if player.banned & HERE:
        lines.append({"type": "ban"})
    # A seat shows whether a score was held, and how its player finished in the period before.
    if (rules := state.settings.leagues) and not access.is_masked(caller, state):
        for seat in leagues.unpack(player.profile.seats):
            period, tier = seat.period or None, rules.tiers[seat.tier]
            cohort = seat.scope(rules)[2:].decode() if period else None
            lines.append({"type": "seat", "period": period, "tier": tier, "cohort": cohort})
    return lines, sorted(await state.periods_held(who, found.periods[who]), key=stages.split)


async def _used(state: State, found: list[rows.Row]) -> list[_Line]:
    lines = []
    for key, value in found:
        stage = state.stage_name(stages.id_of("", int(key.rpartition(rows.SEPARATOR)[2])))
        for period, count in admission.unpack(value).items():
            where = {"period": period, "stage": stage}
            lines.append({"type": "attempts_used", **where, **count._asdict()})
    return lines


async def _claims(state: State, caller: Caller, who: bytes, found: list[rows.Row]) -> list[_Line]:
    if access.is_masked(caller, state):
        return []
    periods = [key.rpartition(rows.SEPARATOR)[2].decode() for key, _ in found]
    stored = await state.values([rows.claim_key(period, who) for period in periods])
    claims = zip(periods, map(Claim.of, stored), strict=True)
    return [
        {"type": "claim", "period": it, "prize": claim.prize} for it, claim in claims if claim.prize
    ]


async def _entries(state: State, caller: Caller, who: bytes, periods: list[str]) -> list[_Line]:
    def line(stored_id: str, held: StoredEntry) -> _Line:
        # A board that is a plain sorted set stores no times, so its keys have zeros there.
        time = held.head[-WORD:]
        return {
            "type": "entry",
            "period": stages.split(stored_id)[0],
            "stage": state.stage_name(stored_id),
            "score": state.codec.decode(held.head),
            "at": to_datetime(unpack_time(time)) if any(time) else None,
            "metadata": Raw(held.metadata) if held.metadata else None,
            "segments": segments.unpack(state.settings.segments, held.segments) or None,
        }

    held = await state.entries_of(who, periods)
    shown = (it for it in periods if it in held and not stages.is_short(held[it].stages))
    return [] if access.is_masked(caller, state) else [line(it, held[it]) for it in shown]


async def _records(state: State, caller: Caller, records: list[Record]) -> list[_Line]:
    def line(it: Record) -> _Line:
        is_attempt = it.kind not in ("edit", "removal")
        names = {state.stage_name(period) for period in it.periods}
        return {
            "type": "attempt" if is_attempt else it.kind,
            "id": log.attempt_id(state.record.name, it.key) if is_attempt else None,
            "periods": it.whole_periods,
            "stage": names.pop() if len(names) == 1 else None,
            "score": state.codec.decode(it.score) if it.score else None,
            "at": to_datetime(it.time),
            "state": it.kind if is_attempt else None,
            "metadata": Raw(it.metadata) if it.metadata else None,
            "reason": it.reason,
        }

    if access.is_masked(caller, state):
        return []
    return [line(it) for it in records if it.kind != "verdict"]
