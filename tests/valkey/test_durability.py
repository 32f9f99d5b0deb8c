"""Nothing is written to a server that may evict it, nor a new store made on one that forgets."""

import subprocess
from contextlib import contextmanager

import pytest

import rankboard
from rankboard import StoreError, StoreUnavailable, files
from rankboard.stores.valkey.transport import router
from tests.compat import history, kinds
from tests.support.clock import FrozenClock
from tests.support.server import RANKBOARD, serving
from tests.support.valkey import Server, ValkeyUnderTest
from tests.support.valkey_faults import in_step, replica_of

CACHE = "maxmemory 1gb", "maxmemory-policy allkeys-lru"
EVICTS = r"allkeys-lru.*set maxmemory-policy to noeviction.*\?durable=no"
FORGETS = r"set appendonly to yes or add a replica.*\?durable=no"


@contextmanager
def evicting(*nodes, policy="allkeys-lru", limit="1gb"):
    for node in nodes:
        node.client.config_set("maxmemory", limit, "maxmemory-policy", policy)
    try:
        yield
    finally:
        for node in nodes:
            node.client.config_set("maxmemory", 0, "maxmemory-policy", "noeviction")


def test_a_write_relies_on_a_recent_check_only_until_a_connection_fails(server, monkeypatch):
    monkeypatch.setattr(router, "_TRUST_SECONDS", 3600)
    with rankboard.connect(server.url) as boards:
        board, plain = boards.create("b"), boards.create("plain", sorted_set="theirs")
        board.submit("ana", 1)
        with evicting(server):
            assert board.submit("bo", 2).outcome == "added"
            with pytest.raises(StoreUnavailable, match=EVICTS):
                plain.submit("bo", 2)
            server.client.client_kill_filter(_type="normal")
            with pytest.raises(StoreUnavailable, match=EVICTS):
                board.submit("cy", 3)


def test_every_write_is_refused_once_the_server_may_evict(store, opening, monkeypatch):
    monkeypatch.setattr(router, "_TRUST_SECONDS", 0)
    with opening(store.url) as boards:
        board, plain = boards.create("b"), boards.create("plain", sorted_set="theirs")
        board.submit("ana", 1)
        before = sorted(store.contents())
        with evicting(*store.servers.primaries()):
            for write in (
                lambda: board.submit("bo", 2),
                lambda: board.submit("bo", 2, idempotency_key="k"),
                lambda: board.edit("ana", score=5),
                lambda: board.remove("ana"),
                lambda: board.ban("ana"),
                lambda: board.update(private=True),
                lambda: plain.submit("bo", 2),
                lambda: boards.ban("ana"),
                lambda: boards.create("new"),
                lambda: boards.delete("b"),
            ):
                with pytest.raises(StoreUnavailable, match=EVICTS):
                    write()
            assert board.entry("ana").score == 1
            assert sorted(store.contents()) == before
        assert board.submit("bo", 2).outcome == "added"


def test_writes_are_refused_after_a_failover_to_a_server_that_may_evict(server, proxy, opening):
    with replica_of(server) as replica, evicting(replica), opening(proxy.url) as boards:
        board = boards.create("b")
        board.submit("ana", 1)
        in_step(replica)
        assert server.client.set("last", 1) == server.client.wait(1, 30_000) == 1
        replica.run("REPLICAOF", "NO", "ONE")
        proxy.server = replica
        server.kill()
        assert board.entry("ana").score == 1
        with pytest.raises(StoreUnavailable, match=EVICTS):
            board.submit("bo", 2)


