"""The receiving side of one HTTP request."""

import asyncio
import time
from collections.abc import Awaitable, Mapping
from contextlib import nullcontext
from typing import IO, Any, Protocol, TypeVar

from starlette.types import Receive, Scope

from rankboard.boards.api.backend import LocalBackend
from rankboard.boards.core.access import Caller
from rankboard.boards.core.request import Request, Route
from rankboard.model import limits
from rankboard.model.errors import Unauthorized
from rankboard.model.input.documents import exact_json
from rankboard.server.callers.auth import STRANGER, bearer
from rankboard.server.callers.door import Door
from rankboard.server.problems import BodyTimeout, BodyTooLarge, MalformedRequest, Overloaded
from rankboard.server.traffic.load import Allowance, Loads

T = TypeVar("T")

# How much of an oversized body is read and discarded before replying. A client that is still
# sending when the reply comes would see only a broken pipe.
_DRAINED_BYTES = 4 * limits.BODY_BYTES
# Larger bodies are parsed one at a time. At this size, the worst JSON takes about 1 ms to parse.
_LARGE_BODY_BYTES = 16 << 10


# The ASGI extension by which rankboard's own server offers a `Direct`.
DIRECT = "rankboard.direct"
Headers = list[tuple[bytes, bytes]]


class Direct(Protocol):
    """Short cuts past ASGI's messages, which would add a tenth to the cost of a request."""

    def has_body(self) -> bool:
        """Whether all of the request has arrived."""

    def send_whole(self, status: int, headers: Headers, body: bytes) -> bool:
        """Send a whole reply, without validating its headers.

        False if ASGI must be used instead.
        """


class NotRead(Exception):
    """The caller did not read a reply in time, so there is no use in sending them an error."""


