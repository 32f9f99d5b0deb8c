"""A server that is down, slow or not rankboard."""

import io

import pytest

import rankboard
from rankboard import (
    IncompatibleStore,
    InvalidInput,
    NotFound,
    OutcomeUnknown,
    StoreError,
    StoreUnavailable,
    Unsupported,
    files,
)
from rankboard.boards.api.remote import backend, replies
from tests.support import proxy as faults
from tests.support import stores
from tests.support.checks import fill_many, refused
from tests.support.hosting import hosted
from tests.support.proxy import answering, endless, problem
from tests.support.server import ADMIN_KEY

OK = b"HTTP/1.1 200 OK\r\n"
# Each lets the request through, and then spoils the reply. Beside it is what a read raises.
SPOILED = {
    "lost": (faults.reply_lost, StoreUnavailable),
    "cut": (faults.cut_short(5), StoreUnavailable),
    "not http": (endless(b"", f"{ADMIN_KEY}\r\n\r\n".encode()), StoreUnavailable),
    "502": (answering(502, b"<h1>Bad gateway</h1>"), StoreUnavailable),
    "a proxy's 503": (answering(503, b"{}"), StoreUnavailable),
    "html": (answering(200, f"<p>{ADMIN_KEY}</p>".encode()), IncompatibleStore),
    "other json": (answering(200, b"{}"), IncompatibleStore),
    "redirect": (answering(307, b"", "location: /elsewhere"), IncompatibleStore),
    "endless": (endless(OK + b"\r\n", b" " * 65536), IncompatibleStore),
    "500": (problem(500, "error", applied=True), StoreError),
}
SLOW = {
    "stalled": faults.stalled,
    "dripped head": endless(OK + b"x: ", b"x", 0.02),
    "dripped body": endless(OK + b"\r\n", b" ", 0.02),
}


def total(direct):
    entry = direct.get("b").entry("ana")
    return entry and entry.score


@pytest.mark.parametrize("name", SPOILED)
def test_a_spoiled_reply_is_a_clear_error_and_no_write_is_applied_twice(
    remote, board, proxy, direct, name, monkeypatch
):
    monkeypatch.setattr(replies, "MOST_BYTES", 1 << 20)
    fault, for_a_read = SPOILED[name]
    for call, kind in [
        (board.top, for_a_read),
        (lambda: board.submit("ana", 5), OutcomeUnknown),
        (lambda: remote.create("new"), OutcomeUnknown),
    ]:
        proxy.faults[:] = [fault] * backend.TRIES
        with refused(kind) as caught:
            call()
        assert ADMIN_KEY not in repr(caught.value)
    assert total(direct) == 5
    assert sum(head.startswith(b"PUT") for head in proxy.seen) == 1
    assert not any(b"elsewhere" in head for head in proxy.seen)


@pytest.mark.parametrize("fault", [faults.reply_lost, faults.dropped, SPOILED["502"][0]])
def test_a_submission_whose_reply_is_lost_is_applied_once(board, proxy, direct, fault):
    proxy.faults += [fault, fault]
    result = board.submit("ana", 5)
    assert (result.entry.score, result.replayed) == (5, fault is not faults.dropped)
    assert (total(direct), len(proxy.seen)) == (5, 3)


@pytest.mark.parametrize("name", SLOW)
def test_a_slow_reply_is_given_up_on(board, proxy, name, monkeypatch):
    monkeypatch.setattr(backend, "CALL_SECONDS", 0.3)
    proxy.faults += [SLOW[name]] * 2
    with refused(StoreUnavailable, match="in time"):
        board.top()
    with refused(OutcomeUnknown, match="in time"):
        board.submit("ana", 5)


def test_a_stalled_submission_is_sent_again(board, proxy, direct, monkeypatch):
    monkeypatch.setattr(backend, "TRY_SECONDS", 0.5)
    proxy.faults.append(faults.stalled)
    assert board.submit("ana", 5).entry.score == total(direct) == 5


