"""The HTTP server. `create_app` returns an ASGI application that you can run or mount."""

from rankboard.server.app import create_app
from rankboard.server.problems import error_response

__all__ = ["create_app", "error_response"]
