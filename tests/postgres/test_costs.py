"""What a call costs, in round trips on the wire and in rows that the server reads."""

import asyncio
from collections import Counter
from itertools import pairwise
from random import Random

import pytest

import rankboard
from rankboard.stores.sql import tree
from tests.support.checks import fill_many, tidy_fully
from tests.support.faces import FACES
from tests.support.loading import load_board
from tests.support.valkey import until

PLAYERS = 150
CALENDAR = ["all-time", "daily", "weekly", "rolling:3d"]
LEAGUES = {"tiers": ["low", "high"], "size": 10, "promote": 2}
STAGES = ["a", "b", "c"]
BOARDS = {
    "plain": {},
    "periods and segments": {"periods": CALENDAR, "segments": ["land", "clan"]},
    "competition": {"ties": "competition", "keep": "latest", "segments": ["land"]},
    "dense": {"ties": "dense", "keep": "sum", "periods": ["daily"], "segments": ["land"]},
    "review": {"history": True, "review_top": 3, "announce": True, "keep": "latest"},
    "leagues": {"periods": ["daily"], "leagues": LEAGUES, "keep": "sum"},
    "teams": {"segments": ["clan"], "teams": {"by": "clan"}, "keep": "latest"},
    "best of teams": {"segments": ["clan"], "teams": {"by": "clan", "top": 3}, "keep": "latest"},
    "stages": {"stages": STAGES, "min_stages": 2, "keep": "latest", "periods": CALENDAR[:2]},
    "best of stages": {
        "stages": STAGES,
        "best_stages": 2,
        "periods": ["daily", "all-time"],
        "segments": ["land", "clan"],
        "ties": "dense",
        "keep": "latest",
        "history": True,
        "review_top": 3,
        "leagues": LEAGUES,
        "teams": {"by": "clan", "top": 3},
    },
    "tournament": {
        "periods": ["daily"],
        "keep": "latest",
        "history": True,
        "review_top": 3,
        "leagues": LEAGUES | {"size": 30},
        "prizes": [{"name": "gold", "top": 1, "per": "cohort"}],
        "promote_min_score": 5,
        "max_attempts": 3,
        "max_members": PLAYERS + 3,
    },
    "everything": {
        "periods": ["daily", "all-time", "rolling:3d"],
        "segments": ["land", "clan"],
        "ties": "dense",
        "keep": "latest",
        "history": True,
        "review_top": 3,
        "leagues": LEAGUES,
        "teams": {"by": "clan", "top": 3},
    },
}


@pytest.fixture
def reshapings(monkeypatch):
    """Makes blocks small, so that few players give several levels, and counts their changes."""
    counts = Counter()
    monkeypatch.setattr(tree, "CAPACITY", 8)
    for name in ("_split", "_merge"):
        method = getattr(tree.Tree, name)

        def counted(*arguments, name=name, method=method):
            counts[name] += 1
            return method(*arguments)

        monkeypatch.setattr(tree.Tree, name, counted)
    return counts


def item(dice, settings, player, least=0):
    values = {"land": f"l{dice.randrange(3)}", "clan": f"c{dice.randrange(20)}"}
    return {
        "player": f"p{player}",
        "score": least + dice.randrange(60),
        "name": f"n{dice.randrange(1000)}",
        "segments": {name: values[name] for name in settings.get("segments", ())},
        "stage": dice.choice(STAGES) if "stages" in settings else None,
    }


@pytest.mark.parametrize("ties", ["ordinal", "competition", "dense"])
def test_a_rank_a_page_and_neighbours_take_one_trip(wire, face, clock, reshapings, ties):
    settings, dice = (
        {"ties": ties, "periods": ["all-time", "daily"], "segments": ["land"]},
        Random(1),
    )
    with FACES[face](wire.url, clock=clock) as boards:
        board = boards.create("b", **settings)
        for first in range(0, PLAYERS, 50):
            board.submit_many([item(dice, settings, n) for n in range(first, first + 50)])
        land, cursor = f"land:{board.entry('p7').segments['land']}", board.page(size=40).next
        reads = {
            "rank": lambda: board.entry("p7"),
            "rank in a segment": lambda: board.entry("p7", period="daily", segment=land),
            "no rank": lambda: board.entry("nobody"),
            "rank of a score": lambda: board.rank_of(30),
            "top": lambda: board.top(100),
            "page": lambda: board.page(70, size=50),
            "next page": lambda: board.page(cursor=cursor, size=40),
            "neighbours": lambda: board.around("p7", 20),
            "neighbours in a segment": lambda: board.around("p7", segment=land),
            "friends": lambda: board.among([f"p{n}" for n in range(0, PLAYERS, 5)]),
        }
        assert {name: wire.count(read) for name, read in reads.items()} == dict.fromkeys(reads, 1)


def trips_of_each_transaction(wire):
    starts = [n for n, trip in enumerate(wire.trips) if b"BEGIN" in trip.verbs]
    return [end - start for start, end in pairwise([*starts, len(wire.trips)])]


def test_a_stage_and_the_list_of_stages_take_one_trip(wire, face, clock):
    with FACES[face](wire.url, clock=clock) as boards:
        board = boards.create("b", stages=STAGES)
        board.submit_many({"player": n, "score": n, "stage": it} for n in range(9) for it in STAGES)
        assert wire.count(lambda: board.around(7, stage="b")) == 1
        assert wire.count(lambda: board.stages(7)) == 1
        assert wire.count(lambda: board.top(by_stage=True)) == 2


