"""Which eviction policies can lose boards, and the messages about them. See lib/eviction.lua."""

from collections.abc import Mapping

OPT_OUT = "or for throwaway data add ?durable=no to the store's URL"


def policy_in_force(info: Mapping[str, str]) -> str | None:
    """Return the eviction policy in INFO's fields, or None if none applies or none is given."""
    policy = info.get("maxmemory_policy", "noeviction")
    return None if policy == "noeviction" or info.get("maxmemory") == "0" else policy


def spares_lasting_keys(policy: str) -> bool:
    """Return whether a policy evicts only keys with a TTL, which rankboard's own never have."""
    return policy.startswith("volatile-")


def of_boards(policy: str) -> str:
    return (
        f"maxmemory-policy is {policy}, so a full server would evict boards, and writes are"
        f" refused; set maxmemory-policy to noeviction, {OPT_OUT}"
    )


def of_expiring_set(policy: str) -> str:
    return (
        f"maxmemory-policy is {policy} and the sorted set has a TTL, so a full server would evict"
        " it, and scores are refused; set maxmemory-policy to noeviction, PERSIST the key,"
        f" {OPT_OUT}"
    )


# Maps the error code that a script replies with to the function that words the message.
REFUSALS = {"EVICTS": of_boards, "EVICTSEXPIRING": of_expiring_set}
