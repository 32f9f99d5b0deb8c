"""A SQLite file's upgrade ends in the same place whether it is left alone, killed or raced."""

import logging
import os
import re
from contextlib import closing
from itertools import count

import apsw
import pytest

from rankboard import StoreUnavailable
from rankboard.model.stored.formats import FORMAT
from rankboard.stores.sqlite import link, opening, upgrade
from tests.compat import support
from tests.compat.upgrading import connect
from tests.support.checks import mentions, refused
from tests.support.processes import in_processes
from tests.support.sqlite_work import kill_in_each_step, open_in_short_steps, open_store

old_file = support.copies("sqlite", samples=["format1", "format2"])
format_2 = support.copies("sqlite", samples=["format2"])


@pytest.fixture
def short_steps(monkeypatch):
    monkeypatch.setattr(upgrade, "STEP_ROWS", 37)


def run_sql(path, statement, values=()):
    with closing(apsw.Connection(str(path))) as db:
        return db.execute(statement, values).fetchall()


def schema(path):
    """Without comments or spaces, and only if SQLite finds the file sound."""
    assert run_sql(path, "PRAGMA integrity_check; PRAGMA user_version") == [("ok",), (FORMAT,)]
    rows = run_sql(path, "SELECT name, coalesce(sql, '') FROM sqlite_schema")
    return {name: re.sub(r"--.*|\s", "", sql) for name, sql in rows}


def assert_whole(store):
    with connect(store.url) as boards:
        support.assert_answers(boards, store)
        support.assert_nothing_is_done_twice(boards, store)


@old_file
def test_an_upgraded_file_has_the_schema_of_a_new_one(store, tmp_path):
    open_store(store.url), open_store(new := tmp_path / "new.db")
    assert schema(store.url) == schema(new)


@old_file
def test_the_size_of_a_step_makes_no_difference(store, monkeypatch):
    open_store(store.url)
    expected = store.contents()
    store.reload()
    monkeypatch.setattr(upgrade, "STEP_ROWS", 3)
    open_store(store.url)
    assert store.contents() == expected


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it forks a process for each kill")
@old_file
def test_an_upgrade_can_be_killed_in_any_step(store, tmp_path):
    (killed,) = in_processes(kill_in_each_step, [(store.url, tmp_path, 37)])
    open_store(store.url)
    expected, stamps = (schema(store.url), store.contents()), set()
    for path in killed:
        stamps.update(run_sql(path, "PRAGMA user_version"))
        store.url = str(path)
        open_store(path)
        assert (schema(path), store.contents()) == expected, path
    assert (len(stamps), len(killed) > 10) == (2, True)
    assert_whole(store)


@old_file
def test_an_upgrade_can_be_overtaken_before_any_step(store, short_steps):
    open_store(store.url)
    expected, write = store.contents(), link.Link.write
    for turn in count():
        store.reload()
        numbers = count()

        def overtaken(self, step, turn=turn, numbers=numbers):
            if next(numbers) == turn:
                open_store(store.url)
            return write(self, step)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(link.Link, "write", overtaken)
            open_store(store.url)
        assert store.contents() == expected, turn
        if next(numbers) <= turn:
            break
    assert turn > 10


@old_file
def test_two_processes_can_upgrade_a_file_at_once(store):
    in_processes(open_in_short_steps, [(store.url, 5)] * 2)
    assert_whole(store)


@old_file
def test_an_old_process_fails_from_the_first_step_on(store, monkeypatch):
    # Each of their calls begins with one of these.
    first_statements = [
        "SELECT id FROM boards WHERE revision = 0",
        "SELECT id FROM boards WHERE settings_revision = 0",
        "SELECT id FROM boards WHERE due <= 0",
        "SELECT kind FROM jobs",
        "DELETE FROM entries",
        "DELETE FROM receipts",
    ]
    step, checked = upgrade.step, []

    def checking(txn):
        for statement in first_statements:
            with pytest.raises(apsw.SQLError, match="no such"):
                old.execute(statement)
        checked.append(old.pragma("user_version"))
        return step(txn)

    monkeypatch.setattr(upgrade, "step", checking)
    with closing(apsw.Connection(store.url)) as old:
        assert old.execute("SELECT count(*) FROM entries").get
        open_store(store.url)
    assert set(checked) == {FORMAT}


@old_file
def test_a_long_upgrade_says_how_far_it_is(store, short_steps, monkeypatch, caplog):
    monkeypatch.setattr(opening, "REPORT_SECONDS", 0)
    with caplog.at_level(logging.WARNING, "rankboard.upgrade"):
        open_store(store.url)
    *progress, last = caplog.messages
    assert ": 37 of " in progress[0]
    assert re.search(r": (\d+) of \1 rows", progress[-1])
    assert last.endswith(f"is now in format {FORMAT}")


@old_file
def test_a_file_that_cannot_be_written_says_that_it_needs_an_upgrade(store, monkeypatch):
    # The file's own mode would not stop root.
    monkeypatch.setattr(apsw, "connection_hooks", [lambda db: db.pragma("query_only", True)])
    with refused(StoreUnavailable, match=f"format {store.sample[-1]} must be upgraded .* readonly"):
        connect(store.url)


@old_file
def test_an_upgrade_s_work_grows_only_as_the_data_does(store, monkeypatch):
    def work(players):
        store.reload()
        board, period = run_sql(store.url, "SELECT board, id FROM periods WHERE name NOT NULL")[0]
        crowd = f"""
            WITH crowd (n) AS (SELECT 1 UNION SELECT n + 1 FROM crowd LIMIT {players})
            SELECT CAST('extra' || n AS BLOB) AS player FROM crowd"""
        for table, values in {
            "members (board, player)": f"{board}, player",
            "profiles (board, player, name, segments)": f"{board}, player, 'Name', x''",
            "entries (period, player, head)": f"{period}, player, zeroblob(16)",
            "details (period, player, metadata, segments)": f"{period}, player, x'7b7d', x''",
            "receipts": f"{board}, player, 0, x'92c40090'",
        }.items():
            run_sql(store.url, f"INSERT INTO {table} SELECT {values} FROM ({crowd})")
        taken = []
        with monkeypatch.context() as patch:
            hooks = [lambda db: db.set_progress_handler(lambda: bool(taken.append(1)), 100)]
            patch.setattr(apsw, "connection_hooks", hooks)
            patch.setattr(upgrade, "STEP_ROWS", 200)
            open_store(store.url)
        return len(taken)

    assert 0 < work(8_000) < 4.4 * work(2_000)


@format_2
def test_an_unfinished_erasure_of_a_log_is_finished_and_spares_later_records(store):
    query = "SELECT key FROM log WHERE player = CAST('jo' AS BLOB) ORDER BY key"
    *_, (erased,), _ = run_sql(store.url, query)
    run_sql(
        store.url,
        """INSERT INTO jobs SELECT 'log', '', incarnation, CAST('jo' AS BLOB), ?, x'', 0
        FROM boards WHERE name = 'runs'""",
        (erased.hex(),),
    )
    with connect(store.url) as boards:
        assert [it.score for it in boards.get("runs").history("jo")] == [3]
    assert mentions(store, erased.hex()) == []
