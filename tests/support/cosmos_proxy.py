"""A proxy that makes the Cosmos DB test server act as the service is documented to, notes what is
read, and injects faults."""

import json
import socket
import socketserver
import ssl
import threading
import time
from collections import defaultdict
from contextlib import suppress
from functools import cache
from itertools import count, takewhile
from typing import NamedTuple
from urllib.parse import unquote

from azure.cosmos import PartitionKey

# Request units: about what the service charges for a small document, and a new container's share.
CHARGES = {"read": 1, "feed": 2, "query": 3, "write": 8, "other": 0}
UNITS = 400
BEHIND = 404, {"x-ms-substatus": "1002"}, b'{"message": "the read session is not available"}'
_READS_PER_LAG = 10


class Request(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def kind(self):
        if "a-im" in self.headers and self.path.endswith("/docs"):
            return "feed"
        if "/docs" not in self.path:
            return "other"
        if "x-ms-documentdb-isquery" in self.headers:
            return "query"
        return "read" if self.method == "GET" else "write"

    @property
    def container(self):
        return self.path.partition("/docs")[0]

    @property
    def charge(self):
        return CHARGES[self.kind] * (len(self.json) if self.is_batch else 1)

    @property
    def session(self):
        """The last write that the client says it has seen."""
        return int(self.headers.get("x-ms-session-token", "#0").rpartition("#")[2])

    @property
    def json(self):
        return json.loads(self.body or "{}")

    @property
    def is_batch(self):
        return "x-ms-cosmos-is-batch-request" in self.headers


class Seen(NamedTuple):
    request: Request
    # How many documents, or values from them, the reply held.
    documents: int
    # The last write before the reply, as a session token counts them.
    written: int


class Budget:
    """One container's request units. Unless it is `timed`, a second passes whenever a request is
    throttled, so that each test meets throttling in the same places and none waits for it."""

    def __init__(self):
        self.timed = False
        self.throttled = 0
        self._left, self._second = UNITS, 0

    def spend(self, units):
        """None, or else the milliseconds to wait."""
        second, part = divmod(time.monotonic(), 1)
        if self.timed and second != self._second:
            self._left, self._second = UNITS, second
        if self._left > 0 or not units:
            self._left -= units
            return None
        self.throttled += 1
        if self.timed:
            return int((1 - part) * 1000) + 1
        self._left = UNITS
        return 1


class Proxy(socketserver.ThreadingTCPServer):
    """`fault` sees each request that the budget allows. It may give a status or a whole reply,
    "refuse" to hang up at once, or "drop" to hang up after the server has acted.

    With `tls` it acts as an account at Session consistency: it names its regions, gives session
    tokens, and now and then reads from a replica that is behind one.
    """

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, server_port, tls=None):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.port = self.server_address[1]
        self.tls = tls
        self.fault = None
        self.seen = None
        self.budgets = defaultdict(Budget)
        self._server_port = server_port
        self._upstream = None
        self._lock = threading.Lock()
        # For each container, its documents in the order of their last change.
        self._feeds = {}
        self._writes = 0
        self._reads = count(1)

    def answer(self, request):
        with self._lock:
            if wait := self.budgets[request.container].spend(request.charge):
                return 429, {"x-ms-retry-after-ms": wait}, b'{"message": "past the budget"}'
            is_read = request.kind in ("read", "query")
            if self.tls and is_read and request.session and not next(self._reads) % _READS_PER_LAG:
                return BEHIND
        fault = self.fault and self.fault(request)
        if fault == "refuse":
            return None
        if isinstance(fault, int):
            return fault, {"x-ms-retry-after-ms": "1"}, b'{"message": "injected"}'
        if isinstance(fault, tuple):
            return fault
        with self._lock:
            serve = self._batch if request.is_batch else self._forward
            status, headers, body = (self._feed if request.kind == "feed" else serve)(request)
            headers["x-ms-request-charge"] = request.charge
            if self.seen is not None and request.kind != "other":
                found = request.kind == "read" and status == 200
                documents = int(headers.get("x-ms-item-count", found))
                self.seen.append(Seen(request, documents, self._writes))
            if self.tls and request.kind != "other":
                headers["x-ms-session-token"] = f"0:1#{self._writes}"
                headers["x-ms-alt-content-path"] = request.container.strip("/")
            elif self.tls and request.path == "/":
                body = self._as_an_account(body)
        return None if fault == "drop" else (status, headers, body)

    def with_fields(self, request, fields):
        """For a `fault`: the server's reply, but with these fields in its JSON."""
        with self._lock:
            status, headers, body = self._forward(request)
        return status, headers, json.dumps(json.loads(body) | fields).encode()

    def _as_an_account(self, body):
        regions = [{"name": "Here", "databaseAccountEndpoint": f"https://127.0.0.1:{self.port}/"}]
        told = {"writableLocations": regions, "readableLocations": regions}
        told["userConsistencyPolicy"] = {"defaultConsistencyLevel": "Session"}
        return json.dumps(json.loads(body) | told).encode()

    def _forward(self, request):
        headers = dict(request.headers)
        # Without this, a missing item is a 500, and each query is parsed afresh.
        if request.kind in ("read", "query"):
            headers["x-ms-documentdb-query-enablecrosspartition"] = "true"
        if self._upstream is None:
            self._upstream = _stream(socket.create_connection(("127.0.0.1", self._server_port)))
        _send(self._upstream, f"{request.method} {request.path} HTTP/1.1", headers, request.body)
        line, reply_headers, body = _receive(self._upstream)
        status = int(line.split()[1])
        if request.path.endswith("/pkranges"):
            # The service's ids are text, and the SDK finds its session tokens by them.
            body = body.replace(b'"id":0', b'"id":"0"')
            status, body = (304, b"") if "if-none-match" in headers else (status, body)
        if request.kind == "write" and status < 300 and not request.is_batch:
            name = unquote(request.path.partition("/docs/")[2])
            self._written(request, name, json.loads(body) if status != 204 else None)
        return status, reply_headers, body

    def _batch(self, request):
        """The test server stops at an operation that fails, and undoes nothing. So a batch that
        would fail is answered here, and any other failure is made loud."""
        key = {"partitionKey": request.headers["x-ms-documentdb-partitionkey"]}
        operations = [operation | key for operation in request.json]
        if len(operations) > 100 or len(request.body) > 2 << 20:
            return 400, {}, b'{"message": "the batch is too large"}'
        if refusal := self._refusal(request):
            return 207, {"content-type": "application/json"}, json.dumps(refusal).encode()
        status, headers, body = self._forward(
            request._replace(body=json.dumps(operations).encode())
        )
        if status >= 300:
            return status, headers, body
        results = json.loads(body)
        if results[-1]["statusCode"] >= 400:
            return 400, {}, b'{"message": "the test server cannot undo half of a batch"}'
        for operation, result in zip(operations, results, strict=True):
            self._written(request, operation.get("id"), result.get("resourceBody"))
        return status, headers, body

    def _refusal(self, request):
        """Each operation's result, if one of them would fail."""
        partition = json.loads(request.headers["x-ms-documentdb-partitionkey"])[0]
        stored, etags = self._feeds.get(request.container, {}), {}
        for index, operation in enumerate(request.json):
            verb, name = operation["operationType"], operation.get("id")
            name = name or operation["resourceBody"]["id"]
            etag = etags.get(name, stored.get((partition, name), (0, {}))[1].get("_etag"))
            failures = {
                409: verb == "Create" and etag,
                404: verb in ("Replace", "Delete") and not etag,
                412: operation.get("ifMatch", etag) != etag,
            }
            for status in filter(failures.get, failures):
                return [
                    {"statusCode": status if n == index else 424} for n in range(len(request.json))
                ]
            etags[name] = None if verb == "Delete" else "new"
        return None

    def _written(self, request, name, document):
        """Note a change for the feed. Without a document, it is a deletion."""
        feed = self._feeds.setdefault(request.container, {})
        partition = json.loads(request.headers["x-ms-documentdb-partitionkey"])[0]
        where = partition, document["id"] if document else name
        feed.pop(where, None)
        self._writes += 1
        if document:
            feed[where] = self._writes, document

    def _feed(self, request):
        """Each document's latest version only, and no deletions. The changes of other partitions
        that lie before the next one make an empty page."""
        headers = request.headers
        after = int(headers.get("if-none-match", "0").strip('"'))
        low, high = headers["x-ms-start-epk"], headers["x-ms-end-epk"]
        changes = [
            (number, document, low <= _hashed(partition) <= high)
            for (partition, _), (number, document) in self._feeds.get(request.container, {}).items()
            if number > after
        ]
        if not any(is_wanted for *_, is_wanted in changes):
            return 304, {"etag": f'"{self._writes}"'}, b""
        page = list(takewhile(lambda change: change[2] == changes[0][2], changes))
        page = page[: min(int(headers["x-ms-max-item-count"]), 200)]
        found = [document for _, document, is_wanted in page if is_wanted]
        told = {"etag": f'"{page[-1][0]}"', "x-ms-item-count": str(len(found))}
        return 200, told, json.dumps({"Documents": found}).encode()


