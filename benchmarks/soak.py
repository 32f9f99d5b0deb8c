"""Ten minutes of mixed load with live viewers, on a two-worker server with keys, on loopback.

It fails on any unexpected reply or logged warning, on a worker that dies, on memory that grows,
and on a ranking that differs from the model's. Each client owns its players and waits for each
reply, so the model knows their scores at every moment, whatever order the server takes requests
in. The store's own memory is not judged: it keeps idempotency keys for a day.
"""

import asyncio
import json
import random
import re
import secrets
import statistics
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import jwt
import uvloop
from websockets.asyncio.client import connect

import rankboard
from benchmarks.harness import Http, expect, heading, row, serving
from tests.support.valkey import Server

ADMIN, WRITE, SECRET = (secrets.token_hex(n) for n in (16, 16, 32))
ACTIONS_A_SECOND, VIEWERS = 200, 40
CLIENTS, PLAYERS_EACH, RETAIN = 16, 200, 2
COUNTRIES = ["BR", "JP", "NO"]
BOARDS = {
    "arcade": {
        "keep": "best",
        "ties": "dense",
        "periods": ["all-time", "cron:* * * * *"],
        "retain": RETAIN,
        "segments": ["country"],
        "player_writes": True,
    },
    "coins": {"keep": "sum", "ties": "competition"},
    "ratings": {"keep": "latest", "ties": "ordinal"},
}


def route(board):
    return f"/leaderboards/{board}"


def minute(ago=0):
    return f"{datetime.now(UTC) - timedelta(minutes=ago):%Y-%m-%dT%H:%M}:00Z"


def country(player):
    return COUNTRIES[sum(player.encode()) % len(COUNTRIES)]


class Model:
    """One board, as dictionaries that are sorted when asked. It uses nothing of rankboard's."""

    def __init__(self, keep, ties, **_):
        self.keep, self.ties = keep, ties
        self.periods = defaultdict(dict)  # period -> player -> (score, the date that it carried)
        self.banned = set()

    def submit(self, period, item):
        held, score = self.periods[period].get(item["player"]), item["score"]
        if held:
            score = {"best": max(held[0], score), "sum": held[0] + score}.get(self.keep, score)
        if not held or score != held[0]:
            self.periods[period][item["player"]] = score, item.get("at", "")
        return score

    def score(self, player):
        held = self.periods["all-time"].get(player)
        return held[0] if held and player not in self.banned else None

    def ranking(self, period, only=None):
        """Each player's score and rank."""
        rows = sorted(
            (-score, at, player)
            for player, (score, at) in self.periods[period].items()
            if player not in self.banned and only in (None, country(player))
        )
        first, ranked = {}, {}
        for n, (score, _, player) in enumerate(rows, 1):
            shared = first.setdefault(score, len(first) + 1 if self.ties == "dense" else n)
            ranked[player] = -score, n if self.ties == "ordinal" else shared
        return ranked


class Caller(Http):
    """Times each call, sends no key unless given one, and moves between the workers."""

    def __init__(self, run):
        super().__init__(run.service.port)
        self.delays = run.delays

    async def call(self, method, path, body=None, key=None, status=200, headers=""):
        if self.idle and random.random() < 0.01:
            self.idle.pop()[0][1].close()
        started = time.perf_counter()
        reply = await super().call(method, path, body, key, status, headers)
        self.delays.append(time.perf_counter() - started)
        return reply


