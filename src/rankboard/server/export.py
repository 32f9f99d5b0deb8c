"""A whole ranking as a download."""

from collections.abc import AsyncIterator
from typing import Any

from starlette.responses import StreamingResponse

from rankboard.files.export import Format, export_stream
from rankboard.server.access import Access
from rankboard.server.exchange import in_pieces
from rankboard.server.request import Request
from rankboard.server.routes import where
from rankboard.server.routing import route

_MEDIA = {"csv": "text/csv", "jsonl": "application/jsonl"}


@route(
    "GET",
    "export",
    Access.KEY_SCORES,
    query=("format", "period", "ago", "segment"),
    reply=" ".join(_MEDIA.values()),
)
async def export_ranking(r: Request, format: Format = "csv", **query: Any) -> StreamingResponse:
    """Download a ranking as CSV or JSON Lines, best first."""
    r.hold(r.load.exports)
    chunks = await r.boards._session.run(r.name, r.guard, export_stream, format, where(query))
    headers = {
        # A board's name holds nothing that could end the quotes or the header.
        "content-disposition": f'attachment; filename="{r.name}.{format}"',
        "x-content-type-options": "nosniff",
        "cache-control": "no-store",
    }
    return StreamingResponse(_small(chunks), headers=headers, media_type=_MEDIA[format])


async def _small(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """An export has its own allowance, and must not use up the one for large replies."""
    async for chunk in chunks:
        for piece in in_pieces(chunk):
            yield piece
