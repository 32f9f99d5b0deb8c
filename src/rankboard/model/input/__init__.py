"""Validation of the input that callers send."""
