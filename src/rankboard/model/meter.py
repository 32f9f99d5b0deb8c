"""What a call cost, on a store that charges for its requests."""

from contextvars import ContextVar

# Whoever wants to know sets a fresh list before the call, and the store adds each charge to it.
charges: ContextVar[list[float]] = ContextVar("charges")
