"""The OpenAPI document, made from the requests' declarations."""

import inspect
from functools import cache
from http import HTTPStatus
from types import NoneType
from typing import Any, get_args

import msgspec

from rankboard import __version__
from rankboard.boards.access import Access
from rankboard.boards.request import ROUTES, Request, route
from rankboard.boards.submit import SubmitScores
from rankboard.model.fields import declared
from rankboard.model.settings import Settings
from rankboard.model.shapes import Submission
from rankboard.server.api.handlers import REPLIES, handles
from rankboard.server.problems import Problem
from rankboard.server.traffic.call import Call

_REFERENCE = "#/components/schemas/{name}"


@route("GET", "/openapi.json", Access.ANYONE, uses_store=False)
class GetOpenapi(Request[dict[str, Any]]):
    """Read this document."""


@handles(GetOpenapi)
async def _document(call: Call, request: GetOpenapi) -> dict[str, Any]:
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


def _operation(kind: type[Request[Any]], schemas: dict[str, Any]) -> dict[str, Any]:
    found = kind.route
    summary, _, rest = (inspect.getdoc(kind) or "").partition(". ")
    parameters = [
        {
            "name": name.replace("_", "-").title() if place == "header" else name,
            "in": place,
            "required": kind.defaults()[name] is msgspec.NODEFAULT,
            "description": field.about,
            "schema": field.schema
            if field.schema.get("type") in ("integer", "boolean", "string")
            else {"type": "string"},
        }
        for place in ("path", "query", "header")
        for name, field in kind.fields_in(place).items()
    ]
    choices = (
        get_args(kind.reply_type())
        if NoneType in get_args(kind.reply_type())
        else [kind.reply_type()]
    )
    replies = REPLIES.get(kind) or {
        204 if each in (None, NoneType) else 200: None if each is NoneType else each
        for each in choices
    }
    responses = {
        str(status): {"description": HTTPStatus(status).phrase, **_content(reply, schemas)}
        for status, reply in replies.items()
    }
    problem = {"application/problem+json": {"schema": _schema(Problem, schemas)}}
    responses["default"] = {"description": "An error", "content": problem}
    open_to_all = found.access in (Access.ANYONE, Access.OUTLINE, Access.SCORES)
    operation = {
        "operationId": found.name,
        "summary": summary.rstrip("."),
        "description": f"{rest}\n\nWho may: {found.access.value}".strip(),
        "security": [{"bearer": []}, *[{}] * open_to_all],
        "parameters": parameters,
        "responses": responses,
    }
    body: Any = None
    if found.body:
        body = _object(found.body, kind, kind.fields_in("in the body"), schemas)
    elif kind is SubmitScores:
        one = _object("Submission", Submission, declared(Submission), schemas)
        body = {"anyOf": [one, {"type": "array", "items": one}]}
    elif kind.fields_in("the body"):
        body = _schema(Settings, schemas)
    if body:
        content = {"application/json": {"schema": body}}
        operation["requestBody"] = {"required": found.method != "PUT", "content": content}
    return operation


def _object(name: str, struct: Any, fields: Any, schemas: dict[str, Any]) -> dict[str, Any]:
    needed = [
        each.name
        for each in msgspec.structs.fields(struct)
        if each.required and each.name in fields
    ]
    properties = {
        name: {
            **(f.schema if name in needed else {"anyOf": [f.schema, {"type": "null"}]}),
            "description": f.about,
        }
        for name, f in fields.items()
    }
    schemas[name] = {
        "type": "object",
        "properties": properties,
        "required": needed,
        "additionalProperties": False,
    }
    return {"$ref": _REFERENCE.format(name=name)}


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
