"""The ASGI application: identify the caller, find the route, run it, and send what comes back."""

import asyncio
import os
from collections.abc import Callable, Coroutine, Mapping, Sequence
from typing import Any

from starlette.types import ASGIApp, Receive, Scope, Send

from rankboard.boards.collection import AsyncBoards, connect_async
from rankboard.boards.live import hub_of
from rankboard.model import limits
from rankboard.model.errors import RankboardError, StoreUnavailable

# Importing a module of routes registers them.
from rankboard.server import export, live, openapi, probes, routes  # noqa: F401  # isort: skip
from rankboard.server import access, auth, pages, routing
from rankboard.server.access import Access
from rankboard.server.auth import Keys
from rankboard.server.exchange import Exchange
from rankboard.server.load import Load, Rate
from rankboard.server.logs import log
from rankboard.server.origins import Origins
from rankboard.server.problems import MethodNotAllowed
from rankboard.server.query import parse_query
from rankboard.server.request import NotRead, Request
from rankboard.server.routing import Route

# Work beside the requests. It must cope with a store that is down.
Job = Callable[[AsyncBoards], Coroutine[Any, Any, None]]

_TIDY_SECONDS = 5
_TIDY_PAUSE_SECONDS = 0.01


def create_app(
    store: AsyncBoards | str | os.PathLike[str],
    *,
    admin_key: str | None = None,
    write_key: str | None = None,
    token_secret: str | None = None,
    cors_origins: Sequence[str] | None = None,
) -> ASGIApp:
    """The whole server, for a store's URL or for boards that the caller opens and closes.

    An option that is not given comes from its environment variable. With no key at all, the
    application answers only callers on its own machine.
    """
    keys = Keys(admin_key, write_key, token_secret)
    origins = Origins(cors_origins, keyless=keys.none_set)
    return origins.around(App(store, keys, origins))


