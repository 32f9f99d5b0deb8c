"""Reads of one ranking: check the arguments, ask the store once, and shape the reply."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from msgspec.structs import asdict, astuple

from rankboard.boards.state import State, Where
from rankboard.model import cursors, limits, ranks, segments
from rankboard.model.errors import InvalidCursor, InvalidInput, quoted
from rankboard.model.keys import WORD, past
from rankboard.model.limits import whole_number
from rankboard.model.periods import Period
from rankboard.model.shapes import (
    Among,
    Bucket,
    Distribution,
    Entry,
    Friend,
    Page,
    RangePage,
    RankOf,
    ScoreAt,
    Standing,
)
from rankboard.model.text import player_id
from rankboard.stores.contract import Ranking, Window

# The fields that every reading starts with: board, period, final and exact.
_Heading = tuple[str, str, bool, bool]
# A range of scores as keys: its first, and the one that it stops before.
_Bounds = tuple[bytes, bytes]


class _Cursor(NamedTuple):
    """Where a page ended. Only a range's has bounds."""

    period: str
    scope: bytes
    key: bytes
    bounds: _Bounds | None


async def entry(state: State, player: object, where: Where, exact: bool = False) -> Entry | None:
    ranking = state.lenient(state.locate(where)[0], exact)
    _, (row,) = await state.store.lookup(ranking, (player_id(player),))
    return state.entries(ranking, (row,))[0] if row else None


async def around(
    state: State, player: object, reach: object, fill: bool, where: Where, exact: bool = False
) -> Standing | None:
    who, reach = player_id(player), whole_number(reach, "around", 0, limits.AROUND)
    ranking, period, heading = await _open(state, *state.locate(where), exact)
    near = await state.store.around(ranking, who, reach, fill)
    if near is None:
        return None
    entries = state.entries(ranking, near.rows)
    own, total = entries[near.index], near.total
    percentile = ranks.percentile(near.worse, total)
    standing = Standing(*heading, total, own, total - 1 - own.position, percentile, entries)
    return state.dated(ranking, period, standing)


async def page(
    state: State, number: object, size: object, cursor: object, where: Where, exact: bool = False
) -> Page:
    return (await _paged(state, number, size, cursor, where, exact, None))[0]


async def between(
    state: State,
    ends: tuple[object, object],
    number: object,
    size: object,
    cursor: object,
    where: Where,
    exact: bool = False,
) -> RangePage:
    bounds = state.codec.range(*ends)
    if cursor is not None and all(end is None for end in ends):
        bounds = _read_cursor(state, cursor).bounds or bounds
    found, window = await _paged(state, number, size, cursor, where, exact, bounds)
    return RangePage(**asdict(found), count=max(0, window.end - window.skipped))


async def among(state: State, ids: list[bytes], where: Where, exact: bool = False) -> Among:
    ranking, period, heading = await _open(state, *state.locate(where), exact)
    total, found = await state.store.lookup(ranking, ids)
    # Estimated positions may be equal, and then the keys decide.
    rows = sorted(filter(None, found), key=lambda row: (row.position, row.key))
    numbers = ranks.number(state.settings, [row.key for row in rows], 0, 1)
    friends = [
        Friend(*astuple(each), rank_among=number)
        for each, number in zip(state.entries(ranking, rows), numbers, strict=True)
    ]
    unranked = [who.decode() for who, row in zip(ids, found, strict=True) if row is None]
    return state.dated(ranking, period, Among(*heading, total, friends, unranked))


async def rank_of(state: State, score: object, where: Where, exact: bool = False) -> RankOf:
    packed = state.codec.encode(score)
    ranking, period, heading = await _open(state, *state.locate(where), exact)
    total, rank, worse = await state.store.rank_of(ranking, packed)
    possible = ranking.leeway.ranges.get(packed, ()) if ranking.leeway else ()
    found = RankOf(*heading, total, rank, ranks.percentile(worse, total), *possible)
    return state.dated(ranking, period, found)


async def score_at(state: State, percentile: object, where: Where, exact: bool = False) -> ScoreAt:
    share = ranks.top_share(percentile)
    ranking, period, heading = await _open(state, *state.locate(where), exact)
    total, key = await state.store.cutoff(ranking, share)
    score = None if key is None else state.codec.decode(key)
    return state.dated(ranking, period, ScoreAt(*heading, total, score))


