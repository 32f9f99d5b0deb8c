"""How fast `rankboard import` fills a SQLite board, beside a script that pipelines one ZADD a row.

Both run as whole processes on the same CSV, one after the other. The script's server keeps nothing
on disk. Each result is then checked against the file. Rich rows, with a name, a date and a segment,
are compared with bare ones by CPU time.
"""

import random
import resource
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta

import rankboard
from benchmarks.harness import RANKBOARD, expect, heading, row
from benchmarks.valkey_server import Server

# A child's peak starts at its parent's size, so the parent must be small.
_WEIGH = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
_RICH = (
    *("--name", "name", "--at", "at", "--segment", "country"),
    *("--periods", "all-time,weekly,daily", "--timezone", "Europe/Oslo"),
)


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


def ours(path, rows, best, sample, *options):
    seconds, peak = timed(*RANKBOARD, "import", "board", path, "--store", f"{path}.db", *options)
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


def enrich(path):
    """The same rows, each with a name, one of 50 countries, and any time in the last year."""
    dice, now = random.Random(0), datetime.now(UTC).replace(microsecond=0)
    with open(path) as bare, open(f"{path}.rich", "w") as rich:
        rich.write(f"{next(bare).strip()},name,at,country\n")
        for n, line in enumerate(bare):
            at = now - timedelta(seconds=dice.randrange(365 * 86_400))
            rich.write(f"{line.strip()},Name {n},{at.isoformat()},C{dice.randrange(50)}\n")
    return f"{path}.rich"


def cpu_seconds(measure, *arguments):
    """What a measure gives, and the CPU time of the processes that it ran."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    return measure(*arguments), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def rich_against_bare(bench, rows):
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        path = f"{folder}/scores.csv"
        facts = rows, *write_file(path, rows)
        _, bare = cpu_seconds(ours, path, *facts)
        (seconds, peak), rich = cpu_seconds(ours, enrich(path), *facts, *_RICH)
    what = "CPU time of rich rows against bare ones"
    peak = bench.judge("a rich import's memory", peak, most=300, form=".0f")
    row(f"{rows:,} rich", f"{seconds:.1f} s", peak, what, bench.judge(what, rich / bare, most=10))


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
    rich_against_bare(bench, bench.choose(few, many))
