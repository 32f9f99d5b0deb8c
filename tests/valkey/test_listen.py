"""Hearing of changes. The backstop is put out of reach, except where it is under test."""

import asyncio

import pytest

import rankboard
from rankboard.stores.valkey import listening
from tests.support.valkey import Server, ValkeyUnderTest, until


@pytest.fixture(autouse=True)
def _no_backstop(monkeypatch):
    monkeypatch.setattr(listening, "BACKSTOP_SECONDS", 600)


def watching(url, script):
    async def main():
        async with rankboard.connect_async(url) as boards, asyncio.timeout(30):
            await script(boards)

    asyncio.run(main())


async def subscribed(store, name, count=1):
    client, channel = store.client(name), f"rankboard:{{{name}}}"
    await asyncio.to_thread(until, lambda: client.pubsub_shardnumsub(channel)[0][1] == count)
    # Long enough for the read that follows subscribing, so that only a message brings the next.
    await asyncio.sleep(0.1)


def test_each_board_hears_of_another_connections_writes(store):
    async def script(boards):
        views = {name: (await boards.create(name)).watch() for name in "abcdef"}
        for name in views:
            assert (await anext(views[name])).total == 0
        await subscribed(store, "f")
        listeners = [node.client.client_list("pubsub") for node in store.servers.primaries()]
        assert max(map(len, listeners)) == 1
        with rankboard.connect(store.url) as elsewhere:
            for name, view in views.items():
                elsewhere.get(name).submit(name, 1)
                assert (await anext(view)).top[0].player == name
            elsewhere.get("a").ban("a")
            assert (await anext(views["a"])).total == 0
            elsewhere.delete("a")
            with pytest.raises(rankboard.BoardNotFound):
                await anext(views["a"])
        await views["b"].aclose()
        await subscribed(store, "b", 0)

    watching(store.url, script)


def test_a_change_during_a_gap_is_not_missed(store):
    async def script(boards):
        views = (await boards.create("b")).watch()
        await anext(views)
        await subscribed(store, "b")
        with rankboard.connect(store.url) as elsewhere:
            assert store.client("b").client_kill_filter(_type="pubsub") == 1
            elsewhere.get("b").submit("ana", 1)
            assert (await anext(views)).total == 1
            await subscribed(store, "b")
            elsewhere.get("b").submit("bo", 1)
            assert (await anext(views)).total == 2

    watching(store.url, script)


def test_viewers_outlast_a_restart(server):
    async def script(boards):
        views = (await boards.create("b")).watch()
        await anext(views)
        server.client.save()
        server.kill()
        await asyncio.sleep(0.5)
        assert server.start()
        with rankboard.connect(server.url) as elsewhere:
            elsewhere.get("b").submit("ana", 1)
        assert (await anext(views)).total == 1

    watching(server.url + "?retry=0", script)


def test_the_backstop_finds_a_change_that_nobody_published(store, monkeypatch):
    monkeypatch.setattr(listening, "BACKSTOP_SECONDS", 0.3)

    async def script(boards):
        views = (await boards.create("b")).watch()
        await anext(views)
        await subscribed(store, "b")
        store.client("b").hset("rankboard:{b}", "submissions", 7)
        assert (await anext(views)).attempts == 7

    watching(store.url, script)


def test_outside_writes_to_a_plain_set_are_noticed(store):
    async def script(boards):
        views = (await boards.create("b", sorted_set="lb")).watch()
        await anext(views)
        await subscribed(store, "b")
        for score in (1, 2):
            store.client("lb").zadd("lb", {"ana": score})
            assert (await anext(views)).top[0].score == score

    watching(store.url, script)


def test_a_user_who_may_not_use_channels_still_writes_and_watches(server):
    server.run("ACL", "SETUSER", "mute", "on", ">pw", "~*", "resetchannels", "+@all")

    async def script(boards):
        board = await boards.create("b")
        views = board.watch()
        await anext(views)
        for total in (1, 2):
            await board.submit(total, 1)
            assert (await anext(views)).total == total

    watching(server.url.replace("://", "://mute:pw@"), script)


def connections_while_polling(url, server, monkeypatch, polls):
    """How many a process opens while it polls three boards, and still shows their changes."""
    monkeypatch.setattr(listening, "POLL_SECONDS", 0.005)
    opened = []

    def count(stat, section):
        return server.client.info(section)[stat]

    async def script(boards):
        watched = [await boards.create(name) for name in "abc"]
        views = [board.watch() for board in watched]
        for view in views:
            await anext(view)
        server.client.config_resetstat()
        for total in (1, 2):
            for board, view in zip(watched, views, strict=True):
                await board.submit(total, 1)
                assert (await anext(view)).total == total
        # Each poll reads its board's settings.
        await asyncio.to_thread(
            until, lambda: count("cmdstat_hmget", "commandstats")["calls"] > 3 * polls
        )
        opened.append(count("total_connections_received", "stats"))

    watching(url, script)
    return opened[0]


@pytest.mark.parametrize(
    "refusal",
    [
        'rename-command SSUBSCRIBE ""',
        "user default on nopass ~* &* +@all -ssubscribe",
        "user default on nopass ~* resetchannels &rankboard:{a} +@all",
    ],
    ids=["unknown command", "denied command", "some channels denied"],
)
def test_a_server_that_refuses_subscriptions_is_polled_on_the_same_connections(
    refusal, monkeypatch
):
    with Server(refusal) as server:
        assert connections_while_polling(server.url, server, monkeypatch, 200) < 10


def test_a_server_that_hangs_up_on_subscriptions_is_tried_ever_less_often(
    server, proxy, monkeypatch
):
    proxy.loses = lambda request: b"SSUBSCRIBE" in request
    assert connections_while_polling(proxy.url, server, monkeypatch, 200) < 15


def test_subscribing_resumes_once_it_is_allowed(server, monkeypatch):
    monkeypatch.setattr(listening, "LONGEST_WAIT_SECONDS", 0.1)
    server.run("ACL", "SETUSER", "default", "-ssubscribe")

    async def script(boards):
        views = (await boards.create("b")).watch()
        await anext(views)
        await asyncio.to_thread(
            until, lambda: any(it["object"] == "ssubscribe" for it in server.client.acl_log())
        )
        server.run("ACL", "SETUSER", "default", "+ssubscribe")
        await subscribed(ValkeyUnderTest(server), "b")
        await (await boards.get("b")).submit("ana", 1)
        assert (await anext(views)).total == 1

    watching(server.url, script)
