"""The public surface as facts, one a line. `python -m tests.surface.record` adds the new ones.

A program may rely on any fact in record.txt, so a line is never taken out. What a caller must
supply is one fact, so that demanding more counts as a break too.
"""

import importlib
import inspect
from pathlib import Path

import click
import msgspec

from rankboard.cli import root
from rankboard.server.openapi import document
from rankboard.server.problems import STATUSES

RECORD = Path(__file__).with_name("record.txt")
MODULES = ["rankboard", "rankboard.files", "rankboard.server"]
# Callers get these from `connect` and `create`, and never construct them.
HANDLES = {"Board", "Boards", "AsyncBoard", "AsyncBoards"}


def signature_facts(name, function):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    needed = [p.name for p in parameters if p.default is p.empty and p.kind is not p.VAR_KEYWORD]
    awaited = inspect.iscoroutinefunction(function)
    yield f"{name}{' is awaited and' * awaited} needs ({', '.join(needed)})"
    for place, parameter in enumerate(parameters):
        where = f" at {place}" if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else ""
        plain = isinstance(parameter.default, int | str | None)
        yield f"{name} takes {parameter.name}{where}" + f" = {parameter.default!r}" * plain


def python_facts():
    for module in map(importlib.import_module, MODULES):
        for short in module.__all__:
            name, value = f"{module.__name__}.{short}", getattr(module, short)
            yield f"{name} exists"
            if inspect.isfunction(value):
                yield from signature_facts(name, value)
            elif short in HANDLES:
                for verb, method in inspect.getmembers(value, inspect.isfunction):
                    if not verb.startswith("_"):
                        yield from signature_facts(f"{name}.{verb}", method)
            elif inspect.isclass(value) and issubclass(value, Exception):
                yield from (f"{name} is a {base.__name__}" for base in value.__mro__[1:-3])
                yield f"{name} has code {value.code}"
            elif short in ("Submission", "Column", "Settings", "ImportOptions"):
                yield from signature_facts(name, value)
            elif inspect.isclass(value) and issubclass(value, msgspec.Struct):
                yield from (f"{name} has {field}" for field in value.__struct_fields__)


def command_facts():
    for verb, command in root.commands.items():
        yield f"command {verb} needs ({', '.join(p.name for p in command.params if p.required)})"
        arguments = [p for p in command.params if isinstance(p, click.Argument)]
        yield from (f"command {verb} takes {p.name} at {n}" for n, p in enumerate(arguments))
        for option in set(command.params) - set(arguments):
            plain = isinstance(option.default, int | str) and not option.is_flag
            for flag in option.opts + option.secondary_opts:
                yield f"command {verb} takes {flag}" + f" = {option.default!r}" * plain


def types_of(schema):
    """Each alternative that a schema allows, in a word."""
    if "anyOf" in schema:
        return [kind for choice in schema["anyOf"] for kind in types_of(choice)]
    if "allOf" in schema:  # a shape, and then further checks on it
        return types_of(schema["allOf"][0])
    if "$ref" in schema:
        return [schema["$ref"].rpartition("/")[2]]
    if schema.get("type") == "array" and schema.get("items"):
        return [f"[{kind}]" for kind in types_of(schema["items"])]
    return [repr(value) for value in schema.get("enum", ())] or [schema.get("type", "any")]


def http_facts():
    for path, methods in document()["paths"].items():
        for method, operation in methods.items():
            name, parameters = f"{method.upper()} {path}", operation["parameters"]
            yield f"{name} is {operation['operationId']}"
            yield f"{name} needs ({', '.join(p['name'] for p in parameters if p['required'])})"
            yield from (f"{name} takes {p['name']}: {p['schema']['type']}" for p in parameters)
            parts = {"body": operation.get("requestBody", {}), **operation["responses"]}
            del parts["default"]
            for part, described in parts.items():
                yield from [f"{name} {part}"] * bool(described and "content" not in described)
                for media, content in described.get("content", {}).items():
                    yield from (f"{name} {part}: {media} {t}" for t in types_of(content["schema"]))
    for name, schema in document()["components"]["schemas"].items():
        if schema.get("additionalProperties") is False:  # only a request's is closed
            yield f"schema {name} needs ({', '.join(schema['required'])})"
        else:
            yield from (f"schema {name} always has {field}" for field in schema["required"])
        for field, described in schema["properties"].items():
            yield from (f"schema {name}.{field}: {kind}" for kind in types_of(described))
    yield from (f"error {kind.code} is {status}" for kind, status in STATUSES.items())


def current():
    return {*python_facts(), *command_facts(), *http_facts()}


def recorded():
    return set(RECORD.read_text("utf-8").splitlines())


if __name__ == "__main__":
    RECORD.write_text("".join(f"{fact}\n" for fact in sorted(recorded() | current())), "utf-8")
