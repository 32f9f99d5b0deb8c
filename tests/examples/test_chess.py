import json
import random
from collections import Counter
from contextlib import ExitStack

import pytest

from examples.chess.ratings import white_gain
from tests.examples.support import example
from tests.support.processes import in_threads


def game(game_id, white, black, result="1-0", time_control="blitz"):
    return {
        "id": game_id,
        "white": white,
        "black": black,
        "result": result,
        "time_control": time_control,
    }


def finish(server, *args, **kwargs):
    return server.client().post("/games", json=game(*args, **kwargs))


def ratings(server, board="blitz"):
    page = server.client().get(f"/leaderboards/{board}", params={"size": 1000}).json()
    return {entry["player"]: entry["score"] for entry in page["entries"]}


@pytest.fixture
def chess(store):
    with example("chess", store.url) as server:
        yield server


@pytest.mark.parametrize(
    ("white", "black", "result", "gain"),
    [
        (1500, 1500, "1-0", 16),
        (1500, 1500, "1/2-1/2", 0),
        (1500, 1500, "0-1", -16),
        (1900, 1500, "1-0", 3),
        (1900, 1500, "1/2-1/2", -13),
        (1900, 1500, "0-1", -29),
    ],
)
def test_elo(white, black, result, gain):
    assert white_gain(white, black, result) == gain


def test_a_game_moves_both_players_once_in_its_own_time_control(chess):
    assert finish(chess, "g1", "ana", "bo").json() == {
        "white": {"before": 1500, "after": 1516, "rank": 1},
        "black": {"before": 1500, "after": 1484, "rank": 2},
    }
    assert finish(chess, "g1", "ana", "bo").status_code == 409
    assert finish(chess, "g2", "ana", "bo", "0-1", "rapid").status_code == 201
    # A draw between equals leaves the ratings alone, so its repeat has the very same content.
    draws = [finish(chess, id_, "cy", "di", "1/2-1/2", "bullet") for id_ in ("g3", "g4", "g4")]
    assert [reply.status_code for reply in draws] == [201, 201, 409]

    for bad, named in [
        (game("g5", "ana", "ana"), "different players"),
        (game("g5", "ana", "bo", "2-0"), "result"),
        (game("g5", "ana", "bo", time_control="postal"), "time_control"),
        (game("g5", "ana", ""), "empty"),
        (game("", "ana", "bo"), "empty"),
    ]:
        reply = chess.client().post("/games", json=bad)
        assert (reply.status_code, named in reply.json()["detail"]) == (422, True), reply.text
    direct = chess.client().post("/leaderboards/blitz/scores", json={"player": "bo", "score": 3000})
    assert direct.status_code == 401

    assert ratings(chess) == {"ana": 1516, "bo": 1484}
    assert ratings(chess, "rapid") == {"bo": 1516, "ana": 1484}
    assert ratings(chess, "bullet") == {"cy": 1500, "di": 1500}


def test_results_for_one_player_from_several_processes_lose_no_update(store):
    results = random.Random(5).choices(["1-0", "1-0", "1/2-1/2", "0-1"], k=48)
    with ExitStack() as stack:
        servers = [stack.enter_context(example("chess", store.url)) for _ in range(3)]
        clients = [server.client() for server in servers]

        def report(lane):
            # Two lanes report each game, to different servers.
            games = [game(f"g{n}", "ana", f"p{n}", results[n]) for n in range(lane // 2, 48, 6)]
            return [(g, clients[lane % 3].post("/games", json=g)) for g in games]

        replies = [pair for lane in in_threads(report, range(12)) for pair in lane]
        final = ratings(servers[0])

    assert Counter(reply.status_code for _, reply in replies) == {201: 48, 409: 48}
    rated = [(g, reply.json()) for g, reply in replies if reply.status_code == 201]
    for g, reply in rated:
        before, after = reply["white"]["before"], reply["white"]["after"]
        assert after - before == white_gain(before, 1500, g["result"])
        assert final[g["black"]] == 1500 - (after - before)
    # Each game began from the rating at which another ended.
    befores, afters = ([reply["white"][side] for _, reply in rated] for side in ("before", "after"))
    assert Counter([*befores, final["ana"]]) == Counter([1500, *afters])
    assert sum(final.values()) == 1500 * 49


def test_bots_keep_the_boards_moving(tmp_path):
    with (
        example("chess", tmp_path / "chess.db", "--bots") as server,
        server.client().stream("GET", "/leaderboards/blitz/events") as events,
    ):
        views = (json.loads(line[5:]) for line in events.iter_lines() if line.startswith("data:"))
        first, second = next(views), next(views)
    assert second["attempts"] > first["attempts"]
    assert second["top"][0]["player"].startswith("bot-")
