"""Callers who write across resets while servers are killed, and a model of what must be left.

Each player has one caller, who waits for each reply. A call that gets none may or may not have
been applied, at any time while it was under way. So the model keeps every *world* that a player
could be in, drops those that a reply rules out, and fails when none is left.

The seed fixes what each caller sends and what is killed. How those interleave is up to the system.
"""

import asyncio
import copy
import logging
import multiprocessing
import socket
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import count, cycle
from random import Random

import httpx
import uvicorn

import rankboard
from rankboard.server import create_app
from rankboard.stores.valkey import layout, moderation
from tests.support.law import Refused
from tests.support.reference import Reference
from tests.support.valkey import Cluster, Server

SETTINGS = {
    "keep": "sum",  # where a write that is lost or doubled shows for ever
    "order": "desc",
    "ties": "competition",
    "periods": ["all-time", "weekly", "daily"],
    "segments": ["league"],
    "retain": 6,
}
LEAGUES = ["bronze", "silver", "gold"]
# What a Valkey needs in order to keep every write through a kill.
DURABLE = ("appendonly yes", "appendfsync always", "auto-aof-rewrite-min-size 2mb")
CALLERS, PLAYERS_EACH, WORKERS, KILLS_PER_AUDIT = 6, 2, 2, 20
# In minutes, from 23:59: past the reset, past the grace, and round to 23:59 again.
TICKS = [2, 19, 700, 719]
BOARD = "/leaderboards/b"

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload([__name__])


def _serve(listener, url, now):
    # Short steps, so that a ban or an erasure is long enough for a kill to land inside it.
    layout.PERIODS_PER_STEP = moderation.PERIODS_PER_STEP = 2
    logging.getLogger("rankboard").setLevel(logging.ERROR)
    app = create_app(rankboard.connect_async(url, clock=lambda: now.value))
    config = uvicorn.Config(app, log_level="error", ws="none", lifespan="off")
    uvicorn.Server(config).run([listener])


@contextmanager
def killable(kind, folder):
    """The URL of an empty `sqlite`, `valkey` or `cluster`, and the processes that serve it."""
    if kind == "sqlite":
        yield str(folder / "chaos.db"), []
        return
    with (Cluster if kind == "cluster" else Server)(*DURABLE) as servers:
        yield f"{servers.url}?retry=0.3", getattr(servers, "nodes", [servers])


class Worker:
    """A server process. Its port stays open between one and the next."""

    def __init__(self, url, now):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self._arguments = self._listener, url, now

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        self._listener.close()

    def start(self):
        self._process = _FORKS.Process(target=_serve, args=self._arguments, daemon=True)
        self._process.start()

    def kill(self):
        self._process.kill()
        self._process.join()


class World(Reference):
    """A board with one player on it, and the last idempotency key that they used."""

    receipt = None

    def after(self, action, now, grace):
        """The world that an action leads to, and its result or its error's code."""
        world, data = copy.copy(self), self.data
        world.clock, world.grace, world.banned = lambda: now, grace, set(self.banned)
        entries = {period: dict(held) for period, held in data.entries.items()}
        world.data = replace(data, entries=entries, members=dict(data.members))
        try:
            answer = action(world)
        except Refused as refusal:
            return self, refusal.args[0]
        world.expire()
        return world, answer

    def identity(self):
        entries = sorted((p.id, repr(held)) for p, held in self.data.entries.items() if held)
        return repr((entries, self.data.members, self.banned, self.receipt))


def _shown(row):
    """Without what depends on other players. Stamps differ from the clock by microseconds."""
    return row.score, row.at.replace(microsecond=0), row.name, row.metadata, row.segments


