"""Opening a file: checking that it is a rankboard store, and upgrading it if its format is old."""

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
# An upgrade that takes longer than this many seconds reports its progress at this interval.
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
    """Create a new file's schema, or start an upgrade. This is atomic, so processes may race."""
    found = _stamp_of(db, txn)
    scripts = [f"migrations/{n}" for n in upgrades(found, db.path)] if found else ["schema"]
    for script in scripts:
        txn.sql.execute(files(__package__).joinpath(f"{script}.sql").read_text("utf-8"))
    txn.sql.execute(f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {FORMAT}")


async def _upgrade(link: Link) -> None:
    """Upgrade the file step by step, taking turns with any other process that is opening it."""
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
    """Return the file's format stamp, or None if it is empty. Raise for another program's file."""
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
    """Return the format of the file's data, or None for a new file.

    This must not modify the file, so that a file that is refused is left exactly as it was.
    """
    if db.in_memory or not os.path.exists(db.path):
        return None

    def look(txn: Transaction) -> int | None:
        # Stop SQLite from checkpointing an existing write-ahead log into the file on closing.
        logged = os.path.exists(log := f"{db.path}-wal") and os.path.getsize(log) > 0
        txn.sql.connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, int(logged))
        found, page = _stamp_of(db, txn), txn.sql.connection.pragma("page_size")
        # SQLite would read the missing end of a truncated last page as zeros. Skip this check if
        # there is a write-ahead log, which may hold the whole page.
        if not logged and os.path.getsize(db.path) % page:
            raise apsw.CorruptError("it has been cut short")
        # An unfinished upgrade means that the data is still in format 2. The file is stamped with
        # the new format in the upgrade's first step, to keep older programs out.
        return 2 if upgrade.is_unfinished(txn) else found

    # SQLite would treat a one-byte file as an empty database, so refuse such a file here.
    if os.path.isfile(db.path) and os.path.getsize(db.path) == 1:
        raise db.translate(apsw.NotADBError())
    return db.read_apart(look)
