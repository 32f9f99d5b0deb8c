"""Importing rows into a board that is in use, as ordinary batches of scores, each applied once.

Swapping in a rebuilt board would lose whatever a server accepts meanwhile. So each batch carries an
idempotency key instead, and a rerun after an interruption skips the batches that were applied. The
keys are derived from a stored row, which lasts for as long as the import is unfinished.
"""

import hashlib
import secrets
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import Literal

from msgspec import Struct, msgpack
from msgspec.structs import replace

from rankboard.boards.admin import upgrading
from rankboard.boards.admin.catalog import new_board
from rankboard.boards.core import jobs, trail
from rankboard.boards.core.access import Caller
from rankboard.boards.core.commit import Draft, commit, delete_rows
from rankboard.boards.core.refusals import explain
from rankboard.boards.core.request import BoardRequest, Request
from rankboard.boards.core.session import Session
from rankboard.boards.core.state import State
from rankboard.boards.scores import receipts
from rankboard.boards.scores.writing import (
    admit,
    league_period,
    most_items,
    plan,
    send,
    under_store_lists,
)
from rankboard.model import limits
from rankboard.model.board.settings import Settings
from rankboard.model.errors import Conflict, RankboardError
from rankboard.model.rules import stages
from rankboard.model.rules.players import Refusal, Score
from rankboard.model.stored import rows
from rankboard.model.time.instants import SECOND, to_text
from rankboard.stores.messages import (
    BoardRecord,
    Capabilities,
    Fetched,
    Job,
    Wanted,
    Watch,
)

IMPORT = "import"
_ANY_ROWS = "any"
COUNTS_TWICE = (
    "what the unfinished import added stays, so any of those rows in this file count twice"
)
Relation = Literal["new", "resumes", "repeats", "abandons"]

_DAY = limits.IDEMPOTENCY_SECONDS * SECOND
# How long an import can be resumed. This is a little less than an idempotency key lasts, so that no
# key expires during the rerun's first steps.
_RESUMABLE = _DAY - 3600 * SECOND


class _Begun(Struct):
    """The stored row that records an unfinished import."""

    at: int
    # The first bytes of the imported rows' fingerprint, in hex.
    rows: str
    # A random value from which each of the import's idempotency keys is derived.
    seed: str
    # The number of rows in a batch, stored so that a rerun makes the same batches even if the board
    # has gained rankings. It is 0 for an import begun in format 1.
    most: int = 0


def signed(record: BoardRecord, fingerprint: bytes) -> BoardRecord:
    """Return a new board's record, with its incarnation marked by the rows that it is made from.

    The incarnation starts with part of the rows' fingerprint, and the rest stays random.
    """
    return replace(record, incarnation=fingerprint[:4].hex() + record.incarnation[8:])


async def forget_step(state: State, job: Job) -> list[Job]:
    """Delete the row of an abandoned import, since upkeep cannot finish the import itself.

    A sum board never gets this job: its row stays, to warn the next import.
    """
    await delete_rows(state, [(rows.IMPORTS + jobs.argument_of(job).encode(), b"")])
    return []


class CheckSupport(BoardRequest[Capabilities]):
    """Raise unless the store can hold a board with these settings."""

    settings: Settings

    async def answer(self, session: Session, caller: Caller) -> Capabilities:
        new = new_board(session, self.board, self.settings)
        await session.store.vet(new.record)
        return new.board.capabilities


class ReadPlayers(BoardRequest[Fetched]):
    """Read players with their entries in some periods, and what those totals depend on."""

    players: Mapping[bytes, Collection[str]]

    async def on(self, state: State, caller: Caller) -> Fetched:
        wanted = Wanted(self.players, counts_members=bool(state.settings.max_members))
        found = await state.board.fetch(wanted)
        if not state.settings.best_stages:
            return found
        held = {who: stages.ids_held(it.entries) for who, it in found.players.items()}
        players = {who: {*some, *held[who]} for who, some in self.players.items()}
        return await state.board.fetch(replace(wanted, players=players))


class Import(Struct):
    """An import into an existing board, as far as earlier imports bear on it."""

    into: BoardRecord
    fingerprint: bytes
    again: bool
    # Whether to give up an earlier import that cannot be resumed.
    abandon: bool

    @property
    def sums(self) -> bool:
        return self.into.settings.keep == "sum"

    @property
    def digest(self) -> str:
        # A sum board allows one unfinished import at a time, so that rows which were partly added
        # cannot be added again from another file.
        return _ANY_ROWS if self.sums else self.fingerprint[:4].hex()

    @property
    def key(self) -> bytes:
        return rows.IMPORTS + self.digest.encode()

    def resumes(self, state: State, stored: bytes) -> bool:
        """Whether this goes on with an unfinished import, or else gives it up. Or else, raise."""
        begun = msgpack.decode(stored, type=_Begun)
        if not self.sums:
            return True
        if begun.rows != self.fingerprint[:8].hex():
            trouble = "it had other rows or options; run that one again first"
        elif not _keeps_receipts(state):
            trouble = "a plain sorted set keeps no record of which"
        elif state.clock() - begun.at > _RESUMABLE:
            trouble = "it is too old to resume"
        else:
            return True
        if self.abandon:
            return False
        raise Conflict(
            f"an import that began at {to_text(begun.at)} may have added some of its rows to"
            f" {state.record.name!r}, and {trouble}. --abandon adds this file regardless, but"
            f" {COUNTS_TWICE}"
        ).asking(
            f"Give up the earlier import? If so, {COUNTS_TWICE}.",
            {"Give it up, and add these rows": {"abandon": True}},
        )


