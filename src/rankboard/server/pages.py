"""The dashboard, the reference page, the JavaScript client and their files."""

import hashlib
import json
from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from starlette.responses import RedirectResponse, Response
from starlette.types import Scope

from rankboard.server.api.routing import not_found
from rankboard.server.openapi import named_schemas

_FOLDER = Path(__file__).with_name("static")
# A wheel has the JavaScript client in `static`. A source checkout has it in the npm package.
_CLIENT_SOURCE = "../../../../clients/javascript/client.js"
# The package into which the build puts Swagger UI.
_VIEWER = "rankboard_swagger_ui"
# The settings form imports its part of the OpenAPI document as a script. It cannot count on
# /openapi.json, which a proxy may hide, or an application around this one may answer itself.
_SCHEMAS_SCRIPT = b"dashboard/settings/schemas.js"
_PAGES = {b"": b"index.html", b"docs": b"docs.html"}
_MEDIA = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
    " connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
    " require-trusted-types-for 'script'"
)
# The docs page allows `data:` images, since Swagger UI's style sheet embeds its icons.
_DOCS_POLICY = _POLICY.replace("img-src 'self'", "img-src 'self' data:")
_HEADERS = {
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cache-control": "no-cache",
}


def is_page(parts: list[bytes]) -> bool:
    return not parts or parts[0] == b"static" or (len(parts) == 1 and parts[0] in _PAGES)


def page(scope: Scope, parts: list[bytes], headers: Mapping[bytes, bytes]) -> Response:
    if not parts:  # add the mount point's trailing slash, or relative links would break
        return RedirectResponse(f"./{scope['path'].rpartition('/')[2]}/")
    # The name is only looked up among known files, so no path can reach outside their folders.
    name = _PAGES.get(parts[0]) or b"/".join(parts[1:])
    found = _schemas_script() if name == _SCHEMAS_SCRIPT else _files().get(name)
    if found is None:
        raise not_found(parts)
    body, media, tag = found
    policy = _DOCS_POLICY if parts[0] == b"docs" else _POLICY
    sent = {**_HEADERS, "content-security-policy": policy, "etag": tag}
    if headers.get(b"if-none-match") == tag.encode():
        return Response(None, 304, sent)
    return Response(body, 200, sent, media)


@cache
def _files() -> dict[bytes, tuple[bytes, str, str]]:
    paths = {path.relative_to(_FOLDER).as_posix(): path for path in _FOLDER.rglob("*")}
    paths.setdefault("client.js", _FOLDER / _CLIENT_SOURCE)
    if viewer := find_spec(_VIEWER):  # a checkout that was never installed has no Swagger UI
        for folder in viewer.submodule_search_locations or ():
            paths |= {path.name: path for path in Path(folder).iterdir()}
    return {
        name.encode(): _served(path.read_bytes(), path.suffix)
        for name, path in paths.items()
        if path.suffix in _MEDIA
    }


@cache
def _schemas_script() -> tuple[bytes, str, str]:
    schemas = named_schemas("Settings", "NewSettings", "SettingsChange")
    return _served(f"export default {json.dumps(schemas)};\n".encode(), ".js")


def _served(body: bytes, suffix: str) -> tuple[bytes, str, str]:
    """Return a static file's body, media type and ETag."""
    return body, _MEDIA[suffix], f'"{hashlib.sha256(body).hexdigest()[:16]}"'
