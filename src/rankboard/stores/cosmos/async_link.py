"""The link for asyncio."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from typing import Any

import aiohttp
from azure.core.exceptions import ServiceResponseError
from azure.core.pipeline.transport import AioHttpTransport
from azure.cosmos.aio import CosmosClient

from rankboard.stores.cosmos.layout import Versioned
from rankboard.stores.cosmos.link import (
    AT_ONCE,
    Call,
    Document,
    T,
    Work,
    client_options,
    lock_number,
)
from rankboard.stores.cosmos.url import Address


class AsyncLink:
    def __init__(self, address: Address) -> None:
        self._address = address
        self._clients: dict[str, CosmosClient] = {}
        self._opened = AsyncExitStack()
        self._opening, self._feeding = asyncio.Lock(), asyncio.Lock()
        self._turns: dict[int, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def _client(self, role: str = "main") -> CosmosClient:
        if role not in self._clients:
            async with self._opening:
                if role not in self._clients:
                    self._clients[role] = await self._connect()
        return self._clients[role]

    async def _connect(self) -> CosmosClient:
        address = self._address
        credential: Any = address.credential
        async with AsyncExitStack() as stack:
            if credential is None:
                from azure.identity.aio import DefaultAzureCredential

                credential = await stack.enter_async_context(DefaultAzureCredential())
            session = aiohttp.ClientSession(
                trust_env=not address.local,
                auto_decompress=False,
                cookie_jar=aiohttp.DummyCookieJar(),
                middlewares=[_send_once],
            )
            transport = AioHttpTransport(session=await stack.enter_async_context(session))
            options = client_options(address)
            client = CosmosClient(address.endpoint, credential, transport=transport, **options)
            await stack.enter_async_context(client)
            self._opened.push_async_exit(stack.pop_all())
        return client

    async def call(self, call: Call) -> Any:
        return await call(await self._client())

    async def drain(self, call: Call) -> list[Any]:
        return [item async for item in call(await self._client())]

    async def page(self, call: Call) -> tuple[list[Document], str | None]:
        client = await self._client("feed")
        async with self._feeding:
            pages = call(client).by_page()
            page = await anext(pages, None)
            return [item async for item in page] if page else [], pages.continuation_token

    async def each(self, work: Work[T], items: Sequence[T]) -> None:
        for start in range(0, len(items), AT_ONCE):
            some = map(work, items[start : start + AT_ONCE])
            for result in await asyncio.gather(*some, return_exceptions=True):
                if isinstance(result, BaseException):
                    raise result

    def turn(self, document: Versioned) -> AbstractAsyncContextManager[object]:
        return self._turns[lock_number(document)]

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def close(self) -> None:
        self._clients.clear()
        await self._opened.aclose()


async def _send_once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """On these errors aiohttp would quietly repeat a PUT, which may have been applied."""
    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise ServiceResponseError(str(error)) from error
