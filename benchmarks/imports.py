"""How fast `rankboard import` fills a SQLite board, beside a script that pipelines one ZADD a row.

Both run as whole processes on the same CSV, one after the other. The script's server keeps nothing
on disk. Each result is then checked against the file.
"""

import random
import subprocess
import sys
import tempfile
import time

import rankboard
from benchmarks.harness import RANKBOARD, expect, heading, row
from tests.support.valkey import Server

# A child's peak starts at its parent's size, so the parent must be small.
_WEIGH = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def write_file(path, rows):
    """Distinct players in no order, with many ties. Gives the best score, and some of the rows."""
    dice, best, sample = random.Random(rows), 0, {}
    with open(path, "w") as file:
        file.write("player,score\n")
        for n in range(rows):
            player, score = f"player{n * 2_654_435_761 % 2**32}", dice.randrange(1_000_000)
            file.write(f"{player},{score}\n")
            best = max(best, score)
            if n % (rows // 100 + 1) == 0:
                sample[player] = score
    return best, sample


def timed(*command):
    """A process's seconds, and its peak resident megabytes."""
    started = time.perf_counter()
    kibibytes = int(subprocess.check_output([sys.executable, "-c", _WEIGH, *command]))
    return time.perf_counter() - started, kibibytes * 1024 / 1e6


def ours(path, rows, best, sample):
    seconds, peak = timed(*RANKBOARD, "import", "board", path, "--store", f"{path}.db")
    with rankboard.connect(f"{path}.db") as boards:
        board = boards.get("board")
        expect((board.top(1).total, board.top(1)[0].score), (rows, best), "the top")
        expect({player: board.entry(player).score for player in sample}, sample, "some scores")
    return seconds, peak


def theirs(path, rows, _, sample):
    with Server() as valkey:
        script = sys.executable, "-m", "benchmarks.baseline_import"
        seconds, _ = timed(*script, path, str(valkey.port))
        expect(valkey.client.zcard("board"), rows, "the set's size")
        expect(valkey.client.zmscore("board", list(sample)), list(sample.values()), "some scores")
    return seconds


def run(bench):
    few, many = bench.choose((2_000_000, 20_000_000), (20_000, 200_000))
    heading("Rows", "Time", "Peak MB (aim)", "Compared", "Ratio (aim)")
    took = {}
    for rows in (few, many):
        with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
            path = f"{folder}/scores.csv"
            file = path, rows, *write_file(path, rows)
            took[rows], peak = ours(*file)
            if rows == few:
                what = "speed against the script"
                ratio = bench.judge(what, theirs(*file) / took[few], least=1.5)
            else:
                what = f"cost a row against {few:,}"
                ratio = bench.judge(what, took[many] / many / (took[few] / few), most=1.5)
        peak = bench.judge("an import's memory", peak, most=300, form=".0f")
        row(f"{rows:,}", f"{took[rows]:.1f} s", peak, what, ratio)
