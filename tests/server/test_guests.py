"""Guests: their tokens, their names, and the limits that they share with their address."""

import itertools
import json
import time
from contextlib import ExitStack

import jwt
import pytest
from websockets.sync.client import connect

from rankboard import InvalidInput
from rankboard.model import limits
from rankboard.server import create_app
from rankboard.server.callers.addresses import Proxies
from rankboard.server.problems import RateLimited
from rankboard.server.traffic.load import Rate
from tests.support.server import (
    ADMIN_KEY,
    KEYS,
    TOKEN_SECRET,
    after,
    bearing,
    eventually,
    guest_token,
    running,
    token,
)

LOWERED = {
    "GUESTS_PER_HOUR": 3,
    "PLAYER_WRITES_PER_MINUTE": 10,
    "GUEST_WRITES_PER_MINUTE": 25,
    "VIEWERS": 4,
    "PLAYER_SHARE": 4,
}
_hosts = itertools.count(1)


@pytest.fixture(scope="module")
def blocklist(tmp_path_factory):
    file = tmp_path_factory.mktemp("guests") / "blocked.txt"
    file.write_bytes("rude\r\n# kind\r\n=rat\r\n".encode("utf-8-sig"))
    return file


@pytest.fixture(scope="module")
def server(blocklist):
    """The test is its proxy, so that a header can say where each guest is."""
    program = after(f"from rankboard.model import limits; vars(limits).update({LOWERED})")
    command = [*program, "serve", "--port", 0, "--guests", "--trusted-proxies", "127.0.0.1"]
    env = {**KEYS, "RANKBOARD_NAME_BLOCKLIST": str(blocklist)}
    with running(command, env, blocklist.parent) as server:
        yield server
        assert "Traceback" not in server.log()


@pytest.fixture
def board(server, url):
    server.client(ADMIN_KEY).put(url, json={"player_writes": True})
    return url


def elsewhere():
    """The header of a caller at an address that no other test has."""
    return {"X-Forwarded-For": f"2001:db8:{next(_hosts):x}::1"}


def test_a_guest_plays_and_is_still_themselves_after_a_renewal(server, board):
    made = server.client().post("/guests", headers=elsewhere())
    guest = made.json()
    assert (made.status_code, made.headers["cache-control"]) == (201, "no-store")
    assert guest["expires"] > time.time() + 365 * 86_400
    assert server.client().post("/guests", headers=elsewhere()).json()["player"] != guest["player"]

    claims = jwt.decode(guest["token"], options={"verify_signature": False})
    nearly_over = jwt.encode({**claims, "exp": time.time() + 60}, TOKEN_SECRET)
    renewed = server.client(nearly_over).post("/guests")
    assert (renewed.status_code, renewed.json()["player"]) == (200, guest["player"])
    client = server.client(renewed.json()["token"])
    who = client.get("/whoami").json()
    assert (who["guest"], who["expires"]) == (True, renewed.json()["expires"])
    assert who["expires"] >= guest["expires"]
    entry = client.post(f"{board}/scores", json={"score": 3, "name": " Ana "}).json()["entry"]
    assert (entry["player"], entry["name"]) == (guest["player"], "Ana")

    over = jwt.encode({**claims, "exp": 1}, TOKEN_SECRET)
    assert server.client(over).post("/guests").status_code == 401


def test_no_other_token_becomes_a_guests(server):
    player = server.client().post("/guests", headers=elsewhere()).json()["player"]
    for other in (token("ana"), token("ana", guest=True), token(player)):
        assert server.client(other).post("/guests").status_code == 403
        assert "guest" not in server.client(other).get("/whoami").json()


def test_guests_are_off_unless_asked_for_and_need_a_secret(http, monkeypatch):
    assert "--guests" in http.post("/guests").json()["detail"]
    with pytest.raises(InvalidInput, match="RANKBOARD_TOKEN_SECRET"):
        create_app(":memory:", admin_key="x", guests=True)
    for value, cause in [("true", "RANKBOARD_TOKEN_SECRET"), ("maybe", "true or false")]:
        monkeypatch.setenv("RANKBOARD_GUESTS", value)
        with pytest.raises(InvalidInput, match=cause):
            create_app(":memory:")


