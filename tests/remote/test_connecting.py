"""URLs, keys, callers, and what must survive the journey."""

import asyncio
import io
import os
import ssl
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
import trustme

import rankboard
from rankboard import (
    BoardBlind,
    Forbidden,
    IncompatibleStore,
    InvalidInput,
    InvalidScore,
    Result,
    StoreError,
    StoreUnavailable,
    Unauthorized,
    Unsupported,
    files,
)
from tests.support.checks import fill_many, refused
from tests.support.faces import HTTP_REFUSES
from tests.support.proxy import Proxy, answering
from tests.support.server import ADMIN_KEY, WRITE_KEY, token


def test_what_does_not_fit_the_url_is_refused_without_showing_a_secret(url):
    for where, options, field in [
        (url, {"clock": lambda: 0}, "clock"),
        (url, {"credential": "hunter2"}, "credential"),
        (":memory:", {"key": "hunter2"}, "key"),
        *((url, {"key": f"hunter2{odd}"}, "key") for odd in ("\n", "\r\nx: y", "\0", "\ud800")),
        (url, {"key": b"hunter2"}, "key"),
        (url.replace("//", "//me:hunter2@"), {}, "store"),
        ("http://127.0.0.1:-1", {}, "store"),
        (url + "?key=hunter2", {}, "store"),
        *((bad, {}, "store") for bad in ("http://", "http://127.0.0.1:hunter2", "http://[::1")),
    ]:
        for connect in (rankboard.connect, rankboard.connect_async):
            with refused(InvalidInput, field) as caught:
                connect(where, **options)
            assert "hunter2" not in repr(caught.value)


def test_a_wrong_url_or_key_fails_on_connecting(url, proxy):
    with refused(Unauthorized):
        rankboard.connect(url, key="wrøng")
    for wrong in ("/api", "/leaderboards"):
        with refused(IncompatibleStore, match="check the URL"):
            rankboard.connect(url + wrong, key=ADMIN_KEY)
    proxy.faults.append(answering(200, b"<html>"))
    with refused(IncompatibleStore, match="check the URL"):
        rankboard.connect(proxy.url)


def test_tls_is_verified(url, direct, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with Proxy(url, context) as proxy:
        with refused(StoreUnavailable, match="CERTIFICATE_VERIFY_FAILED"):
            rankboard.connect(proxy.url, key=ADMIN_KEY)
        assert proxy.seen == []
        authority.cert_pem.write_to_path(tmp_path / "ca.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        with rankboard.connect(proxy.url, key=ADMIN_KEY) as boards:
            assert boards.get("b").submit("ana", 1).entry.rank == 1


def test_each_caller_has_the_rights_of_their_key(url, direct, monkeypatch):
    direct.create("blind", blind=True, player_writes=True)
    monkeypatch.setenv("RANKBOARD_KEY", WRITE_KEY)
    accepted = Result("accepted", None, None, False, [])
    with (
        rankboard.connect(url + "/") as writer,
        rankboard.connect(url, key=token("ana")) as player,
        rankboard.connect(url, key="") as stranger,
    ):
        assert writer.get("b").submit("ana", 1).entry == stranger.get("b").entry("ana")
        assert writer.get("blind").submit_many([{"player": 1, "score": 1}] * 2) == [accepted] * 2
        assert player.get("blind").submit("ana", 1) == accepted
        with refused(Forbidden):
            writer.delete("b")
        with refused(Forbidden, "player"):
            player.get("blind").submit("bo", 1)
        with refused(Unauthorized):
            stranger.get("b").submit("ana", 1)
        with refused(BoardBlind):
            files.export_file(writer, "blind", io.BytesIO())


def test_what_needs_the_store_is_refused_by_name(remote):
    for verb in HTTP_REFUSES:
        with refused(Unsupported, "store", f"{verb} needs the store itself"):
            getattr(remote, verb)()


def test_values_arrive_as_they_were_sent(remote, direct):
    columns = ["points", {"name": "time", "decimals": 2}, {"name": "tiny", "decimals": 9}]
    board, same = remote.create("c", columns=columns, segments=["s"]), direct.get("c")
    score, metadata = [2**63 - 1, Decimal("62.5"), 0], {"f": [1.0, 0.1, 1e300], "n": 2**70}
    for player in ("a/b", "a%2Fb", "?#", " + ", "{player}", "ø&=", "..."):
        entry = board.submit(player, score, metadata=metadata, segments={"s": player}).entry
        assert repr(entry) == repr(board.entry(player)) == repr(same.entry(player))
        assert (str(entry.score[1]), repr(entry.metadata)) == ("62.50", repr(metadata))
        assert board.top(segment=f"s:{player}") == same.top(segment=f"s:{player}")
    assert board.rank_of(score) == same.rank_of(score)
    assert remote.entries("a/b", []) == {}
    for bad in ("1,2,3", ["1,2", 3], {1, 2, 3}):
        with refused(InvalidScore, "score"):
            board.rank_of(bad)
    with refused(InvalidScore, "if_score"):
        board.submit("bo", score, if_score=float("nan"))
    with refused(InvalidInput, "segments.s"):
        board.join("bo", segments={"s": Decimal(5)})
    with refused(rankboard.InvalidCursor, "cursor"):
        board.page(cursor="A" * 100_000)


def test_an_error_has_the_stores_reason_and_field(board, direct):
    errors = []
    for each in (board, direct.get("b")):
        with pytest.raises(InvalidScore) as caught:
            each.submit_many([{"player": "ana", "score": 1.5}])
        errors.append((caught.value.reason, caught.value.field))
    assert errors[0] == errors[1]


def test_idempotency_keys_stay_distinct(board):
    keys = ["k", " k", "k ", " ", "ø", "ø" * 128, "\U0001f600", 7]
    for replayed in (False, True):
        assert {board.submit("ana", 1, idempotency_key=k).replayed for k in keys} == {replayed}
    assert board.entry("ana").score == len(keys)


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_an_export_is_the_stores_own(url, direct, format):
    board = direct.create("c", decimals=2)
    fill_many(board, [(f"p{n}", n / 2) for n in range(1200)])
    board.submit("a\u2028b", 1, name="A\nB", metadata={"f": 1.0})
    here, there = io.BytesIO(), io.BytesIO()
    files.export_file(direct, "c", here, format)
    with rankboard.connect(url, key=ADMIN_KEY) as boards:
        files.export_file(boards, "c", there, format)
    assert here.getvalue() == there.getvalue()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_threads_and_a_forked_child_share_a_connection(url, direct):
    with rankboard.connect(url, key=ADMIN_KEY) as boards:
        board = boards.get("b")

        def count(player):
            return [board.submit(player, 1).entry.score for _ in range(20)] == [*range(1, 21)]

        if not (child := os.fork()):
            try:
                os._exit(0 if count("child") else 1)
            finally:
                os._exit(2)
        with ThreadPoolExecutor(4) as threads:
            assert all(threads.map(count, "abcd"))
        assert os.waitpid(child, 0)[1] == 0
    with refused(StoreError, match="closed"):
        board.top()


def test_closing_finishes_the_writes_that_have_begun(url, direct):
    async def main():
        async with rankboard.connect_async(url, key=ADMIN_KEY) as boards:
            board = await boards.get("b")
            writes = asyncio.gather(*(board.submit("ana", 1) for _ in range(100)))
            await asyncio.sleep(0)
        return await writes

    assert sorted(result.entry.score for result in asyncio.run(main())) == [*range(1, 101)]
