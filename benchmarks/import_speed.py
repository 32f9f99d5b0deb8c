"""How fast `rankboard import` fills a SQLite board, beside a script that pipelines one ZADD a row.

Both run as whole processes on the same CSV, one after the other. The script's server is on
loopback and keeps nothing on disk. Each result is then checked against the file. Needs Unix.
"""

import argparse
import csv
import os
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import redis

TARGET_RATIO = 1.5
TARGET_MB = 300
PIPELINE = 10_000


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


def zadd_script(path, port):
    pipeline = redis.Redis("127.0.0.1", port).pipeline(transaction=False)
    with open(path, newline="") as file:
        rows = csv.reader(file)
        next(rows)
        for n, (player, score) in enumerate(rows, 1):
            pipeline.zadd("board", {player: score})
            if n % PIPELINE == 0:
                pipeline.execute()
    pipeline.execute()


@contextmanager
def server(folder):
    tools = Path(__file__).parents[1] / ".tools/valkey/bin"
    program = shutil.which("valkey-server", path=tools) or shutil.which("valkey-server")
    program = program or shutil.which("redis-server") or sys.exit("run scripts/install-valkey")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [program, "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        try:
            client = redis.Redis("127.0.0.1", port)
            client.ping()  # which the client retries until the server is up
            yield client, port, Path(program).name
        finally:
            process.kill()


def timed(*command):
    """A process's seconds, and its peak resident megabytes."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{command} failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - started, peak / 1e6


def measure(rows, baseline):
    """Prints one size's results. Gives the import's seconds a row, and whether it met its aims."""
    import rankboard  # not above, where the script would have to load it too

    with tempfile.TemporaryDirectory() as folder:
        path, store = f"{folder}/scores.csv", f"{folder}/boards.db"
        best, sample = write_file(path, rows)
        main = "from rankboard.cli import main; main()"
        seconds, peak = timed(sys.executable, "-c", main, "import", "board", path, "--store", store)
        with rankboard.connect(store) as boards:
            board = boards.get("board")
            assert (board.top(1).total, board.top(1)[0].score) == (rows, best)
            assert {player: board.entry(player).score for player in sample} == sample
        print(f"{rows:,} rows")
        print(
            f"  import  {seconds:7.2f} s  {seconds / rows * 1e6:5.2f} µs a row  peak {peak:.0f} MB"
        )
        met = peak < TARGET_MB
        if baseline:
            with server(folder) as (client, port, name):
                theirs, _ = timed(sys.executable, __file__, "--script", path, str(port))
                assert client.zcard("board") == rows
                assert client.zmscore("board", list(sample)) == list(sample.values())
            print(f"  script  {theirs:7.2f} s  {theirs / rows * 1e6:5.2f} µs a row  on {name}")
            print(f"  import is {theirs / seconds:.2f} times as fast; the aim is {TARGET_RATIO}")
            met &= theirs / seconds >= TARGET_RATIO
    return seconds / rows, met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--rows",
        type=int,
        nargs="+",
        default=[2_000_000],
        help="the first size races the script; each other's cost a row is held to the first's",
    )
    parser.add_argument("--script", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.script:
        return zadd_script(options.script[0], int(options.script[1]))
    first, met = measure(options.rows[0], baseline=True)
    for rows in options.rows[1:]:
        cost, small = measure(rows, baseline=False)
        print(f"  a row costs {cost / first:.2f} times as much; the aim is {TARGET_RATIO} at most")
        met &= small and cost / first <= TARGET_RATIO
    return None if met else "missed an aim"


if __name__ == "__main__":
    sys.exit(main())
