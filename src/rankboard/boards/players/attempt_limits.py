"""Requests about `max_attempts`: how many a player has left, granting more, and upkeep."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Annotated

from msgspec import Struct, msgpack

from rankboard.boards.core import access, ban_steps, jobs, store_lists, trail
from rankboard.boards.core.access import Access, Caller
from rankboard.boards.core.commit import Draft, commit
from rankboard.boards.core.refusals import explain
from rankboard.boards.core.request import BoardRequest, PlayerId, Route, Stage
from rankboard.boards.core.session import Session
from rankboard.boards.core.state import State
from rankboard.boards.scores import receipts
from rankboard.boards.scores.submit import IDEMPOTENCY_KEY
from rankboard.model import limits
from rankboard.model.errors import (
    BoardClosed,
    BoardFull,
    InvalidInput,
    NoAttemptLimit,
    NotAMember,
    PlayerBanned,
)
from rankboard.model.input import fields
from rankboard.model.rules import admission, players
from rankboard.model.rules.players import Refusal
from rankboard.model.stored import rows
from rankboard.model.stored.rows import Receipt
from rankboard.model.time.instants import SECOND
from rankboard.stores.messages import ROWS_PER_COMMIT, Job, Wanted

SWEEP = "attempts"


class AttemptsLeft(Struct):
    """How many more scores a player may send in this period, or null if there is no limit."""

    attempts_left: int | None


def _key_of(state: State, player: object, stage: str | int | None) -> bytes:
    number = state.stage_number(stage) if state.settings.stages or stage is not None else 0
    return rows.attempts_key(str(player).encode(), number)


@Route("GET", "players/{player}/attempts-left", Access.SELF)
class GetAttemptsLeft(BoardRequest[AttemptsLeft]):
    """Read how many more scores a player may send in this period."""

    player: PlayerId
    stage: Stage = None

    async def on(self, state: State, caller: Caller) -> AttemptsLeft:
        access.require_self(caller, self.player, "ask only about")
        # Read even with no limit, so that the store confirms the settings.
        is_asked = state.settings.max_attempts or self.stage is not None
        (stored,) = await state.values(
            [_key_of(state, self.player, self.stage) if is_asked else rows.USED]
        )
        left = admission.attempts_left(stored, state.schedule.current[0].id, state.rules)
        return AttemptsLeft(left if state.settings.max_attempts else None)


@Route(
    "POST",
    "players/{player}/grant",
    Access.KEY,
    writes=True,
    body="Grant",
    errors=(NoAttemptLimit, PlayerBanned, NotAMember, BoardFull, BoardClosed),
)
class GrantAttempts(BoardRequest[AttemptsLeft]):
    """Give a player more attempts in this period. An `Idempotency-Key` makes a retry safe."""

    player: PlayerId
    n: Annotated[
        int | None, fields.whole("How many. Default: 1.", 1, limits.ATTEMPTS).in_body()
    ] = None
    stage: Annotated[str | int | None, fields.STAGE.in_body()] = None
    idempotency_key: Annotated[str | None, IDEMPOTENCY_KEY] = None

    async def answer(self, session: Session, caller: Caller) -> AttemptsLeft:
        who = str(self.player).encode()
        try:
            left = await session.run(self.board, self.guard(caller), self._grant, caller, session)
        except Refusal as refusal:
            raise explain(refusal, who) from None
        return AttemptsLeft(left)

    async def _grant(self, state: State, caller: Caller, session: Session) -> int:
        who, rules, given = str(self.player).encode(), state.rules, self.idempotency_key
        state.board.capabilities.require(max_attempts=True)
        key, period = _key_of(state, self.player, self.stage), state.schedule.current[0].id
        n = self.n or 1
        stage = None if self.stage is None else str(self.stage)
        digests = None if given is None else receipts.for_grant(caller, given, key, n)
        receipt_key = rows.receipt_key(digests.key) if digests else key
        banned, locked = await store_lists.about(session, state, [who])

        def grant(draft: Draft) -> int:
            player, now = draft.players[who], draft.time.now
            if digests and (receipt := rows.unexpired_receipt(draft.values.get(receipt_key), now)):
                return int.from_bytes(receipts.require_same(digests, receipt))
            self._require_grantable(state, is_banned=bool(banned))
            # A grant makes a member, so that an erasure, a merge and an export all find it.
            admission.require_admitted(player, rules, draft.members)
            players.join(player, None, b"", locked.get(who), rules, now)
            had = admission.attempts_left(draft.values.get(key), period, rules)
            draft.values[key] = admission.after_grant(draft.values.get(key), period, n, rules)
            left = admission.attempts_left(draft.values[key], period, rules)
            if left > 2 * limits.ATTEMPTS:
                raise InvalidInput(f"would leave more than {2 * limits.ATTEMPTS:,} attempts", "n")
            counts = {"attempts_left": had}, {"attempts_left": left}
            draft.record(trail.action(caller, "grant", who, *counts, period=period, stage=stage))
            if digests:
                expires = now + limits.IDEMPOTENCY_SECONDS * SECOND
                memo = digests.content + left.to_bytes(4)
                draft.values[receipt_key] = msgpack.encode(Receipt(expires, memo, ""))
                # If there are other receipts, they have a job already.
                draft.job = None if draft.spans[0] else jobs.wake(state.record, expires)
            return left

        spans = [rows.under(rows.EXPIRIES, 1)] if digests else []
        wanted = Wanted(
            {who: ()}, {key, receipt_key}, spans, counts_members=bool(rules.max_members)
        )
        return await ban_steps.after_erasure(state, [who], partial(commit, state, wanted, grant))

    def _require_grantable(self, state: State, *, is_banned: bool) -> None:
        if not state.settings.max_attempts:
            raise NoAttemptLimit(f"board {self.board!r} has no max_attempts, so there is no need")
        state.schedule.require_not_closed()
        if is_banned:
            raise explain(Refusal("banned"), str(self.player).encode())


def can_count(state: State) -> bool:
    return "max_attempts" not in state.board.capabilities.refused


async def forget(state: State, keys: Sequence[bytes], is_needed: Callable[[bytes], bool]) -> None:
    """Delete some counts of attempts, but for any that a write has just made needed again."""

    def change(draft: Draft) -> None:
        draft.values = {key: stored for key, stored in draft.values.items() if is_needed(stored)}

    await commit(state, Wanted(keys=keys), change)


async def queue_sweep(state: State, expired: Iterable[str]) -> None:
    """Queue the deletion of the counts of those who last played in periods that are about to go."""
    has_counted = can_count(state) and any(map(state.schedule.kinds[0].parse, expired))
    if has_counted and await state.rows(rows.under(rows.USED, 1)):
        await state.store.jobs.put(jobs.of(state.record, SWEEP, "", state.clock()))


async def sweep_step(state: State, job: Job) -> list[Job]:
    def is_needed(stored: bytes) -> bool:
        # A damaged count is left for `check` to report.
        if not admission.is_sound(stored):
            return True
        periods = map(state.schedule.parse, admission.unpack(stored))
        return any(map(state.schedule.kept, periods))

    after = bytes.fromhex(jobs.argument_of(job))
    found = await state.rows(rows.under(rows.USED, ROWS_PER_COMMIT, after))
    if stale := [key for key, stored in found if not is_needed(stored)]:
        await forget(state, stale, is_needed)
    if len(found) < ROWS_PER_COMMIT:
        return []
    return [jobs.of(state.record, SWEEP, found[-1][0][1:].hex(), state.clock())]
