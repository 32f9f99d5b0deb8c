"""What every SQL store shares. A driver supplies `tables.Tables`, and keeps its SQL to itself.

Layout. A player has one *member record* and one *entry record* for each period (records.py), kept
side by side under (board, player, period). Each ranking has a counted index (tree.py, index.py),
whose blocks are rows. A period's hidden entries have an index too, so the indexes of a period list
all who have an entry in it. The rows of `model.stored.rows` are one ordered table, which is never
looked inside. writer.py changes all of these together.

Invariants. A ranking's index holds exactly the keys of its entries that are not hidden. On a dense
board a second index per ranking holds each distinct score once. A board counts its members who are
not banned. Unless it is marked as having details, it has no name, metadata or segment to show.

Rejected. `COUNT(*) WHERE key < ?` walks the database's index, so it is O(N). A whole index in
memory needs a warm-up, and is wrong as soon as a second process writes. A row per key needs a
statement for each level of each step, where a row per block lets a group of writes share them.
Keeping entries by period makes a submission write a page for each, and a ban look in every one. A
column for each field costs every bare player a byte for each field that they lack.
"""
