"""A whole ranking, read from JSON Lines as it arrives."""

from collections.abc import Generator
from contextlib import closing

from rankboard.boards.api.remote import replies
from rankboard.boards.api.remote.messages import Message
from rankboard.boards.api.remote.replies import Failure
from rankboard.boards.api.remote.wire import BlockingWire
from rankboard.model.errors import StoreUnavailable
from rankboard.model.shapes import Entry

# The read timeout is long because the server copies and sorts the whole ranking before replying.
SILENCE_SECONDS = 600


def download(wire: BlockingWire, message: Message) -> Generator[list[Entry], None, None]:
    """Yield an export's entries in batches, with an empty batch first once the server accepts."""
    held = bytearray()
    try:
        with closing(wire.stream(message, SILENCE_SECONDS)) as parts:
            head = next(parts)
            if not head.is_stream_of("application/jsonl"):
                for part in parts:
                    held += part.body
                    replies.require_bounded(held)
                raise replies.refusal(head._replace(body=bytes(held)))
            yield []
            for part in parts:
                lines = replies.take_lines(held, part.body)
                yield [replies.decode(Entry, head, line) for line in lines]
    except Failure as failure:
        raise failure.error from None
    # Without Content-Length or Transfer-Encoding, a complete reply ends only by the connection
    # closing, which cannot be told from a dropped connection.
    if held or not ("content-length" in head.headers or "transfer-encoding" in head.headers):
        raise StoreUnavailable("the export's end was not marked, so it may have been cut short")