class App:
    def __init__(
        self, store: AsyncBoards | str | os.PathLike[str], keys: Keys, origins: Origins, *jobs: Job
    ) -> None:
        self._keys = keys
        self._origins = origins
        self._owned = not isinstance(store, AsyncBoards)
        self._boards = store if isinstance(store, AsyncBoards) else connect_async(store)
        self._jobs = [self._keep_tidy, *jobs]
        keyed = Load()
        self._loads = {"admin": keyed, "write": keyed, "player": Load(), "stranger": Load()}
        self._player_writes = Rate(limits.PLAYER_WRITES_PER_MINUTE, "writes for each player")
        self._opening: asyncio.Task[None] | None = None
        self._open = not self._owned

    def end_views(self) -> None:
        hub_of(self._boards._session).shut()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        while self._jobs:  # here, since a mounted application gets no lifespan events
            self._boards._session.spawn(self._jobs.pop()(self._boards))
        if scope["type"] == "http":
            await self._http(scope, receive, send)
        elif scope["type"] == "websocket":
            await self._websocket(scope, receive, send)
        else:
            await self._lifespan(receive, send)

    async def _http(self, scope: Scope, receive: Receive, send: Send) -> None:
        exchange = Exchange(scope, receive, send)
        headers, parts = exchange.headers, routing.path_parts(scope)
        method = "GET" if scope["method"] == "HEAD" else scope["method"]
        try:
            self._origins.check(scope.get("client"), headers)
            if method == "GET" and pages.is_page(parts):
                await exchange.reply(pages.page(scope, parts, headers))
                return
            route, names = _find(method, parts)
            exchange.operation = route.handler.__name__
            request = exchange.request = self._request(route, names, headers, auth.bearer(headers))
            query = parse_query(scope["query_string"], route.query)
            exchange.writes = route.writes
            exchange.is_action = request.caller.has_key and route.is_action(query)
            if route.body:
                await request.read_body(receive)
            await exchange.reply(await self._run(route, request, query))
        except NotRead:
            pass  # the server breaks the connection, as below
        except Exception as error:
            if exchange.started:
                raise  # the server breaks the connection, so that the reply cannot pass for whole
            await exchange.fail(error)
        finally:
            if exchange.request:
                exchange.request.release()

    async def _websocket(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, parts = dict(scope["headers"]), routing.path_parts(scope)
        offered = [p.strip() for listed in scope.get("subprotocols", ()) for p in listed.split(",")]
        await receive()
        try:
            self._origins.check(scope.get("client"), headers)
            self._origins.check_socket(headers)
            if parts[:1] != [b"leaderboards"] or parts[2:] != [b"live"]:
                raise routing.not_found(parts)
        except RankboardError:
            await send({"type": "websocket.close"})
            return
        chosen = live.SUBPROTOCOL if live.SUBPROTOCOL in offered else None
        await send({"type": "websocket.accept", "subprotocol": chosen})
        request = None
        try:
            route, names = _find("GET", parts)
            credential = live.socket_credential(offered) or auth.bearer(headers)
            request = self._request(route, names, headers, credential)
            stream = await self._run(
                route, request, parse_query(scope["query_string"], route.query)
            )
            await stream(scope, receive, send)
        except NotRead:
            pass
        except RankboardError as error:
            await live.close_with(error, send)
        finally:
            if request:
                request.release()

    def _request(
        self,
        route: Route,
        names: tuple[str, str],
        headers: Mapping[bytes, bytes],
        credential: bytes | None,
    ) -> Request:
        caller = self._keys.identify(credential)
        access.admit(caller, route.access)
        load = self._loads[caller.role]
        return Request(self._boards, load, caller, route.access, names, headers)

    async def _run(self, route: Route, request: Request, query: Mapping[str, Any]) -> Any:
        if not route.uses_store:
            return await route.handler(request, **query)
        queue, weight = request.load.reads, 1
        if route.writes:
            queue = request.load.writes
            if isinstance(request.body, list):
                weight = max(1, min(len(request.body), limits.LIST_ITEMS))
                # Once it is written, it is too late to refuse it for the size of its reply.
                request.require_room_to_send(weight * limits.METADATA_BYTES)
            if route.access is Access.OWN and request.caller.player:
                self._player_writes.spend(weight, request.caller.player)
        queue.require(weight)
        queue.add(weight)
        try:
            if not self._open:
                await self._open_store()
            if _rows_asked_for(query, request.body) > limits.WIDE_READ_ROWS:
                async with request.load.wide_reads:
                    return await route.handler(request, **query)
            return await route.handler(request, **query)
        finally:
            queue.add(-weight)

    async def _open_store(self) -> None:
        """Callers share one try, so that each fails in the time of one when the store is down."""
        if self._opening is None or self._opening.done():
            session = self._boards._session
            self._opening = session.spawn(session.store.open())
        await asyncio.shield(self._opening)
        self._open = True

    async def _keep_tidy(self, boards: AsyncBoards) -> None:
        while True:
            more = False
            try:
                if not self._open:
                    await self._open_store()
                more = await boards.tidy()
            except Exception as error:
                traced = not isinstance(error, RankboardError)
                log.warning("tidying failed, and will be tried again: %s", error, exc_info=traced)
            await asyncio.sleep(_TIDY_PAUSE_SECONDS if more else _TIDY_SECONDS)

    async def _lifespan(self, receive: Receive, send: Send) -> None:
        await receive()
        try:
            if not self._open:
                await self._open_store()
        except StoreUnavailable as error:
            log.warning("the store is unavailable, and each request will try it again: %s", error)
        except RankboardError as error:
            await send({"type": "lifespan.startup.failed", "message": str(error)})
            return
        await send({"type": "lifespan.startup.complete"})
        await receive()
        if self._owned:
            await self._boards.close()
        await send({"type": "lifespan.shutdown.complete"})


def _rows_asked_for(query: Mapping[str, Any], body: object) -> int:
    if isinstance(body, dict) and isinstance(players := body.get("players"), list):
        return len(players)
    return int(query.get("size", 0) + query.get("top", 0) + 2 * query.get("around", 0))


def _find(method: str, parts: list[bytes]) -> tuple[Route, tuple[str, str]]:
    methods, names = routing.match(parts)
    if method not in methods:
        raise MethodNotAllowed(list(methods))
    return methods[method], names
