-- From format 1 to format 2, in one transaction that takes the same time at any size.

-- ADD COLUMN would check every row of a STRICT table. A row that ends early reads as null in the
-- new columns, so changing the table's definition is all that is needed.
PRAGMA writable_schema = ON;
UPDATE sqlite_schema
    SET sql = replace(
        sql, 'PRIMARY KEY', 'named_at INTEGER, timeline BLOB, seats BLOB, name_key BLOB, PRIMARY KEY'
    )
    WHERE name = 'profiles';
UPDATE sqlite_schema
    SET sql = replace(sql, 'PRIMARY KEY', 'kinds INTEGER, PRIMARY KEY')
    WHERE name = 'bans';
UPDATE sqlite_schema
    SET sql = replace(sql, 'PRIMARY KEY', 'timeline BLOB, PRIMARY KEY')
    WHERE name = 'details';
UPDATE sqlite_schema
    SET sql = replace(sql, 'PRIMARY KEY', 'start BLOB, PRIMARY KEY')
    WHERE name = 'entries';
UPDATE sqlite_schema
    SET sql = replace(sql, 'UNIQUE', 'seated BLOB, counted BLOB, UNIQUE')
    WHERE name = 'periods';
PRAGMA writable_schema = RESET;

-- Format 1 needs this column to find a board, so a process of it that is still running fails.
ALTER TABLE boards RENAME COLUMN revision TO settings_revision;

CREATE TABLE last_write (at INTEGER NOT NULL) STRICT;
INSERT INTO last_write VALUES (0);

CREATE TABLE jobs (
    kind        TEXT NOT NULL,
    board       TEXT NOT NULL,
    incarnation TEXT NOT NULL,
    subject     BLOB NOT NULL,
    token       TEXT NOT NULL,
    note        BLOB NOT NULL,
    due         INTEGER NOT NULL,
    PRIMARY KEY (kind, board, incarnation, subject, token)
) STRICT, WITHOUT ROWID;
CREATE INDEX jobs_due ON jobs (due) WHERE kind != 'delivery';
CREATE INDEX deliveries_due ON jobs (due) WHERE kind = 'delivery';

CREATE TABLE teams (
    period  INTEGER NOT NULL,
    team    BLOB NOT NULL,
    head    BLOB NOT NULL,
    members INTEGER NOT NULL,
    PRIMARY KEY (period, team)
) STRICT, WITHOUT ROWID;

CREATE TABLE log (
    board  INTEGER NOT NULL,
    key    BLOB NOT NULL,
    player BLOB NOT NULL,
    body   BLOB NOT NULL,
    PRIMARY KEY (board, key)
) STRICT, WITHOUT ROWID;
CREATE INDEX log_player ON log (board, player);

CREATE TABLE pending (
    board  INTEGER NOT NULL,
    period TEXT NOT NULL,
    key    BLOB NOT NULL,
    PRIMARY KEY (board, period, key)
) STRICT, WITHOUT ROWID;

CREATE TABLE ledger (
    board INTEGER NOT NULL,
    key   BLOB NOT NULL,
    value BLOB NOT NULL,
    PRIMARY KEY (board, key)
) STRICT, WITHOUT ROWID;

CREATE TABLE names (
    board  INTEGER NOT NULL,
    key    BLOB NOT NULL,
    player BLOB NOT NULL,
    PRIMARY KEY (board, key, player)
) STRICT, WITHOUT ROWID;
ALTER TABLE boards ADD COLUMN unfiled BLOB;
UPDATE boards SET unfiled = x''
    WHERE name NOT NULL AND EXISTS (SELECT 1 FROM profiles WHERE board = id);
INSERT INTO jobs
    SELECT 'filing', name, incarnation, x'', '', x'', 0 FROM boards WHERE unfiled NOT NULL;

-- Format 1 knew what to clear away by its lack of a name.
INSERT INTO jobs
    SELECT 'board', '', incarnation, x'', '', x'', due FROM boards WHERE name IS NULL;
INSERT INTO jobs
    SELECT 'period', '', incarnation, CAST(p.id AS BLOB), '', x'', -9007199254740991
    FROM periods p CROSS JOIN boards b ON b.id = p.board WHERE p.name IS NULL;
DROP INDEX boards_hidden;
DROP INDEX periods_discarded;
