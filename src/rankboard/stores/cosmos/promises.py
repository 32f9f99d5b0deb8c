"""What this store refuses to do. The docs and the tests are both held to this."""

from rankboard.model.errors import Unsupported
from rankboard.stores.contract import Capabilities

# How many entries a page number or a percentile may skip when ranks are counted.
DEEPEST = 1_000
# The service's limit is 2 MB, with its own properties, for a document and for a batch.
DOCUMENT_BYTES = 1_900_000

REFUSED = {
    "dense": "Dense ranks need a count of distinct scores, which is a scan. Use"
    " `ties=competition`, or SQLite or Valkey.",
    "deep": f"By COUNT, a page number or a percentile reaches only the first {DEEPEST:,} entries."
    " Follow cursors, or set `rank_by=cached`, run the worker and leave out `exact`.",
    "conditional-list": "`if_score` cannot hold for several players at once. Submit each on its"
    " own, or use SQLite or Valkey.",
    "sorted-set": "`sorted_set` needs Valkey or Redis.",
    "growth": "A player's entries in all kept periods share one document, of 2 MB at most. Set"
    " `retain` to keep fewer periods.",
}


def refusal(name: str) -> Unsupported:
    return Unsupported(f"on Cosmos DB: {REFUSED[name].replace('`', '')}")


_BY_FIELD = {"ties": "dense", "sorted_set": "sorted-set", "if_score": "conditional-list"}
CAPABILITIES = Capabilities({field: refusal(name).reason for field, name in _BY_FIELD.items()})
