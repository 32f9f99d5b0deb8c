"""The verb that submits scores: it checks them, has them written, and shapes the reply."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, NamedTuple, cast

from msgspec import UNSET
from msgspec.structs import replace

from rankboard.boards.core import access
from rankboard.boards.core.access import Access, Caller
from rankboard.boards.core.refusals import explain
from rankboard.boards.core.request import BoardRequest, Route
from rankboard.boards.core.session import Session
from rankboard.boards.core.state import State
from rankboard.boards.scores import receipts, token_checks, writing
from rankboard.model import limits
from rankboard.model.errors import (
    BoardBlind,
    BoardClosed,
    BoardFull,
    BoardNotOpen,
    IdempotencyConflict,
    InvalidInput,
    InvalidScore,
    NoAttemptsLeft,
    NoHistory,
    NotAMember,
    OutcomeUnknown,
    PeriodClosed,
    PlayerBanned,
    RankboardError,
    ScoreConflict,
    StoreError,
    StoreUnavailable,
    TooManyPending,
    UnknownSegment,
    UnknownStage,
    Unsupported,
    quoted,
)
from rankboard.model.input import fields
from rankboard.model.input.fields import Field
from rankboard.model.input.names import Blocklist
from rankboard.model.rules import log, review, segments, stages
from rankboard.model.rules.keep import Outcome
from rankboard.model.rules.players import Refusal, Score
from rankboard.model.shapes import Placing, Previous, Result, Submission
from rankboard.model.stored.rows import Receipt
from rankboard.model.time.instants import to_micros
from rankboard.model.time.periods import Period
from rankboard.stores.messages import Placed

# The only outcome that a blind board reports for a score, except to an admin.
ACCEPTED = cast(Outcome, "accepted")
# Checking an item's metadata or names can take a millisecond or two.
_ITEMS_PER_STEP = 10

_FORMS = [
    fields.object_of("Submission", Submission),
    fields.object_of(
        "OwnSubmission",
        Submission,
        ["score", "name", "metadata", "segments", "if_score", "period", "stage"],
    ),
]
_LISTS = [{"type": "array", "items": form, "maxItems": limits.LIST_ITEMS} for form in _FORMS]
_SCORES = Field(
    "A submission, or a list of them. Only a token may leave out `player`.",
    {"anyOf": [*_FORMS, *_LISTS]},
    place="the body",
    errors=(
        InvalidScore,
        UnknownSegment,
        UnknownStage,
        ScoreConflict,
        PeriodClosed,
        PlayerBanned,
        BoardBlind,
        NoHistory,
        TooManyPending,
        NoAttemptsLeft,
        NotAMember,
        BoardFull,
    ),
)
IDEMPOTENCY_KEY = replace(
    fields.identifier(
        "A repeat under it within a day changes nothing.", limits.IDEMPOTENCY_KEY_BYTES
    ),
    place="header",
    errors=(IdempotencyConflict,),
)


class _Repeat(NamedTuple):
    """A submission whose idempotency key shows that it has already been applied."""

    digests: receipts.Digests
    scores: list[Score]
    receipt: Receipt

    async def replay(self, state: State, caller: Caller, ranks: bool) -> list[Result]:
        found = await receipts.replay(state, *self, ranks=ranks)
        left = await receipts.attempts_left(state, self.scores)
        results = (_result(state, caller, *each, n) for each, n in zip(found, left, strict=True))
        return [replace(result, replayed=True) for result in results]


@Route("POST", "scores", Access.OWN, writes=True, errors=(BoardNotOpen, BoardClosed, Unsupported))
class SubmitScores(BoardRequest[list[Result]]):
    """Record a score, or a list of them, all or none. An `Idempotency-Key` makes a retry safe."""

    scores: Annotated[object, _SCORES]
    idempotency_key: Annotated[str | None, IDEMPOTENCY_KEY] = None
    backfill: Annotated[
        bool, fields.flag("Allow finished periods and closed boards. Admin only.")
    ] = False
    ranks: Annotated[bool, fields.flag("False gives only outcomes, which costs less.")] = True
    # The network address of a guest caller. Only the server sets it.
    guest_address: str | None = None

    @property
    def items(self) -> list[object]:
        return self.scores if isinstance(self.scores, list) else [self.scores]

    def blame(self, index: int, error: RankboardError) -> RankboardError:
        return error.within(f"items[{index}]") if isinstance(self.scores, list) else error

    async def answer(self, session: Session, caller: Caller) -> list[Result]:
        if self.backfill:
            access.require_admin(caller, "backfill")
        done = await session.run(self.board, self.guard(caller), self._write, caller, session)
        if isinstance(done, list):
            return done
        try:
            return await session.run(
                self.board, self.guard(caller), done.replay, caller, self.ranks
            )
        except StoreUnavailable as error:
            # `StoreUnavailable` would promise that nothing was written, but this very call may have
            # applied the write.
            raise OutcomeUnknown(f"it was applied, but its ranks are unknown: {error}") from error

    async def _write(
        self, state: State, caller: Caller, session: Session
    ) -> list[Result] | _Repeat:
        blocklist = session.blocklist() if token_checks.checks_names(caller, state) else None
        scores = await self._parsed(state, caller, blocklist)
        digests = None
        if self.idempotency_key is not None:
            digests = receipts.for_scores(caller, self.idempotency_key, scores, self.backfill)
        try:
            admitted = self._admitted(state, caller, scores)
            if session.listed.players or not state.knows_bans:
                admitted = await writing.under_store_lists(session, state, admitted)
        except Refusal as refusal:
            if not digests or not (receipt := await receipts.find(state, digests.key)):
                raise self._explained(refusal, scores) from None
            return _Repeat(digests, scores, receipt)
        except StoreError:
            raise
        except RankboardError:
            # A retry may arrive after a close or a ban, although its first try was accepted.
            if digests and (receipt := await receipts.find(state, digests.key)):
                return _Repeat(digests, scores, receipt)
            raise
        write = writing.plan(
            state, admitted, digests and digests.ticket(state, admitted), ranks=self.ranks
        )
        if caller.player and state.settings.review_top:
            quotas = review.quotas(caller.player, self.guest_address)
            write = replace(write, quotas=quotas, overflows=state.hides_scores)
        try:
            written = await writing.send(state, write)
        except Refusal as refusal:
            raise self._explained(refusal, admitted) from None
        if isinstance(written, Receipt):
            # The store returns a receipt only for a write that has an idempotency key.
            assert digests
            return _Repeat(digests, scores, written)
        return [
            _result(
                state,
                caller,
                score.periods,
                it.periods[0].outcome if it.periods and it.periods[0] else "pending",
                it.periods if self.ranks else (),
                it.attempt,
                it.previous,
                it.attempts_left,
            )
            for score, it in zip(admitted, written, strict=True)
        ]

    def _explained(self, refusal: Refusal, scores: list[Score]) -> RankboardError:
        score = scores[refusal.index]
        return self.blame(refusal.index, explain(refusal, score.player, score.expected))

    async def _parsed(
        self, state: State, caller: Caller, blocklist: Blocklist | None
    ) -> list[Score]:
        items, scores = self.items, []
        if len(items) > 1 and len(items) > (most := writing.most_items(state)):
            raise InvalidInput(
                f"must hold at most {most} on this board ({limits.LIST_ITEMS} items, and"
                f" {limits.LIST_PLACINGS:,} items times rankings); send several lists",
                "items",
            )
        for index, item in enumerate(items):
            if not caller.has_key:
                item = token_checks.own_score(caller, item)
            try:
                given = checked(item)
                if blocklist:
                    token_checks.vet(given, state, blocklist)
                scores.append(_parse(state, given))
            except RankboardError as error:
                raise self.blame(index, error) from None
            if (
                blocklist or scores[-1].metadata
            ) and index % _ITEMS_PER_STEP == _ITEMS_PER_STEP - 1:
                await state.pause()
        return scores

    def _admitted(self, state: State, caller: Caller, scores: list[Score]) -> list[Score]:
        if not self.backfill:
            state.schedule.require_open()
        admitted = []
        for index, score in enumerate(scores):
            try:
                if access.is_masked(caller, state):
                    _require_no_probe(state, score)
                token_checks.require_no_team(caller, state, score.segments)
                admitted.append(writing.admit(state, score, backfill=self.backfill))
            except RankboardError as error:
                raise self.blame(index, error) from None
        if (
            state.settings.leagues
            and len({writing.league_period(state, it) for it in admitted}) > 1
        ):
            # A player's tier comes from their last cohort as it stood before the whole list, so a
            # list cannot span league periods.
            raise InvalidInput(
                "must all be in one period of the league; send several lists", "items"
            )
        return admitted


def checked(item: object) -> dict[str, Any]:
    """The fields that a submission gives, checked as far as they can be without its board."""
    if isinstance(item, Submission):
        return fields.given(item)
    if not isinstance(item, Mapping):
        raise InvalidInput(f"must be an object with a player and a score, not {quoted(item)}")
    try:
        submission = Submission(**item)
    except TypeError:
        fields.require_known(item, Submission.__struct_fields__)
        raise InvalidInput("is required", "score" if "player" in item else "player") from None
    return fields.given(submission)


def _parse(state: State, given: dict[str, Any]) -> Score:
    """Check all of a submission that does not depend on the time or a changeable bound."""
    codec, expected = state.codec, given.get("if_score", UNSET)
    if "period" in given and "at" in given:
        raise InvalidInput("goes instead of at, not with it", "period")
    return Score(
        given["player"].encode(),
        codec.encode(given["score"]),
        (),
        to_micros(given["at"]) if "at" in given else None,
        given.get("name"),
        bytes(given["metadata"]) if "metadata" in given else None,
        segments.parse_patch(state.settings, given["segments"]) if "segments" in given else b"",
        expected if expected is None or expected is UNSET else codec.encode(expected, "if_score"),
        given.get("hold", False),
        played_in=state.schedule.named_by_score(given["period"]) if "period" in given else None,
        stage=state.stage_number(given.get("stage"))
        if state.settings.stages or "stage" in given
        else 0,
    )


def _require_no_probe(state: State, score: Score) -> None:
    """On a blind board, reject any submission whose success or failure could reveal a score."""
    if score.expected is not UNSET:
        raise BoardBlind("would reveal a score on a blind board; leave it out", "if_score")
    codec, most = state.codec, limits.BLIND_SUM_UNITS
    if state.settings.keep == "sum" or score.stage:
        for column, scale in enumerate(codec.scales):
            if abs(codec.units(score.packed, column)) > most:
                raise BoardBlind(
                    f"must be within {scale.number(most)} of zero on a blind board that adds"
                    " scores, where an overflow would reveal the total",
                    "score",
                )


def _result(
    state: State,
    caller: Caller,
    periods: Sequence[Period],
    outcome: Outcome,
    placed: Sequence[Placed | None],
    key: bytes,
    held: tuple[bytes, int] | None,
    attempts_left: int | None,
) -> Result:
    if access.is_masked(caller, state):
        return Result(ACCEPTED, None, None, False, [], attempts_left=attempts_left)
    attempt = log.attempt_id(state.record.name, key) if key else None
    # There are no placings if the score is pending or the caller asked for no ranks.
    if not placed:
        return Result(outcome, None, None, False, [], attempt, None, attempts_left)
    placings = []
    for period, each in zip(periods, placed, strict=True):
        if each:
            score, scopes = state.codec.decode(each.row.key), segments.split(each.row.segments)
            stage = state.stage_name(period.id) if state.settings.stages else None
            own = stages.split(period.id)[0] if stage else period.id
            placings.append(Placing(own, None, each.outcome, score, each.row.rank, stage))
            for scope, rank in zip(scopes, each.segment_ranks, strict=False):
                label = segments.label(state.settings.segments, scope)
                placings.append(Placing(own, label, each.outcome, score, rank, stage))
    entry = placed[0] and state.show((placed[0].row,), for_json=caller.over_http)[0]
    previous = held and Previous(state.codec.decode(held[0]), held[1])
    among_totals = placed[len(placed) // 2] if state.settings.stages else None
    total = state.show((among_totals.row,), caller.over_http)[0] if among_totals else None
    return Result(outcome, entry, previous, False, placings, attempt, total, attempts_left)
