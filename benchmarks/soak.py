"""Ten minutes of mixed load with live viewers, on a two-worker server with keys, on loopback.

It fails on any unexpected reply or logged warning, on a worker that dies, on memory that grows,
and on a ranking that differs from the model's. Each client owns its players and waits for each
reply, so the model knows their scores at every moment, whatever order the server takes requests
in. The store's own memory is not judged: it keeps idempotency keys for a day. Needs Linux.
"""

import argparse
import asyncio
import json
import os
import random
import re
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, asynccontextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import jwt
import uvloop
from websockets.asyncio.client import connect

import rankboard

ADMIN, WRITE, SECRET, RUN = (secrets.token_hex(n) for n in (16, 16, 32, 3))
CLIENTS, PLAYERS_EACH, RETAIN = 16, 200, 2
COUNTRIES = ["BR", "JP", "NO"]
# The most that the server's memory may grow from the run's second quarter to its last.
GROWTH = 0.05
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


def expect(found, wanted, what):
    if found != wanted:
        raise AssertionError(f"{what}: got {found!r:.300}, expected {wanted!r:.300}")


def route(board):
    return f"/leaderboards/soak-{RUN}-{board}"


def minute(ago=0):
    return f"{datetime.now(UTC) - timedelta(minutes=ago):%Y-%m-%dT%H:%M}:00Z"


def country(player):
    return COUNTRIES[sum(player.encode()) % len(COUNTRIES)]


def private_bytes(pid):
    return 1024 * int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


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


class Http:
    """Just enough of a client to keep the load generator cheap."""

    def __init__(self, run):
        self.run, self.idle = run, []

    async def send(self, method, path, body=None, key=None, headers=""):
        stream, since = self.idle.pop() if self.idle else (None, 0)
        if stream and time.monotonic() - since > 5:  # the server may be about to close it
            stream[1].close()
            stream = None
        stream = stream or await asyncio.open_connection("127.0.0.1", self.run.port)
        text = "" if body is None else json.dumps(body)
        headers += f"Authorization: Bearer {key}\r\n" if key else ""
        head = f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(text)}\r\n"
        stream[1].write(f"{head}{headers}\r\n{text}".encode())
        return stream, await stream[0].readuntil(b"\r\n\r\n")

    async def call(self, method, path, body=None, key=None, status=200, headers=""):
        started = time.perf_counter()
        async with asyncio.timeout(30):
            stream, head = await self.send(method, path, body, key, headers)
            length = re.search(rb"content-length: (\d+)", head)
            text = await stream[0].readexactly(int(length[1]) if length else 0)
        self.run.delays.append(time.perf_counter() - started)
        expect(int(head[9:12]), status, f"{method} {path} {text[:200]}")
        if random.random() < 0.01:  # the next connection may reach the other worker
            stream[1].close()
        else:
            self.idle.append((stream, time.monotonic()))
        return json.loads(text) if text else None


class Client:
    """A game server with players of its own. Each method but `play` is one kind of action."""

    def __init__(self, run, number):
        self.run, self.call = run, Http(run).call
        self.random = random.Random(number)
        self.players = [f"{RUN}-{number}-{n}" for n in range(PLAYERS_EACH)]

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
            f"/players/{player}?boards={','.join(f'soak-{RUN}-{name}' for name in BOARDS)}",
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
        live = await connect(f"ws://127.0.0.1:{run.port}{path}/live{query}", proxy=None)
        receive, hang_up = live.recv, live.transport.abort
    else:
        (reader, writer), head = await Http(run).send("GET", f"{path}/events{query}")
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
    def __init__(self, server, port):
        self.server, self.port = server, port
        self.models = {board: Model(**settings) for board, settings in BOARDS.items()}
        self.counts, self.delays, self.memory = Counter(), [], []
        self.call, self.date = Http(self).call, datetime.now(UTC) - timedelta(days=1)
        self.showing = {}

    def next_date(self):
        self.date += timedelta(microseconds=1)
        return self.date.isoformat(timespec="microseconds")

    async def watch(self, number):
        """One viewer in four stays to the end. The others come and go."""
        chance, board = random.Random(number), list(BOARDS)[number % len(BOARDS)]
        stays = number % 4 == 0
        while stays or time.monotonic() < self.ends:
            query = "" if stays or chance.random() < 0.9 else f"?player={RUN}-0-{number}"
            leaves = float("inf") if stays else time.monotonic() + chance.uniform(0, 10)
            async with viewing(self, route(board), query, socket=chance.random() < 0.7) as view:
                self.counts["viewers"] += 1
                while time.monotonic() < leaves:
                    top = (await view())["top"]
                    if stays:
                        self.showing[board, number] = top

    def processes(self):
        found = [self.server.pid]
        for pid in found:
            found += Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return found

    async def weigh(self):
        started = self.processes()
        while time.monotonic() < self.ends:
            expect(self.processes(), started, "the server's processes")
            self.memory.append(sum(map(private_bytes, started)))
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

    async def soak(self, options):
        for board, settings in BOARDS.items():
            await self.call("PUT", route(board), settings, ADMIN, 201)
        clients = [Client(self, number) for number in range(CLIENTS)]
        for client in clients:  # the boards start full, so that any growth later is a leak
            for board in BOARDS:
                await client.submit(board, *client.players)
        self.delays.clear()
        self.ends = time.monotonic() + 60 * options.minutes
        async with asyncio.timeout(60 * options.minutes + 120), asyncio.TaskGroup() as tasks:
            viewers = [tasks.create_task(self.watch(n)) for n in range(options.viewers)]
            await asyncio.gather(self.weigh(), *(c.play(CLIENTS / options.rate) for c in clients))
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


