"""A command that needs a store makes none, so a mistyped schema is noticed."""

import pytest

from tests.cli.conftest import cli as cli
from tests.support.postgres import USER


def has_schema(store):
    return bool(store.server.run("SELECT 1 FROM pg_namespace WHERE nspname = %s", store.schema))


@pytest.mark.parametrize(
    "line", ["backup b.backup", "erase ana", "check", "copy new.db", "list", "worker --once"]
)
def test_a_missing_schema_is_refused(cli, store, tmp_path, line):
    assert f"there is no schema {store.schema} " in cli(line, "--store", store.url, status=1)
    assert not has_schema(store)
    assert list(tmp_path.iterdir()) == []


def test_a_schema_that_was_made_for_it_is_no_store_until_a_board_is_created(cli, store):
    store.server.run(f"CREATE SCHEMA {store.schema} AUTHORIZATION {USER}")
    assert "there is no store in the schema" in cli("list --store", store.url, status=1)
    assert store.tables() == []
    cli("create cup --store", store.url)
    assert "cup" in cli("list --store", store.url)


@pytest.mark.parametrize(
    ("line", "text"), [("apply -", "[boards.cup]"), ("import cup -", "player,score\nana,1")]
)
def test_a_dry_run_makes_no_schema(cli, store, line, text):
    cli(line, "--dry-run", "--store", store.url, stdin=text)
    assert not has_schema(store)
    cli(line, "--store", store.url, stdin=text)
    assert "cup" in cli("list --store", store.url)
