"""uvicorn's connections, with a bound on all that a client can make one hold or wait for.

These are the limits that an ASGI application cannot keep, since they apply before a request
reaches it or after a reply has left it. uvicorn alone would take endless headers, queue endless
pipelined requests, and wait for ever on a client that does not read.
"""

import asyncio
import re
import time
import weakref
from collections import OrderedDict
from collections.abc import Iterable
from functools import lru_cache
from typing import Any
from urllib.parse import quote

import httptools
from uvicorn.protocols.http.httptools_impl import (
    STATUS_LINE,
    HttpToolsProtocol,
    RequestResponseCycle,
)
from uvicorn.protocols.utils import ClientDisconnected
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.frames import Frame, Opcode

from rankboard.model import limits
from rankboard.server.problems import RateLimited
from rankboard.server.traffic.call import DIRECT, Headers
from rankboard.server.traffic.load import Rate

# How long a viewer has to receive its close frame when the server stops.
_FAREWELL_SECONDS = 2
_TARGET = re.compile(rb"\A[A-Z]+ /\S*")
_ASCII = bytes(range(128))


class Waiting:
    """Connections that are waiting for their client, oldest first.

    The oldest is aborted if it has waited too long, or if too many are waiting.
    """

    def __init__(self) -> None:
        self._since: OrderedDict[asyncio.Transport, float] = OrderedDict()

    def begin(self, transport: asyncio.Transport, most: int) -> None:
        self._since.setdefault(transport, time.monotonic())
        if len(self._since) > most:
            self._cut_longest()

    def end(self, transport: asyncio.Transport) -> None:
        self._since.pop(transport, None)

    def cut_after(self, seconds: float) -> None:
        overdue = time.monotonic() - seconds
        while self._since and next(iter(self._since.values())) < overdue:
            self._cut_longest()

    def _cut_longest(self) -> None:
        # Abort, since `close` would wait until the client had read everything.
        self._since.popitem(last=False)[0].abort()


# Connections that are waiting for a new request, for the rest of one, and for the client to read.
_idle, _to_hear, _to_be_read = Waiting(), Waiting(), Waiting()


def cut_stalled(transports: Iterable[asyncio.Transport]) -> None:
    """Abort connections that waited too long. A worker calls this each second with all it has."""
    for transport in transports:
        if transport.is_closing():  # if it has not closed yet, its last bytes are unread
            _to_be_read.begin(transport, limits.UNREAD_CONNECTIONS)
    _idle.cut_after(limits.IDLE_SECONDS)
    _to_hear.cut_after(limits.STALL_SECONDS)
    _to_be_read.cut_after(limits.STALL_SECONDS)


class _Watched(asyncio.Protocol):
    transport: asyncio.Transport

    def pause_writing(self) -> None:
        _to_be_read.begin(self.transport, limits.UNREAD_CONNECTIONS)
        super().pause_writing()

    def resume_writing(self) -> None:
        _to_be_read.end(self.transport)
        super().resume_writing()

    def connection_lost(self, exc: Exception | None) -> None:
        _idle.end(self.transport)
        _to_hear.end(self.transport)
        _to_be_read.end(self.transport)
        super().connection_lost(exc)

    def _wait_to_hear(self) -> None:
        _to_hear.begin(self.transport, limits.IDLE_CONNECTIONS)


