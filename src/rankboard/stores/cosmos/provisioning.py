"""The Azure CLI commands that create the container, for an account where no key may create it."""

import json
from urllib.parse import urlsplit

from rankboard.stores.cosmos.indexes import INDEXING_POLICY, TIME_TO_LIVE
from rankboard.stores.cosmos.url import parse_url


def commands(url: str, resource_group: str) -> list[list[str]]:
    address = parse_url(url, signs_in=False)
    account = (urlsplit(address.endpoint).hostname or "").partition(".")[0]
    place = ["--resource-group", resource_group, "--account-name", account]
    return [
        ["az", "cosmosdb", "sql", "database", "create", *place, "--name", address.database],
        [
            *("az", "cosmosdb", "sql", "container", "create", *place),
            *("--database-name", address.database, "--name", address.container),
            *("--partition-key-path", "/pk", "--ttl", str(TIME_TO_LIVE)),
            *("--idx", json.dumps(INDEXING_POLICY)),
        ],
    ]
