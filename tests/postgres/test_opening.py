"""A host's URL works as it is, in a database that is someone else's and set up their way."""

import subprocess
import sys
from contextlib import closing
from urllib.parse import quote

import pytest

import rankboard
from rankboard import IncompatibleStore, InvalidInput, StoreUnavailable
from rankboard.model.stored.formats import FORMAT
from rankboard.stores.postgres.connection import Connection
from rankboard.stores.postgres.url import parse_url
from tests.faults.support import SETTINGS, applied
from tests.postgres.support import fails, write
from tests.support.checks import players, unchanged
from tests.support.postgres import PASSWORD, USER, url_at
from tests.support.processes import in_threads
from tests.support.valkey import free_port

OUTSIDE = """
    SELECT nspname, name FROM pg_namespace n JOIN (
        SELECT relnamespace, relname FROM pg_class UNION ALL
        SELECT pronamespace, proname FROM pg_proc UNION ALL
        SELECT typnamespace, typname FROM pg_type UNION ALL
        SELECT extnamespace, extname FROM pg_extension
    ) AS things (space, name) ON space = n.oid
    WHERE nspname NOT IN ('rankboard', 'pg_toast') ORDER BY 1, 2
"""


def use(url):
    with rankboard.connect(url) as boards:
        board = boards.create("b", **SETTINGS)
        write(board, "one")
        assert applied(board) == {"one"}
        assert boards.check().problems == []


@pytest.mark.parametrize(
    ("scheme", "options"),
    [
        ("postgres", ""),
        ("postgresql+psycopg", ""),
        ("postgresql+asyncpg", ""),
        ("POSTGRESQL", "&sslmode=disable&channel_binding=prefer&application_name=my%20game"),
        ("postgresql", "&pgbouncer=true&connection_limit=2&pool_timeout=5&supa=base-pooler.x"),
        ("postgresql", "&options=-c%20search_path%3Dnowhere&connect_timeout=5"),
        ("postgresql", "&target_session_attrs=read-write"),
    ],
)
def test_a_url_is_taken_as_hosts_and_frameworks_write_it(store, scheme, options):
    use(store.url.replace("postgresql", scheme, 1) + options)
    assert "boards" in store.tables()


def test_libpqs_options_reach_it(store):
    with rankboard.connect(f"{store.url}&application_name=a%20b+c"):
        assert ("a b+c",) in store.server.run("SELECT application_name FROM pg_stat_activity")
    with fails(StoreUnavailable, "SSL"):
        rankboard.connect(f"{store.url}&sslmode=require")


def test_the_first_host_that_answers_is_used(store):
    use(store.url.replace("@", f"@127.0.0.1:{free_port()},"))


def test_a_password_may_hold_anything_or_come_from_the_environment(store, role, monkeypatch):
    odd = "p@ss/w:rd?#&=% é"
    store.server.run(f"ALTER ROLE {role} PASSWORD '{odd}'")
    store.server.run(f"CREATE SCHEMA {store.schema} AUTHORIZATION {role}")
    use(store.url.replace(f"{USER}:{PASSWORD}", f"{role}:{quote(odd, safe='')}"))
    monkeypatch.setenv("PGPASSWORD", odd)
    use(store.url.replace(f"{USER}:{PASSWORD}", role))


@pytest.mark.parametrize(
    "option",
    [
        "timeout=soon",
        "timeout=0",
        "timeout=nan",
        "connection_limit=0",
        "schema=",
        'schema=a"b',
        "shema=a",
        "ssl=require",
        "ssl=false",
        "options=-csearch_path=foo",
    ],
)
def test_a_bad_option_is_refused_by_name(server, option):
    with fails(InvalidInput, f"{option.partition('=')[0]} ", "store"):
        rankboard.connect(f"{server.url}?{option}")


@pytest.mark.parametrize("slip", ["%zz", "@x", "/x", " x"])
def test_a_password_that_was_not_escaped_is_not_quoted(server, slip):
    # The address and port are fixed, so that no part of the password is taken for a place to go.
    url = server.url.replace(PASSWORD, PASSWORD + slip + PASSWORD)
    with pytest.raises((InvalidInput, StoreUnavailable)) as caught:
        rankboard.connect(f"{url}?hostaddr=127.0.0.1&port={server.port}")
    with fails(type(caught.value), field=caught.value.field):
        raise caught.value


@pytest.mark.parametrize(
    "slip",
    [
        "game:/{password}@{address}/game",
        "game:123/{password}@{address}/game",
        "{address}/game&password={password}",
        "{address}&password={password}",
        "{address}/game?password=ab&x{password}",
        "{address}/game?password=ab={password}",
        "{address}/game?sslmode=require?password={password}",
    ],
)
def test_a_password_that_strays_into_another_part_is_refused(slip):
    # Only parsed, since a part of the password might be taken for a place to go.
    with fails(InvalidInput, field="store"):
        parse_url("postgresql://" + slip.format(password=PASSWORD, address="127.0.0.1:5"))