class Call:
    """An incoming request, and the amounts of its caller's allowances that it holds."""

    def __init__(self, scope: Scope, backend: LocalBackend, loads: Loads, door: Door) -> None:
        self._scope = scope
        self.headers: dict[bytes, bytes] = dict(scope["headers"])
        self._direct: Direct | None = (scope.get("extensions") or {}).get(DIRECT)
        self.backend = backend
        self.loads = loads
        self.door = door
        self._held: list[tuple[Allowance, int]] = []
        # The attributes below are filled in as the request is parsed. `names` has the
        # path parameters.
        self.caller, self.load = STRANGER, loads.of(STRANGER)
        # Whom the key or token identifies. `caller` is who that is on the route's board.
        self.identified = STRANGER
        # Whose share of each allowance this call uses: a player's id, or for a guest,
        # their address.
        self._holder: str | None = None
        self.names: Mapping[str, str] = {}
        self.body: Any = None

    def admit(self, caller: Caller, route: Route) -> None:
        """Record the caller, and refuse one with no access to the route before reading the body."""
        # Record them first, so that the log of a refusal says whose it was.
        self.identified = self.caller = caller
        self.caller = route.admit(caller, self.names.get("board"))
        self.load = self.loads.of(self.caller)
        self._holder = self.address() if caller.guest else caller.player

    def address(self) -> str:
        return self.door.proxies.origin(self._scope)

    def require_known_address(self) -> None:
        self.door.proxies.require_known(self._scope)

    def spend_writes(self, count: int) -> None:
        """Count writes against the player's rate limit and then, for a guest, their address's.

        In that order, one runaway game cannot use up the limit of others at the same address.
        """
        if self.caller.player:
            self.load.player_writes.spend(count, self.caller.player)
        if self.caller.guest and self._holder:
            self.loads.guest_writes.spend(count, self._holder)

    def spend_account_call(self) -> None:
        """Count a token's merge, export or erasure against its player, and then its address."""
        if self.caller.player:
            self.loads.account_calls.spend(1, self.caller.player)
            self.loads.account_calls_by_address.spend(1, self.address())

    def answer(self, request: Request[T]) -> Awaitable[T]:
        return self.backend.answer(request, self.caller)

    def hold(self, allowance: Allowance, amount: int = 1) -> None:
        """Take some of an allowance until `release`."""
        allowance.require(amount, self._holder)
        allowance.add(amount, self._holder)
        self._held.append((allowance, amount))

    def release(self) -> None:
        while self._held:
            allowance, amount = self._held.pop()
            allowance.add(-amount, self._holder)

    def require_room_to_send(self, size: int) -> None:
        """Refuse a large reply if too many bytes are already waiting to be read.

        A small reply is never refused, so callers who do not read cannot block ordinary calls.
        """
        if size > limits.SMALL_REPLY_BYTES:
            self.load.unsent.require(size, self._holder)

    async def send_large(self, size: int, sending: Awaitable[None]) -> None:
        """Count a reply's bytes as unsent until it is sent, and give up on a slow caller."""
        self.load.unsent.add(size, self._holder)
        try:
            async with asyncio.timeout(limits.REPLY_SECONDS):
                await sending
        except TimeoutError:
            raise NotRead from None
        finally:
            self.load.unsent.add(-size, self._holder)

    async def read_body(self, receive: Receive) -> None:
        """Parse the JSON body into `self.body`, with exact numbers.

        An empty body counts as `{}`.
        """
        is_here = self._direct and self._direct.has_body()
        document = await (self._receive_all if is_here else self._wait_for_all)(receive)
        async with self.load.large_bodies if len(document) > _LARGE_BODY_BYTES else nullcontext():
            self.body = exact_json(document or b"{}", "body", MalformedRequest)

    async def read_file(self, receive: Receive, file: IO[bytes]) -> None:
        """Write the whole body to a file, and rewind that."""
        if self.headers.get(b"content-type", b"").lower().startswith(b"multipart/"):
            raise MalformedRequest("must be the file itself, and not a form that holds it", "body")
        declared = self.headers.get(b"content-length", b"0")
        expected, size, more = int(declared) if declared.isdigit() else 0, 0, True
        deadline = time.monotonic() + limits.FILE_SECONDS
        while more and max(size, expected) <= limits.FILE_BYTES:
            try:
                async with asyncio.timeout(min(limits.BODY_SECONDS, deadline - time.monotonic())):
                    message = await receive()
            except TimeoutError:
                raise BodyTimeout(
                    f"must arrive within {limits.FILE_SECONDS} seconds,"
                    f" and never pause for {limits.BODY_SECONDS}",
                    "body",
                ) from None
            if message["type"] != "http.request":
                raise MalformedRequest("the connection closed before the body's end")
            chunk, more = message.get("body", b""), message.get("more_body", False)
            size += len(chunk)
            try:
                while chunk:  # a file without a buffer may take only a part
                    chunk = chunk[file.write(chunk) :]
            except OSError as error:
                raise Overloaded(f"the server cannot keep the file: {error.strerror}") from None
        if max(size, expected) > limits.FILE_BYTES:
            raise BodyTooLarge(
                f"must be at most {limits.FILE_BYTES >> 20:,} MiB;"
                " gzip it, or import it where the server runs",
                "body",
            )
        if size < expected:
            raise MalformedRequest("the body is shorter than its Content-Length")
        # An upload may take minutes, in which its key may be withdrawn or lose its role.
        if await self.door.identify(bearer(self.headers)) != self.identified:
            raise Unauthorized("the key was changed while the file was being sent")
        file.seek(0)

    async def _wait_for_all(self, receive: Receive) -> bytes:
        self.load.uploads.require(1, self._holder)
        self.load.uploads.add(1, self._holder)
        try:
            async with asyncio.timeout(limits.BODY_SECONDS):
                return await self._receive_all(receive)
        except TimeoutError:
            raise BodyTimeout(f"must arrive within {limits.BODY_SECONDS} seconds", "body") from None
        finally:
            self.load.uploads.add(-1, self._holder)

    async def _receive_all(self, receive: Receive) -> bytes:
        most = limits.BODY_BYTES if self.caller.has_key else limits.BODY_BYTES_WITHOUT_KEY
        body, size, more = bytearray(), 0, True
        refusal: Overloaded | None = None
        declared = self.headers.get(b"content-length", b"0")
        if declared.isdigit() and int(declared) > _DRAINED_BYTES:
            size = int(declared)
        while more and size <= _DRAINED_BYTES:
            message = await receive()
            if message["type"] != "http.request":
                raise MalformedRequest("the connection closed before the body's end")
            chunk, more = message.get("body", b""), message.get("more_body", False)
            size += len(chunk)
            if size <= most and not refusal:
                try:
                    self.release()
                    self.hold(self.load.buffered, size)
                    body += chunk
                except Overloaded as error:
                    body, refusal = bytearray(), error.with_traceback(None)
            # Otherwise a stalled call would hold memory that no allowance counts.
            del message, chunk
        if size > most:
            without = "" if self.caller.has_key else " without a key"
            raise BodyTooLarge(f"must be at most {most >> 10:,} KiB{without}", "body")
        if refusal:
            raise refusal
        return bytes(body)
