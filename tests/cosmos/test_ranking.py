"""The three ways to rank: what each reads, and what its replies admit."""

from contextlib import suppress
from itertools import count
from random import Random

import pytest

import rankboard
from rankboard import StoreError, Submission, Unsupported
from rankboard.server.problems import problem
from rankboard.stores.cosmos import promises, tree, worker
from tests.support.agreement import Agreement, as_rows
from tests.support.checks import fill, mentions, players, ranks, refused, scores, tidy_fully
from tests.support.loading import load_board
from tests.support.processes import in_threads
from tests.support.reference import Reference

COMPUTED = ["cached", "buckets"]


@pytest.fixture
def boards(store, clock):
    with rankboard.connect(store.url, clock=clock) as boards:
        yield boards


@pytest.fixture
def tiny_nodes(monkeypatch):
    monkeypatch.setattr(tree, "CAPACITY", 4)


def documents_read(proxy, read):
    proxy.seen = []
    read()
    return len(proxy.seen), sum(seen.documents for seen in proxy.seen)


def test_a_read_costs_the_same_at_50_players_as_at_500(boards, store, proxy, clock):
    reads = {
        "rank": lambda board: board.entry("p0000030"),
        "first page": lambda board: board.page(1, 20),
        "around": lambda board: board.around("p0000030", 10),
    }
    costs = {50: {}, 500: {}}
    for size, cost in costs.items():
        load_board(store.url, f"b{size}", size)
        for way in ("count", *COMPUTED):
            boards.get(f"b{size}").update(rank_by=way)
            boards.refresh()
            for name, read in reads.items():
                with rankboard.connect(store.url, clock=clock) as fresh:
                    board = fresh.get(f"b{size}")
                    assert read(boards.get(board.name)).exact == (way == "count")
                    cold, warm = (documents_read(proxy, lambda: read(board)) for _ in "12")  # noqa: B023
                    cost[way, name] = cold, warm
    print("requests and documents, in a new process and then again:", costs)
    assert costs[50] == costs[500]
    assert costs[500]["cached", "rank"] == ((5, 5), (2, 2))
    assert costs[500]["buckets", "rank"] == ((4, 4), (2, 2))


def test_the_workers_cost_follows_what_changed(boards, store, proxy):
    costs = []
    for size in (20, 200):
        load_board(store.url, "b", size)
        board = boards.get("b")
        board.update(rank_by="cached")
        boards.refresh()
        board.submit("p0000010", 1)
        proxy.seen = []
        boards.refresh()
        kinds = [seen.request.kind for seen in proxy.seen]
        fed = sum(seen.documents for seen in proxy.seen if seen.request.kind == "feed")
        costs.append((fed, kinds.count("query")))
        assert kinds.count("write") < 20
        assert ranks(board.top(2)) == [("p0000010", 1), ("p0000000", 2)]
        boards.delete("b")
        tidy_fully(boards)
    assert costs[0] == costs[1]
    assert costs[0][0] == 1


@pytest.mark.parametrize("way", COMPUTED)
def test_a_reply_says_when_it_is_not_exact(boards, clock, way):
    board = boards.create("b", rank_by=way)
    fill(board, ana=30, bo=20, cy=10)
    assert (board.top().exact, board.entry("bo").as_of) == (True, None)
    assert boards.refresh() == 1
    computed = clock()
    clock.advance(seconds=5)
    assert board.submit("di", 40).entry == board.entry("di")

    def every_read(**options):
        return [
            *(read("bo", **options) for read in (board.entry, board.standing, board.around)),
            *(read(**options) for read in (board.top, board.page, board.between, board.view)),
            *(read(15, **options) for read in (board.rank_of, board.score_at, board.distribution)),
            board.among(["bo"], **options),
            boards.entries("bo", ["b"], **options)["b"],
        ]

    assert {(reply.exact, reply.as_of) for reply in every_read()} == {(False, computed)}
    assert {(reply.exact, reply.as_of) for reply in every_read(exact=True)} == {(True, None)}
    entry = board.entry("bo")
    assert (entry.rank, board.entry("bo", exact=True).rank) == (2, 3)
    assert (entry.min_rank, entry.max_rank) == ((2, 3) if way == "buckets" else (None, None))
    assert b"as_of" not in rankboard.to_json(every_read(exact=True))
    board.update(rank_by="count")
    assert board.entry("bo") == board.entry("bo", exact=True)


