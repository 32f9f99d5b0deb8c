"""Bringing a store of format 1 or 2 up to format 3. Nothing else knows the older formats.

`opening` stamps the store and replaces its jobs, and `boards` converts one board. `old_records`
reads the old values. Each step can be killed, raced and repeated, and has the effect "upgrade".

An old process may still be running. It must fail on a board from that board's first step, yet must
not take it for a deleted one and clear its keys away. So:

- The guard still starts with the incarnation and a space, which is what says that a board exists.
- The guard has three words where it had two, so no old process can read it or write under it.
- Bans, erasures and dumps went on under any guard of the same incarnation. The first two start by
  reading the sorted set `bans`, so a string takes its place. A dump ends by reading the root's
  `attempts`, so that field has a new name.
"""
