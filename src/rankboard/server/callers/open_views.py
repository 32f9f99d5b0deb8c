"""A live view lasts long after its key or token was checked, so it is checked again."""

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
    # The keys that were in force when it last passed.
    passed_under: object = None


class OpenViews:
    """Those of callers who sent a key or a token."""

    def __init__(self) -> None:
        self._views: set[_OpenView] = set()

    @contextmanager
    def holding(
        self, credential: bytes | None, caller: Caller, end: Callable[[RankboardError], None]
    ) -> Iterator[None]:
        """Within this, `end` is called if the credential stops standing for that caller."""
        view = _OpenView(credential or b"", caller, end)
        if credential:
            self._views.add(view)
        try:
            yield
        finally:
            self._views.discard(view)

    async def check(self, in_force: object, identify: Callable[[bytes], Awaitable[Caller]]) -> None:
        """A signature is slow to verify, so only views that have not passed under these keys."""
        for view in [view for view in self._views if view.passed_under != in_force]:
            try:
                if await identify(view.credential) != view.caller:
                    raise Unauthorized("that key now has another role; connect again")
                view.passed_under = in_force
            except RankboardError as error:
                view.end(error)
            await asyncio.sleep(0)
