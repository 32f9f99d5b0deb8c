FILE = '[boards.a]\ntitle = "A\\u001b"\nretain = 9\nperiods = ["daily"]\n[boards.b]\n'


def test_it_prints_the_difference_with_or_without_a_dry_run(cli):
    created = 'create a\n  periods: ["daily"]\n  title: A\\x1b\n  retain: 9\ncreate b\n'
    assert (
        cli("apply - --dry-run", stdin=FILE) == f"{created}Would create 2, update 0 and leave 0.\n"
    )
    assert cli("apply -", stdin=FILE) == f"{created}Created 2, updated 0 and left 0.\n"
    assert cli("apply -", stdin=FILE) == "Created 0, updated 0 and left 2.\n"
    assert cli("apply -", stdin="[boards.a]") == "Created 0, updated 0 and left 1.\n"
    assert cli("apply - --reset", stdin='[boards.a]\nretain = 2\nperiods = ["daily"]') == (
        "update a\n"
        "  title: A\\x1b -> unset\n"
        "  retain: 9 -> 2 (loses data: older periods are deleted)\n"
        "Created 0, updated 1 and left 0.\n"
    )


def test_it_prints_json(cli):
    cli("create a --max-score 5")
    change = {"setting": "max_score", "old": 5, "new": 7.5, "warning": None}
    assert cli("apply - --dry-run --json", stdin="boards.a.max_score = 7.5") == {
        "boards": [{"board": "a", "action": "update", "changes": [change]}],
        "dry_run": True,
    }


def test_a_dry_run_or_a_refusal_leaves_no_store_behind(cli, tmp_path):
    cli("apply - --dry-run", stdin=FILE)
    assert "not TOML" in cli("apply -", stdin="[", status=1)
    refused = cli("apply -", stdin=FILE + 'sorted_set = "z"', status=1)
    assert refused.startswith("error: boards.b.sorted_set: ")
    assert list(tmp_path.iterdir()) == []