@pytest.mark.parametrize("way", COMPUTED)
def test_a_player_sees_their_latest_score_before_the_worker_does(boards, way):
    board = boards.create("b", rank_by=way)
    fill(board, ana=30, bo=20, cy=10)
    boards.refresh()
    board.submit("cy", 50, metadata={"run": 2})
    near, view = board.around("cy"), board.view(player="cy")
    assert (near.exact, near.entry.score, near.entry.rank) == (True, 50, 1)
    assert scores(view.top) == scores(view.around) == [("cy", 50), ("ana", 30), ("bo", 20)]
    assert [(e.score, e.metadata) for e in board.top()][2] == (10, None)
    boards.refresh()
    assert (board.entry("cy").exact, board.entry("cy").rank) == (False, 1)


@pytest.mark.parametrize("way", COMPUTED)
def test_whoever_has_left_is_not_listed_before_the_worker_runs(boards, way):
    board = boards.create("b", rank_by=way)
    fill(board, cheat=99, gone=50, ana=30, bo=20)
    boards.refresh()
    board.ban("cheat"), board.remove("gone")
    view, friends = board.view(player="bo"), board.among(["cheat", "gone", "ana", "bo"])
    for listed in (board.top(), board.page(1, 2), board.around("ana").around, view.top, friends):
        assert players(listed) == ["ana", "bo"]
    assert board.entry("cheat") is None


def test_ranks_from_before_the_close_are_not_final(boards, clock):
    board = boards.create("b", rank_by="cached")
    board.submit("ana", 1)
    boards.refresh()
    clock.advance(seconds=1)
    board.close()
    assert (board.top().final, board.top(exact=True).final) == (False, True)
    boards.refresh()
    assert board.top().final


def test_a_deep_page_is_refused_by_count_and_cheap_when_cached(boards, monkeypatch):
    monkeypatch.setattr(promises, "DEEPEST", 4)
    board = boards.create("b")
    board.submit_many(Submission(n, -n) for n in range(1, 9))
    assert players(board.page(cursor=board.page(3, 2).next)) == ["7", "8"]
    for deep in (lambda: board.page(4, 2), lambda: board.score_at(30)):
        with refused(Unsupported, match="rank_by=cached"):
            deep()
    board.update(rank_by="cached")
    boards.refresh()
    assert (players(board.page(4, 2)), board.score_at(10).score) == (["7", "8"], -7)


def test_erasing_reaches_the_computed_ranks_and_nothing_is_left_behind(boards, store, tiny_nodes):
    board = boards.create("b", rank_by="cached")
    board.submit_many(Submission(f"player-{n}", n) for n in range(10))
    boards.refresh()
    assert len(mentions(store, "player-3")) > 2
    boards.erase("player-3")
    assert (mentions(store, "player-3"), board.top().total) == ([], 9)
    board.update(rank_by="count")
    tidy_fully(boards)
    assert not [document for document in store.documents() if "run" in document]


def test_check_finds_and_repairs_damage(boards, store):
    board = boards.create("b", rank_by="cached")
    fill(board, ana=2, bo=1)
    boards.refresh()
    node, player = (next(d for d in store.documents() if has in d) for has in ("node", "entries"))
    store.container.delete_item(node["id"], node["pk"])
    store.container.upsert_item(player | {"periods": []})
    assert len(boards.check().problems) == 2
    assert len(boards.check(repair=True).repaired) == 2
    boards.refresh()
    assert ranks(board.top()) == [("ana", 1), ("bo", 2)]


