"""Where a worker's CPU time goes, in microseconds a request."""

import json
import os
import signal
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.harness import heading, row, serving
from benchmarks.population import Population, Realistic
from benchmarks.sampled import OTHER_THREADS
from benchmarks.service import measure
from benchmarks.valkey_server import Server

# A function belongs to the last part that it matches.
PARTS = {
    "Routing, keys, headers, metrics": ("rankboard.server.",),
    "Sockets, the loop and HTTP": ("uvicorn.", "rankboard.server.traffic.connections:"),
    "Checks, rules, entries": ("rankboard.boards.", "rankboard.model."),
    "JSON and ETag": (
        "rankboard.server.traffic.sharing:Encoded",
        "rankboard.model.input.documents:",
    ),
    "The store": ("rankboard.stores.",),
    "Its commit": (OTHER_THREADS,),
}


def sampled(store):
    return serving(store, module="benchmarks.sampled", stderr=subprocess.PIPE)


def profile(service, people, kind, seconds):
    """Each function's microseconds a request."""

    def report():
        os.kill(int(service.pids()[-1]), signal.SIGUSR1)
        return Counter(json.loads(service.process.stderr.readline()))

    measure(service, people, kind, 1)
    report()
    cpu, found = measure(service, people, kind, seconds)[2], report()
    return Counter({function: cpu * own / found.total() for function, own in found.items()})


def by_part(functions):
    parts = dict.fromkeys(PARTS, 0)
    for function, own in functions.items():
        matching = [part for part, starts in PARTS.items() if function.startswith(starts)]
        parts[matching[-1] if matching else "Sockets, the loop and HTTP"] += own
    return parts


def run(bench):
    heading("Board", "Store", "Request", "All", *PARTS)
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder, Server() as valkey:
        for board, kind in (("bare", Population), ("realistic", Realistic)):
            people = kind(bench.choose(200_000, 20_000))
            for store, url in (("SQLite", Path(folder, f"{board}.db")), ("Valkey", valkey.url)):
                people.fill(url)
                with sampled(url) as service:
                    for request in ("rank", "page", "submit"):
                        parts = by_part(profile(service, people, request, bench.choose(5, 1)))
                        costs = sum(parts.values()), *parts.values()
                        row(board, store, request, *(f"{cost:.0f}" for cost in costs))
