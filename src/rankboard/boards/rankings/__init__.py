"""Reading one ranking."""
