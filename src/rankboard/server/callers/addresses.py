"""Which address a request counts against, when proxies stand between it and the server."""

import ipaddress
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network

from starlette.types import Scope

from rankboard.model import limits
from rankboard.model.errors import InvalidInput, quoted
from rankboard.server.logs import log

Address = IPv4Address | IPv6Address

_WITH_PORT = re.compile(r"\[(.+)\](?::\d+)?|([\d.]+):\d+")


class Proxies:
    """Each proxy adds its caller's address to the right of a header. The rest may be forged.

    They are known by their networks, or by their number, or by a header that they overwrite.
    """

    def __init__(self, trusted: Sequence[str] | str | None) -> None:
        if trusted is None:
            trusted = os.environ.get("RANKBOARD_TRUSTED_PROXIES", "")
        text = trusted if isinstance(trusted, str) else " ".join(map(str, trusted))
        self._header, self._count = b"x-forwarded-for", 0
        self._networks: list[IPv4Network | IPv6Network] = []
        self._has_warned = False
        match text.replace(",", " ").split():
            case [count] if re.fullmatch("[0-9]", count):
                self._count = int(count)
            case [header] if re.fullmatch("header:[A-Za-z0-9-]+", header):
                self._header, self._count = header.removeprefix("header:").lower().encode(), 1
            case networks:
                self._networks = [_network(each) for each in networks]

    def origin(self, scope: Scope) -> str:
        """The caller's address; or with IPv6 their network, since they have all of it."""
        address = _address((scope.get("client") or [""])[0])
        lines = [value for name, value in scope["headers"] if name == self._header]
        hops = b",".join(lines).decode("latin-1").split(",") if lines else []
        # Proxies differ over which of several lines they add to, so then counting is no use.
        if 0 < self._count <= len(hops) and len(lines) == 1:
            address = _address(hops[-self._count]) or address
        elif hops and not (self._count or self._trusts(address)):
            self._warn_of(address)
        while hops and self._trusts(address) and (earlier := _address(hops.pop())):
            address = earlier
        if isinstance(address, IPv6Address):
            return str(IPv6Network((int(address), limits.IPV6_PREFIX_BITS), strict=False))
        return str(address or "an unknown address")

    def _trusts(self, address: Address | None) -> bool:
        return address is not None and any(address in network for network in self._networks)

    def _warn_of(self, proxy: Address | None) -> None:
        if not (self._has_warned or (proxy and proxy.is_global)):
            self._has_warned = True
            log.warning(
                "%s forwards guests, and all count as one address; if it is your proxy,"
                " give --trusted-proxies",
                proxy or "a local socket",
            )


def _address(text: str) -> Address | None:
    if found := _WITH_PORT.fullmatch(text := text.strip()):
        text = found[1] or found[2]
    with suppress(ValueError):
        address = ipaddress.ip_address(text)
        return getattr(address, "ipv4_mapped", None) or address
    return None


def _network(text: str) -> IPv4Network | IPv6Network:
    try:
        network = ipaddress.ip_network(text, strict=False)
    except ValueError:
        raise InvalidInput(
            "must be addresses or networks such as 10.0.0.0/8, or only a number of proxies,"
            f" or only header:NAME, not {quoted(text)}",
            "trusted_proxies",
        ) from None
    if not network.prefixlen:
        reason = f"{text} would believe any caller; give the number of proxies instead"
        raise InvalidInput(reason, "trusted_proxies")
    return network
