"""Checking, by INFO, whether a server can run the store and how it could lose boards."""

from functools import partial

from rankboard.model.errors import IncompatibleStore, StoreError, StoreUnavailable
from rankboard.stores.messages import Health
from rankboard.stores.valkey.transport import eviction
from rankboard.stores.valkey.transport.router import Router
from rankboard.stores.valkey.transport.url import Target

Info = dict[str, str]


async def require_suitable(router: Router) -> None:
    """Refuse a server that cannot run the store. If it may evict keys, refuse only writes."""
    try:
        info = _fields(await router.send(0, (b"INFO", b"server")))
    except StoreUnavailable:
        raise
    except StoreError:
        # Either this user may not run INFO, or the login failed, as the next command will report.
        return
    version = info.get("redis_version", "7")
    if int(version.partition(".")[0]) < 7:
        raise IncompatibleStore(f"the server is Redis {version}, and rankboard needs 7.0 or later")
    mode = info.get("server_mode") or info.get("redis_mode")
    if mode in ("cluster", "sentinel") and router.target.topology == "standalone":
        raise StoreError(f"the server is in {mode} mode; use valkey+{mode}://")
    await survey(router)


async def require_fit_for_new_store(router: Router) -> None:
    """Refuse unless every primary keeps its keys, both when it is full and when it restarts."""
    if not router.target.durable:
        return
    try:
        primaries = await _ask_primaries(router)
    except StoreUnavailable:
        raise
    except StoreError as error:
        raise StoreError(
            "no new store is made on a server that does not say whether it keeps its data;"
            f" allow this user INFO, {eviction.OPT_OUT} ({error})"
        ) from None
    reasons = _note_evictions(router, primaries)
    if any(map(_has_only_memory, primaries)):
        reasons.append(
            "the server has neither an append-only file nor a replica, so a restart would lose"
            f" scores; set appendonly to yes or add a replica, {eviction.OPT_OUT}"
        )
    if reasons:
        raise StoreError(f"no new store is made here: {'. Also, '.join(reasons)}")


async def survey(router: Router) -> Health:
    """Check every primary's settings. If one may evict boards, refuse writes until it is fixed."""
    try:
        primaries = await _ask_primaries(router)
    except StoreError as error:
        return Health([f"the server's eviction and persistence settings are unknown: {error}"])
    warnings = [line for info in primaries for line in _warnings(info, router.target)]
    return Health(list(dict.fromkeys(warnings)), _note_evictions(router, primaries))


async def problems_of_plain_set(router: Router, key: bytes) -> list[str]:
    """Report if a plain sorted set may be evicted. With a TTL, any evicting policy can take it."""
    if not router.target.durable or await router.call(b"PTTL", key) < 0:
        return []
    try:
        policy = eviction.policy_in_force(_fields(await router.send(router.slot(key), (b"INFO",))))
    except StoreError:
        return []  # `survey` warns that the settings are unknown
    return [eviction.of_expiring_set(policy)] if policy else []


def _note_evictions(router: Router, primaries: list[Info]) -> list[str]:
    """Return a problem for each eviction policy in use that may evict boards.

    While there is a problem, the router checks the policies again before each write. A write's
    script makes its own check too, but a host may not let a script call INFO.
    """
    policies = filter(None, map(eviction.policy_in_force, primaries))
    harmful = {it for it in policies if not eviction.spares_lasting_keys(it)}
    problems = list(map(eviction.of_boards, sorted(harmful))) if router.target.durable else []
    router.before_write = partial(_require_no_eviction, router) if problems else None
    return problems


async def _require_no_eviction(router: Router) -> None:
    if problems := _note_evictions(router, await _ask_primaries(router)):
        raise StoreUnavailable(problems[0])


def _has_only_memory(info: Info) -> bool:
    is_replicated = info.get("role") == "slave" or info.get("connected_slaves", "0") != "0"
    return info.get("aof_enabled") == "0" and not is_replicated


def _warnings(info: Info, target: Target) -> list[str]:
    found = []
    replicas = int(info.get("connected_slaves", 0))
    if target.durable and not {"maxmemory_policy", "aof_enabled"} <= info.keys():
        found.append(
            "the server's eviction or persistence settings are unknown, since INFO leaves them"
            " out; ask its host whether it keeps its data"
        )
    if target.durable and info.get("aof_enabled") == "0":
        found.append(
            "appendonly is off, so a restart loses every write since the last snapshot, if any;"
            " set appendonly yes"
        )
    if info.get("role") == "slave":
        found.append("the server is a replica, so it takes no writes and its reads may lag")
    elif replicas < target.replicas:
        found.append(f"writes wait for {target.replicas} replicas, but a primary has {replicas}")
    elif target.durable and replicas and not target.replicas:
        found.append(
            "writes do not wait for replicas, so a failover can lose acknowledged ones;"
            " add ?replicas=1 to the store's URL"
        )
    return found


async def _ask_primaries(router: Router) -> list[Info]:
    return list(map(_fields, await router.ask_primaries((b"INFO",))))


def _fields(reply: bytes) -> Info:
    return dict(line.partition(":")[::2] for line in reply.decode(errors="replace").splitlines())
