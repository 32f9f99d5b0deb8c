"""Documents in and out of the container. The one place that retries and translates errors."""

import random
import secrets
from collections.abc import Awaitable, Callable, Sequence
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
from rankboard.stores.cosmos.layout import (
    CATALOG,
    INDEXING_POLICY,
    FormatStamp,
    Operation,
    Versioned,
)
from rankboard.stores.cosmos.link import Call, Client, Document, Link

T = TypeVar("T")
V = TypeVar("V", bound=Versioned)

# Often enough for a document that several processes fight over.
_COLLISIONS = 60
_SENDS = 3
_MARKS = 8
_PAGE = 1_000
# The service's status for a write that met another. The SDK does not try it again.
_RETRY_WITH = 449
DRIVER_ERRORS = (AzureError, aiohttp.ClientError, OSError)


class Collision(StoreUnavailable):
    """What an attempt read is out of date, so it must look again."""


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
    def __init__(self, link: Link) -> None:
        self.link = link
        self._address = link.address

    async def open(self) -> None:
        """Look before creating: an identity may use a container that it could not have made."""
        address = self._address
        try:
            found = await self._send(lambda c: c.container.read())
        except _Mismatch:
            await self._send(lambda c: c.account.create_database_if_not_exists(address.database))
            with suppress(_Mismatch):
                await self._send(self._create)
            found = await self._send(lambda c: c.container.read())
        if found["partitionKey"]["paths"] != ["/pk"]:
            raise IncompatibleStore(f"{address!r} is another program's; import from it instead")
        await self.edit(FormatStamp(id="format", pk=CATALOG), self._make_current)

    def _make_current(self, stamp: FormatStamp) -> None:
        """Format 2 only adds to documents, which gain their fields as they are next written."""
        if stamp.format is None or upgrades(stamp.format, repr(self._address)):
            stamp.format = FORMAT

    def _create(self, client: Client) -> Any:
        return client.database.create_container(
            self._address.container,
            PartitionKey("/pk"),
            indexing_policy=INDEXING_POLICY,
            default_ttl=-1,  # only documents that ask for it expire
        )

    async def account(self) -> Any:
        # The async client has this method only under a private name; its connection's is public.
        return await self._send(lambda c: c.account.client_connection.GetDatabaseAccount())

    async def read(self, partition: str, name: str) -> Document | None:
        try:
            return dict(await self._send(lambda c: c.container.read_item(name, partition)))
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
        options = {"parameters": given, "partition_key": partition, "max_item_count": _PAGE}
        return list(await self._send(lambda c: c.container.query_items(text, **options)))

    async def add_up(self, partition: str, aggregate: str, where: str, **values: object) -> int:
        """The service may give an aggregate in parts, one to a page."""
        parts = await self.query(partition, f"VALUE {aggregate}", where, "", **values)
        return int(sum(filter(None, parts)))

    async def changes(self, partition: str, token: str | None) -> tuple[list[Document], str | None]:
        """The next documents in a partition's change feed, and the token that follows them."""
        start = {"partition_key": partition, "start_time": "Beginning"}
        start = {"continuation": token} if token else start
        documents, following = await self._send(
            lambda c: c.container.query_items_change_feed(max_item_count=_PAGE, **start), feed=True
        )
        return documents, following if documents else token

    async def put(self, document: Document) -> None:
        """Store a document that never changes, which makes it safe to send twice."""
        await self._send(lambda c: c.container.upsert_item(document))

    async def delete(self, partition: str, name: str, etag: str | None = None) -> None:
        with suppress(_Mismatch):
            await self._send(lambda c: c.container.delete_item(name, partition, **_only_if(etag)))

    async def swap(self, document: Versioned, along: Sequence[Operation] = ()) -> None:
        """Store a document, or raise `Collision` if someone else has since it was read. Whatever
        goes `along` happens if and only if it is stored.

        Its ETag lets only one of several sendings land, and its mark tells whether one did.
        """
        document.derive()
        mark = secrets.token_hex(4)
        document.writes += 1
        document.marks = [*document.marks, mark][-_MARKS:]
        body = msgspec.to_builtins(document)
        etag = body.pop("_etag", None)
        if len(msgspec.json.encode([body, *map(_batched, along)])) > promises.DOCUMENT_BYTES:
            raise promises.refusal("size")

        def store(client: Client) -> Any:
            if along:
                # Made anew for each sending, since the SDK takes the ETags out of them.
                own: Operation = "replace" if etag else "create", document
                return client.batch(document.pk, list(map(_batched, (own, *along))))
            if etag:
                return client.container.replace_item(document.id, body, **_only_if(etag))
            return client.container.create_item(body)

        lost: list[_Lost] = []
        try:
            with suppress(_Mismatch):
                await self._send(store, lost)
                return
            stored = await self.read(document.pk, document.id)
        except StoreError as error:
            if lost:
                raise OutcomeUnknown(f"a write's reply was lost: {error}") from error
            raise
        if stored and mark in stored.get("marks", ()):
            return
        if lost and not (stored and 0 <= stored.get("writes", 0) - document.writes < _MARKS):
            raise OutcomeUnknown("a write's reply was lost, and later writes hide its fate")
        raise Collision("another write to a document came first; try again")

    async def edit(self, blank: V, change: Callable[[V], T]) -> T:
        """Store what `change` does to a document, if anything, and give what it returns."""

        async def attempt() -> T:
            stored = await self.fetch(blank)
            document = deepcopy(stored)
            result = change(document)
            if document != stored:
                await self.swap(document)
            return result

        async with self.link.turn(blank.pk, blank.id):
            return await self.insist(attempt)

    async def insist(
        self, attempt: Callable[[], Awaitable[T]], collision: type[Exception] = Collision
    ) -> T:
        """Repeat an attempt for as long as it collides with others."""
        for collisions in range(_COLLISIONS):
            with suppress(collision):
                return await attempt()
            await self._back_off(collisions)
        raise StoreUnavailable(
            f"others changed one document {_COLLISIONS} times in a row; try again"
        )

    async def _back_off(self, failures: int) -> None:
        await self.link.sleep(random.random() * min(0.005 * 2**failures, 0.25))

    async def _send(self, call: Call, lost: list[_Lost] | None = None, feed: bool = False) -> Any:
        """The SDK has waited out throttling by now. This covers what it does not try again."""
        for failures in range(_SENDS):
            try:
                return await (self.link.page(call) if feed else self.link.call(call))
            except DRIVER_ERRORS as error:
                failure, cause = translate(error), error
                if isinstance(failure, _Lost):
                    if lost is not None:
                        lost.append(failure)
                elif getattr(error, "status_code", None) != _RETRY_WITH:
                    raise failure from error
            await self._back_off(failures)
        raise StoreUnavailable(failure.reason) from cause


def _batched(operation: Operation) -> tuple[Any, ...]:
    verb, document = operation
    body = msgspec.to_builtins(document)
    etag = body.pop("_etag", None)
    if verb == "replace":
        return verb, (document.id, body), {"if_match_etag": etag}
    return verb, (document.id if verb == "delete" else body,)


def _only_if(etag: str | None) -> dict[str, Any]:
    return {"etag": etag, "match_condition": MatchConditions.IfNotModified} if etag else {}
