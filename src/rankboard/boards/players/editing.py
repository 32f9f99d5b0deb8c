"""Editing a member's name, segments or entry."""

from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any

from msgspec import UNSET, Raw, UnsetType
from msgspec.structs import replace

from rankboard.boards.core import access, ban_steps, trail
from rankboard.boards.core.access import Access, Caller
from rankboard.boards.core.commit import Draft, amend
from rankboard.boards.core.refusals import explain
from rankboard.boards.core.request import Ago, BoardRequest, PeriodName, PlayerId, Route, Stage
from rankboard.boards.core.session import Session
from rankboard.boards.core.state import State
from rankboard.boards.history import logs
from rankboard.boards.rankings.lookups import GetEntry
from rankboard.model.errors import (
    BoardClosed,
    InvalidInput,
    InvalidScore,
    NotFound,
    OutcomeUnknown,
    PlayerBanned,
    PlayerNotFound,
    StoreUnavailable,
)
from rankboard.model.input import fields
from rankboard.model.input.fields import Field
from rankboard.model.input.scores import ScoreLike
from rankboard.model.rules import keep, players, segments, stages
from rankboard.model.rules.keys import WORD
from rankboard.model.rules.players import Edit, Player, Refusal
from rankboard.model.shapes import Entry, Submission
from rankboard.model.stored.actions import Verb
from rankboard.model.time.periods import Period

Segments = Annotated[Mapping[str, str | None] | None, fields.SEGMENTS.in_body()]
CLEARABLE_NAME = replace(
    fields.NAME.in_body(),
    about="The name to show, or null for none.",
    schema=fields.or_null(fields.NAME.schema),
    read=lambda value, name: fields.NAME.read("" if value is None else value, name),
)
_SWITCH = fields.switch(
    "Keep submissions and joins from changing the name. It needs a moderator."
).in_body()
LOCK = replace(_SWITCH, read=lambda it, name: None if it is None else _SWITCH.read(it, name))
_NEW_SCORE = Field(
    "Overwrites their entry. It needs a moderator.", fields.SCORE, errors=(InvalidScore,)
).in_body()
_METADATA = fields.declared(Submission)["metadata"]
_NEW_METADATA = replace(
    _METADATA.in_body(),
    about="Replaces their entry's, or null for none.",
    read=lambda value, name: None if value is None else _METADATA.read(value, name),
)
# The JSON schema of an edit's body that asks for no change, which the route refuses.
_NO_EDIT = {
    "properties": {
        "name": {"not": {}},
        "metadata": {"not": {}},
        "score": {"type": "null"},
        "lock": {"type": "null"},
        "segments": {"maxProperties": 0},
    }
}


