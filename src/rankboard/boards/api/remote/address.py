"""A server's URL and API key. Errors here never quote either, because both may hold secrets."""

import os
import unicodedata
from contextlib import suppress

import httpx

from rankboard.model.errors import InvalidInput

_VARIABLE = "RANKBOARD_KEY"
# The Unicode categories that an API key cannot hold: controls, invisible marks, lone surrogates.
_NEVER_IN_A_KEY = ("Cc", "Cf", "Cs")


def base_url(url: str) -> str:
    """Check and normalise a server's URL, so that it is safe to show in messages.

    For example, `HTTPS://Host/ranks/` gives `https://host/ranks`.
    """
    if any(mark in url for mark in "@?#"):
        raise InvalidInput(
            f"a server's URL takes no user, password or options; give key= or set {_VARIABLE}",
            "store",
        )
    if found := usable(url):
        return found.rstrip("/")
    raise InvalidInput("must be such as https://host, or http://host:8000/prefix", "store")


def usable(url: str) -> str | None:
    """Return the URL in normalised form, or None if no request could be sent to it."""
    with suppress(httpx.InvalidURL, ValueError):
        parsed = httpx.URL(url)
        # IDNA encoding raises for an invalid host name, as a DNS look-up later would.
        host = parsed.raw_host.decode().encode("idna")
        if host and parsed.scheme in ("http", "https") and 0 <= (parsed.port or 0) < 2**16:
            return str(parsed)
    return None


def authorization(key: object) -> dict[bytes, bytes]:
    """Return the header that carries a key or a token. An empty key makes the caller anonymous."""
    field = "key"
    if key is None:
        key, field = os.environ.get(_VARIABLE, ""), _VARIABLE
    if not isinstance(key, str):
        raise InvalidInput(f"must be text, not {type(key).__name__}", field)
    if any(unicodedata.category(character) in _NEVER_IN_A_KEY for character in key):
        raise InvalidInput("must not hold a line break or any other control character", field)
    # The server strips the spaces around its own keys in the same way.
    key = key.strip(" ")
    return {b"authorization": b"Bearer " + key.encode()} if key else {}
