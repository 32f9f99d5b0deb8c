"""A slip on the command line costs no backup and shows no password."""

import pytest


@pytest.mark.parametrize("is_remote", [False, True])
def test_a_backup_of_no_boards_replaces_only_another_such(cli, server, tmp_path, is_remote):
    empty, file = server[0 if is_remote else 1], tmp_path / "nightly.backup"
    for _ in range(2):
        cli("backup nightly.backup --store", empty)
    cli("create cup")
    cli("ban-everywhere eve")
    cli("backup nightly.backup")
    good = file.read_bytes()
    assert "the store has no boards" in cli("backup nightly.backup --store", empty, status=1)
    assert file.read_bytes() == good


@pytest.mark.parametrize("verb", ["serve", "restore", "backup", "apply", "get", "top cup"])
@pytest.mark.parametrize(
    "url",
    [
        "postgresql://game:hunter2@127.0.0.1:5/game",
        "postgresql://game:1/a@hunter2@127.0.0.1:5/game",
        f"postgresql://game:{'hunter2' * 20}@127.0.0.1:5/game",
        "postgresql://127.0.0.1:5/game?password=hunter2",
        "valkey://:hunter2@127.0.0.1:5",
        "Host=/run/db;Password=a hunter2",
    ],
)
def test_a_misplaced_url_is_shown_without_its_password(cli, verb, url):
    cli("create cup")
    error = cli(verb, url, status=2 if verb in ("serve", "top cup") else 1)
    assert "***" in error
    assert "hunter" not in error
