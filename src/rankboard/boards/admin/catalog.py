"""Requests about boards themselves: making, finding, changing and deleting them."""

from collections.abc import Mapping
from contextlib import aclosing, suppress
from typing import Annotated, ClassVar, NamedTuple

from msgspec.structs import asdict, replace

from rankboard.boards.competitions import teams
from rankboard.boards.core import access, jobs, revising, store_trail, trail
from rankboard.boards.core.access import Access, Caller
from rankboard.boards.core.request import BOARD, BoardRequest, Cursor, Request, Route, Size
from rankboard.boards.core.session import TRIES, Session, new_record, unsettled
from rankboard.boards.core.state import State
from rankboard.boards.seasons import announcing
from rankboard.model import limits
from rankboard.model.board.changing import (
    past_after,
    require_same,
    revived,
    switched_on,
    updated,
    with_discarded,
)
from rankboard.model.board.parsing import parse_settings
from rankboard.model.board.past import PastSettings
from rankboard.model.board.schedule import Lifetime, Schedule
from rankboard.model.board.settings import FIXED, GROWING, Changeable, Settings, read_fields
from rankboard.model.errors import (
    BoardNotFound,
    InvalidInput,
    InvalidScore,
    SettingsConflict,
    Unsupported,
    quoted,
)
from rankboard.model.input import cursors
from rankboard.model.input.fields import Field, Schema, flag, object_of
from rankboard.model.input.text import BOARD_NAME, board_name
from rankboard.model.shapes import BoardInfo, BoardList
from rankboard.model.stored import rows
from rankboard.model.stored.actions import StoredAction, Verb
from rankboard.model.time.instants import to_datetime
from rankboard.model.time.periods import ALL_TIME
from rankboard.stores.messages import BoardRecord, Fetched, Job, Unreadable, Wanted
from rankboard.stores.questions import Counters


def _each_checked(given: object, name: str) -> Mapping[str, object]:
    if not isinstance(given, Mapping):
        raise InvalidInput(f"must be a JSON object, not {quoted(given)}", "body")
    return read_fields(given)


def _settings(about: str, some: Schema) -> Field:
    # A caller may send back the whole `Settings` that they read, and the same checks apply.
    schema = {"anyOf": [some, {"allOf": [Settings, _ANY_SETTINGS]}]}
    about = f"Null stands for a setting's default. {about}"
    return Field(about, schema, _each_checked, "the body", (InvalidScore, SettingsConflict))


_ANY_SETTINGS = object_of("NewSettings", Settings)
_NEW = _settings("Another board's settings will do.", _ANY_SETTINGS)
_CHANGES = _settings(
    "The whole of `Settings` will do, if those that are fixed stay as they are.",
    object_of("SettingsChange", Settings, Changeable.__annotations__),
)


Prefix = Annotated[
    str,
    Field(
        "What their names start with.",
        {"type": "string", "pattern": f"^({BOARD_NAME.pattern})?$"},
        lambda value, name: "" if value in ("", None) else board_name(value, name),
    ),
]


@Route("GET", "/leaderboards", Access.ANYONE)
class ListBoards(Request[BoardList]):
    """List the boards that the caller may see."""

    size: Size = 100
    cursor: Cursor = None
    prefix: Prefix = ""

    def most_rows(self) -> int:
        return self.size

    async def answer(self, session: Session, caller: Caller) -> BoardList:
        found, following = await visible(session, caller, self.prefix, self.size, self.cursor)
        now = session.clock()
        listed = [
            BoardInfo(it.name, Lifetime(it.settings, now, it.past).status, it.settings)
            for it in found
        ]
        return BoardList(listed, following)


