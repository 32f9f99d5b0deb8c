"""The PostgreSQL store: a second driver under `stores.sql`, for any number of machines.

Layout. schema.sql has the tables, and read.sql answers from rankings in one round trip.
connection.py makes a round trip, and workers.py gives each connection a thread, which serves the
calls that are waiting in batches. transaction.py, blocks.py and bulk.py are the SQL behind
`stores.sql`. writes.py runs a board's writes as a group, foresight.py fetches ahead for them, and
branches.py keeps what the next group can use again.

Invariants. A write holds its board's row lock from before it reads the clock until it commits. A
board or period without a name is invisible, and is listed in the `cleanup` table. Nothing outlasts
a transaction in the server's session, so a pooler may give each transaction another connection.

Rejected. LISTEN and prepared statements, which do not pass through every pooler. Caching blocks for
reads, which would cost a round trip to validate. Writing without a lock and trying again on a
conflict, which does the least work when a board is busiest.
"""

from rankboard.model.errors import Unsupported

try:
    import psycopg  # noqa: F401
except ImportError:
    raise Unsupported(
        "PostgreSQL needs an extra: pip install 'rankboard[postgres]'", "store"
    ) from None
