"""Adding an import's rows to a board that is in use: as ordinary lists, none applied twice.

Swapping in a rebuilt board would lose whatever a server accepts meanwhile. So each list carries an
idempotency key instead, and a rerun after an interruption skips the lists that got in. The keys
come from a job, which lasts for as long as the import is unfinished.
"""

import hashlib
import secrets
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

from msgspec import Struct, msgpack
from msgspec.structs import replace

from rankboard.boards import amendments, ban_list, migrations
from rankboard.boards.access import Caller
from rankboard.boards.request import Request
from rankboard.boards.session import Session
from rankboard.boards.state import State
from rankboard.boards.submit import admit, explain, league_period, most_items, plan
from rankboard.model import keep, limits, segments
from rankboard.model.errors import Conflict, InvalidScore, RankboardError, quoted
from rankboard.model.instants import SECOND, to_text
from rankboard.model.players import Change, Refusal
from rankboard.model.transfer import Contents
from rankboard.stores.contract import BoardRecord, Job, Ranking, Ticket
from rankboard.stores.questions import Lookup

IMPORT = "import"
# Not empty, or a format 1 process on Valkey would take the job for one of its own, and end it.
_ANY_ROWS = "any"

_DAY = limits.IDEMPOTENCY_SECONDS * SECOND
# A little less than a key lasts, so that none expires during the rerun's first steps.
_RESUMABLE = _DAY - 3600 * SECOND


class _Begun(Struct):
    """An import's note on its job."""

    at: int
    # The start of its rows' fingerprint, in hex.
    rows: str
    # Random, and in each of its idempotency keys.
    seed: str
    # How many rows go in a list, which must not change if the board grows. 0 in format 1.
    most: int = 0


def signed(record: BoardRecord, fingerprint: bytes) -> BoardRecord:
    """A new board whose incarnation, still half random, says which rows it was made from."""
    return replace(record, incarnation=fingerprint[:4].hex() + record.incarnation[8:])


async def look_after(session: Session, job: Job) -> None:
    """Nobody else can finish an import. On a sum board its job stays, to warn the next one."""
    record = await session.store.catalog.get(job.board)
    if record and record.incarnation == job.incarnation and record.settings.keep == "sum":
        await session.store.jobs.lease(job, _DAY)
    else:
        await session.store.jobs.finish(job)


class MergeScores(Request[bool], kw_only=True):
    """False if a sum board has had these rows already, and `again` is not set."""

    into: BoardRecord
    fingerprint: bytes
    # Each after its row's number. Bad rows keep theirs, so the lists are the same on every run.
    changes: Iterable[tuple[int, Change]]
    # The board that the rows would make by themselves.
    totals: Contents
    again: bool
    # Whether to give up an earlier import that cannot be resumed.
    abandon: bool
    refused: Callable[[int, RankboardError], None]
    progress: Callable[[int], None]

    async def answer(self, session: Session, caller: Caller) -> bool:
        state, jobs = await session.load(self.into.name), session.store.jobs
        sums = state.settings.keep == "sum"
        # A sum board has one at a time: rows that were half added must not come in another file.
        rows = _ANY_ROWS if sums else self.fingerprint[:4].hex()
        job = Job(IMPORT, self.into.name, self.into.incarnation, rows.encode())
        await migrations.adopt_import(session, job, _DAY, None if sums else rows)
        unfinished = await jobs.find(job)
        if unfinished and self.abandon:
            await jobs.finish(unfinished)
        if sums and (self.abandon or not unfinished):
            if not self.again and await session.run(job.board, None, self._has_already):
                return False
            await session.run(job.board, None, _require_room, self.totals)
        seed = secrets.token_hex(8)
        fresh = _Begun(session.clock(), self.fingerprint[:8].hex(), seed, most_items(state))
        job = await jobs.lease(replace(job, note=msgpack.encode(fresh)), _DAY)
        begun = msgpack.decode(job.note, type=_Begun)
        if sums and begun != fresh:
            _require_resumable(state, begun, fresh)

        final = amendments.announceable(state, self.totals.periods())
        # One event for each period, rather than one for each list.
        async with amendments.changing(state, final, _DAY) as changed:
            await self._submit_all(session, state, begun.seed, begun.most or fresh.most, changed)
        if sums and _keeps_receipts(state):
            await session.run(
                job.board, None, self._submit, session, [], _ticket(self.fingerprint), set()
            )
        await jobs.finish(job)
        return True

    async def _submit_all(
        self, session: Session, state: State, seed: str, most: int, changed: set[str]
    ) -> None:
        lists = groupby(self.changes, lambda it: (it[0] // most, league_period(state, it[1])))
        for (number, period), group in lists:
            ordinals, changes = map(list, zip(*group, strict=True))
            ticket = _ticket(
                f"{seed} {number}".encode() + (b" %d" % ordinals[0] if period else b"")
            )
            arguments = session, changes, ticket, changed
            while fault := await session.run(self.into.name, None, self._submit, *arguments):
                del changes[fault[0]]
                self.refused(ordinals.pop(fault[0]), fault[1])
            self.progress((number + 1) * most)

    async def _has_already(self, state: State) -> bool:
        """Whether these rows made the board, or were all added to it in the last day."""
        if _keeps_receipts(state) and signed(state.record, self.fingerprint) == state.record:
            return True
        return await state.board.receipt(_ticket(self.fingerprint).key) is not None

    async def _submit(
        self,
        state: State,
        session: Session,
        changes: Sequence[Change],
        ticket: Ticket,
        changed: set[str],
    ) -> tuple[int, RankboardError] | None:
        """Apply a list once; or give the index of a change that stops it, and why.

        It adds the periods that the list changed to `changed`.
        """
        if state.record.incarnation != self.into.incarnation:
            raise Conflict("the board was replaced during the import; run it again")
        admitted = []
        for index, change in enumerate(changes):
            if change.at is None:
                state.schedule.require_open()
            try:
                admitted.append(admit(state, change, backfill=True))
            except RankboardError as error:
                return index, error
        write = plan(state, admitted, ticket if _keeps_receipts(state) else None, ranks=False)
        try:
            await ban_list.refuse(session, state, admitted)
            changed |= amendments.changed_by(write, await state.board.write(write))
        except Refusal as refusal:
            return refusal.index, explain(refusal, changes[refusal.index])
        return None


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
    )


async def _require_room(state: State, totals: Contents) -> None:
    """Refuse, before anything is written, a file that would take a sum beyond 64 bits."""
    codec = state.codec
    for period in totals.periods():
        ranking = Ranking(period, segments.OVERALL)
        for entries in totals.entries(period):
            for start in range(0, len(entries), limits.AMONG):
                added = {each.player: each.head for each in entries[start : start + limits.AMONG]}
                (found,) = await state.board.read(ranking, Lookup([*added], ranked=False))
                for row in found.rows:
                    player = codec.player(row.key)
                    try:
                        keep.add(row.key, added[player], codec.zero)
                    except OverflowError:
                        who = quoted(player.decode())
                        raise InvalidScore(
                            f"the file would take the total of {who} beyond 64 bits"
                        ) from None


def _ticket(identity: bytes) -> Ticket:
    return Ticket(hashlib.blake2b(identity, digest_size=16, person=b"import").digest(), b"")