async def visible(
    session: Session, caller: Caller, prefix: str, size: int, cursor: str | None
) -> tuple[list[BoardRecord], str | None]:
    """A page of the boards that a caller may see, and the cursor to the next.

    A page ends early once its boards have as many stages between them as one board may have.
    """
    # Start just before the prefix. No board name holds a tilde, so `after` is past every name that
    # sorts before the prefix.
    after = prefix and f"{prefix[:-1]}{chr(ord(prefix[-1]) - 1)}~"
    after = max(after, cursors.place_in("boards", cursor).decode("ascii", "ignore"))
    found, stages, now = list[BoardRecord](), 0, session.clock()
    async with aclosing(session.pages(after, size + 1)) as pages:
        async for records in pages:
            for it in records:
                if not it.name.startswith(prefix):
                    return found, None
                # Skip a board whose settings cannot be read, because it may be private. `check`
                # reports such boards.
                if isinstance(it, Unreadable) or not access.may_see(caller, it.name, it.settings):
                    continue
                if (
                    it.settings.delete_after is None
                    or not Lifetime(it.settings, now, it.past).deleted
                ):
                    if len(found) == size or stages >= limits.STAGES:
                        return found, cursors.encode("boards", found[-1].name.encode())
                    found.append(it)
                    stages += len(it.settings.stages or ())
    return found, None


class Created(NamedTuple):
    settings: Settings
    is_new: bool


@Route("PUT", "", Access.KEY, writes=True, errors=(Unsupported,))
class CreateBoard(BoardRequest[Created]):
    """Create a board: 201, or 200 if it is there already with these settings."""

    board: Annotated[str, replace(BOARD, errors=())]
    settings: Annotated[Mapping[str, object], _NEW]
    dry_run: Annotated[bool, flag("Answer as usual, but create nothing.")] = False

    async def answer(self, session: Session, caller: Caller) -> Created:
        if self.settings.get("sorted_set") is not None:
            access.require_admin(caller, "sorted_set")
            # The set could be any key on the server, such as another board's.
            access.require_whole_store(caller, "sorted_set")
        new = new_board(session, self.board, parse_settings(self.settings))
        new.schedule.require_not_deleted()
        if self.dry_run:
            with suppress(BoardNotFound):
                return self._found((await session.load(self.board)).record, new)
            await session.store.vet(new.record)
            return Created(new.settings, True)
        for _ in range(TRIES):
            stored = await session.store.catalog.create(new.record, _first_job(new))
            if not session.remember(stored, new).schedule.deleted:
                return self._found(stored, new)
            await session.delete(stored)
        raise unsettled(self.board)

    def _found(self, stored: BoardRecord, new: State) -> Created:
        # Compare a changeable setting only if the caller gave it, because it may have been updated
        # since the board was created.
        require_same(stored.settings, new.settings, [*FIXED, *GROWING, *self.settings])
        return Created(stored.settings, stored.incarnation == new.record.incarnation)


def _first_job(new: State) -> Job | None:
    if new.settings.announce:
        return jobs.wake(new.record, new.clock())
    return next(iter(jobs.look_at(new.record, new.schedule.next_chore(new.clock()))), None)


def new_board(
    session: Session, name: str, settings: Settings, past: PastSettings | None = None
) -> State:
    """Return the state of a board that is not yet stored. Raises if the store cannot support it."""
    past = past or switched_on(settings, session.clock())
    state = session.state_of(new_record(name, settings, past))
    _require_supported(state, settings)
    return state


def _require_supported(state: State, settings: Settings) -> None:
    capabilities = state.board.capabilities
    capabilities.require(
        sorted_set=settings.sorted_set,
        # Leagues and teams are checked before the periods and segments that they need, so that the
        # error names the feature that the caller asked for.
        leagues=settings.leagues,
        teams=settings.teams,
        stages=settings.stages,
        max_attempts=settings.max_attempts,
        members_only=settings.members_only,
        max_members=settings.max_members,
        periods=settings.periods != (ALL_TIME,),
        columns=settings.columns,
        segments=settings.segments,
        ties=settings.ties == "dense",
        count_members=settings.count_members == "approximate",
        history=settings.history,
        announce=settings.announce,
        prizes=settings.prizes,
        top_percent=any(band.top_percent for band in settings.prizes),
        top=any((band.top or 0) > capabilities.deepest for band in settings.prizes),
    )


@Route("GET", "settings", Access.OUTLINE)
class GetSettings(BoardRequest[Settings]):
    """Read a board's settings."""

    async def answer(self, session: Session, caller: Caller) -> Settings:
        state = await session.load(self.board)
        access.guard(caller, Access.OUTLINE, state)
        return state.settings


