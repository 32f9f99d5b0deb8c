"""What the server says of a board's webhooks, and what it calls an export."""

from datetime import UTC, datetime

from tests.support.server import eventually, serving_as_on


def test_deliveries_follow_a_receiver_that_fails_and_recovers(tmp_path, receiver):
    receiver.answer = lambda event, handler: 503
    with serving_as_on("linux", tmp_path / "boards.db", receiver.env) as server:
        http = server.client()

        def state():
            return http.get("/leaderboards/b/deliveries").json()

        http.put("/leaderboards/b", json={"announce": True, "history": True})
        idle = {"receiver": True, "waiting": 0, "failing_since": None, "next_try": None}
        assert state() == {**idle, "last_try": None}
        held = [{"player": player, "score": 1, "hold": True} for player in ("ana", "bo")]
        http.post("/leaderboards/b/scores", json=held)
        http.get("/leaderboards/b/feed")
        eventually(lambda: state()["failing_since"])
        failing = state()
        assert failing["waiting"] == 2
        since, retry = (datetime.fromisoformat(failing[it]) for it in ("failing_since", "next_try"))
        assert since < retry
        receiver.answer = lambda event, handler: 204
        eventually(lambda: not state()["waiting"])
        done = state()
        assert done.pop("last_try")
        assert done == idle


def test_a_board_without_events_on_a_server_without_a_receiver(http, url):
    http.put(url)
    assert not any(http.get(f"{url}/deliveries").raise_for_status().json().values())


def test_an_export_is_named_for_its_period_and_segment(http, url, name):
    http.put(url, json={"periods": ["yearly"], "segments": ["town"]})
    year = datetime.now(UTC).year - 1
    for query, named in [
        ({"period": year, "segment": 'town:a/"b'}, f'filename="{name}_{year}_town-a--b.csv"'),
        ({"period": year, "segment": "town:Å"}, f"filename*=UTF-8''{name}_{year}_town-%C3%85.csv"),
        ({"ago": 1}, f'filename="{name}_{year}.csv"'),
    ]:
        reply = http.get(f"{url}/export", params=query)
        assert reply.headers["content-disposition"] == f"attachment; {named}"
