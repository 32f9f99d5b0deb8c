"""Turning checked scores into a store's write, for a submission or an import."""

from collections.abc import Sequence
from functools import partial

from msgspec import UNSET
from msgspec.structs import replace

from rankboard.boards.core import ban_steps, jobs, store_lists
from rankboard.boards.core.session import Session
from rankboard.boards.core.state import State
from rankboard.model import limits
from rankboard.model.board.schedule import AHEAD
from rankboard.model.errors import (
    InvalidInput,
)
from rankboard.model.rulebook import Rulebook
from rankboard.model.rules import stages
from rankboard.model.rules.players import Refusal, Score
from rankboard.model.stored.rows import Receipt
from rankboard.stores.messages import Applied, Ticket, Watch, Write

# What a write may hold that a store may refuse.
_OF_WRITES = {"idempotency_key", "at", "name", "metadata", "if_score"}


def most_items(state: Rulebook) -> int:
    """Return the most scores that one submitted list may hold on this board."""
    settings = state.settings
    periods = len(settings.periods) + len(state.schedule.later_windows)
    rankings = periods * (1 + len(settings.segments) + bool(settings.teams or settings.leagues))
    if settings.stages:
        # A score also changes a total. On some boards it may read or move all the stages.
        reaches_all = settings.best_stages or settings.segments
        rankings *= 3 + (len(settings.stages) // 10 if reaches_all else 0)
    return min(limits.LIST_ITEMS, limits.LIST_PLACINGS // rankings)


def league_period(state: State, score: Score) -> str:
    """Return the id of a score's league period, or an empty string if the board has no leagues."""
    at = state.schedule.now if score.at is None else score.at
    return state.schedule.kinds[0].containing(at).id if state.settings.leagues else ""


def admit(state: State, score: Score, *, backfill: bool) -> Score:
    """Return the score with the periods that it goes to. Raises if the board refuses it now."""
    state.codec.require_within_bounds(score.packed)
    if score.at is not None and score.at > state.clock() + AHEAD:
        raise InvalidInput(
            f"must be at most {limits.AHEAD_SECONDS // 60} minutes ahead;"
            " check the sender's clock, or leave it out",
            "at",
        )
    if score.hold:
        state.require_history("hold")
        if backfill:
            raise InvalidInput("cannot go with backfill, which is never held", "hold")
    if score.played_in:
        state.schedule.require_playable(score.played_in, backfill=backfill)
        score = replace(score, at=score.dated(state.schedule.now))
    periods, windows = state.schedule.reached_by(score.at, backfill=backfill)
    is_reviewed = state.settings.review_top and not (backfill or score.hold)
    hold = None if is_reviewed else score.hold
    counts_in = ""
    if state.settings.max_attempts and not backfill:
        # A score that is dated in a finished period of the first kind uses a current attempt.
        current = state.schedule.current[0]
        counts_in = (periods[0] if periods[0].kind == current.kind else current).id
    periods = score.going_to(periods)
    return replace(score, periods=periods, windows=windows, hold=hold, counts_in=counts_in)


async def under_store_lists(session: Session, state: State, scores: list[Score]) -> list[Score]:
    """Return the scores with store-wide locked names. Raises `Refusal` for a store-wide ban."""
    banned, locked = await store_lists.about(session, state, [it.player for it in scores])
    for index, score in enumerate(scores):
        if score.player in banned:
            raise Refusal("banned", index)
    if "name" in state.board.capabilities.refused or not locked:
        return scores
    return [replace(it, locked_name=locked.get(it.player)) for it in scores]


def plan(
    state: State, scores: Sequence[Score], ticket: Ticket | None = None, *, ranks: bool = True
) -> Write:
    board, schedule = state.board, state.schedule
    if not _OF_WRITES.isdisjoint(board.capabilities.refused):
        for score in scores:
            board.capabilities.require(
                idempotency_key=ticket,
                at=score.at is not None,
                name=score.name is not None,
                metadata=score.metadata,
                # Some stores cannot check `if_score` in a list that has several players.
                if_score=score.expected is not UNSET
                and any(c.player != score.player for c in scores),
            )
    watch = _watch(state, scores) if state.settings.announce else None
    earliest = schedule.final_through
    return Write(scores, state.rules, *schedule.span, ticket, ranks, watch=watch, earliest=earliest)


def _watch(state: State, scores: Sequence[Score]) -> Watch | None:
    """Return what the store must record for events, or None if these scores can cause no event."""
    dated = (period for score in scores if score.at is not None for period in score.reached)
    # On a closed board, a backfill reaches final periods even without a date.
    reached = (
        (p for it in scores for p in it.reached) if state.schedule.status == "closed" else dated
    )
    final = {
        period.id
        for period in set(reached)
        if not stages.is_stage(period.id) and state.is_announceable(period)
    }
    if not final and all(score.hold is False for score in scores):
        return None
    return Watch(final, state.new_cause(), jobs.wake(state.record, state.clock()))


async def send(state: State, write: Write) -> list[Applied] | Receipt:
    players = [score.player for score in write.scores]
    return await ban_steps.after_erasure(state, players, partial(state.board.submit, write))
