"""Whole boards and the whole store: the catalog, upkeep, checks and moves."""
