from datetime import datetime, timedelta


class FrozenClock:
    """A clock that moves only when told to."""

    def __init__(self, now="2025-03-05T12:00:00Z"):
        self.set(now)

    def __call__(self):
        return self.now

    def set(self, now):
        self.now = datetime.fromisoformat(now) if isinstance(now, str) else now

    def advance(self, **delta):
        self.now += timedelta(**delta)
