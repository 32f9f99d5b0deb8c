"""Bringing a store of format 1 or 2 up to format 3.

`opening` stamps the store and replaces its jobs, `boards` converts one board, and `old_records`
reads the old values. Each step is safe to kill, to repeat, and to run in two processes at once.
Each is sent with the `Effect` "upgrade".

A process with old code may still be running. It must fail on a board from the first step of that
board's upgrade, but must not mistake the board for a deleted one and delete its keys. So:

- The guard still starts with the incarnation and a space, which tells old code that a board exists.
- The guard has three words where it had two, so no old process can read it or write under it.
- Old code ran bans, erasures and dumps under any guard of the same incarnation. Bans and erasures
  start by reading the sorted set `bans`, so the upgrade puts a string there to make them fail. A
  dump ends by reading the root's field `attempts`, so the upgrade renames that field.
"""
