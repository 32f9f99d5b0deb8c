"""How long a score takes to reach thousands of live viewers, and what each costs the server.

One server worker on loopback holds every viewer. Each write takes the lead, and its score is its
number, so a view shows which writes it includes. A write's delay, for each viewer, runs from when
it was due to be sent until that viewer holds a view that includes it.

Then comes a crowd who each name their own player, and so share no read. Writers go as fast as they
can, by turns on a board that nobody watches and on the crowd's.
"""

import asyncio
import gc
import re
import resource
import statistics
import tempfile
import time
from array import array
from itertools import count

import uvloop
from websockets.asyncio.client import connect

from benchmarks.harness import Http, heading, row, serving

BOARD = "/leaderboards/live"
WRITES_A_SECOND = 200
WRITERS = 8
_LEADING = re.compile(rb'"score":(\d+)')


async def gathered(service, paths):
    """A socket on each path, which has had its first view."""

    async def join(path):
        url = f"ws://127.0.0.1:{service.port}{path}"
        socket = await connect(url, proxy=None, ping_interval=None, open_timeout=60)
        await socket.recv()
        return socket

    sockets = []
    for start in range(0, len(paths), 200):
        sockets += await asyncio.gather(*map(join, paths[start : start + 200]))
    return sockets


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

    idle = sum(service.private_bytes())
    sockets = await gathered(service, [f"{BOARD}/live"] * viewers)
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


async def write_for(seconds, http, board, players):
    """Writes a second."""
    numbers, end = count(), time.perf_counter() + seconds

    async def write():
        while time.perf_counter() < end:
            body = {"player": next(numbers) % players, "score": 0}
            await http.call("POST", f"{board}/scores", body)

    await asyncio.gather(*(write() for _ in range(WRITERS)))
    return next(numbers) / (seconds + time.perf_counter() - end)


async def measure_own_players(bench, service):
    viewers, rounds, seconds = bench.choose((1000, 3, 2), (200, 1, 1))
    http, unwatched, watched = Http(service.port), f"{BOARD}-unwatched", f"{BOARD}-watched"
    for board in (unwatched, watched):
        await http.call("PUT", board, status=201)
        for n in range(viewers):
            await http.call("POST", f"{board}/scores", {"player": n, "score": 0})
    sockets = await gathered(service, [f"{watched}/live?player={n}" for n in range(viewers)])

    figures = []
    async with asyncio.timeout(120), http:
        for lead in range(1, rounds + 1):
            alone = await write_for(seconds, http, unwatched, viewers)
            following = asyncio.gather(*(follow(socket, lead) for socket in sockets))
            beside = await write_for(seconds, http, watched, viewers)
            stopped = time.perf_counter()
            await http.call("POST", f"{watched}/scores", {"player": 0, "score": lead})
            seen = await following
            views = sum(when < stopped for arrivals in seen for when, _ in arrivals) / seconds
            figures.append((alone, beside, beside / alone, views, time.perf_counter() - stopped))
    await asyncio.gather(*(socket.close() for socket in sockets))

    alone, beside, ratio, views, lag = map(statistics.median, zip(*figures, strict=True))
    kept = bench.judge("writes beside viewers with their own players", ratio, least=0.75)
    heading(
        "Viewers with their own player",
        "Writes a second, unwatched",
        "Watched",
        "Ratio (aim)",
        "Views a second, in all",
        "All have the last write, s",
    )
    row(f"{viewers:,}", f"{alone:.0f}", f"{beside:.0f}", kept, f"{views:.0f}", f"{lag:.1f}")


def run(bench):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with (
        tempfile.TemporaryDirectory(dir=bench.folder) as folder,
        serving(f"{folder}/db") as service,
    ):
        uvloop.run(measure(bench, service))
        uvloop.run(measure_own_players(bench, service))
