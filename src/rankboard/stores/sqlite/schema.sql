-- Format 2. Instants are microseconds since 1970. Player ids are UTF-8 blobs, so that they sort
-- by their bytes. Ids are never reused, so nothing new can inherit rows that await a job.

CREATE TABLE boards (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    name        TEXT UNIQUE,           -- null while it is being loaded, and once deleted
    incarnation TEXT NOT NULL UNIQUE,
    settings_revision INTEGER NOT NULL,
    settings    TEXT NOT NULL,         -- JSON
    due         INTEGER,               -- the next chore
    version     INTEGER NOT NULL,
    stamp       INTEGER NOT NULL DEFAULT 0,
    members     INTEGER NOT NULL DEFAULT 0,
    attempts    INTEGER NOT NULL DEFAULT 0,
    unfiled     BLOB                   -- if set, names after this player may be missing from `names`
) STRICT;
CREATE INDEX boards_due ON boards (due) WHERE due IS NOT NULL AND name IS NOT NULL;

CREATE TABLE jobs (
    kind        TEXT NOT NULL,
    board       TEXT NOT NULL,
    incarnation TEXT NOT NULL,
    subject     BLOB NOT NULL,
    token       TEXT NOT NULL,
    note        BLOB NOT NULL,
    due         INTEGER NOT NULL,      -- when its lease ends; -(2^53 - 1) once anyone may run it
    PRIMARY KEY (kind, board, incarnation, subject, token)
) STRICT, WITHOUT ROWID;
CREATE INDEX jobs_due ON jobs (due) WHERE kind != 'delivery';
CREATE INDEX deliveries_due ON jobs (due) WHERE kind = 'delivery';

-- One row: a time that a committed write read from the clock. No earlier write is still under way.
CREATE TABLE last_write (at INTEGER NOT NULL) STRICT;
INSERT INTO last_write VALUES (0);

CREATE TABLE members (
    board  INTEGER NOT NULL,
    player BLOB NOT NULL,
    PRIMARY KEY (board, player)
) STRICT, WITHOUT ROWID;

-- Only for members with a name or segments, so that a page of a board with neither reads nothing.
CREATE TABLE profiles (
    board    INTEGER NOT NULL,
    player   BLOB NOT NULL,
    name     TEXT,
    segments BLOB NOT NULL,
    named_at INTEGER,
    timeline BLOB,                     -- see model/timeline.py
    seats    BLOB,                     -- see model/leagues.py
    name_key BLOB,                     -- as filed in `names`, since a later Unicode may fold otherwise
    PRIMARY KEY (board, player)
) STRICT, WITHOUT ROWID;

CREATE TABLE names (
    board  INTEGER NOT NULL,
    key    BLOB NOT NULL,              -- see model/names.py
    player BLOB NOT NULL,
    PRIMARY KEY (board, key, player)
) STRICT, WITHOUT ROWID;

CREATE TABLE bans (
    board  INTEGER NOT NULL,
    player BLOB NOT NULL,
    kinds  INTEGER,                    -- see model/players.py; null for only the board's own
    PRIMARY KEY (board, player)
) STRICT, WITHOUT ROWID;

CREATE TABLE periods (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    board   INTEGER NOT NULL,
    name    TEXT,                      -- such as 2025-W10; null once discarded
    seated  BLOB,                      -- MessagePack: how many seats each tier has given out
    counted BLOB,                      -- the fence in model/teams.py
    UNIQUE (board, name)
) STRICT;

CREATE TABLE entries (
    period INTEGER NOT NULL,
    player BLOB NOT NULL,
    head   BLOB NOT NULL,              -- the sort key, less the player
    seen   INTEGER,
    start  BLOB,                       -- see model/log.py
    PRIMARY KEY (period, player)
) STRICT, WITHOUT ROWID;

-- Only for entries with metadata or segments, which also keeps the rows of `entries` small.
CREATE TABLE details (
    period   INTEGER NOT NULL,
    player   BLOB NOT NULL,
    metadata BLOB,                     -- JSON
    segments BLOB NOT NULL,
    timeline BLOB,
    PRIMARY KEY (period, player)
) STRICT, WITHOUT ROWID;

-- Only for teams that are ranked.
CREATE TABLE teams (
    period  INTEGER NOT NULL,
    team    BLOB NOT NULL,
    head    BLOB NOT NULL,             -- the sort key, less the team
    members INTEGER NOT NULL,
    PRIMARY KEY (period, team)
) STRICT, WITHOUT ROWID;

CREATE TABLE blocks (
    id     INTEGER PRIMARY KEY,
    period INTEGER NOT NULL,
    root   BLOB,                       -- on the top block of an index, that index's name
    body   BLOB NOT NULL,              -- MessagePack: [keys, [], []] or [fences, counts, children]
    UNIQUE (period, root)
) STRICT;

CREATE TABLE receipts (
    board    INTEGER NOT NULL,
    key      BLOB NOT NULL,
    expires  INTEGER NOT NULL,
    body     BLOB NOT NULL,            -- MessagePack: [memo, outcomes, attempts' keys]
    PRIMARY KEY (board, key)
) STRICT, WITHOUT ROWID;
CREATE INDEX receipts_expiry ON receipts (expires);

CREATE TABLE log (
    board  INTEGER NOT NULL,
    key    BLOB NOT NULL,
    player BLOB NOT NULL,
    body   BLOB NOT NULL,              -- MessagePack: the rest of a record in model/log.py
    PRIMARY KEY (board, key)
) STRICT, WITHOUT ROWID;
CREATE INDEX log_player ON log (board, player);

-- For each pending attempt, a row for each list that it is in: see model/review.py.
CREATE TABLE pending (
    board  INTEGER NOT NULL,
    period TEXT NOT NULL,
    key    BLOB NOT NULL,
    PRIMARY KEY (board, period, key)
) STRICT, WITHOUT ROWID;

CREATE TABLE ledger (
    board INTEGER NOT NULL,
    key   BLOB NOT NULL,
    value BLOB NOT NULL,               -- see model/ledger.py
    PRIMARY KEY (board, key)
) STRICT, WITHOUT ROWID;