def test_an_address_has_only_so_many_new_guests_but_may_renew_them(server):
    here, stranger = elsewhere(), server.client()
    forged = [{"X-Forwarded-For": f"198.51.100.{n}, {here['X-Forwarded-For']}"} for n in range(4)]
    *made, refused = [stranger.post("/guests", headers=each) for each in forged]
    assert [reply.status_code for reply in made] == [201] * 3
    assert (refused.status_code, refused.json()["code"]) == (429, "rate_limited")
    assert 60 < int(refused.headers["retry-after"]) <= 3600
    assert server.client(made[0].json()["token"]).post("/guests", headers=here).status_code == 200
    assert stranger.post("/guests", headers=elsewhere()).status_code == 201


def test_by_default_no_forwarded_address_is_believed_and_the_log_says_so(tmp_path):
    program = after("from rankboard.model import limits; limits.GUESTS_PER_HOUR = 2")
    with running(
        [*program, "serve", "--port", 0], KEYS | {"RANKBOARD_GUESTS": "1"}, tmp_path
    ) as it:
        replies = [it.client().post("/guests", headers=elsewhere()) for _ in range(3)]
        assert [reply.status_code for reply in replies] == [201, 201, 429]
        assert it.log().count("--trusted-proxies") == 1


def test_a_stock_of_guests_shares_one_limit_on_writes(server, board):
    def write(key, count, where):
        reply = server.client(key).post(
            f"{board}/scores", json=[{"score": 1}] * count, headers=where
        )
        return reply.status_code

    here, (a, b, c, d) = elsewhere(), map(guest_token, "abcd")
    # What a guest is refused costs their neighbours nothing.
    assert [write(a, 10, here), write(a, 10, here), write(a, 1, elsewhere())] == [200, 429, 429]
    assert [write(b, 10, here), write(c, 5, here), write(d, 1, here)] == [200, 200, 429]
    assert [write(d, 1, elsewhere()), write(token("ana"), 10, here)] == [200, 200]


def test_a_stock_of_guests_has_one_share_of_viewers_and_crowds_out_nobody_else(server, board):
    with ExitStack() as open_views:

        def watch(key, where):
            address, headers = f"{server.ws_url}{board}/live", bearing(key) | where
            live = open_views.enter_context(
                connect(address, additional_headers=headers, proxy=None)
            )
            return json.loads(live.recv(10))["status"]

        here = elsewhere()
        assert [watch(guest_token(player), here) for player in "abc"] == ["open", "open", 503]
        assert [watch(guest_token(player), elsewhere()) for player in "def"] == [
            "open",
            "open",
            503,
        ]
        assert [watch(token("ana"), here), watch(None, here)] == ["open", "open"]


def test_a_rate_counts_only_so_many_names(monkeypatch):
    monkeypatch.setattr(limits, "COUNTED_CALLERS", 2)
    rate = Rate(1, "calls")
    for name in "abc":
        rate.spend(1, name)
    with pytest.raises(RateLimited):
        rate.spend(1, "b")
    rate.spend(1, "a")


