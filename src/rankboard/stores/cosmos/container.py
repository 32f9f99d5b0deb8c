"""Documents in and out of the container. The one place that retries and translates errors."""

import random
import secrets
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import partial
from typing import Any, TypeVar

import aiohttp
import msgspec
from azure.core import MatchConditions
from azure.core.exceptions import AzureError, ClientAuthenticationError
from azure.cosmos import PartitionKey

from rankboard.model import meter
from rankboard.model.errors import (
    IncompatibleStore,
    OutcomeUnknown,
    StoreCorrupt,
    StoreError,
    StoreUnavailable,
)
from rankboard.stores.cosmos import hazards, indexes, pace, promises
from rankboard.stores.cosmos.indexes import INDEXING_POLICY, TIME_TO_LIVE, Index
from rankboard.stores.cosmos.layout import Operation, Versioned
from rankboard.stores.cosmos.link import Call, Client, Document, FeedPage, Link, Lock
from rankboard.stores.messages import Health

T = TypeVar("T")
V = TypeVar("V", bound=Versioned)
Bound = str | int

# Often enough for a document that several processes fight over.
_COLLISIONS = 60
_SENDS = 3
_MARKS = 8
_PAGE = 1_000
_ALSO = ". Also, "
_IDS_PER_QUERY = 250
# The service's status for a write that met another. The SDK does not try it again.
_RETRY_WITH = 449
# With a 404, it says that this replica has yet to see the client's last write.
_BEHIND_THE_SESSION = 1002
# How often the settings in Azure are read again. The service allows few such requests.
SURVEY_SECONDS = 30
_DRIVER_ERRORS = (AzureError, aiohttp.ClientError, OSError)


class Collision(StoreUnavailable):
    """What an attempt read is out of date, so it must look again."""


class TokenRefused(StoreError):
    """A change feed's token is not this container's: the documents were restored from another."""


class _Mismatch(StoreError):
    """The container or a document in it is missing, is there already, or has changed."""


class _Lost(StoreUnavailable):
    """A request may have reached the service, but no verdict came back."""


class _Passing(StoreUnavailable):
    """The service did nothing, and may take the same request in a moment."""


class _Throttled(StoreUnavailable):
    """The store is past its throughput. Nothing was written, so a retry is safe."""


class _Refused(StoreError):
    """The store does not accept this key or identity."""


