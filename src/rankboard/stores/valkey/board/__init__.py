"""One board. `stored` and `plain` are the two kinds, and each other module serves a call or two."""
