"""Starting, stopping and mounting the server."""

import asyncio
import re
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from starlette.applications import Starlette
from starlette.routing import Mount
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

import rankboard
from rankboard.server import create_app
from tests.support.server import RANKBOARD, running, serving


def refusal(*arguments, env=None):
    command = [*RANKBOARD, "serve", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, env=env)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    return done.stderr


def test_what_cannot_work_is_refused_in_one_line(tmp_path, open_server):
    store = tmp_path / "boards.db"
    assert "RANKBOARD_ADMIN_KEY" in refusal("--store", store, "--host", "0.0.0.0")
    assert "--port" in refusal("--store", store, "--port", open_server.port)
    assert "workers" in refusal("--store", ":memory:", "--workers", 2, "--port", 0)
    assert "32 bytes" in refusal("--store", store, env={"RANKBOARD_TOKEN_SECRET": "short"})
    assert not store.exists()
    store.write_text("a shopping list\n" * 50)
    assert "not a rankboard store" in refusal("--store", store, "--port", 0)


def test_concurrent_writes_through_two_workers_all_count(store):
    with serving(store.url, workers=2) as server, ThreadPoolExecutor(20) as pool:
        http = server.client()
        http.put("/leaderboards/b", json={"keep": "sum"})
        bodies = [{"player": "ana", "score": n} for n in range(1, 101)]
        replies = pool.map(lambda body: http.post("/leaderboards/b/scores", json=body), bodies)
        assert {reply.status_code for reply in replies} == {200}
        assert http.get("/leaderboards/b").json()["entries"][0]["score"] == 5050


def test_the_server_clears_away_expired_boards_in_passing(store):
    with rankboard.connect(store.url) as boards:
        board = boards.create("match", delete_after=0)
        board.submit("leftover", 1)
        board.close()
    assert any(b"leftover" in record for record in store.contents())
    with serving(store.url):
        deadline = time.monotonic() + 30
        while any(b"leftover" in record for record in store.contents()):
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_stopping_ends_live_views_cleanly(tmp_path):
    with serving(tmp_path / "boards.db") as server, httpx.Client(trust_env=False) as http:
        server.client().put("/leaderboards/b")
        with (
            connect(f"{server.ws_url}/leaderboards/b/live", proxy=None) as live,
            http.stream("GET", f"{server.url}/leaderboards/b/events") as events,
        ):
            live.recv(10)
            assert server.stop() == 0
            assert events.read().startswith(b"retry")  # a broken stream would raise
            with pytest.raises(ConnectionClosed, match="1001"):
                live.recv(10)
        assert not re.search('"level": "(warning|error)"', server.log())


def test_workers_do_not_outlive_a_killed_server(tmp_path):
    with serving(tmp_path / "boards.db") as server:
        server.process.kill()
        deadline = time.monotonic() + 30
        while time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", server.port)):
                    return
            time.sleep(0.1)
        pytest.fail("a worker still holds the port")


def test_the_demo_serves_moving_boards_and_its_commands_work(tmp_path):
    real = tmp_path / "real.db"
    with running([*RANKBOARD, "demo", "--port", 0], {"RANKBOARD_STORE": str(real)}) as server:
        assert not real.exists()
        assert server.client().get("/leaderboards/blitz/players/5512").is_success
        assert f"curl '{server.url}/leaderboards/blitz/players/5512'" in server.log()
        with connect(f"{server.ws_url}/leaderboards/blitz/live", proxy=None) as live:
            assert live.recv(10) != live.recv(10)


def test_it_mounts_inside_another_application(tmp_path):
    async def scenario():
        async with rankboard.connect_async(tmp_path / "boards.db") as boards:
            await (await boards.create("b")).submit("a/b", 5)
            host = Starlette(routes=[Mount("/games/ranks", create_app(boards))])

            async def get(path, client="127.0.0.1"):
                transport = httpx.ASGITransport(host, client=(client, 1))
                async with httpx.AsyncClient(transport=transport) as http:
                    return await http.get(f"http://localhost/games/ranks{path}")

            assert (await get("/leaderboards/b/players/a%2Fb")).json()["entry"]["score"] == 5
            # The address is only a label here: this transport opens no socket.
            assert (await get("/leaderboards/b", client="192.0.2.1")).status_code == 403

    asyncio.run(scenario())
