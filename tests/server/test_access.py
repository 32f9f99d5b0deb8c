"""Keys, tokens, private boards and blind boards."""

import base64
import json
import re
import time

import jwt
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from tests.support.server import ADMIN_KEY, TOKEN_SECRET, WRITE_KEY, token

SECRETS = ("731905", "leader", "Top Secret", "hush")


@pytest.fixture
def admin(keyed_server):
    return keyed_server.client(ADMIN_KEY)


def socket(server, path, key=None, **options):
    encoded = base64.urlsafe_b64encode((key or "").encode()).decode().rstrip("=")
    protocols = ["rankboard", f"bearer.{encoded}"] if key else None
    return connect(server.ws_url + path, subprotocols=protocols, proxy=None, **options)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.com"},
        {"Host": "localhost.example.com"},
        {"Host": "example.com@localhost"},
        {"Origin": "https://example.com"},
        {"Origin": "null"},
        {"X-Forwarded-For": "127.0.0.1"},
        {"Forwarded": "for=127.0.0.1"},
        {"X-Real-IP": "127.0.0.1"},
    ],
    ids=str,
)
def test_without_keys_a_foreign_or_forwarded_request_is_refused(http, url, headers):
    for method, path in [("PUT", url), ("GET", "/leaderboards"), ("GET", "/")]:
        reply = http.request(method, path, headers=headers)
        assert reply.status_code == 403
        assert "access-control-allow-origin" not in reply.headers
    assert http.get(url).status_code == 404


def test_without_keys_a_local_page_may_call_and_a_foreign_one_may_not_watch(open_server, http, url):
    local = "http://localhost:3000"
    assert http.put(url, headers={"Origin": local}).headers["access-control-allow-origin"] == local
    with pytest.raises(InvalidStatus):
        socket(open_server, f"{url}/live", origin="https://example.com")


ONE = {"player": "ana", "score": 1}
# method, path, body, and the least of stranger < write < admin who may
RULES = [
    ("GET", "", None, "stranger"),
    ("GET", "/settings", None, "stranger"),
    ("POST", "/among", {"players": []}, "stranger"),
    ("PUT", "", {}, "write"),
    ("GET", "/export", None, "write"),
    ("POST", "/scores", ONE, "write"),
    ("POST", "/close", None, "write"),
    ("PUT", "/members/bo", None, "write"),
    ("PATCH", "/players/ana", {"name": "A"}, "write"),
    ("PATCH", "/players/ana", {"score": 0}, "admin"),
    ("POST", "/scores?backfill=true", ONE, "admin"),
    ("PATCH", "/settings", {"title": "x"}, "admin"),
    ("DELETE", "/players/ana", None, "admin"),
    ("PUT", "/bans/ana", None, "admin"),
    ("GET", "/bans", None, "admin"),
    ("DELETE", "", None, "admin"),
]


@pytest.mark.parametrize(("method", "path", "body", "least"), RULES, ids=str)
def test_each_key_may_do_its_part_and_no_more(keyed_server, admin, url, method, path, body, least):
    admin.put(url)
    admin.post(f"{url}/scores", json=ONE)
    before = admin.get(f"{url}/view").json()
    callers = [("wrong", "guess", 401), ("stranger", None, 401)]
    callers += [("player", token("ana"), 403), ("write", WRITE_KEY, 403), ("admin", ADMIN_KEY, 0)]
    for role, key, refusal in callers:
        reply = keyed_server.client(key).request(method, url + path, json=body)
        if role == least:
            assert reply.is_success
            break
        assert reply.status_code == refusal
        assert admin.get(f"{url}/view").json() == before


def test_only_an_admin_may_erase_or_adopt_a_sorted_set(keyed_server, url):
    writer = keyed_server.client(WRITE_KEY)
    assert writer.delete("/players/ana").status_code == 403
    assert writer.put(url, json={"sorted_set": "sessions"}).status_code == 403


