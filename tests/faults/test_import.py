"""A long import, beside a server and cut short."""

import subprocess
from collections import Counter

import pytest

import rankboard
from tests.faults.support import applied, post
from tests.support.server import RANKBOARD, serving

ROWS = 50_000


@pytest.fixture
def ranking(tmp_path):
    rows = "".join(f"p{n},{n * 7919 % 10_007}\n" for n in range(ROWS))
    (tmp_path / "ranking.csv").write_text(f"player,score\n{rows}")
    return tmp_path / "ranking.csv"


def test_a_server_keeps_serving_beside_an_import_which_appears_whole(url, ranking):
    written, totals = set(), Counter()
    with serving(url) as server:
        http = server.client()
        with subprocess.Popen([*RANKBOARD, "import", "big", ranking, "--store", url]) as job:
            while job.poll() is None:
                post(http, write := str(len(written))).raise_for_status()
                written.add(write)
                reply = http.get("/leaderboards/big?size=1")
                totals[reply.status_code, reply.json().get("total")] += 1
        assert job.returncode == 0
        assert set(totals) - {(200, ROWS)} == {(404, None)}
        assert http.get("/leaderboards/big").json()["total"] == ROWS
    with rankboard.connect(url) as boards:
        assert applied(boards.get("b")) == written
        assert boards.check().ok
