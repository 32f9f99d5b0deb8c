"""Callers who ask the same question at the same moment share one answer.

This is no cache. A caller can join only a read that has not begun, so every answer is at least as
new as the request for it.
"""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Hashable

from rankboard.model.shapes import to_json


class Encoded:
    """A reply as JSON."""

    __slots__ = ("_tag", "body")

    def __init__(self, reply: object) -> None:
        self.body = to_json(reply)
        self._tag = b""

    def tag(self) -> bytes:
        """Of the body, since another program can change a plain sorted set at any time."""
        self._tag = self._tag or b'"%s"' % hashlib.sha256(self.body).hexdigest()[:24].encode()
        return self._tag


class Sharing:
    def __init__(self) -> None:
        self._unbegun: dict[Hashable, asyncio.Task[Encoded]] = {}

    def ask(self, question: Hashable, read: Callable[[], Awaitable[object]]) -> Awaitable[Encoded]:
        """`question` must hold all that the answer depends on, the caller's rights too."""
        answer = self._unbegun.get(question)
        if answer is None or answer.cancelled():
            answer = self._unbegun[question] = asyncio.create_task(self._answer(question, read))
        return asyncio.shield(answer)

    async def _answer(self, question: Hashable, read: Callable[[], Awaitable[object]]) -> Encoded:
        await asyncio.sleep(0)  # for the requests that have arrived, but not yet been looked at
        del self._unbegun[question]
        return Encoded(await read())