def test_a_token_writes_only_its_own_undated_score(keyed_server, admin, url):
    admin.put(url, json={"player_writes": True, "keep": "sum"})
    ana, bo = (keyed_server.client(token(player)) for player in ("ana", "7"))
    for body in [{**ONE, "player": "7"}, [ONE, {**ONE, "player": 7}]]:
        assert ana.post(f"{url}/scores", json=body).status_code == 403
    assert ana.post(f"{url}/scores", json={**ONE, "at": "2020-01-01T00:00:00Z"}).status_code == 403
    assert ana.put(f"{url}/members/7").status_code == 403
    assert admin.get(f"{url}/view").json()["members"] == 0

    same_key = {"Idempotency-Key": "k"}
    assert ana.post(f"{url}/scores", json=ONE, headers=same_key).json()["outcome"] == "added"
    other = bo.post(f"{url}/scores", json={"player": 7, "score": 2}, headers=same_key).json()
    assert (other["replayed"], other["entry"]["player"]) == (False, "7")


@pytest.mark.parametrize(
    ("claims", "secret", "algorithm"),
    [
        ({"sub": "ana", "exp": 1}, TOKEN_SECRET, "HS256"),
        ({"sub": "ana"}, TOKEN_SECRET, "HS256"),
        ({"exp": 2**33}, TOKEN_SECRET, "HS256"),
        ({"sub": "", "exp": 2**33}, TOKEN_SECRET, "HS256"),
        ({"sub": "ana", "exp": 2**33, "boards": "board"}, TOKEN_SECRET, "HS256"),
        ({"sub": "ana", "exp": 2**33}, "x" * 32, "HS256"),
        ({"sub": "ana", "exp": 2**33}, None, "none"),
    ],
)
def test_a_bad_token_is_refused(keyed_server, claims, secret, algorithm):
    reply = keyed_server.client(jwt.encode(claims, secret, algorithm)).get("/whoami")
    assert (reply.status_code, reply.headers["www-authenticate"]) == (401, "Bearer")


def test_a_private_board_opens_to_a_key_or_a_token_that_names_it(keyed_server, admin, url, name):
    admin.put(url, json={"private": True})
    for key, status in [
        (None, 401),
        (token("ana", boards=["another"]), 403),
        (token("ana", boards=[name]), 200),
        (WRITE_KEY, 200),
    ]:
        client = keyed_server.client(key)
        assert client.get(url).status_code == status
        listed = [board["name"] for board in client.get("/leaderboards?size=1000").json()["boards"]]
        assert (name in listed) == (status == 200)
        with socket(keyed_server, f"{url}/live", key) as live:
            assert json.loads(live.recv(10))["type"] == ("view" if status == 200 else "error")


def test_making_a_board_private_takes_hold_at_once_on_every_worker(keyed_server, admin, url):
    def statuses():
        fresh = {"Connection": "close"}
        return {keyed_server.client().get(url, headers=fresh).status_code for _ in range(20)}

    admin.put(url)
    assert statuses() == {200}
    with socket(keyed_server, f"{url}/live") as live:
        live.recv(10)
        admin.patch(f"{url}/settings", json={"private": True})
        assert statuses() == {401}
        assert json.loads(live.recv(10))["code"] == "unauthorized"
    admin.patch(f"{url}/settings", json={"private": False})
    assert statuses() == {200}


def test_a_viewer_is_dropped_when_their_token_expires(keyed_server, admin, url, name):
    admin.put(url, json={"private": True})
    expiring = token("ana", boards=[name], exp=int(time.time()) + 3)
    with socket(keyed_server, f"{url}/live", expiring) as live:
        assert [json.loads(live.recv(10))["type"] for _ in range(2)] == ["view", "error"]
        with pytest.raises(ConnectionClosed, match="4401"):
            live.recv(10)


