"""A commit, and the job that goes with a write, where Valkey takes several round trips for them."""

from contextlib import suppress
from itertools import count
from typing import get_args

import pytest

from rankboard.model.stepping import finish
from rankboard.model.stored import rows
from rankboard.model.time.instants import FOREVER, SECOND, to_micros
from rankboard.stores.messages import Changes, Commit, Job, Queue, Wanted
from tests.support.valkey_faults import before_each_trip
from tests.support.valkey_twins import stored_board


class Died(BaseException):
    pass


@pytest.fixture
def face():
    return "blocking"


@pytest.fixture
def it(store, boards, clock):
    boards.create("b")
    with stored_board(store.url, lambda: to_micros(clock())) as stored:
        yield stored


def storing(changes):
    return Commit(Wanted(), lambda found, time: changes)


def rows_under(board, prefix):
    return finish(board.fetch(Wanted(spans=[rows.under(prefix, 10**6)]))).spans[0]


def test_a_commit_can_carry_more_rows_than_a_command_can_have_arguments(it):
    many = {b"z%05d" % n: b"\0" * (n % 3) for n in range(12_000)} | {b"zbig": bytes(70_000)}
    finish(it.board.commit(storing(Changes(rows=many))))
    assert rows_under(it.board, b"z") == list(many.items())
    finish(it.board.commit(storing(Changes(rows=dict.fromkeys(many)))))
    assert rows_under(it.board, b"z") == []


@pytest.mark.parametrize(("key", "tries"), [(b"z1", 2), (b"y1", 1)], ids=["inside", "outside"])
def test_a_commit_starts_again_only_if_a_row_appears_in_its_span(it, key, tries):
    seen = []

    def change(found, time):
        if not seen:
            finish(it.board.commit(storing(Changes(rows={key: b""}))))
        seen.append(len(found.spans[0]))
        return Changes(rows={b"w": b"%d" % seen[-1]})

    finish(it.board.commit(Commit(Wanted(spans=[rows.under(b"z", 5)]), change)))
    assert len(seen) == tries
    assert finish(it.board.fetch(Wanted(keys=[b"w"]))).values == {b"w": b"%d" % (tries - 1)}


def test_no_kill_leaves_a_commit_without_its_job(it, clock):
    now, endings = to_micros(clock()), set()
    first = Changes(rows={b"y": b""}, job=Job("failed", "b", it.record.incarnation, "first"))
    finish(it.board.commit(storing(first)))  # to load the scripts
    for fatal in count():

        def die(trip, fatal=fatal):
            if trip >= fatal:
                raise Died

        job = Job("failed", "b", it.record.incarnation, f"task {fatal}", now)
        with suppress(Died), before_each_trip(die):
            finish(it.board.commit(storing(Changes(rows={b"z%d." % fatal: b""}, job=job))))
        queued = finish(it.store.jobs.due("failed", FOREVER, 100))
        waits = [(each.due - now) // SECOND for each in queued if each.task == job.task]
        endings.add((b"z%d." % fatal in dict(rows_under(it.board, b"z")), *waits))
        if waits == [0]:
            break
    assert endings == {(False,), (False, 60), (True, 60), (True, 0)}


def test_deleting_a_board_drops_its_jobs_in_every_queue_and_no_other_s(it, boards):
    boards.create("b2")
    other = finish(it.store.catalog.get("b2"))
    for queue in get_args(Queue):
        for board in (it.record, other):
            finish(it.store.jobs.put(Job(queue, board.name, board.incarnation, "a é task")))
    finish(it.store.catalog.delete(it.record))
    for queue in get_args(Queue):
        left = Job(queue, "b2", other.incarnation, "a é task")
        assert finish(it.store.jobs.due(queue, 0, 10)) == [left]


def test_only_a_score_that_leaves_an_occurrence_waits_for_a_job(boards):
    def trips_of(**options):
        trips = []
        with before_each_trip(trips.append):
            board.submit("ana", 1, **options)
        return len(trips)

    board = boards.create("b", periods=["daily"], history=True, announce=True)
    board.submit("ana", 1, hold=True)  # to load the scripts
    assert (trips_of(), trips_of(hold=True)) == (1, 4)
