"""Each limit, just inside and just outside, on a server whose memory and time are capped."""

import json
import re
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

import apsw
import pytest
from websockets.sync.client import connect

from rankboard.model import limits
from tests.support import valkey
from tests.support.server import ADMIN_KEY, KEYS, bearing, running, token

pytestmark = [pytest.mark.timeout(60), pytest.mark.skipif(sys.platform != "linux", reason="/proc")]

MEMORY_CAP = 512 << 20
# The real ones would take a gigabyte, or half a minute, to reach.
LOWERED = {"VIEWERS": 20, "QUEUED_READS": 5, "BODY_SECONDS": 4}
LAUNCH = f"""
import resource
from rankboard.cli import main
from rankboard.model import limits
resource.setrlimit(resource.RLIMIT_DATA, ({MEMORY_CAP}, {MEMORY_CAP}))
vars(limits).update({LOWERED})
main()
"""


def capped(store):
    return running([sys.executable, "-c", LAUNCH, "serve", "--store", store, "--port", 0], KEYS)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("limits") / "boards.db"


@pytest.fixture(scope="module")
def server(path):
    with capped(path) as server:
        workers = server.workers()
        yield server
        assert server.workers() == workers


@pytest.fixture
def admin(server):
    return server.client(ADMIN_KEY)


def score(**fields):
    return "POST", "/scores", {"player": "ana", "score": 1, **fields}


def scores(count):
    return "POST", "/scores", [{"player": n, "score": n} for n in range(count)]


def create(**settings):
    return "PUT", ".new", settings


def read(path):
    return "GET", path, None


def nested(depth):
    return {"a": nested(depth - 1)} if depth > 1 else {}


def in_seconds(seconds):
    # A minute's leeway on the far side, since time passes on the way.
    return (datetime.now(UTC) + timedelta(seconds=seconds + 60 * (seconds > 300))).isoformat()


KINDS = ["all-time", "daily", "weekly", "monthly", "yearly"]
# For each limit on input, a request that is `n` of it.
REQUESTS = {
    "PLAYER_BYTES": lambda n: score(player="x" * n),
    "NAME_BYTES": lambda n: score(name="x" * n),
    "TITLE_BYTES": lambda n: create(title="x" * n),
    "METADATA_BYTES": lambda n: score(metadata={"a": "x" * (n - 8)}),
    "METADATA_DEPTH": lambda n: score(metadata=nested(n)),
    "SEGMENT_VALUE_BYTES": lambda n: score(segments={"a": "x" * n}),
    "NUMBER_CHARACTERS": lambda n: score(score="1.".ljust(n, "0")),
    "AHEAD_SECONDS": lambda n: score(at=in_seconds(n)),
    "COLUMNS": lambda n: create(columns=[f"c{c}" for c in range(n)]),
    "DECIMALS": lambda n: create(decimals=n),
    "PERIOD_KINDS": lambda n: create(periods=KINDS[:n]),
    "SEGMENTS": lambda n: create(segments=[f"s{s}" for s in range(n)]),
    "PERIODS_BACK": lambda n: create(retain=n),
    "PERIODS_IN_GRACE": lambda n: create(periods=["daily"], grace=n * 86_400),
    "DURATION_SECONDS": lambda n: create(delete_after=n),
    "LIST_ITEMS": scores,
    "PAGE_SIZE": lambda n: read(f"?size={n}"),
    "PAGE_NUMBER": lambda n: read(f"?page={n}&size=1000"),
    "AROUND": lambda n: read(f"/players/bo?around={n}"),
    "VIEW_TOP": lambda n: read(f"/view?top={n}"),
    "VIEW_AROUND": lambda n: read(f"/view?around={n}"),
    "AMONG": lambda n: ("POST", "/among", {"players": list(range(n))}),
    "BUCKETS": lambda n: read(f"/distribution?buckets={n}"),
}


def assert_refused(reply, status, limit):
    """The refusal names the limit's value, in some unit."""
    assert reply.status_code == status
    detail = reply.json()["detail"].replace(",", "")
    assert re.search(rf"\b({limit}|{limit // 60}|{limit >> 10})\b", detail), detail
    assert ("retry-after" in reply.headers) == (status in (429, 503))


@pytest.mark.parametrize("limit", REQUESTS)
def test_a_limit_on_input(admin, url, limit):
    def send(n):
        method, path, body = REQUESTS[limit](n)
        return admin.request(method, url + path, json=body)

    admin.put(url, json={"segments": ["a"]})
    admin.post(f"{url}/scores", json={"player": "bo", "score": 1})
    most = getattr(limits, limit)
    assert_refused(send(most + 1), 422, most)
    assert admin.get(f"{url}/view").json()["attempts"] == 1
    assert send(most).is_success


