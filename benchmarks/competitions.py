"""Leagues and teams against a plain segment and against board size, and rolling windows."""

import asyncio
import io
import os
import random
import tempfile
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial

import rankboard
from benchmarks.harness import alongside, expect, heading, in_turns, microseconds, row
from benchmarks.memory import bytes_in_file, bytes_used
from benchmarks.valkey_server import Server
from rankboard import Submission, files

NOW = datetime(2026, 3, 4, 12, tzinfo=UTC)
WEEK = timedelta(weeks=1)
WEEKLY = {"keep": "latest", "periods": ["weekly"]}
LEAGUES = {"tiers": ["bronze", "silver", "gold"], "size": 30, "promote": 7, "relegate": 5}
SMALL_TEAM = 5
LIST = 500


def score():
    return random.randrange(10**9)


def name_of(number):
    return f"p{number:07}"


class Clans:
    """A twentieth of the players are in one clan, and the rest in clans of five."""

    def __init__(self, size):
        self.size = size
        self.big, self.small = range(size // 20), range(size // 20, size)

    def clan(self, number):
        return "big" if number in self.big else f"c{number // SMALL_TEAM}"

    def load(self, boards, name, **settings):
        rows = "".join(f"{name_of(n)},{score()},{self.clan(n)}\n" for n in range(self.size))
        source = io.BytesIO(f"player,score,clan\n{rows}".encode())
        options = files.ImportOptions(segment=["clan"])
        files.import_file(boards, name, source, options, settings=WEEKLY | settings)
        return boards.get(name)


def play(board, players, most=LIST):
    for start in range(0, players, most):
        numbers = range(start, min(start + most, players))
        board.submit_many(Submission(name_of(n), score()) for n in numbers)
    return board


class Timer:
    def __init__(self, bench):
        self._calls, self._rounds = bench.choose((1_000, 9), (30, 3))

    def means(self, *contestants):
        """Each is a call, the check on its answer, and the players' numbers to draw from."""
        os.sync()  # or the disk would still be writing what was loaded
        turns = [partial(self._time, *each) for each in contestants]
        return [mean for mean, _, _ in in_turns(self._rounds, turns)]

    def _time(self, call, check, numbers):
        return microseconds(call, random.sample(numbers, self._calls), check)


def submits(board, numbers):
    def is_ranked(number, result):
        expect(result.entry.player, name_of(number), "a submit")

    return lambda number: board.submit(name_of(number), score()), is_ranked, numbers


def league_reads(board, numbers, *, ago=0):
    def has_player(number, league):
        expect(name_of(number) in [entry.player for entry in league], True, "a league")

    return lambda number: board.league(name_of(number), ago), has_player, numbers


def team_reads(board, clans):
    def adds_up(number, standing):
        members = board.top(segment=f"clan:{clans.clan(number)}")
        expect(standing.team.score, sum(entry.score for entry in members), "a team")

    return lambda number: board.team(clans.clan(number)), adds_up, clans.small


def compare(bench, store, url):
    def report(what, base, own, most):
        base, own = Timer(bench).means(base, own)
        ratio = bench.judge(f"{what} on {store}", own / base, most=most)
        row(store, what, f"{own:,.0f} µs", f"{base:,.0f} µs", ratio)

    few, many = map(Clans, bench.choose((20_000, 1_000_000), (1_000, 6_000)))
    with (
        rankboard.connect(url, clock=lambda: NOW) as boards,
        rankboard.connect(url, clock=lambda: NOW + WEEK) as next_week,
    ):
        some, everyone = range(few.size), range(many.size)
        small = play(boards.create("small-league", **WEEKLY, leagues=LEAGUES), few.size)
        league = play(boards.create("league", **WEEKLY, leagues=LEAGUES), many.size)
        plain = many.load(boards, "plain")
        small_teams = few.load(boards, "small-teams", teams={"by": "clan"})
        teams = many.load(boards, "teams", teams={"by": "clan"})
        best = many.load(boards, "best", teams={"by": "clan", "top": SMALL_TEAM})

        sized = f", over {few.size:,} players"
        report(
            f"a league read{sized}", league_reads(small, some), league_reads(league, everyone), 2
        )
        report(f"a team's rank{sized}", team_reads(small_teams, few), team_reads(teams, many), 2)
        report("a submit in a league", submits(plain, many.small), submits(league, everyone), 1.5)
        for board, suffix in (teams, ""), (best, f", `top` {SMALL_TEAM}"):
            for members, numbers in (SMALL_TEAM, many.small), (len(many.big), many.big):
                what = f"a submit in a team of {members:,}{suffix}"
                report(what, submits(plain, numbers), submits(board, numbers), 1.5)

        reset, early = next_week.get("league"), "just after a reset, over before it"
        reads = league_reads(league, everyone), league_reads(reset, everyone, ago=1)
        report(f"a league read {early}", *reads, 1.25)
        halves = everyone[::2], everyone[1::2]
        report(f"a submit {early}", submits(league, halves[0]), submits(reset, halves[1]), 1.25)
    return asyncio.run(settle(url))


async def settle(url):
    """The one part of a reset that grows with the league: what `retain` 0 leaves to upkeep."""
    async with rankboard.connect_async(url, clock=lambda: NOW + WEEK) as boards:

        async def tidy():
            while await boards.tidy():
                pass

        board = await boards.get("league")
        await board.update(retain=0)
        return await alongside(tidy(), lambda: board.submit(name_of(0), score()))


def windows(bench, store, new_store):
    players, kinds = (
        bench.choose(20_000, 500),
        ["daily", "rolling:7d", "rolling:24h", "rolling:30d"],
    )
    with ExitStack() as stack:
        turns, sizes = [], []
        for kind in kinds:
            url, used = stack.enter_context(new_store())
            boards = stack.enter_context(rankboard.connect(url, clock=lambda: NOW))
            board, empty = boards.create("b", keep="latest", periods=[kind]), used()
            turns.append(submits(play(board, players, most=50), range(players)))
            sizes.append((used() - empty) / players)
        means = Timer(bench).means(*turns)
    for kind, mean, size in zip(kinds, means, sizes, strict=True):
        row(store, f"`{kind}`", f"{mean:,.0f} µs", f"{mean / means[0]:.1f}", f"{size:,.0f}")


def run(bench):
    @contextmanager
    def sqlite():
        with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
            yield (path := f"{folder}/boards.db"), partial(bytes_in_file, path)

    @contextmanager
    def valkey():
        with Server() as server:
            yield server.url, partial(bytes_used, server)

    stores, settling = {"SQLite": sqlite, "Valkey": valkey}, {}
    heading("Store", "Call", "Mean", "Its base", "Ratio (aim)")
    for store, new_store in stores.items():
        with new_store() as (url, _):
            settling[store] = compare(bench, store, url)
    heading("Store", "Settling a league takes", "Another player's longest wait")
    for store, figures in settling.items():
        row(store, *figures)
    heading("Store", "Kind", "A submit", "Times `daily`", "Bytes a player")
    for store, new_store in stores.items():
        windows(bench, store, new_store)
