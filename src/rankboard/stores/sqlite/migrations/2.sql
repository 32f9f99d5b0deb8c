-- From format 1 to format 2, in one transaction that takes the same time at any size.

-- ADD COLUMN would check every row of a STRICT table. A row that ends early reads as null in the
-- new columns, so changing the table's definition is all that is needed.
PRAGMA writable_schema = ON;
UPDATE sqlite_schema
    SET sql = replace(sql, 'PRIMARY KEY', 'named_at INTEGER, timeline BLOB, PRIMARY KEY')
    WHERE name = 'profiles';
UPDATE sqlite_schema
    SET sql = replace(sql, 'PRIMARY KEY', 'timeline BLOB, PRIMARY KEY')
    WHERE name = 'details';
PRAGMA writable_schema = RESET;

-- Every call names this column, so a format 1 process that is still running fails, and harms nothing.
ALTER TABLE boards RENAME COLUMN revision TO settings_revision;

CREATE TABLE last_write (at INTEGER NOT NULL) STRICT;
INSERT INTO last_write VALUES (0);
