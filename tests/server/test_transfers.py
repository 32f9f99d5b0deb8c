"""Imports and backups over HTTP, and what each leaves behind when it goes wrong."""

import asyncio
import gzip
import io
import os
import random
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import pytest

import rankboard
from rankboard import files
from rankboard.files.archive import writing
from rankboard.model import limits
from rankboard.server import create_app
from tests.support.server import (
    ADMIN_KEY,
    KEYS,
    RANKBOARD,
    after,
    bearing,
    eventually,
    keys_file,
    named,
    running,
)

SMALL = b"player,score\nana,5\nbo,7\n"
MOST_BYTES, ROWS = 8 << 20, 40_000
# Ids that do not compress, so that a backup of them is larger than the buffers of a socket.
_dice = random.Random(0)
LARGE = "player,score\n" + "".join(f"{_dice.randbytes(64).hex()},{n}\n" for n in range(ROWS))


@contextmanager
def serving_in(folder, store):
    (folder / "temporary").mkdir()
    command = after(
        "from rankboard.model import limits\n"
        f"limits.FILE_BYTES, limits.BODY_SECONDS = {MOST_BYTES}, 2"
    )
    (keys := folder / "keys.toml").write_text(keys_file(kim="admin kart-", new="admin unused-"))
    environment = KEYS | {"RANKBOARD_KEYS_FILE": str(keys), "TMPDIR": str(folder / "temporary")}
    with running([*command, "serve", "--store", store, "--port", 0], environment) as server:
        server.temporary = folder / "temporary"
        # The metrics are kept in temporary files too.
        server.lasting = []
        server.lasting = temporary_files(server)
        server.admin = server.client(ADMIN_KEY)
        yield server
        assert "Traceback" not in server.log()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transfers")
    with serving_in(folder, folder / "boards.db") as server:
        yield server


@pytest.fixture
def remote(server):
    with rankboard.connect(server.url, key=ADMIN_KEY) as boards:
        yield boards


def temporary_files(server):
    """Those with a name, and those that the worker has open."""
    found = list(server.temporary.iterdir())
    for link in Path(f"/proc/{server.workers()[0]}/fd").iterdir():
        with suppress(FileNotFoundError):
            found += [link] * os.readlink(link).startswith(str(server.temporary))
    return [it for it in found if it not in server.lasting]


def children(server):
    found = []
    for path in Path(f"/proc/{server.workers()[0]}/task").glob("*/children"):
        with suppress(OSError):
            found += map(int, path.read_text().split())
    return found


def begin_upload(server, url):
    """Send rows that would make a good file, but say that there is more."""
    headers = bearing(ADMIN_KEY) | {"Content-Length": 1000}
    return server.begin(f"POST {url}/import", headers, SMALL)


# A gzipped file goes to a child process, and a small, plain one to a thread.
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_question_is_answered_and_the_report_is_the_librarys(remote, name, pack):
    def run(boards, **options):
        text = b'who,"a,b",c,on\n<i>,"1,234",2,2020-01-02\nbo,"2,100",3,2020-01-03\n'
        options = files.ImportOptions(score=["a,b:asc", "c"], at="on", dry_run=True, **options)
        source, settings = io.BytesIO(pack(text)), {"title": "é&=", "min_score": None}
        return files.import_file(boards, name, source, options, settings=settings)

    with pytest.raises(rankboard.InvalidInput, match="--decimal-mark") as stop:
        run(remote)
    chosen = stop.value.question.choices[1].options
    report = run(remote, **chosen)
    assert (report.top[0].player, report.top[0].score) == ("<i>", [Decimal("1.234"), 2])
    with rankboard.connect(":memory:") as own:
        assert report == run(own, **chosen)
    with pytest.raises(rankboard.BoardNotFound):
        remote.get(name)


def test_the_commands_import_and_back_up_through_a_server(server, name, tmp_path):
    def command(*arguments, **more):
        line = [*RANKBOARD, *arguments, "--store", server.url]
        environment = os.environ | {"RANKBOARD_KEY": ADMIN_KEY}
        return subprocess.check_output(line, env=environment, **more).decode()

    assert "into new board" in command("import", name, "-", "--order", "asc", input=SMALL)
    saved = tmp_path / "saved"
    assert command("backup", saved, "--board", name) == "Backed up 1 board with 2 entries.\n"
    with rankboard.connect(":memory:") as own:
        files.restore(own, saved)
        assert [it.player for it in own.get(name).top()] == ["ana", "bo"]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_an_import_is_in_the_trail_under_its_keys_name(server, name, pack):
    kim, url = server.client(named("kim")), f"/leaderboards/kart-{name}"
    # The first makes the board whole, and the last adds to it. A dry run is no action.
    for query in ({}, {"dry_run": True}, {}):
        body = pack(SMALL) if not query else SMALL
        assert kim.post(f"{url}/import", params=query, content=body).is_success
    actions = kim.get(f"{url}/actions").json()["actions"]
    assert [(it["by"], it["verb"], it["after"]) for it in actions] == [
        ("kim", "import", {"rows": 2})
    ] * 2


