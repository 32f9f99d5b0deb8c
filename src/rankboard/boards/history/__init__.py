"""Attempts: listing them, judging them, and working through whole logs."""