def turns(proxy, only=None):
    """Yields a way to run a call with `interrupt` just before its first request, then one for its
    second, and so on until the call makes no more."""
    reached = []

    def run(call, interrupt):
        requests = count()

        def fault(request):
            kind = request.kind
            if kind == "other" or only not in (None, kind) or next(requests) != len(reached):
                return None
            proxy.fault = None
            reached.append(request)
            return "drop" if interrupt() == "drop" else None

        proxy.fault = fault
        try:
            return call()
        finally:
            proxy.fault = None

    for turn in count():
        if turn > len(reached):
            break
        yield run
    assert reached


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        tls = self.server.tls
        with (
            suppress(ConnectionError, ssl.SSLError),  # the client was killed
            tls.wrap_socket(self.request, server_side=True) if tls else self.request as connection,
            _stream(connection) as stream,
        ):
            while message := _receive(stream):
                line, headers, body = message
                method, path, _ = line.split()
                request = Request(method, path.rstrip("/") or "/", headers, body)
                if (reply := self.server.answer(request)) is None:
                    return
                _send(stream, f"HTTP/1.1 {reply[0]} -", *reply[1:])


@cache
def _hashed(partition):
    return PartitionKey("/pk")._get_epk_range_for_partition_key(partition).min


def _stream(connection):
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection.makefile("rwb")


def _send(stream, line, headers, body):
    headers = headers | {"content-length": len(body), "connection": "keep-alive"}
    lines = [line, *(f"{name}: {value}" for name, value in headers.items()), "", ""]
    stream.write("\r\n".join(lines).encode("latin-1") + body)
    stream.flush()


def _receive(stream):
    """Both ends always state a length, so this is all the HTTP that is needed."""
    line, headers = stream.readline().decode("latin-1"), {}
    while header := stream.readline().decode("latin-1").strip():
        name, _, value = header.partition(":")
        headers[name.lower()] = value.strip()
    size = int(headers.get("content-length", 0))
    body = stream.read(size)
    return (line, headers, body) if line and len(body) == size else None