def test_a_key_with_boards_imports_and_backs_up_only_those(server, remote, url, name):
    def restored(key):
        own = rankboard.connect(":memory:")
        files.restore(own, io.BytesIO(server.client(key).get("/backup").content))
        with own:
            return [it.name for it in own.list()], list(own.bans()), list(own.actions())

    kim = server.client(named("kim"))
    assert kim.post(f"{url}/import", content=SMALL).status_code == 401
    adopting = {"settings": '{"sorted_set": "sessions"}'}
    assert (
        kim.post("/leaderboards/kart-x/import", params=adopting, content=SMALL).status_code == 403
    )
    server.admin.post(f"{url}/import", content=SMALL)
    kim.post(f"/leaderboards/kart-{name}/import", content=SMALL)
    remote.ban("cheat")

    everything, bans, actions = restored(ADMIN_KEY)
    assert {name, f"kart-{name}"} <= set(everything)
    assert (bans, actions[0].verb) == (["cheat"], "ban")
    assert restored(named("kim")) == ([it for it in everything if it.startswith("kart-")], [], [])
    assert restored(named("new")) == ([], [], [])
    for other in (name, "missing"):
        assert kim.get("/backup", params={"only": f"kart-{name},{other}"}).status_code == 401


def test_the_body_is_never_a_path_or_a_url(server, remote, url, name, tmp_path):
    (path := tmp_path / "scores.csv").write_bytes(SMALL)
    for body in (str(path), path.as_uri(), f"redis://127.0.0.1:{server.port}"):
        reply = server.admin.post(f"{url}/import", content=body)
        assert "no row with both a player and a score" in reply.json()["detail"]
    assert "not a parameter" in server.admin.post(f"{url}/import?key=k", content=SMALL).text
    assert server.admin.post(f"{url}/import", files={"file": SMALL}).status_code == 400
    with pytest.raises(rankboard.Unsupported, match="needs the store itself"):
        files.import_file(remote, name, f"redis://127.0.0.1:{server.port}")
    assert server.admin.get(url).status_code == 404


def test_an_upload_that_is_too_large_leaves_nothing(server, url):
    body = SMALL + b"\n" * (MOST_BYTES - len(SMALL) + 1)
    for content in (body, iter([body])):  # with its length declared, and without
        assert server.admin.post(f"{url}/import", content=content).status_code == 413
    assert (server.admin.get(url).status_code, temporary_files(server)) == (404, [])


def test_uploads_are_limited_and_leave_nothing_if_they_stall_or_are_cut_off(server, url):
    with begin_upload(server, url) as stalled, begin_upload(server, url) as cut:
        eventually(lambda: len(temporary_files(server)) == limits.IMPORTS)
        assert server.admin.post(f"{url}/import", content=SMALL).json()["code"] == "overloaded"
        cut.close()
        assert stalled.recv(100).startswith(b"HTTP/1.1 408")
    eventually(lambda: not temporary_files(server))
    assert server.admin.get(url).status_code == 404
    assert server.admin.post(f"{url}/import", content=SMALL).json()["rows"] == 2


def test_a_key_that_is_withdrawn_during_its_upload_imports_nothing(tmp_path):
    (keys := tmp_path / "keys.toml").write_text(keys_file(kim="admin", lee="admin"))
    command, url = [*RANKBOARD, "serve", "--port", 0], "/leaderboards/b"
    with running(command, {"RANKBOARD_KEYS_FILE": keys.name}, tmp_path) as server:
        headers = bearing(named("kim")) | {"Content-Length": len(SMALL), "Expect": "100-continue"}
        with server.begin(f"POST {url}/import", headers) as upload:
            assert upload.recv(100).startswith(b"HTTP/1.1 100")
            keys.write_text(keys_file(lee="admin"))
            eventually(lambda: server.client(named("kim")).get("/whoami").status_code == 401)
            upload.sendall(SMALL)
            assert upload.recv(100).startswith(b"HTTP/1.1 401")
        assert server.client(named("lee")).get(url).status_code == 404


