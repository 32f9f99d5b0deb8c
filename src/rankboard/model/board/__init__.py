"""A board's settings, and what follows from them at one instant."""
