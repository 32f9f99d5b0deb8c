"""The ASGI application: identify the caller, find the route, run it, and send what comes back."""

import asyncio
import os
from collections.abc import Callable, Coroutine, Mapping
from typing import Any

from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rankboard.boards.collection import AsyncBoards, connect_async
from rankboard.model.errors import RankboardError, StoreUnavailable
from rankboard.model.shapes import to_json
from rankboard.server import access, auth, live, openapi, pages, routes, routing  # noqa: F401
from rankboard.server.auth import Keys
from rankboard.server.problems import MethodNotAllowed, error_response, log
from rankboard.server.query import parse_query
from rankboard.server.request import Request

Job = Callable[[AsyncBoards], Coroutine[Any, Any, None]]


_TIDY_SECONDS = 5
_TIDY_PAUSE_SECONDS = 0.01
_LOOPBACK_ORIGIN = r"https?://(localhost|127(\.\d+){3}|\[::1\])(:\d+)?"


def create_app(
    store: AsyncBoards | str | os.PathLike[str],
    *,
    admin_key: str | None = None,
    write_key: str | None = None,
    token_secret: str | None = None,
) -> ASGIApp:
    """The whole server, for a store's URL or for boards that the caller opens and closes.

    A key that is not given comes from its environment variable. With none at all, the
    application answers only callers on its own machine.
    """
    return with_cors(App(store, Keys(admin_key, write_key, token_secret)))


def with_cors(app: "App") -> ASGIApp:
    # No cookie is ever used, so another site's page can do only what it could with curl.
    return CORSMiddleware(
        app,
        allow_origins=[] if app.keys.none_set else ["*"],
        allow_origin_regex=_LOOPBACK_ORIGIN if app.keys.none_set else None,
        allow_methods=["*"],
        allow_headers=["authorization", "idempotency-key"],
        expose_headers=["retry-after", "content-disposition"],
    )


class App:
    def __init__(self, store: AsyncBoards | str | os.PathLike[str], keys: Keys, *jobs: Job) -> None:
        self.keys = keys
        self._owned = not isinstance(store, AsyncBoards)
        self.boards = store if isinstance(store, AsyncBoards) else connect_async(store)
        self._jobs = [_keep_tidy, *jobs]
        self._started = False
        self._starting = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            await self._http(scope, receive, send)
        elif scope["type"] == "websocket":
            await self._websocket(scope, receive, send)
        else:
            await self._lifespan(receive, send)

    async def _http(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, parts = dict(scope["headers"]), routing.path_parts(scope)
        method = "GET" if scope["method"] == "HEAD" else scope["method"]
        streaming = False

        async def stream(message: Message) -> None:
            nonlocal streaming
            streaming = True
            await send(message)

        try:
            self._require_reachable(scope, headers)
            if method == "GET" and pages.is_page(parts):
                reply = pages.page(scope, parts, headers)
            else:
                reply = await self._handle(
                    scope, receive, method, parts, headers, auth.bearer(headers)
                )
            if callable(reply):
                await reply(scope, receive, stream)
            else:
                await _send_json(send, reply)
        except Exception as error:
            if streaming:
                raise  # the server breaks the connection, so that the reply cannot pass for whole
            await error_response(None, error)(scope, receive, send)

    async def _websocket(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, parts = dict(scope["headers"]), routing.path_parts(scope)
        offered = [p.strip() for listed in scope.get("subprotocols", ()) for p in listed.split(",")]
        await receive()
        try:
            self._require_reachable(scope, headers)
            if parts[:1] != [b"leaderboards"] or parts[2:] != [b"live"]:
                raise routing.not_found(parts)
        except RankboardError:
            await send({"type": "websocket.close"})
            return
        chosen = live.SUBPROTOCOL if live.SUBPROTOCOL in offered else None
        await send({"type": "websocket.accept", "subprotocol": chosen})
        try:
            credential = live.socket_credential(offered) or auth.bearer(headers)
            stream = await self._handle(scope, receive, "GET", parts, headers, credential)
            await stream(scope, receive, send)
        except RankboardError as error:
            await live.close_with(error, send)

    def _require_reachable(self, scope: Scope, headers: Mapping[bytes, bytes]) -> None:
        if self.keys.none_set:
            auth.require_local((scope.get("client") or [None])[0], headers)

    async def _handle(
        self,
        scope: Scope,
        receive: Receive,
        method: str,
        parts: list[bytes],
        headers: Mapping[bytes, bytes],
        credential: bytes | None,
    ) -> Any:
        methods, names = routing.match(parts)
        route = methods.get(method)
        if route is None:
            raise MethodNotAllowed(list(methods))
        caller = self.keys.identify(credential)
        access.admit(caller, route.access)
        query = parse_query(scope["query_string"], route.query)
        if not self._started:
            await self._start()
        request = Request(self.boards, caller, route.access, names, headers, receive)
        return await route.handler(request, **query)

    async def _start(self) -> None:
        """On the first request if need be, since a mounted application gets no lifespan events."""
        async with self._starting:
            if not self._started:
                session = self.boards._session
                if self._owned:
                    await session.store.open()
                for job in self._jobs:
                    session.spawn(job(self.boards))
                self._started = True

    async def _lifespan(self, receive: Receive, send: Send) -> None:
        await receive()
        try:
            await self._start()
        except StoreUnavailable as error:
            log.warning("the store is unavailable, and each request will try it again: %s", error)
        except RankboardError as error:
            await send({"type": "lifespan.startup.failed", "message": str(error)})
            return
        await send({"type": "lifespan.startup.complete"})
        await receive()
        if self._owned:
            await self.boards.close()
        await send({"type": "lifespan.shutdown.complete"})


async def _keep_tidy(boards: AsyncBoards) -> None:
    while True:
        more = False
        try:
            more = await boards.tidy()
        except RankboardError as error:
            log.warning("tidying failed, and will be tried again: %s", error)
        await asyncio.sleep(_TIDY_PAUSE_SECONDS if more else _TIDY_SECONDS)


async def _send_json(send: Send, reply: object) -> None:
    """Without a Response object, since nearly every request ends here."""
    status, body, headers = 204, b"", [(b"x-content-type-options", b"nosniff")]
    if reply is not None:
        status, body = 200, to_json(reply)
        headers += (b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
