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
    "leagues": "A seat needs one atomic step across players, or a race could overfill a cohort."
    " Leave out `leagues`, or use SQLite or Valkey.",
    "teams": "A team's total needs one atomic step across players, or it could drift from their"
    " scores. Leave out `teams` and rank within a segment, or use SQLite or Valkey.",
    "deep-prizes": f"A prize's cut-off is found by skipping entries, which reaches {DEEPEST:,} of"
    " them. Give each prize a `top` of at most that, or use SQLite or Valkey.",
    "size": "A player's entries in all kept periods and rolling windows share one document, of 2 MB"
    " at most. Send less metadata, or set `retain` to keep fewer periods and let upkeep run.",
}


def refusal(name: str) -> Unsupported:
    return Unsupported(f"on Cosmos DB: {REFUSED[name].replace('`', '')}")


_BY_FIELD = {
    "ties": "dense",
    "sorted_set": "sorted-set",
    "if_score": "conditional-list",
    "leagues": "leagues",
    "teams": "teams",
    "top": "deep-prizes",
    "top_percent": "deep-prizes",
}
CAPABILITIES = Capabilities(
    {field: refusal(name).reason for field, name in _BY_FIELD.items()}, deepest=DEEPEST
)
