"""The `Link` to Cosmos DB for asyncio, which uses the SDK's async client."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack
from typing import Any

import aiohttp
from azure.core.exceptions import ServiceResponseError
from azure.core.pipeline.transport import AioHttpTransport
from azure.cosmos.aio import CosmosClient

from rankboard.stores.cosmos.link import AT_ONCE, Call, Document, Link, T, Work, client_options


class AsyncLink(Link):
    new_lock = asyncio.Lock

    async def call(self, call: Call) -> Any:
        result = call(await self.client())
        if isinstance(result, AsyncIterator):
            return [item async for item in result]
        return await result

    async def each(self, work: Work[T], items: Sequence[T]) -> None:
        for start in range(0, len(items), AT_ONCE):
            some = map(work, items[start : start + AT_ONCE])
            for result in await asyncio.gather(*some, return_exceptions=True):
                if isinstance(result, BaseException):
                    raise result

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def _connect(self, stack: AsyncExitStack, credential: Any) -> CosmosClient:
        if credential is None:
            from azure.identity.aio import DefaultAzureCredential

            credential = await stack.enter_async_context(DefaultAzureCredential())
        session = aiohttp.ClientSession(
            trust_env=not self.address.local,
            auto_decompress=False,
            cookie_jar=aiohttp.DummyCookieJar(),
            middlewares=[_send_once],
        )
        transport = AioHttpTransport(session=await stack.enter_async_context(session))
        options = client_options(self.address, transport=transport, raw_response_hook=self.note)
        client = CosmosClient(self.address.endpoint, credential, **options)
        return await stack.enter_async_context(client)

    async def _next_page(self, pages: Any) -> list[Document]:
        page = await anext(pages, None)
        return [item async for item in page] if page else []


async def _send_once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """Stop aiohttp from silently resending a PUT after a disconnect: it may have been applied."""
    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise ServiceResponseError(str(error)) from error
