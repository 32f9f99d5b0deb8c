"""What history costs: a submit with it and without, as attempts pile up, and on one long log."""

import asyncio
import itertools
import os
import random
import tempfile
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import rankboard
from benchmarks.harness import alongside, expect, heading, in_turns, microseconds, row
from benchmarks.memory import bytes_in_file, bytes_used
from benchmarks.valkey_server import Server
from rankboard import Submission

LIST = 500
# A list holds this many attempts of each of its players, which fills a board far sooner than one.
_RUN = 50


def fill(board, players, each):
    """Give each player `each` attempts, which leave them with a random score."""
    items = (
        Submission(player, score)
        for done in range(0, each, _RUN)
        for player in players
        for score in [random.randrange(10**6)] * min(_RUN, each - done)
    )
    while some := list(itertools.islice(items, LIST)):
        board.submit_many(some)


def submits(bench, board, players):
    """Time submissions that each move their player to a random rank."""

    def submit(arguments):
        return board.submit(*arguments)

    def is_kept(arguments, result):
        player, score = arguments
        kept = [it.id for it in board.history(player, 1)] if board.settings.history else [None]
        expect((result.entry.score, [result.attempt]), (score, kept), "a submit")

    count = bench.choose(1_000, 30)
    sent = [(random.choice(players), random.randrange(10**6)) for _ in range(count)]
    return microseconds(submit, sent, is_kept)


def compare(bench, store, urls, used):
    """The three stores hold the same players: with no history, one attempt each, and many."""
    players = [f"p{n:07}" for n in range(bench.choose(10_000, 1_000))]
    each = bench.choose(1_000, 20)
    with ExitStack() as stack:
        connections = [stack.enter_context(rankboard.connect(url)) for url in urls]
        boards = [
            it.create("b", keep="latest", history=history)
            for it, history in zip(connections, (False, True, True), strict=True)
        ]
        for board, attempts in zip(boards, (1, 1, each), strict=True):
            fill(board, players, attempts)
        sizes = used()
        os.sync()  # or the disk would still be writing what was loaded
        turns = [partial(submits, bench, board, players) for board in boards]
        bare, few, many = (mean for mean, _, _ in in_turns(bench.choose(9, 3), turns))
    row(
        store,
        f"{bare:,.0f} µs",
        f"{few:,.0f} µs",
        bench.judge(f"a submit with history on {store}", few / bare, most=1.3),
        f"{many:,.0f} µs",
        bench.judge(f"a submit on a long history on {store}", many / few, most=1.5),
        f"{(sizes[2] - sizes[1]) / (len(players) * (each - 1)):.0f}",
    )


async def long_log(store, url, attempts):
    """Time each kind of work on one player's log, and another player's submits meanwhile."""
    ahead = timedelta()
    async with rankboard.connect_async(url, clock=lambda: datetime.now(UTC) + ahead) as boards:

        async def prolific():
            for _ in range(attempts // LIST):
                await board.submit_many([Submission("prolific", 1)] * LIST)

        async def tidy():
            while await boards.tidy():
                pass

        async def erase():
            await boards.erase("prolific")
            await tidy()

        async def report(what, work):
            row(store, what, *await alongside(work, lambda: board.submit("other", 1)))

        board = await boards.create("long", keep="sum", history=True)
        cheat = await board.submit("prolific", 10**9)
        await prolific()
        await report("void", board.void(cheat.attempt))
        ahead = timedelta(days=2)
        await board.update(history_days=1)
        await report("fold", tidy())
        expect((await board.entry("prolific")).score, attempts, "the total after a void and a fold")
        await prolific()
        await report("erase", erase())
        expect(list(await board.history("prolific")), [], "an erased history")


def run(bench):
    few, many = bench.choose(("10,000", "10,000,000"), ("1,000", "20,000"))
    ratio = "Ratio (aim)"
    heading("Store", "No history", f"{few} attempts", ratio, many, ratio, "Bytes an attempt")
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        paths = [Path(folder, f"{n}.db") for n in range(3)]
        compare(bench, "SQLite", list(map(str, paths)), lambda: list(map(bytes_in_file, paths)))
    with Server() as one, Server() as two, Server() as three:
        servers = one, two, three
        compare(bench, "Valkey", [s.url for s in servers], lambda: list(map(bytes_used, servers)))

    attempts = bench.choose(1_000_000, 10_000)
    heading("Store", f"On {attempts:,} attempts", "Takes", "Another player's longest wait")
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        asyncio.run(long_log("SQLite", f"{folder}/long.db", attempts))
    with Server() as valkey:
        asyncio.run(long_log("Valkey", valkey.url, attempts))
