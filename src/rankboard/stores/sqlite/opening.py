"""Telling whose a file is and what format it has, and bringing it up to date."""

import os
import time
from importlib.resources import files

import apsw

from rankboard.model.errors import IncompatibleStore, StoreUnavailable
from rankboard.model.stepping import finish
from rankboard.model.stored.formats import FORMAT, upgrades
from rankboard.stores import upgrading
from rankboard.stores.sqlite import upgrade
from rankboard.stores.sqlite.database import Database
from rankboard.stores.sqlite.link import Link, Step, T
from rankboard.stores.sqlite.transaction import Transaction

_APPLICATION_ID = int.from_bytes(b"rnkb")
# An upgrade that takes longer than this reports its progress, this often.
REPORT_SECONDS = 2.0


async def open_file(link: Link) -> None:
    found = await link.slow(lambda: _recognise(link.db))
    if found is None:
        await link.write(lambda txn: run_scripts(link.db, txn))
    elif found != FORMAT:
        try:
            await _upgrade(link)
        except StoreUnavailable as error:
            raise StoreUnavailable(
                f"a file in format {found} must be upgraded even to be read, but {error}"
            ) from error


def run_scripts(db: Database, txn: Transaction) -> None:
    """Lay out a new file, or begin to upgrade an old one. Being atomic, it can be raced."""
    found = _stamp_of(db, txn)
    scripts = [f"migrations/{n}" for n in upgrades(found, db.path)] if found else ["schema"]
    for script in scripts:
        txn.sql.execute(files(__package__).joinpath(f"{script}.sql").read_text("utf-8"))
    txn.sql.execute(f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {FORMAT}")


async def _upgrade(link: Link) -> None:
    """Every process that opens the file takes steps in turn, until there are none left."""
    db = link.db

    async def write(step: Step[T]) -> T:
        return await link.slow(lambda: finish(Link(db).write(step)))

    await write(lambda txn: run_scripts(db, txn))
    total = await link.read_apart(upgrade.rows_left)
    done, reported, is_long = 0, time.monotonic(), False
    while moved := await write(upgrade.step):
        done += moved
        if time.monotonic() - reported >= REPORT_SECONDS:
            message = "upgrading %s to format %d: %d of %d rows; it is safe to stop and start again"
            upgrading.log.warning(message, db.path, FORMAT, done, total)
            reported, is_long = time.monotonic(), True
    report = upgrading.log.warning if is_long else upgrading.log.info
    report("%s is now in format %d", db.path, FORMAT)


def _stamp_of(db: Database, txn: Transaction) -> int | None:
    """The format that it is stamped with, or None if it is empty. Another's file raises."""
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


def _recognise(db: Database) -> int | None:
    """The format that its data is in. A file that is refused must be left exactly as it was."""
    if db.in_memory or not os.path.exists(db.path):
        return None

    def look(txn: Transaction) -> int | None:
        # On closing, SQLite would fold the owner's log into the file.
        logged = os.path.exists(log := f"{db.path}-wal") and os.path.getsize(log) > 0
        txn.sql.connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, int(logged))
        found, page = _stamp_of(db, txn), txn.sql.connection.pragma("page_size")
        # SQLite would read the lost end of a last page as zeros. A log may have it whole.
        if not logged and os.path.getsize(db.path) % page:
            raise apsw.CorruptError("it has been cut short")
        # The stamp comes with an upgrade's first step, to keep older programs out.
        return 2 if upgrade.is_unfinished(txn) else found

    # SQLite takes a file of one byte for an empty one.
    if os.path.isfile(db.path) and os.path.getsize(db.path) == 1:
        raise db.translate(apsw.NotADBError())
    return db.read_apart(look)
