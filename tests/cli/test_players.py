def rows(printed):
    return [line.split() for line in printed.splitlines()[1:]]


def test_a_player_is_found_renamed_and_banned_across_boards(cli):
    for track in ("track-a", "track-b", "other"):
        cli(f"create {track}")
    cli("submit track-a ana 9 --name Zoë"), cli("submit track-a bo 5 --name Zoey")
    assert rows(cli("search track-a ZOE --size 1"))[0] == ["1", "ana", "Zoë", "9"]
    assert rows(cli("summary track- --player bo")) == [
        ["track-a", "2", "1", "ana", "Zoë", "9"],
        ["track-a", "2", "2", "bo", "Zoey", "5"],
        ["track-b", "0"],
    ]
    assert [row[0] for row in rows(cli("list --prefix track"))] == ["track-a", "track-b"]

    assert cli("rename bo Racer --lock --json") == {"boards": 1}
    assert ["locked", "true"] in rows(cli("member track-a bo"))
    entry = cli("edit track-a bo --unlock --json --metadata", '{"lap": 1}')
    assert (entry["name"], entry["metadata"]) == ("Racer", {"lap": 1})
    assert not cli("member track-a bo --json")["locked"]
    assert "not a member" in cli("member other bo", status=1)

    assert cli("ban-everywhere ana") == "Banned ana from every board.\n"
    assert "banned" in cli("submit other ana 1", status=1)
    assert rows(cli("bans-everywhere")) == [["ana"]]
    assert "not banned by track-a" in cli("unban track-a ana", status=1)
    assert cli("unban-everywhere ana --json") == {"banned": False}
    assert "not banned" in cli("unban-everywhere ana", status=1)
