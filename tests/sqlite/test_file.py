"""Opening a file, refusing one that is not ours, and what ends up in it."""

import os
import shutil
from contextlib import closing
from pathlib import Path

import apsw
import pytest

import rankboard
from rankboard import IncompatibleStore, InvalidInput, StoreError, StoreUnavailable, Unsupported
from rankboard.model.stored.formats import FORMAT
from tests.support.checks import fill, fill_many, players, refused
from tests.support.faces import FACES


def run_sql(path, script):
    with closing(apsw.Connection(str(path))) as db:
        return db.execute(script).fetchall()


def newer(path):
    with rankboard.connect(path) as boards:
        boards.create("b").submit("ana", 1)
    run_sql(path, f"PRAGMA user_version = {FORMAT + 1}")


def foreign_with_a_log(path):
    """As another program leaves its database when it crashes."""
    with closing(apsw.Connection(f"{path}.live")) as db:
        db.execute("PRAGMA journal_mode = WAL; CREATE TABLE notes (text)").fetchall()
        for suffix in ("", "-wal"):
            shutil.copy(f"{path}.live{suffix}", f"{path}{suffix}")


NOT_OURS = {
    "newer": newer,
    "foreign": lambda path: run_sql(path, "CREATE TABLE boards (id)"),
    "foreign-wal": lambda path: run_sql(path, "PRAGMA journal_mode = WAL; CREATE TABLE t (id)"),
    "foreign-with-a-log": foreign_with_a_log,
    "foreign-without-tables": lambda path: run_sql(path, "PRAGMA application_id = 7"),
    "csv": lambda path: path.write_text("player,score\n" + "ana,1\n" * 2000),
    "short": lambda path: path.write_text("ana,1\n"),
    "one-byte": lambda path: path.write_text("\n"),
}


@pytest.mark.parametrize("kind", NOT_OURS)
def test_a_file_that_is_not_ours_is_refused_untouched(tmp_path, face, kind):
    def files():
        # The -shm file is only an index of the log, which any reader rebuilds.
        return {f.name: f.read_bytes() for f in tmp_path.iterdir() if not f.name.endswith("-shm")}

    path = tmp_path / "precious"
    NOT_OURS[kind](path)
    before = files()
    remedy = "upgrade" if kind == "newer" else "path"
    with refused(IncompatibleStore, match=f"precious.*{remedy}"), FACES[face](path):
        pass
    assert files() == before


def test_an_empty_file_is_taken(tmp_path):
    (tmp_path / "empty").touch()
    with rankboard.connect(tmp_path / "empty") as boards:
        assert boards.create("b").submit("ana", 1).outcome == "added"


@pytest.mark.parametrize("name", ["", "missing/boards.db"])
def test_a_path_that_cannot_be_a_file_is_explained(tmp_path, face, name):
    with refused(StoreUnavailable, match="cannot be opened"), FACES[face](tmp_path / name):
        pass
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("url", ["", "sqlite://", "a\0b", None, "mongodb://u:secret@localhost"])
def test_what_is_no_store_is_refused(url):
    with refused(InvalidInput, "store") as caught:
        rankboard.connect(url)
    assert "secret" not in str(caught.value)


def test_every_way_to_name_a_file_opens_the_same_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "rankboard.db"
    with rankboard.connect() as boards:
        board = boards.create("b", keep="sum")
        os.symlink(path, "link")
        for url in (path, str(path), f"sqlite://{path}", "sqlite://rankboard.db", "link"):
            with rankboard.connect(url) as again:
                again.get("b").submit("ana", 1)
        assert board.entry("ana").score == 5
    assert list(tmp_path.glob("link?*")) == []


def test_the_file_alone_is_a_whole_store_once_closed(boards, store, tmp_path):
    fill(boards.create("b"), ana=1, bo=2)
    boards.close()
    with rankboard.connect(shutil.copy(store.url, tmp_path / "copy.db")) as copy:
        assert players(copy.get("b").top()) == ["bo", "ana"]


def test_a_closed_store_says_so(boards):
    board = boards.create("b")
    boards.close()
    for call in (board.top, lambda: board.submit("ana", 1)):
        with refused(StoreError, match="closed"):
            call()


def test_every_commit_waits_for_the_disk(boards, store):
    boards.create("b").submit("ana", 1)
    writers = [db for db in apsw.connections() if is_open_on(db, store.url) and db.total_changes()]
    (writer,) = writers
    pragmas = [writer.pragma(name) for name in ("journal_mode", "synchronous", "fullfsync")]
    assert pragmas == ["wal", 2, 1]  # 2 is FULL


def is_open_on(connection, path):
    try:
        return connection.filename == os.path.realpath(path)
    except apsw.ConnectionClosedError:
        return False


def test_an_erased_player_is_not_in_the_files_bytes(boards, store):
    board = boards.create("b", segments=["c"])
    board.submit("trace-id", 150, name="trace-name", metadata={"a": "trace-" * 600})
    fill_many(board, [(f"p{n}", n) for n in range(1000)])
    boards.erase("trace-id")
    boards.close()
    assert [f.name for f in Path(store.url).parent.iterdir() if b"trace-" in f.read_bytes()] == []


def test_a_full_disk_refuses_the_write_and_loses_nothing(boards, store):
    board = boards.create("b")
    board.submit("ana", 1)
    (writer,) = (
        db for db in apsw.connections() if is_open_on(db, store.url) and db.total_changes()
    )
    writer.pragma("max_page_count", writer.pragma("page_count"))
    items = [{"player": n, "score": 2, "metadata": {"a": "x" * 4000}} for n in range(10)]
    with refused(StoreUnavailable, match="full"):
        board.submit_many(items)
    assert players(board.top()) == ["ana"]
    writer.pragma("max_page_count", 10_000)
    assert board.submit_many(items)[0].outcome == "added"
    assert boards.check().ok


def test_a_plain_sorted_set_is_refused_by_name(boards):
    with refused(Unsupported, "sorted_set"):
        boards.create("b", sorted_set="scores")


@pytest.mark.parametrize("url", [":memory:", "sqlite:///:memory:"])
def test_a_store_in_memory_is_private_and_makes_no_file(tmp_path, monkeypatch, face, url):
    monkeypatch.chdir(tmp_path)
    with FACES[face](url) as boards, FACES[face](url) as other:
        board = boards.create("b", ties="dense")
        fill_many(board, [(n, n // 2) for n in range(300)])
        board.close()
        assert (board.entry(0).rank, board.top().final) == (150, True)
        assert (boards.erase(0), boards.check().entries) == (1, 299)
        assert list(other.list()) == []
    assert list(tmp_path.iterdir()) == []
