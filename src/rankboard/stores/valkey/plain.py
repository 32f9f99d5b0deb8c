"""Boards that are another program's plain sorted set. plain.lua makes one read like our own."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from redis.crc import key_slot

from rankboard.model.errors import InvalidInput, StoreError, Unsupported, quoted
from rankboard.model.keep import Held
from rankboard.model.keys import NO_TIME, WORD, Codec
from rankboard.model.periods import ALL_TIME
from rankboard.model.players import Change, Player, Rules, Time
from rankboard.model.settings import Settings
from rankboard.stores.contract import Amended, Amendment, BoardChanged, Write
from rankboard.stores.transfer import EntryRecord, MemberRecord, Sink
from rankboard.stores.valkey import writes
from rankboard.stores.valkey.layout import Argument, Board
from rankboard.stores.valkey.scripts import (
    BOARD,
    INSPECT,
    PLAIN_READ,
    PLAIN_REMOVE,
    PLAIN_WRITE,
    Effect,
    Script,
)

# All that a plain sorted set cannot honour, by the name that it is refused under.
SHORTFALLS = {
    "periods": "is one all-time ranking",
    "columns": "holds one number for each player",
    "segments": "is not divided into segments",
    "ties": "cannot count its distinct scores, so ties cannot be dense",
    "count_members": "has no count of members to approximate",
    "score": "holds doubles, so a score is exact only to 2^53, or to 15 digits with decimals",
    "at": "keeps no times",
    "name": "keeps no names",
    "metadata": "keeps no metadata",
    "idempotency_key": "keeps no record of past writes",
    "join": "holds only players who have a score",
    "ban": "cannot hide a player from other programs, or stop them writing one",
}
_BATCH = 1_000


def refusal(name: str) -> Unsupported:
    return Unsupported(f"this board is a plain sorted set, which {SHORTFALLS[name]}", name)


async def require_suitable(board: Board) -> None:
    settings, key = board.settings, _key(board)
    _refuse_any(
        periods=settings.periods != (ALL_TIME,),
        columns=settings.columns,
        segments=settings.segments,
        ties=settings.ties == "dense",
        count_members=board.approximate,
    )
    if key.startswith(board.router.target.prefix + b"{"):
        raise InvalidInput("must not be one of rankboard's own keys", "sorted_set")
    kind = (await board.router.call(key, (b"TYPE", key))).decode()
    if kind not in ("zset", "none"):
        found = f"{quoted(settings.sorted_set)} holds a {kind}"
        raise InvalidInput(f"must be the key of a sorted set, but {found}", "sorted_set")


async def read(board: Board, operation: str, arguments: Sequence[Argument]) -> Any:
    reply, counters = await _run(board, PLAIN_READ, operation, arguments, "read")
    if operation == "overview":
        # Other programs write too, so only the version means anything.
        reply[0] = (counters or reply[0])[0], None, None
    return reply


async def write(board: Board, write: Write) -> list[Any]:
    codec, most = Codec(board.settings), _most_units(board.settings)
    arguments: list[Argument] = [write.since, write.until, most]
    for change in write.changes:
        _refuse_any(
            idempotency_key=write.ticket,
            at=change.at is not None,
            name=change.name is not None,
            metadata=change.metadata,
            join=change.score is None,
            score=change.score and abs(codec.units(change.score)) > most,
        )
        arguments += (change.player, change.score or b"", writes.expectation(change))
    reply: list[Any] = (await _run(board, PLAIN_WRITE, write.rules.keep, arguments, "once"))[0]
    if reply[0] == b"inexact":
        raise refusal("score")
    return reply


async def attempt_amendment(board: Board, amendment: Amendment) -> Amended | None:
    """None if another write came between."""
    who = amendment.player
    _, found = await read(board, "lookup", [who])
    before = Player(bool(found), entries={ALL_TIME: Held(found[2][0][: 2 * WORD])} if found else {})
    amendment.change(after := before.copy(), Time(0, 0))
    _refuse_any(name=after.profile.named_at is not None)
    if ALL_TIME not in after.entries:
        return Amended(bool(found) and await remove(board, who), None)
    old, new = (player.entries[ALL_TIME].head[:WORD] for player in (before, after))
    change = Change(who, new, expected=old)
    overwrite = Write([change], Rules("latest", b""), amendment.since, amendment.until)
    reply = await write(board, overwrite)
    if reply[0] == b"unexpected":
        return None
    applied = writes.result(board, overwrite, reply)
    assert isinstance(applied, list)  # only a ticket brings a receipt
    return Amended(old != new, applied[0].periods[0].row)


async def remove(board: Board, player: bytes) -> bool:
    return bool((await _run(board, PLAIN_REMOVE, "remove", [player], "once"))[0])


async def size(board: Board) -> int:
    total: int = (await read(board, "lookup", ()))[0]
    return total


async def dump(board: Board, sink: Sink) -> None:
    await size(board)  # to check the guard
    sink.counters(0, 0)
    key, cursor = _key(board), b"0"
    while True:
        cursor, found = await board.router.call(key, (b"ZSCAN", key, cursor, b"COUNT", _BATCH))
        players = found[::2]
        for start in range(0, len(players), _BATCH):
            # Through the script, so that a double is rounded in one way only.
            _, *rows = await read(board.at_any_revision(), "lookup", players[start:][:_BATCH])
            keys = [row[2][0] for row in rows if row]
            entries = [EntryRecord(k[16:], k[:8] + NO_TIME) for k in keys]
            sink.members([MemberRecord(entry.player) for entry in entries])
            sink.entries(ALL_TIME, entries)
        if cursor == b"0":
            return


async def _run(
    board: Board, script: Script, operation: str, arguments: Sequence[Argument], effect: Effect
) -> tuple[Any, list[bytes] | None]:
    """The script's reply; and the head's counters, if they had to be read apart from it."""
    key = _key(board)
    if not board.router.clustered or key_slot(key) == key_slot(board.head):
        return await board.run(script, operation, [key], arguments, effect), None
    counters = await board.run(INSPECT, "counters")
    opening = b"", board.shape, operation, board.now()
    reply = await board.router.evaluate(script, (key, key), (*opening, *arguments), effect)
    if effect != "read" and (reply == 1 or (reply and reply[0] == b"applied")):
        with suppress(BoardChanged, StoreError):  # the write stands, and listeners poll
            await board.run(BOARD, "touch", effect="repeatable")
    return reply, counters


def _key(board: Board) -> bytes:
    return (board.settings.sorted_set or "").encode()


def _most_units(settings: Settings) -> int:
    return 10**15 - 1 if settings.decimals else 2**53


def _refuse_any(**asked: object) -> None:
    for name, is_asked in asked.items():
        if is_asked:
            raise refusal(name)