def test_a_refusal_after_a_lost_reply_does_not_say_that_nothing_was_written(server, proxy):
    def lose_then_evict(request):
        if proxy.lost:
            server.client.config_set("maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
        return not proxy.lost and b"EVAL" in request

    with rankboard.connect(proxy.url) as boards:
        board = boards.create("b")
        board.submit("ana", 1)
        proxy.loses = lose_then_evict
        with pytest.raises(rankboard.OutcomeUnknown, match="allkeys-lru"):
            board.submit("bo", 2, idempotency_key="k")


def test_any_one_primary_that_may_evict_stops_writes_and_fails_the_check(store):
    for node in store.servers.primaries():
        with evicting(node), pytest.raises(StoreError, match=f"no new store.*{EVICTS}"):
            rankboard.connect(store.url)
    with rankboard.connect(store.url) as boards:
        boards.create("b")
    for node in store.servers.primaries():
        with evicting(node):
            boards = rankboard.connect(store.url)
            with pytest.raises(StoreUnavailable, match=EVICTS):
                boards.get("b").submit("ana", 1)
            (problem,) = boards.check().problems
            assert "allkeys-lru" in problem
        with boards:
            boards.get("b").submit("ana", 1)
            assert boards.check().problems == []


def test_a_server_is_not_ready_while_its_store_may_evict(server):
    with serving(server.url) as served:
        http = served.client()
        assert http.get("/readyz").status_code == 200
        with evicting(server):
            assert [http.get(path).status_code for path in ("/readyz", "/healthz")] == [503, 200]
            assert "set maxmemory-policy to noeviction" in served.log()
        assert http.get("/readyz").status_code == 200


def test_boards_can_be_taken_off_a_server_that_has_begun_to_evict(server, tmp_path):
    with rankboard.connect(server.url) as boards:
        boards.create("b", history=True).submit_many([{"player": "ana", "score": 1}])
        boards.ban("eve")
    server.client.config_set("appendonly", "no")
    server.client.delete("rankboard:{_}:format")  # the least recently used key goes first
    with evicting(server), rankboard.connect(server.url) as boards:
        with pytest.raises(StoreUnavailable, match=EVICTS):
            boards.get("b").submit("bo", 2)
        assert files.backup(boards, tmp_path / "backup").entries == 1
        with rankboard.connect(":memory:") as elsewhere:
            files.copy(boards, elsewhere)
            assert (elsewhere.get("b").entry("ana").score, list(elsewhere.bans())) == (1, ["eve"])


@pytest.mark.parametrize("sample", ["format1", "format2"])
def test_a_store_of_any_format_can_be_backed_up_while_writes_are_refused(server, tmp_path, sample):
    def backed_up():
        with rankboard.connect(server.url, clock=FrozenClock(history.NOW)) as boards:
            return files.backup(boards, tmp_path / "backup")

    file = kinds.folder(sample) / kinds.KEPT["valkey"].file
    kinds.load_valkey(file, ValkeyUnderTest(server))
    expected = backed_up()
    kinds.load_valkey(file, ValkeyUnderTest(server))
    with evicting(server):
        assert backed_up() == expected
    assert expected.entries > 0


@pytest.mark.parametrize(("policy", "limit"), [("volatile-lru", "1gb"), ("allkeys-lru", 0)])
def test_a_policy_that_cannot_reach_a_board_is_accepted(store, policy, limit):
    nodes = store.servers.primaries()
    with evicting(*nodes, policy=policy, limit=limit), rankboard.connect(store.url) as boards:
        board = boards.create("b", periods=["daily"], history=True, retain=1)
        board.submit("ana", 1, name="Ana", idempotency_key="k")
        boards.ban("eve")
        assert boards.check().problems == []
        assert {client.ttl(key) for key, client in store.stored_keys().items()} == {-1}


def test_a_plain_set_with_a_ttl_takes_no_scores_where_such_keys_are_evicted(store):
    client = store.client("theirs")
    with rankboard.connect(store.url) as boards:
        board = boards.create("plain", sorted_set="theirs")
        board.submit("ana", 1)
        client.expire("theirs", 3600)
        board.submit("bo", 2)
        with evicting(*store.servers.primaries(), policy="volatile-lru"):
            with pytest.raises(StoreUnavailable, match=r"volatile-lru.*PERSIST.*\?durable=no"):
                board.submit("cy", 3)
            (problem,) = boards.check().problems
            assert "has a TTL" in problem
            client.persist("theirs")
            assert board.submit("cy", 3).outcome == "added"
            assert boards.check().problems == []


@pytest.mark.parametrize("kind", ["valkey", "redis"])
def test_a_new_store_needs_an_append_only_file_or_a_replica(kind, opening):
    with Server("appendonly no", kind=kind) as server:
        with pytest.raises(StoreError, match=FORGETS), opening(server.url):
            pass
        assert server.client.dbsize() == 0
        with replica_of(server, kind=kind) as replica:
            in_step(replica)
            with opening(server.url) as boards:
                boards.create("b")
        # Once it has been made, it outlives its replica.
        with opening(server.url) as boards:
            assert boards.get("b").submit("ana", 1).outcome == "added"


def test_serve_does_not_start_on_an_empty_cache_and_gives_every_reason():
    with Server("appendonly no", *CACHE) as server:
        command = [*RANKBOARD, "serve", "--port", "0", "--store", server.url]
        done = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert done.returncode != 0
    assert all(it in done.stderr for it in ("noeviction", "appendonly", "?durable=no"))


def test_the_settings_are_found_without_config():
    hidden = Server(*CACHE, 'rename-command CONFIG ""')
    with hidden as server, pytest.raises(StoreError, match=EVICTS):
        rankboard.connect(server.url)


def test_a_server_that_hides_its_settings_gets_no_new_store_but_keeps_an_old_one(server):
    rankboard.connect(server.url).close()
    server.run("ACL", "SETUSER", "default", "-info")
    with pytest.raises(StoreError, match=r"allow this user INFO.*\?durable=no"):
        rankboard.connect(server.url + "?prefix=new:")
    with rankboard.connect(server.url) as boards:
        assert boards.create("b").submit("ana", 1).outcome == "added"


def test_throwaway_data_may_live_on_a_cache():
    with Server("appendonly no", *CACHE) as server:
        with rankboard.connect(server.url + "?durable=no") as boards:
            assert boards.create("b").submit("ana", 1).outcome == "added"
            report = boards.check()
        assert (report.problems, report.warnings) == ([], [])
