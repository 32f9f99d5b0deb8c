"""Boards in Azure Cosmos DB (the NoSQL API), in one container.

    partition       documents
    catalog         the format stamp; a card for each name, with its board's settings, periods and
                    sweeps; and one for each job
    <incarnation>   one per player, with all their entries; one per record of their logs; one per
                    other row; and the parts of receipts that players' documents have shed
    <random>        a board's computed ranks: the immutable nodes of a tree of sort keys

The store adapts the contract's rows to these documents. It stores no row of an index, but answers
for them from indexed properties (spans.py).

Invariants:

- A player's data on a board, except their log, is one document, replaced by ETag. So a score
  reaches every period and segment or none, and so does a ban.
- A commit is one transactional batch. It writes each player and each keyed row that it read, even
  one that it leaves unchanged, so that it fails if another write came between.
- A log changes only in a batch with its player's document, whose ETag guards both. That document
  holds the log's first and last keys.
- A player's document has one indexed property (indexes.py) for each ranking that they are in, with
  the sort key in hex. A rank is a COUNT on that property, and a page is a TOP ordered by it.
- A player's document is emptied and never deleted, since the change feed shows no deletions.
- The worker writes only nodes, then swaps the root in the card. It cannot touch a score.
- Data that is not yet visible is first noted in the card as a *sweep* (a scheduled deletion), so a
  crash leaks nothing.
- Only upgrade.py and old_formats.py know of any earlier format.

Rejected: a document per player and period, which needs a second write and a repair path to keep
the periods in step; a rank stored in each entry, which costs a write per player passed and can
overwrite a newer score; a document for each row of an index, which would double the writes of an
attempt; and jobs inside the card, which they could overflow and which every call reads.
promises.py lists where this store falls short.
"""

from rankboard.model.errors import Unsupported

try:
    import aiohttp  # noqa: F401
    import azure.cosmos  # noqa: F401
except ImportError:
    raise Unsupported(
        "Cosmos DB needs an extra: pip install 'rankboard[cosmos]'", "store"
    ) from None
