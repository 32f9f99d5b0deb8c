"""A guessing game for a room of players."""
