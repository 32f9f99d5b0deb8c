"""The OpenAPI document's examples, errors and headers are what a server sends."""

import json
import re

import pytest
from jsonschema import Draft202012Validator
from websockets.sync.client import connect

from rankboard.model import limits
from rankboard.server.openapi import document
from rankboard.server.schemas import SAMPLES
from tests.support.server import ADMIN_KEY, WRITE_KEY, bearing, guest_token, serving, token

OPERATIONS = {
    operation["operationId"]: {"path": path, "method": method, **operation}
    for path, methods in document()["paths"].items()
    for method, operation in methods.items()
}
BOARD = "/leaderboards/blitz"
USUAL = ["create_board", "submit_scores"]
# The examples that come before one, where they are not the usual ones.
BEFORE = {
    "create_board": [],
    "import_file": ["create_board"],
    "submit_scores": ["create_board"],
    "list_bans": [*USUAL, "ban_player"],
    "unban_player": [*USUAL, "ban_player"],
    "list_actions": [*USUAL, "ban_player"],
    "list_store_actions": ["ban_everywhere"],
    "list_bans_everywhere": ["ban_everywhere"],
    "unban_everywhere": ["ban_everywhere"],
}
# Those that need a board which has been closed, with prizes.
ENDED = "get_feed", "get_prize", "claim_prize", "list_winners"
PAID = {"announce": True, "prizes": [{"name": "gold", "top": 1}]}
# Those that need history, and whether the attempt in their example is held.
HELD = {"get_history": False, "list_pending": True, "void_attempt": False, "accept_attempt": True}
HELD["void_pending"] = True
LEAGUES = {"tiers": ["bronze", "silver"], "size": 2, "promote": 1}
CLANS = {"segments": ["clan"], "teams": {"by": "clan"}}
# Those that need other settings, and what their example's score then has.
RIVALS = {
    "get_league": ({"periods": ["weekly"], "leagues": LEAGUES}, {"name": "Ana"}),
    "list_teams": (CLANS, {"segments": {"clan": "red"}}),
    "get_team": (CLANS, {"segments": {"clan": "red"}}),
    "list_stages": ({"stages": ["forest"]}, {"name": "Ana", "stage": "forest"}),
    "get_attempts_left": ({"max_attempts": 3}, {}),
    "grant_attempts": ({"max_attempts": 3}, {}),
    "merge_player": ({}, {"player": SAMPLES["Merge.from"]}),
}


@pytest.fixture(scope="module")
def own_server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("reference") / "boards.db", keys=True) as server:
        yield server


@pytest.fixture
def server(own_server):
    yield own_server
    own_server.client(ADMIN_KEY).delete(BOARD)
    own_server.client(ADMIN_KEY).delete("/bans/ana")


def fits(value, schema):
    return Draft202012Validator({**schema, "components": document()["components"]}).is_valid(value)


def call(server, name, key=ADMIN_KEY, query=None, attempt=None, **changes):
    """Send an operation's example. Of an event stream, only the start is read."""
    operation = OPERATIONS[name]
    given = {place: {} for place in ("path", "query")}
    for parameter in operation["parameters"]:
        if "example" in parameter:
            given[parameter["in"]][parameter["name"]] = parameter["example"]
    if attempt:
        given["path"]["attempt"] = attempt
    if "requestBody" in operation and "content" not in changes:
        ((media, body),) = operation["requestBody"]["content"].items()
        if media == "application/json" or "json" in changes:
            changes.setdefault("json", body["example"])
        else:
            changes["content"] = body["example"]
    path, query = operation["path"].format(**given["path"]), given["query"] | (query or {})
    with server.client(key).stream(operation["method"], path, params=query, **changes) as reply:
        endless = reply.headers.get("content-type") == "text/event-stream"
        reply.sent = next(reply.iter_text()) if endless else reply.read().decode(errors="replace")
    return reply