@pytest.mark.parametrize(
    ("trusted", "peer", "lines", "origin"),
    [
        ("", "192.0.2.1", ["192.0.2.9"], "192.0.2.1"),
        ("", "::ffff:192.0.2.1", [], "192.0.2.1"),
        ("", "2001:db8:0:1ff:1:2:3:4", [], "2001:db8:0:100::/56"),
        ("", "fe80::1%eth0", [], "fe80::/56"),
        ("", None, ["192.0.2.9"], "an unknown address"),
        ("10.0.0.0/8", "192.0.2.1", ["192.0.2.9"], "192.0.2.1"),
        ("10.0.0.0/8", "10.0.0.1", [], "10.0.0.1"),
        ("10.0.0.0/8", "::ffff:10.0.0.1", ["192.0.2.9, 192.0.2.1,10.0.0.2"], "192.0.2.1"),
        ("10.0.0.0/8", "10.0.0.1", ["192.0.2.9", "192.0.2.1", "10.0.0.2"], "192.0.2.1"),
        ("10.0.0.0/8", "10.0.0.1", ["192.0.2.9, unknown"], "10.0.0.1"),
        ("10.0.0.1, ::1", "::1", ["192.0.2.1:5000"], "192.0.2.1"),
        (["10.0.0.1", "::1"], "10.0.0.1", ["[2001:db8::1]:5000"], "2001:db8::/56"),
        ("0", "10.0.0.1", ["192.0.2.9"], "10.0.0.1"),
        ("1", None, ["192.0.2.9, 192.0.2.1"], "192.0.2.1"),
        ("1", "10.0.0.1", ["192.0.2.1", "192.0.2.9"], "10.0.0.1"),
        ("1", "10.0.0.1", ["\xff"], "10.0.0.1"),
        ("2", "10.0.0.1", ["192.0.2.9, 192.0.2.1, 192.0.2.2"], "192.0.2.1"),
        ("2", "10.0.0.1", ["192.0.2.9"], "10.0.0.1"),
        ("header:Fly-Client-IP", "10.0.0.1", ["192.0.2.9"], "192.0.2.7"),
        ("header:X-Real-IP", "10.0.0.1", ["192.0.2.9"], "10.0.0.1"),
    ],
)
def test_which_address_counts(trusted, peer, lines, origin):
    headers = [(b"x-forwarded-for", line.encode("latin-1")) for line in lines]
    scope = {"client": peer and (peer, 1), "headers": [*headers, (b"fly-client-ip", b"192.0.2.7")]}
    assert Proxies(trusted).origin(scope) == origin


@pytest.mark.parametrize("trusted", ["*", "0.0.0.0/0", "::/0", "nginx", "1,10.0.0.1", "header:"])
def test_proxies_that_cannot_be_meant_are_refused(trusted):
    with pytest.raises(InvalidInput, match=r"trusted_proxies.*number of proxies"):
        create_app(":memory:", trusted_proxies=trusted)


def test_the_blocklist_is_read_as_editors_save_it_and_again_as_it_changes(server, board, blocklist):
    def takes(name, key=None):
        headers = elsewhere() | bearing(key or guest_token(f"g{next(_hosts)}"))
        body = {"score": 1, "name": name}
        reply = server.client().post(f"{board}/scores", json=body, headers=headers)
        return {200: True, 422: False}[reply.status_code]

    assert list(map(takes, ["Rüde", "rat", "Pirate", "kind"])) == [False, False, True, True]
    assert takes("rude", token("bo"))
    server.client(ADMIN_KEY).patch(f"{board}/settings", json={"check_names": True})
    assert not takes("rude", token("bo"))

    saved = blocklist.with_name("new")
    saved.write_text("kind\n", "utf-16")
    saved.replace(blocklist)
    eventually(lambda: not takes("rude") and "BLOCKLIST: is not UTF-8" in server.log())
    blocklist.write_text("kind\n", "utf-8")
    eventually(lambda: takes("rude") and not takes("kind"))


@pytest.mark.parametrize(("saved", "cause"), [(None, "cannot be read"), (b"r\xfcde", "not UTF-8")])
def test_a_blocklist_that_cannot_be_read_is_refused(tmp_path, monkeypatch, saved, cause):
    if saved:
        (tmp_path / "list").write_bytes(saved)
    monkeypatch.setenv("RANKBOARD_NAME_BLOCKLIST", str(tmp_path / "list"))
    with pytest.raises(InvalidInput, match=f"RANKBOARD_NAME_BLOCKLIST: .*{cause}"):
        create_app(":memory:")
