"""How long a score takes to reach thousands of live viewers, and what each costs the server.

One server worker on loopback holds every viewer. Each write takes the lead, and its score is its
number, so a view shows which writes it includes. A write's delay, for each viewer, runs from when
it was due to be sent until that viewer holds a view that includes it. Needs Linux, for /proc.
"""

import argparse
import asyncio
import gc
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from array import array
from pathlib import Path

import uvloop
from websockets.asyncio.client import connect

BOARD = "/leaderboards/live-benchmark"
AIM_MS = 500
_LEADING = re.compile(rb'"score":(\d+)')


class Http:
    """Just enough of a client to keep the load generator cheap."""

    def __init__(self, port):
        self.port, self.idle = port, []

    async def call(self, method, path, body=""):
        stream = (
            self.idle.pop() if self.idle else await asyncio.open_connection("127.0.0.1", self.port)
        )
        reader, writer = stream
        head = f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
        writer.write((head + body).encode())
        reply = await reader.readuntil(b"\r\n\r\n")
        length = re.search(rb"content-length: (\d+)", reply)
        text = await reader.readexactly(int(length[1]) if length else 0)
        if not reply.startswith(b"HTTP/1.1 2"):
            sys.exit(f"{method} {path}: {text.decode()}")
        self.idle.append(stream)


async def follow(socket, writes):
    """When each view arrived, and the last write in it."""
    arrivals = []
    while not arrivals or arrivals[-1][1] < writes:
        view = await socket.recv(decode=False)
        arrivals.append((time.perf_counter(), int(_LEADING.search(view)[1])))
    return arrivals


def worker_bytes(server):
    worker = Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split()[-1]
    return 1024 * int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{worker}/status").read_text())[1])


async def measure(server, port, options):
    http, writes = Http(port), options.rate * options.seconds
    for _ in range(200):
        try:
            await http.call("PUT", BOARD)
            break
        except ConnectionError:
            await asyncio.sleep(0.05)
    for n in range(10):
        await http.call("POST", f"{BOARD}/scores", f'{{"player":"p{n}","score":0}}')

    async def join():
        socket = await connect(f"ws://127.0.0.1:{port}{BOARD}/live", proxy=None, ping_interval=None)
        await socket.recv()
        return socket

    idle, sockets = worker_bytes(server), []
    while len(sockets) < options.viewers:
        batch = min(200, options.viewers - len(sockets))
        sockets += await asyncio.gather(*(join() for _ in range(batch)))
    following = asyncio.gather(*(follow(socket, writes) for socket in sockets))

    gc.disable()  # a pause here would be counted against the server
    start = time.perf_counter()
    due = [start + n / options.rate for n in range(writes + 1)]
    async with asyncio.timeout(options.seconds + 60):
        async with asyncio.TaskGroup() as sending:
            for n in range(1, writes + 1):
                await asyncio.sleep(max(0, due[n] - time.perf_counter()))
                body = f'{{"player":"p{n % 1000}","score":{n}}}'
                sending.create_task(http.call("POST", f"{BOARD}/scores", body))
        rate = writes / (time.perf_counter() - start)
        seen = await following
    memory = (worker_bytes(server) - idle) / options.viewers
    await http.call("DELETE", BOARD)
    await asyncio.gather(*(socket.close() for socket in sockets))

    delays = array("f")
    for arrivals in seen:
        had = 0
        for when, latest in arrivals:
            delays.extend(1000 * (when - due[n]) for n in range(had + 1, latest + 1))
            had = latest
    cuts = statistics.quantiles(delays, n=100)
    print("| viewers | writes a second | views a second, each | p50 | p99 | memory a viewer |")
    print("|--:|--:|--:|--:|--:|--:|")
    views = statistics.mean(map(len, seen)) / options.seconds
    print(
        f"| {options.viewers:,} | {rate:.0f} | {views:.1f} | {cuts[49]:.0f} ms | {cuts[98]:.0f} ms"
        f" | {memory / 1000:.0f} kB |"
    )
    if cuts[98] > AIM_MS:
        sys.exit(f"missed: p99 is above {AIM_MS} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--viewers", type=int, default=2000)
    parser.add_argument("--rate", type=int, default=200, help="writes a second")
    parser.add_argument("--seconds", type=int, default=20)
    parser.add_argument("--store", help="a store's URL; by default a temporary SQLite file")
    options = parser.parse_args()
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with tempfile.TemporaryDirectory() as folder:
        store = options.store or f"{folder}/live.db"
        command = [sys.executable, "-m", "rankboard", "serve", "--store", store]
        command += ["--port", "0", "--log-level", "warning"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, env={}) as server:
            try:
                port = int(server.stdout.readline().rpartition(b":")[2])
                uvloop.run(measure(server, port, options))
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
