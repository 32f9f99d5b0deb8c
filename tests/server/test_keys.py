"""Keys as editors and shells really save them, and what ends when one is taken out."""

import json
import os
import signal
from contextlib import ExitStack

import jwt
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from rankboard import InvalidInput
from rankboard.server import create_app
from tests.support.server import RANKBOARD, bearing, eventually, running

KEY = "correct-horse-battery-staple-and-more"
SECRETS = ["admin_key", "write_key", "token_secret"]


def refusal(**arguments):
    with pytest.raises(InvalidInput) as caught:
        create_app(":memory:", **arguments)
    assert "horse" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("secret", SECRETS)
@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (f"{KEY}\r\n".encode("utf-16"), "not UTF-8"),
        (f"{KEY}\r\n".encode("utf-16-le"), "U+0000"),
        (f"{KEY}\n".encode() + f"{KEY}\r\n".encode("utf-16-le"), "U+0000"),
        (f"{KEY}\n".encode("utf-8-sig") * 2, "U+FEFF"),
    ],
    ids=["utf-16", "without its mark", "appended", "two files joined"],
)
def test_a_key_file_that_is_not_plain_text_is_refused(tmp_path, monkeypatch, secret, saved, cause):
    variable = f"RANKBOARD_{secret.upper()}_FILE"
    (tmp_path / "key").write_bytes(saved)
    monkeypatch.setenv(variable, str(tmp_path / "key"))
    assert refusal().startswith(variable)
    assert cause in refusal()


@pytest.mark.parametrize("secret", SECRETS)
@pytest.mark.parametrize("control", "\t\x1b\x1c\x7f\x85\u200b")
def test_a_control_character_is_refused_in_a_variable_or_an_argument(monkeypatch, secret, control):
    key, cause = f"{KEY}{control}{KEY}", f"U+{ord(control):04X}"
    assert cause in refusal(**{secret: key})
    monkeypatch.setenv(f"RANKBOARD_{secret.upper()}", key)
    assert cause in refusal()


def test_a_utf8_mark_is_no_part_of_a_key_and_a_file_that_goes_bad_changes_nothing(tmp_path):
    file = tmp_path / "key"
    file.write_text("old\r\n", "utf-8-sig")
    env = {"RANKBOARD_ADMIN_KEY_FILE": str(file), "RANKBOARD_WRITE_KEY": "\ufeffwriter"}
    with running([*RANKBOARD, "serve", "--port", 0], env, tmp_path) as server:

        def role(key):
            return server.client(key).get("/whoami").json().get("role")

        assert (role("old"), role("writer")) == ("admin", "write")
        for encoding, cause in [("utf-16", "not UTF-8"), ("utf-16-le", "U+0000")]:
            file.write_text("new\r\n", encoding)
            eventually(lambda cause=cause: role("old") == "admin" and cause in server.log())
        file.write_text("new\r\n", "utf-8-sig")
        eventually(lambda: (role("old"), role("new")) == (None, "admin"))


def test_a_live_view_ends_when_its_key_or_its_tokens_secret_is_taken_out(tmp_path):
    saved = {"ADMIN_KEY": "kept\ngone\ndemoted", "WRITE_KEY": "only"}
    saved["TOKEN_SECRET"] = f"{'k' * 32}\n{'g' * 32}"
    for name, text in saved.items():
        (tmp_path / name).write_text(text)
    env = {f"RANKBOARD_{name}_FILE": name for name in saved}
    kept_token, gone_token = (jwt.encode({"sub": "a", "exp": 2**33}, c * 32) for c in "kg")
    command, url = [*RANKBOARD, "serve", "--port", 0, "--board", "b"], "/leaderboards/b"
    with running(command, env, tmp_path) as server, ExitStack() as stack:

        def watch(key):
            address = f"{server.ws_url}{url}/live"
            live = stack.enter_context(
                connect(address, additional_headers=bearing(key), proxy=None)
            )
            assert json.loads(live.recv(10))["type"] == "view"
            return live

        staying = [watch(key) for key in ("kept", kept_token, None)]
        ending = [watch(key) for key in ("gone", gone_token, "only", "demoted")]
        events = stack.enter_context(server.client("gone").stream("GET", f"{url}/events"))
        (tmp_path / "WRITE_KEY").write_text("demoted")
        (tmp_path / "ADMIN_KEY").write_text("kept")
        (tmp_path / "TOKEN_SECRET").write_text("k" * 32)
        for live in ending:
            assert json.loads(live.recv(20))["status"] == 401
            with pytest.raises(ConnectionClosed, match="4401"):
                live.recv(10)
        assert b"event: error" in events.read()
        server.client("kept").post(f"{url}/scores", json={"player": "ana", "score": 1})
        assert [json.loads(live.recv(10))["total"] for live in staying] == [1, 1, 1]


def test_taking_the_last_key_out_of_its_file_withdraws_it_and_opens_nothing(tmp_path):
    (file := tmp_path / "key").write_text("only")
    env = {"RANKBOARD_ADMIN_KEY_FILE": str(file)}
    with running([*RANKBOARD, "serve", "--port", 0], env, tmp_path) as server:

        def roles():
            return [server.client(key).get("/whoami").json().get("role") for key in ("only", None)]

        file.write_text("\n")
        eventually(lambda: roles() == [None, "stranger"])
        file.write_text("only")
        eventually(lambda: roles() == ["admin", "stranger"])


def test_a_new_worker_that_cannot_read_the_file_brings_back_no_old_key(tmp_path):
    (file := tmp_path / "key").write_text("old")
    (witness := tmp_path / "witness").write_text("writer")
    env = {"RANKBOARD_ADMIN_KEY_FILE": str(file), "RANKBOARD_WRITE_KEY_FILE": str(witness)}
    with running([*RANKBOARD, "serve", "--port", 0], env, tmp_path) as server:

        def role(key):
            reply = server.client(key).get("/whoami", headers={"Connection": "close"})
            return reply.json().get("role")

        file.write_text("new")
        # Each change takes the worker a look of its own, so the files are read several times over.
        for key in ("a", "b", "c"):
            witness.write_text(key)
            eventually(lambda key=key: role(key) == "write")
        file.unlink()
        (worker,) = server.workers()
        os.kill(worker, signal.SIGKILL)
        eventually(lambda: server.workers() not in ([], [worker]) and server.answers())
        assert (role("old"), role("new")) == (None, "admin")
