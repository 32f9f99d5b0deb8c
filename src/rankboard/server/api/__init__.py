"""Turns an HTTP path, query and body into a `Request`, and its answer into an HTTP reply."""
