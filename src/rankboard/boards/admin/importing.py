"""Importing rows into a board that is in use, as ordinary batches of scores, each applied once.

Swapping in a rebuilt board would lose whatever a server accepts meanwhile. So each batch carries an
idempotency key instead, and a rerun after an interruption skips the batches that were applied. The
keys are derived from a stored row, which lasts for as long as the import is unfinished.
"""

import hashlib
import secrets
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import groupby

from msgspec import Struct, msgpack
from msgspec.structs import replace

from rankboard.boards.admin import upgrading
from rankboard.boards.core import jobs, trail
from rankboard.boards.core.access import Caller
from rankboard.boards.core.commit import Draft, commit, delete_rows
from rankboard.boards.core.refusals import explain
from rankboard.boards.core.request import Request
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
from rankboard.model.batching import batched
from rankboard.model.errors import Conflict, InvalidScore, RankboardError, quoted
from rankboard.model.rules import keep, segments
from rankboard.model.rules.players import Refusal, Score
from rankboard.model.stored import rows
from rankboard.model.stored.transfer import Contents
from rankboard.model.time.instants import SECOND, to_text
from rankboard.stores.messages import BoardRecord, Job, Ranking, Wanted, Watch
from rankboard.stores.questions import Lookup

IMPORT = "import"
_ANY_ROWS = "any"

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


class ImportScores(Request[bool], kw_only=True):
    """Add an import's rows to an existing board.

    Answers False, and adds nothing, if a sum board has already had these rows and `again` is unset.
    """

    into: BoardRecord
    fingerprint: bytes
    # Pairs of a row number and its score. Bad rows use up their numbers, so that the batches are
    # the same on every run.
    changes: Iterable[tuple[int, Score]]
    # The contents of a board made from the imported rows alone, used to check for overflow.
    totals: Contents
    row_count: int
    again: bool
    # Whether to give up an earlier import that cannot be resumed.
    abandon: bool
    refused: Callable[[int, RankboardError], None]
    progress: Callable[[int], None]

    async def answer(self, session: Session, caller: Caller) -> bool:
        state = await session.load(self.into.name)
        sums, run = state.settings.keep == "sum", partial(session.run, self.into.name, None)
        # A sum board allows one unfinished import at a time, so that rows which were partly added
        # cannot be added again from another file.
        digest = _ANY_ROWS if sums else self.fingerprint[:4].hex()
        await upgrading.adopt_import(session, state, key := rows.IMPORTS + digest.encode())
        if self.abandon:
            await run(delete_rows, [(key, b"")])
        if sums and not any(await run(State.values, [key])):
            if not self.again and await run(self._has_already):
                return False
            await run(_require_room, self.totals)
        seed = secrets.token_hex(8)
        fresh = _Begun(session.clock(), self.fingerprint[:8].hex(), seed, most_items(state))
        forget = jobs.of(self.into, IMPORT, digest, session.clock() + _DAY)

        def begin(draft: Draft) -> _Begun:
            draft.job = None if sums else forget
            if key not in draft.values:
                draft.record(trail.action(caller, "import", after={"rows": self.row_count}))
            return msgpack.decode(draft.values.setdefault(key, msgpack.encode(fresh)), type=_Begun)

        if state.keeps_trail and not sums:  # the commit has room for only one job
            await session.store.jobs.put(jobs.for_action(self.into, session.clock()))
        begun = await run(commit, Wanted(keys=[key]), begin)
        if sums and begun != fresh:
            _require_resumable(state, begun, fresh)

        # All batches share one cause, so that each period gets one event and not one per batch.
        watch = Watch((), state.new_cause(), jobs.wake(self.into, session.clock()))
        await self._submit_all(session, state, begun.seed, begun.most or fresh.most, watch)
        if sums and _keeps_receipts(state):
            await run(_note_done, _digest(self.fingerprint))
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
            ordinals, scores = map(list, zip(*group, strict=True))
            key = _digest(f"{seed} {number}".encode() + (b" %d" % ordinals[0] if period else b""))
            arguments = session, scores, key, watch
            while fault := await session.run(self.into.name, None, self._submit, *arguments):
                del scores[fault[0]]
                self.refused(ordinals.pop(fault[0]), fault[1])
            self.progress((number + 1) * most)

    async def _has_already(self, state: State) -> bool:
        """Return True if the board was made from these rows, or had them added in the last day."""
        if _keeps_receipts(state) and signed(state.record, self.fingerprint) == state.record:
            return True
        return await receipts.find(state, _digest(self.fingerprint)) is not None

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


async def _note_done(state: State, digest: bytes) -> None:
    """Store an idempotency receipt for the whole file, so that a repeated import is recognised."""
    key = rows.receipt_key(digest)

    def note(draft: Draft) -> None:
        draft.values[key] = msgpack.encode(receipt := rows.Receipt(draft.time.now + _DAY, b"", ""))
        draft.job = jobs.for_receipts(state.record, receipt.expires)

    await commit(state, Wanted(keys=[key]), note)


def _keeps_receipts(state: State) -> bool:
    return "idempotency_key" not in state.board.capabilities.refused


def _require_resumable(state: State, begun: _Begun, fresh: _Begun) -> None:
    if begun.rows != fresh.rows:
        trouble = "it had other rows or options; run that one again first"
    elif not _keeps_receipts(state):
        trouble = "a plain sorted set keeps no record of which"
    elif fresh.at - begun.at > _RESUMABLE:
        trouble = "it is too old to resume"
    else:
        return
    raise Conflict(
        f"an import that began at {to_text(begun.at)} may have added some of its rows to"
        f" {state.record.name!r}, and {trouble}. To add these rows regardless, add --abandon"
    ).asking("Give up the earlier import?", {"Give it up, and add these rows": {"abandon": True}})


async def _require_room(state: State, totals: Contents) -> None:
    """Refuse, before anything is written, a file that would take a sum beyond 64 bits."""
    codec = state.codec
    for period in totals.periods():
        ranking = Ranking(period, segments.OVERALL)
        for entries in totals.entries(period):
            for some in batched(entries, limits.AMONG):
                added = {each.player: each.head for each in some}
                (found,) = await state.board.read(ranking, Lookup([*added], ranked=False))
                await state.pause()
                for row in found.rows:
                    player = codec.player(row.key)
                    try:
                        keep.add(row.key, added[player], codec.zero)
                    except OverflowError:
                        who = quoted(player.decode())
                        raise InvalidScore(
                            f"the file would take the total of {who} beyond 64 bits"
                        ) from None


def _digest(identity: bytes) -> bytes:
    return hashlib.blake2b(identity, digest_size=16, person=b"import").digest()
