"""How long a realistic board in format 2 takes to come up to date as its store is opened.

For one store at any size: python -m benchmarks.upgrade sqlite|valkey PLAYERS
"""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import rankboard
from benchmarks.harness import expect, heading, row
from benchmarks.memory import bytes_in_file, bytes_used
from benchmarks.population import Realistic
from tests.support import valkey

# The last release that wrote format 2.
COMMIT = "da19d1b"
COLUMNS = "Store", "Players", "Seconds", "Our CPU seconds", "Bytes a player, before", "After"


def fill_in_format_2(people, url, folder):
    archive = subprocess.check_output(["git", "-C", Path(__file__).parents[1], "archive", COMMIT])
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder, filter="data")
    with mock.patch.dict(os.environ, PYTHONPATH=str(Path(folder, "src"))):
        people.fill(url)


def measure(kind, size, under=None):
    people = Realistic(size)
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(dir=under))
        server = stack.enter_context(valkey.Server("appendonly no")) if kind == "valkey" else None
        url = server.url if server else str(Path(folder, "boards.db"))

        def bytes_each():
            return f"{(bytes_used(server) if server else bytes_in_file(url)) / size:,.0f}"

        fill_in_format_2(people, url, folder)
        before, started, cpu = bytes_each(), time.monotonic(), time.process_time()
        with rankboard.connect(url) as boards:
            seconds, cpu = time.monotonic() - started, time.process_time() - cpu
            read, check = people.reads(board := boards.get(people.name))["around"]
            for player in people.anyone(100):
                check(player, read(player))
                expect(board.entry(player).name, f"Player {player}", "a name")
        row(kind, f"{size:,}", f"{seconds:.1f}", f"{cpu:.1f}", before, bytes_each())


def run(bench):
    heading(*COLUMNS)
    for kind in ("sqlite", "valkey"):
        measure(kind, bench.choose(1_000_000, 20_000), bench.folder)


if __name__ == "__main__":
    heading(*COLUMNS)
    measure(sys.argv[1], int(sys.argv[2]))
