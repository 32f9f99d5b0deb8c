"""The step of a merge that moves what the old player has to the new one, a commit at a time.

Attempts move only once no entry is left, since they must say in which periods they no longer count.
"""

from contextlib import suppress
from functools import partial
from itertools import takewhile

from msgspec.structs import replace

from rankboard.boards.accounts.progress import Merge, Side
from rankboard.boards.core.commit import LOG_PAGE, STAGE_ENTRIES, Draft, commit
from rankboard.boards.core.state import State
from rankboard.model.rules import leagues, merging, review, stages
from rankboard.model.rules.keep import StoredEntry
from rankboard.model.rules.keys import WORD
from rankboard.model.rules.log import Record
from rankboard.model.rules.players import ERASING, NO_PROFILE, Player, Refusal
from rankboard.model.stored import rows
from rankboard.model.stored.ledger import Claim
from rankboard.model.time.periods import Period
from rankboard.stores.messages import Wanted

_PERIODS_PER_STEP = 50
_CLAIMS_PER_STEP = 100


async def move_some(state: State, merge: Merge) -> None:
    old, new = merge.old, merge.new
    spans = [rows.under(rows.claims_of(old), _CLAIMS_PER_STEP)]
    found = await state.board.fetch(Wanted({old: ()}, (), spans, lists_periods=True))
    # The newest come first, since those are the rankings that people are looking at.
    held = sorted(stages.whole_periods(found.periods[old]), reverse=True)
    periods = list(dict.fromkeys(filter(None, [merge.period, *held])))[:_PERIODS_PER_STEP]
    ids = periods + (await _stage_ids(state, merge, periods) if state.settings.stages else [])
    keys = [key for listed, _ in found.spans[0] for key in _claim_keys(merge, listed)]
    keys += [rows.claim_key(it, new) for it in periods if it in merge.standings]
    spans.append(rows.under(rows.log_of(old), LOG_PAGE))
    spans.append(rows.under(rows.log_of(new), LOG_PAGE, rows.in_hex(merge.unmarked or b"")))
    wanted = Wanted({old: ids, new: ids}, [*merge.keys, *keys], spans, lists_periods=True)

    def change(some: list[str], draft: Draft, *, overflows: bool, wraps: bool) -> None:
        if merge.is_current(draft):
            draft.totals_wrap = wraps
            _Step(state, draft, merge, overflows).run(some, set(ids), set(keys))

    # A sum that does not fit in 64 bits must not leave the merge stuck. So find its period, and
    # keep only the higher player's entries there.
    for some, overflows in (periods, False), (periods[:1], False), (periods[:1], True):
        with suppress(Refusal):
            await commit(state, wanted, partial(change, some, overflows=overflows, wraps=False))
            return
    # Even one player's total can overflow while only some of its stages have moved.
    await commit(state, wanted, partial(change, periods[:1], overflows=True, wraps=True))


async def _stage_ids(state: State, merge: Merge, periods: list[str]) -> list[str]:
    found = await state.board.fetch(Wanted({merge.old: periods, merge.new: periods}))
    ids: list[str] = []
    for period in periods:
        after = merge.stage if period == merge.period else 0
        ids += _stages_of(period, after, *found.players.values())
    return ids[:STAGE_ENTRIES]


def _stages_of(period: str, after: int, *players: Player) -> list[str]:
    totals = [it.entries[period] for it in players if period in it.entries]
    numbers = {stage for total in totals for stage in stages.held(total.stages) if stage > after}
    return [stages.id_of(period, stage) for stage in sorted(numbers)]


def _claim_keys(merge: Merge, listed: bytes) -> tuple[bytes, bytes]:
    """Return the key of the claim that an index row lists, and the key that it moves to."""
    period = listed.rpartition(rows.SEPARATOR)[2].decode()
    return rows.claim_key(period, merge.old), rows.claim_key(period, merge.new)


