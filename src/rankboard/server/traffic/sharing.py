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
        """Return the ETag.

        It hashes the body, since other programs can change a plain sorted set.
        """
        self._tag = self._tag or b'"%s"' % hashlib.sha256(self.body).hexdigest()[:24].encode()
        return self._tag


class Sharing:
    def __init__(self) -> None:
        self._unbegun: dict[Hashable, asyncio.Task[Encoded]] = {}

    def ask(self, question: Hashable, read: Callable[[], Awaitable[object]]) -> Awaitable[Encoded]:
        """Join a read of the same `question` that has not begun, or else start one.

        `question` must include everything that the answer depends on, including the caller's
        rights.
        """
        answer = self._unbegun.get(question)
        if answer is None or answer.cancelled():
            answer = self._unbegun[question] = asyncio.create_task(self._answer(question, read))
        return asyncio.shield(answer)

    async def _answer(self, question: Hashable, read: Callable[[], Awaitable[object]]) -> Encoded:
        await asyncio.sleep(0)  # let requests that have already arrived join this read
        del self._unbegun[question]
        return Encoded(await read())