def test_missing_ranks_are_explained_to_the_caller_who_can_still_count(boards, store, connect):
    fill(boards.create("b", rank_by="cached"), ana=2, bo=1)
    boards.refresh()
    for node in (document for document in store.documents() if "node" in document):
        store.container.delete_item(node["id"], node["pk"])
    board = connect().get("b")
    with refused(worker.MissingNode, match="check --repair") as caught:
        board.top()
    told = problem(caught.value)
    assert (told.status, "computed ranks are missing" in told.detail) == (503, True)
    assert ranks(board.top(exact=True)) == [("ana", 1), ("bo", 2)]


class Killed(BaseException):
    """Stops a worker dead, as SIGKILL would."""


@pytest.mark.parametrize("ties", ["ordinal", "competition"])
def test_ranks_survive_faults_and_workers_that_die_and_race(
    boards, store, proxy, clock, monkeypatch, tiny_nodes, ties
):
    monkeypatch.setattr(worker, "RUN_SIZE", 15)
    # The injected throttling would otherwise slow `check` to a request a second.
    monkeypatch.setattr("rankboard.stores.cosmos.pace._LONGEST_GAP", 0.005)
    given = {"order": "desc", "keep": "sum", "ties": ties, "segments": ["land"]}
    board, model = boards.create("b", **given, rank_by="cached"), Reference(given, clock)
    random, chance, keys = Random(ties), Random(1), count()
    everyone = [f"p{n}" for n in range(24)]

    def step():
        player, roll = random.choice(everyone), random.random()
        if player in model.banned or roll < 0.1:
            verb = board.unban if player in model.banned else board.ban
            model.banned ^= {player}
            return lambda: verb(player)
        if roll < 0.2:
            model.remove(player, None)
            return lambda: board.remove(player)
        clock.advance(seconds=1)
        item = {"player": player, "at": clock(), "segments": {"land": random.choice("ab")}}
        score, key = random.randint(-3, 3), f"k{next(keys)}"
        model.submit([item | {"score": (score,)}], False)
        return lambda: board.submit(**item, score=score, idempotency_key=key)

    def work(calls_left):
        with suppress(Killed, StoreError), rankboard.connect(store.url, clock=clock) as own:
            link = own._async._backend._session.store._link
            call, calls = link.call, count(1)

            async def mortal(request):
                if next(calls) > calls_left:
                    raise Killed
                return await call(request)

            link.call = mortal
            own.refresh()

    for _ in range(5):
        proxy.fault = lambda request: chance.choice([429, 449, 503, "drop", *[None] * 50])
        for write in (step() for _ in range(14)):
            while True:
                with suppress(StoreError):
                    write()
                    break
        in_threads(work, [random.randint(2, 25), random.randint(2, 25), 1000])
    proxy.fault = None
    boards.refresh()

    period = model.current()[0]
    for segment in (None, ("land", "a")):
        Agreement(board, model, period, segment, random, everyone).check()
    assert not board.top().exact
    assert as_rows(board.top(50, exact=True)) == model.ranking(period)
    board.update(rank_by="buckets")
    for segment in (None, ("land", "b")):
        true = {row.player: row.rank for row in model.ranking(period, segment)}
        where = {"segment": segment and ":".join(segment)}
        estimates = [*board.among(true, **where), *board.around(min(true), **where).around]
        assert all(e.min_rank <= true[e.player] <= e.max_rank for e in estimates)
        assert all(e.min_rank <= e.rank <= e.max_rank < e.min_rank + 4 for e in estimates)

    # Once the dead workers' leases have run out, only the tree's own nodes are left.
    clock.advance(hours=2)
    assert boards.check().ok
    nodes = {d["id"]: d for d in store.documents() if "run" in d}
    (root,) = (d["cache"]["root"] for d in store.documents() if "cache" in d)
    assert set(nodes) == set(reachable(nodes, root))


def reachable(nodes, node):
    yield node
    for child in worker.unpack(nodes[node]):
        if isinstance(child, tree.Child):
            yield from reachable(nodes, child.id)
