"""A migration ends in the same place whether it is left alone, killed or raced.

So each test holds every outcome against one, and then checks that one in full.
"""

import os
import re
from contextlib import closing, contextmanager, suppress
from itertools import count

import apsw
import pytest

from rankboard import StoreUnavailable
from rankboard.model.formats import FORMAT
from rankboard.stores.cosmos.link import BlockingLink as CosmosLink
from rankboard.stores.valkey.link import BlockingLink as ValkeyLink
from tests.compat import support
from tests.compat.kinds import cosmos_documents, valkey_commands
from tests.compat.upgrading import connect, kill_at_each_statement, upgrade
from tests.support.checks import refused
from tests.support.processes import in_processes

OLD = support.SAMPLES[:-1]
old_file = support.copies("sqlite", samples=OLD)
TRIPS = [(ValkeyLink, "exchange"), (CosmosLink, "call")]
# Redis runs the same scripts as Valkey.
old_servers = pytest.mark.parametrize(
    "store",
    support.chosen("valkey", "cosmos", samples=OLD, but=["redis"])
    + support.chosen("valkey", samples=support.UNFINISHED[:1], but=["redis"]),
    indirect=True,
)


class Died(BaseException):
    pass


@contextmanager
def before_each_trip(interrupt):
    trips = count()

    def interrupted(send):
        return lambda *arguments: (interrupt(next(trips)), send(*arguments))[1]

    with pytest.MonkeyPatch.context() as patch:
        for link, name in TRIPS:
            patch.setattr(link, name, interrupted(getattr(link, name)))
        yield


def count_trips(store):
    trips = []
    with before_each_trip(trips.append):
        upgrade(store.url)
    return len(trips)


def stored(store):
    """All that a server holds, less Cosmos DB's tally of how often each document was written."""
    if store.kind == "valkey":
        return valkey_commands(store)
    return [document | {"marks": [], "writes": 0} for document in cosmos_documents(store)]


def assert_whole(store):
    with connect(store.url) as boards:
        if store.sample in support.SAMPLES:
            support.assert_answers(boards, store)
            support.assert_nothing_is_done_twice(boards, store)
        else:
            support.assert_erasures_finish(boards, store)
            support.assert_import_resumes(boards)


@old_servers
def test_an_upgrade_can_be_killed_before_any_round_trip(store):
    before, trips, expected = stored(store), count_trips(store), stored(store)
    assert before != expected
    for fatal in range(trips):

        def die(trip, fatal=fatal):
            if trip >= fatal:
                raise Died

        store.reload()
        with suppress(Died), before_each_trip(die):
            upgrade(store.url)
        upgrade(store.url)
        assert stored(store) == expected, fatal
    assert_whole(store)


@old_servers
def test_an_upgrade_can_be_overtaken_before_any_round_trip(store):
    trips = count_trips(store)
    upgrade(store.url, write=True)
    expected = stored(store)
    for turn in range(trips):
        store.reload()
        overtaken = []

        def overtake(trip, turn=turn, overtaken=overtaken):
            if trip == turn:
                overtaken.append(upgrade(store.url, write=True))

        with before_each_trip(overtake):
            upgrade(store.url)
        if not overtaken:  # it can take fewer trips once the server knows its scripts
            upgrade(store.url, write=True)
        assert stored(store) == expected, turn
    assert_whole(store)


@support.copies("valkey", "cosmos", samples=OLD, but=["redis"])
def test_two_processes_can_upgrade_a_server_at_once(store):
    upgrade(store.url)
    expected = stored(store)
    store.reload()
    in_processes(upgrade, [(store.url,)] * 2)
    assert stored(store) == expected


@old_file
def test_two_processes_can_upgrade_a_file_at_once(store):
    in_processes(upgrade, [(store.url,)] * 2)
    assert_whole(store)


def schema(path):
    """Without comments or spaces, and only if SQLite finds the file sound."""
    with closing(apsw.Connection(str(path))) as db:
        assert (db.pragma("integrity_check"), db.pragma("user_version")) == ("ok", FORMAT)
        rows = db.execute("SELECT name, coalesce(sql, '') FROM sqlite_schema")
        return {name: re.sub(r"--.*|\s", "", sql) for name, sql in rows}


@old_file
def test_an_upgraded_file_has_the_schema_of_a_new_one(store, tmp_path):
    upgrade(store.url)
    connect(new := tmp_path / "new.db").close()
    assert schema(store.url) == schema(new)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it forks a process for each statement")
@old_file
def test_a_file_s_upgrade_can_be_killed_at_any_statement(store, tmp_path):
    (killed,) = in_processes(kill_at_each_statement, [(store.url, tmp_path)])
    upgrade(store.url)
    expected, formats = (schema(store.url), store.contents()), set()
    for path in killed:
        with closing(apsw.Connection(str(path), flags=apsw.SQLITE_OPEN_READONLY)) as db:
            formats.add(db.pragma("user_version"))
        store.url = str(path)
        upgrade(store.url)
        assert (schema(path), store.contents()) == expected, path
    assert len(formats) == 2
    assert_whole(store)


@old_file
def test_a_file_that_cannot_be_written_says_that_it_needs_an_upgrade(store, monkeypatch):
    # The file's own mode would not stop root.
    monkeypatch.setattr(apsw, "connection_hooks", [lambda db: db.pragma("query_only", True)])
    with refused(StoreUnavailable, match="format 1 must be upgraded .* readonly"):
        connect(store.url)


@old_file
def test_a_file_s_upgrade_does_no_work_for_each_player(store, monkeypatch):
    def steps(players):
        store.reload()
        crowd = f"""
            WITH crowd (n) AS (SELECT 1 UNION SELECT n + 1 FROM crowd LIMIT {players})
            SELECT 1 AS owner, CAST('extra' || n AS BLOB) AS player FROM crowd"""
        rows = {
            "members": "",
            "bans": "",
            "profiles": ", 'Name', x''",
            "entries": ", x'00', NULL",
            "details": ", x'7b7d', x''",
            "receipts": ", 0, x''",
        }
        with closing(apsw.Connection(store.url)) as db:
            for table, rest in rows.items():
                db.execute(f"INSERT INTO {table} SELECT owner, player{rest} FROM ({crowd})")
        taken = []
        with monkeypatch.context() as patch:
            hooks = [lambda db: db.set_progress_handler(lambda: bool(taken.append(1)), 1)]
            patch.setattr(apsw, "connection_hooks", hooks)
            connect(store.url).close()
        return len(taken)

    assert 0 < steps(10) == steps(5_000)
