"""The blocking library's reads, against the same answers from redis-py and a bare sorted set."""

from functools import partial

import redis

import rankboard
from benchmarks.harness import expect, heading, in_turns, microseconds, row
from benchmarks.population import REACH, Population, into_page_cache
from benchmarks.valkey_server import Server
from tests.support.valkey import HOST

# How many times as fast as the bare commands, on SQLite and on Valkey.
AIMS = {"rank": (3, 0.5), "around": (3, 1)}


def bare_reads(client, people):
    def rank(player):
        position, score = client.zrevrank(people.name, player, withscore=True)
        return [(player, position + 1, score)]

    def around(player):
        position = client.zrevrank(people.name, player)
        first = max(0, position - REACH)
        return first, client.zrevrange(people.name, first, position + REACH, withscores=True)

    def is_rank(player, found):
        expect(found, people.near(player, 0), "rank")

    def is_around(player, found):
        first, pairs = found
        rows = [(who.decode(), rank, score) for rank, (who, score) in enumerate(pairs, first + 1)]
        expect(rows, people.near(player, REACH), "around")

    return {"rank": (rank, is_rank), "around": (around, is_around)}


def run(bench):
    people, calls = Population(bench.choose(1_000_000, 20_000)), bench.choose(5000, 500)
    file = bench.folder / f"{people.name}.db"

    def measure(call, check):
        return microseconds(call, people.anyone(calls), check)

    with Server() as valkey, redis.Redis(HOST, valkey.port) as client:
        people.fill_set(client)
        people.fill(valkey.url)
        people.fill(file)
        into_page_cache(file)
        with rankboard.connect(file) as embedded, rankboard.connect(valkey.url) as remote:
            reads = [bare_reads(client, people)]
            reads += [people.reads(boards.get(people.name)) for boards in (embedded, remote)]
            heading("Read", "From", "Mean", "p50", "p99", "Times as fast (aim)")
            for read, aims in AIMS.items():
                turns = [partial(measure, *each[read]) for each in reads]
                theirs, *ours = in_turns(bench.choose(9, 3), turns)
                row(read, "redis-py", *_cells(theirs), "")
                for store, figures, aim in zip(("SQLite", "Valkey"), ours, aims, strict=True):
                    ratio = bench.judge(f"{read} on {store}", theirs[0] / figures[0], least=aim)
                    row("", store, *_cells(figures), ratio)

            # Any commit empties a reader's cache, so this is what a rank costs in a busy file.
            # Both sides wait for the same commit, which leaves the processor's caches cold too.
            elsewhere = embedded.create("elsewhere", keep="sum")

            def between_writes(call, check):
                return measure(call, lambda *found: (check(*found), elsewhere.submit("a", 1)))

            turns = [partial(between_writes, *each["rank"]) for each in reads[:2]]
            theirs, ours = in_turns(3, turns)
            row("rank, just after a write", "redis-py", *_cells(theirs), "")
            row("", "SQLite", *_cells(ours), f"{theirs[0] / ours[0]:.2f}")
            embedded.delete("elsewhere")


def _cells(figures):
    return [f"{figure:.1f} µs" for figure in figures]
