"""The table of routes, and finding one from a request's raw path.

Frameworks decode a path before they split it, which loses ids such as `a/b` and `a%2Fb`. Here
names stand only in fixed places, so a route is one dictionary lookup.
"""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from starlette.types import Scope

from rankboard.model.errors import quoted
from rankboard.model.text import board_name
from rankboard.server.access import Access
from rankboard.server.problems import RouteNotFound
from rankboard.server.query import unescape

Handler = TypeVar("Handler", bound=Callable[..., Awaitable[Any]])


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    access: Access
    # Takes the request, and the query as keywords. Returns a shape, None for 204, or an ASGI app.
    handler: Callable[..., Awaitable[Any]]
    query: tuple[str, ...]
    # For the reference: the body's type, and each status with its type or media types.
    body: object
    replies: dict[int, object]

    @cached_property
    def writes(self) -> bool:
        return self.method != "GET" and self.access is not Access.SCORES

    @cached_property
    def uses_store(self) -> bool:
        return self.path.startswith(("/leaderboards", "/players", "/readyz"))

    def is_action(self, query: Mapping[str, Any]) -> bool:
        """Whether it earns a line in the log: an export, or any write but an everyday score."""
        if self.access is Access.OWN:
            return bool(query.get("backfill"))
        return self.writes or self.access is Access.KEY_SCORES


ROUTES: dict[str, dict[str, Route]] = {}


def route(
    method: str,
    path: str,
    access: Access,
    *,
    query: tuple[str, ...] = (),
    body: object = None,
    reply: object = None,
) -> Callable[[Handler], Handler]:
    """Register a handler. A path that does not start with `/` lies under a board's."""
    full = path if path.startswith("/") else f"/leaderboards/{{board}}/{path}".rstrip("/")
    replies = reply if isinstance(reply, dict) else {204 if reply is None else 200: reply}

    def register(handler: Handler) -> Handler:
        found = Route(method, full, access, handler, query, body, replies)
        ROUTES.setdefault(full, {})[method] = found
        return handler

    return register


def path_parts(scope: Scope) -> list[bytes]:
    """The path's segments, still encoded, below wherever the application is mounted."""
    raw: bytes = scope.get("raw_path") or scope["path"].encode()
    root = scope.get("root_path", "").rstrip("/")
    skipped = root.count("/") if root and f"{scope['path']}/".startswith(f"{root}/") else 0
    return raw.partition(b"?")[0].split(b"/")[1 + skipped :]


def match(parts: list[bytes]) -> tuple[dict[str, Route], tuple[str, str]]:
    """The path's routes by method, and the board and the player that it names, if any."""
    shape, board, player = list(parts), None, None
    if len(parts) > 1 and parts[0] == b"leaderboards":
        board, shape[1] = parts[1], b"{board}"
    if (board is not None and len(parts) == 4) or (len(parts) == 2 and parts[0] == b"players"):
        player, shape[-1] = parts[-1], b"{player}"
    methods = ROUTES.get("/" + b"/".join(shape).decode("latin-1"))
    if methods is None:
        raise not_found(parts)
    return methods, (
        "" if board is None else board_name(unescape(board, "board")),
        "" if player is None else unescape(player, "player"),
    )


def not_found(parts: list[bytes]) -> RouteNotFound:
    path = "/" + b"/".join(parts).decode("latin-1")
    return RouteNotFound(f"there is no route {quoted(path)}; see /docs, and send / in an id as %2F")
