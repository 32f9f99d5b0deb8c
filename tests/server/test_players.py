"""What each caller may do to a name, and see in a summary."""

import pytest

from tests.support.server import ADMIN_KEY, WRITE_KEY, token


@pytest.fixture
def admin(keyed_server):
    return keyed_server.client(ADMIN_KEY)


def test_a_guests_score_counts_and_the_admins_name_stays(keyed_server, admin, url):
    admin.put(url, json={"player_writes": True})
    guest = keyed_server.client().post("/guests").json()

    def submit(score):
        body = {"score": score, "name": " Rude "}
        entry = keyed_server.client(guest["token"]).post(f"{url}/scores", json=body).json()["entry"]
        return entry["player"], entry["score"], entry["name"]

    assert submit(1) == (guest["player"], 1, "Rude")
    renamed = admin.patch(f"/players/{guest['player']}", json={"name": "Player 1", "lock": True})
    assert renamed.json() == {"boards": 1}
    assert submit(2) == (guest["player"], 2, "Player 1")


def test_the_write_key_cannot_undo_a_lock_or_change_a_finished_period(
    keyed_server, admin, url, name
):
    writer, player = keyed_server.client(WRITE_KEY), f"{url}/players/{name}"
    for board in (url, f"{url}.2"):
        admin.put(board)
        admin.post(f"{board}/scores", json={"player": name, "score": 1})
    admin.patch(player, json={"name": "Kind", "lock": True})
    for body in ({"name": "Rude"}, {"lock": False}, {"name": "Rude", "metadata": {"a": 1}}):
        assert writer.patch(player, json=body).status_code == 403
    assert writer.patch(f"/players/{name}", json={"name": "Rude", "lock": True}).status_code == 403
    assert writer.patch(f"/players/{name}", json={"name": "Rude"}).json() == {"boards": 1}
    entry = admin.get(player).json()["entry"]
    assert (entry["name"], "metadata" in entry) == ("Kind", False)

    assert writer.patch(player, json={"metadata": {"a": 1}}).json()["metadata"] == {"a": 1}
    admin.post(f"{url}/close")
    assert writer.patch(player, json={"metadata": None}).status_code == 403


def test_a_summary_shows_each_caller_only_what_they_may_see(keyed_server, admin, url, name):
    for setting in ("blind", "history", "private"):
        admin.put(f"{url}.{setting}", json={setting: True})
        admin.post(f"{url}.{setting}/scores", json={"player": "ana", "score": 1})

    def seen(key):
        query = {"prefix": f"{name}.", "player": "ana"}
        found = keyed_server.client(key).get("/summary", params=query).json()["boards"]
        return [(it["hidden"], it["total"], len(it["top"]), bool(it["entry"])) for it in found]

    hidden, shown = (True, 1, 0, False), (False, 1, 1, True)
    assert seen(None) == seen(token("ana")) == [hidden, shown]
    assert (
        seen(WRITE_KEY) == seen(token("bo", boards=[f"{name}.private"])) == [hidden, shown, shown]
    )
    assert seen(ADMIN_KEY) == [shown] * 3
