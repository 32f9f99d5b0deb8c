"""A default board's memory on Valkey, as a multiple of a bare sorted set's.

Both hold the same players and scores, one after the other, on a server that this starts on
loopback. The board is filled by ordinary submissions, and checked against the set's own order.
"""

import argparse
import random
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import rankboard
from tests.support.valkey import Server

TARGET = 2.3
LIST = 500


def batches(players):
    dice = random.Random(0)
    for start in range(0, players, LIST):
        yield {f"{n:08}": dice.randrange(10**6) for n in range(start, min(start + LIST, players))}


def bytes_used(server):
    # A hash table that has just grown holds both of its arrays until the server has had a moment.
    time.sleep(3)
    memory = server.client.info("memory")
    return memory["used_memory"] - memory["mem_clients_normal"]


def measure(server, players):
    empty = bytes_used(server)
    for batch in batches(players):
        server.client.zadd("bare", batch)
    bare = bytes_used(server)
    with rankboard.connect(server.url) as boards:
        board = boards.create("board")
        for batch in batches(players):
            board.submit_many(rankboard.Submission(*pair) for pair in batch.items())
        for position in random.Random(1).sample(range(players), min(players, 100)):
            ((_, score),) = server.client.zrevrange("bare", position, position, withscores=True)
            page = board.page(position + 1, size=1)
            assert (page.total, page[0].score) == (players, score)
    return (bare - empty) / players, (bytes_used(server) - bare) / players


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--players", type=int, default=1_000_000)
    parser.add_argument("--server", choices=["valkey", "redis"], default="valkey")
    options = parser.parse_args()
    with Server(kind=options.server) as server:
        about = server.client.info("server")
        bare, board = measure(server, options.players)
    version = about.get("valkey_version", about["redis_version"])
    print(f"{options.players:,} players with 8-byte ids on {options.server} {version}")
    print(f"bare sorted set  {bare:6.1f} bytes a player")
    print(f"default board    {board:6.1f} bytes a player")
    verdict = "met" if board <= TARGET * bare else "MISSED"
    print(f"ratio            {board / bare:6.2f}  (target {TARGET}: {verdict})")


if __name__ == "__main__":
    main()
