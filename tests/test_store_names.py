"""A mistyped URL must not become a new, empty SQLite file."""

import os
import traceback

import pytest

import rankboard
from rankboard.stores import file_of

ADDRESSES = [
    "localhost",
    "10.0.0.7",
    "localhost:6379",
    "redis:6379",
    "h:6379",
    "my-cache.example:6379/0",
    "[::1]:6379",
    "node1:7000,node2",
    "cache.example:6380,password=hunter2,ssl=True",
    "user:hunter2@host:6379",
    "u:hunter2@host",
    "app_1:hunter2/x@host",
    ":hunter2@host",
    "valkey:/host",
    "valkey+cluster:host",
    "redis//:hunter2@host",
    " redis://:hunter2@host",
    '"redis://:hunter2@host"',
    "AccountEndpoint=https://host:443/;AccountKey=hunter2",
    "sqlite:g.db",
    "sqlite://localhost:6379",
    ":memory",
    "jdbc:postgresql://host/game?password=hunter2",
    "host=127.0.0.1 port=5 user=game password=hunter2 dbname=game",
    "host = /run/postgresql password = hunter2",
    "Host=127.0.0.1;Username=game;Password=hunter2",
    '"User ID=game; Password=hunter2"',
    "dbname=game",
    "$DATABASE_URL",
    "${{Postgres.DATABASE_URL}}",
    "$(DATABASE_URL)",
    "%DATABASE_URL%",
    "{{ database_url }}",
]
OPTIONS = ["sqlite:///{}/g.db?prefix=a", "g.db?password=hunter2", ":memory:?cache=shared"]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


# The command line asks `file_of` first, and quotes a path that it finds missing.
@pytest.mark.parametrize("use", [rankboard.connect, rankboard.connect_async, file_of])
@pytest.mark.parametrize("store", ADDRESSES + OPTIONS)
def test_a_mistyped_url_is_refused_and_never_quoted(store, use, tmp_path):
    remedy = "takes no options" if store in OPTIONS else "postgresql://.* or valkey://"
    with pytest.raises(rankboard.InvalidInput, match=remedy) as refusal:
        use(store.replace("{}", str(tmp_path)))
    assert refusal.value.field == "store"
    assert "hunter2" not in "".join(traceback.format_exception(refusal.value))
    assert os.listdir() == []


@pytest.mark.parametrize(
    "store",
    [
        r"C:\games\b.db",
        r"C:\Users\ana@home\b.db",
        "c:/games/b.db",
        "C:b.db",
        "C:2025.db",
        r"\\?\C:\games\b.db",
        r"\\server\share\b.db",
        "sqlite:///C:/games/b.db",
        "./localhost:6379",
        "localhost.db",
        "redis",
        "ana@home.db",
        "seed=1.db",
        "host=a/b.db",
        "./$b.db",
        "backup-2025-03-05T12:00:00.db",
    ],
)
def test_a_path_is_still_a_path(store):
    assert file_of(store)


@pytest.mark.parametrize("store", [":memory:", "sqlite://:memory:", "sqlite:///:memory:"])
def test_memory_is_still_memory(store):
    with rankboard.connect(store) as boards:
        boards.create("b")
    assert os.listdir() == []


@pytest.mark.skipif(os.name == "nt", reason="Windows allows no such names")
@pytest.mark.parametrize("name", ["localhost:6379", "g.db?prefix=a"])
def test_a_file_that_has_such_a_name_already_is_opened(name):
    with rankboard.connect("old.db") as boards:
        boards.create("b")
    os.rename("old.db", name)
    with rankboard.connect(name) as boards:
        assert [board.name for board in boards.list()] == ["b"]
