"""Instants. Inside rankboard each is a whole number of microseconds since 1970, UTC."""

import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from msgspec import msgpack

from rankboard.model.errors import InvalidInput, quoted

Clock = Callable[[], int]

SECOND = 1_000_000
DAY = 86_400 * SECOND
# FOREVER is later than any accepted instant, yet exact as a double, Lua's only number type.
FOREVER = 2**53 - 1
FIRST_YEAR, LAST_YEAR = 1800, 2199

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_DATETIMES = msgpack.Decoder(list[datetime | None], strict=False)


def system_clock() -> int:
    return time.time_ns() // 1000


def to_micros(instant: datetime) -> int:
    return (instant - _EPOCH) // _MICROSECOND


def to_datetime(micros: int) -> datetime:
    return _EPOCH + _MICROSECOND * micros


def from_seconds(seconds: list[float | None]) -> list[datetime | None]:
    """Convert Unix times to datetimes, three times as fast as calling `to_datetime` on each.

    A float of seconds is exact to the microsecond until the year 2242.
    """
    return _DATETIMES.decode(msgpack.encode(seconds))


def to_text(micros: int) -> str:
    return to_datetime(micros).isoformat().replace("+00:00", "Z")


def parse_instant(value: object, field: str) -> int:
    """Parse a timezone-aware datetime or its ISO 8601 text into microseconds.

    A naive datetime is refused, because its meaning would depend on the host's time zone.
    """
    try:
        instant = datetime.fromisoformat(value) if isinstance(value, str) else value
    except ValueError:
        instant = None
    if not isinstance(instant, datetime) or instant.utcoffset() is None:
        raise InvalidInput(
            f"must be a time with its zone, such as 2025-03-09T18:30:00Z, not {quoted(value)}",
            field,
        )
    micros = to_micros(instant)
    if not _EARLIEST <= micros < _LATEST:
        raise InvalidInput(f"must be in the years {FIRST_YEAR} to {LAST_YEAR}", field)
    return micros


_EARLIEST = to_micros(datetime(FIRST_YEAR, 1, 1, tzinfo=UTC))
_LATEST = to_micros(datetime(LAST_YEAR + 1, 1, 1, tzinfo=UTC))
