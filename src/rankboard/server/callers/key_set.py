"""The public keys of a login service, fetched from its JSON Web Key Set."""

import asyncio
import math
import time
from contextlib import suppress
from typing import Any

import httpx
import jwt
import msgspec

from rankboard.boards.api.remote.wire import new_client, require_usable_environment
from rankboard.model import limits
from rankboard.model.errors import Unauthorized
from rankboard.server.logs import log
from rankboard.server.problems import LoginUnavailable

ALGORITHMS = ["RS256", "ES256"]


class _Document(msgspec.Struct):
    keys: list[dict[str, Any]]


class _NotFetched(Exception):
    pass


class KeySet:
    """A cache of a login service's public keys.

    Looking up a cached key never waits. When a fetch fails, the cached keys stay in use.
    """

    def __init__(self, url: str) -> None:
        require_usable_environment(url)
        self._url = url
        self._keys: dict[str | None, jwt.PyJWK] = {}
        # The JSON that the keys were parsed from. It changes whenever the keys do.
        self.document = b""
        self._fetching: asyncio.Task[None] | None = None
        self._fetched_at = -math.inf
        self._failure = ""
        self._waiting = 0

    async def key(self, kid: str | None) -> jwt.PyJWK:
        # An unknown key id may be a new key, but anyone can invent one, so refetches
        # are rate limited.
        is_due = time.monotonic() - self._fetched_at >= limits.KEY_SET_PAUSE_SECONDS
        if kid not in self._keys and is_due:
            if self._waiting >= limits.KEY_SET_WAITERS:
                raise LoginUnavailable
            self._waiting += 1
            try:
                await self._refresh()
            finally:
                self._waiting -= 1
        if kid in self._keys:
            return self._keys[kid]
        if self._failure:
            raise LoginUnavailable  # not 401, on which a game would sign its player out
        raise Unauthorized("the token was refused: its kid is not in the key set")

    async def keep_fresh(self, _: object) -> None:
        """Refetch the keys periodically until cancelled, so that a withdrawn key stops working."""
        while True:
            await self._refresh()
            await asyncio.sleep(limits.KEY_SET_REFRESH_SECONDS)

    async def _refresh(self) -> None:
        if self._fetching is None or self._fetching.done():
            self._fetching = asyncio.create_task(self._fetch())
        await asyncio.shield(self._fetching)

    async def _fetch(self) -> None:
        failure = ""
        try:
            async with asyncio.timeout(limits.KEY_SET_SECONDS):
                document = await self._download()
                self._keys = await asyncio.to_thread(_usable_keys, document)
                self.document = document
        except TimeoutError:
            failure = f"did not answer within {limits.KEY_SET_SECONDS} s"
        except _NotFetched as error:
            failure = str(error)
        except Exception as error:  # no error may skip the pause or stop later fetches
            failure = f"cannot be read: {str(error) or type(error).__name__}"
        if failure and failure != self._failure:
            log.warning("RANKBOARD_JWKS_URL %s; any keys last read stay in use", failure)
        elif not (failure or self._keys):
            log.warning("RANKBOARD_JWKS_URL has no key for %s", " or ".join(ALGORITHMS))
        self._fetched_at, self._failure = time.monotonic(), failure

    async def _download(self) -> bytes:
        # Create the client in a thread, since loading certificates would block the event loop.
        client = await asyncio.to_thread(lambda: new_client(httpx.AsyncClient, self._url))
        async with client, client.stream("GET", self._url) as reply:
            if reply.status_code != 200:
                raise _NotFetched(f"answered {reply.status_code}")
            body = bytearray()
            async for chunk in reply.aiter_raw():
                body += chunk
                if len(body) > limits.KEY_SET_BYTES:
                    raise _NotFetched(f"sent more than {limits.KEY_SET_BYTES:,} bytes")
            return bytes(body)


def _usable_keys(document: bytes) -> dict[str | None, jwt.PyJWK]:
    """Parse a key set into signing keys by id, skipping keys of other algorithms or uses."""
    try:
        listed = msgspec.json.decode(document, type=_Document).keys
    except (ValueError, RecursionError):
        raise _NotFetched('is not a key set, which is JSON with a list of "keys"') from None
    keys = {}
    for each in listed:
        # A key with `d` is a private key. Once it is published, anyone could sign with it.
        if each.get("use", "sig") == "sig" and "d" not in each:
            with suppress(jwt.PyJWTError, ValueError, TypeError, KeyError, NotImplementedError):
                if (key := jwt.PyJWK(each)).algorithm_name in ALGORITHMS:
                    keys[key.key_id] = key
    return keys
