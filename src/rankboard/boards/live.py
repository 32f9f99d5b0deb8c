"""Live views. A change is only a hint to read again; nothing is queued or replayed.

Viewers of the same view share a feed, and so one read and one encoding. Each viewer has room for
one frame, the latest, so one who stalls holds nothing up and costs nothing more.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property

from rankboard.boards import overview
from rankboard.boards.overview import ViewRequest
from rankboard.boards.session import Guard, Session
from rankboard.boards.state import State
from rankboard.model.errors import StoreUnavailable
from rankboard.model.instants import SECOND
from rankboard.model.shapes import View, to_json

# The least time between two reads of one view. Changes within it are sent as one.
PACE_SECONDS = 0.05
# After a crowd has been served, the loop is left this many times as long for writes and reads.
_REST = 3
_RETRY_SECONDS = 0.5


class Frame:
    """A view, and the settings that it was read under."""

    def __init__(self, view: View, state: State) -> None:
        self.view = view
        self.state = state

    @cached_property
    def json(self) -> str:
        return to_json(self.view).decode()


class Viewer:
    """An async iterator of frames. It ends when the store is closed, or on `stop`."""

    def __init__(self, feed: "_Feed", guard: Guard | None) -> None:
        self._feed = feed
        self._guard = guard
        self._ready = asyncio.Event()
        self._next: Frame | Exception | None = None
        self.started = False

    def refresh(self) -> None:
        """Ask for a frame that is read after now, whether or not anything has changed."""
        self._feed.owed.add(self)
        self._feed.stale.set()

    def stop(self) -> None:
        self.offer(StopAsyncIteration())

    def offer(self, item: Frame | Exception) -> None:
        if not isinstance(self._next, Exception):
            self._next, self.started = item, True
            self._ready.set()

    def __aiter__(self) -> "Viewer":
        return self

    async def __anext__(self) -> Frame:
        await self._ready.wait()
        item = self._next
        if not isinstance(item, Frame):
            raise item or StopAsyncIteration
        self._ready.clear()
        if self._guard:
            self._guard(item.state)
        return item


class _Feed:
    def __init__(self, session: Session, name: str, request: ViewRequest) -> None:
        self.viewers: set[Viewer] = set()
        self.owed: set[Viewer] = set()
        self.stale = asyncio.Event()
        self._session = session
        self._name = name
        self._request = request
        self._last: View | None = None
        self._changes_at = 0
        self._settling = False
        self.task = session.spawn(self._run())

    async def _run(self) -> None:
        while True:
            await self._until_stale()
            self.stale.clear()
            started = time.monotonic()
            owed, self.owed = self.owed, set()
            try:
                frame = await self._session.run(self._name, None, self._read)
            except Exception as error:
                await self._fail(error, owed)
                continue
            changed, self._last = frame.view != self._last, frame.view
            for viewer in self.viewers:
                if viewer in owed or (changed and viewer.started):
                    viewer.offer(frame)
            await asyncio.sleep(0)  # the viewers' turn
            await asyncio.sleep(max(PACE_SECONDS, _REST * (time.monotonic() - started)))

    async def _until_stale(self) -> None:
        if self._settling:  # nothing announces that a finished period has become final
            await self._wait(_RETRY_SECONDS)
            return
        while not self.stale.is_set() and (left := self._changes_at - self._session.clock()) > 0:
            # No longer than a second, since the clock may be set while we sleep.
            await self._wait(min(left / SECOND, 1))

    async def _wait(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.stale.wait()

    async def _read(self, state: State) -> Frame:
        view = await overview.view(state, self._request)
        schedule, (_, period) = state.schedule, state.locate(self._request.where)
        self._settling = schedule.final_from(period) <= schedule.now and not view.final
        self._changes_at = schedule.until
        return Frame(view, state)

    async def _fail(self, error: Exception, owed: set[Viewer]) -> None:
        """An outage is waited out by those who have a view to show meanwhile."""
        passing = isinstance(error, StoreUnavailable)
        for viewer in self.viewers:
            if (viewer.started and not passing) or (viewer in owed and not viewer.started):
                viewer.offer(error)
        self.owed |= owed & self.viewers
        self._changes_at = 0
        await asyncio.sleep(_RETRY_SECONDS if passing else PACE_SECONDS)


class Hub:
    """All of a session's feeds. It listens to a board only while someone watches it."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._feeds: dict[str, dict[ViewRequest, _Feed]] = {}
        self._listeners: dict[str, asyncio.Task[None]] = {}
        self._shut = False

    @contextmanager
    def viewer(self, name: str, request: ViewRequest, guard: Guard | None) -> Iterator[Viewer]:
        if name not in self._feeds:
            self._feeds[name] = {}
            listening = self._session.store.listen(name, lambda: self._mark_stale(name))
            self._listeners[name] = self._session.spawn(listening)
        feeds = self._feeds[name]
        if request not in feeds:
            feeds[request] = _Feed(self._session, name, request)
        feed = feeds[request]
        viewer = Viewer(feed, guard)
        feed.viewers.add(viewer)
        viewer.refresh()
        if self._shut:
            viewer.stop()
        try:
            yield viewer
        finally:
            feed.viewers.remove(viewer)
            feed.owed.discard(viewer)
            if not feed.viewers:
                feeds.pop(request).task.cancel()
            if not feeds:
                del self._feeds[name]
                self._listeners.pop(name).cancel()

    def shut(self) -> None:
        """End every viewer, and each that comes later."""
        self._shut = True
        self.dismiss()

    def dismiss(self) -> None:
        """End every viewer."""
        for feeds in self._feeds.values():
            for feed in feeds.values():
                for viewer in feed.viewers:
                    viewer.stop()

    def _mark_stale(self, name: str) -> None:
        for feed in self._feeds.get(name, {}).values():
            feed.stale.set()


def hub_of(session: Session) -> Hub:
    session.hub = session.hub or Hub(session)
    return session.hub


async def views(
    session: Session, name: str, request: ViewRequest, guard: Guard | None
) -> AsyncIterator[View]:
    with hub_of(session).viewer(name, request, guard) as viewer:
        async for frame in viewer:
            yield frame.view
