"""Restricts which web pages may call the server, and, if it has no keys, which machines."""

import ipaddress
import os
import re
from collections.abc import Mapping, Sequence
from urllib.parse import urlsplit

from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Scope

from rankboard.model.errors import Forbidden, InvalidInput, quoted

_LOOPBACK_ORIGIN = r"https?://(localhost|127(\.\d+){3}|\[::1\])(:\d+)?"
_ORIGIN = re.compile(r"\*|[a-z][a-z0-9+.-]*://[^/\s*]+")
_EXPOSED = [
    *("content-disposition", "etag", "rankboard-changed", "retry-after"),
    *("x-request-charge", "x-request-id"),
]
_FORWARDING = frozenset(
    [
        *(b"forwarded", b"via", b"x-real-ip", b"cf-connecting-ip", b"true-client-ip"),
        *(b"x-forwarded-for", b"x-forwarded-host", b"x-forwarded-proto", b"x-forwarded-port"),
    ]
)


class Origins:
    """The CORS policy.

    By default any page may call: with no cookies, it can do no more than curl.
    """

    def __init__(self, allowed: Sequence[str] | str | None, *, keyless: bool) -> None:
        if allowed is None:
            allowed = os.environ.get("RANKBOARD_CORS_ORIGINS", "*")
        if isinstance(allowed, str):
            allowed = allowed.replace(",", " ").split()
        for origin in allowed:
            if not _ORIGIN.fullmatch(origin):
                raise InvalidInput(
                    f"must be * or such as https://example.com, with no path, not {quoted(origin)}",
                    "cors_origins",
                )
        self._allowed = [origin.lower() for origin in allowed]
        self._keyless = keyless

    def around(self, app: ASGIApp) -> ASGIApp:
        return CORSMiddleware(
            app,
            allow_origins=[] if self._keyless else self._allowed,
            allow_origin_regex=_LOOPBACK_ORIGIN if self._keyless else None,
            allow_methods=["*"],
            allow_headers=["authorization", "idempotency-key", "if-none-match", "x-request-id"],
            expose_headers=_EXPOSED,
        )

    def check(self, scope: Scope, headers: Mapping[bytes, bytes]) -> None:
        """If the server has no keys, refuse other machines, proxies, and pages from other hosts."""
        if self._keyless and not (
            (client := scope.get("client"))
            and is_loopback(client[0])
            and _names_loopback(b"//" + headers.get(b"host", b""))
            and _names_loopback(headers.get(b"origin", b"//localhost"))
            and not is_forwarded(scope)
        ):
            raise Forbidden(
                "this server has no keys, so it answers only direct calls from its own machine;"
                " set RANKBOARD_ADMIN_KEY to serve others"
            )

    def check_socket(self, headers: Mapping[bytes, bytes]) -> None:
        """Refuse a WebSocket from a disallowed origin, since browsers apply no CORS to it."""
        origin = headers.get(b"origin", b"").decode("latin-1")
        own = origin.partition("://")[2] == headers.get(b"host", b"").decode("latin-1")
        if origin and not (own or "*" in self._allowed or origin in self._allowed):
            raise Forbidden("pages from that origin may not call this server")


def is_forwarded(scope: Scope) -> bool:
    """Whether a request seems to have come through a proxy.

    A bare `proxy_pass` in nginx adds no header, but uses HTTP/1.0, which no browser does.
    """
    return scope.get("http_version") == "1.0" or not _FORWARDING.isdisjoint(dict(scope["headers"]))


def is_loopback(host: str | None) -> bool:
    if host in ("localhost", "127.0.0.1"):
        return True
    try:
        address = ipaddress.ip_address(host or "")
    except ValueError:
        return False
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def _names_loopback(url: bytes) -> bool:
    try:
        return b"@" not in url and is_loopback(urlsplit(url.decode()).hostname)
    except ValueError:
        return False
