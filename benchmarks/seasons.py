"""A season's end: fixing prizes against board size, many boards at once, and kills."""

import asyncio
import statistics
import tempfile
import time
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import rankboard
from benchmarks.harness import KEY, Http, alongside, expect, heading, in_turns, row, serving
from benchmarks.valkey_server import Server
from tests.support.killable import killable
from tests.support.loading import load_board
from tests.support.payday import Payday
from tests.support.receiver import receiving

PRIZES = [{"name": "gold", "top": 3}, {"name": "elite", "top_percent": 10}]
PRIZES += [{"name": "half", "top_percent": 50}]


def fixing(bench, store, url):
    """Closing a board again has its cut-offs fixed anew, by the first question about them."""

    def first_question(board, size):
        took = []
        for _ in range(bench.choose(30, 3)):
            board.update(closes_at=None)
            board.close()
            started = time.perf_counter()
            found = board.winners(1)
            took.append(1e6 * (time.perf_counter() - started))
            expect(found.count, size // 2, "the winners")
        return (statistics.fmean(took),)

    sizes = bench.choose((20_000, 1_000_000), (1_000, 6_000))
    for size in sizes:
        load_board(url, f"b{size}", size)
    with rankboard.connect(url) as boards:
        turns = []
        for size in sizes:
            (board := boards.get(f"b{size}")).update(prizes=PRIZES)
            turns.append(partial(first_question, board, size))
        (few,), (many,) = in_turns(bench.choose(9, 3), turns)
    ratio = bench.judge(f"fixing prizes on {store}", many / few, most=2)
    row(store, f"{few:,.0f} µs", f"{many:,.0f} µs", ratio)


def all_at_once(bench, store, url):
    count, yesterday = bench.choose(10_000, 200), datetime.now(UTC) - timedelta(days=1)
    with rankboard.connect(url, clock=lambda: yesterday) as boards:
        for number in range(count):
            board = boards.create(f"d{number}", periods=["daily"], announce=True, prizes=PRIZES)
            board.submit("ana", 1)
        boards.create("other")

    async def measure(port):
        async def delivered():
            async with asyncio.timeout(1200):
                while len(announced) < count:  # noqa: ASYNC110
                    await asyncio.sleep(0.2)

        async with Http(port) as http:
            score = {"player": "ana", "score": 1}
            return await alongside(
                delivered(), lambda: http.call("POST", "/leaderboards/other/scores", score)
            )

    with receiving() as receiver:
        announced = set()
        receiver.answer = lambda event, handler: announced.add(event["board"]) or 204
        env = {"RANKBOARD_WRITE_KEY": KEY, "RANKBOARD_LOG_LEVEL": "error", **receiver.env}
        with serving(url, env=env) as service:
            figures = asyncio.run(measure(service.port))
    expect(len({it["id"] for it in receiver.tries}), count, "the events")
    row(store, f"{count:,}", *figures)


def run(bench):
    for measure, columns in (
        (fixing, ("Fewer players", "More", "Ratio (aim)")),
        (all_at_once, ("Boards", "All delivered in", "A submit's longest wait")),
    ):
        heading("Store", *columns)
        with tempfile.TemporaryDirectory(dir=bench.folder) as folder, Server() as server:
            measure(bench, "SQLite", f"{folder}/boards.db")
            measure(bench, "Valkey", server.url)
    counted = "resets", "kills", "periods", "attempts", "amended", "tries"
    heading("Store", *map(str.capitalize, counted))
    for kind in ("sqlite", "valkey", "cluster"):
        with (
            tempfile.TemporaryDirectory(dir=bench.folder) as folder,
            killable(kind, Path(folder)) as (url, _),
        ):
            counts = Payday(url, bench.seed).run(bench.choose(1_001, 30))
        row(kind, *(f"{counts[name]:,}" for name in counted))
