"""Throttling, lost replies, outages and writes that are cut short."""

import base64
import os
import socket
from itertools import count
from types import SimpleNamespace

import pytest

import rankboard
from rankboard import (
    IdempotencyConflict,
    OutcomeUnknown,
    StoreError,
    StoreUnavailable,
    Submission,
    Unsupported,
)
from rankboard.stores.cosmos import link, promises
from tests.support.checks import mentions, refused, scores, tidy_fully, unchanged
from tests.support.faces import FACES
from tests.support.loading import load_board


@pytest.fixture
def board(boards):
    board = boards.create("b", keep="sum")
    board.submit("ana", 1)
    return board


def on_writes(*faults, then=None):
    """These faults for the next writes, one each, and then that one for the rest."""
    waiting = iter(faults)
    return lambda request: next(waiting, then) if request.kind == "write" else None


@pytest.mark.parametrize("fault", ["drop", "refuse", 408, 429, 449, 500, 503])
def test_a_write_that_meets_a_fault_applies_once(board, proxy, fault):
    for player, total in (("ana", 6), ("bo", 5)):
        proxy.fault = on_writes(fault)
        result = board.submit(player, 5)
        assert (result.entry.score, result.replayed) == (total, False)
    assert scores(board.top()) == [("ana", 6), ("bo", 5)]


@pytest.mark.parametrize("spoiled", range(4))
def test_a_reply_that_the_sdks_threads_spoil_counts_as_lost(store, monkeypatch, spoiled):
    with rankboard.connect(store.url) as boards:
        board, replies = boards.create("b", keep="sum"), count()
        board.submit("ana", 1)

        def charge(units):
            if next(replies) == spoiled:
                raise RuntimeError("OrderedDict mutated during iteration")

        monkeypatch.setattr(
            link.meter, "charges", SimpleNamespace(get=lambda _: SimpleNamespace(append=charge))
        )
        assert board.submit("ana", 5).entry.score == 6
        assert next(replies) > spoiled
        assert scores(board.top()) == [("ana", 6)]


def test_a_lost_reply_is_recognised_after_another_write(board, store, proxy):
    with rankboard.connect(store.url) as elsewhere:
        writes = count()

        def fault(request):
            number = next(writes) if request.kind == "write" else None
            if number == 1:
                elsewhere.get("b").submit("ana", 100)
            return "drop" if number == 0 else None

        proxy.fault = fault
        board.submit("ana", 5)
    assert board.entry("ana").score == 106


@pytest.mark.parametrize("then", ["drop", 429])
def test_an_outcome_that_cannot_be_learned_is_unknown_and_a_key_settles_it(board, proxy, then):
    proxy.fault = on_writes("drop", then=then)
    with refused(OutcomeUnknown):
        board.submit("ana", 5, idempotency_key="k")
    proxy.fault = None
    again = board.submit("ana", 5, idempotency_key="k")
    assert (again.replayed, again.entry.score) == (True, 6)


def test_a_stored_write_is_never_called_safe_to_repeat(board, proxy):
    proxy.fault = lambda request: 429 if request.kind == "query" else None
    with refused(OutcomeUnknown):
        board.submit("ana", 5)
    proxy.fault = None
    assert board.entry("ana").score == 6


def test_throttling_is_retried_a_few_times_and_then_given_up(board, store, proxy):
    sent = []
    with unchanged(store):
        proxy.fault = lambda request: (request.kind == "write" and (sent.append(1) or 429)) or None
        with refused(StoreUnavailable, match="throttling"):
            board.submit("ana", 5)
    assert len(sent) == 6


def test_a_list_that_is_cut_short_is_finished_under_its_key(board, proxy):
    items = [Submission("ana", 5), Submission("bo", 3), Submission("ana", 1), Submission("cy", 2)]
    proxy.fault = on_writes(None, then=429)
    with refused(OutcomeUnknown, match="2 of its 4 items"):
        board.submit_many(items, idempotency_key="k")
    proxy.fault = None
    with refused(IdempotencyConflict, "idempotency_key"):
        board.submit_many(items[1:], idempotency_key="k")
    for _ in range(2):
        results = board.submit_many(items, idempotency_key="k")
        assert [result.outcome for result in results] == ["changed", "added", "changed", "added"]
        assert scores(board.top()) == [("ana", 7), ("bo", 3), ("cy", 2)]


def test_a_receipt_outlives_its_place_in_the_players_document(board, store, clock):
    for number in range(10):
        board.submit("ana", 1, idempotency_key=str(number))
    assert board.submit("ana", 1, idempotency_key="0").replayed
    assert [d["ttl"] for d in store.documents() if "ttl" in d] == [24 * 3600 + 1] * 2
    assert store.container.read()["defaultTtl"] == -1


def test_a_load_that_fails_leaves_nothing(boards, store, proxy):
    # By player and not by number, since several are written at once.
    spoiled = base64.b64encode(b"p0000004")
    proxy.fault = lambda request: 403 if spoiled in request.body else None
    with pytest.raises(StoreError, match="refused"):
        load_board(store.url, "b", 12)
    assert (list(boards.list()), bool(mentions(store, "p0000001"))) == ([], True)
    tidy_fully(boards)
    assert store.documents() == []


def test_a_write_that_lands_late_is_waited_for(store, face, clock):
    with FACES[face](store.url.partition("?")[0], clock=clock) as boards:
        board = boards.create("b")
        board.submit("ana", 1)
        board.close()
        clock.advance(seconds=59)
        assert not board.top().final
        clock.advance(seconds=1)
        assert board.top().final

        (late,) = (document for document in store.documents() if "sort" in document)
        boards.delete("b")
        tidy_fully(boards)
        store.container.create_item(late)
        clock.advance(seconds=60)
        tidy_fully(boards)
        assert store.documents() == []


def test_a_document_that_would_be_too_large_is_refused(board, store, monkeypatch):
    monkeypatch.setattr(promises, "DOCUMENT_BYTES", 2_000)
    with unchanged(store), refused(Unsupported, match="retain"):
        board.submit("ana", 1, metadata={"replay": "x" * 2_000})


def test_a_server_that_is_down_is_unavailable(store, face):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        url = f"cosmos+http://127.0.0.1:{silent.getsockname()[1]}/games"
        with refused(StoreUnavailable, match="cannot reach"), FACES[face](url):
            pass


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_connection_survives_a_fork(store):
    with rankboard.connect(store.url) as boards:
        board = boards.create("b", keep="sum")
        if (child := os.fork()) == 0:
            try:
                board.submit("ana", 1)
            finally:
                os._exit(0)
        board.submit("ana", 2)
        os.waitpid(child, 0)
        assert board.entry("ana").score == 3


@pytest.mark.timeout(30)
def test_a_writer_who_adds_a_period_never_waits_for_their_own_lock(boards):
    assert boards.create("b").submit("ana", 1).entry.rank == 1
