"""Parsing a store's URL. No error quotes the URL, since a mistyped password may be in any part."""

import math
import re
from dataclasses import dataclass, field
from typing import Any

from psycopg import ProgrammingError, pq
from psycopg.conninfo import conninfo_to_dict

from rankboard.model.errors import InvalidInput

# Each of our own options has its default, a pattern, and that pattern in words.
_OPTIONS = {
    "schema": ("rankboard", r"(?!pg_)\w[\w-]{0,49}", "up to 50 letters, digits, _ and -"),
    "connection_limit": ("4", r"[1-9][0-9]{0,2}", "a whole number from 1 to 999"),
    "timeout": ("10", r"(?=.*[1-9])[0-9]{1,3}(\.[0-9]{1,2})?", "seconds, above 0 and below 1,000"),
}
# Hosts add these to a URL for other clients, and libpq would refuse them.
_IGNORED = {"pgbouncer", "pool_timeout", "supa"}
_EXAMPLE = "postgresql://user:password@host:5432/database?option=value"
_ESCAPE = "write / ? # @ & and % in a password as %2F %3F %23 %40 %26 and %25"


@dataclass(frozen=True)
class Target:
    schema: str
    connection_limit: int
    timeout_seconds: float
    # Keyword arguments for `psycopg.connect`.
    login: dict[str, Any] = field(repr=False)

    def __str__(self) -> str:
        address = ":".join(self.login[it] for it in ("host", "port") if it in self.login)
        return f"PostgreSQL at {address}" if address else "PostgreSQL"


def parse_url(url: str) -> Target:
    address, _, query = url.partition("://")[2].partition("?")
    # libpq ends a password at its first @, and most other clients at its last.
    address = address.replace("@", "%40", max(address.partition("/")[0].count("@") - 1, 0))
    own = {name: default for name, (default, _, _) in _OPTIONS.items()}
    known, passed = {it.keyword.decode() for it in pq.Conninfo.get_defaults()} | {"ssl"}, []
    for option in filter(None, query.split("&")):
        name, _, value = option.partition("=")
        if name in own:
            if not re.fullmatch(_OPTIONS[name][1], value, re.ASCII):
                raise InvalidInput(f"the option {name} must be {_OPTIONS[name][2]}", "store")
            own[name] = value
        elif name in known:
            _check_value(name, option)
            passed.append(option)
        elif name not in _IGNORED:
            is_safe_to_show = name.isidentifier() and not re.search("@|password=", query)
            reason = (
                f"{name} is no option" if is_safe_to_show else f"an option is unknown; {_ESCAPE}"
            )
            raise InvalidInput(reason, "store")
    try:
        given = conninfo_to_dict(f"postgresql://{address}?{'&'.join(passed)}")
        # Errors quote the host, the port and the database, so a password must not stray into them.
        has_strayed = "@" in address.partition("/")[2] or "=" in address.rpartition("@")[2]
        if has_strayed or not re.fullmatch("[0-9,]*", f"{given.get('port', '')}"):
            raise ValueError
    except (ProgrammingError, ValueError):
        raise InvalidInput(f"must be such as {_EXAMPLE}; {_ESCAPE}", "store") from None
    timeout = float(own["timeout"])
    login = {"connect_timeout": math.ceil(timeout), "fallback_application_name": "rankboard"}
    if "," in str(given.get("host")):
        login["target_session_attrs"] = "read-write"
    login |= given | {"client_encoding": "UTF8"}
    return Target(own["schema"], int(own["connection_limit"]), timeout, login)


def _check_value(name: str, option: str) -> None:
    try:
        conninfo_to_dict(f"postgresql://?{option}")
    except (ProgrammingError, ValueError):
        remedy = "write = % and a space in its value as %3D %25 and %20"
        if name == "ssl":
            remedy = "write sslmode=require or sslmode=disable"
        raise InvalidInput(f"the option {name} cannot be read; {remedy}", "store") from None