class Client:
    """A game server with players of its own. Each method but `play` is one kind of action."""

    def __init__(self, run, number):
        self.run, self.call = run, Caller(run).call
        self.random = random.Random(number)
        self.players = [f"{number}-{n}" for n in range(PLAYERS_EACH)]

    async def play(self, pause):
        weights = {self.submit: 30, self.submit_list: 5, self.retry: 5, self.read_own: 20}
        weights |= {self.read: 35, self.ban: 2, self.remove: 2, self.erase: 0.2, self.match: 0.5}
        due = time.monotonic()
        while time.monotonic() < self.run.ends:
            (action,) = self.random.choices(list(weights), list(weights.values()))
            await action(self.random.choice(list(BOARDS)), self.random.choice(self.players))
            self.run.counts[action.__name__] += 1
            due += self.random.expovariate(1 / pause)
            await asyncio.sleep(due - time.monotonic())

    async def submit(self, board, *players, copies=1):
        model, path, key = self.run.models[board], f"{route(board)}/scores", WRITE
        items = [{"player": p, "score": self.random.randint(-100, 2000)} for p in players]
        for item in items:
            if board == "arcade":
                item["segments"] = {"country": country(item["player"])}
                item["metadata"] = {"score": item["score"]}
            elif board == "ratings":  # dated, so that the model knows the order of its ties
                item["at"] = self.run.next_date()
        if board == "arcade" and len(players) == 1 and self.random.random() < 0.3:
            key = jwt.encode({"sub": players[0], "exp": time.time() + 60}, SECRET)
        body = items if len(items) > 1 else items[0]
        if model.banned & set(players):
            await self.call("POST", path, body, key, 403)
            return
        header = f"Idempotency-Key: {secrets.token_hex(8)}\r\n" if copies > 1 else ""
        sent = minute()
        calls = [self.call("POST", path, body, key, 200, header) for _ in range(copies)]
        replies = [reply.get("results", [reply]) for reply in await asyncio.gather(*calls)]
        firsts = [results for results in replies if not results[0]["replayed"]]
        expect(len(firsts), 1, "copies of a request that were applied")
        for item, result in zip(items, firsts[0], strict=True):
            held = {r["period"]: r["score"] for r in result["rankings"]}
            reached = ["all-time"] + [sent if sent in held else minute()] * (board == "arcade")
            expect(held, {period: model.submit(period, item) for period in reached}, path)

    async def submit_list(self, board, _):
        await self.submit(board, *self.random.sample(self.players, self.random.randint(2, 10)))

    async def retry(self, board, player):
        await self.submit(board, player, copies=2)

    async def read_own(self, board, player):
        score, path = self.run.models[board].score(player), f"{route(board)}/players/{player}"
        standing = await self.call("GET", path, status=404 if score is None else 200)
        if score is not None:
            expect(standing["entry"]["score"], score, path)
            in_order(standing["around"], path)

    async def read(self, board, player):
        here, score = route(board), self.random.randint(0, 2000)
        paths = [
            f"{here}?size=10",
            f"{here}?page={self.random.randint(1, 70)}",
            f"{here}/range?low={score}&high={score + 50}&size=20",
            f"{here}/rank-of?score={score}",
            f"{here}/score-at?percentile={score / 20}",
            f"{here}/distribution?buckets=10",
            f"{here}/view?player={player}",
            f"{here}/among",
            f"{here}/periods",
            f"{here}/settings",
            f"{route('arcade')}?period=cron&ago={score % RETAIN}&size=20",
            f"{route('arcade')}?segment=country:{country(player)}&size=20",
            f"/players/{player}?boards={','.join(BOARDS)}",
            "/leaderboards?size=5",
            "/readyz",
        ]
        path = self.random.choice(paths)
        if path.endswith("among"):
            friends = self.random.sample(self.players, 20)
            found = await self.call("POST", path, {"players": friends})
            scores = dict.fromkeys(friends) | {e["player"]: e["score"] for e in found["entries"]}
            expect(scores, {p: self.run.models[board].score(p) for p in friends}, path)
        elif "next" in (reply := await self.call("GET", path)):
            in_order(reply.get("entries", []), path)

    async def ban(self, board, player):
        banned = self.run.models[board].banned
        if len(own := sorted(banned.intersection(self.players))) > 2:
            player = self.random.choice(own)
        method = "DELETE" if player in banned else "PUT"
        await self.call(method, f"{route(board)}/bans/{player}", None, ADMIN, 204)
        banned ^= {player}

    async def remove(self, board, player):
        model = self.run.models[board]
        period = self.random.choice(["all-time", minute()]) if board == "arcade" else "all-time"
        if player not in model.banned:
            status = 204 if model.periods[period].pop(player, None) else 404
            path = f"{route(board)}/players/{player}?period={period}"
            await self.call("DELETE", path, None, ADMIN, status)

    async def erase(self, _, player):
        await self.call("DELETE", f"/players/{player}", None, ADMIN)
        for model in self.run.models.values():
            for held in model.periods.values():
                held.pop(player, None)

    async def match(self, _, player):
        """A board's whole life."""
        here = route(f"match-{secrets.token_hex(4)}")
        await self.call("PUT", here, {}, WRITE, 201)
        async with viewing(self.run, here, socket=True) as next_view:
            await self.call("POST", f"{here}/scores", {"player": player, "score": 1}, WRITE)
            await self.call("POST", f"{here}/close", None, WRITE)
            while (view := await next_view())["status"] != "closed":
                pass
        expect([entry["player"] for entry in view["top"]], [player], here)
        await self.call("DELETE", here, None, ADMIN, 204)


