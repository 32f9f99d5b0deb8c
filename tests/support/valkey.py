"""Real Valkey and Redis servers on loopback: alone, under Sentinel, or as a Cluster."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest
import redis
from redis.backoff import NoBackoff
from redis.crc import key_slot
from redis.retry import Retry

HOST = "127.0.0.1"
SLOTS = 16384
_TOOLS = Path(__file__).parents[2] / ".tools/valkey/bin"
_REMEDIES = {
    "valkey": "run scripts/install-valkey",
    "redis": "install Redis 7.0 or later",
    "luacheck": "install it",
}


def program(name):
    """The path of `valkey-server`, say. Without one the test is skipped, or in CI fails."""
    found = shutil.which(name) or (name.startswith("valkey") and shutil.which(name, path=_TOOLS))
    if not found:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"there is no {name} on PATH; {_REMEDIES[name.partition('-')[0]]}")
    return found


def free_port():
    with socket.create_server((HOST, 0)) as probe:
        return probe.getsockname()[1]


def until(condition, seconds=30):
    """Wait for something that happens in another process, and return it."""
    deadline = time.monotonic() + seconds
    while True:
        with suppress(redis.ConnectionError):
            if result := condition():
                return result
        assert time.monotonic() < deadline, f"waited {seconds} s in vain"
        time.sleep(0.02)


class Server:
    """One server process. Each of `config` is a line of its configuration file.

    It has an append-only file, without which rankboard would make no store on it.
    """

    def __init__(
        self, *config, kind="valkey", sentinel=False, clustered=False, password=None, tls=False
    ):
        self._command = [program(f"{kind}-server"), "server.conf", *["--sentinel"] * sentinel]
        self._config = config
        self._scheme = kind
        self._clustered = clustered
        self._password = password
        self._tls = tls

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="rankboard-server-"))
        # Another process may take a free port before the server does.
        for _ in range(5):
            self._configure()
            if self.start():
                return self
        raise RuntimeError((self.folder / "log").read_text())

    def __exit__(self, *_):
        self.kill()
        self.client.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _configure(self):
        self.port, self.bus_port = free_port(), free_port()
        self.url = f"{self._scheme}://{HOST}:{self.port}"
        self.client = redis.Redis(
            HOST, self.port, password=self._password, protocol=2, retry=Retry(NoBackoff(), 0)
        )
        lines = [f"port {self.port}", f"bind {HOST}", "logfile log"]
        if "--sentinel" not in self._command:
            lines += ['save ""', "appendonly yes", "repl-diskless-sync-delay 0"]
        if self._clustered:
            lines += ["cluster-enabled yes", f"cluster-port {self.bus_port}"]
        if self._tls:
            self.tls_port = free_port()
            lines += [f"tls-port {self.tls_port}", "tls-auth-clients no"]
        if self._password:
            lines.append(f'requirepass "{self._password}"')
        (self.folder / "server.conf").write_text("\n".join([*lines, *self._config, ""]))

    def start(self):
        """Start it, or start it again after `kill`. False if it would not."""
        self.process = process = subprocess.Popen(self._command, cwd=self.folder)
        until(lambda: process.poll() is not None or self._answers())
        return process.poll() is None

    def _answers(self):
        return self.client.info("server")["process_id"] == self.process.pid

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.client.connection_pool.disconnect()

    def run(self, *command):
        return self.client.execute_command(*command)

    def primaries(self):
        return [self]

    def holder(self, key):
        return self


class Cluster:
    """Three primaries; and, if asked, a replica for each."""

    def __init__(self, *config, replicas=False, tls=False):
        count = 6 if replicas else 3
        self.nodes = [Server(*config, clustered=True, tls=tls) for _ in range(count)]

    def __enter__(self):
        with ExitStack() as stack:
            for node in self.nodes:
                stack.enter_context(node)
            self._form()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def _form(self):
        primaries, replicas = self.nodes[:3], self.nodes[3:]
        for n, node in enumerate(self.nodes):
            node.id = node.run("CLUSTER", "MYID")
            node.run("CLUSTER", "SET-CONFIG-EPOCH", n + 1)
        for n, node in enumerate(primaries):
            node.run("CLUSTER", "ADDSLOTSRANGE", SLOTS * n // 3, SLOTS * (n + 1) // 3 - 1)
        for n, node in enumerate(self.nodes):
            for other in self.nodes[:n]:
                node.run("CLUSTER", "MEET", HOST, other.port, other.bus_port)
        for node in self.nodes:
            until(lambda node=node: b"cluster_state:ok" in node.run("CLUSTER", "INFO"))
        for replica, primary in zip(replicas, primaries, strict=False):
            replica.run("CLUSTER", "REPLICATE", primary.id)
        for replica in replicas:
            until(lambda r=replica: r.client.info().get("master_link_status") == "up")
        for node in self.nodes * bool(replicas):
            until(lambda node=node: node.run("CLUSTER", "NODES").count(b"slave") == 3)
        self.url = "valkey+cluster://" + ",".join(f"{HOST}:{node.port}" for node in primaries)

    def primaries(self):
        living = [node for node in self.nodes if node.process.poll() is None]
        return [node for node in living if node.run("ROLE")[0] == b"master"]

    def holder(self, key):
        slot = key_slot(key.encode())
        for first, last, (_, port, *_), *_ in self.primaries()[0].run("CLUSTER", "SLOTS"):
            if first <= slot <= last:
                return next(node for node in self.nodes if node.port == port)
        raise LookupError(slot)


class ValkeyUnderTest:
    def __init__(self, servers):
        self.servers = servers
        self.url = servers.url

    def client(self, key):
        """A redis-py client of the server that holds a key."""
        return self.servers.holder(key).client

    def stored_keys(self):
        """Every key but the format stamp, with its server's client."""
        return {
            key: node.client
            for node in self.servers.primaries()
            for key in node.client.scan_iter(count=1000)
            if not key.endswith(b"{_}:format")
        }

    def contents(self):
        """Every stored record but the format stamp, as bytes to count or to search."""
        return [
            key + b" " + record
            for key, client in self.stored_keys().items()
            for record in _records(client, key)
        ]

    def strays(self):
        """Rankboard's keys that no listed board, and no lease, accounts for."""
        keys = [key for key in self.stored_keys() if key.startswith(b"rankboard:")]
        catalog = self.client("{_}")
        listed = set(catalog.zrange("rankboard:{_}:boards", 0, -1))
        leased = {b" ".join(j.split()[:2]) for j in catalog.zrange("rankboard:{_}:leases", 0, -1)}
        living, strays = set(), []
        for key in keys:
            name, _, rest = key.removeprefix(b"rankboard:{").partition(b"}")
            if not rest:
                guard = self.client(key.decode()).hget(key, "guard")
                living.add(name + b" " + guard.split()[0])
        for key in keys:
            name, _, rest = key.removeprefix(b"rankboard:{").partition(b"}:")
            if rest and name != b"_" and name + b" " + rest.split(b":")[0] not in living | leased:
                strays.append(key)
        return strays + sorted((listed ^ living) - leased)


def _records(client, key):
    match client.type(key):
        case b"hash":
            return [field + b" " + value for field, value in client.hgetall(key).items()]
        case b"zset":
            return client.zrange(key, 0, -1)
        case b"set":
            return client.smembers(key)
        case b"string":
            return [client.get(key)]
    return []


_KINDS = {"valkey": Server, "redis": lambda: Server(kind="redis"), "cluster": Cluster}
_running = {}


@contextmanager
def empty_store(request, kind):
    """An empty `valkey`, `redis` or `cluster`, on servers that this process's tests share.

    A test that leaves a stray key behind fails.
    """
    if kind not in _running:
        servers = _running[kind] = _KINDS[kind]().__enter__()
        request.config.add_cleanup(servers.__exit__)
    store = ValkeyUnderTest(_running[kind])
    for node in store.servers.primaries():
        node.client.flushall()
    yield store
    assert store.strays() == []


@pytest.fixture
def valkey_url(request):
    with empty_store(request, "valkey") as store:
        yield store.url


@pytest.fixture
def cluster_url(request):
    with empty_store(request, "cluster") as store:
        yield store.url
