"""Each call on a board with ten times the idempotency keys, or the periods and events."""

import asyncio
import itertools
import random
import secrets
import tempfile
from contextlib import ExitStack
from functools import partial

import rankboard
from benchmarks.harness import expect, heading, in_turns, microseconds, row
from benchmarks.valkey_server import Server
from tests.support.clock import FrozenClock

AIM = 1.5
PLAYERS = [f"p{n}" for n in range(1_000)]
SETTINGS = {"keep": "latest", "periods": ["daily"], "announce": True}
_AT_ONCE = 100


async def age(url, clock, days, keys):
    """Each day leaves a period, and the event that it is final."""
    async with rankboard.connect_async(url, clock=clock) as boards:
        board = await boards.create("b", **SETTINGS)
        for _ in range(days):
            await board.submit(random.choice(PLAYERS), 1)
            clock.advance(days=1)
        while await boards.tidy():
            pass
        players = itertools.cycle(PLAYERS)
        for _ in range(keys // _AT_ONCE):
            some = itertools.islice(players, _AT_ONCE)
            await asyncio.gather(*(submit(board, player) for player in some))


def submit(board, player):
    return board.submit(player, random.randrange(10**9), idempotency_key=secrets.token_hex(16))


def calls_on(boards):
    """For each: the call for a player, and what it must give."""
    board, everyone = boards.get("b"), len(PLAYERS)
    return {
        "submit under a key": (lambda player: submit(board, player).outcome, "changed"),
        "rank": (lambda player: board.entry(player).player == player, True),
        "view": (lambda player: board.view(player=player).total, everyone),
        "10 events": (lambda _: len(board.feed(10)), 10),
        "upkeep, with nothing due": (lambda _: boards.tidy(), False),
        "ban and unban": (lambda player: (board.ban(player), board.unban(player)), (True, True)),
    }


def compare(bench, store, urls):
    def measure(call, wanted):
        players = random.choices(PLAYERS, k=bench.choose(200, 20))
        return microseconds(call, players, lambda _, found: expect(found, wanted, "a call"))

    days, keys = bench.choose((365, 10_000), (12, 1_000))
    with ExitStack() as stack:
        calls = []
        for url, times in zip(urls, (1, 10), strict=True):
            asyncio.run(age(url, clock := FrozenClock(), times * days, times * keys))
            calls.append(calls_on(stack.enter_context(rankboard.connect(url, clock=clock))))
        for call in calls[0]:
            turns = [partial(measure, *each[call]) for each in calls]
            (young, *_), (old, *_) = in_turns(bench.choose(5, 3), turns)
            ratio = bench.judge(f"{call} on {store}, aged", old / young, most=AIM)
            row(store, call, f"{young:,.0f} µs", f"{old:,.0f} µs", ratio)


def run(bench):
    heading("Store", "Call", "Young", "Ten times as old", "Ratio (aim)")
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        compare(bench, "SQLite", [f"{folder}/young.db", f"{folder}/old.db"])
    with Server() as young, Server() as old:
        compare(bench, "Valkey", [young.url, old.url])
