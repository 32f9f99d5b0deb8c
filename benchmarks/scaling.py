"""What each read costs on a large SQLite board, as a multiple of its cost on a small one.

Boards are filled by ordinary submissions, so their indexes have the shape that use gives them.
Small and large take turns in every round, and every answer that is timed is then checked. The
files are in the system's page cache, as a server's would be; the disk is not what is measured.
"""

import argparse
import gc
import random
import statistics
import subprocess
import sys
import tempfile
import time
from bisect import bisect_left, bisect_right
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import rankboard

TARGET = 2
COUNTRIES = 50
PAGE = 50
CALLS = {"rank": 2000, "last page": 500, "segment rank": 2000, "histogram": 200}

# Each gives the n-th player's score.
SHAPES = {
    "random": lambda n, dice: dice.randrange(1_000_000),
    "all tied": lambda n, dice: 1000,
    "ascending": lambda n, dice: n,
}


class Subject:
    """A board, and the same ranking worked out by sorting."""

    def __init__(self, boards, shape, size):
        dice = random.Random(size)
        self.size = size
        self.scores = [SHAPES[shape](n, dice) for n in range(size)]
        self.segmented = shape == "random"
        self.board = boards.create("board", segments=["country"] if self.segmented else [])
        self.fill()
        self.order = sorted(range(size), key=lambda n: -self.scores[n])
        self.sorted_scores = sorted(self.scores)
        self.rank, self.segment_rank, ahead = [0] * size, [0] * size, Counter()
        for position, n in enumerate(self.order):
            ahead[n % COUNTRIES] += 1
            self.rank[n], self.segment_rank[n] = position + 1, ahead[n % COUNTRIES]

    def fill(self):
        for start in range(self.board.view(0).total, self.size, 500):
            self.board.submit_many(
                rankboard.Submission(
                    player(n),
                    self.scores[n],
                    segments={"country": str(n % COUNTRIES)} if self.segmented else None,
                )
                for n in range(start, min(start + 500, self.size))
            )

    def reads(self):
        """For each read: the call for the n-th player, and the check on its answer."""
        board, last = self.board, -(-self.size // PAGE)
        bottom = [player(n) for n in self.order[(last - 1) * PAGE :]]
        reads = {
            "rank": (lambda n: board.entry(player(n)), lambda n, e: e.rank == self.rank[n]),
            "last page": (
                lambda n: board.page(last, PAGE),
                lambda n, page: [entry.player for entry in page] == bottom,
            ),
        }
        if self.segmented:
            reads["segment rank"] = (
                lambda n: board.entry(player(n), segment=f"country:{n % COUNTRIES}"),
                lambda n, entry: entry.rank == self.segment_rank[n],
            )
            reads["histogram"] = (lambda n: board.distribution(20), self.is_histogram)
        return reads

    def is_histogram(self, _, found):
        scores = self.sorted_scores
        counts = [bisect_right(scores, b.high) - bisect_left(scores, b.low) for b in found.buckets]
        right = counts == [bucket.count for bucket in found.buckets]
        return right and len(counts) == 20 and sum(counts) == self.size

    def microseconds(self, read, dice):
        call, is_right = self.reads()[read]
        chosen = [dice.randrange(self.size) for _ in range(CALLS[read])]
        started = time.perf_counter()
        answers = [call(n) for n in chosen]
        elapsed = time.perf_counter() - started
        if not all(map(is_right, chosen, answers)):
            sys.exit(f"a wrong answer: {read} at {self.size:,} players")
        return elapsed / len(chosen) * 1e6


def player(n):
    # An odd multiplier scatters the ids without repeating one.
    return f"{n * 2654435761 % 2**32:08x}"


def into_page_cache(path):
    # By another process, since closing a file drops this one's SQLite locks on it.
    subprocess.run(["cat", path], stdout=subprocess.DEVNULL, check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", type=int, default=20_000)
    parser.add_argument("--large", type=int, default=2_000_000)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep and reuse the boards")
    options = parser.parse_args()
    sizes, dice, missed = (options.small, options.large), random.Random(1), False

    print(f"| scores | read | {sizes[0]:,} | {sizes[1]:,} | ratio |\n|---|---|--:|--:|--:|")
    for shape in SHAPES:
        with ExitStack() as stack:
            folder = options.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
            paths = [folder / f"{shape}-{size}.db" for size in sizes]
            stores = map(rankboard.connect, paths)
            pair = [
                Subject(stack.enter_context(s), shape, n)
                for s, n in zip(stores, sizes, strict=True)
            ]
            gc.freeze()  # or walking the right answers would be timed as part of some reads
            for read in pair[0].reads():
                for path in paths:
                    into_page_cache(path)
                rounds = [[s.microseconds(read, dice) for s in pair] for _ in range(options.rounds)]
                small, large = map(statistics.median, zip(*rounds, strict=True))
                missed |= large / small > TARGET
                print(
                    f"| {shape} | {read} | {small:.0f} µs | {large:.0f} µs | {large / small:.2f} |"
                )
    if missed:
        sys.exit(f"missed: a ratio is above {TARGET}")


if __name__ == "__main__":
    main()
