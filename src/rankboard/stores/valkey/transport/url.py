"""Parsing a store URL. No error quotes the URL, since a mistyped password may be in any part."""

import re
from typing import Any, Literal
from urllib.parse import parse_qsl, unquote, urlsplit

from msgspec import Struct

from rankboard.model.errors import InvalidInput

Address = tuple[str, int]
Topology = Literal["standalone", "sentinel", "cluster"]

_TOPOLOGIES: dict[str, Topology] = {"": "standalone", "sentinel": "sentinel", "cluster": "cluster"}
_HOST = re.compile(r"(?:\[([0-9A-Fa-f:.]+)\]|([A-Za-z0-9_.-]+))(?::([0-9]{1,5}))?")
_PREFIX = re.compile(r"[A-Za-z0-9_.:/-]{1,64}")
_IP = re.compile(r"[0-9.]+|.*:.*")
_TLS_FILES = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
_TLS_OPTIONS = (*_TLS_FILES, "ssl_check_hostname", "ssl_cert_reqs")
_YES, _NO = ("true", "t", "yes", "y", "on", "1"), ("false", "f", "no", "n", "off", "0")
_SENTINEL_OPTIONS = ("sentinel_username", "sentinel_password")
OPTIONS = ("prefix", "durable", "replicas", "timeout", "retry", *_TLS_OPTIONS, *_SENTINEL_OPTIONS)


class Target(Struct, frozen=True):
    topology: Topology
    # The server, the Sentinels, or some of the Cluster's nodes.
    seeds: list[Address]
    service: str
    prefix: bytes
    # If False, the store accepts a server that may evict the boards, or lose them on a restart.
    durable: bool
    replicas: int
    timeout_seconds: float
    retry_seconds: float
    # The rest are keyword arguments for redis-py's connections.
    tls: dict[str, Any] | None
    login: dict[str, Any]
    sentinel_login: dict[str, Any]

    def __repr__(self) -> str:
        return f"<Target {self.topology}>"

    def connection_arguments(self, address: Address) -> dict[str, Any]:
        is_sentinel = self.topology == "sentinel" and address in self.seeds
        return {
            "host": address[0],
            "port": address[1],
            "protocol": 2,
            "socket_keepalive": True,
            "socket_connect_timeout": self.timeout_seconds,
            **(self.sentinel_login if is_sentinel else self.login),
            **(self.tls or {}),
        }

    def certificate_names(self, host: str) -> list[str]:
        """Return the names that a server's certificate may have. One match is enough.

        A Cluster or a Sentinel may announce an IP address, while certificates name the URL's host.
        """
        given = dict.fromkeys(name for name, _ in self.seeds)
        return [host, *given] if host not in given and _IP.fullmatch(host) else [host]


def parse_url(url: str) -> Target:
    scheme, _, rest = url.partition("://")
    family, _, kind = scheme.lower().partition("+")
    if kind not in _TOPOLOGIES:
        raise _invalid(f"the scheme must be {family}, {family}+sentinel or {family}+cluster")
    topology = _TOPOLOGIES[kind]
    # Split off the hosts by hand, since urlsplit would validate a list of IPv6 hosts as one host.
    authority = re.split(r"[/?#]", rest, maxsplit=1)[0]
    tail = urlsplit("//host" + rest[len(authority) :])
    if tail.fragment or "@" in tail.path:
        raise _invalid("write / ? # and @ in a password as %2F %3F %23 and %40")
    credentials, _, hosts = authority.rpartition("@")
    username, _, password = credentials.partition(":")
    seeds = [_address(host, topology) for host in hosts.split(",")]
    if len(seeds) > 1 and topology == "standalone":
        raise _invalid(f"several hosts need {family}+sentinel:// or {family}+cluster://")
    service, database = _path(tail.path, topology)

    options = dict(parse_qsl(tail.query.replace("+", "%2B"), keep_blank_values=True))
    if not set(options) <= set(OPTIONS):
        raise _invalid(f"the URL has an unknown option; they are {', '.join(OPTIONS)}")
    if topology != "sentinel" and set(options) & set(_SENTINEL_OPTIONS):
        raise _invalid(f"the sentinel_ options need {family}+sentinel://")
    prefix = options.get("prefix", "rankboard:")
    if not _PREFIX.fullmatch(prefix):
        raise _invalid("prefix must be 1 to 64 of A-Z a-z 0-9 _ . : / -")
    if not re.fullmatch(r"[0-9]{1,2}", replicas := options.get("replicas", "0")):
        raise _invalid("replicas must be a whole number from 0 to 99")
    if (durable := options.get("durable", "yes").lower()) not in _YES + _NO:
        raise _invalid("durable must be yes or no")
    return Target(
        topology,
        seeds,
        service,
        prefix.encode(),
        durable in _YES,
        int(replicas),
        _seconds(options.get("timeout", "5"), "timeout", 0.01),
        _seconds(options.get("retry", "1"), "retry", 0),
        _tls(family, options),
        {"username": unquote(username), "password": unquote(password), "db": database},
        {name: options.get(f"sentinel_{name}") for name in ("username", "password")},
    )


def _address(text: str, topology: Topology) -> Address:
    match = _HOST.fullmatch(text)
    if not match or not 0 < int(match[3] or 1) < 65536:
        raise _invalid(
            "the URL needs a host, with or without a port, as in valkey://localhost:6379"
        )
    return match[1] or match[2], int(match[3] or (26379 if topology == "sentinel" else 6379))


def _path(path: str, topology: Topology) -> tuple[str, int]:
    service, database = "", path.strip("/")
    if topology == "sentinel":
        service, _, database = database.partition("/")
        if not service:
            raise _invalid("name the service after the hosts, as in valkey+sentinel://a,b/service")
    if not re.fullmatch(r"[0-9]{0,5}", database):
        raise _invalid("the URL's path must be a database number, such as /0")
    if topology == "cluster" and int(database or 0):
        raise _invalid("on a Cluster, leave out the database and set prefix instead")
    return unquote(service), int(database or 0)


def _seconds(text: str, option: str, least: float) -> float:
    if re.fullmatch(r"[0-9]*\.?[0-9]+", text) and least <= float(text) <= 60:
        return float(text)
    raise _invalid(f"{option} must be a number of seconds from {least} to 60")


def _tls(family: str, options: dict[str, str]) -> dict[str, Any] | None:
    given = {name: options[name] for name in _TLS_OPTIONS if name in options}
    if family not in ("valkeys", "rediss"):
        if given:
            raise _invalid(f"the ssl_ options need {family}s://")
        return None
    # Celery and Django settings give this option as a Python constant, such as ssl.CERT_NONE.
    needed = re.sub(r"^(ssl\.)?cert_", "", given.get("ssl_cert_reqs", "required").lower())
    if needed not in ("required", "optional", "none"):
        raise _invalid("ssl_cert_reqs must be required or none")
    verify = needed != "none"  # to a client, optional is the same as required
    check = given.get("ssl_check_hostname", str(verify)).lower()
    if check not in _YES + _NO:
        raise _invalid("ssl_check_hostname must be true or false")
    if check in _YES and not verify:
        raise _invalid("ssl_cert_reqs=none checks no name; leave out ssl_check_hostname")
    if "ssl_certfile" in given:
        # Unless it is told where the key is, redis-py 5's async client sends no certificate.
        given.setdefault("ssl_keyfile", given["ssl_certfile"])
    return given | {
        "ssl_cert_reqs": "required" if verify else "none",
        "ssl_check_hostname": check in _YES,
    }


def _invalid(reason: str) -> InvalidInput:
    return InvalidInput(reason, "store")
