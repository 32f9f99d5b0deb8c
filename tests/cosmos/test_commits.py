"""Commits and jobs, through the store's own contract: what collides, and what a fault leaves."""

from contextlib import suppress

import pytest
from msgspec.structs import replace

import rankboard
from rankboard import OutcomeUnknown, StoreError, Submission, Unsupported, files
from rankboard.model.stepping import finish
from rankboard.model.stored import rows
from rankboard.model.time.instants import FOREVER, SECOND
from rankboard.stores import store_for
from rankboard.stores.messages import Changes, Commit, Job, Wanted
from tests.support.checks import mentions, scores, tidy_fully
from tests.support.cosmos_proxy import turns


@pytest.fixture
def boards(store, clock):
    with rankboard.connect(store.url, clock=clock) as boards:
        yield boards


class Connection:
    """To the board `b`, beneath the library."""

    def __init__(self, url, clock):
        self.store = store_for(url, lambda: int(clock().timestamp()) * SECOND, blocking=True)
        finish(self.store.open())
        self.record = finish(self.store.catalog.get("b"))
        self.board = self.store.board(self.record)

    def fetch(self, **wanted):
        return finish(self.board.fetch(Wanted(**wanted)))

    def commit(self, change, **wanted):
        finish(self.board.commit(Commit(Wanted(**wanted), lambda found, _: change(found))))

    def put(self, changed, job=None):
        self.commit(lambda _: Changes(rows=changed, job=job))

    def job(self, task, due=0):
        return Job("upkeep", "b", self.record.incarnation, task, due)

    def due(self, by=FOREVER):
        return finish(self.store.jobs.due("upkeep", by, 100))


@pytest.fixture
def pair(boards, store, clock):
    boards.create("b").submit_many([Submission("ana", 1), Submission("bo", 2)])
    pair = Connection(store.url, clock), Connection(store.url, clock)
    yield pair
    for each in pair:
        finish(each.store.close())


def test_rows_of_a_kind_that_the_store_has_never_heard_of(pair, proxy):
    own, _ = pair
    own.put({b"za b": b"1", b"zb": b"", b"zc": b"3", b"Zindex": b"ignored"})
    own.put({b"zc": None, b"znever": None})
    spans = [
        rows.under(b"z", 5),
        rows.under(b"z", 1, backwards=True),
        rows.under(rows.claims_of(b"b"), 5),
    ]
    found = own.fetch(keys=[b"zb", b"zc"], spans=spans)
    assert found.values == {b"zb": b""}
    assert found.spans == [[(b"za b", b"1"), (b"zb", b"")], [(b"zb", b"")], []]
    proxy.seen = []
    assert own.fetch(spans=[rows.under(b"z", 0), rows.expired(0, 5)]).spans == [[], []]
    assert len(proxy.seen) == 1  # for the card


@pytest.mark.parametrize("kind", [rows.LOG, rows.RECEIPTS, rows.CLAIMANTS, b"Z"])
def test_a_span_that_no_property_serves_is_refused(pair, kind):
    with pytest.raises(Unsupported):
        pair[0].fetch(spans=[rows.under(kind, 1)])


@pytest.mark.parametrize("read", [b"there", b"missing"])
def test_a_commit_starts_again_if_a_row_that_it_only_read_has_changed(pair, proxy, read):
    own, rival = pair
    own.put({b"there": b"old"})

    def copy(found):
        return Changes(rows={b"copy": found.values.get(read, b"none")})

    run = next(turns(proxy, "write"))
    run(lambda: own.commit(copy, keys=[read]), lambda: rival.put({read: b"new"}))
    assert own.fetch(keys=[b"copy"]).values == {b"copy": b"new"}


def test_a_commit_changes_several_players_and_a_row_or_none_of_them(pair, boards, proxy):
    own, _ = pair

    def exchange(found):
        ana, bo = found.players[b"ana"], found.players[b"bo"]
        swapped = {
            b"ana": replace(ana, entries=bo.entries),
            b"bo": replace(bo, entries=ana.entries),
        }
        return Changes(swapped, {b"z": found.values.get(b"z", b"") + b"once"})

    both = dict.fromkeys([b"ana", b"bo"], ("all-time",))
    run = next(turns(proxy, "write"))
    run(
        lambda: own.commit(exchange, players=both, keys=[b"z"]),
        lambda: boards.get("b").submit("bo", 9),
    )
    assert scores(boards.get("b").top()) == [("ana", 9), ("bo", 1)]
    assert own.fetch(keys=[b"z"]).values == {b"z": b"once"}


