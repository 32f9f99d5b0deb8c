"""Routes about the server itself."""

from starlette.responses import Response

from rankboard.server import schemas
from rankboard.server.access import Access
from rankboard.server.auth import Caller
from rankboard.server.metrics import metrics
from rankboard.server.request import Request
from rankboard.server.routing import route


@route("GET", "/whoami", Access.ANYONE, reply=Caller)
async def who_am_i(r: Request) -> Caller:
    """Say who the server takes the caller for."""
    return r.caller


@route("GET", "/healthz", Access.ANYONE, reply=schemas.Health)
async def is_alive(r: Request) -> schemas.Health:
    """Succeed if the server is running."""
    return schemas.Health()


@route("GET", "/readyz", Access.ANYONE, reply=schemas.Health)
async def is_ready(r: Request) -> schemas.Health:
    """Succeed if the store answers."""
    await r.boards.list(1)
    return schemas.Health()


@route("GET", "/metrics", Access.KEY, reply="text/plain")
async def get_metrics(r: Request) -> Response:
    """Read Prometheus metrics, summed over the workers."""
    return Response(metrics().render(), media_type="text/plain; version=0.0.4")
