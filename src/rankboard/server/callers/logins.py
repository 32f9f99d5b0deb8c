"""Tokens from a login service such as Firebase, Supabase or Auth0."""

import os
import re
from typing import Self
from urllib.parse import urlsplit

import jwt

from rankboard.boards.api.remote import address
from rankboard.boards.core.access import Caller
from rankboard.model.errors import InvalidInput
from rankboard.server.callers import tokens
from rankboard.server.callers.key_set import ALGORITHMS, KeySet
from rankboard.server.callers.origins import is_loopback

_URL = "RANKBOARD_JWKS_URL"
_ISSUER = "RANKBOARD_TOKEN_ISSUER"
_AUDIENCE = "RANKBOARD_TOKEN_AUDIENCE"
# All three variables are required, since a service signs for many applications with the same keys.
_VARIABLES = _URL, _ISSUER, _AUDIENCE


class Logins:
    def __init__(self, url: str, issuers: str, audiences: str) -> None:
        usable = address.usable(url) or ""
        # Require HTTPS, since anyone who altered the keys in transit could pose as any player.
        if not (usable.startswith("https:") or is_loopback(urlsplit(usable).hostname)):
            raise InvalidInput("must be such as https://host/.well-known/jwks.json", _URL)
        self.key_set = KeySet(usable)
        # Both are lists: Google has two issuer names, and a game has an audience for each platform.
        self._issuers = _listed(issuers, _ISSUER)
        self._audiences = _listed(audiences, _AUDIENCE)

    @classmethod
    def configured(cls) -> Self | None:
        values = {variable: os.environ.get(variable, "").strip() for variable in _VARIABLES}
        if not (given := [variable for variable in values if values[variable]]):
            return None
        for variable in values:
            if variable not in given:
                raise InvalidInput(f"is needed with {' and '.join(given)}", variable)
        return cls(*values.values())

    async def player(self, token: bytes) -> Caller | None:
        """Verify a login service's token. Return None if its algorithm is not one that they use."""
        with tokens.refusing():
            header = jwt.get_unverified_header(token.partition(b".")[0] + b"..")
        if header.get("alg") not in ALGORITHMS:
            return None
        key = await self.key_set.key(header.get("kid"))
        with tokens.refusing():
            if header["alg"] != key.algorithm_name:
                raise jwt.InvalidAlgorithmError("its alg is not its key's")
            claims = jwt.decode(
                token,
                key,
                [key.algorithm_name],
                tokens.CHECKS,
                audience=self._audiences,
                issuer=self._issuers,
            )
            if tokens.is_guest_id(claims["sub"]):
                raise jwt.InvalidTokenError("its sub has the form of a guest's id")
            return tokens.player_in(claims)


def _listed(text: str, variable: str) -> list[str]:
    if values := [value.strip() for value in re.split("[,\n]", text) if value.strip()]:
        return values
    raise InvalidInput("must be one value, or several separated by commas", variable)