def test_no_other_write_is_sent_again(remote, board, proxy):
    writes = [board.close, board.update, lambda: remote.erase("ana"), lambda: remote.delete("b")]
    writes += [lambda v=v: v("ana") for v in (board.join, board.ban, board.unban, board.remove)]
    for write in writes:
        for fault in (faults.dropped, answering(200, b"<p>", applied=False)):
            proxy.faults.append(fault)
            with refused(OutcomeUnknown):
                write()
    assert len(proxy.seen) == 2 * len(writes)


def test_a_server_that_is_down_has_written_nothing(board, proxy):
    proxy.stop()
    for call in (board.top, board.close, lambda: board.submit("ana", 5)):
        with refused(StoreUnavailable, match="cannot reach"):
            call()
    with refused(StoreUnavailable, match="cannot reach"):
        rankboard.connect(proxy.url)


@pytest.mark.parametrize("then", [problem(503, "store_unavailable"), problem(401, "unauthorized")])
def test_a_later_refusal_does_not_hide_an_earlier_try(board, proxy, then):
    proxy.faults += [faults.reply_lost, *[then] * backend.TRIES]
    with refused(OutcomeUnknown):
        board.submit("ana", 5)


def test_retry_after_is_honoured_within_the_bound(board, remote, proxy, direct):
    pauses = []

    async def pause(seconds):
        pauses.append(seconds)

    getattr(remote, "_async", remote)._backend._wire.pause = pause
    proxy.faults += [problem(503, "overloaded", "retry-after: 7")]
    assert not board.submit("ana", 5).replayed
    proxy.faults += [problem(429, "rate_limited", "retry-after: 60")]
    with refused(StoreUnavailable):
        board.submit("ana", 5)
    assert (pauses, total(direct)) == ([7], 5)


def test_the_servers_own_codes_become_public_errors(board, proxy):
    for status, code, kind in [
        (400, "malformed_request", InvalidInput),
        (404, "route_not_found", NotFound),
        (405, "method_not_allowed", Unsupported),
        (408, "body_timeout", StoreUnavailable),
        (413, "body_too_large", InvalidInput),
        (409, "from_a_newer_server", rankboard.Conflict),
        (504, "outcome_unknown", OutcomeUnknown),
    ]:
        proxy.faults.append(problem(status, code))
        with refused(kind, match="^why$"):
            board.close()


@pytest.mark.skipif("valkey" not in stores.chosen(), reason="it needs Valkey")
@pytest.mark.parametrize("store", ["valkey"], indirect=True)
def test_a_plain_sorted_set_gets_no_key_and_no_second_try(store):
    with (
        hosted(store.url) as url,
        faults.Proxy(url) as proxy,
        rankboard.connect(proxy.url, key=ADMIN_KEY) as boards,
        rankboard.connect(store.url) as direct,
    ):
        # Made again behind the connection's back, so that only the refusal can tell it.
        board = boards.create("b")
        direct.delete("b")
        direct.create("b", keep="sum", sorted_set="plain")
        assert board.submit("ana", 5).entry.score == 5
        boards.get("b")
        proxy.faults.append(faults.reply_lost)
        with refused(OutcomeUnknown):
            board.submit("ana", 5)
        assert total(direct) == 10
        with refused(Unsupported, "idempotency_key"):
            board.submit("ana", 5, idempotency_key="mine")


@pytest.mark.parametrize(
    "fault",
    [
        faults.cut_short(len(b"0\r\n\r\n")),
        faults.cut_short(500),
        endless(OK + b"content-type: application/jsonl\r\n\r\n", b""),
        answering(200, b'{"player":', "content-type: application/jsonl"),
    ],
)
def test_a_cut_export_is_an_error(direct, proxy, fault):
    fill_many(direct.get("b"), [(n, n) for n in range(20)])
    with rankboard.connect(proxy.url, key=ADMIN_KEY) as boards:
        proxy.faults += [faults.passed_on, fault]
        with refused(StoreUnavailable):
            files.export_file(boards, "b", io.BytesIO())
