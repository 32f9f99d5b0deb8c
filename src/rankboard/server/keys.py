"""The server's secrets. Each may have several values, so that one can replace another."""

import os
import time
from pathlib import Path

from rankboard.model.errors import InvalidInput
from rankboard.server.logs import log

_RECHECK_SECONDS = 1


class Secret:
    """One value a line: as given, or from a variable, or from the file named by `<variable>_FILE`.

    The file is read again as it changes. No message here ever holds a value.
    """

    def __init__(self, variable: str, given: str | None = None, least_bytes: int = 1) -> None:
        self._variable = variable
        self._least_bytes = least_bytes
        self._path = os.environ.get(f"{variable}_FILE") if given is None else None
        self._read_at = time.monotonic()
        self._failing = False
        text = os.environ.get(variable, "") if given is None else given
        if self._path and text:
            raise InvalidInput(f"is set, and so is {variable}_FILE; keep one", variable)
        self._values = self._read(self._path) if self._path else self._parse(os.fsencode(text))

    def values(self) -> list[bytes]:
        if self._path and time.monotonic() - self._read_at >= _RECHECK_SECONDS:
            self._read_at = time.monotonic()
            try:
                self._values, self._failing = self._read(self._path), False
            except InvalidInput as error:
                # It may be half written, and locking every caller out would be no safer.
                if not self._failing:
                    log.warning("%s; the keys last read stay in use", error)
                self._failing = True
        return self._values

    def _read(self, path: str) -> list[bytes]:
        try:
            values = self._parse(Path(path).read_bytes())
        except OSError as error:
            raise InvalidInput(
                f"cannot be read: {error.strerror}", f"{self._variable}_FILE"
            ) from None
        if not values:
            raise InvalidInput("names an empty file; put a key in it", f"{self._variable}_FILE")
        return values

    def _parse(self, text: bytes) -> list[bytes]:
        values = [line.strip() for line in text.splitlines() if line.strip()]
        if any(len(value) < self._least_bytes for value in values):
            raise InvalidInput(f"must be at least {self._least_bytes} bytes", self._variable)
        return values
