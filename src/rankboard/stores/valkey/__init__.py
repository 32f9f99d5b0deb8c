"""The store for Valkey and Redis: one server, Sentinel or Cluster.

Layout (layout.py, and a table in docs/valkey.md). A board's keys share its name as their hash tag,
so a read or a write is one script on one node. Its *root* holds its settings and counters; the
name of every other key includes its incarnation. Each period has a hash from player to entry and
a sorted set of sort keys, all at score 0, where byte order is the ranking. A second sorted set
holds the segments and the distinct scores under prefixes, so a script's keys are known beforehand.
All the players' logs share one more sorted set, with their indexes (records.lua).

The *catalog* lists the boards and their chores, in a slot of its own. It is only an index of the
roots. Whatever takes several steps first leases a *job* there, which another finishes if its
owner does not (catalog.py).

Invariants. A ranking's keys are exactly those of its unbanned entries, unless a job is under way
for that player. A member has a record in `players` or an all-time entry, and the root counts the
unbanned ones. Every incarnation that has keys is in the catalog. A script checks everything before
its first write, since nothing is rolled back. No key has a TTL, so `volatile-*` evicts none; under
any other policy that evicts, writes are refused (eviction.py).

Rejected. The score as the set's score: a double has 53 bits, and ties would order by id. A set for
each segment: a write could not name the keys that a player is leaving. A record for every member:
half as much memory again. Functions: some managed services have none. redis-py's Cluster and
Sentinel clients: a caller cannot tell a write that was never sent from one whose reply was lost,
so router.py does the routing, once for both faces, over redis-py's connections.
"""
