"""The log: one JSON object a line, so that no user's text can pass for a line of its own."""

import json
import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime

log = logging.getLogger("rankboard")

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
# True while a request erases a player, whose id must not then be left in the log.
erasing = ContextVar("erasing", default=False)


class JsonLines(logging.Formatter):
    """Formats a log record as a line of JSON, including any `extra={"fields": {...}}`."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            "request_id": request_id.get(),
            **getattr(record, "fields", {}),
            "traceback": record.exc_info and self.formatException(record.exc_info),
        }
        return json.dumps({name: value for name, value in line.items() if value is not None})


def configure(level: str) -> None:
    """Log as JSON, with `level` applying only to rankboard's own logger.

    Other libraries stay at WARNING, since they may log secrets at lower levels.
    """
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    log.setLevel(level.upper())


def without_text(error: BaseException) -> str:
    """Format an error's class and traceback, without its message, which may quote private data."""
    return f"{type(error).__name__}\n{''.join(traceback.format_tb(error.__traceback__))}"
