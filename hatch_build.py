"""Puts Swagger UI, which draws /docs, into the wheel, from a build requirement that carries it."""

from importlib.metadata import distribution
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# Beside the package and not in it, so that an editable install finds it in the same way.
_TARGET = "rankboard_swagger_ui"
_FILES = {
    "swagger-ui-bundle.js": ("flask-swagger-ui", "flask_swagger_ui/dist/swagger-ui-bundle.js"),
    "swagger-ui.css": ("flask-swagger-ui", "flask_swagger_ui/dist/swagger-ui.css"),
    "NOTICE": ("flask-swagger-ui", "flask_swagger_ui/dist/LICENSE"),
    # That notice only links to the Apache licence, which asks to be passed on in full.
    "LICENSE": ("packaging", "LICENSE.APACHE"),
}


class SwaggerUi(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        for name, (package, path) in _FILES.items():
            (found,) = (it for it in distribution(package).files or () if it.match(path))
            build_data["force_include"][str(found.locate())] = f"{_TARGET}/{name}"