@pytest.mark.parametrize("kind", BOARDS)
def test_a_group_of_submissions_takes_at_most_five_trips(wire, clock, reshapings, kind):
    settings, dice, groups = BOARDS[kind], Random(1), []

    async def main():
        async with rankboard.connect_async(wire.url, clock=clock) as boards:
            board = await boards.create("b", **settings)
            if "review_top" in settings:
                # These hold the first places, so that only some later scores are held.
                for player in range(3):
                    for stage in settings.get("stages", [None]):
                        best = await board.submit(f"best{player}", 200, stage=stage)
                        await board.accept(best.attempt)
            # Each pass moves every player up the board, which empties the blocks that they leave.
            for least in (0, 50, 150):
                waiting = dice.sample(range(PLAYERS), PLAYERS)
                while waiting:
                    size = dice.choice([1, 5, 40])
                    group, waiting = waiting[:size], waiting[size:]
                    wire.trips.clear()
                    await asyncio.gather(
                        *(
                            board.submit(**item(dice, settings, n, least), idempotency_key=key)
                            for n in group
                            for key in [f"{least} {n}"]
                        )
                    )
                    groups.append(trips_of_each_transaction(wire))
                    # Or nobody would be seated after the first in a new cohort.
                    for held in await board.pending() if "prizes" in settings else ():
                        await board.accept(held.id)
                clock.advance(hours=7)
            assert (await boards.check()).problems == []

    asyncio.run(main())
    trips = [count for group in groups for count in group]
    assert max(trips) <= 5, Counter(trips)
    # A transaction of one trip is a read, which only a period's first writes may need.
    assert sum(1 in group for group in groups) <= 2
    assert len(trips) < PLAYERS
    assert min(reshapings["_split"], reshapings["_merge"]) >= 5


def rows_read(store, work):
    """How many rows of each table the server reads for `work(boards)`."""
    tables = """
        SELECT relname, seq_tup_read + (
            SELECT coalesce(sum(idx_tup_read), 0)::bigint FROM pg_stat_user_indexes i
            WHERE i.relid = t.relid
        ) FROM pg_stat_user_tables t WHERE schemaname = %s
    """
    ours = "SELECT 1 FROM pg_stat_activity WHERE application_name = %s"
    reset_since = "SELECT 1 FROM pg_stat_archiver WHERE stats_reset >= %s"

    def totals():
        # A backend reports what it has read as it ends.
        until(lambda: not store.server.run(ours, store.schema))
        # Version 14 passes reports through a queue, so send a reset after them and wait for it.
        ((sent_at, _),) = store.server.run("SELECT now(), pg_stat_reset_shared('archiver')")
        until(lambda: store.server.run(reset_since, sent_at))
        return Counter(dict(store.server.run(tables, store.schema)))

    before = totals()
    with rankboard.connect(f"{store.url}&application_name={store.schema}") as boards:
        work(boards)
    return totals() - before


@pytest.mark.parametrize("statistics", ["none", "from when it was small", "true"])
def test_no_call_reads_more_than_a_few_rows_of_a_large_store(store, reshapings, statistics):
    url = f"{store.url}&application_name={store.schema}"

    def analyze(when):
        if statistics == when:
            for table in store.tables():
                store.server.run(f"VACUUM ANALYZE {store.schema}.{table}")

    with rankboard.connect(url) as boards:
        rich = boards.create("rich", **BOARDS["everything"] | {"review_top": None})
        rich.submit("first", 1, segments={"clan": "c"})
        analyze("from when it was small")
        logged = boards.create("logged", history=True, announce=True)
        fill_many(logged, [(f"p{n}", n) for n in range(1500)], name="Name")
    load_board(url, "big", 24_000)
    analyze("true")

    def work(boards):
        for name, player in ("big", "p0020000"), ("logged", "p700"), ("rich", "first"):
            board = boards.get(name)
            board.submit(player, 5, name="Ana", idempotency_key="key")
            board.submit("new", 3)
            board.entry(player), board.around(player), board.page(1000), board.view()
            board.among([player, "new"]), board.search("An"), board.periods(), board.bans()
            board.members(10, cursor=board.members(1).next), board.attempts_left(player)
            board.edit(player, score=7), board.ban(player), board.unban(player)
            board.remove("new")
        boards.get("logged").history("p700"), boards.get("rich").teams()
        boards.erase("p800")
        boards.delete("rich")
        tidy_fully(boards)

    read = rows_read(store, work)
    # Reading one board's players, rows or blocks only once would pass these.
    assert 0 < read["players"] < 1500, read
    assert 0 < read["board_rows"] < 1500, read
    assert 0 < read["blocks"] < 4000, read


def test_the_planner_keeps_no_sample_of_players(store):
    with rankboard.connect(store.url) as boards:
        board = boards.create("b", history=True)
        fill_many(board, [(f"kestrel{n}", n) for n in range(200)], name="kestrel")
        boards.create("other")
    for table in store.tables():
        store.server.run(f"ANALYZE {store.schema}.{table}")
    samples = str(
        store.server.run("SELECT s::text FROM pg_stats s WHERE schemaname = %s", store.schema)
    )
    assert "other" in samples
    assert b"kestrel".hex() not in samples