def test_the_limits_on_placings_keys_and_boards(admin, url, name):
    admin.put(url, json={"periods": KINDS[:4], "segments": list("abcd")})
    assert_refused(admin.post(f"{url}/scores", json=scores(101)[2]), 422, limits.LIST_PLACINGS)
    assert admin.post(f"{url}/scores", json=scores(100)[2]).is_success

    def keyed(size):
        return admin.post(f"{url}/scores", json=score()[2], headers={"Idempotency-Key": "k" * size})

    assert_refused(keyed(257), 422, limits.IDEMPOTENCY_KEY_BYTES)
    assert keyed(256).is_success

    def adopting(size):
        return admin.put(f"{url}.plain", json={"sorted_set": "k" * size})

    assert_refused(adopting(1025), 422, limits.SORTED_SET_KEY_BYTES)
    assert adopting(1024).json()["code"] == "unsupported"  # past the check, as far as the store

    names = [f"{name}.{n}" for n in range(limits.BOARDS_PER_LOOKUP + 1)]
    for each in names:
        admin.put(f"/leaderboards/{each}")
    assert_refused(admin.get(f"/players/a?boards={','.join(names)}"), 422, len(names) - 1)
    assert admin.get(f"/players/a?boards={','.join(names[1:])}").is_success


@pytest.mark.parametrize("filling", ["[", "[],", "9", "1e999,", '{"a":'])
def test_the_costliest_bodies_that_fit_are_refused(admin, url, filling):
    admin.put(url)
    body = "[" + filling * (limits.BODY_BYTES // len(filling) - 3) + "0]"
    assert admin.post(f"{url}/scores", content=body).status_code == 422


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(("key", "most"), [(ADMIN_KEY, 4 << 20), (None, 512 << 10)])
def test_the_size_of_a_body(server, admin, url, key, most, chunked):
    def send(size):
        body = b'{"players": []}'.ljust(size)
        return server.client(key).post(f"{url}/among", content=iter([body]) if chunked else body)

    admin.put(url)
    assert_refused(send(most + 1), 413, most)
    assert send(most).is_success


def begun(server, request_line, length=0, sent=b""):
    """A request with a key that is sent only so far, and whose reply is left unread."""
    return server.begin(request_line, {**bearing(ADMIN_KEY), "Content-Length": length}, sent)


def until(call, wanted):
    while not wanted(reply := call()):
        time.sleep(0.02)
    return reply


def test_slow_bodies_are_bounded_in_bytes_and_in_time(server, admin, url):
    def ask(client, size):
        return client.post(f"{url}/among", content=b'{"players": []}'.ljust(size))

    admin.put(url)
    size, count = limits.BODY_BYTES, limits.BUFFERED_BYTES // limits.BODY_BYTES
    with ExitStack() as stack:
        unfinished = (f"POST {url}/among", size, b'{"players": []}'.ljust(size - 100))
        slow = [stack.enter_context(begun(server, *unfinished)) for _ in range(count)]
        time.sleep(0.5)  # a request now could crowd out one of those, if it were still arriving
        refusal = until(lambda: ask(admin, 100 * count + 1), lambda reply: not reply.is_success)
        assert_refused(refusal, 503, limits.BUFFERED_BYTES)
        assert ask(admin, 100 * count).is_success
        assert ask(server.client(), 10_000).is_success  # strangers are counted apart
        slow[0].sendall(b" " * 100)
        assert [held.recv(12)[-3:] for held in slow] == [b"200"] + [b"408"] * (count - 1)
    assert ask(admin, size).is_success


def test_queued_writes_are_shed_and_none_that_was_taken_is_lost(server, admin, path, url):
    admin.put(url, json={"keep": "sum"})
    fitting, extra = limits.QUEUED_WRITES // limits.LIST_ITEMS, 60
    body = [{"player": "ana", "score": 1}] * limits.LIST_ITEMS
    other_writer = apsw.Connection(str(path))
    other_writer.set_busy_timeout(10_000)
    other_writer.execute("BEGIN IMMEDIATE")
    with ThreadPoolExecutor(fitting + extra) as pool:
        sent = [pool.submit(admin.post, f"{url}/scores", json=body) for _ in range(fitting + extra)]
        replies = (future.result() for future in as_completed(sent))
        try:
            for _ in range(extra):
                assert_refused(next(replies), 503, limits.QUEUED_WRITES)
            assert_refused(admin.put(f"{url}/members/one-more"), 503, limits.QUEUED_WRITES)
            assert admin.get(url).is_success
        finally:
            other_writer.close()
        assert [reply.status_code for reply in replies] == [200] * fitting
    assert admin.get(url).json()["entries"][0]["score"] == limits.QUEUED_WRITES


def test_queued_reads_are_shed_while_the_store_hangs():
    most = LOWERED["QUEUED_READS"]
    with (
        valkey.Server() as store,
        capped(store.url) as server,
        ThreadPoolExecutor(most + 1) as pool,
    ):
        server.client(ADMIN_KEY).put("/leaderboards/b")
        stranger = server.client()
        store.process.send_signal(signal.SIGSTOP)
        try:
            sent = [pool.submit(stranger.get, "/leaderboards/b") for _ in range(most + 1)]
            replies = (future.result() for future in as_completed(sent))
            assert_refused(next(replies), 503, most)
        finally:
            store.process.send_signal(signal.SIGCONT)
        assert [reply.status_code for reply in replies] == [200] * most


def test_exports_at_once(server, admin, url):
    admin.put(url)
    for start in range(0, 4000, 500):  # more than the sockets' buffers will take
        heavy = {"score": 1, "metadata": {"a": "x" * 4000}}
        admin.post(f"{url}/scores", json=[{"player": start + n, **heavy} for n in range(500)])
    with ExitStack() as stack:
        for _ in range(limits.EXPORTS):
            assert stack.enter_context(begun(server, f"GET {url}/export")).recv(12)[-3:] == b"200"
        assert_refused(admin.get(f"{url}/export"), 503, limits.EXPORTS)
    until(lambda: admin.get(f"{url}/export"), lambda reply: reply.is_success)


def test_live_viewers(server, admin, url):
    admin.put(url)
    with ExitStack() as stack:

        def join():
            return stack.enter_context(connect(f"{server.ws_url}{url}/live", proxy=None))

        viewers = [join() for _ in range(LOWERED["VIEWERS"])]
        assert {json.loads(viewer.recv(10))["type"] for viewer in viewers} == {"view"}
        assert json.loads(join().recv(10))["code"] == "overloaded"
        assert_refused(server.client().get(f"{url}/events"), 503, LOWERED["VIEWERS"])
        viewers[0].close()
        until(lambda: json.loads(join().recv(10)), lambda message: message["type"] == "view")


def test_the_size_and_rate_of_a_viewers_messages(server, admin, url):
    def last_word(*messages):
        """What follows the messages and one more write: a view of that, or an error."""
        with connect(f"{server.ws_url}{url}/live", proxy=None) as live:
            attempts = json.loads(live.recv(10))["attempts"]
            for message in messages:
                live.send(message)
            time.sleep(0.3)
            admin.post(f"{url}/scores", json=score()[2])
            answers = map(json.loads, live)
            return next(a.get("code", "view") for a in answers if a.get("attempts") != attempts)

    admin.put(url)
    refresh, most = '{"type": "refresh"}', limits.VIEWER_MESSAGES_PER_MINUTE
    assert last_word(refresh.ljust(limits.VIEWER_MESSAGE_BYTES)) == "view"
    assert last_word(refresh.ljust(limits.VIEWER_MESSAGE_BYTES + 1)) == "body_too_large"
    assert last_word(*[refresh] * most) == "view"
    assert last_word(*[refresh] * (most + 1)) == "rate_limited"


def test_writes_under_one_players_tokens(server, admin, url):
    def send(player, count, lasts):
        body = [{"player": player, "score": 1}] * count
        return server.client(token(player, lasts)).post(f"{url}/scores", json=body)

    admin.put(url, json={"player_writes": True})
    most = limits.PLAYER_WRITES_PER_MINUTE
    assert send("ana", 500, 100).is_success
    assert send("ana", most - 500, 200).is_success
    assert_refused(send("ana", 1, 300), 429, most)
    assert send("bo", 1, 100).is_success
    assert admin.get(f"{url}/view").json()["attempts"] == most + 1


def test_the_docs_give_every_limit():
    page = (Path(__file__).parents[2] / "docs/reference/limits.md").read_text("utf-8")
    documented = {n: int(v.replace(",", "")) for n, v in re.findall(r"`(\w+)` \| ([\d,]+)", page)}
    in_code = {name: value for name, value in vars(limits).items() if name.isupper()}
    del in_code["IDEMPOTENCY_SECONDS"]  # how long a key lasts, which nothing can exceed
    assert documented == in_code
