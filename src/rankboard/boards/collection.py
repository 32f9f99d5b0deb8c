"""Connecting, and the verbs that concern a whole store."""

import os
from collections.abc import Callable, Generator, Iterable
from datetime import datetime
from typing import Any, Self, Unpack

from rankboard.boards import freshness, reads, upkeep
from rankboard.boards.board import AsyncBoard
from rankboard.boards.session import TRIES, Guard, Session, new_record, unsettled
from rankboard.boards.state import Where
from rankboard.model import cursors, limits
from rankboard.model.errors import BoardNotFound, InvalidInput, quoted
from rankboard.model.instants import SECOND, Clock, system_clock, to_micros
from rankboard.model.schedule import Lifetime
from rankboard.model.settings import FIXED, AllSettings, Settings, parse_settings, require_same
from rankboard.model.shapes import BoardInfo, BoardList, Entry, Report
from rankboard.model.text import Player, board_name, finite, player_id
from rankboard.stores import store_for

DEFAULT_STORE = "rankboard.db"

StoreURL = str | os.PathLike[str]
# Gives an aware datetime, or seconds since 1970 as `time.time` does.
UserClock = Callable[[], datetime | float]


def connect_async(
    url: StoreURL = DEFAULT_STORE, *, clock: UserClock | None = None, credential: object = None
) -> "AsyncBoards":
    """Open a store for asyncio code: use `async with`, or `await` it and `close` it later."""
    return AsyncBoards(new_session(url, clock, blocking=False, credential=credential))


def new_session(
    url: StoreURL, clock: UserClock | None, *, blocking: bool, credential: object = None
) -> Session:
    if not isinstance(url, str | os.PathLike):
        raise InvalidInput(f"must be a path or a URL, not {quoted(url)}", "store")
    micros = clock and _in_micros(clock)
    store = store_for(os.fspath(url), micros, blocking=blocking, credential=credential)
    return Session(store, micros or system_clock)


def _in_micros(clock: UserClock) -> Clock:
    def now() -> int:
        reading = clock()
        return to_micros(reading) if isinstance(reading, datetime) else round(reading * SECOND)

    return now


class AsyncBoards:
    """All the boards in one store. Share one among the tasks of an event loop."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Self:
        try:
            await self._session.store.open()
        except BaseException:
            await self.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Finish accepted writes, end live views and disconnect."""
        await self._session.close()

    async def create(self, name: str, **settings: Unpack[AllSettings]) -> AsyncBoard:
        """Make a board, or get the one that is there already with these settings."""
        return (await create(self._session, name, dict(settings)))[0]

    async def get(self, name: str) -> AsyncBoard:
        """The board of that name. Raises `BoardNotFound` if there is none."""
        state = await self._session.load(board_name(name))
        return AsyncBoard(self._session, name, state.settings)

    async def delete(self, name: str) -> bool:
        """Delete a board at once, however large. False if there was none."""
        session = self._session
        try:
            await session.run(board_name(name), None, lambda s: s.store.delete(s.record))
        except BoardNotFound:
            return False
        session.forget(name)
        await session.store.sweep()  # one step is all that a small board needs
        return True

    async def entries(
        self,
        player: Player,
        names: Iterable[str],
        *,
        period: str | None = None,
        ago: int = 0,
        exact: bool = False,
    ) -> dict[str, Entry | None]:
        """One player's entry, or None, on each of up to 100 boards."""
        return await entries(self._session, None, player, names, (period, ago, None), exact)

    async def erase(self, player: Player) -> int:
        """Delete all that the store holds about a player but their bans. Counts the boards."""
        erased = await self._session.store.erase(player_id(player))
        # Deleted boards and discarded periods may still hold them.
        await upkeep.tidy_fully(self._session)
        return erased

    async def tidy(self) -> bool:
        """Spend a moment clearing away what was deleted or has expired. True if more remains."""
        return await upkeep.tidy(self._session)

    async def refresh(self) -> int:
        """Bring Cosmos DB's `cached` and `buckets` ranks up to date. Counts those boards."""
        return await freshness.refresh(self._session, None)

    async def check(self, name: str | None = None, *, repair: bool = False) -> Report:
        """Finish all tidying, then audit each index against its entries. `repair` rebuilds it."""
        return await upkeep.check(self._session, None if name is None else board_name(name), repair)

    async def list(self, size: int = 100, *, cursor: str | None = None) -> BoardList:
        """A page of the boards, in name order."""
        return await listing(self._session, size, cursor, lambda name, settings: True)


async def create(session: Session, name: str, given: dict[str, object]) -> tuple[AsyncBoard, bool]:
    """The board, and whether this call made it."""
    wanted = new_record(board_name(name), parse_settings(given))
    schedule = session.state_of(wanted).schedule
    if schedule.deleted:
        raise InvalidInput("has passed already, so the board would be gone", "delete_after")
    for _ in range(TRIES):
        stored = await session.store.create(wanted, schedule.next_chore)
        if not session.remember(stored).schedule.deleted:
            # A changeable setting that is left out may have been updated since.
            require_same(stored.settings, wanted.settings, [*FIXED, *given])
            created = stored.incarnation == wanted.incarnation
            return AsyncBoard(session, name, stored.settings), created
        await session.delete(stored)
    raise unsettled(name)


async def listing(
    session: Session, size: object, cursor: object, visible: Callable[[str, Settings], bool]
) -> BoardList:
    size = limits.whole_number(size, "size", 1, limits.PAGE_SIZE)
    after = (
        "" if cursor is None else cursors.decode("boards", cursor, 1)[0].decode("ascii", "ignore")
    )
    found: list[BoardInfo] = []
    batch = size + 1
    while len(found) <= size:
        records = await session.store.boards(after, batch)
        for record in records:
            if len(found) <= size and visible(record.name, record.settings):
                life = Lifetime(record.settings, session.clock())
                if not life.deleted:
                    found.append(BoardInfo(record.name, life.status, record.settings))
        if len(records) < batch:
            break
        batch = max(batch, min(2 * batch, limits.PAGE_SIZE))
        after = records[-1].name
        await session.store.pause()
    following = cursors.encode("boards", found[size - 1].name.encode()) if found[size:] else None
    return BoardList(found[:size], following)


async def entries(
    session: Session,
    guard: Guard | None,
    player: Player,
    names: Iterable[str],
    where: Where,
    exact: bool = False,
) -> dict[str, Entry | None]:
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise InvalidInput(f"must be a list of board names, not {quoted(names)}", "boards")
    checked = dict.fromkeys(board_name(name, "boards") for name in finite(names, "boards"))
    if len(checked) > limits.BOARDS_PER_LOOKUP:
        raise InvalidInput(f"must name at most {limits.BOARDS_PER_LOOKUP}", "boards")
    found: dict[str, Entry | None] = {}
    for name in checked:
        if found:
            await session.store.pause()  # a read of SQLite never yields by itself
        found[name] = await session.run(name, guard, reads.entry, player, where, exact)
    return found
