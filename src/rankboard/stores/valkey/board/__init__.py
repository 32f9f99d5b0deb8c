"""Reading and writing one board.

`stored` and `plain` hold the two kinds of board. Each other module serves one or two of their
calls.
"""
