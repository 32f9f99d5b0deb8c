"""All that the operator has said about callers."""

import os
from collections.abc import Sequence

import click

from rankboard.model.errors import InvalidInput
from rankboard.server.callers.addresses import Proxies
from rankboard.server.callers.auth import Keys
from rankboard.server.callers.origins import Origins


class Door:
    """Checked as it is made. Whatever is not given comes from the environment."""

    def __init__(
        self,
        keys: Keys,
        cors_origins: Sequence[str] | str | None,
        guests: bool | None,
        trusted_proxies: Sequence[str] | str | None,
    ) -> None:
        self.keys = keys
        self.origins = Origins(cors_origins, keyless=keys.none_set)
        self.proxies = Proxies(trusted_proxies)
        self.takes_guests = _flag("RANKBOARD_GUESTS") if guests is None else guests
        if self.takes_guests and not keys.can_sign:
            raise InvalidInput(
                "need RANKBOARD_TOKEN_SECRET to sign their tokens; make one with"
                " 'openssl rand -hex 32', and keep it, or every guest is forgotten",
                "guests",
            )


def _flag(variable: str) -> bool:
    """As the command line reads it."""
    try:
        return bool(click.BOOL(os.environ.get(variable) or False))
    except click.BadParameter:
        raise InvalidInput("must be true or false", variable) from None