def prepare(server, name):
    """Send what comes before an example. Returns the id of the attempt, if it needs one."""
    if name in HELD or name in RIVALS:
        settings, more = RIVALS.get(name) or ({"history": True}, {"hold": HELD[name]})
        call(server, "create_board", json=settings)
        score = {"player": "ana", "score": SAMPLES["score"], **more}
        return call(server, "submit_scores", json=score).json().get("attempt")
    if name in ENDED:
        call(server, "create_board", json=PAID)
    for earlier in ["submit_scores", "close_board"] if name in ENDED else BEFORE.get(name, USUAL):
        call(server, earlier)
    return None


def timeless(text):
    an_id = rf"{SAMPLES['attempt'][:4]}[\w-]{{{len(SAMPLES['attempt']) - 4}}}"
    text = re.sub(
        r'evt_\w{32}|guest-\w{24}|eyJ[\w.-]+|(?<="expires":) ?\d+|(?<="next":) ?"[^"]+"', "0", text
    )
    return re.sub(rf"\d{{4}}-\d\d-\d\dT[\d:.]+Z|\d{{4}}-W\d\d|\d{{16}}|{an_id}", "0", text)


def require_described(name, reply):
    responses = OPERATIONS[name]["responses"]
    described = responses.get(str(reply.status_code), responses["default"])
    if reply.is_error:
        schema = described["content"][reply.headers["content-type"]]["schema"]
        assert fits(reply.json(), schema), (name, reply.text)
    if described is responses["default"]:
        assert f"`{reply.json()['code']}` ({reply.status_code})" in described["description"]
    else:
        assert all(header in reply.headers for header in described.get("headers", ()))
    return described


@pytest.mark.parametrize("name", OPERATIONS)
def test_each_example_is_what_the_server_sends(server, name):
    attempt = prepare(server, name)
    if name == "stream_socket":
        with connect(f"{server.ws_url}{BOARD}/live", additional_headers=bearing(ADMIN_KEY)) as live:
            sent, described = live.recv(10), OPERATIONS[name]["responses"]["101"]
    else:
        reply = call(server, name, attempt=attempt)
        assert reply.is_success, reply.text
        sent, described = reply.sent, require_described(name, reply)
    if name == "list_store_actions":  # which also has what the other tests did
        sent = json.dumps({"actions": reply.json()["actions"][:1], "next": None})
    assert bool(sent) == ("content" in described)
    for media, content in described.get("content", {}).items():
        if (name, media) == ("export_ranking", "application/jsonl"):
            sent = call(server, name, query={"format": "jsonl"}).sent
        if media != "application/json":
            start, cut, _ = timeless(content["example"]).partition("...")
            assert timeless(sent)[: len(start) if cut else None] == start
        elif name == "get_openapi":
            assert content["example"].items() < json.loads(sent).items()
        else:
            assert fits(content["example"], content["schema"])
            assert json.loads(timeless(sent)) == json.loads(
                timeless(json.dumps(content["example"]))
            )


def test_a_reply_that_has_not_changed_is_304_where_the_document_says(server):
    for name, operation in OPERATIONS.items():
        if operation["method"] == "get":
            call(server, "delete_board")
            call(server, "unban_everywhere")
            prepare(server, name)
            reply = call(server, name, headers={"If-None-Match": "*"})
            assert (reply.status_code == 304) == ("304" in operation["responses"]), name
            require_described(name, reply)


