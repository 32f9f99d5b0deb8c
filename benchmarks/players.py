"""Across players and boards: a search against the number of names, a summary, and a ban."""

import asyncio
import io
import random
import statistics
import tempfile
import time
from functools import partial

import rankboard
from benchmarks.harness import KEY, Http, expect, heading, in_turns, microseconds, row, serving
from benchmarks.valkey_server import Server
from rankboard import files
from tests.support.valkey import HOST

TRACKS, RACERS, FOUND = 200, 100, 10


def name_of(number):
    """Each ten players share all of their name but its last digit."""
    return f"Zoë {random.Random(number // FOUND).getrandbits(48):012x}{number % FOUND}"


def searching(bench, store, url):
    def search(board, size):
        def is_right(first, found):
            wanted = [(str(n), size - n) for n in range(first, first + FOUND)]
            expect([(it.player, it.rank) for it in found], wanted, "the search")

        firsts = [FOUND * random.randrange(size // FOUND) for _ in range(bench.choose(2_000, 100))]
        texts = {first: name_of(first)[:-1].upper() for first in firsts}
        return microseconds(lambda first: board.search(texts[first]), firsts, is_right)

    with rankboard.connect(url) as boards:
        turns = []
        for size in bench.choose((20_000, 1_000_000), (1_000, 10_000)):
            rows = "".join(f"{n},{name_of(n)},{n}\n" for n in range(size))
            source = io.BytesIO(f"player,name,score\n{rows}".encode())
            files.import_file(boards, f"b{size}", source, options=files.ImportOptions(name="name"))
            turns.append(partial(search, boards.get(f"b{size}"), size))
        (few, *_), (many, *_) = in_turns(bench.choose(5, 3), turns)
    ratio = bench.judge(f"a search on {store}", many / few, most=2)
    row(store, f"{few:,.0f} µs", f"{many:,.0f} µs", ratio)


def summarising(bench, store, url):
    names = [f"track-{n:03}" for n in range(TRACKS)]
    halves = names[: TRACKS // 2], names[TRACKS // 2 :]
    with rankboard.connect(url) as boards:
        for name in names:
            racers = ({"player": n, "score": 60 + n, "name": f"Racer {n}"} for n in range(RACERS))
            boards.create(name, order="asc").submit_many(racers)

    def timed(read):
        took = []
        for _ in range(bench.choose(10, 2)):
            started = time.perf_counter()
            menu = read()
            took.append(1000 * (time.perf_counter() - started))
            expect(menu, [(RACERS, "0", 8)] * TRACKS, "the menu")
        return (statistics.median(took),)

    def library_apart():
        own = {name: it for half in halves for name, it in remote.entries(7, half).items()}
        pages = {track.name: track.top(1) for track in tracks}
        return [(page.total, page[0].player, own[name].rank) for name, page in pages.items()]

    def library_at_once():
        found = remote.summary("track-", player=7)
        return [(it.total, it.top[0].player, it.entry.rank) for it in found]

    async def bare_apart():
        own, menu = {}, []
        for half in halves:
            own |= (await http.call("GET", f"/players/7?boards={','.join(half)}"))["entries"]
        for name in names:
            page = await http.call("GET", f"/leaderboards/{name}?size=1")
            menu.append((page["total"], page["entries"][0]["player"], own[name]["rank"]))
        return menu

    async def bare_at_once():
        found = (await http.call("GET", "/summary?prefix=track-&player=7"))["boards"]
        return [(it["total"], it["top"][0]["player"], it["entry"]["rank"]) for it in found]

    with (
        serving(url) as service,
        rankboard.connect(f"http://{HOST}:{service.port}", key=KEY) as remote,
        asyncio.Runner() as runner,
    ):
        http, tracks = Http(service.port), list(map(remote.get, names))
        bare = [lambda read=read: runner.run(read()) for read in (bare_apart, bare_at_once)]
        for client, reads in (
            ("rankboard's", [library_apart, library_at_once]),
            ("a bare socket", bare),
        ):
            (apart,), (at_once,) = in_turns(5, [partial(timed, read) for read in reads])
            ratio = bench.judge(f"a summary on {store}, by {client}", apart / at_once, least=10)
            row(store, client, f"{apart:.1f} ms", f"{at_once:.1f} ms", ratio)
        runner.run(http.__aexit__())


def banning(bench, store, url):
    count = bench.choose(10_000, 200)
    with rankboard.connect(url) as boards:
        made = [boards.create(f"b{n}") for n in range(count)]
        for board in made[:10]:
            board.submit("eve", 1)
        started = time.perf_counter()
        boards.ban("eve")
        took = time.perf_counter() - started
        expect([board.top().total for board in made[:10]], [0] * 10, "the ban")
    row(store, f"{count:,}", f"{took:.2f} s")


def run(bench):
    for measure, columns in (
        (searching, ("Fewer names", "More", "Ratio (aim)")),
        (summarising, ("Client", "202 requests", "One summary", "Times as fast (aim)")),
        (banning, ("Boards", "A ban from all")),
    ):
        heading("Store", *columns)
        with tempfile.TemporaryDirectory(dir=bench.folder) as folder, Server() as server:
            measure(bench, "SQLite", f"{folder}/boards.db")
            measure(bench, "Valkey", server.url)
