"""Primaries that die, hand over or give away slots, while players write."""

import asyncio

import pytest
from redis.crc import key_slot

import rankboard
from tests.support.valkey import HOST, Cluster, Server, free_port, until
from tests.support.valkey_faults import Writers, sentinel_service


def move_slot(cluster, name, meanwhile=lambda: None):
    """Reshard as valkey-cli does, a key at a time."""
    slot, source = key_slot(name.encode()), cluster.holder(name)
    target = next(node for node in cluster.primaries() if node is not source)
    target.run("CLUSTER", "SETSLOT", slot, "IMPORTING", source.id)
    source.run("CLUSTER", "SETSLOT", slot, "MIGRATING", target.id)
    while keys := source.run("CLUSTER", "GETKEYSINSLOT", slot, 1):
        source.run("MIGRATE", HOST, target.port, "", 0, 5000, "KEYS", *keys)
        meanwhile()
    for node in dict.fromkeys([target, source, *cluster.primaries()]):
        node.run("CLUSTER", "SETSLOT", slot, "NODE", target.id)
    return source


@pytest.fixture(scope="module")
def cluster():
    with Cluster() as cluster:
        yield cluster


def test_sentinel_primary_killed():
    with sentinel_service() as (primary, url), Writers(url + "?replicas=1") as writers:
        writers.progress()
        primary.kill()
        writers.finish()


def test_a_dead_sentinel_is_passed_over_and_a_wrong_service_is_named():
    with sentinel_service(replicas=0) as (primary, url):
        with rankboard.connect(url.replace("://", f"://{HOST}:{free_port()},")) as boards:
            boards.create("blitz")
        assert primary.client.exists("rankboard:{blitz}")
        with pytest.raises(rankboard.StoreUnavailable, match="no Sentinel knows the service"):
            rankboard.connect(url + "-typo?retry=0")
        with pytest.raises(rankboard.StoreError, match=r"use valkey\+sentinel://"):
            rankboard.connect(url.replace("+sentinel", "").removesuffix("/games"))


def test_sentinels_may_have_a_password_of_their_own():
    with Server(password="data") as primary:
        monitor = f"sentinel monitor games {HOST} {primary.port} 1", "sentinel auth-pass games data"
        with Server(*monitor, sentinel=True, password="watch") as sentinel:
            url = f"valkey+sentinel://:data@{HOST}:{sentinel.port}/games/1"
            with rankboard.connect(url + "?sentinel_password=watch") as boards:
                boards.create("blitz")
            assert list(primary.client.info("keyspace")) == ["db1"]
            with pytest.raises(rankboard.StoreError, match="name or password"):
                rankboard.connect(url)


def test_cluster_hands_over_and_then_loses_a_primary():
    with (
        Cluster("cluster-node-timeout 1500", replicas=True) as cluster,
        # With one replica to a primary, a survivor has none left to wait for.
        Writers(cluster.url + "?replicas=1&timeout=1") as writers,
    ):
        first = cluster.holder("load")
        second = cluster.nodes[cluster.nodes.index(first) + 3]
        writers.progress()
        second.run("CLUSTER", "FAILOVER")
        until(lambda: second in cluster.primaries() and first not in cluster.primaries())
        until(lambda: first.client.info().get("master_link_status") == "up")
        writers.progress()

        second.kill()
        until(lambda: first in cluster.primaries())
        assert second.start()
        writers.finish()


def test_cluster_resharded(cluster):
    with Writers(cluster.url) as writers:
        for _ in range(3):
            writers.progress()
            source = move_slot(cluster, "load")
            assert cluster.holder("load") is not source
            move_slot(cluster, "_")
        writers.finish()
    assert writers.unknown.total() == 0


def test_a_board_that_is_half_moved_is_unavailable_rather_than_wrong(cluster):
    with rankboard.connect(cluster.url + "?timeout=0.5&retry=0") as boards:
        board = boards.create("halfway")
        board.submit("ana", 1)

        def read():
            with pytest.raises(rankboard.StoreUnavailable, match="still moving"):
                board.entry("ana")
            # A command on one key follows it to the other node.
            assert boards.get("halfway").settings == board.settings

        move_slot(cluster, "halfway", read)
        assert board.entry("ana").rank == 1


def test_a_viewer_follows_a_board_to_its_new_node(cluster, monkeypatch):
    monkeypatch.setattr("rankboard.stores.valkey.listening.BACKSTOP_SECONDS", 600)

    async def main():
        async with rankboard.connect_async(cluster.url) as boards, asyncio.timeout(30):
            board = await boards.create("watched")
            views = board.watch()
            await anext(views)
            await asyncio.to_thread(move_slot, cluster, "watched")
            holder = cluster.holder("watched").client
            await asyncio.to_thread(until, holder.pubsub_shardchannels)
            await board.submit("ana", 1)
            assert (await anext(views)).total == 1

    asyncio.run(main())


def test_the_wrong_scheme_names_the_right_one(cluster, server):
    with pytest.raises(rankboard.StoreError, match=r"use valkey\+cluster://"):
        rankboard.connect(cluster.nodes[0].url)
    with pytest.raises(rankboard.StoreError, match="as a node of a Cluster"):
        rankboard.connect(server.url.replace("://", "+cluster://"))