def provoked(server, name):
    """The replies to an operation in many states of a board, from each kind of caller."""
    admin, operation = server.client(ADMIN_KEY), OPERATIONS[name]
    takes = {parameter["name"] for parameter in operation["parameters"]}
    ana, long_ago = {"player": "ana", "score": 1}, "2001-01-01T00:00:00Z"
    queries = [{"period": "2001"}, {"segment": "a:b"}, {"cursor": "x"}, {"score": "0.5"}]
    queries += [{"teams": True}, {"stage": "x"}, {"by_stage": True}, {"only": "x"}]
    queries = [{"x": 1}, *(q for q in [*queries, {"low": "1:00"}] if q.keys() <= takes)]
    bodies = [{"segments": {"a": "b"}}, {"score": 0.5}, {"if_score": 5}, {"at": long_ago}]
    bodies += [{"segments": {"team": "b"}}, {"min_score": "x"}, {"keep": "sum"}, {"hold": True}]
    bodies += [{"stage": "x", "score": 1}, {"stage": "x"}, {"tier": "x"}, {"guest_token": "x"}]
    bodies = [ana | body for body in bodies] if name == "submit_scores" else bodies
    yearly = {"periods": ["yearly"], "retain": 0, "segments": ["team"], "history": True}
    yearly |= PAID if name in ENDED else {}
    yearly |= RIVALS[name][0] | {"periods": ["yearly"]} if name in RIVALS else {}
    states = [{}, {"history": False}, {"private": True}, {"blind": True}, {"closes_at": long_ago}]
    states += [{"opens_at": "2199-01-01T00:00:00Z"}, "banned", "unranked", "no board"]
    for state in states:
        admin.delete(BOARD)
        if state != "no board":
            admin.put(BOARD, json=yearly)
        if state != "unranked":
            admin.post(f"{BOARD}/scores", json=ana, headers={"Idempotency-Key": "used"})
        if state == "banned":
            admin.put(f"{BOARD}/bans/ana")
        elif isinstance(state, dict):
            admin.patch(f"{BOARD}/settings", json=state)
        if state == {}:
            yield from (call(server, name, query=query) for query in queries)
        if "requestBody" in operation:
            yield call(server, name, content=b"{")
            yield call(server, name, WRITE_KEY, json=bodies[2])
            yield from (call(server, name, json=body) for body in bodies)
        for key in ("wrong", None, token("bo"), WRITE_KEY):
            yield call(server, name, key)
        yield call(server, name, headers={"Idempotency-Key": "used"})
    if name in (*RIVALS, *ENDED):
        admin.put(BOARD)
        yield call(server, name)
    if name == "submit_scores":
        admin.put(BOARD, json={"history": True, "review_top": 1, "player_writes": True})
        for _ in range(limits.PENDING_PER_PLAYER + 1):
            yield call(server, name, token("ana"), json=ana)
    if name in ("submit_scores", "join", "grant_attempts"):
        yield from refused_entry(server, name)
    if name == "import_file":
        yield from refused_files(server)
    if name == "remove_player":
        admin.put(BOARD, json={"stages": ["a", "b", "c"]})
        # Without the first, the total would pass 64 bits.
        amounts = {"a": -1, "b": 2**63 - 1, "c": 1}
        admin.post(
            f"{BOARD}/scores", json=[ana | {"stage": k, "score": v} for k, v in amounts.items()]
        )
        yield call(server, name, query={"stage": "a"})
    if name == "merge_player":
        admin.put("/bans/cheat")
        merge = {"guest_token": guest_token("cheat")}
        yield call(server, name, guest_token("ana"), json=merge)
        admin.delete("/bans/cheat")
    if name in ("merge_player", "erase_player"):
        admin.delete(BOARD)
        admin.put(BOARD, json=PAID | {"history": True})
        held = [ana | {"hold": True}, ana | {"player": SAMPLES["Merge.from"]}]
        admin.post(f"{BOARD}/scores", json=held)
        admin.post(f"{BOARD}/close")
        yield call(server, name, ADMIN_KEY if name == "merge_player" else guest_token("ana"))
    if name == "claim_prize":
        admin.patch(f"{BOARD}/settings", json=PAID | {"closes_at": long_ago})
        yield call(server, name)
    if "attempt" in takes:
        admin.put(BOARD, json={"keep": "sum", "history": True})
        # Without the first, or with the second, the total would pass 64 bits.
        amounts = [(-1, False), (9, True), (2**63 - 1, False), (1, False)]
        sent = [ana | {"score": score, "hold": hold} for score, hold in amounts]
        debt, held, *_ = admin.post(f"{BOARD}/scores", json=sent).json()["results"]
        for attempt in ("x", debt["attempt"], held["attempt"]):
            yield call(server, name, attempt=attempt)
        yield call(server, name, attempt=held["attempt"], json={"if_state": "accepted"})