def test_no_claim_outlives_an_erasure_that_it_races(boards, store, proxy, clock):
    with rankboard.connect(store.url, clock=clock) as rival:
        for run in turns(proxy, "write"):
            board = boards.create("b", prizes=[{"name": "gold", "top": 1}])
            board.submit("anastasia", 1), board.close()

            def claim():
                with suppress(rankboard.RankboardError):
                    rival.get("b").claim("anastasia")

            run(lambda: boards.erase("anastasia"), claim)
            assert mentions(store, "anastasia") == []
            boards.delete("b"), tidy_fully(boards)


def test_occurrences_that_do_not_fit_the_batch_follow_it(pair, proxy):
    own, _ = pair
    many = {rows.occurrence_key(bytes(12), f"p{n:03}"): rows.CHANGED for n in range(120)}
    proxy.seen = []
    own.put(many | {b"z": b"1"})
    first, rest = (it.request.json for it in proxy.seen if it.request.is_batch)
    assert (len(first), len(rest)) == (100, 21)
    assert all(it["resourceBody"]["key"].startswith("b") for it in rest)  # an `o`, in base64
    assert own.fetch(spans=[rows.under(rows.OCCURRENCES, 200)]).spans == [sorted(many.items())]


def test_a_deletion_whose_reply_is_lost_has_an_unknown_outcome(pair, proxy):
    own, _ = pair
    own.put({b"z": b"1"})
    with pytest.raises(OutcomeUnknown):
        next(turns(proxy, "write"))(lambda: own.put({b"z": None}), lambda: "drop")
    assert own.fetch(keys=[b"z"]).values == {}


def test_a_write_never_lands_without_its_job(pair, proxy, clock):
    own, _ = pair
    now, outcomes = int(clock().timestamp()) * SECOND, []

    def die():
        proxy.fault = lambda request: 403
        return "drop"

    for run in turns(proxy, "write"):
        with suppress(StoreError, OutcomeUnknown):
            run(lambda: own.put({b"z": b"1"}, own.job("task", now)), die)
        (job,) = own.due()
        outcomes.append((bool(own.fetch(keys=[b"z"]).values), (job.due - now) // SECOND))
        own.put({b"z": None}), finish(own.store.jobs.remove(job))
    assert outcomes == [(False, 60), (True, 60), (True, 0), (True, 0)]


def test_jobs_leave_the_card_alone_and_go_with_their_board(pair, boards, store, proxy):
    own, _ = pair
    before, jobs = store.documents(), [own.job(str(due), due) for due in (5, -FOREVER, FOREVER, 6)]
    for job in [*jobs, replace(jobs[0], queue="delivery")]:
        finish(own.store.jobs.put(job))
    assert [it for it in before if it not in store.documents()] == []
    proxy.seen = []
    assert (own.due(5), len(proxy.seen)) == ([jobs[1], jobs[0]], 1)
    assert [finish(own.store.jobs.count(it)) for it in ("upkeep", "delivery", "failed")] == [
        4,
        1,
        0,
    ]
    boards.delete("b")
    while finish(own.store.collect()):
        pass
    assert store.documents() == []


def test_every_key_survives_a_copy_out_and_back(boards, clock):
    """Of a list, which is in several documents; and of writes that a document has shed."""
    board = boards.create("b", keep="sum", history=True)
    writes = [[Submission("ana", 1), Submission("bo", 2)], *[[Submission("ana", 1)]] * 9]

    def send(board):
        replies = [board.submit_many(it, idempotency_key=str(n)) for n, it in enumerate(writes)]
        return [(it.outcome, it.attempt, it.previous) for reply in replies for it in reply]

    first = send(board)
    with rankboard.connect(":memory:", clock=clock) as elsewhere:
        files.copy(boards, elsewhere)
        assert send(elsewhere.get("b")) == first
        files.copy(elsewhere, boards, existing="replace")
    assert send(board) == first
    assert scores(board.top()) == [("ana", 10), ("bo", 2)]
