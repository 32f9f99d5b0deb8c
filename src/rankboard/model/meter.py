"""What a call cost, on a store that charges for its requests."""

from contextvars import ContextVar


class Meter:
    """Stays None unless a store charges something."""

    units: float | None = None


# Whoever wants to know sets a fresh one before the call.
current: ContextVar[Meter | None] = ContextVar("meter", default=None)


def charge(units: float) -> None:
    if meter := current.get():
        meter.units = (meter.units or 0.0) + units
