"""Sort keys and ranks, and what each write does to a player."""
