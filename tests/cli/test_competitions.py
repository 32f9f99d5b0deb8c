import json
import subprocess

import pytest

import rankboard
from rankboard.cli import simulation
from tests.support.server import RANKBOARD

LEAGUES = '{"tiers":["low","high"],"size":3,"promote":1,"relegate":1}'


@pytest.fixture
def played(cli):
    cli(f"create b --periods yearly --segments clan --teams clan --leagues {LEAGUES}")
    for player, score, clan in [("ana", 30, "red"), ("bo", 20, "red"), ("cy", 40, "blue")]:
        cli(f"submit b {player} {score} --segment clan:{clan}")
    return cli


def test_a_league_shows_its_zones(played):
    *table, summary = played("league b bo").splitlines()
    assert table == [
        "rank  player  score  clan  league  zone",
        "   1  cy         40  blue  low-1   promote",
        "   2  ana        30  red   low-1   stay",
        "   3  bo         20  red   low-1   stay",
    ]
    assert summary.startswith("Cohort low-1 in ")
    assert played("league b bo --json")["entries"][0]["zone"] == "promote"
    assert played("league b di").endswith("The tier that awaits is low.\n")
    assert played("league b bo --ago 1 --json")["cohort"] is None


def test_a_cohort_shows_as_a_segment_does(played):
    assert played("entry b cy --segment league:low-1") == (
        "rank  player  score  clan  league\n   1  cy         40  blue  low-1\n"
    )


def test_teams_show_their_totals_and_members(played):
    table = "rank  team  score  members\n   1  red      50        2\n   2  blue     40        1\n"
    assert played("teams b").startswith(f"{table}2 ranked in ")
    assert played("team b blue") == f"{table}blue is 2 of 2.\n"
    assert played("view b --teams").endswith(f"\n\n{table}")
    assert "team" not in played("view b")
    blue = {"team": "blue", "rank": 2, "score": 40, "members": 1}
    assert played("teams b --page 2 --size 1 --json")["teams"] == [blue]
    assert played("team b blue --around 0 --json")["around"] == [blue]
    assert "'green' is not ranked" in played("team b green", status=1)


def test_a_teams_name_cannot_drive_the_terminal(played):
    played("edit b cy --segment", "clan:a\u202eb")
    assert played("team b", "a\u202eb").count(r"a\u202eb") == 2


def test_watch_follows_the_teams(played):
    command = [*RANKBOARD, "watch", "b", "--teams", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as watching:
        try:
            assert json.loads(watching.stdout.readline())["teams"][0]["team"] == "red"
            played("submit b cy 60")
            assert json.loads(watching.stdout.readline())["teams"][0]["team"] == "blue"
        finally:
            watching.terminate()


def test_a_board_grows(cli):
    cli("create b --segments country")
    grown = cli(
        "update b --json --periods all-time,rolling:7d --segments country,clan --teams",
        '{"by": "clan", "top": 5}',
    )
    assert grown["periods"] == ["all-time", "rolling:7d"]
    assert (grown["segments"], grown["teams"]) == (["country", "clan"], {"by": "clan", "top": 5})


def test_an_import_makes_leagues_and_teams_by_a_segment_of_the_file(cli):
    rows = "player,score,clan\nana,1,red\nbo,2,red\n"
    cli(f"import b - --segment clan --teams clan --periods yearly --leagues {LEAGUES}", stdin=rows)
    assert cli("team b red --json")["team"]["score"] == 3
    assert cli("league b ana --json")["cohort"] == "low-1"
    assert "no segment 'guild'" in cli("import c - --teams guild", stdin=rows, status=1)


def test_the_demo_starts_with_every_tier_clan_and_window_filled(tmp_path, monkeypatch):
    games = {name: simulation.GAMES[name] for name in ("ladder", "clans", "trending")}
    monkeypatch.setattr(simulation, "GAMES", games)
    simulation.populate(store := str(tmp_path / "demo.db"))
    with rankboard.connect(store) as boards:
        last_round = boards.get("ladder").top(100, ago=1)
        tiers = {entry.segments["league"].partition("-")[0] for entry in last_round}
        assert tiers == {"bronze", "silver", "gold"}
        assert max(boards.get("clans").teams(ago=ago).total for ago in (0, 1)) == 8
        trending = boards.get("trending")
        assert 0 < trending.top(period="rolling:24h").total < trending.top().total
