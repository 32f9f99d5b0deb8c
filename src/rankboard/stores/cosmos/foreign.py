"""Reading another program's Cosmos DB container for an import. It is never written to."""

from typing import IO

import msgspec

from rankboard.model import meter
from rankboard.model.errors import InvalidInput
from rankboard.model.stepping import finish
from rankboard.stores.cosmos.container import Container
from rankboard.stores.cosmos.link import BlockingLink
from rankboard.stores.cosmos.url import parse_url

# The system properties to drop from each item. `_ts` is kept, since it can date a score.
_SYSTEM = frozenset(["_rid", "_self", "_etag", "_attachments"])


def copy_items(url: str, file: IO[bytes]) -> str:
    """Write each item as a line of JSON, and return the container's name."""
    address = parse_url(url)
    name = f"{address.database}/{address.container}"
    link, token = BlockingLink(address), None
    try:
        while True:
            with meter.unhurried():
                page = finish(Container(link).scan(token))
            if page is None:
                raise InvalidInput(
                    f"there is no container {name}; give cosmos://HOST/DATABASE/CONTAINER"
                )
            items, token = page
            for item in items:
                own = {field: value for field, value in item.items() if field not in _SYSTEM}
                file.write(msgspec.json.encode(own) + b"\n")
            if not token:
                break
    finally:
        finish(link.close())
    if not file.tell():
        raise InvalidInput(f"the container {name} is empty")
    return name
