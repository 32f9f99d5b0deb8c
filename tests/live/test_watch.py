"""The library's live view, on every store."""

import asyncio
import functools

import pytest

import rankboard
from rankboard.boards.views.overview import GetView
from tests.support.stores import sized


@pytest.fixture
def run(store, clock):
    """Runs a scenario with two connections, as a viewer's process and a writer's would have."""

    async def main(scenario):
        connect = functools.partial(rankboard.connect_async, store.url, clock=clock)
        async with asyncio.timeout(60), connect() as viewing, connect() as writing:
            await scenario(viewing, writing)

    return lambda scenario: asyncio.run(main(scenario))


async def until(views, wanted):
    async for view in views:
        if wanted(view):
            return view
    pytest.fail("the views ended")


def players(entries):
    return [entry.player for entry in entries]


def test_a_view_comes_at_once_and_after_each_kind_of_change(run, clock):
    @run
    async def _(viewing, writing):
        board = await writing.create("b", periods=["daily"], segments=["country"])
        await board.submit("ana", 10, segments={"country": "NO"})
        watched = await viewing.get("b")
        views = watched.watch(top=1, player="ana", around=1)
        norway = watched.watch(segment="country:NO")
        seen = [await anext(views)]
        assert (players(seen[0].top), seen[0].members, seen[0].attempts) == (["ana"], 1, 1)

        async def then(change, wanted):
            await change
            seen.append(await until(views, wanted))

        await then(board.submit("bo", 20), lambda v: players(v.around) == ["bo", "ana"])
        await then(board.submit("bo", 1), lambda v: v.attempts == 3)
        await then(board.join("cy"), lambda v: v.members == 3)
        await then(board.edit("bo", name="Bo"), lambda v: v.top[0].name == "Bo")
        assert players((await anext(norway)).top) == ["ana"]
        await then(board.ban("bo"), lambda v: players(v.top) == ["ana"])
        await then(board.unban("bo"), lambda v: v.total == 2)
        await then(board.remove("bo"), lambda v: v.total == 1)
        await then(writing.erase("cy"), lambda v: v.members == 2)
        clock.advance(days=1)
        await then(asyncio.sleep(0), lambda v: (v.period, v.total) == ("2025-03-06", 0))
        clock.advance(seconds=1)
        await then(board.close(), lambda v: v.status == "closed" and v.final)
        versions = [view.version for view in seen]
        assert versions == sorted(set(versions))

        await writing.delete("b")
        with pytest.raises(rankboard.BoardNotFound):
            await until(views, lambda view: False)


def test_a_blind_board_is_revealed_when_its_time_comes(run, clock):
    @run
    async def _(viewing, writing):
        board = await writing.create("b", blind=True, closes_at="2025-03-05T13:00:00Z")
        await board.submit("ana", 10)
        views = (await viewing.get("b")).watch(player="ana", public=True)
        view = await anext(views)
        assert (view.hidden, view.total, view.top, view.around) == (True, 1, [], [])
        clock.advance(hours=1)
        assert players((await until(views, lambda v: not v.hidden)).top) == ["ana"]


def test_a_stranger_sees_nothing_of_a_private_board(run):
    @run
    async def _(viewing, _writing):
        board = await viewing.create("b", private=True)
        with pytest.raises(rankboard.Forbidden):
            await anext(board.watch(public=True))


def test_viewers_share_reads_and_a_stalled_one_skips_to_the_end(run, monkeypatch, store):
    reads, read, writes = [], GetView.on, sized(store, 500, 30)
    monkeypatch.setattr(GetView, "on", lambda *given: reads.append(1) or read(*given))

    @run
    async def _(viewing, writing):
        board = await writing.create("b")
        watched = await viewing.get("b")
        stalled, *others = [watched.watch() for _ in range(200)]
        first = await asyncio.gather(*map(anext, [stalled, *others]))
        assert all(view is first[0] for view in first)

        await asyncio.gather(*(board.submit("ana", n) for n in range(1, writes + 1)))
        await asyncio.gather(*(until(views, lambda v: v.attempts == writes) for views in others))
        assert (await anext(stalled)).top[0].score == writes
        assert len(reads) < len(others)


def test_nothing_runs_once_the_last_viewer_has_left(run):
    @run
    async def _(viewing, _writing):
        board = await viewing.create("b")
        views = board.watch()
        await anext(views)
        assert viewing._backend._session._tasks
        await views.aclose()
        while viewing._backend._session._tasks:  # noqa: ASYNC110
            await asyncio.sleep(0.01)


def test_closing_the_store_ends_its_views(run):
    @run
    async def _(viewing, _writing):
        views = (await viewing.create("b")).watch()
        await anext(views)
        await viewing.close()
        assert await anext(views, None) is None


def test_a_viewer_waits_out_an_outage_and_catches_up(run, monkeypatch):
    @run
    async def _(viewing, writing):
        board = await writing.create("b")
        views = (await viewing.get("b")).watch()
        await anext(views)
        failed = asyncio.Event()

        async def down(*_):
            failed.set()
            raise rankboard.StoreUnavailable("down")

        with monkeypatch.context() as patch:
            patch.setattr(GetView, "on", down)
            await board.submit("ana", 1)
            await failed.wait()
        assert players((await anext(views)).top) == ["ana"]


def test_a_viewer_who_comes_as_a_server_stops_is_not_left_waiting(run):
    @run
    async def _(viewing, writing):
        board = await viewing.create("b")
        viewing._backend.hub.shut()
        assert [view async for view in board.watch()] == []


def test_views_go_on_after_the_stores_listener_dies(run, monkeypatch, caplog):
    @run
    async def _(viewing, writing):
        store, may_die = viewing._backend._session.store, asyncio.Event()

        async def die(*_):
            await may_die.wait()
            monkeypatch.undo()
            raise ZeroDivisionError

        monkeypatch.setattr(store, "listen", die)
        board = await writing.create("b")
        views = (await viewing.get("b")).watch()
        assert (await anext(views)).total == 0
        may_die.set()
        for total, player in enumerate(["ana", "bo"], 1):
            await board.submit(player, 1)
            assert (await anext(views)).total == total

    assert "ZeroDivisionError" in caplog.text