class Chaos:
    def __init__(self, url, servers=(), seed=0):
        """`servers` are the store's own processes, which are killed in turn with the workers."""
        self.counts = Counter()
        self._url, self._servers, self._seed = url, list(servers), seed
        self._clock = _FORKS.RawValue("d", datetime(2026, 3, 6, 23, 59, tzinfo=UTC).timestamp())
        self._ticks, self._keys, self._dice = cycle(TICKS), count(), Random(seed)
        self._graces = {timedelta(0)}
        # Each clock and grace that there has been, and where among them each open call began.
        self._moments, self._begun = [], {}
        self._note_moment()
        self._players = [f"p{n}" for n in range(CALLERS * PLAYERS_EACH)]
        self._worlds = {player: [World(SETTINGS, self.now)] for player in self._players}

    def now(self):
        return datetime.fromtimestamp(self._clock.value, UTC)

    def run(self, kills):
        with ExitStack() as stack:
            self._boards = stack.enter_context(rankboard.connect(self._url, clock=self.now))
            self._board = self._boards.create("b", **SETTINGS)
            workers = (Worker(self._url, self._clock) for _ in range(WORKERS))
            self._workers = list(map(stack.enter_context, workers))
            for done in range(0, kills, KILLS_PER_AUDIT):
                asyncio.run(self._round(done, min(KILLS_PER_AUDIT, kills - done)))
                self._audit()
        return self.counts

    # The faults

    async def _round(self, number, kills):
        self._going = True
        client = httpx.AsyncClient(trust_env=False, verify=False, timeout=60)
        async with (
            asyncio.timeout(60 + 30 * kills),
            client as self._http,
            asyncio.TaskGroup() as all_,
        ):
            for n in range(CALLERS):
                dice = Random(f"{self._seed} {number} {n}")
                all_.create_task(self._play(dice, self._players[n::CALLERS]))
            all_.create_task(self._change_settings(Random(f"{self._seed} {number}")))
            for _ in range(kills):
                await self._progress(self._dice.randint(5, 25))
                # No call may last the day for which its idempotency key does.
                await self._until(lambda: all(self.now() == at for at, _ in self._begun.values()))
                self._tick()
                await self._progress(self._dice.randint(1, 10))
                await self._kill()
            await self._progress(10)
            self._going = False

    async def _kill(self):
        on_store = self._servers and self._dice.random() < 1 / 3
        victim = self._dice.choice(self._servers if on_store else self._workers)
        self.counts["store kills" if on_store else "worker kills"] += 1
        await asyncio.sleep(self._dice.random() / 200)
        victim.kill()
        await asyncio.to_thread(victim.start)

    async def _progress(self, calls):
        goal = self.counts["answered"] + calls
        await self._until(lambda: self.counts["answered"] >= goal)

    async def _until(self, condition):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.002)

    def _tick(self):
        day = self.now().date()
        self._clock.value += 60 * next(self._ticks)
        self.counts["resets"] += self.now().date() != day
        self._note_moment()

    def _note_moment(self):
        self._moments.append({(self.now(), grace) for grace in self._graces})

    # The callers

    async def _send(self, dice, method, path, **request):
        """The reply, unless there was none or it leaves the outcome open."""
        with suppress(httpx.NetworkError, httpx.RemoteProtocolError):
            reply = await self._http.request(
                method, dice.choice(self._workers).url + path, **request
            )
            assert reply.status_code < 500 or reply.status_code in (503, 504), reply.text
            if reply.status_code < 500:
                self.counts["answered"] += 1
                return reply
            if reply.status_code == 503 and path.endswith("scores"):
                return reply
        self.counts["unanswered"] += 1
        await asyncio.sleep(0.05)  # for what a killed worker had sent to reach the store
        return None

    async def _change_settings(self, dice):
        while self._going:
            await asyncio.sleep(dice.random() / 10)
            grace = dice.choice([0, 600, 600])
            self._graces.add(timedelta(seconds=grace))
            self._note_moment()
            body = {"grace": grace, "title": str(dice.random())}
            while not (reply := await self._send(dice, "PATCH", f"{BOARD}/settings", json=body)):
                pass
            assert reply.is_success, reply.text
            self._graces = {timedelta(seconds=grace)}
            self._note_moment()
            self.counts["settings"] += 1

    async def _play(self, dice, players):
        verbs = {self._submit: 14, self._edit: 3, self._ban: 1, self._erase: 1}
        while self._going:
            player = dice.choice(players)
            (verb,) = dice.choices(list(verbs), list(verbs.values()))
            if any(world.banned for world in self._worlds[player]) and dice.random() < 0.5:
                verb = self._unban
            self.counts[verb.__name__[1:]] += 1
            await verb(dice, player)

    async def _call(self, dice, player, action, method, path, seen=lambda reply: None, **request):
        """Send a request, and keep the worlds that agree with its reply. False if there is none."""
        self._begun[player] = self.now(), len(self._moments) - 1
        reply = await self._send(dice, method, path, **request)
        moments = set().union(*self._moments[self._begun.pop(player)[1] :])
        if reply is not None and reply.status_code == 503:
            return False
        worlds = self._worlds[player]
        tried = [world.after(action, *moment) for world in worlds for moment in moments]
        if reply is None:
            possible = worlds + [world for world, _ in tried]
        else:
            got = seen(reply) if reply.is_success else reply.json()["code"]
            possible = [world for world, answer in tried if answer == got]
            assert possible, f"{method} {path} {request} gave {got}, not {[a for _, a in tried]}"
        self._worlds[player] = list({world.identity(): world for world in possible}.values())
        return reply is not None

    def _profile(self, dice):
        profile = {"name": f"n{dice.randrange(1000)}", "segments": {"league": dice.choice(LEAGUES)}}
        return {field: value for field, value in profile.items() if dice.random() < 0.5}

    async def _submit(self, dice, player):
        number = next(self._keys)
        item = {"player": player, "score": dice.randint(1, 9), "metadata": {"run": number}}
        item |= self._profile(dice)
        modelled = item | {"score": (Decimal(item["score"]),)}
        if dice.random() < 0.3:
            modelled["at"] = self.now() - timedelta(seconds=dice.randrange(300))
            item["at"] = modelled["at"].isoformat()
        keyed = dice.random() < 0.5

        def action(world):
            if not (keyed and world.receipt and world.receipt[0] == number) or (
                world.clock() - world.receipt[1] >= timedelta(days=1)
            ):
                (reached,) = world.submit([modelled], backfill=False)
                world.receipt = number, world.clock(), tuple(reached)
            rows = {period.id: world.ranking(period)[0] for period in world.receipt[2]}
            scores = [(p, row.score, (row.segments or {}).get("league")) for p, row in rows.items()]
            return rows["all-time"].name, rows["all-time"].metadata, scores

        def seen(reply):
            result, scores = reply.json(), {}
            for placing in result["rankings"]:
                league = placing["segment"] and placing["segment"].partition(":")[2]
                scores[placing["period"]] = placing["period"], placing["score"], league
            return result["entry"].get("name"), result["entry"].get("metadata"), [*scores.values()]

        request = {"json": item, "headers": {"Idempotency-Key": str(number)} if keyed else {}}
        while not await self._call(
            dice, player, action, "POST", f"{BOARD}/scores", seen, **request
        ):
            if not keyed:
                break

    async def _edit(self, dice, player):
        body = self._profile(dice) | {"score": dice.randint(1, 30)}
        arguments = body.get("name"), body.get("segments", {}), (Decimal(body["score"]),), None

        def action(world):
            world.edit(player, *arguments)

        await self._call(dice, player, action, "PATCH", f"{BOARD}/players/{player}", json=body)

    async def _ban(self, dice, player):
        path = f"{BOARD}/bans/{player}"
        await self._call(dice, player, lambda world: world.banned.add(player), "PUT", path)

    async def _unban(self, dice, player):
        def action(world):
            if not world.banned:
                raise Refused("player_not_found")
            world.banned.clear()

        await self._call(dice, player, action, "DELETE", f"{BOARD}/bans/{player}")

    async def _erase(self, dice, player):
        def action(world):
            world.erase(player)

        await self._call(dice, player, action, "DELETE", f"/players/{player}")

    # The audit

    def _audit(self):
        """Let the leftover jobs run, and hold the whole board against the model."""
        self._tick()
        assert self._patiently(self._boards.check).problems == []
        banned = set(self._board.bans())
        self._narrow(lambda player, world: bool(world.banned) == (player in banned))
        self._compare()
        for player in banned:  # whose entries must be right too
            self._board.unban(player)
            for world in self._worlds[player]:
                world.banned = set()
        self._compare()
        self.counts["audits"] += 1

    def _patiently(self, call):
        for _ in range(30):
            with suppress(rankboard.StoreUnavailable):  # a node may only just have come back
                return call()
        return call()

    def _narrow(self, agrees):
        for player, worlds in self._worlds.items():
            self._worlds[player] = [world for world in worlds if agrees(player, world)]
            assert self._worlds[player], f"{player} is in none of {[w.identity() for w in worlds]}"

    def _compare(self):
        board, whole = self._board, Reference(SETTINGS, self.now)
        periods = [whole.period(k, ago=n) for k in ("weekly", "daily") for n in range(7)]
        periods.append(whole.period("all-time"))
        stored = {p: {e.player: _shown(e) for e in board.top(100, period=p.id)} for p in periods}
        self._narrow(
            lambda player, world: all(
                stored[period].get(player) == next(map(_shown, world.ranking(period)), None)
                for period in periods
            )
        )
        for world, *_ in self._worlds.values():
            whole.banned |= world.banned
            whole.data.members |= world.data.members
            for period, held in world.data.entries.items():
                whole.data.entries.setdefault(period, {}).update(held)
        assert board.view().members == whole.member_count()
        for period in periods:
            for league in (None, *LEAGUES):
                page = board.top(100, period=period.id, segment=league and f"league:{league}")
                rows = whole.ranking(period, league and ("league", league))
                assert {e.player: e.rank for e in page} == {row.player: row.rank for row in rows}
                self.counts["entries compared"] += len(rows)
