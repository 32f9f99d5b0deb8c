"""What INFO says about a server: whether it will do, and how it could lose boards."""

from rankboard.model.errors import IncompatibleStore, StoreError, StoreUnavailable
from rankboard.stores.valkey.router import Router


async def require_suitable(router: Router) -> None:
    try:
        info = _fields(await router.send(0, (b"INFO", b"server")))
    except StoreUnavailable:
        raise
    except StoreError:
        return  # this user may not ask; or cannot log in, as the next command will say
    version = info.get("redis_version", "7")
    if int(version.partition(".")[0]) < 7:
        raise IncompatibleStore(f"the server is Redis {version}, and rankboard needs 7.0 or later")
    mode = info.get("server_mode") or info.get("redis_mode")
    if mode in ("cluster", "sentinel") and router.target.topology == "standalone":
        raise StoreError(f"the server is in {mode} mode; use valkey+{mode}://")


async def warnings(router: Router) -> list[str]:
    try:
        replies = await router.ask_primaries((b"INFO",))
    except StoreError as error:
        return [f"the server's eviction and persistence settings are unknown: {error}"]
    found = [line for reply in replies for line in _judge(_fields(reply), router.target.replicas)]
    return list(dict.fromkeys(found))


def _judge(info: dict[str, str], waited_for: int) -> list[str]:
    found = []
    policy, replicas = info.get("maxmemory_policy", ""), int(info.get("connected_slaves", 0))
    if policy.startswith("allkeys") and info.get("maxmemory") != "0":
        found.append(
            f"maxmemory-policy is {policy}, so a full server will evict parts of boards;"
            " set it to noeviction"
        )
    if info.get("aof_enabled") == "0":
        found.append(
            "appendonly is off, so a restart loses every write since the last snapshot, if any;"
            " set appendonly yes"
        )
    if info.get("role") == "slave":
        found.append("the server is a replica, so it takes no writes and its reads may lag")
    elif replicas < waited_for:
        found.append(f"writes wait for {waited_for} replicas, but a primary has {replicas}")
    elif replicas and not waited_for:
        found.append(
            "writes do not wait for replicas, so a failover can lose acknowledged ones;"
            " add ?replicas=1 to the store's URL"
        )
    return found


def _fields(reply: bytes) -> dict[str, str]:
    return dict(line.partition(":")[::2] for line in reply.decode(errors="replace").splitlines())
