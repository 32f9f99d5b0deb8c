"""Documents in and out of the container. The one place that retries and translates errors."""

import random
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from copy import deepcopy
from typing import Any, TypeVar

import aiohttp
import msgspec
from azure.core import MatchConditions
from azure.core.exceptions import AzureError, ClientAuthenticationError
from azure.cosmos import PartitionKey

from rankboard.model.errors import (
    IncompatibleStore,
    OutcomeUnknown,
    StoreCorrupt,
    StoreError,
    StoreUnavailable,
)
from rankboard.model.formats import FORMAT, upgrades
from rankboard.stores.cosmos import promises
from rankboard.stores.cosmos.layout import CATALOG, INDEXING_POLICY, FormatStamp, Versioned
from rankboard.stores.cosmos.link import Call, Document, Link
from rankboard.stores.cosmos.url import Address

T = TypeVar("T")
V = TypeVar("V", bound=Versioned)

# Often enough for a document that several processes fight over.
COLLISIONS = 60
_SENDS = 3
_MARKS = 8
_PAGE = 1_000
# The service's status for a write that met another. The SDK does not try it again.
_RETRY_WITH = 449
DRIVER_ERRORS = (AzureError, aiohttp.ClientError, OSError)


class _Mismatch(StoreError):
    """The container or a document in it is missing, is there already, or has changed."""


class _Lost(StoreUnavailable):
    """A request may have reached the service, but no verdict came back."""


def translate(error: Exception) -> StoreError:
    status = getattr(error, "status_code", None) or 0
    cause = str(error).partition("\n")[0][:300]
    if status in (404, 409, 412):
        return _Mismatch(f"Cosmos DB lacks the database or container, or it has changed: {cause}")
    if status in (429, _RETRY_WITH):
        return StoreUnavailable("Cosmos DB is throttling requests; raise its throughput")
    if status in (401, 403) or isinstance(error, ClientAuthenticationError):
        return StoreError(f"Cosmos DB refused; check the key, role, firewall and quota: {cause}")
    if 400 <= status < 500 and status not in (408, 410):
        return StoreError(f"Cosmos DB refused a request: {cause}")
    # The SDK's "request error" covers some faults that come after sending, so it proves nothing.
    return _Lost(f"cannot reach Cosmos DB: {cause}")


def parse(document: object, kind: type[T]) -> T:
    try:
        return msgspec.convert(document, kind, strict=False)
    except msgspec.ValidationError as error:
        raise StoreCorrupt(
            f"a document in Cosmos DB is not as rankboard wrote it: {error}"
        ) from None


