"""A default board's memory on Valkey, as a multiple of a bare sorted set's.

Both hold the same players and scores. The board is filled by ordinary submissions.
"""

import time
from contextlib import closing

import apsw

import rankboard
from benchmarks.harness import heading, row
from benchmarks.population import Population
from benchmarks.valkey_server import Server

LIST = 500


def bytes_used(server):
    # A hash table that has just grown holds both of its arrays until the server has had a moment.
    time.sleep(3)
    memory = server.client.info("memory")
    return memory["used_memory"] - memory["mem_clients_normal"]


def bytes_in_file(path):
    """With the pages that are still in the write-ahead log."""
    with closing(apsw.Connection(str(path))) as db:
        return db.pragma("page_count") * db.pragma("page_size")


def run(bench):
    people = Population(bench.choose(1_000_000, 20_000))
    with Server() as valkey, rankboard.connect(valkey.url) as boards:
        empty = bytes_used(valkey)
        people.fill_set(valkey.client)
        bare = bytes_used(valkey) - empty
        board = boards.create("board")
        for start in range(0, people.size, LIST):
            rows = people.rows(start, start + LIST)
            board.submit_many(rankboard.Submission(player, score) for player, _, score in rows)
        read, check = people.reads(board)["around"]
        for player in people.anyone(100):
            check(player, read(player))
        ours = bytes_used(valkey) - empty - bare
    heading("Bare sorted set", "Default board", "Ratio (aim)")
    each = (f"{used / people.size:.0f} bytes a player" for used in (bare, ours))
    row(*each, bench.judge("memory on Valkey", ours / bare, most=2.3))
