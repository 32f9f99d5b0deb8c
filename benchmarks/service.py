"""Requests a second over HTTP, against a hand-written FastAPI service on a bare sorted set."""

import asyncio
import itertools
import random
import shutil
import sys
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from benchmarks.harness import KEY, Http, expect, heading, in_turns, listening, row, serving
from benchmarks.population import Population
from tests.support.valkey import HOST, Server

CONNECTIONS = 32
WRITES_A_SECOND = 200
# With the aims on SQLite and on Valkey. Writes come last, since they undo the known ranking.
LOADS = {
    "rank": ("a player's rank", 2, 2),
    "around": ("rank with five either side", 2, 2),
    "page": ("a random page of 50", 2, 2),
    "submit": ("submit and get the new rank", 1, 1.5),
    "top": (f"top 50, while {WRITES_A_SECOND} writes a second land", 4, 4),
}

_HERE = Path(__file__).parent
_leads = itertools.count(1)


async def drive(service, people, kind, seconds):
    """Requests a second, and the p50 and p99 in milliseconds."""
    wrk = shutil.which("wrk") or _HERE.parent / ".tools/wrk/bin/wrk"
    options = "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "-s", _HERE / "load.lua"
    arguments = kind, people.name, people.size, people.stride, random.getrandbits(30), KEY
    command = map(str, (wrk, *options, f"http://{HOST}:{service.port}", "--", *arguments))
    process = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
    if kind == "top":
        await keep_taking_the_lead(service, people, seconds)
    printed = (await process.communicate())[0].decode().partition("figures ")[2]
    *figures, wrong, example = printed.split(" ", 4)
    expect(int(wrong), 0, f"wrong or lost replies to {kind}, such as {example[:300]}")
    return tuple(map(float, figures))


async def keep_taking_the_lead(service, people, seconds):
    """Each write changes the top, which is the worst case for anything that shares it."""
    board, started = f"/leaderboards/{people.name}", time.monotonic()

    async def write(player, read_back):
        score = people.score(0) + next(_leads)
        await http.call("POST", f"{board}/scores", {"player": player, "score": score})
        if read_back:
            best = (await http.call("GET", f"{board}?size=50"))["entries"][0]["score"]
            expect(best >= score, True, "the top is as new as an acknowledged write")

    async with Http(service.port) as http, asyncio.TaskGroup() as writes:
        for n in range(WRITES_A_SECOND * seconds):
            await asyncio.sleep(started + n / WRITES_A_SECOND - time.monotonic())
            writes.create_task(write(people.player(n), n % 10 == 0))


@contextmanager
def contestants(people, workers, folder):
    """The baseline, then rankboard on SQLite and on Valkey."""
    with ExitStack() as stack:
        valkey, file = stack.enter_context(Server()), folder / "service.db"
        stack.callback(lambda: [path.unlink() for path in folder.glob("service.db*")])
        people.fill_set(valkey.client)
        people.fill(file)
        people.fill(valkey.url)
        command = [sys.executable, "-m", "uvicorn", "benchmarks.baseline_service:app"]
        command += ["--loop=uvloop", "--http=httptools", "--no-proxy-headers", "--log-level=error"]
        command += ["--no-access-log", f"--workers={workers}"]
        env = {"REDIS_PORT": str(valkey.port), "API_KEY": KEY}
        servers = [listening(command, env, f"/leaderboards/{people.name}")]
        servers += [serving(store, workers) for store in (file, valkey.url)]
        yield list(map(stack.enter_context, servers))


def run(bench):
    people, seconds = Population(bench.choose(1_000_000, 20_000)), bench.choose(5, 1)

    def measure(service, kind, seconds):
        return asyncio.run(drive(service, people, kind, seconds))

    with contestants(people, bench.workers, bench.folder) as services:
        for service in services:
            measure(service, "rank", 1)  # to warm it up
        heading("Request", "Server", "A second", "p50", "p99", "Ratio (aim)")
        for kind, (title, *aims) in LOADS.items():
            turns = [partial(measure, service, kind, seconds) for service in services]
            theirs, *ours = in_turns(bench.choose(5, 3), turns)
            row(title, "baseline", *_cells(*theirs), "")
            for store, figures, aim in zip(("SQLite", "Valkey"), ours, aims, strict=True):
                ratio = bench.judge(f"{title} on {store}", figures[0] / theirs[0], least=aim)
                row("", store, *_cells(*figures), ratio)


def _cells(rate, p50, p99):
    return f"{rate:,.0f}", f"{p50:.1f} ms", f"{p99:.1f} ms"
