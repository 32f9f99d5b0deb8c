"""Telling whose a file is and what format it has, and bringing it up to date."""

import os
from importlib.resources import files

import apsw

from rankboard.model.errors import IncompatibleStore
from rankboard.model.formats import FORMAT, upgrades
from rankboard.stores.sqlite.database import Database
from rankboard.stores.sqlite.link import Link
from rankboard.stores.sqlite.transaction import Transaction

_APPLICATION_ID = int.from_bytes(b"rnkb")


def _format_of(db: Database, txn: Transaction) -> int | None:
    """None if the file is empty. One that is neither empty nor ours raises."""
    application, version, tables = txn.sql.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_schema)"
        " FROM pragma_application_id, pragma_user_version"
    ).get
    if (application, version, tables) == (0, 0, 0):
        return None
    if application != _APPLICATION_ID:
        raise IncompatibleStore(f"{db.path} is another program's database; choose a new path")
    upgrades(version, db.path)
    return int(version)


def make_current(db: Database, txn: Transaction) -> None:
    """Lay out a new file, or migrate an old one. Being atomic, it can be killed or raced."""
    found = _format_of(db, txn)
    scripts = [f"migrations/{n}" for n in upgrades(found, db.path)] if found else ["schema"]
    for script in scripts:
        txn.sql.execute(files(__package__).joinpath(f"{script}.sql").read_text("utf-8"))
    txn.sql.execute(f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {FORMAT}")


async def open_file(link: Link) -> None:
    if await link.slow(lambda: recognise(link.db)) != FORMAT:
        await link.write(lambda txn: make_current(link.db, txn))


def recognise(db: Database) -> int | None:
    """`_format_of`, on first contact: a file that is refused must be left exactly as it was."""
    if db.in_memory or not os.path.exists(db.path):
        return None

    def look(txn: Transaction) -> int | None:
        # On closing, SQLite would fold the owner's log into the file.
        logged = os.path.exists(log := f"{db.path}-wal") and os.path.getsize(log) > 0
        txn.sql.connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, int(logged))
        found, page = _format_of(db, txn), txn.sql.connection.pragma("page_size")
        # SQLite would read the lost end of a last page as zeros. A log may have it whole.
        if not logged and os.path.getsize(db.path) % page:
            raise apsw.CorruptError("it has been cut short")
        return found

    # SQLite takes a file of one byte for an empty one.
    if os.path.isfile(db.path) and os.path.getsize(db.path) == 1:
        raise db.translate(apsw.NotADBError())
    return db.read_apart(look)
