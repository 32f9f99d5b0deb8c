"""What a read costs as a board grows to 20 million players, and what serving that board takes."""

import asyncio
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import rankboard
from benchmarks import chart
from benchmarks.harness import Http, expect, heading, in_turns, microseconds, row, serving
from benchmarks.population import AllTied, Population, into_page_cache, shown
from benchmarks.service import drive
from benchmarks.valkey_server import Server

AIM = 2
READS = ("rank", "around", "last page")
CHART = Path(__file__).parents[1] / "docs/images/cost-by-size.svg"


def run(bench):
    sizes = bench.choose([20_000, 200_000, 2_000_000, 20_000_000], [2_000, 20_000, 200_000])
    spread = [Population(size) for size in sizes]
    tied = [AllTied(size) for size in (sizes[0], sizes[-1])]

    def file_of(people):
        return bench.folder / f"{people.name}.db"

    heading("Store", "Scores", "Read", f"{sizes[0]:,}", f"{sizes[-1]:,}", "p99", "Ratio (aim)")
    curves = {"SQLite": compare(bench, "SQLite", spread, file_of)}
    compare(bench, "SQLite", tied, file_of)
    with Server() as valkey:
        curves["Valkey"] = compare(bench, "Valkey", spread, lambda _: valkey.url)
    with Server() as valkey:
        compare(bench, "Valkey", tied, lambda _: valkey.url)
    serve(bench, spread[-1], file_of(spread[-1]))
    if not bench.quick:
        CHART.write_text(chart.draw(sizes, curves), "utf-8")


def compare(bench, store, populations, url_of):
    """For each read, its mean cost at each size."""
    calls, curves = bench.choose(5000, 300), {}

    def measure(people, call, check):
        return microseconds(call, people.anyone(calls), check)

    for people in populations:
        people.fill(url_of(people))
    with ExitStack() as stack:
        reads = []
        for people in populations:
            if store == "SQLite":
                into_page_cache(url_of(people))
            boards = stack.enter_context(rankboard.connect(url_of(people)))
            reads.append((people, people.reads(boards.get(people.name))))
        scores = "all tied" if isinstance(populations[0], AllTied) else "all different"
        for read in READS:
            turns = [partial(measure, people, *each[read]) for people, each in reads]
            figures = in_turns(bench.choose(9, 3), turns)
            curves[read] = small, *_, large = [mean for mean, _, _ in figures]
            ratio = bench.judge(f"{read} on {store}, {scores}", large / small, most=AIM)
            costs = (f"{cost:.1f} µs" for cost in (small, large, figures[-1][2]))
            row(store, scores, read, *costs, ratio)
    return curves


def serve(bench, people, file):
    (player,) = people.anyone(1)
    path = f"/leaderboards/{people.name}/players/{player}"

    async def standing(port):
        async with Http(port) as http:
            return [rankboard.Entry(**entry) for entry in (await http.call("GET", path))["around"]]

    started = time.perf_counter()
    with serving(file, ready=path) as service:
        expect(shown(asyncio.run(standing(service.port))), people.near(player, 5), "first answer")
        seconds = time.perf_counter() - started
        for kind in ("rank", "around", "page"):
            asyncio.run(drive(service, people, kind, bench.choose(10, 1)))
        memory = max(service.private_bytes()) / 1e6
    size = sum(each.stat().st_size for each in file.parent.glob(f"{file.name}*")) / people.size

    heading(f"On SQLite, with {people.size:,} players", "Measured (aim)")
    for what, figure, most, form in [
        ("Seconds from starting the server to its first right answer", seconds, 2, ".2f"),
        ("A worker's private memory after a load of reads, in MB", memory, 200, ".0f"),
        ("Bytes a player on disk", size, 120, ".0f"),
    ]:
        row(what, bench.judge(what, figure, most=most, form=form))
