"""Checking what callers send."""
