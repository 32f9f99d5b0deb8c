"""A submission's path: parse it, admit it to its periods, write it, and shape the reply."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from rankboard.boards import receipts
from rankboard.boards.session import Guard, Session
from rankboard.boards.state import State
from rankboard.model import limits, segments
from rankboard.model.errors import (
    BoardBlind,
    InvalidInput,
    InvalidScore,
    OutcomeUnknown,
    PlayerBanned,
    PlayerNotFound,
    RankboardError,
    ScoreConflict,
    StoreUnavailable,
    quoted,
)
from rankboard.model.instants import parse_instant
from rankboard.model.players import Change, Refusal
from rankboard.model.schedule import AHEAD
from rankboard.model.shapes import Placing, Previous, Result, Submission
from rankboard.model.text import display_name, metadata_json, player_id
from rankboard.stores.contract import Applied, Placed, Receipt, Write


class Batch(NamedTuple):
    items: Sequence[object]
    # Whether the caller sent a list, so that errors name an item's index.
    listed: bool
    backfill: bool
    idempotency_key: bytes | None
    # Whose idempotency keys these are.
    caller: str = ""
    # Whether a blind board hides its scores from the caller.
    masked: bool = False

    def blame(self, index: int, error: RankboardError) -> RankboardError:
        return error.within(f"items[{index}]") if self.listed else error


class _Repeat(NamedTuple):
    """A write that its idempotency key shows to have been made."""

    claim: receipts.Claim
    changes: list[Change]
    receipt: Receipt


async def submit(session: Session, name: str, guard: Guard | None, batch: Batch) -> list[Result]:
    done = await session.run(name, guard, _write, batch)
    if isinstance(done, list):
        return done
    try:
        return await session.run(name, guard, _replay, *done)
    except StoreUnavailable as error:
        # That would promise that nothing was written, but this very call may have been the first.
        raise OutcomeUnknown(f"it was applied, but its ranks could not be read: {error}") from error


async def _write(state: State, batch: Batch) -> list[Result] | _Repeat:
    changes = []
    _require_small(state, len(batch.items))
    for index, item in enumerate(batch.items):
        try:
            changes.append(parse(state, _as_submission(item)))
        except RankboardError as error:
            raise batch.blame(index, error) from None
    claim = receipts.claim(batch.caller, batch.idempotency_key, changes, batch.backfill)

    try:
        admitted = _admit_all(state, batch, changes)
    except RankboardError:
        # A retry may arrive after the close, though its first try got in.
        if claim and (receipt := await state.store.receipt(state.record, claim.key)):
            return _Repeat(claim, changes, receipt)
        raise

    schedule = state.schedule
    ticket = claim and claim.ticket(schedule, admitted)
    write = Write(admitted, state.rules, schedule.since, schedule.until, ticket)
    try:
        written = await state.store.write(state.record, write)
    except Refusal as refusal:
        raise batch.blame(refusal.index, explain(refusal, admitted[refusal.index])) from None
    if isinstance(written, Receipt):
        assert claim  # only a ticket brings a receipt
        return _Repeat(claim, changes, written)
    return [_result(state, *pair) for pair in zip(admitted, written, strict=True)]


def parse(state: State, item: Submission) -> Change:
    """Check all of a submission that does not depend on the time or a changeable bound."""
    expected: bytes | UnsetType | None = UNSET
    if item.if_score is not UNSET:
        expected = None if item.if_score is None else state.codec.encode(item.if_score, "if_score")
    names = state.settings.segments
    return Change(
        player_id(item.player),
        state.codec.encode(item.score),
        (),
        None if item.at is None else parse_instant(item.at, "at"),
        None if item.name is None else display_name(item.name),
        None if item.metadata is None else metadata_json(item.metadata),
        b"" if item.segments is None else segments.parse_patch(names, item.segments),
        expected,
    )


def admit(state: State, change: Change, *, backfill: bool) -> Change:
    """The change with the periods that it goes to, if the board takes it now."""
    state.codec.require_within_bounds(change.score or b"")
    if change.at is not None and change.at > state.clock() + AHEAD:
        raise InvalidInput(
            f"must be at most {limits.AHEAD_SECONDS // 60} minutes ahead;"
            " check the sender's clock, or leave it out",
            "at",
        )
    return replace(change, periods=state.schedule.reached_by(change.at, backfill=backfill))


def explain(refusal: Refusal, change: Change) -> RankboardError:
    who = quoted(change.player.decode())
    match refusal.reason:
        case "banned":
            return PlayerBanned(f"{who} is banned from this board", "player")
        case "absent":
            return PlayerNotFound(f"{who} has no entry here; submit a score first", "player")
        case "overflow":
            return InvalidScore(f"would take the total of {who} beyond 64 bits", "score")
        case "unexpected":
            state = "is ranked already" if change.expected is None else "does not hold that score"
            return ScoreConflict(f"{who} {state}; read their entry and try again", "if_score")


def _admit_all(state: State, batch: Batch, changes: list[Change]) -> list[Change]:
    if not batch.backfill:
        state.schedule.require_open()
    admitted = []
    for index, change in enumerate(changes):
        try:
            if batch.masked and state.hides_scores:
                _require_no_probe(state, change)
            admitted.append(admit(state, change, backfill=batch.backfill))
        except RankboardError as error:
            raise batch.blame(index, error) from None
    return admitted


def _require_no_probe(state: State, change: Change) -> None:
    """Whether a write is refused must not depend on a hidden score."""
    if change.expected is not UNSET:
        raise BoardBlind("would reveal a score on a blind board; leave it out", "if_score")
    codec, most = state.codec, limits.BLIND_SUM_UNITS
    if state.settings.keep == "sum":
        for column, scale in enumerate(codec.scales):
            if abs(codec.units(change.score or codec.zero, column)) > most:
                raise BoardBlind(
                    f"must be within {scale.number(most)} of zero on a blind sum board,"
                    " where an overflow would reveal the total",
                    "score",
                )


def most_items(state: State) -> int:
    """How long a list this board takes."""
    rankings = len(state.settings.periods) * (1 + len(state.settings.segments))
    return min(limits.LIST_ITEMS, limits.LIST_PLACINGS // rankings)


def _require_small(state: State, count: int) -> None:
    if count > 1 and count > (most := most_items(state)):
        raise InvalidInput(
            f"must hold at most {most} on this board ({limits.LIST_ITEMS} items, and"
            f" {limits.LIST_PLACINGS:,} items times rankings); send several lists",
            "items",
        )


def _as_submission(item: object) -> Submission:
    if isinstance(item, Submission):
        return item
    if not isinstance(item, Mapping):
        raise InvalidInput(f"must be an object with a player and a score, not {quoted(item)}")
    try:
        return Submission(**item)
    except TypeError:
        fields = Submission.__struct_fields__
        for name in item:
            if name not in fields:
                known = ", ".join(fields)
                raise InvalidInput(f"{quoted(name)} is not a field; they are {known}") from None
        raise InvalidInput("is required", "score" if "player" in item else "player") from None


def _result(state: State, change: Change, applied: Applied) -> Result:
    first, previous = applied.periods[0], None
    if applied.previous:
        key, rank = applied.previous
        previous = Previous(state.codec.decode(key), rank)
    placings = _placings(state, [period.id for period in change.periods], applied.periods)
    return Result(first.outcome, state.entry(first.row), previous, False, placings)


async def _replay(
    state: State, claim: receipts.Claim, changes: list[Change], receipt: Receipt
) -> list[Result]:
    results = []
    for periods, outcome, placed in await receipts.replay(state, claim, changes, receipt):
        entry = placed[0] and state.entry(placed[0].row)
        results.append(Result(outcome, entry, None, True, _placings(state, periods, placed)))
    return results


def _placings(
    state: State, periods: Sequence[str], placed: Sequence[Placed | None]
) -> list[Placing]:
    placings = []
    for period, each in zip(periods, placed, strict=True):
        if each is None:
            continue
        score = state.codec.decode(each.row.key)
        placings.append(Placing(period, None, each.outcome, score, each.row.rank))
        for scope, rank in zip(segments.split(each.row.segments), each.segment_ranks, strict=False):
            label = segments.label(state.settings.segments, scope)
            placings.append(Placing(period, label, each.outcome, score, rank))
    return placings
