"""Boards that are another program's plain sorted set. plain.lua makes one read like our own."""

from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from functools import cached_property
from typing import Any

from rankboard.model.errors import StoreError, Unsupported
from rankboard.model.keep import Held
from rankboard.model.keys import WORD, Codec
from rankboard.model.periods import ALL_TIME
from rankboard.model.players import Change, Player, Refusal, Rules, Time
from rankboard.model.transfer import Contents, EntryRecord, MemberRecord, Sink
from rankboard.stores.contract import (
    Amended,
    Amendment,
    Applied,
    Audit,
    BoardChanged,
    Capabilities,
    Ranking,
    Write,
)
from rankboard.stores.questions import Answer, Counters, Lookup, Question
from rankboard.stores.valkey import health, reads, writes
from rankboard.stores.valkey.board import ValkeyBoard
from rankboard.stores.valkey.layout import BATCH
from rankboard.stores.valkey.link import Argument
from rankboard.stores.valkey.scripts import (
    BOARD,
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
    "leagues": "has no periods or cohorts to hold them",
    "teams": "cannot keep totals, since other programs' writes would miss them",
    "ties": "cannot count its distinct scores, so ties cannot be dense",
    "count_members": "has no count of members to approximate",
    "score": "holds doubles, so a score is exact only to 2^53, or to 15 digits with decimals",
    "at": "keeps no times",
    "name": "keeps no names",
    "metadata": "keeps no metadata",
    "idempotency_key": "keeps no record of past writes",
    "join": "holds only players who have a score",
    "history": "keeps no attempts, and other programs' writes would leave none",
    "announce": "cannot be made final, since other programs can write to it after a close",
    "prizes": "cannot be made final, since other programs can write to it after a close",
    "ban": "cannot hide a player from other programs, or stop them writing one",
}
_WHOLE = Ranking(ALL_TIME, b"")


class PlainBoard(ValkeyBoard):
    capabilities = Capabilities(
        {name: f"this board is a plain sorted set, which {why}" for name, why in SHORTFALLS.items()}
    )

    @cached_property
    def _key(self) -> bytes:
        return (self.settings.sorted_set or "").encode()

    async def read(self, ranking: Ranking, *questions: Question) -> list[Answer]:
        reply = await self._run(PLAIN_READ, "", reads.pack(questions), "read")
        return reads.answers(self, len(questions), reply)

    async def periods(self) -> list[str]:
        await self.counters()  # to check the guard
        return [ALL_TIME]

    async def write(self, write: Write) -> list[Applied]:
        codec, most = Codec(self.settings), 10**15 - 1 if self.settings.decimals else 2**53
        arguments: list[Argument] = [write.since, write.until, most]
        for change in write.changes:
            self.capabilities.require(score=change.score and abs(codec.units(change.score)) > most)
            arguments += (change.player, change.score or b"", writes.expectation(change))
        reply = await self._run(PLAIN_WRITE, write.rules.keep, arguments, "once")
        self.capabilities.require(score=reply[0] == b"inexact")
        return writes.applied(self, write, reply)

    async def _try_amending(self, amendment: Amendment) -> Amended | None:
        who = amendment.player
        (found,) = await self.read(_WHOLE, Lookup([who]))
        before = {ALL_TIME: Held(found.rows[0].key[: 2 * WORD])} if found.rows else {}
        amendment.change(after := Player(bool(before), entries=dict(before)), Time(0, 0))
        if not after.entries:
            return Amended(bool(before) and await self.erase(who), None)
        old, new = before[ALL_TIME].head[:WORD], after.entries[ALL_TIME].head[:WORD]
        change, rules = Change(who, new, expected=old), Rules("latest", b"")
        with suppress(Refusal):
            (applied,) = await self.write(Write([change], rules, amendment.since, amendment.until))
            return Amended(old != new, applied.periods[0].row)
        return None

    async def ban(self, player: bytes, kind: int, banned: bool, first: Sequence[str]) -> int:
        raise Unsupported(self.capabilities.refused["ban"], "ban")

    async def erase(self, player: bytes) -> bool:
        return bool(await self.at_any_revision()._run(PLAIN_REMOVE, "remove", [player], "once"))

    async def dump(self, sink: Sink, period: str | None = None) -> None:
        await self.counters()  # to check the guard
        sink.counters(0, 0)
        cursor, later = None, self.at_any_revision()
        while cursor != b"0":
            cursor, found = await self.router.call(
                b"ZSCAN", self._key, cursor or 0, b"COUNT", BATCH
            )
            for start in range(0, len(found), 2 * BATCH):
                # Through the script, so that a double is rounded in one way only.
                (some,) = await later.read(_WHOLE, Lookup(found[start : start + 2 * BATCH : 2]))
                entries = [
                    EntryRecord(row.key[2 * WORD :], row.key[: 2 * WORD]) for row in some.rows
                ]
                sink.members([MemberRecord(entry.player) for entry in entries])
                sink.entries(ALL_TIME, entries)

    async def load(self, due: int | None, contents: Contents, replacing: object) -> str:
        raise Unsupported("is used in place, so it cannot be loaded", "sorted_set")

    async def audit(self, *, repair: bool = False) -> Audit:
        (found,) = await self.read(_WHOLE, Counters())
        return Audit(found.total, await health.problems_of_plain_set(self.router, self._key))

    async def _run(
        self, script: Script, operation: str, arguments: Sequence[Argument], effect: Effect
    ) -> Any:
        if self.router.slot(self._key) == self.router.slot(self.root):
            return await self.run(script, operation, [self._key], arguments, effect)
        # A script cannot see both the set and the root, so the root's part is done apart.
        version, *_ = await self.counters()
        apart = copy(self)
        apart.root, apart.guard = self._key, b"%d" % version
        reply = await apart.run(script, operation, [self._key], arguments, effect)
        if effect != "read" and (reply == 1 or (reply and reply[0] == b"applied")):
            with suppress(BoardChanged, StoreError):  # the write stands, and listeners poll
                await self.run(BOARD, "touch", effect="repeatable")
        return reply
