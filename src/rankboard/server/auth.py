"""Who is calling: the holder of a key, a player with a token, or a stranger."""

import hashlib
import hmac
import ipaddress
import os
from collections.abc import Mapping
from typing import Literal
from urllib.parse import urlsplit

import jwt
import msgspec

from rankboard.model.errors import Forbidden, InvalidInput
from rankboard.model.text import player_id
from rankboard.server.problems import Unauthorized

Role = Literal["admin", "write", "player", "stranger"]

_SECRET_BYTES = 32
_FORWARDING = frozenset(
    [
        *(b"forwarded", b"via", b"x-real-ip", b"cf-connecting-ip", b"true-client-ip"),
        *(b"x-forwarded-for", b"x-forwarded-host", b"x-forwarded-proto", b"x-forwarded-port"),
    ]
)


class Caller(msgspec.Struct, frozen=True, omit_defaults=True):
    """Who the server takes a caller for. A token also has a player, boards and an expiry."""

    role: Role
    player: str | None = None
    boards: frozenset[str] = frozenset()
    expires: float | None = None

    @property
    def has_key(self) -> bool:
        return self.role in ("admin", "write")


ADMIN, WRITER, STRANGER = Caller("admin"), Caller("write"), Caller("stranger")


class Keys:
    """The server's secrets. Each that is not given comes from the environment."""

    def __init__(
        self, admin: str | None = None, write: str | None = None, token_secret: str | None = None
    ) -> None:
        admin = _secret(admin, "RANKBOARD_ADMIN_KEY")
        write = _secret(write, "RANKBOARD_WRITE_KEY")
        self._token_secret = _secret(token_secret, "RANKBOARD_TOKEN_SECRET")
        if self._token_secret and len(self._token_secret.encode()) < _SECRET_BYTES:
            raise InvalidInput(
                f"must be at least {_SECRET_BYTES} bytes, or it could be guessed from a token",
                "RANKBOARD_TOKEN_SECRET",
            )
        if admin and admin == write:
            raise InvalidInput("must differ from the admin key", "RANKBOARD_WRITE_KEY")
        self._digests = [
            (_digest(key.encode()), caller)
            for key, caller in ((admin, ADMIN), (write, WRITER))
            if key
        ]
        self.none_set = not (self._digests or self._token_secret)

    def identify(self, credential: bytes | None) -> Caller:
        if self.none_set:
            return ADMIN
        if credential is None:
            return STRANGER
        digest = _digest(credential)
        for known, caller in self._digests:
            if hmac.compare_digest(digest, known):
                return caller
        if self._token_secret and credential.count(b".") == 2:
            return _player(credential, self._token_secret)
        raise Unauthorized("that key is not one of this server's")


def bearer(headers: Mapping[bytes, bytes]) -> bytes | None:
    header = headers.get(b"authorization")
    if header is None:
        return None
    scheme, _, credential = header.partition(b" ")
    return credential.strip() if scheme.lower() == b"bearer" else b""


def is_loopback(host: str | None) -> bool:
    try:
        address = ipaddress.ip_address(host or "")
    except ValueError:
        return host == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def require_local(client: str | None, headers: Mapping[bytes, bytes]) -> None:
    """Without keys, only this machine may call: not a proxy, nor a web page from elsewhere."""
    origin = headers.get(b"origin")
    if not (
        is_loopback(client)
        and _names_loopback(b"//" + headers.get(b"host", b""))
        and (origin is None or _names_loopback(origin))
        and _FORWARDING.isdisjoint(headers)
    ):
        raise Forbidden(
            "this server has no keys, so it answers only direct calls from its own machine;"
            " set RANKBOARD_ADMIN_KEY to serve others"
        )


def _names_loopback(url: bytes) -> bool:
    try:
        return b"@" not in url and is_loopback(urlsplit(url.decode()).hostname)
    except ValueError:
        return False


def _secret(given: str | None, variable: str) -> str | None:
    return (os.environ.get(variable, "") if given is None else given).strip() or None


def _digest(key: bytes) -> bytes:
    # Digests are all one length, so comparing them does not give away a key's.
    return hashlib.sha256(key).digest()


def _player(token: bytes, secret: str) -> Caller:
    try:
        claims = jwt.decode(
            token, secret, ["HS256"], options={"require": ["exp", "sub"], "verify_iat": False}
        )
        boards = msgspec.convert(claims.get("boards", []), frozenset[str])
        return Caller("player", player_id(claims["sub"]).decode(), boards, float(claims["exp"]))
    except (jwt.PyJWTError, msgspec.ValidationError, ValueError, OverflowError) as error:
        raise Unauthorized(f"the token was refused: {error}") from None
