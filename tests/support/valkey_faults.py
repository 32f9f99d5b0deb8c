"""Ways to make a store's life hard: a proxy that loses replies, Sentinels, and steady writers."""

import asyncio
import socket
import threading
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from itertools import count

import pytest

import rankboard
from rankboard.model.stepping import finish
from rankboard.stores.valkey import layout
from rankboard.stores.valkey.transport.link import BlockingLink
from tests.support.short_pages import shorten_pages
from tests.support.valkey import HOST, Server, until


class Proxy:
    """Passes bytes to one server on loopback, and keeps what clients sent in `requests`.

    Once `loses(request)` is true, the server still gets that request, but the client is cut off
    instead of answered. While `silent`, replies go nowhere. Setting `server` moves only new
    connections, as a Kubernetes Service does.
    """

    def __init__(self, server):
        self.server = server
        self._listener = socket.create_server((HOST, 0))
        self.url = f"valkey://{HOST}:{self._listener.getsockname()[1]}"
        self.requests = []
        self.loses = lambda request: False
        self.lost = 0
        self.silent = False

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        _cut(self._listener)

    def lose_next_reply(self):
        lost = self.lost
        self.loses = lambda request: self.lost == lost and b"EVAL" in request

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                ends = client, socket.create_connection((HOST, self.server.port))
                doomed = threading.Event()
                for end in ends:
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                for job in (self._forward, self._answer):
                    threading.Thread(target=job, args=(*ends, doomed), daemon=True).start()

    def _forward(self, client, server, doomed):
        with suppress(OSError):
            while request := client.recv(1 << 20):
                self.requests.append(request)
                if self.loses(request):
                    doomed.set()
                server.sendall(request)
        _cut(server)

    def _answer(self, client, server, doomed):
        with suppress(OSError):
            while (reply := server.recv(1 << 20)) and not doomed.is_set():
                if not self.silent:
                    client.sendall(reply)
        self.lost += doomed.is_set()
        _cut(client)


def _cut(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()


@contextmanager
def before_each_trip(interrupt):
    """Calls `interrupt` with the number of each round trip that a blocking connection makes."""
    exchange, trips = BlockingLink.exchange, count()

    def interrupted(*arguments):
        interrupt(next(trips))
        return exchange(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(BlockingLink, "exchange", interrupted)
        yield


def at_each_trip(boards, prepare, job, meanwhile):
    """Yields after `job`, once for each of its round trips, before which `meanwhile` has run."""
    for step in count():
        trips = []

        def overtake(trip, step=step, trips=trips):
            trips.append(trip)
            if trip == step:
                meanwhile()

        prepare()
        with before_each_trip(overtake):
            job()
        if step not in trips:
            return
        yield
        boards.delete("b")


def shorten_steps(monkeypatch, periods):
    """So that a ban, an erasure or a purge takes several steps with only a few periods."""
    monkeypatch.setattr(layout, "PERIODS_PER_STEP", periods)
    shorten_pages(monkeypatch.setattr)


def replica_of(primary, **options):
    return Server(f"replicaof {HOST} {primary.port}", **options)


def in_step(*replicas):
    for replica in replicas:
        until(lambda r=replica: r.client.info("replication")["master_link_status"] == "up")


@contextmanager
def sentinel_service(replicas=2):
    """A primary, and the URL of the Sentinel that watches it and its replicas."""
    with ExitStack() as stack:
        primary = stack.enter_context(Server())
        in_step(*[stack.enter_context(replica_of(primary)) for _ in range(replicas)])
        watching = Server(
            f"sentinel monitor games {HOST} {primary.port} 1",
            "sentinel down-after-milliseconds games 1500",
            "sentinel failover-timeout games 5000",
            sentinel=True,
        )
        sentinel = stack.enter_context(watching)

        def ready():
            known = sentinel.client.sentinel_slaves("games")
            return sum(each["master-link-status"] == "ok" for each in known) == replicas

        until(ready)
        yield primary, f"valkey+sentinel://{HOST}:{sentinel.port}/games"


class Writers:
    """Players who each add 1 to their own sum, over and over, through both faces.

    Those named `keyed…` use an idempotency key, and repeat a write until it is acknowledged.
    """

    MOST_TRIES = 100_000

    def __init__(self, url, board="load"):
        self._url = url
        self._name = board
        self._stopping = False
        self._crashes = []
        self.players = [f"{kind}{n}" for kind in ("keyed", "bare") for n in range(4)]
        self.acknowledged, self.unknown = Counter(), Counter()

    def __enter__(self):
        self._boards = rankboard.connect(self._url)
        self.board = self._boards.create(
            self._name, keep="sum", ties="dense", periods=["all-time", "yearly"], segments=["team"]
        )
        jobs = [(self._blocking, player) for player in self.players[::4]]
        jobs.append((self._async, [p for p in self.players if p not in self.players[::4]]))
        self._threads = [threading.Thread(target=self._catching, args=job) for job in jobs]
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stop()
        self._boards.close()

    def progress(self, writes=20):
        """Wait until every player has had this many more writes acknowledged."""
        goal = {player: self.acknowledged[player] + writes for player in self.players}
        until(lambda: self._crashes or all(self.acknowledged[p] >= goal[p] for p in goal), 60)
        assert self._crashes == []

    def finish(self):
        """Stop, and check that no write was doubled, none went missing, and the board is whole."""
        self.progress()
        self._stop()
        assert self._crashes == []
        for player in self.players:
            least = self.acknowledged[player]
            held = self.board.entry(player).score
            assert least <= held <= least + self.unknown[player], player
            if player.startswith("keyed"):
                assert held <= least + 1
        view = self.board.view()
        assert view.attempts == sum(entry.score for entry in view.top)
        assert self._boards.check().problems == []

    def _stop(self):
        self._stopping = True
        for thread in self._threads:
            thread.join()

    def _catching(self, job, argument):
        try:
            job(argument)
        except Exception as error:
            self._crashes.append(error)

    def _blocking(self, player):
        async def submit(*arguments, **options):
            self.board.submit(*arguments, **options)

        finish(self._write(submit, player))

    def _async(self, players):
        async def main():
            async with rankboard.connect_async(self._url) as boards:
                board = await boards.get(self._name)
                await asyncio.gather(*(self._write(board.submit, player) for player in players))

        asyncio.run(main())

    async def _write(self, submit, player):
        for tries in count():
            if self._stopping or tries == self.MOST_TRIES:
                return
            number = self.acknowledged[player]
            key = f"{player}-{number}" if player.startswith("keyed") else None
            try:
                await submit(player, 1, segments={"team": number % 3}, idempotency_key=key)
                self.acknowledged[player] += 1
            except rankboard.OutcomeUnknown:
                self.unknown[player] += 1
            except rankboard.StoreUnavailable:
                pass
