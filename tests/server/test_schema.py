"""Requests generated from the OpenAPI document get no 5xx, and no reply that breaks it."""

import subprocess
import sys
from pathlib import Path

from tests.support.server import ADMIN_KEY, serving

# Mostly a board and a player that exist, or nearly every request would end at a 404.
CONFIGURATION = """
[dictionaries]
boards = { values = ["plain", "rich"] }
players = { values = ["ana", "bo"] }
periods = { values = ["all-time", "weekly", "2020"] }
numbers = { values = ["0", "7", "99.5"] }

[parameters]
"path.board" = { dictionary = "boards", probability = 0.9 }
"query.boards" = { dictionary = "boards", probability = 0.9 }
"path.player" = { dictionary = "players", probability = 0.7 }
"query.period" = { dictionary = "periods", probability = 0.8 }
"query.score" = { dictionary = "numbers", probability = 0.7 }
"query.percentile" = { dictionary = "numbers", probability = 0.7 }
"""
CHECKS = "not_a_server_error,content_type_conformance,response_schema_conformance"
RICH = {"periods": ["all-time", "weekly", "yearly"], "segments": ["a"], "decimals": 2}
# In a second pass, since they would leave nothing for the others to find.
DESTRUCTIVE = "delete_board|close_board|update_settings|ban_player|remove_player|erase_player"


def test_generated_requests(tmp_path):
    (tmp_path / "schemathesis.toml").write_text(CONFIGURATION)
    with serving(tmp_path / "boards.db", keys=True) as server:
        admin = server.client(ADMIN_KEY)
        for board, settings in {"plain": {}, "rich": RICH}.items():
            admin.put(f"/leaderboards/{board}", json=settings)
            entries = [{"player": p, "score": 7, "name": p, "metadata": {}} for p in ("ana", "bo")]
            admin.post(f"/leaderboards/{board}/scores", json=entries)
        for choice in (
            # An event stream has no end to wait for.
            f"--exclude-operation-id-regex=^({DESTRUCTIVE}|stream_events)$",
            f"--include-operation-id-regex=^({DESTRUCTIVE})$",
        ):
            command = [
                *(Path(sys.executable).with_name("schemathesis"), "run", choice),
                *(f"{server.url}/openapi.json", f"--url={server.url}", f"--checks={CHECKS}"),
                *("--seed=1", "--max-examples=15", "--phases=fuzzing", "--no-color"),
                *("--suppress-health-check=all", f"--header=Authorization: Bearer {ADMIN_KEY}"),
            ]
            done = subprocess.run(command, cwd=tmp_path, env={}, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr
        assert '"level": "error"' not in server.log()
        counted = admin.get("/metrics").text
    for operation in ("get_page", "get_standing", "submit_scores", "get_view", "rank_among"):
        assert f'operation="{operation}",status="200"' in counted
