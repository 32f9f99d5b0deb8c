"""A file of the operator's that may change while the server runs."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from rankboard.model.errors import InvalidInput
from rankboard.server.logs import log

T = TypeVar("T")

SAVE_AS_UTF8 = "save it as plain UTF-8 text, not as UTF-16, which Windows PowerShell writes"
_RECHECK_SECONDS = 1


class WatchedFile(Generic[T]):
    """`parse` takes the file's bytes, and the variable to blame for them.

    On macOS a worker gets this object pickled, so `parse` cannot be a lambda.
    """

    def __init__(self, variable: str, path: str, parse: Callable[[bytes, str], T]) -> None:
        self._variable = variable
        self._path = Path(path)
        self._parse = parse
        self._failure = ""
        self._saved = self._read()
        self._value = parse(self._saved, variable)

    def value(self) -> T:
        if time.monotonic() - self._read_at >= _RECHECK_SECONDS:
            try:
                if (saved := self._read()) != self._saved:
                    self._saved, self._value = saved, self._parse(saved, self._variable)
                self._failure = ""
            except InvalidInput as error:
                # It may be half written, and to do without it would be no safer.
                if str(error) != self._failure:
                    log.warning("%s; what was last read stays in use", error)
                self._failure = str(error)
        return self._value

    def _read(self) -> bytes:
        self._read_at = time.monotonic()
        try:
            return self._path.read_bytes()
        except OSError as error:
            raise InvalidInput(f"cannot be read: {error.strerror}", self._variable) from None


def text_of(saved: bytes, field: str) -> str:
    try:
        return saved.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput(f"is not UTF-8; {SAVE_AS_UTF8}", field) from None
