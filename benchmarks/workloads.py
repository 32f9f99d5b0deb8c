"""The blocking calls that `regressions` times, as a program that any release can run.

It takes a store's URL. For each workload that is named on a line of its input, it prints the mean
microseconds of a call. So it uses only the public API, and imports nothing from the benchmarks.
"""

import io
import random
import sys
import time
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import count

import rankboard
from rankboard import Submission, files

PLAYERS = [f"p{n:07}" for n in range(10_000)]
LEAGUES = {"tiers": ["low", "high"], "size": 30, "promote": 5, "relegate": 5}
BOARDS = {
    "bare": {},
    "history": {"history": True},
    "league": {"periods": ["weekly"], "leagues": LEAGUES},
    "teams": {"segments": ["clan"], "teams": {"by": "clan"}},
    "rolling": {"periods": ["rolling:7d"]},
    "prizes": {"prizes": [{"name": "half", "top_percent": 50}]},
}
WORKLOADS = {}

_dice, _numbers = random.Random(0), count()


class Bench:
    def __init__(self, url):
        self.now = datetime(2025, 3, 5, 12, tzinfo=UTC)
        self.boards = rankboard.connect(url, clock=lambda: self.now)
        self.board = cache(self._filled)

    def _filled(self, name):
        board = self.boards.create(name, keep="latest", **BOARDS[name])
        for start in range(0, len(PLAYERS), 250):
            board.submit_many(
                Submission(it, score(), name=f"Name {it}", segments=clan(name, it))
                for it in PLAYERS[start : start + 250]
            )
        return board


def score():
    return _dice.randrange(10**9)


def anyone():
    return _dice.choice(PLAYERS)


def clan(board, player):
    return {"clan": player[-3:]} if board == "teams" else None


def workload(name, calls, prepare):
    """`prepare` runs off the clock before each call, and gives that call, which must be truthy."""
    WORKLOADS[name] = calls, prepare


def on(name, call):
    return lambda bench: lambda board=bench.board(name): call(board)  # noqa: B008


def submit(board):
    return board.submit(anyone(), score()).outcome == "changed"


def submit_under_a_key(board):
    return board.submit(anyone(), score(), idempotency_key=f"k{next(_numbers)}").entry


def ban_and_lift(board):
    return board.ban(player := anyone()) and board.unban(player)


def void(bench):
    attempt = (board := bench.board("history")).submit(anyone(), score()).attempt
    return lambda: board.void(attempt).state == "void"


def erase(bench):
    bench.board("history").submit_many([Submission("leaver", 1)] * 500)
    return lambda: bench.boards.erase("leaver")


def fix_cutoffs(bench):
    (board := bench.board("prizes")).update(closes_at=None)
    bench.now += timedelta(seconds=1)
    board.close()
    return lambda: board.winners(1).count == len(PLAYERS) // 2


def import_rows(bench):
    rows = "player,score\n" + "".join(f"{player},{score()}\n" for player in PLAYERS)
    name = f"imported{next(_numbers)}"
    return lambda: files.import_file(bench.boards, name, io.BytesIO(rows.encode()))


def back_up(bench):
    bench.board("teams")
    return lambda: files.backup(bench.boards, io.BytesIO(), only=["teams"]).entries


def check(bench):
    bench.board("teams")
    return lambda: bench.boards.check("teams").ok


def announce(bench):
    board = bench.boards.create(f"daily{next(_numbers)}", periods=["daily"], announce=True)
    board.submit("ana", 1)
    bench.now += timedelta(seconds=1)
    board.close()
    return lambda: len(board.feed()) == 1


workload("rank", 1000, on("bare", lambda board: board.entry(anyone())))
workload("around", 1000, on("bare", lambda board: board.around(anyone(), 5)))
workload("page of 50", 300, on("bare", lambda board: board.page(_dice.randint(1, 200), 50)))
workload("view", 500, on("bare", lambda board: board.view(player=anyone()).total))
workload("search", 300, on("bare", lambda board: board.search(f"name {anyone()}"[:-1]).entries))
workload("league read", 300, on("league", lambda board: board.league(anyone()).cohort))
workload("team's rank", 300, on("teams", lambda board: board.team(anyone()[-3:])))
for kind in ("bare", "history", "league", "teams", "rolling"):
    workload(f"submit, {kind}", 300, on(kind, submit))
workload("submit under a key", 300, on("bare", submit_under_a_key))
workload("ban and lift", 100, on("bare", ban_and_lift))
workload("void", 100, void)
workload("erase 500 attempts", 3, erase)
workload("fix cut-offs", 20, fix_cutoffs)
workload("announce a period", 20, announce)
workload("create a board", 50, lambda bench: lambda: bench.boards.create(f"new{next(_numbers)}"))
workload("list 100 boards", 50, lambda bench: lambda: len(bench.boards.list(100)) == 100)
workload("upkeep, with nothing due", 300, lambda bench: lambda: bench.boards.tidy() or True)
workload("import 10,000 rows", 1, import_rows)
workload("back up 10,000 players", 1, back_up)
workload("check 10,000 players", 1, check)


def main():
    bench = Bench(sys.argv[1])
    for line in sys.stdin:
        (calls, prepare), took = WORKLOADS[line.strip()], 0
        for _ in range(calls):
            call, started = prepare(bench), time.perf_counter()
            is_right = call()
            took += time.perf_counter() - started
            assert is_right, line
        print(1e6 * took / calls, flush=True)


if __name__ == "__main__":
    main()
