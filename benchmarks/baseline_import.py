"""The importer that a team would write instead: one pipelined ZADD for each row of a CSV."""

import csv
import sys

import redis

path, port = sys.argv[1:]
pipeline = redis.Redis("127.0.0.1", int(port)).pipeline(transaction=False)
with open(path, newline="") as file:
    rows = csv.reader(file)
    next(rows)
    for n, (player, score) in enumerate(rows, 1):
        pipeline.zadd("board", {player: score})
        if n % 10_000 == 0:
            pipeline.execute()
pipeline.execute()
