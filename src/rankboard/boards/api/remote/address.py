"""Where a server is, and the key for it. No message here quotes either: both may hold secrets."""

import os
import unicodedata
from contextlib import suppress

import httpx

from rankboard.model.errors import InvalidInput

_VARIABLE = "RANKBOARD_KEY"
# Controls, invisible marks and lone surrogates, none of which a server's key can hold.
_NEVER_IN_A_KEY = ("Cc", "Cf", "Cs")


def base_url(url: str) -> str:
    """`HTTPS://Host/ranks/` gives `https://host/ranks`, which is safe to show."""
    if any(mark in url for mark in "@?#"):
        raise InvalidInput(
            f"a server's URL takes no user, password or options; give key= or set {_VARIABLE}",
            "store",
        )
    if found := usable(url):
        return found.rstrip("/")
    raise InvalidInput("must be such as https://host, or http://host:8000/prefix", "store")


def usable(url: str) -> str | None:
    """The URL in its usual form, if a request could be sent to it."""
    with suppress(httpx.InvalidURL, ValueError):
        parsed = httpx.URL(url)
        host = parsed.raw_host.decode().encode("idna")  # which raises as a look-up would
        if host and parsed.scheme in ("http", "https") and 0 <= (parsed.port or 0) < 2**16:
            return str(parsed)
    return None


def authorization(key: object) -> dict[bytes, bytes]:
    """The header that carries a key or a token. An empty key makes the caller a stranger."""
    field = "key"
    if key is None:
        key, field = os.environ.get(_VARIABLE, ""), _VARIABLE
    if not isinstance(key, str):
        raise InvalidInput(f"must be text, not {type(key).__name__}", field)
    if any(unicodedata.category(character) in _NEVER_IN_A_KEY for character in key):
        raise InvalidInput("must not hold a line break or any other control character", field)
    key = key.strip(" ")  # as the server does with its own
    return {b"authorization": b"Bearer " + key.encode()} if key else {}
