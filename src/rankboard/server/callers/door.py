"""Authenticates callers, and holds all of the operator's configuration about callers."""

import asyncio
import os
from collections.abc import Sequence

import click

from rankboard.boards.core.access import Caller
from rankboard.model.errors import InvalidInput, Unauthorized
from rankboard.model.input.names import Blocklist
from rankboard.server.callers.addresses import Proxies
from rankboard.server.callers.auth import ADMIN, STRANGER, Keys
from rankboard.server.callers.logins import Logins
from rankboard.server.callers.open_views import OpenViews
from rankboard.server.callers.origins import Origins
from rankboard.server.callers.watched import RECHECK_SECONDS, WatchedFile, text_of

_BLOCKLIST = "RANKBOARD_NAME_BLOCKLIST"


class Door:
    """The rules for who may call, validated on creation. Omitted ones come from the environment."""

    def __init__(
        self,
        keys: Keys,
        cors_origins: Sequence[str] | str | None,
        guests: bool | None,
        trusted_proxies: Sequence[str] | str | None,
    ) -> None:
        self.keys = keys
        self.logins = Logins.configured()
        self.keyless = keys.none_set and not self.logins
        self.origins = Origins(cors_origins, keyless=self.keyless)
        path = os.environ.get(_BLOCKLIST)
        self.blocklist = WatchedFile(_BLOCKLIST, path, _blocklist) if path else None
        self.open_views = OpenViews()
        self.proxies = Proxies(trusted_proxies)
        self.takes_guests = _flag("RANKBOARD_GUESTS") if guests is None else guests
        if self.takes_guests and not keys.can_sign:
            raise InvalidInput(
                "need RANKBOARD_TOKEN_SECRET to sign their tokens; make one with"
                " 'openssl rand -hex 32', and keep it, or every guest is forgotten",
                "guests",
            )

    async def identify(self, credential: bytes | None) -> Caller:
        """Return the caller that a key or token identifies, or raise `Unauthorized`.

        This suspends only to fetch a login service's signing key that has not been seen before.
        """
        if self.keyless:
            return ADMIN
        if credential is None:
            return STRANGER
        caller = self.keys.holder(credential)
        if caller is None and credential.count(b".") == 2:
            caller = await self.logins.player(credential) if self.logins else None
            caller = caller or self.keys.player(credential)
        if caller is None:
            raise Unauthorized(
                "that is not one of this server's keys, nor a token that it can verify"
            )
        return caller

    async def keep_checking_views(self, _: object) -> None:
        """Until cancelled, end each live view whose key, or token's signing key, is withdrawn."""
        while True:
            await asyncio.sleep(RECHECK_SECONDS)
            in_force = self.keys.in_force(), self.logins and self.logins.key_set.document
            await self.open_views.check(in_force, self.identify)


def _blocklist(saved: bytes, field: str) -> Blocklist:
    return Blocklist(text_of(saved, field).splitlines())


def _flag(variable: str) -> bool:
    """Parse a boolean environment variable in the same way as the command line does."""
    try:
        return bool(click.BOOL(os.environ.get(variable) or False))
    except click.BadParameter:
        raise InvalidInput("must be true or false", variable) from None