def refused_files(server):
    """The replies to files that are well formed, but do not suit their board."""
    admin = server.client(ADMIN_KEY)
    yield call(server, "import_file", query={"settings": '{"keep": "sum"}'})
    admin.delete(BOARD)
    yield call(server, "import_file", query={"stage": "c"}, content="player,score,c\nana,1,?")
    yield call(server, "import_file", query={"settings": '{"min_score": "x"}'})


def refused_entry(server, name):
    """The replies to a newcomer whom a board's limits keep out."""
    admin = server.client(ADMIN_KEY)
    for limit, key in [({"max_members": 1}, ADMIN_KEY), ({"members_only": True}, token("ana"))]:
        admin.delete(BOARD)
        admin.put(BOARD, json={"max_attempts": 1, "player_writes": True, **limit})
        admin.put(f"{BOARD}/members/bo")
        yield from (call(server, name, it) for it in (key, ADMIN_KEY))
    admin.patch(f"{BOARD}/settings", json={"members_only": False})
    yield from (call(server, name) for _ in range(2))
    admin.delete(BOARD)


# A WebSocket carries its errors as messages.
@pytest.mark.parametrize("name", sorted(OPERATIONS.keys() - {"stream_socket"}))
def test_a_route_lists_the_errors_that_it_sends_and_no_others(server, name):
    sent = set()
    for reply in provoked(server, name):
        require_described(name, reply)
        if reply.is_error:
            sent.add(reply.json()["code"])
    listed = {
        code
        for status, described in OPERATIONS[name]["responses"].items()
        if status.startswith("4")
        for code in re.findall("`(.+?)`", described["description"])
    }
    # SQLite supports everything, and test_guests.py goes past the limit on guests.
    # An import conflicts only after an interruption or in a race.
    listed -= {"conflict"} if name == "import_file" else set()
    assert listed - sent <= {"unsupported", *["rate_limited"] * (name == "create_guest")}


SUBMISSION = {"player": "ana", "score": 1}


@pytest.mark.parametrize(
    ("name", "body", "taken"),
    [
        ("create_board", {"grace": None, "min_score": "-1.5"}, True),
        ("create_board", {"columns": ["a", {"name": "b", "order": "asc"}]}, True),
        ("create_board", {"columns": [{"name": "b", "colour": "red"}]}, False),
        ("create_board", {"columns": list("abcdef")}, False),
        ("create_board", {"periods": ["fortnightly"]}, False),
        (
            "create_board",
            {"periods": ["every:14d:2026-01-05", "rolling:7d"], "leagues": LEAGUES},
            True,
        ),
        ("create_board", {"periods": ["weekly"], "leagues": {"tiers": ["a"]}}, False),
        ("update_settings", CLANS, True),
        ("update_settings", {"grace": None}, True),
        ("update_settings", {"keep": "sum"}, False),
        ("update_settings", {"grace": -1}, False),
        ("submit_scores", {"player": 7, "score": "12", "metadata": {"a": [1]}}, True),
        ("submit_scores", [SUBMISSION] * 500, True),
        ("submit_scores", [SUBMISSION] * 501, False),
        ("submit_scores", SUBMISSION | {"player": ".."}, False),
        ("submit_scores", SUBMISSION | {"score": "many"}, False),
        ("edit_player", {"name": None}, True),
        ("edit_player", {"score": 0}, True),
        ("edit_player", {"score": None, "segments": {}}, False),
    ],
    ids=lambda value: str(value)[:40],
)
def test_the_document_and_the_server_agree_on_a_body(server, name, body, taken):
    prepare(server, name)
    schema = OPERATIONS[name]["requestBody"]["content"]["application/json"]["schema"]
    assert fits(body, schema) == call(server, name, json=body).is_success == taken


@pytest.mark.parametrize("name", [name for name in OPERATIONS if "requestBody" in OPERATIONS[name]])
def test_a_body_may_be_empty_unless_it_is_required(server, name):
    reply = call(server, name, attempt=prepare(server, name), content=b"")
    assert reply.is_error == OPERATIONS[name]["requestBody"]["required"]
