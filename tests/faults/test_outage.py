"""A server whose store is down when it starts, or stops answering later."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from websockets.sync.client import connect

import rankboard
from tests.faults.support import SETTINGS, applied, post, wait_for
from tests.support import valkey
from tests.support.server import serving

IMPATIENT = "?timeout=1&retry=0"


@pytest.fixture
def backend():
    with valkey.Server() as backend:
        yield backend


def test_a_server_starts_without_its_store_and_serves_once_that_is_up(backend):
    backend.kill()
    with pytest.raises(rankboard.StoreUnavailable, match=str(backend.port)):
        rankboard.connect(backend.url + IMPATIENT)
    with serving(backend.url + IMPATIENT) as server:
        http = server.client()
        assert http.get("/healthz").status_code == 200
        assert http.get("/readyz").status_code == 503
        for reply in http.get("/leaderboards/b"), post(http, "early"):
            assert (reply.status_code, reply.json()["code"]) == (503, "store_unavailable")
            assert "retry-after" in reply.headers

        assert backend.start()
        wait_for(lambda: http.get("/readyz").is_success)
        assert http.put("/leaderboards/b", json=SETTINGS).status_code == 201
        assert post(http, "early").json()["results"][0]["replayed"] is False


def test_a_store_that_stops_answering_hangs_no_request_and_doubles_no_write(backend):
    with rankboard.connect(backend.url) as boards, serving(backend.url + IMPATIENT) as server:
        board, http = boards.create("b", **SETTINGS), server.client()
        post(http, "before").raise_for_status()
        with connect(f"{server.ws_url}/leaderboards/b/live", proxy=None) as viewer:
            viewer.recv(10)
            backend.process.send_signal(signal.SIGSTOP)
            writes = [f"during{n}" for n in range(10)]
            with ThreadPoolExecutor(12) as pool:
                reads = pool.map(http.get, ["/leaderboards/b", "/readyz"])
                replies = dict(zip(writes, pool.map(lambda w: post(http, w), writes), strict=True))
            assert [reply.status_code for reply in reads] == [503, 503]
            assert {reply.status_code for reply in replies.values()} <= {503, 504}
            assert http.get("/healthz").status_code == 200

            backend.process.send_signal(signal.SIGCONT)
            wait_for(lambda: http.get("/readyz").is_success)
            # A 503 promises that nothing was written. A 504 promises nothing.
            assert all(replies[write].status_code == 504 for write in applied(board) - {"before"})
            for write in writes:
                post(http, write).raise_for_status()
            assert applied(board) == {"before", *writes}
            while json.loads(viewer.recv(30))["attempts"] < 33:
                pass