async def when_ready(run, options):
    for _ in range(600):
        try:
            await run.call("GET", "/readyz")
            break
        except ConnectionError:
            await asyncio.sleep(0.1)
    await run.soak(options)


def report(run, store, minutes, cores):
    quarter = max(1, len(run.memory) // 4)
    early, late = (statistics.median(run.memory[n * quarter :][:quarter]) for n in (1, 3))
    cuts = statistics.quantiles(run.delays, n=100)
    print(", ".join(f"{count:,} {what}" for what, count in run.counts.most_common()), end="\n\n")
    print(
        "| store | requests a second | p50 | p99 | slowest | memory, early | late | cores in all |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    delays = " | ".join(f"{1000 * delay:.1f} ms" for delay in (cuts[49], cuts[98], max(run.delays)))
    print(
        f"| {store} | {len(run.delays) / minutes / 60:.0f} | {delays}"
        f" | {early / 1e6:.1f} MB | {late / 1e6:.1f} MB | {cores:.2f} |"
    )
    if late > early * (1 + GROWTH):
        sys.exit(f"missed: memory grew by more than {GROWTH:.0%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--rate", type=int, default=200, help="actions a second")
    parser.add_argument("--viewers", type=int, default=40)
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--store", help="a store's URL; by default a temporary SQLite file")
    where.add_argument("--valkey", action="store_true", help="start a Valkey server for the run")
    options = parser.parse_args()
    keys = {"ADMIN_KEY": ADMIN, "WRITE_KEY": WRITE, "TOKEN_SECRET": SECRET}
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        store = options.store or f"{folder}/soak.db"
        if options.valkey:
            sys.path.insert(0, str(Path(__file__).parents[1]))
            from tests.support.valkey import Server

            store = stack.enter_context(Server("appendonly yes")).url
        boards = stack.enter_context(rankboard.connect(store))
        for board in BOARDS:
            stack.callback(boards.delete, f"soak-{RUN}-{board}")
        command = [sys.executable, "-m", "rankboard", "serve", "--port", "0", "--workers", "2"]
        env = {f"RANKBOARD_{name}": value for name, value in {**keys, "STORE": store}.items()}
        log, started = stack.enter_context((folder / "log").open("a")), time.monotonic()
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, env=env) as server:
            advice = 0
            try:
                run = Run(server, int(server.stdout.readline().rpartition(b":")[2]))
                advice = (folder / "log").stat().st_size  # on the store's configuration
                uvloop.run(when_ready(run, options))
            finally:
                server.terminate()
                logged = (folder / "log").read_bytes()[advice:].decode()
                faults = re.findall(r"(?im)^.*(?:warning|error|critical|traceback).*$", logged)
                print(*faults[:20], sep="\n", end="\n" * bool(faults), file=sys.stderr)
        expect((server.returncode, len(faults)), (0, 0), "the server's exit code and logged faults")
        for board in BOARDS:
            expect(boards.check(f"soak-{RUN}-{board}").problems, [], "check")
    cores = sum(os.times()[:4]) / (time.monotonic() - started)
    report(run, store.partition("://")[0] if "://" in store else "sqlite", options.minutes, cores)


if __name__ == "__main__":
    main()