class CompareImport(Request[Relation]):
    """Say how an import stands to a sum board's earlier ones, or raise if one is in its way."""

    asked: Import

    async def answer(self, session: Session, caller: Caller) -> Relation:
        name = self.asked.into.name
        await upgrading.adopt_import(session, await session.load(name), self.asked.key)
        return await session.run(name, None, self._compare) if self.asked.sums else "new"

    async def _compare(self, state: State) -> Relation:
        (stored,) = await state.values([self.asked.key])
        if stored and self.asked.resumes(state, stored):
            return "resumes"
        if not self.asked.again and await _has_had(state, self.asked.fingerprint):
            return "repeats"
        return "abandons" if stored else "new"


class ImportScores(Request[bool], kw_only=True):
    """Add an import's rows to an existing board.

    Answers False, and adds nothing, if a sum board has already had these rows and `again` is unset.
    """

    asked: Import
    # Each row's number, its score, and whether to send it. Bad rows use up their numbers, and those
    # that the board refuses are listed, so that the batches are the same on every run.
    changes: Iterable[tuple[int, Score, bool]]
    row_count: int
    refused: Callable[[int, RankboardError], None]
    progress: Callable[[int], None]

    @property
    def into(self) -> BoardRecord:
        return self.asked.into

    async def answer(self, session: Session, caller: Caller) -> bool:
        if await CompareImport(asked := self.asked).answer(session, caller) == "repeats":
            return False
        state = await session.load(self.into.name)
        sums, key, run = asked.sums, asked.key, partial(session.run, self.into.name, None)
        seed = secrets.token_hex(8)
        fresh = _Begun(session.clock(), asked.fingerprint[:8].hex(), seed, most_items(state))
        forget = jobs.of(self.into, IMPORT, asked.digest, session.clock() + _DAY)

        def begin(draft: Draft) -> _Begun:
            draft.job = None if sums else forget
            if not (key in draft.values and asked.resumes(state, draft.values[key])):
                draft.record(trail.action(caller, "import", after={"rows": self.row_count}))
                draft.values[key] = msgpack.encode(fresh)
            return msgpack.decode(draft.values[key], type=_Begun)

        if state.keeps_trail and not sums:  # the commit has room for only one job
            await session.store.jobs.put(jobs.for_action(self.into, session.clock()))
        begun = await run(commit, Wanted(keys=[key]), begin)

        # All batches share one cause, so that each period gets one event and not one per batch.
        watch = Watch((), state.new_cause(), jobs.wake(self.into, session.clock()))
        await self._submit_all(session, state, begun.seed, begun.most or fresh.most, watch)
        if sums and _keeps_receipts(state):
            await run(_note_done, _digest(asked.fingerprint))
        await run(delete_rows, [(key, b"")])
        await session.store.jobs.remove(forget)
        if state.settings.announce:
            await session.store.jobs.put(replace(watch.job, due=session.clock()))
        return True

    async def _submit_all(
        self, session: Session, state: State, seed: str, most: int, watch: Watch
    ) -> None:
        lists = groupby(self.changes, lambda it: (it[0] // most, league_period(state, it[1])))
        for (number, period), group in lists:
            listed = list(group)
            key = _digest(f"{seed} {number}".encode() + (b" %d" % listed[0][0] if period else b""))
            ordinals = [ordinal for ordinal, _, is_sent in listed if is_sent]
            scores = [score for _, score, is_sent in listed if is_sent]
            arguments = session, scores, key, watch
            while fault := await session.run(self.into.name, None, self._submit, *arguments):
                del scores[fault[0]]
                self.refused(ordinals.pop(fault[0]), fault[1])
            self.progress((number + 1) * most)

    async def _submit(
        self, state: State, session: Session, scores: Sequence[Score], key: bytes, watch: Watch
    ) -> tuple[int, RankboardError] | None:
        """Apply a batch once. If a score is refused, return its index and the error instead."""
        if state.record.incarnation != self.into.incarnation:
            raise Conflict("the board was replaced during the import; run it again")
        admitted = []
        for index, score in enumerate(scores):
            if score.at is None:
                state.schedule.require_open()
            try:
                admitted.append(admit(state, score, backfill=True))
            except RankboardError as error:
                return index, error
        ticket = receipts.ticket(state, key, b"") if _keeps_receipts(state) else None
        try:
            write = plan(
                state, await under_store_lists(session, state, admitted), ticket, ranks=False
            )
            # Each batch postpones the announcing job, so that it runs only if the import dies.
            if write.watch:
                job = replace(watch.job, due=state.clock() + jobs.OWN_TIME)
                write = replace(write, watch=Watch(write.watch.final, watch.cause, job))
            if admitted:
                await send(state, write)
        except Refusal as refusal:
            return refusal.index, explain(refusal, scores[refusal.index].player)
        return None


async def _has_had(state: State, fingerprint: bytes) -> bool:
    """Return True if the board was made from these rows, or had them added in the last day."""
    if _keeps_receipts(state) and signed(state.record, fingerprint) == state.record:
        return True
    return await receipts.find(state, _digest(fingerprint)) is not None


async def _note_done(state: State, digest: bytes) -> None:
    """Store an idempotency receipt for the whole file, so that a repeated import is recognised."""
    key = rows.receipt_key(digest)

    def note(draft: Draft) -> None:
        draft.values[key] = msgpack.encode(receipt := rows.Receipt(draft.time.now + _DAY, b"", ""))
        draft.job = jobs.for_receipts(state.record, receipt.expires)

    await commit(state, Wanted(keys=[key]), note)


def _keeps_receipts(state: State) -> bool:
    return "idempotency_key" not in state.board.capabilities.refused


def _digest(identity: bytes) -> bytes:
    return hashlib.blake2b(identity, digest_size=16, person=b"import").digest()