def in_order(entries, what):
    rows = [(-e["score"], datetime.fromisoformat(e["at"]), e["player"]) for e in entries]
    expect(rows, sorted(rows), what)
    expect(len({entry["position"] - n for n, entry in enumerate(entries)}), min(1, len(rows)), what)


@asynccontextmanager
async def viewing(run, path, query="", *, socket):
    """Gives a function that waits for the next view, by WebSocket or server-sent events."""
    if socket:
        live = await connect(f"ws://127.0.0.1:{run.service.port}{path}/live{query}", proxy=None)
        receive, hang_up = live.recv, live.transport.abort
    else:
        (reader, writer), head = await Caller(run).send("GET", f"{path}/events{query}", key=None)
        expect(head[9:12], b"200", f"{path}/events")
        hang_up = writer.close

        async def receive():
            return (await reader.readuntil(b"\n\n")).partition(b"data: ")[2] or await receive()

    version = 0

    async def next_view():
        nonlocal version
        view = json.loads(await receive())
        expect(view["type"], "view", view)
        expect(view["version"] >= version, True, "a view is no older than the last")
        version = view["version"]
        run.counts["views"] += 1
        return view

    try:
        yield next_view
        if socket and random.random() < 0.5:
            await live.close()
    finally:
        hang_up()


