"""A store of 100,000 boards of 10 players against one of 1,000: each call, and an idle server."""

import asyncio
import itertools
import random
import tempfile
import time
from functools import partial

import rankboard
from benchmarks.harness import expect, heading, in_turns, microseconds, row, serving
from benchmarks.valkey_server import Server

AIM = 1.5
PLAYERS = [f"p{n}" for n in range(10)]
LISTED = 100
_AT_ONCE = 250


def name_of(number):
    # An odd multiplier scatters the names without repeating one.
    return f"match-{number * 2654435761 % 2**32:08x}"


async def fill(url, count):
    async def add(number):
        board = await boards.create(name_of(number))
        await board.submit_many({"player": p, "score": number - n} for n, p in enumerate(PLAYERS))

    async with rankboard.connect_async(url) as boards:
        for start in range(0, count, _AT_ONCE):
            await asyncio.gather(*map(add, range(start, min(start + _AT_ONCE, count))))


def calls_on(boards, count):
    """For each call: what makes an argument, the call, and the check on its answer."""
    names, cursors = sorted(map(name_of, range(count))), [None]
    while cursor := boards.list(LISTED, cursor=cursors[-1]).next:
        cursors.append(cursor)
    fresh = itertools.count(count)

    def is_new(name, board):
        expect((board.top().total, boards.delete(name)), (0, True), "a new board")

    def is_listed(page, found):
        expect([board.name for board in found], names[page * LISTED :][:LISTED], "a list")

    def is_top(number, top):
        wanted = [(player, number - n) for n, player in enumerate(PLAYERS)]
        expect([(entry.player, entry.score) for entry in top], wanted, "a top")

    return {
        "create a board": (lambda: name_of(next(fresh)), boards.create, is_new),
        f"list {LISTED} boards": (
            partial(random.randrange, len(cursors)),
            lambda page: boards.list(LISTED, cursor=cursors[page]),
            is_listed,
        ),
        "get a board and its top 10": (
            partial(random.randrange, count),
            lambda number: boards.get(name_of(number)).top(),
            is_top,
        ),
    }


def compare(bench, store, urls, counts):
    def measure(choose, call, check):
        return microseconds(call, [choose() for _ in range(bench.choose(300, 30))], check)

    def report(what, figures, form):
        ratio = bench.judge(f"{what} on {store}", figures[1] / figures[0], most=AIM)
        row(store, what, *map(form.format, figures), ratio)

    for url, count in zip(urls, counts, strict=True):
        asyncio.run(fill(url, count))
    with rankboard.connect(urls[0]) as few, rankboard.connect(urls[1]) as many:
        calls = list(map(calls_on, (few, many), counts))
        for call in calls[0]:
            figures = in_turns(bench.choose(5, 3), [partial(measure, *c[call]) for c in calls])
            report(call, [mean for mean, _, _ in figures], "{:,.0f} µs")

    with serving(urls[0]) as few, serving(urls[1]) as many:
        seconds = bench.choose(30, 1)
        time.sleep(1)
        before = [service.cpu_seconds() for service in (few, many)]
        time.sleep(seconds)
        busy = [s.cpu_seconds() - b for s, b in zip((few, many), before, strict=True)]
        report("an idle server's share of a core", [b / seconds for b in busy], "{:.3%}")
        memory = [max(service.private_bytes()) / 1e6 for service in (few, many)]
        report("an idle worker's private memory", memory, "{:.0f} MB")


def run(bench):
    counts = bench.choose((1_000, 100_000), (100, 1_000))
    heading("Store", "Cost", *(f"{count:,} boards" for count in counts), "Ratio (aim)")
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        compare(bench, "SQLite", [f"{folder}/{count}.db" for count in counts], counts)
    with Server() as one, Server() as other:
        compare(bench, "Valkey", [one.url, other.url], counts)