def translate(error: Exception) -> StoreError:
    status = getattr(error, "status_code", None) or 0
    cause = str(error).partition("\n")[0][:300]
    if status == 404 and getattr(error, "sub_status", None) == _BEHIND_THE_SESSION:
        return _Passing("Cosmos DB's replica is behind this connection's own writes; try again")
    if status in (404, 409, 412):
        return _Mismatch(f"Cosmos DB lacks the database or container, or it has changed: {cause}")
    if status == _RETRY_WITH:
        return _Passing("Cosmos DB met another write to the same document; try again")
    if status == 429:
        return _Throttled("Cosmos DB is throttling requests; raise its throughput")
    if status in (401, 403) or isinstance(error, ClientAuthenticationError):
        return _Refused(f"Cosmos DB refused; check the key, role, firewall and quota: {cause}")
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
        self._health, self._survey_due = Health(), 0.0

    async def open(self) -> None:
        """Look before creating: an identity may use a container that it could not have made."""
        address, account = self._address, await self.account()
        try:
            found = await self.definition()
        except _Mismatch:
            require_fit_for_new_store(hazards.of_account(account))
            await self._create()
            found = await self.definition()
        if found["partitionKey"]["paths"] != ["/pk"]:
            raise IncompatibleStore(f"{address!r} is another program's; import from it instead")
        self._note_health(account, found)

    async def health(self, *, fresh: bool = False) -> Health:
        """What the settings in Azure could do to boards, as of at most `SURVEY_SECONDS` ago."""
        if fresh or time.monotonic() >= self._survey_due:
            # At once, so that other callers go by the last answer instead of all asking. If this
            # fails, that answer stands until the next time.
            self._survey_due = time.monotonic() + SURVEY_SECONDS
            self._note_health(await self.account(), await self.definition())
        return self._health

    def _note_health(self, account: Any, container: Document) -> None:
        problems = hazards.of_account(account) + hazards.of_container(container)
        self._health = Health(indexes.warnings(container), problems)
        self._survey_due = time.monotonic() + SURVEY_SECONDS

    async def _require_no_hazard(self) -> None:
        if problems := (await self.health()).problems:
            raise StoreUnavailable(f"writes are refused: {_ALSO.join(problems)}")

    async def _create(self) -> None:
        database, name = self._address.database, self._address.container
        options = {"indexing_policy": INDEXING_POLICY, "default_ttl": TIME_TO_LIVE}
        try:
            await self._send(lambda c: c.account.create_database_if_not_exists(database))
            with suppress(_Mismatch):
                await self._send(
                    lambda c: c.database.create_container(name, PartitionKey("/pk"), **options)
                )
        except _Refused as error:
            raise StoreError(
                f"there is no container {database}/{name}, and only a key may create one;"
                f" `rankboard cosmos-container` prints how to. {error}"
            ) from error

    async def definition(self) -> Document:
        return dict(await self._send(lambda c: c.container.read()))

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

    async def fetch_each(self, blanks: Sequence[V]) -> list[V]:
        """As `fetch`, for documents in one partition."""
        if len(blanks) == 1:
            return [await self.fetch(blanks[0])]
        found: dict[str, Document] = {}
        for start in range(0, len(blanks), _IDS_PER_QUERY):
            ids = {f"id{n}": it.id for n, it in enumerate(blanks[start : start + _IDS_PER_QUERY])}
            where = f"c.id IN ({', '.join(f'@{name}' for name in ids)})"
            for document in await self.having(blanks[0].pk, "*", where, **ids):
                found[document["id"]] = document
        return [parse(found[it.id], type(it)) if it.id in found else it for it in blanks]

    # Every query is made by one of these three: see indexes.py.

    async def having(self, partition: str, select: str, where: str, **values: object) -> list[Any]:
        """`where` tests only for equality."""
        text = f"SELECT {select} FROM c WHERE c.pk = @pk{where and f' AND {where}'}"
        return await self._query(partition, text, pk=partition, **values)

    async def span(
        self,
        index: Index,
        select: str,
        low: Bound,
        high: Bound,
        limit: int,
        backwards: bool = False,
    ) -> list[Any]:
        """The first documents from `low` up to `high`, or the last."""
        order = f" ORDER BY {index.path}{' DESC' * backwards}"
        return (
            await self._over(index, f"TOP {limit} {select}", low, high, order) if limit > 0 else []
        )

    async def add_up(self, index: Index, aggregate: str, low: Bound, high: Bound) -> int:
        """The service may give an aggregate in parts, one to a page."""
        return int(sum(filter(None, await self._over(index, f"VALUE {aggregate}", low, high))))

    async def _over(
        self, index: Index, select: str, low: Bound, high: Bound, order: str = ""
    ) -> list[Any]:
        where = f"{index.path} >= @low AND {index.path} < @high{order}"
        text = f"SELECT {select} FROM c WHERE {where}"
        return await self._query(index.partition, text, low=low, high=high)

    async def _query(self, partition: str, text: str, **values: object) -> list[Any]:
        given = [{"name": f"@{name}", "value": value} for name, value in values.items()]
        options = {"parameters": given, "partition_key": partition, "max_item_count": _PAGE}
        return list(await self._send(lambda c: c.container.query_items(text, **options)))

    async def changes(self, partition: str, token: str | None) -> FeedPage:
        start = {"partition_key": partition, "start_time": "Beginning"}
        options = {"max_item_count": _PAGE, **({"continuation": token} if token else start)}
        try:
            page: FeedPage = await self._send(
                lambda c: partial(c.container.query_items_change_feed, **options), feed=True
            )
        except ValueError as error:  # the SDK's word for a token that it will not send
            if not token:
                raise
            raise TokenRefused(f"Cosmos DB cannot go on with a change feed: {error}") from error
        return page

    async def scan(self, token: str | None) -> tuple[list[Document], str | None] | None:
        """A page of the whole container, and the token for the next. None if it is missing."""

        def page(client: Client) -> tuple[list[Document], str | None]:
            pages = client.container.read_all_items(max_item_count=_PAGE).by_page(token)
            return list(next(pages, ())), pages.continuation_token

        try:
            documents, token = await self._send(page)
        except _Mismatch:
            return None
        return documents, token

    async def put(self, document: Document | Versioned) -> None:
        """Store a document whatever it replaces. That must be safe to do twice."""
        await self._require_no_hazard()
        await self._send(lambda c: c.container.upsert_item(msgspec.to_builtins(document)))

    async def delete(self, partition: str, name: str, etag: str | None = None) -> None:
        await self._require_no_hazard()
        with suppress(_Mismatch):
            await self._send(lambda c: c.container.delete_item(name, partition, **_only_if(etag)))

    async def swap(self, document: Versioned, along: Sequence[Operation] = ()) -> None:
        """Store a document, or raise `Collision` if someone else has since it was read. Whatever
        goes `along` happens if and only if it is stored.

        Its ETag lets only one of several sendings land, and its mark tells whether one did.
        """
        await self._require_no_hazard()
        for each in (document, *(it for verb, it in along if verb != "delete")):
            each.derive()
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
        with _unknown_if(lost):
            with suppress(_Mismatch):
                await self._send(store, lost)
                return
            stored = await self.read(document.pk, document.id)
        if stored and mark in stored.get("marks", ()):
            return
        if lost and not (stored and 0 <= stored.get("writes", 0) - document.writes < _MARKS):
            raise OutcomeUnknown("a write's reply was lost, and later writes hide its fate")
        raise Collision("another write to a document came first; try again")

    async def transact(self, operations: Sequence[Operation]) -> None:
        """Do all of these in one partition, or none and raise `Collision`.

        If the first creates or replaces a document, that one is marked as in `swap`.
        """
        verb, first = operations[0]
        if verb in ("create", "replace"):
            return await self.swap(first, operations[1:])
        # No document is left with a mark, so a lost reply cannot be asked after.
        await self._require_no_hazard()
        lost: list[_Lost] = []
        with _unknown_if(lost):
            try:
                await self._send(lambda c: c.batch(first.pk, list(map(_batched, operations))), lost)
            except _Mismatch as error:
                raise Collision("another write to a document came first; try again") from error

    async def edit(self, blank: V, change: Callable[[V], T], along: Sequence[Operation] = ()) -> T:
        """Store what `change` does to a document, if anything, and give what it returns."""

        async def attempt() -> T:
            stored = await self.fetch(blank)
            document = deepcopy(stored)
            result = change(document)
            if document != stored:
                await self.swap(document, along)
            return result

        async with self.turn(blank):
            return await self.insist(attempt)

    def turn(self, document: Versioned) -> Lock:
        """Long work queues apart, since it may wait for minutes while it holds its turn."""
        return self.link.turn(document.pk, document.id, str(meter.is_unhurried.get()))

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
        """The SDK has tried for a few seconds if it was throttled. This covers the rest."""
        failures, is_unhurried = 0, meter.is_unhurried.get()
        deadline = time.monotonic() + pace.PATIENCE_SECONDS * is_unhurried
        while True:
            if is_unhurried and (wait := self.link.pace.turn()):
                await self.link.sleep(wait)
            try:
                return await (self.link.page(call) if feed else self.link.call(call))
            except _DRIVER_ERRORS as error:
                failure = translate(error)
                if isinstance(failure, _Throttled):
                    if time.monotonic() < deadline:
                        continue
                    raise StoreUnavailable(failure.reason) from error
                if not isinstance(failure, _Lost | _Passing):
                    raise failure from error
                if isinstance(failure, _Lost) and lost is not None:
                    lost.append(failure)
                if (failures := failures + 1) == _SENDS:
                    raise StoreUnavailable(failure.reason) from error
            await self._back_off(failures - 1)


def require_fit_for_new_store(problems: list[str]) -> None:
    if problems:
        raise StoreError(f"no new store is made here: {_ALSO.join(problems)}")


@contextmanager
def _unknown_if(lost: list[_Lost]) -> Iterator[None]:
    """Once a reply to a write has been lost, no error proves that it was not stored."""
    try:
        yield
    except StoreError as error:
        if lost:
            raise OutcomeUnknown(f"a write's reply was lost: {error}") from error
        raise


def _batched(operation: Operation) -> tuple[Any, ...]:
    verb, document = operation
    body = msgspec.to_builtins(document)
    etag = body.pop("_etag", None)
    arguments = {"replace": (document.id, body), "delete": (document.id,)}.get(verb, (body,))
    return verb, arguments, {"if_match_etag": etag} if etag else {}


def _only_if(etag: str | None) -> dict[str, Any]:
    return {"etag": etag, "match_condition": MatchConditions.IfNotModified} if etag else {}
