"""The forms in which every store, and a backup, holds a board."""
