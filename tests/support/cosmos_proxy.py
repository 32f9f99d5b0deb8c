"""A proxy that fills the Cosmos DB test server's gaps, notes what is read, and injects faults."""

import json
import socket
import socketserver
import threading
from functools import cache
from itertools import count
from typing import NamedTuple
from urllib.parse import unquote

from azure.cosmos import PartitionKey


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
    def json(self):
        return json.loads(self.body or "{}")

    @property
    def is_batch(self):
        return "x-ms-cosmos-is-batch-request" in self.headers


class Seen(NamedTuple):
    request: Request
    # How many documents, or values from them, the reply held.
    documents: int


class Proxy(socketserver.ThreadingTCPServer):
    """`fault` sees each request first. It may give a status to answer with, "refuse" to hang up
    at once, or "drop" to hang up after the server has acted."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, server_port):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.port = self.server_address[1]
        self.fault = None
        self.seen = None
        self._server_port = server_port
        self._upstream = None
        self._lock = threading.Lock()
        # For each container, its documents in the order of their last change.
        self._feeds = {}
        self._sequence = count(1)

    def answer(self, request):
        fault = self.fault and self.fault(request)
        if fault == "refuse":
            return None
        if isinstance(fault, int):
            return fault, {"x-ms-retry-after-ms": "1"}, b'{"message": "injected"}'
        with self._lock:
            serve = self._batch if request.is_batch else self._forward
            reply = self._feed(request) if request.kind == "feed" else serve(request)
            if self.seen is not None and request.kind != "other":
                found = request.kind == "read" and reply[0] == 200
                self.seen.append(Seen(request, int(reply[1].get("x-ms-item-count", found))))
        return None if fault == "drop" else reply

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
        """The test server stops at an operation that fails, and undoes nothing. That is as good as
        atomic while only the first can fail, so any other failure is made loud."""
        key = {"partitionKey": request.headers["x-ms-documentdb-partitionkey"]}
        operations = [operation | key for operation in request.json]
        if len(operations) > 100 or len(request.body) > 2 << 20:
            return 400, {}, b'{"message": "the batch is too large"}'
        status, headers, body = self._forward(
            request._replace(body=json.dumps(operations).encode())
        )
        if status >= 300:
            return status, headers, body
        results = json.loads(body)
        if results[0]["statusCode"] >= 400:
            return 207, headers, body
        if results[-1]["statusCode"] >= 400:
            return 400, {}, b'{"message": "the test server cannot undo half of a batch"}'
        for operation, result in zip(operations, results, strict=True):
            self._written(request, operation.get("id"), result.get("resourceBody"))
        return status, headers | {"x-ms-session-token": f"0:1#{next(self._sequence)}"}, body

    def _written(self, request, name, document):
        """Note a change for the feed. Without a document, it is a deletion."""
        feed = self._feeds.setdefault(request.path.partition("/docs")[0], {})
        partition = json.loads(request.headers["x-ms-documentdb-partitionkey"])[0]
        where = partition, document["id"] if document else name
        feed.pop(where, None)
        if document:
            feed[where] = next(self._sequence), document

    def _feed(self, request):
        """As the service does: each document's latest version only, and no deletions."""
        headers = request.headers
        after = int(headers.get("if-none-match", "0").strip('"'))
        low, high = headers["x-ms-start-epk"], headers["x-ms-end-epk"]
        feed = self._feeds.get(request.path.partition("/docs")[0], {})
        found = [
            change
            for (partition, _), change in feed.items()
            if change[0] > after and low <= _hashed(partition) <= high
        ][: min(int(headers["x-ms-max-item-count"]), 200)]
        if not found:
            return 304, {"etag": f'"{after}"', "x-ms-request-charge": "1"}, b""
        body = json.dumps({"Documents": [document for _, document in found]}).encode()
        told = {"etag": f'"{found[-1][0]}"', "x-ms-item-count": str(len(found))}
        return 200, told | {"x-ms-request-charge": "1"}, body


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        with _stream(self.request) as stream:
            try:
                while message := _receive(stream):
                    line, headers, body = message
                    method, path, _ = line.split()
                    request = Request(method, path.rstrip("/") or "/", headers, body)
                    if (reply := self.server.answer(request)) is None:
                        return
                    _send(stream, f"HTTP/1.1 {reply[0]} -", *reply[1:])
            except ConnectionError:  # the client was killed
                pass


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
