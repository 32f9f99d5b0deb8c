"""The replying side of one HTTP request: its headers, and the record that is kept of it."""

import logging
import random
import re
import time
from collections.abc import Iterator

from starlette.types import Message, Receive, Scope, Send

from rankboard.model import limits, meter
from rankboard.server import logs
from rankboard.server.logs import log
from rankboard.server.metrics import metrics
from rankboard.server.problems import error_response
from rankboard.server.traffic.call import Call
from rankboard.server.traffic.sharing import Encoded

_USABLE_ID = re.compile(rb"[\w.:-]{1,64}")
# A cache may keep a reply, but must ask before each use, so none is older than the last write.
_FOR_ANYONE = [(b"cache-control", b"public, no-cache"), (b"vary", b"Authorization")]
_FOR_THE_CALLER = [(b"cache-control", b"private, no-cache")]


class Exchange:
    __slots__ = (
        *("_began", "_id", "_meter", "_receive", "_scope", "_send"),
        *("headers", "is_action", "operation", "call", "started", "writes"),
    )

    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._scope = scope
        self._receive = receive
        self._send = send
        self._began = time.perf_counter()
        self.headers: dict[bytes, bytes] = dict(scope["headers"])
        offered = self.headers.get(b"x-request-id")
        self._id = offered.decode() if offered and _USABLE_ID.fullmatch(offered) else _new_id()
        self._meter = meter.Meter()
        logs.request_id.set(self._id)
        meter.current.set(self._meter)
        # Filled in as each becomes known.
        self.operation = "other"
        self.call: Call | None = None
        self.writes = False
        self.is_action = False
        self.started = False

    async def reply(self, reply: object) -> None:
        """Send a shape as JSON, None as 204, or whatever an ASGI application sends."""
        if callable(reply):
            await reply(self._scope, self._receive, self._pass_on)
        elif reply is None:
            await self._send_whole(204, [], b"")
        else:
            # Rebound, so that the shape is not kept beside its JSON while a slow caller reads.
            reply = reply if isinstance(reply, Encoded) else Encoded(reply)
            body, (headers, unchanged) = reply.body, self._caching(reply)
            if unchanged:
                await self._send_whole(304, headers, b"")
                return
            if self.call and not self.writes:
                self.call.require_room_to_send(len(body))
            headers += (
                (b"content-type", b"application/json"),
                (b"content-length", b"%d" % len(body)),
            )
            await self._send_whole(200, headers, body)

    async def fail(self, error: Exception) -> None:
        metrics().errors.labels(getattr(error, "code", "error")).inc()
        await self.reply(error_response(None, error))

    def _caching(self, encoded: Encoded) -> tuple[list[tuple[bytes, bytes]], bool]:
        """A read's cache headers, and whether the caller holds this very body."""
        if self._scope["method"] not in ("GET", "HEAD"):
            return [], False
        tag = encoded.tag()
        public = self.call is not None and self.call.caller.role == "stranger"
        held = self.headers.get(b"if-none-match", b"")
        headers = [(b"etag", tag), *(_FOR_ANYONE if public else _FOR_THE_CALLER)]
        return headers, tag in held or held == b"*"

    async def _send_whole(
        self, status: int, headers: list[tuple[bytes, bytes]], body: bytes
    ) -> None:
        headers.append((b"x-content-type-options", b"nosniff"))
        await self._pass_on({"type": "http.response.start", "status": status, "headers": headers})
        await self._pass_on({"type": "http.response.body", "body": body})

    async def _pass_on(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.started = True
            headers = [*message["headers"], (b"x-request-id", self._id.encode())]
            if (units := self._meter.units) is not None:
                headers.append((b"x-request-charge", b"%.2f" % units))
                metrics().charge.inc(units)
            message["headers"] = headers
            self._record(message["status"])
        elif (size := len(message["body"])) > limits.SMALL_REPLY_BYTES and self.call:
            await self.call.send_large(size, self._send_in_pieces(message))
            return
        await self._send(message)

    async def _send_in_pieces(self, message: Message) -> None:
        """A server takes a body of any size at once, but makes the next wait until that is read."""
        for piece in in_pieces(message["body"]):
            await self._send({**message, "body": piece, "more_body": True})
        await self._send({**message, "body": b""})

    def _record(self, status: int) -> None:
        seconds, call = time.perf_counter() - self._began, self.call
        metrics().answered(self.operation, status, seconds)
        level = logging.INFO if self.is_action else logging.DEBUG
        if log.isEnabledFor(level):
            fields = {
                "role": call and call.caller.role,
                "board": call and call.names.get("board"),
                "player": call and call.names.get("player"),
                "status": status,
                "milliseconds": round(seconds * 1000, 1),
            }
            log.log(level, self.operation, extra={"fields": fields})


def in_pieces(body: bytes) -> Iterator[bytes]:
    step = limits.SMALL_REPLY_BYTES
    return (body[start : start + step] for start in range(0, len(body), step))


def _new_id() -> str:
    # No secret, and `os.urandom` would hand over the GIL.
    return f"{random.getrandbits(64):016x}"