def test_it_keeps_to_its_schema_and_leaves_an_applications_tables_alone(server, new_database):
    name = new_database()
    with server.connect(name, USER) as application:
        for table in ("boards", "players", "format", "jobs"):
            application.execute(f"CREATE TABLE {table} AS SELECT 'theirs' AS owner")
        before = application.execute(OUTSIDE).fetchall()
        use(url_at(server.port, database=name))
        assert application.execute(OUTSIDE).fetchall() == before
        assert application.execute("SELECT * FROM boards, players").fetchall() == [("theirs",) * 2]
        assert application.execute("SELECT count(*) FROM rankboard.players").fetchone()[0]


def test_two_schemas_are_two_stores_whatever_their_names(server):
    try:
        use(f"{server.url}?schema=2-My-Game")
        with rankboard.connect(f"{server.url}?schema=select") as other:
            assert list(other.list()) == []
    finally:
        server.run('DROP SCHEMA IF EXISTS "2-My-Game", "select" CASCADE')


@pytest.mark.parametrize("table", ["orders", "boards", "format"])
def test_a_schema_with_another_programs_tables_is_refused(store, table):
    with store.server.connect(user=USER) as application:
        application.execute(f"CREATE SCHEMA {store.schema} CREATE TABLE {table} (id int)")
    with fails(IncompatibleStore, f"{store.schema} .* another name"):
        rankboard.connect(store.url)
    assert store.tables() == [table]


def test_a_newer_format_is_refused_and_left_alone(store):
    use(store.url)
    store.server.run(f"UPDATE {store.schema}.rankboard_format SET version = {FORMAT + 1}")
    with unchanged(store), fails(IncompatibleStore, "upgrade rankboard"):
        rankboard.connect(store.url)


def test_processes_that_race_to_open_it_first_all_get_one_store(store):
    def open_and_write(n):
        with rankboard.connect(store.url) as boards:
            write(boards.create("b", **SETTINGS), str(n))

    in_threads(open_and_write, range(8))
    with rankboard.connect(store.url) as boards:
        assert applied(boards.get("b")) == set("01234567")


@pytest.mark.parametrize(
    "options",
    [
        "ENCODING LATIN1",
        "ENCODING SQL_ASCII",
        "LOCALE_PROVIDER icu ICU_LOCALE 'en-US-u-ka-shifted'",
    ],
)
def test_the_databases_encoding_and_collation_change_nothing(server, new_database, options):
    if "icu" in options and not server.run(
        "SELECT 1 FROM pg_collation WHERE collprovider = 'i' AND version() !~ '^PostgreSQL 14'"
    ):
        pytest.skip("this PostgreSQL cannot give a database an ICU locale")
    with rankboard.connect(url_at(server.port, database=new_database(options))) as boards:
        names = ["B", "a-c", "a.b", "a_a", "ab", "b"]
        for name in names:
            board = boards.create(name, title="東京 🎲", segments=["city"], keep="latest")
        assert [(it.name, it.settings.title) for it in boards.list()] == [
            (name, "東京 🎲") for name in names
        ]
        for player in ("é", "Z", "東", "a"):
            at, city = "2025-01-01T00:00:00Z", {"city": "東京"}
            board.submit(player, 1, at=at, backfill=True, name=f"{player}🎲", segments=city)
        assert players(board.top(segment="city:東京")) == ["Z", "a", "é", "東"]
        assert players(board.search("東")) == ["東"]
        assert boards.check().problems == []


@pytest.mark.parametrize(
    "setting",
    [
        "default_transaction_isolation = serializable",
        "default_transaction_isolation = 'repeatable read'",
        "bytea_output = escape",
        "standard_conforming_strings = off",
        "search_path = ''",
    ],
)
def test_a_roles_odd_defaults_change_nothing(store, role, setting):
    store.server.run(f"ALTER ROLE {role} SET {setting}")
    store.server.run(f"GRANT CREATE ON DATABASE game TO {role}")
    url = store.url.replace(f"{USER}:", f"{role}:")

    def keep_writing(caller):
        with rankboard.connect(url) as boards:
            board = boards.create("b", **SETTINGS)
            for n in range(5):
                write(board, f"{caller}.{n}")
                boards.tidy()

    in_threads(keep_writing, range(4))
    with rankboard.connect(url) as boards:
        assert len(applied(boards.get("b"))) == 20
        assert boards.check().problems == []


def test_a_roles_limit_on_transactions_is_lifted(store, role):
    if not store.server.run("SELECT 1 FROM pg_settings WHERE name = 'transaction_timeout'"):
        pytest.skip("this PostgreSQL has no such limit")
    store.server.run(f"ALTER ROLE {role} SET transaction_timeout = '1h'")
    with closing(Connection(parse_url(url_at(store.server.port, role)))) as connection:
        assert connection.begin(("SHOW transaction_timeout",)) == [[("0",)]]


def test_without_the_extra_the_error_says_what_to_install(server):
    hide = "import sys; sys.modules['psycopg'] = None; from rankboard.cli import main; main()"
    command = [sys.executable, "-c", hide, "list", "--store", server.url]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "pip install 'rankboard[postgres]'" in done.stderr
