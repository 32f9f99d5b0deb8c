"""The store for Valkey and Redis: one server, Sentinel or Cluster.

    store, listening   the contract's `Store`
    board/             reading and writing one board, by the scripts in lua/
    catalog/           the list of boards, and the queues of jobs
    transport/         getting a command to the right server
    migration/         all that knows formats 1 and 2

Layout (layout.py, and a table in docs/reference/valkey.md). A board's keys share its name as their
hash tag, so a read or a write is one script on one node. Its *root* holds its settings and
counters; the name of every other key includes its incarnation. Each period has a hash from player
to entry and a sorted set of sort keys, all at score 0, where byte order is the ranking. A second
sorted set holds the segments and the distinct scores under prefixes, so a script's keys are known
beforehand. One more holds all of the board's rows. Hashes by player hold their records, their bans,
and the periods other than all-time in which they have an entry.

A submission is write.lua. Any other change is a commit (commits.py): a fetch, the library's Python,
and a script that stores the result if the same fetch still gives the same digest.

The *catalog* lists the boards, in a slot of its own that also has the queues of jobs. It is only an
index of the roots. Whoever changes which boards exist first takes a lease there.

Invariants. A ranking's keys are exactly those of its entries that are not hidden. A member has a
record in `players` or an all-time entry, and the root counts the unbanned ones. A player's list of
periods lacks none in which they have an entry. Every incarnation that has keys is in the catalog.
A script checks everything before its first write, since nothing is rolled back. No key has a TTL,
so `volatile-*` evicts none; under any other policy that evicts, writes are refused (eviction.py).

Rejected. The score as the set's score: a double has 53 bits, and ties would order by id. A set for
each segment: a write could not name the keys that a player is leaving. A record for every member:
half as much memory again. A commit that holds only while the board's version does: on a busy board
it would never land. Pruning a list of periods only when its player writes: those who never return
would stay for ever on a board that keeps no members. Functions: some managed services have none.
redis-py's Cluster and Sentinel clients: a caller cannot tell a write that was never sent from one
whose reply was lost, so router.py does the routing, once for both faces, over redis-py's
connections.
"""