class _Step:
    """One commit of the move. With `overflows`, a period keeps only one player's entries."""

    def __init__(self, state: State, draft: Draft, merge: Merge, overflows: bool) -> None:
        self._state, self._draft = state, draft
        self._merge = replace(merge)
        self._old, self._new = draft.players[merge.old], draft.players[merge.new]
        if overflows and merge.period and not merge.winner:
            # Some stages have moved already, so give up the rest.
            self._merge.winner = "new"
            self._drop(merge.period, "old")
        self._overflows = overflows
        self._claims, self._old_log, self._new_log = draft.spans
        self._has_logs = bool(self._old.log_ends or self._new.log_ends)
        self._marked_from = merge.unmarked or b""

    def run(self, periods: list[str], fetched: set[str], keys: set[bytes]) -> None:
        merge, draft = self._merge, self._draft
        parse = self._state.schedule.parse
        moved = list(takewhile(lambda it: self._move_period(parse(it), fetched), periods))
        left = set(stages.whole_periods(draft.periods[merge.old])).difference(moved)
        has_claims = self._move_claims(keys)
        if not (left or merge.period or has_claims) and self._mark_own_log() and self._move_log():
            # A restore makes a member of anyone who has an entry.
            self._old.joined, self._old.profile = False, NO_PROFILE
            self._old.banned &= ~ERASING
            if not self._has_logs:
                merge.end(draft)
                return
            merge.step, merge.dropped = "replay", []
        merge.store(draft)

    # Entries

    def _move_period(self, period: Period, fetched: set[str]) -> bool:
        """Move the old player's entries in a period. False if some have not been fetched."""
        merge, old, new = self._merge, self._old, self._new
        ours, theirs = new.entries.get(period.id), old.entries.get(period.id)
        if merge.period != period.id:
            merge.period, merge.stage = period.id, 0
            merge.winner = self._winner(period, ours, theirs)
            kept = theirs if merge.winner == "old" else ours
            if kept and theirs and self._state.schedule.is_over(period):
                merging.stay_unseated(new, period.id, kept, self._state.rules)
        ids = (
            _stages_of(period.id, merge.stage, old, new)
            if self._state.settings.stages
            else [period.id]
        )
        for stored_id in (some := list(takewhile(fetched.__contains__, ids))):
            self._move_entry(stored_id)
            merge.stage = stages.split(stored_id)[1]
        if theirs and some and merge.winner != "new":
            self._place(period, ours, theirs)
            if standing := merge.standings.get(period.id):
                key, values = rows.claim_key(period.id, merge.new), self._draft.values
                values[key] = replace(Claim.of(values.get(key)), standing=standing).pack()
        if some == ids:
            merge.period, merge.stage, merge.winner = "", 0, None
        return some == ids

    def _winner(
        self, period: Period, ours: StoredEntry | None, theirs: StoredEntry | None
    ) -> Side | None:
        """Decide whose entries alone are kept in a period, or None if both players' are."""
        if not theirs or not (self._overflows or self._merge.keeps_one(self._state, period.id)):
            return None
        if not ours:
            return "old"
        higher: Side = "old" if merging.ranks_higher(theirs, ours) else "new"
        winner = self._merge.favoured.get(period.id, higher)
        self._drop(period.id, "old" if winner == "new" else "new")
        return winner

    def _drop(self, period: str, loser: Side) -> None:
        if (self._old if loser == "old" else self._new).log_ends:
            self._merge.drop(period, loser, self._draft)

    def _move_entry(self, stored_id: str) -> None:
        entries, winner = self._new.entries, self._merge.winner
        if winner == "old":
            entries.pop(stored_id, None)
        if (theirs := self._old.entries.pop(stored_id, None)) and winner != "new":
            held = merging.entry(
                entries.get(stored_id), theirs, self._state.rules, has_logs=self._has_logs
            )
            entries[stored_id] = replace(held, hidden=bool(self._new.banned))

    def _place(self, period: Period, ours: StoredEntry | None, theirs: StoredEntry) -> None:
        """Give the merged entry, or total, its segments and cohort."""
        state, new, is_theirs = self._state, self._new, self._merge.winner == "old"
        is_over, settings = state.schedule.is_over(period), state.settings
        # A score must not be carried into a cohort where it would win a prize more easily.
        keeps_cohort = is_theirs and (is_over or any(it.per == "cohort" for it in settings.prizes))
        taken = settings.leagues and leagues.of_entry(settings.leagues, period.id, theirs.segments)
        if keeps_cohort and taken:
            merging.take_cohort(new, taken)
        like = None if keeps_cohort else ours
        if (is_over and is_theirs) or (not ours and period.end <= state.schedule.now):
            like = theirs
        # A total with no stages yet, which the commit then works out.
        new.entries.setdefault(period.id, StoredEntry(state.codec.zero + bytes(WORD)))
        merging.place(new, period, like, state.rules)

    # Claims and attempts

    def _move_claims(self, fetched: set[bytes]) -> bool:
        """Move a page of claims. True if there may be more."""
        values, page = self._draft.values, self._claims
        for listed, _ in page:
            theirs, ours = _claim_keys(self._merge, listed)
            if theirs not in fetched:
                return True
            if theirs in values:
                claim, own = Claim.of(values.pop(theirs)), Claim.of(values.get(ours))
                if claim.prize and not own.prize:
                    values[ours] = replace(claim, standing=own.standing).pack()
            else:  # the index is damaged
                self._draft.delete((listed, b""))
        return len(page) == _CLAIMS_PER_STEP

    def _mark_own_log(self) -> bool:
        """Mark a page of the new player's attempts that no longer count. True if that is all."""
        merge = self._merge
        if merge.unmarked == self._marked_from:
            records = self._draft.read_log(merge.new, self._new_log)
            self._new.log |= {it.key: it for it in self._marked(records, "new")}
            merge.unmarked = records[-1].key if len(records) == LOG_PAGE else None
        return merge.unmarked is None

    def _move_log(self) -> bool:
        """Move a page of the old player's attempts, which keep their ids. True if that is all."""
        merge, new = self._merge, self._new
        records = self._draft.read_log(merge.old, self._old_log)
        self._old.log.clear()
        for record in self._marked([it for it in records if it.kind != "verdict"], "old"):
            if new.banned and record.kind == "pending":
                record = review.shelved(record)
            new.log[record.key] = replace(record, player=merge.new)
        return len(records) < LOG_PAGE

    def _marked(self, records: list[Record], side: Side) -> list[Record]:
        """Mark one player's attempts as ignored in each period that keeps only the other's."""
        until = {it.period: it.until for it in self._merge.dropped if it.side == side}
        # A score that awaits review keeps its chance, if it can win only what it would have alone.
        kinds = ["accepted", "void"] + ["pending"] * merging.can_gain(self._state.settings)

        def marked(record: Record) -> Record:
            lost = [it for it in record.whole_periods if record.received < until.get(it, 0)]
            if not lost or record.kind not in kinds:
                return record
            return replace(record, ignored_in=sorted({*record.ignored_in, *lost}))

        return list(map(marked, records))
