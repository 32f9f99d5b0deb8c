"""The verbs, in real processes."""

import codecs
import gzip
import json
import os
import subprocess
import sys
import time

import pytest

import rankboard
from tests.files.helpers import names, scores
from tests.support.server import RANKBOARD, serving
from tests.support.valkey import empty_store


@pytest.fixture
def run(tmp_path):
    def run(*arguments, stdin=b"", status=0):
        done = subprocess.run(
            [*RANKBOARD, *arguments], input=stdin, capture_output=True, cwd=tmp_path
        )
        assert done.returncode == status, done.stderr.decode()
        return done.stderr if status else done.stdout

    return run


def test_sqlite_to_valkey_and_back_gives_an_identical_export(run, request):
    text = "Runner;Time;Land\nZoë;1:02,5;NO\n=x;59,31;SE\n007;1:02,5;NO\nbo;DNF;NO\n"
    options = ["--order", "asc", "--segment", "Land", "--skip-bad-rows", "--json"]
    done = json.loads(run("import", "b", "-", *options, stdin=gzip.compress(text.encode("utf-16"))))
    assert (done["outcome"], done["rows"], done["skipped"]) == ("created", 3, 1)
    first = run("export", "b")
    assert [line.split(",")[2:4] for line in first.decode().splitlines()[1:]] == [
        ["'=x", "59.31"],
        ["Zoë", "62.50"],
        ["007", "62.50"],
    ]
    with empty_store(request, "valkey") as valkey:
        assert run("copy", "rankboard.db", valkey.url) == b"Copied 1 board with 3 entries.\n"
        backup = run("backup", "-", "--store", valkey.url)
    run("restore", "-", "--store", "back.db", stdin=backup)
    assert run("export", "b", "--store", "back.db") == first


def test_a_dry_run_and_a_missing_file_leave_no_store_behind(run, tmp_path):
    printed = run("import", "b", "-", "--dry-run", stdin=b"player,score\nana,5\n").decode()
    assert printed.splitlines()[-2:] == [
        "   1  ana         5",
        "Would import 1 row for 1 player into b.",
    ]
    error = run("import", "b", "missing.csv", status=1)
    assert error == b"error: cannot read missing.csv: No such file or directory\n"
    assert list(tmp_path.iterdir()) == []


def test_a_killed_import_is_finished_by_a_rerun_beside_a_live_server(run, tmp_path):
    path, rows = tmp_path / "rankboard.db", 4000
    (tmp_path / "games.csv").write_text(
        "player,score\n" + "".join(f"p{n % 500},1\n" for n in range(rows))
    )
    with rankboard.connect(path) as boards, serving(path) as server:
        board, sent = boards.create("b", keep="sum"), 0

        def play():
            nonlocal sent
            score = {"player": "live", "score": 1}
            server.client().post("/leaderboards/b/scores", json=score).raise_for_status()
            sent += 1

        play()
        command = [*RANKBOARD, "import", "b", "games.csv"]
        with subprocess.Popen(command, cwd=tmp_path) as first:
            while first.poll() is None and board.view(0).total == 1:
                time.sleep(0.005)
            first.kill()
        with subprocess.Popen(command, cwd=tmp_path) as second:
            while second.poll() is None:
                play()
        assert second.returncode == 0
        assert dict(scores(boards)) == {f"p{n}": rows // 500 for n in range(500)} | {"live": sent}
        assert board.view(0).attempts == rows + sent

        run("backup", "all.backup")
        over_http = server.client().get("/leaderboards/b/export").content
        for_excel = server.client().get("/leaderboards/b/export?excel=true").content
        assert for_excel == run("export", "b", "--excel") == codecs.BOM_UTF8 + over_http
        assert names(boards) == ["b"]
    run("restore", "all.backup", "--store", "other.db")
    assert run("export", "b", "--store", "other.db") == over_http


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_progress_bar(tmp_path):
    ours, theirs = os.openpty()
    subprocess.run(
        [*RANKBOARD, "import", "b", "-"],
        input=b"player,score\nana,5\n",
        stderr=theirs,
        cwd=tmp_path,
        env={**os.environ, "TERM": "xterm"},
        check=True,
    )
    shown = os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)
    assert b"Reading" in shown