class HttpConnection(_Watched, HttpToolsProtocol):
    # Bytes that no handler has been given: an unfinished head, or requests that wait their turn.
    _held_bytes = 0
    _listening = True
    # True from a request's first byte until the last byte of its body.
    _is_mid_request = False
    # The request being answered. uvicorn's `cycle` is the latest to arrive, which is a different
    # request when they are pipelined.
    _answering: RequestResponseCycle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._wait_for_client()

    def connection_lost(self, exc: Exception | None) -> None:
        self._drop_pipelined()  # so that uvicorn tells the request being answered of the disconnect
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        """Feed the parser in pieces that fit the limit on held bytes, since it cannot be paused."""
        if not (data.isascii() or (self.cycle and self.cycle.more_body)):
            # curl sends `?player=José` as it is typed, which the parser would refuse.
            data = _TARGET.sub(lambda found: quote(found[0], _ASCII).encode(), data)
        while data and self._listening:
            room = limits.HEAD_BYTES - self._held_bytes
            piece, data = data[:room], data[room:]
            self._held_bytes += len(piece)
            try:
                self.parser.feed_data(piece)
            except httptools.HttpParserError:
                self._refuse()
            except httptools.HttpParserUpgrade as head_end:
                data = self._upgrade() + piece[head_end.args[0] :] + data
            if self._listening and (
                self._held_bytes >= limits.HEAD_BYTES
                or len(self.headers or ()) > limits.HEADERS
                or len(self.pipeline) > limits.PIPELINED_REQUESTS
            ):
                self._refuse()

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._is_mid_request = True
        self._wait_for_client()

    def on_message_complete(self) -> None:
        super().on_message_complete()
        if not self.parser.should_upgrade():
            self._is_mid_request = False
            self._wait_for_client()  # the request may have been refused before its body arrived

    def _wait_for_client(self) -> None:
        """Start the idle timeout or the stall timeout, unless a request is being answered."""
        if self._answering:
            return
        if self._is_mid_request:
            _idle.end(self.transport)
            self._wait_to_hear()
        else:
            _to_hear.end(self.transport)
            _idle.begin(self.transport, limits.IDLE_CONNECTIONS)

    def on_headers_complete(self) -> None:
        if len(self.headers) > limits.HEADERS:
            raise ValueError  # raising is the only way to stop the parser
        _to_hear.end(self.transport)
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        if not self.pipeline:
            self._held_bytes = 0
        super().on_body(body)

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        self._answering = cycle
        # Use a weak reference, since a cycle would keep a closed connection until
        # garbage collection.
        cycle.scope["extensions"] = {DIRECT: weakref.proxy(self)}
        if not self.pipeline:
            self._held_bytes = 0
        super()._start_asgi_task(cycle, app)

    def has_body(self) -> bool:
        return self._answering is not None and not self._answering.more_body

    def send_whole(self, status: int, headers: Headers, body: bytes) -> bool:
        cycle = self._answering
        if not cycle or cycle.disconnected or not cycle.keep_alive or self.flow.write_paused:
            return False
        lines = b"\r\n".join(map(b": ".join, cycle.default_headers + headers))
        self.transport.write(b"%s%s\r\n\r\n%s" % (STATUS_LINE[status], lines, body))
        cycle.response_started = cycle.response_complete = True
        self.on_response_complete()
        return True

    def on_response_complete(self) -> None:
        if self._answering:
            self._answering.body.clear()  # discard any of the body that the handler did not read
        self._answering = None
        if not self._listening:
            self.transport.close()
        elif not self.transport.is_closing():
            self.flow.resume_reading()
            if self.pipeline:
                self._start_asgi_task(*self.pipeline.pop())
            else:
                self._wait_for_client()

    def _should_upgrade(self) -> bool:
        """Return True, so uvicorn passes any request with an `Upgrade` header to `_upgrade`."""
        return True

    def _upgrade(self) -> bytes:
        """Hand over to a WebSocket, or give the request's head to be parsed again as plain HTTP."""
        wanted = self._get_upgrade()
        if wanted is None or (wanted == b"websocket" and self._answering):
            self._refuse()
        elif wanted == b"websocket":
            self._listening = False
            self.handle_websocket_upgrade()
        else:
            # Java offers HTTP/2 with `Upgrade`, and the parser would then skip the request's body.
            # So parse the request again without that header.
            self.parser, self._held_bytes = httptools.HttpRequestParser(self), 0
            first = b"%s %s HTTP/1.1" % (self.scope["method"].encode(), self.url)
            kept = (b"%s:%s" % header for header in self.headers if header[0] != b"upgrade")
            return b"\r\n".join([first, *kept, b"", b""])
        return b""

    def _refuse(self) -> None:
        """Stop taking requests on this connection.

        A request that is in progress and fully received is still answered, since it may be a write.
        """
        self._listening = False
        self._drop_pipelined()
        if self._answering and not self._answering.more_body:
            self._answering.keep_alive = False
            return
        if self._answering:
            self._answering.disconnected = True
        self.send_400_response(
            f"A request must be valid HTTP, with at most {limits.HEADERS} headers"
            f" and {limits.HEAD_BYTES:,} bytes before its body."
        )

    def _drop_pipelined(self) -> None:
        self.pipeline.clear()
        self.cycle = self._answering or self.cycle


class SocketConnection(_Watched, WebSocketsSansIOProtocol):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._bytes = Rate(limits.VIEWER_BYTES_PER_MINUTE, "bytes from each viewer")

    def data_received(self, data: bytes) -> None:
        try:
            # Limit bytes too: pings and empty fragments do not count as messages, but use memory.
            self._bytes.spend(len(data))
        except RateLimited:
            self.transport.abort()
            return
        super().data_received(data)
        # Time out an unfinished message. Pings catch a client that stops inside a frame, but a
        # client that stops between fragments can still answer them.
        if self.frames:
            self._wait_to_hear()

    def send_receive_event_to_app(self) -> None:
        _to_hear.end(self.transport)
        # Treat text as bytes, since uvicorn would log a traceback for text that is not valid UTF-8.
        self.curr_msg_data_type = "bytes"
        super().send_receive_event_to_app()

    async def send(self, message: Any) -> None:
        """Send a message and wait for the buffer to drain, so that unsent bytes can be counted."""
        if self.transport.is_closing():
            raise ClientDisconnected
        if message["type"] == "websocket.send":
            self.transport.write(_framed(message["text"]))
            await self.writable.wait()
        else:
            await super().send(message)

    def shutdown(self) -> None:
        """Abort after a grace period, in which the application closes each view with code 1001."""
        self.loop.call_later(_FAREWELL_SECONDS, self.transport.abort)


@lru_cache(maxsize=1)
def _framed(text: str) -> bytes:
    """Encode a WebSocket text frame. It is cached, since many viewers get the same view in turn."""
    return Frame(Opcode.TEXT, text.encode()).serialize(mask=False)
