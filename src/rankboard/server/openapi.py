"""The OpenAPI document, made from the table of routes."""

import inspect
import re
from functools import cache
from http import HTTPStatus
from typing import Any

import msgspec

from rankboard import __version__
from rankboard.server.access import Access
from rankboard.server.problems import Problem
from rankboard.server.query import PARAMETERS, REQUIRED
from rankboard.server.request import Request
from rankboard.server.routing import ROUTES, Route, route

_IN_PATH = {
    "board": "The board's name.",
    "player": "The player's id, percent-encoded, with `/` as `%2F`.",
}
_TYPES = {str: "string", int: "integer", bool: "boolean"}
_REFERENCE = "#/components/schemas/{name}"


@route("GET", "/openapi.json", Access.ANYONE, reply=dict[str, Any])
async def get_openapi(r: Request) -> dict[str, Any]:
    """Read this document."""
    return document()


@cache
def document() -> dict[str, Any]:
    schemas: dict[str, Any] = {}
    paths = {
        path: {method.lower(): _operation(found, schemas) for method, found in methods.items()}
        for path, methods in ROUTES.items()
    }
    bearer = {"type": "http", "scheme": "bearer", "description": "A key, or a player's token."}
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "rankboard",
            "version": __version__,
            "description": "Exact leaderboards.",
        },
        "servers": [{"url": "."}],
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": {"bearer": bearer}},
    }


def _operation(found: Route, schemas: dict[str, Any]) -> dict[str, Any]:
    summary, _, rest = (inspect.getdoc(found.handler) or "").partition(". ")
    parameters = [
        _parameter(name, "path", str, _IN_PATH[name]) for name in re.findall(r"{(\w+)}", found.path)
    ]
    parameters += [_parameter(name, "query", *PARAMETERS[name]) for name in found.query]
    if found.path.endswith("/scores"):
        text = "A repeat under the same key within a day changes nothing."
        parameters.append(_parameter("Idempotency-Key", "header", str, text))
    responses = {
        str(status): {"description": HTTPStatus(status).phrase, **_content(reply, schemas)}
        for status, reply in found.replies.items()
    }
    problem = {"application/problem+json": {"schema": _schema(Problem, schemas)}}
    responses["default"] = {"description": "An error", "content": problem}
    open_to_all = found.access in (Access.ANYONE, Access.OUTLINE, Access.SCORES)
    operation = {
        "operationId": found.handler.__name__,
        "summary": summary.rstrip("."),
        "description": f"{rest}\n\nWho may: {found.access.value}".strip(),
        "security": [{"bearer": []}, *[{}] * open_to_all],
        "parameters": parameters,
        "responses": responses,
    }
    if found.body:
        operation["requestBody"] = {
            "required": found.method != "PUT",
            **_content(found.body, schemas),
        }
    return operation


def _parameter(name: str, place: str, kind: type, description: str) -> dict[str, Any]:
    return {
        "name": name,
        "in": place,
        "required": place == "path" or name in REQUIRED,
        "description": description,
        "schema": {"type": _TYPES[kind]},
    }


def _content(described: object, schemas: dict[str, Any]) -> dict[str, Any]:
    """`described` is None, media types in a string, a type, or a tuple of types to choose from."""
    if described is None:
        return {}
    if isinstance(described, str):
        return {"content": {media: {"schema": {"type": "string"}} for media in described.split()}}
    if isinstance(described, tuple):
        schema = {"anyOf": [_schema(choice, schemas) for choice in described]}
    else:
        schema = _schema(described, schemas)
    return {"content": {"application/json": {"schema": schema}}}


def _schema(kind: object, schemas: dict[str, Any]) -> Any:
    (schema,), components = msgspec.json.schema_components([kind], ref_template=_REFERENCE)
    schemas.update(_corrected(components))
    return _corrected(schema)


def _corrected(schema: Any) -> Any:
    """msgspec describes a Decimal as a string, but replies carry it as an exact number."""
    if isinstance(schema, list):
        return [_corrected(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    if schema.get("format") == "decimal":
        return {"type": "number"}
    return {key: _corrected(value) for key, value in schema.items()}
