"""Who is calling: the holder of a key, a player with a token, or a stranger."""

import hmac
import secrets
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

import jwt
import msgspec

from rankboard.boards.access import Caller
from rankboard.model import limits
from rankboard.model.errors import InvalidInput, Unauthorized
from rankboard.model.text import board_name, player_id
from rankboard.server.callers.keys import Secret

_ALGORITHM = "HS256"
# Anyone with a token can try secrets against it at leisure, so a short one is none.
_TOKEN_SECRET_BYTES = 32
# Marks a guest's token. No other may have an audience, so none is taken for one by chance.
_GUESTS = "rankboard:guest"

ADMIN, WRITER, STRANGER = Caller("admin"), Caller("write"), Caller("stranger")


class Keys:
    """Each secret that is not given comes from the environment."""

    def __init__(
        self, admin: str | None = None, write: str | None = None, token_secret: str | None = None
    ) -> None:
        self._admin = Secret("RANKBOARD_ADMIN_KEY", admin)
        self._write = Secret("RANKBOARD_WRITE_KEY", write)
        self._signing = Secret("RANKBOARD_TOKEN_SECRET", token_secret, _TOKEN_SECRET_BYTES)
        if set(self._admin.values()) & set(self._write.values()):
            raise InvalidInput("must differ from the admin key", "RANKBOARD_WRITE_KEY")
        self.can_sign = bool(self._signing.values())
        # Settled at the start, so that nothing that happens to a file can open the server.
        self.none_set = not any(s.values() for s in (self._admin, self._write, self._signing))

    def identify(self, credential: bytes | None) -> Caller:
        if self.none_set:
            return ADMIN
        if credential is None:
            return STRANGER
        for secret, caller in ((self._write, WRITER), (self._admin, ADMIN)):
            for key in secret.values():
                # This takes as long as its second argument is, which the caller knows already.
                if hmac.compare_digest(key, credential):
                    return caller
        if credential.count(b".") == 2:
            for signing in self._signing.values():
                with suppress(jwt.InvalidSignatureError):
                    return _player(credential, signing)
        raise Unauthorized("that is not one of this server's keys, nor a token that it can verify")

    def mint(self, player: str, lasts_seconds: int, boards: Sequence[str]) -> str:
        """A token for a player, signed with the first secret."""
        if not self.can_sign:
            raise InvalidInput("must be set, to the server's value", "RANKBOARD_TOKEN_SECRET")
        claims = {"sub": player_id(player), "exp": int(time.time()) + lasts_seconds}
        if boards:
            claims["boards"] = [board_name(name) for name in boards]
        return jwt.encode(claims, self._signing.values()[0], _ALGORITHM)

    def mint_guest(self, player: str) -> tuple[str, int]:
        """A token, and when it expires."""
        expires = int(time.time()) + limits.GUEST_DAYS * 86_400
        claims = {"sub": player, "exp": expires, "aud": _GUESTS}
        return jwt.encode(claims, self._signing.values()[0], _ALGORITHM), expires


def new_guest_id() -> str:
    return f"guest-{secrets.token_hex(12)}"


def bearer(headers: Mapping[bytes, bytes]) -> bytes | None:
    header = headers.get(b"authorization")
    if header is None:
        return None
    scheme, _, credential = header.partition(b" ")
    return credential.strip() if scheme.lower() == b"bearer" else b""


def _player(token: bytes, secret: bytes) -> Caller:
    try:
        claims = jwt.decode(
            token,
            secret,
            [_ALGORITHM],
            options={"require": ["exp", "sub"], "verify_iat": False, "verify_aud": False},
        )
        is_guest = claims.get("aud") == _GUESTS
        if claims.get("aud") and not is_guest:
            raise jwt.InvalidAudienceError("Invalid audience")
        boards = msgspec.convert(claims.get("boards", []), frozenset[str])
        return Caller("player", player_id(claims["sub"]), boards, float(claims["exp"]), is_guest)
    except jwt.InvalidSignatureError:
        raise
    except (jwt.PyJWTError, ValueError, TypeError, OverflowError, RecursionError) as error:
        raise Unauthorized(f"the token was refused: {error}") from None
