"""The one way in. Each verb is a request, which a backend answers for a caller.

A request's class holds all that the faces need to know of it: its fields with their checks, its
route, and how a store answers it. The server and the HTTP backend are driven by those alone.
"""

import re
from collections.abc import Awaitable, Callable, Mapping
from functools import cache, partial
from typing import Annotated, Any, ClassVar, Generic, NamedTuple, TypeVar, get_args

from msgspec import Struct, structs

from rankboard.boards import access
from rankboard.boards.access import Access, Caller
from rankboard.boards.session import Guard, Session
from rankboard.boards.state import State
from rankboard.model import fields, limits
from rankboard.model.errors import (
    BoardNotFound,
    InvalidCursor,
    InvalidInput,
    PeriodNotFound,
    RankboardError,
    UnknownSegment,
    quoted,
)
from rankboard.model.fields import Errors, Field, Schema
from rankboard.model.text import BOARD_NAME, Player, board_name

T = TypeVar("T")
Kind = TypeVar("Kind", bound="type[Request[Any]]")


class Route(NamedTuple):
    # The operation's id: the request's name in snake case.
    name: str
    method: str
    # With each of the request's fields that it holds in braces.
    path: str
    access: Access
    writes: bool
    uses_store: bool
    # What the reference calls the JSON object that holds the fields "in the body", if any.
    body: str | None
    # The rest is only for the reference. A schema of the bodies that are refused as a whole.
    refuses: Schema | None = None
    # Those that do not follow from its rule, its fields, or whether it writes.
    errors: Errors = ()
    # What each header of its own in a reply says.
    headers: Mapping[str, str] | None = None


# For each path and method.
ROUTES: dict[str, dict[str, type["Request[Any]"]]] = {}


def route(
    method: str,
    path: str,
    rule: Access,
    *,
    writes: bool = False,
    uses_store: bool = True,
    body: str | None = None,
    refuses: Schema | None = None,
    errors: Errors = (),
    headers: Mapping[str, str] | None = None,
) -> Callable[[Kind], Kind]:
    """Offer a request over HTTP. A path that does not start with `/` lies under a board's."""
    full = path if path.startswith("/") else f"/leaderboards/{{board}}/{path}".rstrip("/")

    def register(kind: Kind) -> Kind:
        name = re.sub("(?<=.)(?=[A-Z])", "_", kind.__name__).lower()
        kind.route = Route(
            name, method, full, rule, writes, uses_store, body, refuses, errors, headers
        )
        ROUTES.setdefault(full, {})[method] = kind
        return kind

    return register


class Request(Struct, Generic[T]):
    """Answered with a `T`. Its docstring is its entry in the reference.

    Making one checks all of it that does not depend on a board.
    """

    # Unless `route` gives it one with a path, it is not offered over HTTP.
    route: ClassVar[Route] = Route("", "", "", Access.ADMIN, False, True, None)

    def __post_init__(self) -> None:
        # As `fields.given` does, but without a dict, which would add a twentieth to a rank's time.
        for name, read, default in fields.checks(type(self)):
            if (value := getattr(self, name)) is not default:
                setattr(self, name, read(value, name))

    @classmethod
    @cache
    def fields_in(cls, place: str) -> Mapping[str, Field]:
        """Those that HTTP carries in the "path", or in a place that a `Field` can name."""
        path, found = cls.route.path, fields.declared(cls).items()
        return {k: v for k, v in found if place == ("path" if f"{{{k}}}" in path else v.place)}

    @classmethod
    @cache
    def defaults(cls) -> Mapping[str, object]:
        """`msgspec.NODEFAULT` for a field that is required."""
        return {field.name: field.default for field in structs.fields(cls)}

    @classmethod
    def reply_type(cls) -> Any:
        return get_args(cls.__orig_bases__[0])[0]  # type: ignore[attr-defined]

    def answer(self, session: Session, caller: Caller) -> Awaitable[T]:
        raise InvalidInput(f"only a server answers {type(self).__name__}")

    def most_rows(self) -> int:
        """How many entries its reply could hold, for a server that must bound its memory."""
        return 0

    def guard(self, caller: Caller) -> Guard | None:
        """What holds the caller to the route's rule, once a board's settings are known."""
        if caller.role == "admin":
            return None
        return partial(access.guard, caller, self.route.access)


def _text(
    about: str,
    causes: type[RankboardError],
    error: type[InvalidInput] = InvalidInput,
    **schema: str,
) -> Field:
    def read(value: object, name: str) -> str:
        if not isinstance(value, str):
            raise error(f"must be text, not {quoted(value)}", name)
        return value

    return Field(about, {"type": "string", **schema}, read, errors=(causes,))


BOARD = Field(
    "The board's name.",
    {"type": "string", "pattern": f"^{BOARD_NAME.pattern}$"},
    board_name,
    errors=(BoardNotFound,),
)
PlayerId = Annotated[Player, fields.PLAYER]
PeriodName = Annotated[
    str | None,
    _text("An id such as `2025-W10`, or a kind. Default: the board's first.", PeriodNotFound),
]
Ago = Annotated[int, fields.whole("How many periods back, with a kind.", 0, limits.PERIODS_BACK)]
_SEGMENT = f"^{fields.SEGMENT_NAME}:{fields.PRINTABLE}{{1,{limits.SEGMENT_VALUE_BYTES}}}$"
Segment = Annotated[
    str | None, _text("A name and a value, such as `country:NO`.", UnknownSegment, pattern=_SEGMENT)
]
Exact = Annotated[bool, fields.flag("On Cosmos DB, count the ranks now, whatever `rank_by` says.")]
Size = Annotated[int, fields.whole("How many on a page.", 1, limits.PAGE_SIZE)]
Cursor = Annotated[str | None, _text("Another page's `next`.", InvalidCursor, error=InvalidCursor)]


class BoardRequest(Request[T]):
    board: Annotated[str, BOARD]

    def answer(self, session: Session, caller: Caller) -> Awaitable[T]:
        return session.run(self.board, self.guard(caller), self.on, caller)

    async def on(self, state: State, caller: Caller) -> T:
        """The answer, under settings that may turn out to be old: see `Session.run`."""
        raise InvalidInput(f"only a server answers {type(self).__name__}")
