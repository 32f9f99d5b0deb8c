"""Reaching the servers: URLs, connections, routing, and what a server says of its own settings."""
