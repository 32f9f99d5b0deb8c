import pytest


@pytest.fixture
def hooked(receiver, monkeypatch):
    for name, value in receiver.env.items():
        monkeypatch.setenv(name, value)
    return receiver


def test_a_season_is_announced_and_paid(cli, hooked):
    cli("create b --announce --prizes gold:1,elite:62.5%")
    for score, player in enumerate(["cy", "bo", "ana"]):
        cli(f"submit b {player} {score}")
    assert "still takes scores" in cli("winners b", status=1)
    cli("close b")
    assert cli("worker --once") == "Boards with events still to deliver: 0.\n"
    assert hooked.taken == cli("feed b --json")["events"]
    assert hooked.taken[0]["id"] in cli("feed b")
    assert cli("claim b bo --idempotency-key k") == "elite in all-time: claimed.\n"
    assert "before" in cli("claim b bo --idempotency-key k")
    assert "has claimed" in cli("claim b bo", status=1)
    assert cli("prize b cy") == "No prize in all-time.\n"
    assert [line.split() for line in cli("winners b").splitlines()[1:]] == [
        ["1", "ana", "2", "gold", "no"],
        ["2", "bo", "1", "elite", "yes"],
        ["2", "of", "3", "won", "in", "all-time."],
    ]


def test_prizes_are_given_briefly_or_as_json(cli):
    wanted = [{"name": "a:b", "top": 3}, {"name": "c", "top_percent": 0.5}]
    assert cli("create a --json --prizes", "a:b:3, c:0.5%")["prizes"] == wanted
    assert cli("update a --json --prizes", '[{"name": "x", "top": 1}]')["prizes"][0]["name"] == "x"
    assert "such as gold:3" in cli("create b --prizes gold", status=1)


def test_a_sample_event_is_signed_and_needs_no_store(cli, hooked, tmp_path):
    sent = cli("webhook-test --type attempt.pending --board b --json")
    assert (hooked.taken, sent["board"], list(tmp_path.iterdir())) == ([sent], "b", [])
    hooked.answer = lambda event, handler: 404
    assert cli("webhook-test", status=1) == "error: the receiver answered 404\n"


def test_a_sample_event_needs_a_receiver(cli):
    assert "RANKBOARD_WEBHOOK_URL: is not set" in cli("webhook-test", status=1)
