"""One request, as a route's handler sees it."""

from collections.abc import Mapping
from typing import Any

from starlette.types import Receive

from rankboard.boards.board import AsyncBoard
from rankboard.boards.collection import AsyncBoards
from rankboard.boards.state import State
from rankboard.model import limits
from rankboard.model.errors import InvalidInput, quoted
from rankboard.model.text import exact_json
from rankboard.server import access
from rankboard.server.access import Access
from rankboard.server.auth import Caller
from rankboard.server.problems import BodyTooLarge, MalformedRequest

# A client still sending when the reply comes sees only a broken pipe, so read on for a while.
_DRAINED_BYTES = 4 * limits.BODY_BYTES


class Request:
    __slots__ = ("_access", "_receive", "boards", "caller", "headers", "masked", "name", "player")

    def __init__(
        self,
        boards: AsyncBoards,
        caller: Caller,
        rule: Access,
        names: tuple[str, str],
        headers: Mapping[bytes, bytes],
        receive: Receive,
    ) -> None:
        self.boards = boards
        self.caller = caller
        self.name, self.player = names
        self.headers = headers
        # Whether the settings that the last store call ran under hid scores from this caller.
        self.masked = True
        self._access = rule
        self._receive = receive

    @property
    def board(self) -> AsyncBoard:
        """The board in the path, which refuses whatever the route's rule does not allow."""
        return AsyncBoard(self.boards._session, self.name, guard=self.guard)

    def guard(self, state: State) -> None:
        access.guard(self.caller, self._access, state)
        self.masked = access.is_masked(self.caller, state)

    async def json(self) -> Any:
        """The body, with every number exact. An empty one stands for `{}`."""
        body, size, more = [], 0, True
        declared = self.headers.get(b"content-length", b"0")
        if declared.isdigit() and int(declared) > _DRAINED_BYTES:
            size = int(declared)
        while more and size <= _DRAINED_BYTES:
            message = await self._receive()
            if message["type"] != "http.request":
                raise MalformedRequest("the connection closed before the body's end")
            chunk, more = message.get("body", b""), message.get("more_body", False)
            size += len(chunk)
            if size <= limits.BODY_BYTES:
                body.append(chunk)
        if size > limits.BODY_BYTES:
            raise BodyTooLarge(f"must be at most {limits.BODY_BYTES >> 20} MiB", "body")
        try:
            return exact_json(b"".join(body) or b"{}", "body")
        except InvalidInput as error:
            raise MalformedRequest(error.reason, error.field) from None

    async def fields(self, *known: str) -> dict[str, Any]:
        """The body as an object. If fields are named, it may have no others."""
        body = await self.json()
        if not isinstance(body, dict):
            raise InvalidInput(f"must be a JSON object, not {quoted(body)}", "body")
        for name in body:
            if known and name not in known:
                raise InvalidInput(f"{quoted(name)} is not a field; they are {', '.join(known)}")
        return body
