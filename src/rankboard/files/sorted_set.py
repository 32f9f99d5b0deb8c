"""A plain sorted set on a Valkey or Redis server, which is only ever read."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from typing import Any

import apsw
import msgspec
import redis

from rankboard.files import table
from rankboard.files.table import Chunk, Exact, Table
from rankboard.model.errors import InvalidInput, StoreUnavailable, quoted

_TIMEOUT_SECONDS = 30


@contextmanager
def open_sorted_set(url: str, key: str | None, *, descending: bool) -> Iterator[Table]:
    scheme = re.match(r"(?:redis|valkey)(s?)://", url)
    if scheme is None:
        raise InvalidInput("the source must be a file, or a redis:// or valkey:// URL")
    if key is None:
        raise InvalidInput("must name the sorted set to read", "--key")
    with closing(apsw.Connection("")) as copy:
        copy.execute("CREATE TABLE members (member PRIMARY KEY, score, data) WITHOUT ROWID; BEGIN")
        try:
            with redis.Redis.from_url(
                f"redis{scheme[1]}://{url[scheme.end() :]}", socket_timeout=_TIMEOUT_SECONDS
            ) as server:
                _scan(server, key, copy)
        except (ValueError, TypeError) as error:
            if isinstance(error, InvalidInput):
                raise
            # The cause may quote the URL, and with it a password.
            raise InvalidInput("the source must be such as redis://host:6379/0") from None
        except redis.RedisError as error:
            raise StoreUnavailable(f"cannot read the sorted set: {error}") from error
        size, with_data = copy.execute("SELECT count(*), count(data) FROM members").get
        # The server's own order, so that tied members keep their places.
        way = "DESC" if descending else "ASC"
        rows = copy.execute(f"SELECT * FROM members ORDER BY score {way}, member {way}")
        yield Table(
            description=f"sorted set {quoted(key)}" + ", with its member_data" * bool(with_data),
            header=["member", "score", "member_data"],
            chunks=_chunks(rows),
            size=size,
            unit="rank",
            typed=True,
            verbatim=True,
            metadata="member_data" if with_data else None,
        )


def _scan(server: Any, key: str, copy: apsw.Connection) -> None:
    """ZSCAN misses no member that stays, as paging by rank would. The table drops its repeats."""
    kind = server.type(key).decode()
    if kind != "zset":
        found = "there is no such key" if kind == "none" else f"it is a {kind}"
        raise InvalidInput(f"{quoted(key)} is not a sorted set; {found}", "--key")
    beside = f"{key}:member_data"
    has_data = server.type(beside) == b"hash"
    members = server.zscan_iter(key, count=table.CHUNK)
    while batch := list(islice(members, table.CHUNK)):
        data = server.hmget(beside, [m for m, _ in batch]) if has_data else [None] * len(batch)
        rows = [(*pair, each) for pair, each in zip(batch, data, strict=True)]
        copy.executemany("REPLACE INTO members VALUES (?, ?, ?)", rows)


def _chunks(rows: Iterator[Any]) -> Iterator[Chunk]:
    done = 0
    while batch := list(islice(rows, table.CHUNK)):
        cells = [[_text(member), _score(score), _data(data)] for member, score, data in batch]
        yield Chunk(range(done + 1, done + 1 + len(cells)), cells, done := done + len(cells))


def _text(raw: bytes) -> str:
    return raw.decode(errors="surrogateescape")  # which makes a bad row of what is not UTF-8


def _score(score: float) -> str:
    return Exact(int(score) if score.is_integer() else repr(score))


def _data(raw: bytes | None) -> str:
    try:
        if raw and isinstance(msgspec.json.decode(raw), dict):
            return Exact(raw.decode())
    except (ValueError, RecursionError, msgspec.DecodeError):
        pass
    return _text(raw or b"")
