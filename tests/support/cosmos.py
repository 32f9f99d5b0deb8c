"""Cosmos DB for the tests: a local test server behind a proxy, or a real account.

For a real one, set RANKBOARD_TEST_COSMOS to cosmos://HOST/DATABASE and RANKBOARD_TEST_COSMOS_KEY
to its key. Each test then makes, and deletes, a container there. RANKBOARD_TEST_COSMOS_TLS=1 gives
every test the proxy with HTTPS and session tokens, which otherwise only a few ask for.
"""

import atexit
import base64
import os
import secrets
import shutil
import ssl
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

import aiohttp
import pytest
import trustme
from azure.cosmos import CosmosClient
from azure.cosmos.exceptions import CosmosResourceNotFoundError

from rankboard.stores.cosmos import promises
from rankboard.stores.cosmos.link import client_options
from rankboard.stores.cosmos.url import KEY_VARIABLE, parse_url
from tests.support.cosmos_proxy import Proxy

TOOLS = Path(__file__).parents[2] / ".tools"
REAL = os.environ.get("RANKBOARD_TEST_COSMOS")
TLS = bool(os.environ.get("RANKBOARD_TEST_COSMOS_TLS"))
KEY = os.environ["RANKBOARD_TEST_COSMOS_KEY"] if REAL else base64.b64encode(b"test").decode()

# Started from its command line it closes every connection, and compiles each query again for each
# container, which doubles the tests' time. It ends with the process that started it.
_START = """
const items = require(process.argv[1] + "/lib/account/items").default.prototype;
const compile = items._getQuery, compiled = {};
items._getQuery = function (sql) { return (compiled[sql] ??= compile.call(this, sql)); };
const server = require(process.argv[1]).createHttpServer({keepAlive: true});
server.keepAliveTimeout = 0;
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
process.stdin.on("end", () => process.exit()).resume();
"""


@cache
def _server_port():
    node = shutil.which("node") or shutil.which("node", path=TOOLS / "node/bin")
    package = TOOLS / "cosmos/node_modules/@vercel/cosmosdb-server"
    if not node or not package.exists():
        pytest.fail("the Cosmos DB test server is missing; run scripts/install-cosmos-server")
    pipe = subprocess.PIPE
    process = subprocess.Popen([node, "-e", _START, package], stdin=pipe, stdout=pipe)
    atexit.register(process.communicate)
    return int(process.stdout.readline())


@cache
def _authority():
    """One for the proxy's certificate, and a file of it for the clients to trust."""
    authority, stack = trustme.CA(), ExitStack()
    atexit.register(stack.close)
    # It made its context when it was imported.
    authority.configure_trust(aiohttp.connector._SSL_CONTEXT_VERIFIED)
    return authority, stack.enter_context(authority.cert_pem.tempfile())


@cache
def _proxy(tls):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH) if tls else None
    if tls:
        _authority()[0].issue_cert("127.0.0.1").configure_cert(context)
    proxy = Proxy(_server_port(), context)
    threading.Thread(target=proxy.serve_forever, daemon=True).start()
    return proxy


@cache
def _database(url):
    address = parse_url(url, KEY)
    client = CosmosClient(address.endpoint, KEY, **client_options(address))
    return client.create_database_if_not_exists(address.database)


class CosmosUnderTest:
    # Each request takes milliseconds, and the test server scans on every query.
    slow = True
    refuses = promises.REFUSED

    def __init__(self, tls=False):
        self.proxy = None if REAL else _proxy(tls)
        scheme = "cosmos" if tls else "cosmos+http"
        self.account = REAL or f"{scheme}://127.0.0.1:{self.proxy.port}/tests"
        self.database = _database(self.account)
        self.container = self.database.get_container_client(f"t{secrets.token_hex(6)}")
        # No settling time, since most tests hold the clock still.
        self.url = f"{self.account}/{self.container.id}?settle=0"

    @property
    def budget(self):
        return self.proxy.budgets[f"/{self.container.container_link}"]

    def documents(self):
        return [
            d for d in self.container.read_all_items(max_item_count=1000) if d["id"] != "format"
        ]

    def contents(self):
        """Each document and each entry in it, with all that is hex or base64 also decoded."""
        records = []
        for document in self.documents():
            parts = [*document.pop("entries", {}).items(), document]
            records += [b" ".join(_readings(part)) for part in parts]
        return records


def _readings(value):
    if isinstance(value, dict | list | tuple):
        for each in value.items() if isinstance(value, dict) else value:
            yield from _readings(each)
        return
    yield str(value).encode()
    for decode in (bytes.fromhex, base64.b64decode) if isinstance(value, str) else ():
        with suppress(ValueError):
            yield decode(value)


@contextmanager
def empty_store(request, folder=None, tls=TLS):
    setenv = request.getfixturevalue("monkeypatch").setenv
    setenv(KEY_VARIABLE, KEY)
    if tls and not REAL:
        for trusted in ("REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"):
            setenv(trusted, _authority()[1])
        setenv("no_proxy", "127.0.0.1")
    store = CosmosUnderTest(tls)
    try:
        yield store
    finally:
        if store.proxy:
            store.proxy.fault = store.proxy.seen = None
        with suppress(CosmosResourceNotFoundError):
            store.database.delete_container(store.container)
