"""A store's URL, and the credential that goes with it."""

import base64
import os
import re
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from rankboard.model.errors import InvalidInput

KEY_VARIABLE = "RANKBOARD_COSMOS_KEY"
# The default settling time: longer than any write takes from checking its board to being stored.
_SETTLE_SECONDS = "60"
_PATH = re.compile(r"/([\w.-]+)(?:/([\w.-]+))?/?")


class Address(NamedTuple):
    endpoint: str
    database: str
    container: str
    # An account key or a credential object. None means that the host's Azure identity is used.
    credential: object
    settle_seconds: int

    @property
    def local(self) -> bool:
        """True for a development server (plain HTTP), reached with no proxy or region discovery."""
        return self.endpoint.startswith("http:")

    def __repr__(self) -> str:
        return f"{self.endpoint}/{self.database}/{self.container}"


def parse_url(url: str, credential: object = None, *, signs_in: bool = True) -> Address:
    """Parse a store's URL. No error message quotes the URL, in case someone has put a key in it."""
    try:
        parts = urlsplit(url)
        scheme = {"cosmos": "https", "cosmos+http": "http"}[parts.scheme]
        path = _PATH.fullmatch(parts.path)
        if not path or not parts.hostname or parts.port == 0 or "@" in parts.netloc:
            raise ValueError
    except (KeyError, ValueError):
        raise InvalidInput(
            f"must be such as cosmos://NAME.documents.azure.com/DATABASE, with the key in"
            f" {KEY_VARIABLE}",
            "store",
        ) from None
    options = dict(parse_qsl(parts.query, keep_blank_values=True))
    auth, settle = options.pop("auth", "key"), options.pop("settle", _SETTLE_SECONDS)
    if options or auth not in ("key", "azure") or not re.fullmatch("[0-9]{1,4}", settle):
        raise InvalidInput("takes only the options auth=azure and settle=SECONDS", "store")
    if credential is None and auth == "key" and signs_in:
        credential = os.environ.get(KEY_VARIABLE, "").strip()
    if isinstance(credential, str):
        _require_key(credential)
    elif credential is not None and not hasattr(credential, "get_token"):
        raise InvalidInput("must be a key or an Azure credential object", "credential")
    endpoint = f"{scheme}://{parts.netloc}"
    return Address(endpoint, path[1], path[2] or "rankboard", credential, int(settle))


def _require_key(key: str) -> None:
    try:
        if base64.b64decode(key, validate=True):
            return
    except ValueError:
        pass
    raise InvalidInput(
        f"needs the account's key, which is base64, in {KEY_VARIABLE};"
        " or add ?auth=azure for a managed identity",
        "store",
    )