async def distribution(
    state: State, buckets: object, where: Where, exact: bool = False
) -> Distribution:
    wanted = whole_number(buckets, "buckets", 1, limits.BUCKETS)
    ranking, period, heading = await _open(state, *state.locate(where), exact)
    codec = state.codec
    scale, descending = codec.scales[0], codec.scales[0].order == "desc"

    # The edges come from one look, and every count from a second, so the counts are of one state.
    counts = await state.store.count(ranking, ())
    edges = []
    if counts.ends:
        low, high = sorted(map(codec.units, counts.ends))
        edges = ranks.bucket_edges(low, high, wanted)
        best_first = edges[::-1] if descending else edges
        counts = await state.store.count(ranking, [codec.span(*e)[0] for e in best_first[1:]])
    if not counts.ends:
        return state.dated(ranking, period, Distribution(*heading, 0, []))
    # Scores that arrived between the two looks may lie beyond the outer edges.
    low, high = sorted(map(codec.units, counts.ends))
    edges[0] = min(low, edges[0][0]), edges[0][1]
    edges[-1] = edges[-1][0], max(high, edges[-1][1])
    sizes = [
        b - a for a, b in zip([0, *counts.before], [*counts.before, counts.total], strict=True)
    ]
    found = [
        Bucket(scale.number(low), scale.number(high), size)
        for (low, high), size in zip(edges, sizes[::-1] if descending else sizes, strict=True)
    ]
    return state.dated(ranking, period, Distribution(*heading, counts.total, found))


async def _open(
    state: State, ranking: Ranking, period: Period, exact: bool
) -> tuple[Ranking, Period, _Heading]:
    heading = state.record.name, period.id, await state.is_final(period), True
    return state.lenient(ranking, exact), period, heading


async def _paged(
    state: State,
    number: object,
    size: object,
    cursor: object,
    where: Where,
    exact: bool,
    bounds: _Bounds | None,
) -> tuple[Page, Window]:
    size = whole_number(size, "size", 1, limits.PAGE_SIZE)
    offset, after = 0, b""
    if cursor is None:
        ranking, period = state.locate(where)
        if number is not None:
            offset = (whole_number(number, "page", 1, limits.PAGE_NUMBER) - 1) * size
    elif number is None:
        ranking, period, after = _resume(state, cursor, where)
    else:
        raise InvalidInput("goes instead of a page number, not with one", "cursor")
    ranking, period, heading = await _open(state, ranking, period, exact)
    first, stop = bounds or (b"", None)
    window = await state.store.window(
        ranking, size, offset=offset, after=after, first=first, stop=stop
    )
    rows, following = window.rows, None
    if rows and rows[-1].position + 1 < window.end:
        following = _write_cursor(state, _Cursor(period.id, ranking.scope, rows[-1].key, bounds))
    found = Page(*heading, window.total, state.entries(ranking, rows), following)
    return state.dated(ranking, period, found), window


def _resume(state: State, cursor: object, where: Where) -> tuple[Ranking, Period, bytes]:
    """A cursor names its own ranking, which outlasts a reset. Any that is given must agree."""
    period_id, scope, key, _ = _read_cursor(state, cursor)
    period = state.schedule.find(period_id)
    named, ago, segment = where
    agrees = len(key) >= state.codec.size + WORD
    if named not in (None, period.id):
        asked = state.schedule.find(named, ago)
        agrees &= asked.kind == period.kind and asked.id != named
    if segment is not None:
        agrees &= scope == segments.parse_scope(state.settings.segments, segment)
    if not agrees:
        raise InvalidCursor("belongs to another period or segment; leave those out", "cursor")
    return Ranking(state.record, period.id, scope), period, key


def _write_cursor(state: State, cursor: _Cursor) -> str:
    ends = [bound[:WORD] for bound in cursor.bounds or ()]  # the rest of a bound is padding
    parts = cursor.period.encode(), cursor.scope, cursor.key, *ends
    return cursors.encode(state.record.incarnation, *parts)


def _read_cursor(state: State, cursor: object) -> _Cursor:
    period, scope, key, *ends = cursors.decode(state.record.incarnation, cursor, 3, 5)
    if ends != sorted(ends) or any(len(end) != WORD for end in ends):
        raise cursors.foreign()
    bounds = (ends[0], past(ends[1])) if ends else None
    return _Cursor(period.decode(errors="replace"), scope, key, bounds)


def distinct_ids(players: object) -> list[bytes]:
    if isinstance(players, str | bytes) or not isinstance(players, Iterable):
        raise InvalidInput(f"must be a list of ids, not {quoted(players)}", "players")
    given = list(islice(players, limits.AMONG + 1))
    if len(given) > limits.AMONG:
        raise InvalidInput(f"must hold at most {limits.AMONG:,} ids", "players")
    return list(dict.fromkeys(player_id(p, f"players[{n}]") for n, p in enumerate(given)))
