"""A board of any size whose right answers are a formula, so that each can be checked."""

import math
import random
import subprocess
import sys
import tempfile
from itertools import count

from benchmarks.harness import expect

PAGE = 50
REACH = 5
# Between neighbours' scores. It is wide, so that a random score is never the one already held.
SPACING = 1_000_000


class Population:
    """Players have 8-byte ids, which a stride scatters over the ranking."""

    name = "spread"
    # How many in a row have the same score, and the same rank where ranks are shared.
    tie = 1
    ties = "ordinal"
    header, options = "player,score", ()

    def __init__(self, size):
        self.size = size
        self.name = f"{self.name}-{size}"
        self.stride = next(n for n in count(round(size * 0.618)) if math.gcd(n, size) == 1)
        self.pages = -(-size // PAGE)
        self._dice = random.Random(size)

    def player(self, position):
        return f"{position * self.stride % self.size:08}"

    def position(self, player):
        return int(player) * pow(self.stride, -1, self.size) % self.size

    def score(self, position):
        return SPACING * (self.size // self.tie - position // self.tie)

    def rank(self, position):
        group = position // self.tie
        return 1 + {"ordinal": position, "competition": group * self.tie, "dense": group}[self.ties]

    def line(self, position):
        return f"{self.player(position)},{self.score(position)}"

    def anyone(self, how_many):
        return [self.player(self._dice.randrange(self.size)) for _ in range(how_many)]

    def rows(self, start, stop):
        """Each player, rank and score from one position up to another."""
        positions = range(max(0, start), min(stop, self.size))
        return [(self.player(at), self.rank(at), self.score(at)) for at in positions]

    def near(self, player, reach):
        position = self.position(player)
        return self.rows(position - reach, position + reach + 1)

    def fill(self, store, python=sys.executable):
        """Import it as a board, unless it is there from an earlier run."""
        command, where = [python, "-m", "rankboard"], ["--store", store]
        if (
            subprocess.run([*command, "top", self.name, *where], capture_output=True).returncode
            == 0
        ):
            return
        with tempfile.NamedTemporaryFile("w", suffix=".csv") as file:
            print(self.header, file=file)
            file.writelines(f"{self.line(at)}\n" for at in range(self.size))
            file.flush()
            command += ["import", self.name, file.name, "--keep", "latest", "--ties", self.ties]
            subprocess.run([*command, *self.options, *where], check=True, capture_output=True)

    def fill_set(self, client):
        """Add it to Valkey as a bare sorted set."""
        for start in range(0, self.size, 10_000):
            rows = self.rows(start, start + 10_000)
            client.zadd(self.name, {player: score for player, _, score in rows})

    def reads(self, board):
        """For each of the library's reads: the call for a player, and the check on its answer."""

        def is_entry(player, entry):
            expect(shown([entry]), self.near(player, 0), "rank")

        def is_around(player, standing):
            expect(shown(standing.around), self.near(player, REACH), "around")

        def is_last(_, page):
            expect(shown(page), self.rows((self.pages - 1) * PAGE, self.size), "last page")

        return {
            "rank": (board.entry, is_entry),
            "around": (lambda player: board.around(player, REACH), is_around),
            "last page": (lambda _: board.page(self.pages, PAGE), is_last),
        }


class AllTied(Population):
    name = "tied"

    def score(self, position):
        return 1000


class SharedRanks(Population):
    name, tie, ties = "shared", 4, "competition"


class Realistic(Population):
    """With names, metadata, a country, three periods and dense ties."""

    name, tie, ties = "realistic", 4, "dense"
    header = "player,score,name,country,level,car"
    options = (
        *("--name", "name", "--segment", "country", "--metadata", "level", "--metadata", "car"),
        *("--periods", "all-time,weekly,daily"),
    )

    def line(self, position):
        """load.lua gives a player the same name and country."""
        player = self.player(position)
        return (
            f"{super().line(position)},Player {player},C{int(player) % 50},{position % 99},roadster"
        )


def shown(entries):
    return [(entry.player, entry.rank, entry.score) for entry in entries]


def into_page_cache(path):
    """As a server's file would be. The disk is not what is measured."""
    # By another process, since closing a file drops this one's SQLite locks on it.
    subprocess.run(["cat", path], stdout=subprocess.DEVNULL, check=True)
