"""Where Cosmos DB falls short of the rules. The docs and the tests are both held to this."""

from rankboard.model.errors import Unsupported
from rankboard.stores.contract import Capabilities

# How many entries a page number or a percentile may skip when ranks are counted.
DEEPEST = 1_000
# The service's limit is 2 MB, with its own properties.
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

WEAKER = {
    "list": "A list is checked whole, then stored player by player. If it is cut short it fails as"
    " `outcome_unknown`, and a retry under its idempotency key stores the rest.",
    "snapshot": "A read is several queries, so a write that lands between them can show in one part"
    " of the reply and not in another.",
    "consistency": "Below the account's Strong level, a process may briefly miss what another"
    " wrote, be it a score, a ban, a setting or an idempotency key.",
    "arrival": "Between connections, their clocks decide which undated score came first, and a"
    " view's `version` may stay as it was after a change.",
    "settling": "A write already under way may land just after a close, a change of settings or an"
    " import that replaces the board. `final` waits 60 seconds for it.",
    "receipts": "Expired idempotency keys are deleted by the service's time to live. Two writes"
    " that race under one key for different players may both apply.",
    "erasure": "Erasing leaves a stub with a digest of the id and a count of attempts. What a"
    " crashed worker had copied is swept an hour later.",
}


def refusal(name: str) -> Unsupported:
    return Unsupported(f"on Cosmos DB: {REFUSED[name].replace('`', '')}")


_BY_FIELD = {"ties": "dense", "sorted_set": "sorted-set", "if_score": "conditional-list"}
CAPABILITIES = Capabilities({field: refusal(name).reason for field, name in _BY_FIELD.items()})
