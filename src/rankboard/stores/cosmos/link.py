"""A wrapper around the Cosmos DB SDK, hiding how its blocking and async clients differ."""

import logging
import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from contextvars import copy_context
from typing import Any, NamedTuple, TypeVar
from weakref import WeakValueDictionary

from azure.core.exceptions import ServiceResponseError
from azure.core.pipeline.transport import RequestsTransport
from azure.cosmos import CosmosClient

from rankboard.model import meter
from rankboard.model.stepping import finish
from rankboard.stores.cosmos.pace import Pace
from rankboard.stores.cosmos.url import Address


class Client(NamedTuple):
    account: Any
    database: Any
    container: Any

    def batch(self, partition: str, operations: Sequence[object]) -> Any:
        """Send a transactional batch.

        After a batch, unlike other writes, the SDK drops the reply's session token, so the next
        read could miss what was written. This method passes the token to the SDK's session itself.
        """
        connection, link = self.account.client_connection, self.container.container_link

        def keep_token(headers: Mapping[str, str], _: object) -> None:
            if connection.session and (token := headers.get("x-ms-session-token")):
                told = {"x-ms-session-token": token, "x-ms-alt-content-path": link}
                connection.session.update_session(None, {}, told)

        return self.container.execute_item_batch(operations, partition, response_hook=keep_token)


T = TypeVar("T")
Document = dict[str, Any]
# A function that makes one call on the SDK.
Call = Callable[[Client], Any]
Work = Callable[[T], Coroutine[Any, Any, object]]
Lock = AbstractAsyncContextManager[object]

AT_ONCE = 8


class FeedPage(NamedTuple):
    documents: list[Document]
    token: str
    # True at the end of the feed. An empty page does not imply the end, since it may just have
    # skipped other boards' changes.
    is_last: bool


# The SDK starts a health check with each client, and logs a traceback if the client is closed
# before the check ends. Hide that message.
logging.getLogger("azure.cosmos._GlobalEndpointManager").addFilter(
    lambda record: "has already been closed" not in record.getMessage()
)


class Link(ABC):
    new_lock: Callable[[], Lock]

    def __init__(self, address: Address) -> None:
        self.address = address
        self._start()

    def _start(self) -> None:
        self._pid = os.getpid()
        self._clients: dict[str, Client] = {}
        self._opened = AsyncExitStack()
        self._locks: WeakValueDictionary[tuple[str, ...], Lock] = WeakValueDictionary()
        self._guard = threading.Lock()
        self.pace = Pace()

    def turn(self, *subject: str) -> Lock:
        """Return the lock for `subject`, so that this process's callers queue and never clash."""
        if self._pid != os.getpid():  # sockets and locks do not survive a fork
            self._start()
        with self._guard:
            return self._locks.setdefault(subject, self.new_lock())

    async def client(self, role: str = "main") -> Client:
        async with self.turn("connecting", role):
            if role not in self._clients:
                async with AsyncExitStack() as stack:
                    account = await self._connect(stack, self.address.credential)
                    self._opened.push_async_exit(stack.pop_all())
                database = account.get_database_client(self.address.database)
                container = database.get_container_client(self.address.container)
                self._clients[role] = Client(account, database, container)
            return self._clients[role]

    def note(self, reply: Any) -> None:
        """Record the charge and any throttling in each reply, even one that the SDK retries."""
        headers = reply.http_response.headers
        meter.charges.get([]).append(float(headers.get("x-ms-request-charge", 0)))
        if reply.http_response.status_code == 429:
            self.pace.throttled(float(headers.get("x-ms-retry-after-ms", 1000)) / 1000)

    async def page(self, call: Call) -> FeedPage:
        """Read one page of a change feed. `call` returns the SDK's function for the feed.

        The SDK stops iterating at any empty page, and keeps the continuation token only in its
        client's last reply. So the feed has a client of its own, and one reader at a time.
        """
        statuses = []

        def note(reply: Any) -> None:
            self.note(reply)
            statuses.append(reply.http_response.status_code)

        async with self.turn("feed"):
            client = await self.client("feed")
            documents = await self._next_page(call(client)(raw_response_hook=note).by_page())
            token = client.account.client_connection.last_response_headers["etag"]
            return FeedPage(documents, token, statuses[-1] == 304)

    async def close(self) -> None:
        self._clients.clear()
        await self._opened.aclose()

    @abstractmethod
    async def call(self, call: Call) -> Any:
        """Make an SDK call and return its result. A query is read to its end, past empty pages."""

    @abstractmethod
    async def each(self, work: Work[T], items: Sequence[T]) -> None:
        """Do some work on each item, a few at once."""

    @abstractmethod
    async def sleep(self, seconds: float) -> None: ...

    @abstractmethod
    async def _connect(self, stack: AsyncExitStack, credential: Any) -> Any:
        """Return the SDK's client for the account, adding whatever must be closed to `stack`."""

    @abstractmethod
    async def _next_page(self, pages: Any) -> list[Document]: ...


def client_options(address: Address, **more: object) -> dict[str, Any]:
    return more | {
        # A local server names itself by an address that may not be the one it is reached at.
        "enable_endpoint_discovery": not address.local,
        "connection_timeout": 5,
        "read_timeout": 10,
        "retry_connect": 0,
        # With read retries on, the async client silently resends a write whose reply was lost.
        "retry_read": 0,
        "retry_throttle_total": 5,
        "retry_throttle_backoff_max": 5,
    }


class _ThreadLock:
    def __init__(self) -> None:
        self._lock = threading.Lock()

    async def __aenter__(self) -> None:
        self._lock.acquire()

    async def __aexit__(self, *_: object) -> None:
        self._lock.release()


class BlockingLink(Link):
    new_lock = _ThreadLock

    async def call(self, call: Call) -> Any:
        try:
            result = call(await self.client())
            return list(result) if isinstance(result, Iterator) else result
        except RuntimeError as error:
            # The SDK's threads share the last reply's headers, and one may add to them while
            # another copies them. Treat the resulting error as a lost reply.
            raise ServiceResponseError(str(error)) from error

    async def each(self, work: Work[T], items: Sequence[T]) -> None:
        context = copy_context()
        with ThreadPoolExecutor(AT_ONCE) as pool:
            list(pool.map(lambda item: context.copy().run(finish, work(item)), items))

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251

    async def _connect(self, stack: AsyncExitStack, credential: Any) -> Any:
        if credential is None:
            from azure.identity import DefaultAzureCredential

            credential = stack.enter_context(DefaultAzureCredential())
        transport = RequestsTransport(use_env_settings=not self.address.local)
        options = client_options(self.address, transport=transport, raw_response_hook=self.note)
        client = CosmosClient(self.address.endpoint, credential, **options)
        return stack.enter_context(client)

    async def _next_page(self, pages: Any) -> list[Document]:
        return list(next(pages, ()))
