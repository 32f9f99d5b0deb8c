"""A board's settings, and the checks on them."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, TypedDict, get_args

import msgspec

from rankboard.model import limits, periods
from rankboard.model.errors import InvalidInput, SettingsConflict, quoted
from rankboard.model.instants import SECOND, parse_instant, to_datetime
from rankboard.model.scores import Format, Number, NumberLike, Order, Scale, parse_number
from rankboard.model.text import identifier, utf8

Keep = Literal["best", "latest", "sum"]
Ties = Literal["ordinal", "competition", "dense"]
CountMembers = Literal["exact", "approximate"]
RankBy = Literal["count", "cached", "buckets"]


class Column(msgspec.Struct, frozen=True, omit_defaults=True):
    """One part of a score. Whatever is None follows the board's setting."""

    name: str
    order: Order | None = None
    decimals: int | None = None
    format: Format | None = None
    min_score: Number | None = None
    max_score: Number | None = None


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """How a board ranks, when it is open, and who may use it."""

    order: Order = "desc"
    keep: Keep = "best"
    ties: Ties = "ordinal"
    decimals: int = 0
    columns: tuple[Column, ...] = ()
    periods: tuple[str, ...] = (periods.ALL_TIME,)
    timezone: str = "UTC"
    segments: tuple[str, ...] = ()
    count_members: CountMembers = "exact"
    sorted_set: str | None = None

    title: str | None = None
    format: Format = "number"
    min_score: Number | None = None
    max_score: Number | None = None
    grace: int = 0
    retain: int | None = None
    opens_at: datetime | None = None
    closes_at: datetime | None = None
    delete_after: int | None = None
    blind: bool = False
    private: bool = False
    player_writes: bool = False
    rank_by: RankBy = "count"

    @property
    def score_size(self) -> int:
        """How many leading bytes of a sort key are the score."""
        return 8 * (len(self.columns) or 1)

    def scales(self) -> list[Scale]:
        """Each column, with the board's settings filled in."""

        def setting(column: Column, name: str) -> Any:
            own = getattr(column, name)
            return getattr(self, name) if own is None else own

        return [
            Scale(*(setting(column, name) for name in Scale.__struct_fields__))
            for column in self.columns or [Column("score")]
        ]

    def to_json(self) -> str:
        """The stored form, which `from_json` reads back without judging it again."""
        return msgspec.json.encode(self).decode()

    @staticmethod
    def from_json(stored: str | bytes) -> "Settings":
        return msgspec.json.decode(stored, type=Settings)


class Changeable(TypedDict, total=False):
    """The settings that `update` takes. None puts one back to its default."""

    title: str | None
    format: Format | None
    min_score: NumberLike | None
    max_score: NumberLike | None
    grace: int | None
    retain: int | None
    opens_at: datetime | str | None
    closes_at: datetime | str | None
    delete_after: int | None
    blind: bool | None
    private: bool | None
    player_writes: bool | None
    rank_by: RankBy | None


class AllSettings(Changeable, total=False):
    """The settings that `create` takes."""

    order: Order
    keep: Keep
    ties: Ties
    decimals: int
    columns: Sequence[Column | Mapping[str, Any] | str] | None
    periods: Sequence[str]
    timezone: str
    segments: Sequence[str] | None
    count_members: CountMembers
    sorted_set: str | None


FIXED = tuple(name for name in Settings.__struct_fields__ if name not in Changeable.__annotations__)
_DEFAULTS = Settings()
_SEGMENT_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")


def parse_settings(given: Mapping[str, object], base: Settings = _DEFAULTS) -> Settings:
    """`base` with a caller's settings checked and laid over it."""
    settings = msgspec.structs.replace(base, **_read_fields(given, _DEFAULTS, _READERS))
    for scale in settings.scales():
        low, high = scale.min_score, scale.max_score
        if low is not None and high is not None and low > high:
            raise InvalidInput(f"must not be above max_score, {high}", "min_score")
    if settings.opens_at and settings.closes_at and settings.opens_at > settings.closes_at:
        raise InvalidInput("must not be after closes_at", "opens_at")
    most = limits.PERIODS_IN_GRACE
    for kind in periods.kinds(settings.periods, settings.timezone):
        if (
            settings.grace
            and len(kind.overlapping(1, settings.grace * SECOND - 1, most + 1)) > most
        ):
            raise InvalidInput(f"must span at most {most} {kind.name} periods", "grace")
    return settings


def require_same(held: Settings, wanted: Settings, names: Sequence[str]) -> None:
    """Raise a conflict for the first of `names` on which the two differ."""
    for name in names:
        if _meaning(held, name) != _meaning(wanted, name):
            has, asked = (msgspec.json.encode(getattr(s, name)).decode() for s in (held, wanted))
            remedy = "it is fixed, so use another board" if name in FIXED else "update it instead"
            raise SettingsConflict(f"the board has {has}, not {asked}; {remedy}", name)


