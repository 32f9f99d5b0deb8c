"""The HTTP server. `create_app` gives it as an ASGI application, to run or to mount."""

from rankboard.server.app import create_app
from rankboard.server.problems import error_response

__all__ = ["create_app", "error_response"]
