"""Finding a route from a request's raw path.

Frameworks decode a path before they split it, which loses ids such as `a/b` and `a%2Fb`.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

from msgspec import Struct
from starlette.types import Scope

from rankboard.boards.core.request import ROUTES, Request
from rankboard.model.errors import quoted
from rankboard.server.api.arguments import unescape
from rankboard.server.problems import MethodNotAllowed, RouteNotFound


class _Node(Struct):
    """A node in the tree of URL paths. The branch with the key None matches any path segment."""

    # The name of the path parameter that leads to this node, such as `board`.
    name: str
    branches: dict[bytes | None, "_Node"]
    methods: dict[str, type[Request[Any]]]


def path_parts(scope: Scope) -> list[bytes]:
    """The path's segments, still encoded, below wherever the application is mounted."""
    raw: bytes = scope.get("raw_path") or scope["path"].encode()
    root = scope.get("root_path", "").rstrip("/")
    skipped = root.count("/") if root and f"{scope['path']}/".startswith(f"{root}/") else 0
    return raw.partition(b"?")[0].split(b"/")[1 + skipped :]


def find(method: str, parts: Sequence[bytes]) -> tuple[type[Request[Any]], dict[str, Any]]:
    """Return the request class and the path parameters for a method and a path.

    `PUT`, `leaderboards/b/bans/a%2Fb` gives `BanPlayer`, `{"board": "b", "player": "a/b"}`.
    """
    node, names = _tree(), {}
    for part in parts:
        if part in node.branches:
            node = node.branches[part]
        elif None in node.branches:
            node = node.branches[None]
            names[node.name] = unescape(part, node.name)
        else:
            raise not_found(parts)
    if method not in node.methods:
        raise MethodNotAllowed(list(node.methods)) if node.methods else not_found(parts)
    return node.methods[method], names


def not_found(parts: Sequence[bytes]) -> RouteNotFound:
    path = "/" + b"/".join(parts).decode("latin-1")
    return RouteNotFound(f"there is no route {quoted(path)}; see /docs, and send / in an id as %2F")


@cache
def _tree() -> _Node:
    root = _Node("", {}, {})
    for path, methods in ROUTES.items():
        node = root
        for part in path.split("/")[1:]:
            new = _Node(part.strip("{}"), {}, {})
            node = node.branches.setdefault(None if "{" in part else part.encode(), new)
        node.methods.update(methods)
    return root