def test_the_worker_answers_while_its_child_imports_and_outlives_it(server, url):
    with ThreadPoolExecutor() as pool:
        sent = pool.submit(server.admin.post, f"{url}/import", content=LARGE)
        # Until the child has started its own program, the worker's thread is waiting for it.
        eventually(
            lambda: any(
                b"child_import" in Path(f"/proc/{pid}/cmdline").read_bytes()
                for pid in children(server)
            )
        )
        (child,) = children(server)
        os.kill(child, signal.SIGSTOP)
        assert server.client().get(url).status_code == 404
        os.kill(child, signal.SIGKILL)
        assert sent.result().json()["code"] == "outcome_unknown"
    assert (server.admin.get(url).status_code, temporary_files(server)) == (404, [])


@pytest.mark.parametrize("store", ["boards.db", ":memory:"])
def test_large_transfers_leave_the_worker_free(tmp_path, store):
    with serving_in(tmp_path, store if store == ":memory:" else tmp_path / store) as server:
        admin, answered = server.admin, 0
        admin.put("/leaderboards/other")
        before = server.megabytes()

        def submit():
            reply = admin.post("/leaderboards/other/scores", json={"player": "ana", "score": 1})
            assert reply.is_success

        with ThreadPoolExecutor() as pool:
            sent = pool.submit(admin.post, "/leaderboards/big/import", content=LARGE)
            while not sent.done():
                # The importer has a scratch file beside the upload, if it runs in the worker.
                was_busy = children(server) or len(temporary_files(server)) > 1
                submit()
                answered += bool(was_busy and not sent.done())
                if store != ":memory:":
                    assert server.megabytes() - before < len(LARGE) / 2**20
                threading.Event().wait(0.01)
        assert (sent.result().json()["rows"], answered > 2) == (ROWS, True)

        # These callers read almost nothing, so their backups stay under way.
        unread = [server.begin("GET /backup", bearing(ADMIN_KEY)) for _ in range(limits.BACKUPS)]
        assert all(it.recv(100).startswith(b"HTTP/1.1 200") for it in unread)
        submit()
        assert admin.get("/backup").json()["code"] == "overloaded"
        for it in unread:
            it.close()
        eventually(lambda: not temporary_files(server))
        with rankboard.connect(server.url, key=ADMIN_KEY) as remote:
            moved = files.backup(remote, tmp_path / "saved")
        assert (moved.boards, moved.entries) == (["big", "other"], ROWS + 1)


def test_a_backup_that_fails_midway_has_no_end(monkeypatch):
    sent = []

    def write_and_fail(file, *_):
        file.write(random.Random(0).randbytes(500_000))
        raise rankboard.StoreUnavailable("gone")

    async def main():
        async with rankboard.connect_async(":memory:") as boards:
            app = create_app(boards, admin_key=ADMIN_KEY)

            async def overheard(scope, receive, send):
                await app(scope, receive, lambda message: sent.append(message) or send(message))

            transport, headers = httpx.ASGITransport(overheard), bearing(ADMIN_KEY)
            async with httpx.AsyncClient(transport=transport, headers=headers) as http:
                await http.post("http://localhost/leaderboards/b/import", content=SMALL)
                assert (await (await boards.get("b")).top()).total == 2
                sent.clear()
                with pytest.raises(rankboard.StoreUnavailable):
                    await http.get("http://localhost/backup")

    monkeypatch.setattr(writing, "write_board", write_and_fail)
    asyncio.run(main())
    assert sent[0]["status"] == 200
    assert all(message["more_body"] for message in sent[1:])
    with pytest.raises(EOFError):
        gzip.decompress(b"".join(message["body"] for message in sent[1:]))


def test_a_cut_backup_that_looks_finished_does_not_replace_a_whole_one(server, url, name, tmp_path):
    server.admin.post(f"{url}/import", content=SMALL)
    whole = server.admin.get(f"/backup?only={name}").content
    (saved := tmp_path / "saved").write_bytes(whole)
    without_its_end = gzip.compress(gzip.decompress(whole)[:-9])
    bodies = [b"", whole[:-1], whole[:-8], whole[: len(whole) // 2], without_its_end]

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            body = b'{"role": "admin"}' if self.path == "/whoami" else bodies.pop()
            self.send_response_only(200)
            self.send_header("Content-Type", "application/gzip")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.01]).start()
        try:
            with rankboard.connect(f"http://127.0.0.1:{proxy.server_port}") as remote:
                while bodies:
                    with pytest.raises(rankboard.StoreUnavailable, match="cut short"):
                        files.backup(remote, saved)
        finally:
            proxy.shutdown()
    assert (list(tmp_path.iterdir()), saved.read_bytes()) == ([saved], whole)