def walk(server, key, name):
    """Call every route in the OpenAPI document as well as it can be called: its status and text."""
    client, me = server.client(key), {"player": "me", "score": 5}
    values = {"score": "5", "percentile": "100", "boards": name, "player": "me"}
    bodies = {
        "scores": [me, [me], {**me, "if_score": 5}],
        "among": [{"players": ["leader-1", "me"]}],
        "{player}": [{"name": "Me"}],
    }
    for path, operations in client.get("/openapi.json").json()["paths"].items():
        target = path.format(board=name, player="me")
        for method, operation in operations.items():
            if path.endswith("/close") or (method == "delete" and key == ADMIN_KEY):
                continue  # closing is allowed, and is meant to reveal
            named = [p["name"] for p in operation["parameters"] if p["in"] == "query"]
            query = {p: values[p] for p in named if p in values}
            if path.endswith("/live"):
                with socket(server, f"{target}?player=me", key) as live:
                    text = live.recv(10)
                yield path, method, json.loads(text)["type"] == "view", text
                continue
            choices = bodies.get(path.rpartition("/")[2], [{}])
            for body in choices if "requestBody" in operation else [None]:
                with client.stream(method, target, params=query, json=body) as reply:
                    endless = reply.headers.get("content-type") == "text/event-stream"
                    text = next(reply.iter_text()) if endless else reply.read().decode()
                yield path, method, reply.is_success, text


def guarded_board(admin, url, **settings):
    admin.put(url, json={"player_writes": True, **settings})
    leader = {"player": "leader-1", "score": 731905, "name": "Top Secret", "metadata": {"hush": 1}}
    assert admin.post(f"{url}/scores", json=[leader, {"player": "me", "score": 5}]).is_success


def leaks(text):
    found = [secret for secret in SECRETS if re.search(rf"(?<![\w.]){secret}(?![a-z\d])", text)]
    return found + re.findall(r'"(?:rank|score|position|percentile|buckets|count)":[\[\d]', text)


@pytest.mark.parametrize("role", ["stranger", "player", "write"])
def test_no_route_shows_a_blind_board_until_it_closes(keyed_server, admin, url, name, role):
    key = {"stranger": None, "player": token("me"), "write": WRITE_KEY}[role]
    guarded_board(admin, url, blind=True)
    replies = list(walk(keyed_server, key, name))
    assert len(replies) > 30
    assert [(path, leaks(text)) for path, _, _, text in replies if leaks(text)] == []
    # Neither the outcome of a score nor a failed if_score may hint at what is held.
    outcomes = re.findall(r'"(?:outcome|code)":"(\w+)"', "".join(text for *_, text in replies))
    assert not {"added", "changed", "unchanged", "score_conflict"} & set(outcomes)
    assert ("accepted" in outcomes) == (role != "stranger")
    view = keyed_server.client(key).get(f"{url}/view").json()
    assert (view["hidden"], view["members"], view["total"]) == (True, 2, 2)
    assert leaks(admin.get(f"{url}/view").text)
    assert not leaks(admin.get(f"{url}/view?public=true").text)

    admin.post(f"{url}/close")
    revealing = {path for path, _, _, text in walk(keyed_server, key, name) if leaks(text)}
    assert len(revealing) >= 11


@pytest.mark.parametrize("role", ["stranger", "player"])
def test_no_route_shows_a_private_board(keyed_server, admin, url, name, role):
    key = token("me", boards=["another"]) if role == "player" else None
    guarded_board(admin, url, private=True, title="Top Secret")
    replies = list(walk(keyed_server, key, name))
    assert [(path, leaks(text)) for path, _, _, text in replies if leaks(text)] == []
    assert {path for path, _, succeeded, _ in replies if succeeded} == {
        *("/leaderboards", "/whoami", "/healthz", "/readyz", "/openapi.json")
    }
    allowed = walk(keyed_server, token("me", boards=[name]), name)
    assert len({path for path, _, _, text in allowed if leaks(text)}) >= 11


def test_keys_stay_out_of_the_log(keyed_server, url):
    with socket(keyed_server, f"{url}/live", ADMIN_KEY) as live:
        assert json.loads(live.recv(10))["code"] == "board_not_found"
    assert ADMIN_KEY not in keyed_server.log()
