"""Every verb, with kills, races, restores and an unsteady clock, against a model and its laws.

tests/simulation has the method. Each seed is one run on an empty store, and a failed one prints
its steps.
"""

import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path

from benchmarks.harness import heading, row
from tests.simulation.run import STEPS, Failure, Run
from tests.simulation.verbs import VERBS
from tests.support import postgres
from tests.support.stores import SQLiteUnderTest
from tests.support.valkey import Cluster, Server, ValkeyUnderTest

STORES = ["sqlite", "valkey", "cluster", "postgres"]
COUNTS = ["seeds", "failed", "steps", "kills", "races", "at round trips", "runs ended early"]
COUNTS += ["boards with stages"]
RESULTS = ["prizes paid", "claims replayed", "scores replayed", "boards merged", "merges put off"]
RESULTS += ["no_attempts_left", "board_full", "not_a_member"]
RESULTS += ["period.final", "period.amended", "attempt.pending"]


def add_options(parser):
    group = parser.add_argument_group("simulation and chaos")
    group.add_argument("--stores", nargs="+", choices=STORES, default=STORES)
    group.add_argument("--kills", type=int, help="on each store; by default 1,000, or in chaos 300")
    group.add_argument(
        "--seeds", nargs="+", type=int, help="simulate just these, however few kills"
    )


def run(bench, options):
    totals = {kind: _on_store(bench, options, kind) for kind in options.stores}
    heading("", *totals)
    for name in [*COUNTS, *RESULTS, "seconds"]:
        row(name.capitalize(), *(f"{total[name]:,}" for total in totals.values()))
    heading("Verb: called, killed, raced", *totals)
    for name in [*VERBS, "score_with_clock_set_back"]:
        counts = [f"{how} {name}" for how in ("called", "killed", "raced")]
        row(name, *(" / ".join(str(total[it]) for it in counts) for total in totals.values()))


def _on_store(bench, options, kind):
    total, started = Counter(), time.monotonic()
    kills = options.kills or bench.choose(1_000, 50)
    with _empty_stores(kind, bench.folder) as empty_store:
        for seed in options.seeds or count(bench.seed):
            with empty_store() as store:
                played = Run(store, seed)
                try:
                    played.play(STEPS)
                except Failure as failure:
                    # One list of steps is enough to read, and any seed can be run again alone.
                    print(f"\nOn {kind}, {failure.reason if total['failed'] else failure}")
                    bench.missed.append(f"the simulation failed on {kind} with seed {seed}")
                    total["failed"] += 1
            total.update(played.counts, seeds=1)
            if not options.seeds and (total["kills"] >= kills or total["failed"] >= 20):
                break
    total["seconds"] = round(time.monotonic() - started)
    return total


@contextmanager
def _empty_stores(kind, folder):
    @contextmanager
    def new_file():
        with tempfile.TemporaryDirectory(dir=folder) as own:
            yield SQLiteUnderTest(Path(own))

    @contextmanager
    def flushed():
        for node in servers.primaries():
            node.client.flushall()
        yield ValkeyUnderTest(servers)

    if kind == "sqlite":
        yield new_file
        return
    if kind == "postgres":
        with postgres.Server(*postgres.QUICK) as server:
            yield partial(postgres.new_schema, server)
        return
    with Cluster() if kind == "cluster" else Server() as servers:
        yield flushed
