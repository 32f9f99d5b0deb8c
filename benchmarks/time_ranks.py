"""Times `entry` in whichever release runs it. Its arguments are a file and a board.

For each line of players and their ranks on standard input, it prints the mean in microseconds.
"""

import json
import sys
import time

import rankboard

with rankboard.connect(sys.argv[1]) as boards:
    entry = boards.get(sys.argv[2]).entry
    for line in sys.stdin:
        players, ranks = json.loads(line)
        started = time.perf_counter()
        found = [entry(player).rank for player in players]
        took = time.perf_counter() - started
        if found != ranks:
            sys.exit("a rank was wrong")
        print(1e6 * took / len(players), flush=True)
