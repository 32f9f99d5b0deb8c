"""Identifies who is calling the server, and from which address and origin."""
