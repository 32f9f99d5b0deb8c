"""Rechecks the keys and tokens of live views, which stay open long after the first check."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from rankboard.boards.core.access import Caller
from rankboard.model.errors import RankboardError, Unauthorized


@dataclass(eq=False)
class _OpenView:
    credential: bytes
    caller: Caller
    end: Callable[[RankboardError], None]
    # The server's keys at the time when this view's credential last passed a check.
    passed_under: object = None


class OpenViews:
    """The open live views of callers who sent a key or a token."""

    def __init__(self) -> None:
        self._views: set[_OpenView] = set()

    @contextmanager
    def holding(
        self, credential: bytes | None, caller: Caller, end: Callable[[RankboardError], None]
    ) -> Iterator[None]:
        """Within this context, call `end` if the credential stops identifying `caller`."""
        view = _OpenView(credential or b"", caller, end)
        if credential:
            self._views.add(view)
        try:
            yield
        finally:
            self._views.discard(view)

    async def check(self, in_force: object, identify: Callable[[bytes], Awaitable[Caller]]) -> None:
        """End each view whose credential is no longer valid.

        Verifying a signature is slow, so views that already passed under `in_force` are skipped.
        """
        for view in [view for view in self._views if view.passed_under != in_force]:
            try:
                if await identify(view.credential) != view.caller:
                    raise Unauthorized("that key now has another role; connect again")
                view.passed_under = in_force
            except RankboardError as error:
                view.end(error)
            await asyncio.sleep(0)