class Container:
    def __init__(self, address: Address, link: Link) -> None:
        self.link = link
        self._address = address

    async def open(self) -> None:
        """Look before creating: an identity may use a container that it could not have made."""
        address, call = self._address, self.link.call
        try:
            found = await self._repeat(call, self._on(lambda c: c.read()))
        except _Mismatch:
            await self._repeat(call, lambda c: c.create_database_if_not_exists(address.database))
            with suppress(_Mismatch):
                await self._repeat(call, self._create)
            found = await self._repeat(call, self._on(lambda c: c.read()))
        if found["partitionKey"]["paths"] != ["/pk"]:
            raise IncompatibleStore(f"{address!r} is another program's; import from it instead")
        await self.edit(FormatStamp(id="format", pk=CATALOG), self._make_current)

    def _make_current(self, stamp: FormatStamp) -> bool:
        """Format 2 only adds to documents, which gain their fields as they are next written."""
        behind = stamp.format is None or upgrades(stamp.format, repr(self._address))
        stamp.format = FORMAT
        return bool(behind)

    def _create(self, client: Any) -> Any:
        return client.get_database_client(self._address.database).create_container(
            self._address.container,
            PartitionKey("/pk"),
            indexing_policy=INDEXING_POLICY,
            default_ttl=-1,  # only documents that ask for it expire
        )

    async def account(self) -> Any:
        # The async client has this method only under a private name; its connection's is public.
        return await self._repeat(
            self.link.call, lambda c: c.client_connection.GetDatabaseAccount()
        )

    async def read(self, partition: str, name: str) -> Document | None:
        try:
            call = self._on(lambda c: c.read_item(name, partition))
            return dict(await self._repeat(self.link.call, call))
        except _Mismatch:
            return None

    async def fetch(self, blank: V) -> V:
        """The stored document of that id, or else the blank."""
        found = await self.read(blank.pk, blank.id)
        return parse(found, type(blank)) if found else blank

    async def query(
        self, partition: str, select: str, where: str, order: str = "", **values: object
    ) -> list[Any]:
        text = f"SELECT {select} FROM c WHERE c.pk = @pk AND {where}"
        text += f" ORDER BY {order}" if order else ""
        given = [{"name": f"@{k}", "value": v} for k, v in {"pk": partition, **values}.items()]
        call = self._on(
            lambda c: c.query_items(
                text, parameters=given, partition_key=partition, max_item_count=_PAGE
            )
        )
        return await self._repeat(self.link.drain, call)

    async def add_up(self, partition: str, aggregate: str, where: str, **values: object) -> int:
        """The service may give an aggregate in parts, one to a page."""
        parts = await self.query(partition, f"VALUE {aggregate}", where, "", **values)
        return int(sum(filter(None, parts)))

    async def changes(self, partition: str, token: str | None) -> tuple[list[Document], str | None]:
        """The next documents in a partition's change feed, and the token that follows them."""
        start = {"partition_key": partition, "start_time": "Beginning"}
        start = {"continuation": token} if token else start
        call = self._on(lambda c: c.query_items_change_feed(max_item_count=_PAGE, **start))
        documents, following = await self._repeat(self.link.page, call)
        return documents, following if documents else token

    async def put(self, document: Document) -> None:
        """Store a document that never changes, which makes it safe to send twice."""
        await self._repeat(self.link.call, self._on(lambda c: c.upsert_item(document)))

    async def delete(self, partition: str, name: str, etag: str | None = None) -> None:
        with suppress(_Mismatch):
            call = self._on(lambda c: c.delete_item(name, partition, **_only_if(etag)))
            await self._repeat(self.link.call, call)

    async def swap(self, document: Versioned) -> bool:
        """Store a document, unless someone else has since it was read.

        Its ETag lets only one of several sendings land, and its mark tells whether one did.
        """
        document.derive()
        mark = secrets.token_hex(4)
        document.writes += 1
        document.marks = [*document.marks, mark][-_MARKS:]
        body = msgspec.to_builtins(document)
        etag = body.pop("_etag", None)
        if len(msgspec.json.encode(body)) > promises.DOCUMENT_BYTES:
            raise promises.refusal("growth")
        call = self._on(
            lambda c: (
                c.replace_item(body["id"], body, **_only_if(etag)) if etag else c.create_item(body)
            )
        )
        lost: list[_Lost] = []
        try:
            with suppress(_Mismatch):
                await self._repeat(self.link.call, call, lost)
                return True
            stored = await self.read(document.pk, document.id)
        except StoreError as error:
            if lost:
                raise OutcomeUnknown(f"a write's reply was lost: {error}") from error
            raise
        if stored and mark in stored.get("marks", ()):
            return True
        if lost and not (stored and 0 <= stored.get("writes", 0) - document.writes < _MARKS):
            raise OutcomeUnknown("a write's reply was lost, and later writes hide its fate")
        return False

    async def edit(self, blank: V, change: Callable[[V], bool]) -> V | None:
        """Change a document, again if it collides. None if `change` says there is nothing to do."""
        async with self.link.turn(blank):
            for collisions in range(COLLISIONS):
                document = await self.fetch(deepcopy(blank))
                if not change(document):
                    return None
                if await self.swap(document):
                    return document
                await self.back_off(collisions)
        raise contended()

    async def back_off(self, failures: int) -> None:
        await self.link.sleep(random.random() * min(0.005 * 2**failures, 0.25))

    def _on(self, call: Call) -> Call:
        database, container = self._address.database, self._address.container
        return lambda c: call(c.get_database_client(database).get_container_client(container))

    async def _repeat(
        self, send: Callable[[Call], Awaitable[T]], call: Call, lost: list[_Lost] | None = None
    ) -> T:
        """The SDK has waited out throttling by now. This covers what it does not try again."""
        for failures in range(_SENDS):
            try:
                return await send(call)
            except DRIVER_ERRORS as error:
                failure, cause = translate(error), error
                if isinstance(failure, _Lost):
                    if lost is not None:
                        lost.append(failure)
                elif getattr(error, "status_code", None) != _RETRY_WITH:
                    raise failure from error
            await self.back_off(failures)
        raise StoreUnavailable(failure.reason) from cause


def contended() -> StoreUnavailable:
    return StoreUnavailable(f"others changed one document {COLLISIONS} times in a row; try again")


def _only_if(etag: str | None) -> dict[str, Any]:
    return {"etag": etag, "match_condition": MatchConditions.IfNotModified} if etag else {}