class Run:
    def __init__(self, service):
        self.service = service
        self.models = {board: Model(**settings) for board, settings in BOARDS.items()}
        self.counts, self.delays, self.memory = Counter(), [], []
        self.call, self.date = Caller(self).call, datetime.now(UTC) - timedelta(days=1)
        self.showing = {}

    def next_date(self):
        self.date += timedelta(microseconds=1)
        return self.date.isoformat(timespec="microseconds")

    async def watch(self, number):
        """One viewer in four stays to the end. The others come and go."""
        chance, board = random.Random(number), list(BOARDS)[number % len(BOARDS)]
        stays = number % 4 == 0
        while stays or time.monotonic() < self.ends:
            query = "" if stays or chance.random() < 0.9 else f"?player=0-{number}"
            leaves = float("inf") if stays else time.monotonic() + chance.uniform(0, 10)
            async with viewing(self, route(board), query, socket=chance.random() < 0.7) as view:
                self.counts["viewers"] += 1
                while time.monotonic() < leaves:
                    top = (await view())["top"]
                    if stays:
                        self.showing[board, number] = top

    async def weigh(self):
        started = self.service.pids()
        while time.monotonic() < self.ends:
            expect(self.service.pids(), started, "the server's processes")
            self.memory.append(sum(self.service.private_bytes()))
            await asyncio.sleep(1)

    async def compare(self, board, period, only=None):
        path = f"{route(board)}?size=1000&period={period}" + f"&segment=country:{only}" * bool(only)
        page = await self.call("GET", path)
        entries = page["entries"]
        while page["next"]:
            page = await self.call("GET", f"{path}&cursor={page['next']}")
            entries += page["entries"]
        in_order(entries, path)
        found = {(e["player"], (e["score"], e["rank"])) for e in entries}
        expect(found ^ self.models[board].ranking(period, only).items(), set(), path)
        expect((len(entries), page["total"]), (len(found), len(found)), path)
        self.counts["entries compared"] += len(entries)
        return entries

    async def soak(self, seconds):
        for board, settings in BOARDS.items():
            await self.call("PUT", route(board), settings, ADMIN, 201)
        clients = [Client(self, number) for number in range(CLIENTS)]
        for client in clients:  # the boards start full, so that any growth later is a leak
            for board in BOARDS:
                await client.submit(board, *client.players)
        self.delays.clear()
        self.ends = time.monotonic() + seconds
        async with asyncio.timeout(seconds + 120), asyncio.TaskGroup() as tasks:
            viewers = [tasks.create_task(self.watch(n)) for n in range(VIEWERS)]
            playing = (client.play(CLIENTS / ACTIONS_A_SECOND) for client in clients)
            await asyncio.gather(self.weigh(), *playing)
            await asyncio.sleep(2)
            tops = {board: (await self.compare(board, "all-time"))[:10] for board in BOARDS}
            for (board, number), top in self.showing.items():
                expect(top, tops[board], f"viewer {number}'s last view")
            for viewer in viewers:
                viewer.cancel()
        for period in ["all-time", *map(minute, range(RETAIN))]:
            for only in [None, *COUNTRIES]:
                await self.compare("arcade", period, only)
        await self.call("GET", f"{route('arcade')}?period={minute(RETAIN + 1)}", status=404)


def soak(store, log, seconds):
    """The delay of each request, and the server's memory second by second."""
    keys = {"ADMIN_KEY": ADMIN, "WRITE_KEY": WRITE, "TOKEN_SECRET": SECRET}
    env = {f"RANKBOARD_{name}": value for name, value in keys.items()}
    with log.open("a") as errors, serving(store, 2, env=env, stderr=errors) as service:
        advice = log.stat().st_size  # on the store's configuration
        run = Run(service)
        uvloop.run(run.soak(seconds))
    logged = log.read_bytes()[advice:].decode()
    faults = re.findall(r"(?im)^.*(?:warning|error|critical|traceback).*$", logged)
    expect((service.process.returncode, faults), (0, []), "the server's exit code and log")
    with rankboard.connect(store) as boards:
        expect(boards.check().problems, [], "check")
    return run.delays, run.memory


def run(bench):
    seconds = bench.choose(600, 10)
    with (
        tempfile.TemporaryDirectory(dir=bench.folder) as folder,
        Server("appendonly yes") as valkey,
        ProcessPoolExecutor(2) as side_by_side,
    ):
        stores = {"SQLite": f"{folder}/soak.db", "Valkey": valkey.url}
        logs = [Path(folder, f"{name}.log") for name in stores]
        results = list(side_by_side.map(soak, stores.values(), logs, [seconds] * 2))
    heading("Store", "Requests a second", "p99", "Second quarter", "Last", "Growth, % (aim)")
    for store, (delays, memory) in zip(stores, results, strict=True):
        quarter = len(memory) // 4
        early, late = (statistics.median(memory[n * quarter :][:quarter]) for n in (1, 3))
        growth = bench.judge(f"growth on {store}", 100 * (late / early - 1), most=5, form=".1f")
        p99 = f"{1000 * statistics.quantiles(delays, n=100)[98]:.0f} ms"
        used = (f"{each / 1e6:.1f} MB" for each in (early, late))
        row(store, round(len(delays) / seconds), p99, *used, growth)
