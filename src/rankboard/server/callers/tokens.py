"""Checks the claims in a player's token, whether this server or a login service signed it."""

import re
import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import jwt
import msgspec

from rankboard.boards.core.access import Caller
from rankboard.model import limits
from rankboard.model.errors import Unauthorized
from rankboard.model.input.text import player_id

# The signer's clock may be ahead of ours, so `iat` is not checked, and `player_in` checks `nbf`.
# PyJWT's own leeway would also let every token outlive its `exp`.
CHECKS: Any = {"require": ["exp", "sub"], "verify_iat": False, "verify_nbf": False}

_GUEST_ID = re.compile("guest-[0-9a-f]{24}")


def new_guest_id() -> str:
    return f"guest-{secrets.token_hex(12)}"


def is_guest_id(player: str) -> bool:
    return bool(_GUEST_ID.fullmatch(player))


def player_in(claims: Mapping[str, Any], *, guest: bool = False) -> Caller:
    if int(claims.get("nbf", 0)) > time.time() + limits.CLOCK_SKEW_SECONDS:
        raise jwt.ImmatureSignatureError("it is not valid yet (nbf)")
    boards = msgspec.convert(claims.get("boards", []), frozenset[str])
    return Caller("player", player_id(claims["sub"]), boards, float(claims["exp"]), guest)


@contextmanager
def refusing() -> Iterator[None]:
    try:
        yield
    except (jwt.PyJWTError, ValueError, TypeError, OverflowError, RecursionError) as error:
        # The reason can quote a token's header, which may hold half of a surrogate pair.
        reason = str(error).encode(errors="replace").decode()
        raise Unauthorized(f"the token was refused: {reason}") from None
