"""The container's index, and the properties that queries use.

The service has one index for each path, across all the boards in a physical partition. To range
over one board in a shared path takes a composite index, which can hold no wildcard and which an
identity may not add. So each board's documents are indexed under paths that are the board's own:

    sort.b<incarnation>.<name>

Then each range, order or sum is over one property, with no other filter, which the range index
serves by itself. Every other query has only equalities, which are seeks.
"""

from typing import Any, NamedTuple

CATALOG = "catalog"

# Only cards have the first three `_INDEXED` paths. The second list is only tested for equality.
_INDEXED = "listed/?", "chore_due/?", "cache/partition/?", "sort/*"
_INDEXED_FOR_EQUALITY = "pk/?", "run/?", "periods/[]/?", "tickets/[]/?"
INDEXING_POLICY: dict[str, Any] = {
    "indexingMode": "consistent",
    "includedPaths": [{"path": f"/{path}"} for path in (*_INDEXED, *_INDEXED_FOR_EQUALITY)],
    "excludedPaths": [{"path": "/*"}],
}
# A default time to live of -1 means that only documents with their own `ttl` expire.
TIME_TO_LIVE = -1

# These bounds sort before and after all indexed text, which is always hex or an id.
FIRST, LAST = "", "~"


class Index(NamedTuple):
    """An indexed property, and the one partition whose documents have it."""

    partition: str
    path: str

    def value_in(self, document: Any) -> str:
        for name in self.path.split(".")[1:]:
            document = document[name]
        return str(document)


def group_of(partition: str) -> str:
    """The key under `sort` that holds a board's own properties."""
    return f"b{partition}"


def own(partition: str, name: str) -> Index:
    return Index(partition, f"c.sort.{group_of(partition)}.{name}")


def of_catalog(path: str) -> Index:
    return Index(CATALOG, f"c.{path}")


def after(text: str) -> str:
    """Return the lowest bound that sorts after `text`, so that a range can start just past it."""
    return f"{text}!"


def warnings(container: dict[str, Any]) -> list[str]:
    """Return a warning for each setting that makes a hand-made container cost more than needed."""
    policy, found = container.get("indexingPolicy", {}), []
    paths = {it["path"].replace('"', "") for it in policy.get("includedPaths", ())}
    lacking = [it["path"] for it in INDEXING_POLICY["includedPaths"] if it["path"] not in paths]
    if "/*" in paths:
        found.append("the container indexes every property, which makes each write cost more")
    elif lacking:
        found.append(f"the container does not index {', '.join(lacking)}, so queries scan or fail")
    if container.get("defaultTtl") is None:
        found.append("the container's time to live is off, so idempotency keys pile up")
    return [f"{each}; see `rankboard cosmos-container`" for each in found]
