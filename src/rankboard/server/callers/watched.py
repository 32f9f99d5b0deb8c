"""A configuration file that is reread when it changes while the server runs."""

import codecs
import time
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from rankboard.model.errors import InvalidInput
from rankboard.server.logs import log

T = TypeVar("T")

SAVE_AS_UTF8 = "save it as plain UTF-8 text, not as UTF-16, which Windows PowerShell writes"
RECHECK_SECONDS = 1


class WatchedFile(Generic[T]):
    """A file's parsed value, kept up to date.

    `parse` takes the file's bytes, and the name of the variable to cite in errors. On macOS a
    worker gets this object pickled, so `parse` cannot be a lambda.

    `if_emptied`, if given, becomes the value once the file is found empty twice in a row. Once is
    not enough, since a file is empty for a moment whenever it is rewritten.
    """

    def __init__(
        self,
        variable: str,
        path: str,
        parse: Callable[[bytes, str], T],
        if_emptied: T | None = None,
    ) -> None:
        self._variable = variable
        self._path = Path(path)
        self._parse = parse
        self._if_emptied = if_emptied
        self._was_empty = False
        self._failure = ""
        self._saved = self._read()
        self._value = parse(self._saved, variable)

    def value(self) -> T:
        if time.monotonic() - self._read_at >= RECHECK_SECONDS:
            try:
                self._take(self._read())
                self._failure = ""
            except InvalidInput as error:
                # Keep the last value: the file may be half written, and having none is no safer.
                if str(error) != self._failure:
                    log.warning("%s; what was last read stays in use", error)
                self._failure = str(error)
        return self._value

    def _take(self, saved: bytes) -> None:
        is_empty = not saved.removeprefix(codecs.BOM_UTF8).strip()
        was_empty, self._was_empty = self._was_empty, is_empty
        if saved == self._saved:
            return
        if not is_empty or self._if_emptied is None:
            self._saved, self._value = saved, self._parse(saved, self._variable)
        elif was_empty:
            log.warning("%s names an empty file, so what it held is withdrawn", self._variable)
            self._saved, self._value = saved, self._if_emptied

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
