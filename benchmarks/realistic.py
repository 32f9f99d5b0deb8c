"""A board with names, metadata, a country, three periods, dense ties and idempotency keys."""

import asyncio
import itertools
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import rankboard
from benchmarks import releases
from benchmarks.harness import expect, heading, in_turns, row, serving
from benchmarks.memory import bytes_in_file, bytes_used
from benchmarks.population import Population, Realistic
from benchmarks.service import LOADS, WRITES_A_SECOND, drive, measure
from benchmarks.valkey_server import Server

# Times the first release's rate, on SQLite.
AIMS = {"rank": 1.6, "page": 1.6, "submit": 1.8}
UNDER_WRITES = 1.25


async def keep_writing(url, people):
    """Each write moves the last of a tie away and back, so every rank stays known."""

    async def write(player):
        position = people.position(player) // people.tie * people.tie + people.tie - 1
        player, score = people.player(position), people.score(position)
        moves = [rankboard.Submission(player, it) for it in (score + 1, score)]
        expect((await board.submit_many(moves))[1].entry.position, position, "a write")

    async with rankboard.connect_async(url) as boards, asyncio.TaskGroup() as writes:
        board, started = await boards.get(people.name), time.monotonic()
        for n in itertools.count():
            await asyncio.sleep(started + n / WRITES_A_SECOND - time.monotonic())
            writes.create_task(write(*people.anyone(1)))


def under_writes(service, people, url, kind, seconds):
    """The writes come from another process, so that the server's CPU is all for reads."""

    async def both():
        async with asyncio.TaskGroup() as tasks:
            writing = tasks.create_task(keep_writing(url, people))
            figures = await drive(service, people, kind, seconds)
            writing.cancel()
        return figures

    return asyncio.run(both())


def fill(people, folder, valkey):
    """Its URL on each store, and the bytes that a player takes there."""
    file, before = folder / f"{people.name}.db", bytes_used(valkey)
    people.fill(file), people.fill(valkey.url)
    return [(file, bytes_in_file(file)), (valkey.url, bytes_used(valkey) - before)]


def run(bench):
    size, seconds, rounds = bench.choose((200_000, 3, 3), (20_000, 1, 1))
    real, bare = Realistic(size), Population(size)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=bench.folder)))
        valkey = stack.enter_context(Server())
        real.fill(folder / "first.db", releases.python(releases.FIRST))
        first = stack.enter_context(
            serving(folder / "first.db", python=releases.python(releases.FIRST))
        )
        columns, sizes = [], []
        for people in (real, bare):
            for url, used in fill(people, folder, valkey):
                columns.append((stack.enter_context(serving(url)), people, url))
                sizes.append(f"{used / size:,.0f}")
        contestants = [(first, real), *(column[:2] for column in columns)]
        for service, people in contestants:
            measure(service, people, "rank", 1)  # to warm it up

        def rates(kind):
            found = in_turns(rounds, [partial(measure, *it, kind, seconds) for it in contestants])
            ratio = bench.judge(f"{kind}, realistic", found[1][0] / found[0][0], least=AIMS[kind])
            row(
                LOADS[kind][0],
                *(f"{rate:,.0f}" for rate, *_ in found[1:]),
                f"{found[0][0]:,.0f}",
                ratio,
            )

        def busy(kind, column):
            turns = [partial(measure, *column[:2], kind, seconds)]
            turns.append(partial(under_writes, *column, kind, seconds))
            (*_, usual), (*_, cpu) = in_turns(rounds, turns)
            what = f"{kind} under writes, {column[1].name} on {column[2]}"
            return f"{usual:.0f} µs × {bench.judge(what, cpu / usual, most=UNDER_WRITES)}"

        titles = "SQLite", "Valkey", "Bare, SQLite", "Bare, Valkey"
        heading(f"CPU, and its rise while {WRITES_A_SECOND} writes a second land", *titles)
        for kind in ("rank", "page"):
            row(LOADS[kind][0], *(busy(kind, column) for column in columns))
        heading("Requests a second", *titles, "First release, SQLite", "Ratio to that (aim)")
        for kind in AIMS:
            rates(kind)
        row("bytes a player", *sizes, "", "")
