"""One worker: the application on uvicorn, until it is told to stop.

Granian is not used, since it takes no less CPU for each request, and cannot limit the size of an
unread reply or a WebSocket message.
"""

import gc
import socket
import sys
from collections.abc import Callable
from types import FrameType

import uvicorn

from rankboard.model import limits
from rankboard.model.stepping import loop_is_ours
from rankboard.server import logs
from rankboard.server.app import App
from rankboard.server.traffic import connections

BACKLOG = 4096
# How long requests may take to finish at shutdown. It is longer than a write can wait in a queue.
FINISH_SECONDS = 13
# The garbage collector's threshold. It is above the number of objects that a burst of requests
# holds at once, so that only real garbage starts a collection.
_OBJECTS_PER_COLLECTION = 20_000
_TICKS_PER_SECOND = 10
# Extra copies of the listening socket. uvloop accepts one connection from each in an iteration of
# the event loop, and one is too few when iterations are slow.
_SPARE_HANDLES = 0 if sys.platform == "win32" else 15


def work(
    new_app: Callable[[], App],
    log_level: str,
    listener: socket.socket,
    dismissed: Callable[[], bool],
) -> None:
    """Serve until a signal comes, or `dismissed` returns True."""
    logs.configure(log_level)
    app = new_app()
    config = uvicorn.Config(
        app,
        http=connections.HttpConnection,
        ws=connections.SocketConnection,
        lifespan="on",
        workers=1,
        backlog=BACKLOG,
        log_config=None,
        log_level="error",
        access_log=False,
        server_header=False,
        proxy_headers=False,  # a header must not be able to say that a caller is local
        timeout_graceful_shutdown=FINISH_SECONDS,
        ws_max_size=limits.VIEWER_BUFFER_BYTES,
        ws_ping_interval=limits.STALL_SECONDS,
        ws_ping_timeout=limits.STALL_SECONDS,
        ws_per_message_deflate=False,  # each viewer would pay to compress the same view
    )
    config.load()
    # Without a freeze, the collector would scan every module's objects, pausing requests for 20 ms.
    gc.freeze()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    loop_is_ours.set(True)
    spares = [listener.dup() for _ in range(_SPARE_HANDLES)]
    _Server(config, app, dismissed).run([listener, *spares])


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, app: App, dismissed: Callable[[], bool]) -> None:
        super().__init__(config)
        self._app = app
        self._dismissed = dismissed

    async def on_tick(self, counter: int) -> bool:
        if counter % _TICKS_PER_SECOND == 0:
            connections.cut_stalled([each.transport for each in self.server_state.connections])
        return await super().on_tick(counter) or self._dismissed()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        # uvicorn's handler would drop accepted writes on a second signal, and re-raise
        # the signal at exit.
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._app.end_views()  # uvicorn waits for open replies, and a view never ends
        await super().shutdown(sockets)
