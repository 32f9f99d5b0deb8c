"""Adding rows to a board that is in use: as ordinary lists of submissions, none applied twice.

Swapping in a rebuilt board would lose whatever a server accepts meanwhile. So each list carries an
idempotency key instead, and a rerun after an interruption skips the lists that got in. The keys
come from a *marker*, an empty private board that exists for as long as the import is unfinished.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, repeat

from msgspec.structs import replace

from rankboard.boards.session import Session, new_record
from rankboard.boards.state import State
from rankboard.boards.submit import admit, explain, most_items
from rankboard.files.rows import NO_EXTRAS, Rows
from rankboard.files.spool import Progress, Spooled
from rankboard.model import keep, limits, segments
from rankboard.model.errors import Conflict, InvalidScore, RankboardError, quoted
from rankboard.model.instants import SECOND, to_datetime, to_micros, to_text
from rankboard.model.keep import Held
from rankboard.model.players import Change, Refusal
from rankboard.model.settings import Settings
from rankboard.stores.contract import BoardRecord, Ranking, Ticket, Write

# A little less than a key lasts, so that none expires during the rerun's first steps.
_RESUMABLE = (limits.IDEMPOTENCY_SECONDS - 3600) * SECOND


def signed(record: BoardRecord, fingerprint: bytes) -> BoardRecord:
    """A new board whose incarnation, still half random, says which rows it was made from."""
    return replace(record, incarnation=fingerprint[:4].hex() + record.incarnation[8:])


async def has_already(state: State, fingerprint: bytes) -> bool:
    """Whether these rows made the board, or were all added to it in the last day."""
    record = state.record
    if record.settings.sorted_set:
        return False
    if signed(record, fingerprint) == record:
        return True
    return await state.store.receipt(record, _ticket(fingerprint).key) is not None


async def require_room(state: State, totals: Spooled) -> None:
    """Refuse, before anything is written, a file that would take a sum beyond 64 bits."""
    size, zero = state.codec.size, state.codec.zero
    for period in totals.periods():
        ranking = Ranking(state.record, period, segments.OVERALL)
        for entries in totals.entries(period):
            for start in range(0, len(entries), limits.AMONG):
                some = entries[start : start + limits.AMONG]
                _, rows = await state.store.lookup(ranking, [entry.player for entry in some])
                for entry, row in zip(some, rows, strict=True):
                    player, head = entry.player, entry.head
                    held = Held(row.key[: len(head)]) if row else None
                    try:
                        keep.apply(
                            "sum", held, head[:size], 0, dated=False, metadata=None, zero=zero
                        )
                    except OverflowError:
                        who = quoted(player.decode())
                        raise InvalidScore(
                            f"the file would take the total of {who} beyond 64 bits"
                        ) from None


class Merge:
    def __init__(self, session: Session, state: State, fingerprint: bytes) -> None:
        self._session = session
        self._state = state
        self._fingerprint = fingerprint

    async def resuming(self) -> bool:
        name = _marker_name(self._state.record, self._fingerprint)
        return await self._session.store.get(name) is not None

    async def run(
        self,
        batches: Iterable[Rows],
        total: int,
        refused: Callable[[int, RankboardError], None],
        progress: Progress,
    ) -> None:
        marker = await self._begin()
        # Bad rows keep their ordinals, so the lists are the same even if the bans are not.
        most = most_items(self._state)
        for number, group in groupby(self._changes(batches), lambda each: each[0] // most):
            ordinals, changes = map(list, zip(*group, strict=True))
            ticket = _ticket(f"{marker.incarnation} {number}".encode())
            while fault := await self._submit(changes, ticket):
                index, error = fault
                del changes[index]
                refused(ordinals.pop(index), error)
            progress("Writing", min((number + 1) * most, total), total)
        if self._state.settings.keep == "sum" and not self._state.settings.sorted_set:
            await self._submit([], _ticket(self._fingerprint))
        await self._session.delete(marker)
        await self._session.store.sweep()

    async def _begin(self) -> BoardRecord:
        record, now = self._state.record, self._session.clock()
        title = f"Unfinished import into {record.name} ({self._fingerprint[:8].hex()})"
        settings = Settings(title=title, private=True, closes_at=to_datetime(now))
        name = _marker_name(record, self._fingerprint)
        fresh = new_record(name, settings)
        marker = await self._session.store.create(fresh, None)
        began = to_micros(marker.settings.closes_at or to_datetime(now))
        if record.settings.keep != "sum":
            return marker  # where a score that is sent twice adds nothing
        if marker.settings.title != title:
            trouble = "it had other rows or options; run that one again first"
        elif record.settings.sorted_set and marker.incarnation != fresh.incarnation:
            trouble = "a plain sorted set keeps no record of which"
        elif now - began > _RESUMABLE:
            trouble = "it is too old to resume"
        else:
            return marker
        raise Conflict(
            f"an import that began at {to_text(began)} may have added some of its rows to"
            f" {record.name!r}, and {trouble}. To add these rows regardless, first run"
            f" `rankboard delete {name}`"
        )

    def _changes(self, batches: Iterable[Rows]) -> Iterator[tuple[int, Change]]:
        for rows in batches:
            scores = map(self._state.codec.pack, zip(*rows.units, strict=True))
            times = rows.at or repeat(None)
            extras = rows.extras or repeat(NO_EXTRAS)
            for ordinal, player, score, at, more in zip(
                rows.ordinals, rows.players, scores, times, extras, strict=False
            ):
                yield ordinal, Change(player, score, (), at, *more)

    async def _submit(
        self, changes: Sequence[Change], ticket: Ticket
    ) -> tuple[int, RankboardError] | None:
        """Apply a list once; or give the index of a change that stops it, and why."""

        async def write(state: State) -> tuple[int, RankboardError] | None:
            if state.record.incarnation != self._state.record.incarnation:
                raise Conflict("the board was replaced during the import; run it again")
            schedule, admitted = state.schedule, []
            for index, change in enumerate(changes):
                if change.at is None:
                    schedule.require_open()
                try:
                    admitted.append(admit(state, change, backfill=True))
                except RankboardError as error:
                    return index, error
            # Another program's sorted set has nowhere to keep a receipt.
            kept = None if state.settings.sorted_set else ticket
            whole = Write(admitted, state.rules, schedule.since, schedule.until, kept)
            try:
                await state.store.write(state.record, whole)
            except Refusal as refusal:
                return refusal.index, explain(refusal, changes[refusal.index])
            return None

        return await self._session.run(self._state.record.name, None, write)


def _marker_name(record: BoardRecord, fingerprint: bytes) -> str:
    # A sum board has one at a time, since rows that were half added must not come in another file.
    rows = "" if record.settings.keep == "sum" else f".{fingerprint[:4].hex()}"
    return f"import.{record.incarnation}{rows}"


def _ticket(identity: bytes) -> Ticket:
    return Ticket(hashlib.blake2b(identity, digest_size=16, person=b"import").digest(), b"")
