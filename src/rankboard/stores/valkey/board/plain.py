"""Boards backed by another program's plain sorted set, which plain.lua adapts for reading."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from copy import copy
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from rankboard.model.errors import StoreError, Unsupported
from rankboard.model.rules.keep import StoredEntry
from rankboard.model.rules.keys import WORD, Codec
from rankboard.model.rules.players import Player
from rankboard.model.stored.transfer import Contents, EntryRecord, MemberRecord, Sink
from rankboard.model.time.periods import ALL_TIME
from rankboard.stores.messages import (
    Applied,
    Audit,
    BoardChanged,
    Capabilities,
    Changes,
    Commit,
    Fetched,
    Job,
    OutOfTime,
    Ranking,
    Wanted,
    Write,
)
from rankboard.stores.questions import Answer, Counters, Lookup, Question
from rankboard.stores.valkey.board import commits, reads, writes
from rankboard.stores.valkey.board.stored import ValkeyBoard
from rankboard.stores.valkey.layout import BATCH
from rankboard.stores.valkey.scripts import (
    BOARD,
    PLAIN_READ,
    PLAIN_REMOVE,
    PLAIN_WRITE,
    Effect,
    Script,
)
from rankboard.stores.valkey.transport import health
from rankboard.stores.valkey.transport.link import Argument

# The reason why a plain sorted set lacks each feature, by the name that the refusal gives.
SHORTFALLS = {
    "periods": "is one all-time ranking",
    "columns": "holds one number for each player",
    "segments": "is not divided into segments",
    "leagues": "has no periods or cohorts to hold them",
    "stages": "is one ranking",
    "teams": "cannot keep totals, since other programs' writes would miss them",
    "ties": "cannot count its distinct scores, so ties cannot be dense",
    "count_members": "has no count of members to approximate",
    "score": "holds doubles, so a score is exact only to 2^53, or to 15 digits with decimals",
    "at": "keeps no times",
    "name": "keeps no names",
    "metadata": "keeps no metadata",
    "idempotency_key": "keeps no record of past writes",
    "join": "holds only players who have a score",
    "members": "holds only players who have a score",
    "members_only": "holds only players who have a score",
    "max_members": "cannot stop other programs adding players",
    "max_attempts": "keeps no record of past writes",
    "merge": "cannot move a score in one step with other programs' writes",
    "actions": "keeps no audit trail, and other programs' writes would leave none",
    "history": "keeps no attempts, and other programs' writes would leave none",
    "announce": "cannot be made final, since other programs can write to it after a close",
    "prizes": "cannot be made final, since other programs can write to it after a close",
    "ban": "cannot hide a player from other programs, or stop them writing one",
}
_REFUSED = {it: f"this board is a plain sorted set, which {why}" for it, why in SHORTFALLS.items()}
_WHOLE = Ranking(ALL_TIME, b"")


class PlainBoard(ValkeyBoard):
    @cached_property
    def capabilities(self) -> Capabilities:
        return Capabilities(_REFUSED, most_units=10**15 - 1 if self.settings.decimals else 2**53)

    @cached_property
    def _key(self) -> bytes:
        return (self.settings.sorted_set or "").encode()

    async def read(self, ranking: Ranking, *questions: Question) -> list[Answer]:
        reply = await self._run(PLAIN_READ, "", reads.pack(questions), "read")
        return reads.answers(self, len(questions), reply)

    async def periods(self, *, of_stages: bool = False) -> list[str]:
        await self.counters()  # to check the guard
        return [ALL_TIME]

    async def submit(self, write: Write) -> list[Applied]:
        scores = [(it.player, it.packed, writes.expectation(it)) for it in write.scores]
        return writes.applied(self, write, await self._write(write.rules.keep, write, scores))

    async def fetch(self, wanted: Wanted) -> Fetched:
        return await self._with_players(wanted, await super().fetch(replace(wanted, players={})))

    async def _begin(self, wanted: Wanted) -> commits.Begun:
        begun = await super()._begin(replace(wanted, players={}))
        return begun._replace(found=await self._with_players(wanted, begun.found))

    async def _store(self, commit: Commit, begun: commits.Begun, changes: Changes) -> bool:
        if not changes.players:
            return await super()._store(commit, begun, changes)
        if changes.rows:  # on a Cluster, the set and the rows may be on different nodes
            raise Unsupported("cannot change in the same step as the board's rows", "sorted_set")
        scores = [
            (who, _score_of(after), b"=" + _score_of(begun.found.players[who]))
            for who, after in changes.players.items()
            if ALL_TIME in commit.wanted.players[who]
        ]
        reply = await self._write("commit", commit, scores)
        if reply[0] == b"late":
            raise OutOfTime(reply[1])
        return bool(reply[0] == b"applied")

    async def dump(self, sink: Sink, periods: Collection[str] | None = None) -> None:
        await self.counters()  # to check the guard
        sink.counters(0, 0)
        cursor, later = None, self.at_any_revision()
        while cursor != b"0":
            cursor, found = await self.router.call(
                b"ZSCAN", self._key, cursor or 0, b"COUNT", BATCH
            )
            for start in range(0, len(found), 2 * BATCH):
                # Read the scores again through the script, so that they are rounded as in any read.
                (some,) = await later.read(_WHOLE, Lookup(found[start : start + 2 * BATCH : 2]))
                entries = [
                    EntryRecord(row.key[2 * WORD :], row.key[: 2 * WORD]) for row in some.rows
                ]
                sink.members([MemberRecord(entry.player) for entry in entries])
                sink.entries(ALL_TIME, entries)

    async def load(self, job: Job | None, contents: Contents, replacing: object) -> str:
        raise Unsupported("is used in place, so it cannot be loaded", "sorted_set")

    async def audit(self, *, repair: bool = False) -> Audit:
        (found,) = await self.read(_WHOLE, Counters())
        return Audit(found.total, await health.problems_of_plain_set(self.router, self._key))

    async def _with_players(self, wanted: Wanted, found: Fetched) -> Fetched:
        """Add the players to a fetch, from the sorted set. The board's own keys hold only rows."""
        ranked = (
            (await self.read(_WHOLE, Lookup([*wanted.players])))[0].rows if wanted.players else ()
        )
        held = {row.key[2 * WORD :]: {ALL_TIME: StoredEntry(row.key[: 2 * WORD])} for row in ranked}
        players = {
            who: Player(who in held, entries=held.get(who, {}) if ALL_TIME in periods else {})
            for who, periods in wanted.players.items()
        }
        listed = {who: list(held.get(who, ())) for who in players if wanted.lists_periods}
        return replace(found, players=players, periods=listed)

    async def _write(
        self, operation: str, planned: Write | Commit, scores: Sequence[tuple[bytes, bytes, bytes]]
    ) -> Any:
        """Write `scores`, each of which is a player, their new score, and their expected score."""
        codec, most = Codec(self.settings), self.capabilities.most_units
        arguments: list[Argument] = [planned.since, planned.until, most]
        for player, score, expected in scores:
            self.capabilities.require(score=score and abs(codec.units(score)) > most)
            arguments += player, score, expected
        script = PLAIN_WRITE if any(score for _, score, _ in scores) else PLAIN_REMOVE
        reply = await self._run(script, operation, arguments, "once")
        self.capabilities.require(score=reply[0] == b"inexact")
        return reply

    async def _run(
        self, script: Script, operation: str, arguments: Sequence[Argument], effect: Effect
    ) -> Any:
        if self.router.slot(self._key) == self.router.slot(self.root):
            return await self.run(script, operation, [self._key], arguments, effect)
        # The set and the root are in different slots, so check and update the root in separate
        # calls.
        version, *_ = await self.counters()
        apart = copy(self)
        apart.root, apart.guard = self._key, b"%d" % version
        reply = await apart.run(script, operation, [self._key], arguments, effect)
        if effect != "read" and reply[0] == b"applied":
            with suppress(BoardChanged, StoreError):  # the write is done, and listeners poll
                await self.run(BOARD, "touch", effect="repeatable")
        return reply


def _score_of(player: Player) -> bytes:
    """Return the player's packed score, or empty bytes if they have none."""
    return player.entries[ALL_TIME].head[:WORD] if player.entries else b""