_ANY_PENDING = Wanted(spans=[rows.under(rows.LISTS, 1)])
_ONLY_CHECK = flag("Only check. It also refuses a change that would delete the board at once.")


class _ChangeOfSettings(BoardRequest[Settings]):
    verb: ClassVar[Verb] = "update"

    def changed(self, state: State) -> Settings:
        return state.settings

    async def answer(self, session: Session, caller: Caller) -> Settings:
        async def commit(state: State) -> BoardRecord:
            settings = self.changed(state)
            _require_supported(state, settings)
            if state.settings.announce and not settings.announce:
                await announcing.catch_up(state)
            past = past_after(state.record.past, state.settings, settings, state.clock())
            gone = revived(state.schedule, Schedule(settings, state.schedule.now, past))
            if gone and await _was_ever_played(state):
                past = with_discarded(past, gone)
            action = self._action(caller, state.settings, settings)
            if not _ends_history(state, settings):
                return await revising.revise(state, settings, past, action=action)
            return await revising.revise(
                state, settings, past, wanted=_ANY_PENDING, check=_require_none, action=action
            )

        settings = session.remember(await session.run(self.board, None, commit)).settings
        await teams.count_current(session, self.board)
        return settings

    def _action(self, caller: Caller, old: Settings, new: Settings) -> StoredAction | None:
        # Stages are only ever added, and may be thousands, so their number stands for them.
        values = (asdict(it) | {"stages": len(it.stages or ())} for it in (old, new))
        before, after = trail.differing(*values)
        return trail.action(caller, self.verb, None, before, after) if after else None


def _ends_history(state: State, settings: Settings) -> bool:
    return state.settings.history and not settings.history


def _require_none(pending: Fetched) -> None:
    if pending.spans[0]:
        reason = "must stay on while attempts are pending, banned players' too; accept or void them"
        raise SettingsConflict(reason, "history")


async def _was_ever_played(state: State) -> bool:
    """Return True if the board has ever had a score.

    A board that has had no score has discarded nothing, so it may still be given past periods.
    """
    if await state.board.periods():
        return True
    (found,) = await state.board.read(state.locate()[0], Counters())
    return any(found.counts[2:])


@Route("PATCH", "settings", Access.ADMIN, writes=True)
class UpdateSettings(_ChangeOfSettings):
    """Change settings."""

    settings: Annotated[Mapping[str, object], _CHANGES]
    dry_run: Annotated[bool, _ONLY_CHECK] = False

    def changed(self, state: State) -> Settings:
        return updated(state.settings, self.settings)

    async def answer(self, session: Session, caller: Caller) -> Settings:
        if not self.dry_run:
            return await super().answer(session, caller)
        # Reload the settings, because a dry run makes no write that would detect a stale cache.
        await session.load(self.board)
        return await session.run(self.board, None, self._check)

    async def _check(self, state: State) -> Settings:
        settings = self.changed(state)
        _require_supported(state, settings)
        Lifetime(settings, state.clock()).require_not_deleted()
        if _ends_history(state, settings):
            _require_none(await state.board.fetch(_ANY_PENDING))
        return settings


@Route("POST", "close", Access.KEY, writes=True)
class CloseBoard(_ChangeOfSettings):
    """Close a board now, which makes its ranks final."""

    verb: ClassVar[Verb] = "close"

    def changed(self, state: State) -> Settings:
        settings = state.settings
        now = to_datetime(max(state.clock(), state.schedule.final_through))
        if state.schedule.status == "closed":
            return settings
        opens_at = settings.opens_at and min(settings.opens_at, now)
        return replace(settings, opens_at=opens_at, closes_at=now)


@Route("DELETE", "", Access.ADMIN, writes=True)
class DeleteBoard(BoardRequest[None]):
    """Delete a board at once, however large."""

    async def answer(self, session: Session, caller: Caller) -> None:
        await session.load(self.board)  # so that nothing is recorded if there is no such board
        await store_trail.Start(session, trail.action(caller, "delete", board=self.board)).record()
        await session.run(self.board, None, lambda state: state.store.catalog.delete(state.record))
        session.forget(self.board)
        # One round of garbage collection is enough to free all of a small board's data.
        await session.store.collect()
