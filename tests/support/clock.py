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


class JumpingClock(FrozenClock):
    """A frozen clock that can be told to jump in the middle of a call."""

    _jump = None

    def jump(self, to, *, after_readings):
        self._jump = to, after_readings

    def __call__(self):
        if self._jump:
            to, left = self._jump
            self._jump = (to, left - 1) if left else None
            if not left:
                self.set(to)
        return self.now

    def land(self):
        """Make the jump now, if it is still to come."""
        if self._jump:
            self.set(self._jump[0])
            self._jump = None


def instant(text):
    return datetime.fromisoformat(text)
