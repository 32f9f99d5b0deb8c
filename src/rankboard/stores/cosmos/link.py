"""The SDK, behind the few calls that differ between its blocking and its async client."""

import logging
import os
import threading
import time
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, ExitStack
from typing import Any, Protocol, TypeVar

from azure.core.exceptions import ServiceResponseError
from azure.core.pipeline.transport import RequestsTransport
from azure.cosmos import CosmosClient

from rankboard.model import meter
from rankboard.model.stepping import finish
from rankboard.stores.cosmos.layout import CATALOG, Versioned
from rankboard.stores.cosmos.url import Address

T = TypeVar("T")
Document = dict[str, Any]
# Makes one call on the SDK's client.
Call = Callable[[Any], Any]
Work = Callable[[T], Coroutine[Any, Any, object]]

AT_ONCE = 8
LOCKS = 2048

# The SDK starts a health check with each client, and logs a traceback if that is closed first.
logging.getLogger("azure.cosmos._GlobalEndpointManager").addFilter(
    lambda record: "has already been closed" not in record.getMessage()
)


class Link(Protocol):
    async def call(self, call: Call) -> Any: ...

    async def drain(self, call: Call) -> list[Any]:
        """All that a query gives, past any empty pages."""

    async def page(self, call: Call) -> tuple[list[Document], str | None]:
        """A page of the change feed, and its token.

        The SDK takes that token from its client's last reply, so the feed has a client of its
        own and one reader at a time.
        """

    async def each(self, work: Work[T], items: Sequence[T]) -> None:
        """Do some work on each item, a few at once."""

    def turn(self, document: Versioned) -> AbstractAsyncContextManager[object]:
        """A lock, so that one process's writers queue for a document instead of colliding."""

    async def sleep(self, seconds: float) -> None: ...

    async def close(self) -> None: ...


def lock_number(document: Versioned) -> int:
    """A writer may need a card's lock while holding a player's, so the two never share one."""
    return hash(document.id) % (LOCKS // 2) * 2 + (document.pk == CATALOG)


def client_options(address: Address) -> dict[str, Any]:
    return {
        # A local server names itself by an address that may not be the one it is reached at.
        "enable_endpoint_discovery": not address.local,
        "connection_timeout": 5,
        "read_timeout": 10,
        "retry_connect": 0,
        # Otherwise the async client resends a write whose reply was lost, and does not say so.
        "retry_read": 0,
        "retry_throttle_total": 5,
        "retry_throttle_backoff_max": 5,
        "raw_response_hook": _note_charge,
    }


def _note_charge(reply: Any) -> None:
    meter.charge(float(reply.http_response.headers.get("x-ms-request-charge", 0)))


class _Turn:
    def __init__(self) -> None:
        self._lock = threading.Lock()

    async def __aenter__(self) -> None:
        self._lock.acquire()

    async def __aexit__(self, *_: object) -> None:
        self._lock.release()


class BlockingLink:
    def __init__(self, address: Address) -> None:
        self._address = address
        self._start()

    def _start(self) -> None:
        self._pid = os.getpid()
        self._clients: dict[str, CosmosClient] = {}
        self.opened = ExitStack()
        self._opening, self._feeding = threading.Lock(), threading.Lock()
        self._turns = [_Turn() for _ in range(LOCKS)]

    def client(self, role: str = "main") -> CosmosClient:
        if self._pid != os.getpid():  # sockets and locks do not survive a fork
            self._start()
        with self._opening:
            if role not in self._clients:
                address = self._address
                credential: Any = address.credential
                if credential is None:
                    from azure.identity import DefaultAzureCredential

                    credential = self.opened.enter_context(DefaultAzureCredential())
                transport = RequestsTransport(use_env_settings=not address.local)
                options = client_options(address)
                client = CosmosClient(address.endpoint, credential, transport=transport, **options)
                self._clients[role] = self.opened.enter_context(client)
            return self._clients[role]

    async def call(self, call: Call) -> Any:
        try:
            return call(self.client())
        except RuntimeError as error:
            # The SDK's threads share the last reply's headers, and one may add to them while
            # another copies them. That reply is as good as lost.
            raise ServiceResponseError(str(error)) from error

    async def drain(self, call: Call) -> list[Any]:
        return list(await self.call(lambda client: list(call(client))))

    async def page(self, call: Call) -> tuple[list[Document], str | None]:
        client = self.client("feed")
        with self._feeding:
            pages = call(client).by_page()
            return list(next(pages, ())), pages.continuation_token

    async def each(self, work: Work[T], items: Sequence[T]) -> None:
        with ThreadPoolExecutor(AT_ONCE) as pool:
            list(pool.map(lambda item: finish(work(item)), items))

    def turn(self, document: Versioned) -> AbstractAsyncContextManager[object]:
        self.client()
        return self._turns[lock_number(document)]

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251

    async def close(self) -> None:
        self._clients.clear()
        self.opened.close()
