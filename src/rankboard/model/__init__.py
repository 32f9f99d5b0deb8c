"""The rules of ranking as pure functions and values: no I/O, and the time is passed in."""
