"""A plain sorted set on a Valkey or Redis server, which is only ever read."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

import apsw
import msgspec

from rankboard.boards.blocking import finish
from rankboard.files.table import Table, Typed, numbered_chunks
from rankboard.model.errors import InvalidInput, quoted
from rankboard.stores.valkey.link import BlockingLink
from rankboard.stores.valkey.router import Router
from rankboard.stores.valkey.url import parse_url

_PAGE = 1_000


@contextmanager
def open_sorted_set(url: str, key: str | None, *, descending: bool) -> Iterator[Table]:
    if not url.startswith(("redis", "valkey")):
        raise InvalidInput("the source must be a file, or a redis:// or valkey:// URL")
    if key is None:
        raise InvalidInput("must name the sorted set to read", "--key")
    try:
        target = parse_url(url)
    except InvalidInput as error:
        raise InvalidInput(error.reason, "source") from None
    with closing(apsw.Connection("")) as copy:
        copy.execute("CREATE TABLE members (member PRIMARY KEY, score, data) WITHOUT ROWID; BEGIN")
        router = Router(target, BlockingLink(target))
        try:
            finish(_scan(router, key, copy))
        finally:
            finish(router.close())
        size, with_data = copy.execute("SELECT count(*), count(data) FROM members").get
        # The server's own order, so that tied members keep their places.
        way = "DESC" if descending else "ASC"
        found = copy.execute(f"SELECT * FROM members ORDER BY score {way}, member {way}")
        rows = ([_text(member), _score(score), _data(data)] for member, score, data in found)
        yield Table(
            description=f"sorted set {quoted(key)}" + ", with its member_data" * bool(with_data),
            header=["member", "score", "member_data"],
            chunks=numbered_chunks(rows),
            size=size,
            unit="rank",
            typed=True,
            verbatim=True,
            metadata="member_data" if with_data else None,
        )


async def _scan(router: Router, name: str, copy: apsw.Connection) -> None:
    """ZSCAN misses no member that stays, as paging by rank would. The table drops its repeats."""
    key = name.encode(errors="surrogateescape")
    kind = (await router.call(key, (b"TYPE", key))).decode()
    if kind != "zset":
        found = "there is no such key" if kind == "none" else f"it is a {kind}"
        raise InvalidInput(f"{quoted(name)} is not a sorted set; {found}", "--key")
    beside = key + b":member_data"
    has_data = await router.call(beside, (b"TYPE", beside)) == b"hash"
    cursor = None
    while cursor != b"0":
        cursor, page = await router.call(key, (b"ZSCAN", key, cursor or b"0", b"COUNT", _PAGE))
        members, scores = page[::2], map(float, page[1::2])
        data = [None] * len(members)
        if has_data and members:
            data = await router.call(beside, (b"HMGET", beside, *members))
        rows = zip(members, scores, data, strict=True)
        copy.executemany("REPLACE INTO members VALUES (?, ?, ?)", rows)


def _text(raw: bytes) -> str:
    return raw.decode(errors="surrogateescape")  # which makes a bad row of what is not UTF-8


def _score(score: float) -> str:
    return Typed(int(score) if score.is_integer() else repr(score))


def _data(raw: bytes | None) -> str:
    try:
        if raw and isinstance(msgspec.json.decode(raw), dict):
            return Typed(raw.decode())
    except (ValueError, RecursionError, msgspec.DecodeError):
        pass
    return _text(raw or b"")
