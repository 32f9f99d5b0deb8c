"""The server's secrets. Each may have several values, so that one can replace another."""

import os
import time
import unicodedata
from collections.abc import Callable
from pathlib import Path

from rankboard.model.errors import InvalidInput
from rankboard.server.logs import log

_RECHECK_SECONDS = 1
# Unicode's controls, and its invisible marks, such as the one that begins a second, appended file.
_CONTROLS = ("Cc", "Cf")
_REMEDY = "save the key as plain UTF-8 text, not as UTF-16, which Windows PowerShell writes"


class Secret:
    """One value a line: as given, or from a variable, or from the file named by `<variable>_FILE`.

    The file is read again as it changes. No message here ever holds a value. On macOS a worker gets
    this object pickled, so `decode` cannot be a lambda.
    """

    def __init__(
        self,
        variable: str,
        given: str | None = None,
        least_bytes: int = 1,
        decode: Callable[[bytes, str], bytes] | None = None,
    ) -> None:
        self._decode = decode
        self._variable = variable
        self._least_bytes = least_bytes
        self._path = os.environ.get(f"{variable}_FILE") if given is None else None
        self._read_at = time.monotonic()
        self._failure = ""
        text = os.environ.get(variable, "") if given is None else given
        if self._path and text:
            raise InvalidInput(f"is set, and so is {variable}_FILE; keep one", variable)
        self._values = (
            self._read(self._path) if self._path else self._parse(os.fsencode(text), variable)
        )

    def values(self) -> list[bytes]:
        if self._path and time.monotonic() - self._read_at >= _RECHECK_SECONDS:
            self._read_at = time.monotonic()
            try:
                self._values, self._failure = self._read(self._path), ""
            except InvalidInput as error:
                # It may be half written, and locking every caller out would be no safer.
                if str(error) != self._failure:
                    log.warning("%s; the keys last read stay in use", error)
                self._failure = str(error)
        return self._values

    def _read(self, path: str) -> list[bytes]:
        field = f"{self._variable}_FILE"
        try:
            values = self._parse(Path(path).read_bytes(), field)
        except OSError as error:
            raise InvalidInput(f"cannot be read: {error.strerror}", field) from None
        if not values:
            raise InvalidInput("names an empty file; put a key in it", field)
        return values

    def _parse(self, saved: bytes, field: str) -> list[bytes]:
        try:
            text = saved.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise InvalidInput(f"is not UTF-8; {_REMEDY}", field) from None
        # As bytes, since `str.splitlines` would make two short keys of one with a control in it.
        values = [line.strip() for line in text.encode().splitlines() if line.strip()]
        for character in b"".join(values).decode():
            if unicodedata.category(character) in _CONTROLS:
                cause = f"holds the control character U+{ord(character):04X}"
                raise InvalidInput(f"{cause}; {_REMEDY}", field)
        if any(len(value) < self._least_bytes for value in values):
            raise InvalidInput(f"must be at least {self._least_bytes} bytes", field)
        return [self._decode(value, field) for value in values] if self._decode else values
