-- Format 3. Instants are microseconds since 1970. Whatever may hold a user's text is `bytea`, which
-- sorts by its bytes, and does not depend on the database's encoding.

CREATE TABLE rankboard_format (version bigint NOT NULL);

-- Each write transaction takes one value, and gives its new periods and blocks the ids from there.
CREATE SEQUENCE ids INCREMENT 65536;

-- A row that is often updated has room kept on its page, and no index on what changes. So an update
-- stays on the page, and the old version is pruned without waiting for a vacuum.
CREATE TABLE boards (
    id          bigint PRIMARY KEY,        -- a digest of the incarnation
    name        text COLLATE "C" UNIQUE,   -- null while it is being loaded, and once deleted
    incarnation text NOT NULL,
    revision    bigint NOT NULL,
    version     bigint NOT NULL,
    written_at  bigint NOT NULL DEFAULT 0, -- the clock's latest reading by a committed write
    stamp       bigint NOT NULL DEFAULT 0,
    members     bigint NOT NULL DEFAULT 0,
    attempts    bigint NOT NULL DEFAULT 0,
    shows       bigint NOT NULL DEFAULT 0, -- 1 if it has had a name; 2 if metadata or a segment
    last_write  bigint NOT NULL DEFAULT 0, -- random, and new at each write: see branches.py
    settings    bytea NOT NULL             -- JSON
) WITH (fillfactor = 30);

CREATE TABLE periods (
    id      bigint PRIMARY KEY,
    board   bigint NOT NULL,
    name    text COLLATE "C",              -- such as 2025-W10; null once discarded
    counted bytea,                         -- how far its teams are counted: see model/rules/teams.py
    UNIQUE (board, name)
);

CREATE TABLE players (
    board  bigint NOT NULL,
    period bigint NOT NULL,                -- 0 for the member's own record
    player bytea NOT NULL,
    record bytea NOT NULL,                 -- see stores/sql/records.py
    PRIMARY KEY (board, player, period)
) WITH (fillfactor = 90);

CREATE TABLE board_rows (
    board bigint NOT NULL,
    key   bytea NOT NULL,                  -- see model/stored/rows.py
    value bytea NOT NULL,
    PRIMARY KEY (board, key)
);

-- Only for teams that are ranked.
CREATE TABLE teams (
    period  bigint NOT NULL,
    members bigint NOT NULL,
    team    bytea NOT NULL,
    head    bytea NOT NULL,                -- the sort key, less the team
    PRIMARY KEY (period, team)
) WITH (fillfactor = 70);

-- See stores/sql/tree.py. A block is kept whole and uncompressed, unless it cannot fit a page.
CREATE TABLE blocks (
    id       bigint PRIMARY KEY,
    period   bigint NOT NULL,
    root     bytea,                        -- on the top block of an index, that index's name
    children bigint[],                     -- null in a leaf
    starts   bigint[],                     -- the position of each child's first key, then the total
    keys     bytea[] NOT NULL,
    UNIQUE (period, root)
) WITH (fillfactor = 60, toast_tuple_target = 8160);

-- The library's work.
CREATE TABLE jobs (
    incarnation text COLLATE "C" NOT NULL,
    queue       text COLLATE "C" NOT NULL,
    board       text COLLATE "C" NOT NULL,
    task        bytea NOT NULL,
    due         bigint NOT NULL,
    PRIMARY KEY (incarnation, queue, board, task)
);
CREATE INDEX jobs_due ON jobs (queue, due);

-- The boards and periods whose data is to be deleted.
CREATE TABLE cleanup (
    board     bigint NOT NULL,
    period    bigint NOT NULL,             -- 0 for the whole board
    due       bigint NOT NULL,
    head_size bigint,                      -- where the player starts in a period's keys
    PRIMARY KEY (board, period)
);
CREATE INDEX cleanup_due ON cleanup (due);

-- The planner needs no sample of these, since every statement goes by a key. A sample would keep
-- erased players, and while one is taken, old versions of rows cannot be pruned, so the tables grow.
ALTER TABLE players ALTER board SET STATISTICS 0, ALTER period SET STATISTICS 0,
    ALTER player SET STATISTICS 0, ALTER record SET STATISTICS 0;
ALTER TABLE blocks ALTER id SET STATISTICS 0, ALTER period SET STATISTICS 0,
    ALTER root SET STATISTICS 0, ALTER children SET STATISTICS 0,
    ALTER starts SET STATISTICS 0, ALTER keys SET STATISTICS 0;
ALTER TABLE board_rows ALTER board SET STATISTICS 0, ALTER key SET STATISTICS 0,
    ALTER value SET STATISTICS 0;
ALTER TABLE teams ALTER team SET STATISTICS 0, ALTER head SET STATISTICS 0;
ALTER TABLE jobs ALTER task SET STATISTICS 0;
