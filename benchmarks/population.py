"""A board of any size whose right answers are a formula, so that each can be checked."""

import math
import random
import subprocess
import tempfile
from itertools import count

import rankboard
from benchmarks.harness import RANKBOARD, expect

PAGE = 50
REACH = 5
# Between neighbours' scores. It is wide, so that a random score is never the one already held.
SPACING = 1_000_000


class Population:
    """Players have 8-byte ids, which a stride scatters over the ranking."""

    def __init__(self, size, *, tied=False):
        self.size = size
        self.tied = tied
        self.name = f"{'tied' if tied else 'spread'}-{size}"
        self.stride = next(n for n in count(round(size * 0.618)) if math.gcd(n, size) == 1)
        self.pages = -(-size // PAGE)
        self._dice = random.Random(size)

    def player(self, position):
        return f"{position * self.stride % self.size:08}"

    def position(self, player):
        return int(player) * pow(self.stride, -1, self.size) % self.size

    def score(self, position):
        return 1000 if self.tied else SPACING * (self.size - position)

    def anyone(self, how_many):
        return [self.player(self._dice.randrange(self.size)) for _ in range(how_many)]

    def rows(self, start, stop):
        """Each player, rank and score from one position up to another."""
        positions = range(max(0, start), min(stop, self.size))
        return [(self.player(at), at + 1, self.score(at)) for at in positions]

    def near(self, player, reach):
        position = self.position(player)
        return self.rows(position - reach, position + reach + 1)

    def fill(self, store):
        """Import it as a board, unless it is there from an earlier run."""
        with rankboard.connect(store) as boards:
            if any(board.name == self.name for board in boards.list()):
                return
        with tempfile.NamedTemporaryFile("w", suffix=".csv") as file:
            file.write("player,score\n")
            file.writelines(f"{self.player(at)},{self.score(at)}\n" for at in range(self.size))
            file.flush()
            command = [*RANKBOARD, "import", self.name, file.name, "--keep", "latest"]
            subprocess.run([*command, "--store", store], check=True, capture_output=True)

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


def shown(entries):
    return [(entry.player, entry.rank, entry.score) for entry in entries]


def into_page_cache(path):
    """As a server's file would be. The disk is not what is measured."""
    # By another process, since closing a file drops this one's SQLite locks on it.
    subprocess.run(["cat", path], stdout=subprocess.DEVNULL, check=True)
