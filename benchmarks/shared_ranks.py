"""A library rank with competition ties on SQLite, against the first release, cached and not."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from benchmarks import releases
from benchmarks.harness import heading, in_turns, row
from benchmarks.population import SharedRanks, into_page_cache

AIM = 1.5
_STRIPE = 4 << 20


def half_on_disk(path):
    """Drop every other stripe of the file from the system's cache."""
    with path.open("rb") as file:
        os.fsync(file)
        for start in range(0, path.stat().st_size, 2 * _STRIPE):
            os.posix_fadvise(file.fileno(), start, _STRIPE, os.POSIX_FADV_DONTNEED)


@contextmanager
def timer(python, file, people):
    """A function that times so many calls, in a process of that release."""
    command = [python, Path(__file__).with_name("time_ranks.py"), file, people.name]
    pipe = subprocess.PIPE

    def measure(calls, prepare):
        prepare(file)
        players = people.anyone(calls)
        ranks = [people.rank(people.position(player)) for player in players]
        print(json.dumps([players, ranks]), file=process.stdin, flush=True)
        return (float(process.stdout.readline()),)

    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:
        yield measure


def run(bench):
    small, large = (SharedRanks(it) for it in bench.choose((20_000, 20_000_000), (2_000, 200_000)))
    calls, first = bench.choose(10_000, 1_000), releases.python(releases.FIRST)
    old, new = (bench.folder / f"{large.name}-{age}.db" for age in ("first", "upgraded"))
    large.fill(old, first), small.fill(little := bench.folder / f"{small.name}.db")
    if not new.exists():
        shutil.copy(old, new)
    with ExitStack() as stack:
        sides = (first, old, large), (sys.executable, new, large), (sys.executable, little, small)
        *timers, of_small = (stack.enter_context(timer(*side)) for side in sides)
        for each in (*timers, of_small):
            each(5 * calls, into_page_cache)  # to warm it up
        heading(
            "The file", "First release", "Now", "Times as fast (aim)", f"To {small.size:,} players"
        )
        for state, prepare, count in (
            ("cached", into_page_cache, calls),
            ("half on disk", half_on_disk, calls // 10),
        ):
            turns = [partial(each, count, prepare) for each in timers]
            turns.append(partial(of_small, calls, into_page_cache))
            (theirs,), (ours,), (least,) = in_turns(bench.choose(7, 3), turns)
            ratio = bench.judge(f"a shared rank, {state}", theirs / ours, least=AIM)
            row(state, f"{theirs:.0f} µs", f"{ours:.0f} µs", ratio, f"{ours / least:.2f}")