def _meaning(settings: Settings, name: str) -> object:
    if name != "columns":
        return getattr(settings, name)
    # Spelling out what a column would inherit anyway is no difference.
    return [
        msgspec.structs.replace(column, order=scale.order, decimals=scale.decimals)
        for column, scale in zip(settings.columns, settings.scales(), strict=False)
    ]


_Reader = Callable[[object, str], object]


def _read_fields(
    given: Mapping[str, object], defaults: msgspec.Struct, readers: Mapping[str, _Reader]
) -> dict[str, Any]:
    known = defaults.__struct_fields__
    for name in given:
        if name not in known:
            raise InvalidInput(f"{quoted(name)} is not a setting; they are {', '.join(known)}")
    return {
        name: getattr(defaults, name) if value is None else readers[name](value, name)
        for name, value in given.items()
    }


def _choice(options: object) -> _Reader:
    def read(value: object, field: str) -> object:
        if value not in get_args(options):
            raise InvalidInput(
                f"must be one of {', '.join(get_args(options))}, not {quoted(value)}", field
            )
        return value

    return read


def _up_to(most: int) -> _Reader:
    return lambda value, field: limits.whole_number(value, field, 0, most)


def _text(most_bytes: int) -> _Reader:
    return lambda value, field: utf8(value, field, most_bytes).decode()


def _flag(value: object, field: str) -> bool:
    if not isinstance(value, bool):
        raise InvalidInput(f"must be true or false, not {quoted(value)}", field)
    return value


def _instant(value: object, field: str) -> datetime:
    return to_datetime(parse_instant(value, field))


def _bound(value: object, field: str) -> Number:
    number = parse_number(value, field, "time")
    if not -(2**63) <= number < 2**63:
        raise InvalidInput(f"must fit in 64 bits, unlike {quoted(value)}", field)
    return int(number) if number == int(number) else number


def _items(value: object, field: str, least: int, most: int) -> Sequence[object]:
    if not isinstance(value, list | tuple) or not least <= len(value) <= most:
        raise InvalidInput(f"must be a list of {least} to {most}, not {quoted(value)}", field)
    return value


def _distinct(names: list[str], field: str) -> tuple[str, ...]:
    for name in names:
        if names.count(name) > 1:
            raise InvalidInput(f"must not name {quoted(name)} twice", field)
    return tuple(names)


def _periods(value: object, field: str) -> tuple[str, ...]:
    items = _items(value, field, 1, limits.PERIOD_KINDS)
    return _distinct([" ".join(utf8(item, field, 256).decode().split()) for item in items], field)


def _segments(value: object, field: str) -> tuple[str, ...]:
    items = _items(value, field, 0, limits.SEGMENTS)
    for item in items:
        if not isinstance(item, str) or not _SEGMENT_NAME.fullmatch(item):
            raise InvalidInput(
                f"a name must be 1 to 64 of A-Z a-z 0-9 _ . -, not {quoted(item)}", field
            )
    return _distinct([str(item) for item in items], field)


def _columns(value: object, field: str) -> tuple[Column, ...]:
    columns = []
    for index, item in enumerate(_items(value, field, 0, limits.COLUMNS)):
        given = {"name": item} if isinstance(item, str) else item
        if isinstance(given, Column):
            given = msgspec.structs.asdict(given)
        try:
            if not isinstance(given, Mapping) or given.get("name") is None:
                raise InvalidInput(f"must be an object with a name, not {quoted(item)}")
            columns.append(Column(**_read_fields(given, Column(""), _READERS)))
        except InvalidInput as error:
            raise error.within(f"{field}[{index}]") from None
    _distinct([column.name for column in columns], field)
    return tuple(columns)


_READERS: dict[str, _Reader] = {
    "name": lambda value, field: identifier(value, field, limits.NAME_BYTES).decode(),
    "order": _choice(Order),
    "keep": _choice(Keep),
    "ties": _choice(Ties),
    "decimals": _up_to(limits.DECIMALS),
    "columns": _columns,
    "periods": _periods,
    "timezone": _text(64),
    "segments": _segments,
    "count_members": _choice(CountMembers),
    "sorted_set": lambda value, field: identifier(
        value, field, limits.SORTED_SET_KEY_BYTES
    ).decode(),
    "title": _text(limits.TITLE_BYTES),
    "format": _choice(Format),
    "min_score": _bound,
    "max_score": _bound,
    "grace": _up_to(limits.DURATION_SECONDS),
    "retain": _up_to(limits.PERIODS_BACK),
    "opens_at": _instant,
    "closes_at": _instant,
    "delete_after": _up_to(limits.DURATION_SECONDS),
    "blind": _flag,
    "private": _flag,
    "player_writes": _flag,
    "rank_by": _choice(RankBy),
}