@Route(
    "PATCH",
    "players/{player}",
    Access.EDITOR,
    writes=True,
    body="Edit",
    refuses=_NO_EDIT,
    errors=(PlayerBanned, PlayerNotFound, BoardClosed),
)
class EditPlayer(BoardRequest[Entry | None]):
    """Change a name, segments or an entry. It is 204 if there is no entry to show."""

    player: PlayerId
    name: Annotated[str | UnsetType | None, CLEARABLE_NAME] = UNSET
    segments: Segments = None
    score: Annotated[ScoreLike | None, _NEW_SCORE] = None
    period: PeriodName = None
    ago: Ago = 0
    metadata: Annotated[Any, _NEW_METADATA] = UNSET
    lock: Annotated[bool | None, LOCK] = None
    stage: Stage = None

    async def answer(self, session: Session, caller: Caller) -> Entry | None:
        period = await session.run(self.board, self.guard(caller), self._edit, caller)

        async def read(state: State) -> Entry | None:
            own = GetEntry(self.board, self.player, period=period, exact=True, stage=self.stage)
            return None if access.is_masked(caller, state) else await own.on(state, caller)

        try:
            return await session.run(self.board, None, read)
        # The board or the period was deleted just after the edit.
        except NotFound:
            return None
        except StoreUnavailable as error:
            raise OutcomeUnknown(
                f"the change was made, but its rank is unknown: {error}"
            ) from error

    async def _edit(self, state: State, caller: Caller) -> str:
        """Apply the edit, and return the id of the period that the request named."""
        schedule, named = state.schedule, state.schedule.find(self.period, self.ago)
        name, change = None if self.name is UNSET else self.name, self._change(state, caller, named)
        is_staged = self.stage is not None or (state.settings.stages and change.periods)
        stage = state.stage_number(self.stage) if is_staged else 0
        touched = [named, *change.periods, *(schedule.movable if change.segments else ())]
        change = replace(change, periods=[stages.within(it, stage) for it in change.periods])
        touched += [shown := stages.within(named, stage), *change.periods]
        renames = name is not None or self.lock is not None
        if not (renames or change.periods or change.segments):
            raise InvalidInput(
                "there is nothing to change; give a name, segments, a score or metadata"
            )
        state.board.capabilities.require(name=renames, metadata=change.metadata)

        # A caller who may not learn that a score was held can edit its metadata like any other's.
        is_hidden = change.metadata and access.is_masked(caller, state)
        may_enter = is_hidden and shown.id in await logs.could_enter(state, change.player)

        def edit(held: Player, draft: Draft) -> None:
            own, time = change if change.score else _alike(change, held, shown), draft.time
            if may_enter and shown.id not in held.entries:
                _log_for_later(change, held, time.stamp())
                own = replace(own, metadata=None)
            players.edit(held, own, state.rules, time)
            if renames:
                players.rename(held, name, self.lock, time.now, admin=caller.moderates)
            _record(state, caller, own, draft)

        write = partial(amend, state, change.player, [period.id for period in touched], edit)
        try:
            await ban_steps.after_erasure(state, [change.player], write)
        except Refusal as refusal:
            raise explain(refusal, change.player) from None
        return named.id

    def _change(self, state: State, caller: Caller, named: Period) -> Edit:
        """Build the edit of everything but the name, and check that the caller may make it."""
        change = Edit(str(self.player).encode(), segments=patch_of(state, self.segments))
        schedule = state.schedule
        if self.lock is not None:
            access.require_moderator(caller, "locking or unlocking a name")
        if self.score is not None:
            access.require_moderator(caller, "overwriting a score")
            change = replace(change, score=state.codec.encode(self.score))
        elif change.segments:
            schedule.require_not_closed()
        if self.metadata is not UNSET:
            if schedule.is_over(named):
                access.require_moderator(caller, "changing a finished period")
            change = replace(change, metadata=bytes(self.metadata or keep.NO_METADATA))
        if not (change.score or change.metadata):
            return change
        periods = [*schedule.current, *schedule.later_windows]
        return replace(
            change, periods=schedule.onward(named) if self.period or self.ago else periods
        )


def _alike(change: Edit, player: Player, named: Period) -> Edit:
    """Limit an edit to the periods whose entries have the same time as the named period's.

    Metadata describes one score, so it must go only to the entries that date from that score.
    """
    times = {period: held.head[-WORD:] for period, held in player.entries.items()}
    alike = [it for it in change.periods if times.get(it.id, b"") == times.get(named.id)]
    return replace(change, periods=alike)


def _log_for_later(change: Edit, player: Player, at: int) -> None:
    """Log new metadata for the entries that the player would gain if an attempt were accepted."""
    periods = [it.id for it in change.periods if it.id not in player.entries]
    player.record(change.player, at, "edit", periods, b"", at, change.metadata)


def _record(state: State, caller: Caller, change: Edit, draft: Draft) -> None:
    """Record what an edit changed in the profile, and in the first entry that it changed."""
    was, now = draft.before[change.player], draft.players[change.player]
    before, after = trail.differing(profile_of(state, was), profile_of(state, now))
    held = [it.id for it in change.periods if it.id in was.entries]
    edited = [it for it in held if _shown(was, it) != _shown(now, it)]
    period = stage = None
    for stored_id in edited[:1]:
        period, stage = stages.split(stored_id)[0], state.stage_name(stored_id)
        for values, player in (before, was), (after, now):
            head, metadata = _shown(player, stored_id)
            values |= {"score": state.codec.decode(head)} if change.score else {}
            values |= {"metadata": metadata and Raw(metadata)} if change.metadata else {}
    if after:
        verb: Verb = "edit" if edited or "segments" in after else "rename"
        draft.record(
            trail.action(caller, verb, change.player, before, after, period=period, stage=stage)
        )


def _shown(player: Player, period: str) -> tuple[bytes, bytes | None]:
    return player.entries[period].head, player.entries[period].metadata or None


def profile_of(state: State, player: Player) -> trail.Values:
    values = segments.unpack(state.settings.segments, player.profile.segments)
    return {"name": player.profile.name, "locked": player.profile.is_locked, "segments": values}


def patch_of(state: State, given: object) -> bytes:
    return b"" if given is None else segments.parse_patch(state.settings, given)
