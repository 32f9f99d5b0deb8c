"""Opening a schema: checking that it is a rankboard store, or making it one if it is empty."""

from contextlib import closing
from importlib.resources import files

from rankboard.model.errors import IncompatibleStore
from rankboard.model.stored.formats import FORMAT, upgrades
from rankboard.stores.postgres.connection import COMMIT, Connection, Rows
from rankboard.stores.postgres.url import parse_url

_OLDEST_SERVER = 14
_STAMP = "rankboard_format"
# Selects no row if there is no such schema, and one that is null if the schema is empty.
_RELATIONS = """
    SELECT relname::text FROM pg_namespace n LEFT JOIN pg_class ON relnamespace = n.oid
    WHERE nspname = $1::text
"""


def open_schema(connection: Connection) -> None:
    target = connection.target
    relations = _RELATIONS, target.schema
    ((version,),), found = connection.begin(("SHOW server_version_num",), relations)
    if (major := int(version) // 10_000) < _OLDEST_SERVER:
        raise IncompatibleStore(f"{target} is version {major}; use {_OLDEST_SERVER} or later")
    if not _is_ours(connection, found):
        connection.roll_back()
        # Processes may race to make the schema. The lock lets the first do it alone.
        lock = "SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", f"rankboard {target.schema}"
        found = connection.begin(lock, relations, writes=True)[1]
        if not _is_ours(connection, found):
            _create(connection, has_schema=bool(found))
            return
    ((stamp,),) = connection.run((f'SELECT version FROM "{target.schema}".{_STAMP}',))[0]
    upgrades(stamp, f"the schema {target.schema} of {target}")


def missing_schema(url: str) -> str | None:
    """Name what `open_schema` would make, or return None if the store is there. It only reads."""
    target = parse_url(url)
    with closing(Connection(target)) as connection:
        found = connection.begin((_RELATIONS, target.schema), COMMIT)[0]
        if _is_ours(connection, found):
            return None
    return f"{'store in the ' if found else ''}schema {target.schema} in {target}"


def _is_ours(connection: Connection, relations: Rows) -> bool:
    """True for a rankboard store, and False for an empty or missing schema."""
    if (_STAMP,) not in relations and any(name for (name,) in relations):
        raise IncompatibleStore(
            f"the schema {connection.target.schema} of {connection.target} holds another program's"
            " tables; give ?schema= another name, and rankboard will make that schema"
        )
    return (_STAMP,) in relations


def _create(connection: Connection, *, has_schema: bool) -> None:
    scripts = [
        files(__package__).joinpath(it).read_text("utf-8") for it in ("schema.sql", "read.sql")
    ]
    schema = f'"{connection.target.schema}"'
    connection.run(
        *[] if has_schema else [(f"CREATE SCHEMA {schema}",)],
        # A script of many statements can be sent in a pipeline only as the text of one.
        (f"DO $do$ BEGIN EXECUTE $script${''.join(scripts)}$script$; END $do$",),
        (f"INSERT INTO {_STAMP} VALUES ($1)", FORMAT),
        COMMIT,
    )
