"""How long a score takes to reach thousands of live viewers, and what each costs the server.

One server worker on loopback holds every viewer. Each write takes the lead, and its score is its
number, so a view shows which writes it includes. A write's delay, for each viewer, runs from when
it was due to be sent until that viewer holds a view that includes it.
"""

import asyncio
import gc
import re
import resource
import statistics
import tempfile
import time
from array import array

import uvloop
from websockets.asyncio.client import connect

from benchmarks.harness import Http, heading, row, serving

BOARD = "/leaderboards/live"
WRITES_A_SECOND = 200
_LEADING = re.compile(rb'"score":(\d+)')


async def follow(socket, writes):
    """When each view arrived, and the last write in it."""
    arrivals = []
    while not arrivals or arrivals[-1][1] < writes:
        view = await socket.recv(decode=False)
        arrivals.append((time.perf_counter(), int(_LEADING.search(view)[1])))
    return arrivals


async def measure(bench, service):
    viewers, seconds = bench.choose((2000, 20), (200, 2))
    http, writes = Http(service.port), WRITES_A_SECOND * seconds
    await http.call("PUT", BOARD, status=201)
    for n in range(10):
        await http.call("POST", f"{BOARD}/scores", {"player": n, "score": 0})

    async def join():
        url = f"ws://127.0.0.1:{service.port}{BOARD}/live"
        socket = await connect(url, proxy=None, ping_interval=None)
        await socket.recv()
        return socket

    idle, sockets = sum(service.private_bytes()), []
    while len(sockets) < viewers:
        sockets += await asyncio.gather(*(join() for _ in range(200)))
    following = asyncio.gather(*(follow(socket, writes) for socket in sockets))

    gc.disable()  # a pause here would be counted against the server
    start = time.perf_counter()
    due = [start + n / WRITES_A_SECOND for n in range(writes + 1)]
    async with asyncio.timeout(seconds + 60), http:
        async with asyncio.TaskGroup() as sending:
            for n in range(1, writes + 1):
                await asyncio.sleep(max(0, due[n] - time.perf_counter()))
                body = {"player": n % 1000, "score": n}
                sending.create_task(http.call("POST", f"{BOARD}/scores", body))
        rate = writes / (time.perf_counter() - start)
        seen = await following
    gc.enable()
    memory = (sum(service.private_bytes()) - idle) / viewers
    await asyncio.gather(*(socket.close() for socket in sockets))

    delays = array("f")
    for arrivals in seen:
        had = 0
        for when, latest in arrivals:
            delays.extend(1000 * (when - due[n]) for n in range(had + 1, latest + 1))
            had = latest
    cuts = statistics.quantiles(delays, n=100)
    views = statistics.mean(map(len, seen)) / seconds
    p99 = bench.judge("a live view's p99", cuts[98], most=500, form=".0f")
    heading("Viewers", "Writes a second", "Views a second", "p50, ms", "p99 (aim)", "kB a viewer")
    row(f"{viewers:,}", f"{rate:.0f}", f"{views:.1f}", f"{cuts[49]:.0f}", p99, round(memory / 1000))


def run(bench):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with (
        tempfile.TemporaryDirectory(dir=bench.folder) as folder,
        serving(f"{folder}/db") as service,
    ):
        uvloop.run(measure(bench, service))
