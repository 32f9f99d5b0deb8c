"""Errors as RFC 9457 problem documents, and the few that only HTTP has."""

from http import HTTPStatus

import msgspec

from rankboard.model import errors


class Unauthorized(errors.RankboardError):
    code = "unauthorized"


class MalformedRequest(errors.RankboardError):
    code = "malformed_request"


class BodyTooLarge(errors.RankboardError):
    code = "body_too_large"


class RouteNotFound(errors.NotFound):
    code = "route_not_found"


class MethodNotAllowed(errors.RankboardError):
    code = "method_not_allowed"

    def __init__(self, methods: list[str]) -> None:
        self.allowed = ", ".join(methods)
        super().__init__(f"this route takes {self.allowed}")


STATUSES: dict[type, int] = {
    MalformedRequest: 400,
    Unauthorized: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    MethodNotAllowed: 405,
    errors.Conflict: 409,
    BodyTooLarge: 413,
    errors.InvalidInput: 422,
    errors.StoreUnavailable: 503,
    # Not 503, which invites a client to send the write again.
    errors.OutcomeUnknown: 504,
    errors.RankboardError: 500,
}


class Problem(msgspec.Struct, frozen=True):
    """An error. `code` is stable; `detail` names the cause and the remedy, for people."""

    type: str
    title: str
    status: int
    code: str
    detail: str
    field: str | None


def problem(error: errors.RankboardError) -> Problem:
    status = next(STATUSES[kind] for kind in type(error).__mro__ if kind in STATUSES)
    detail = str(error)
    if isinstance(error, errors.StoreError):
        # Its own text names paths and hosts, which are for the log.
        detail = " ".join((type(error).__doc__ or "").split())
    return Problem(
        "about:blank", HTTPStatus(status).phrase, status, error.code, detail, error.field
    )
