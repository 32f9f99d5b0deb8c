"""The embedded store: every board in one SQLite file.

Layout (schema.sql). `entries` maps a period and a player to their sort key. Each ranking also
has a counted index (tree.py) in `blocks`, changed in the same transaction as the entry.

Invariants. A ranking's index holds exactly the keys of its unbanned entries. On a dense board a
second index per ranking holds each distinct score once. `boards.members` counts unbanned members.
A board or period without a name is invisible, and has a job. What a connection keeps
in memory (transaction.py) is dropped as soon as another commits.

Rejected. `COUNT(*) WHERE key < ?` walks the index, so it is O(N). A whole index in memory needs a
warm-up, and is wrong as soon as a second process writes. A row per key and per fence needs a
statement for each level of each step, where a row per block lets a group of writes share them.
"""
