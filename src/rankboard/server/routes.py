"""The routes. A handler's docstring is its entry in the reference."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from starlette.responses import Response

from rankboard.boards import collection, reads, receipts, submit
from rankboard.boards.state import State, Where
from rankboard.model import shapes
from rankboard.model.errors import BoardNotFound, InvalidInput, PlayerNotFound, quoted
from rankboard.model.settings import Settings
from rankboard.server import access, schemas
from rankboard.server.access import Access
from rankboard.server.metrics import metrics
from rankboard.server.request import Request
from rankboard.server.routing import route

PERIOD = ("period", "ago")
RANKING = (*PERIOD, "segment", "exact")
PAGING = ("page", "size", "cursor")


def where(query: Mapping[str, Any]) -> Where:
    return query.get("period"), query.get("ago", 0), query.get("segment")


@route("GET", "/leaderboards", Access.ANYONE, query=("size", "cursor"), reply=shapes.BoardList)
async def list_boards(r: Request, size: int = 100, cursor: str | None = None) -> shapes.BoardList:
    """List the boards that the caller may see."""
    visible = partial(access.may_see, r.caller)
    return await collection.listing(r.boards._session, size, cursor, visible)


@route("PUT", "", Access.KEY, body=Settings, reply={200: Settings, 201: Settings})
async def create_board(r: Request) -> Response:
    """Create a board: 201, or 200 if it is there already with these settings."""
    given = r.fields()
    if given.get("sorted_set") is not None:
        access.require_admin(r.caller, "sorted_set")
    board, created = await collection.create(r.boards._session, r.name, given)
    return Response(
        shapes.to_json(board.settings), 201 if created else 200, None, "application/json"
    )


@route("DELETE", "", Access.ADMIN)
async def delete_board(r: Request) -> None:
    """Delete a board at once, however large."""
    if not await r.boards.delete(r.name):
        raise BoardNotFound(f"there is no board named {r.name!r}")


@route("GET", "settings", Access.OUTLINE, reply=Settings)
async def get_settings(r: Request) -> Settings:
    """Read a board's settings."""
    return await r.settings()


@route("PATCH", "settings", Access.ADMIN, body=Settings, reply=Settings)
async def update_settings(r: Request) -> Settings:
    """Change settings. Null puts one back to its default."""
    return await r.board.update(**r.fields(*Settings.__struct_fields__))


@route("POST", "close", Access.KEY, reply=Settings)
async def close_board(r: Request) -> Settings:
    """Close a board now, which makes its ranks final."""
    return await r.board.close()


@route(
    "POST",
    "scores",
    Access.OWN,
    query=("backfill",),
    body=schemas.Submission | list[schemas.Submission],
    reply=(shapes.Result, schemas.Results, schemas.Accepted, schemas.AllAccepted),
)
async def submit_scores(r: Request, backfill: bool = False) -> object:
    """Record a score, or a list of them, all or none. An `Idempotency-Key` makes a retry safe."""
    caller, body = r.caller, r.body
    listed = isinstance(body, list)
    items = body if listed else [body]
    if backfill:
        access.require_admin(caller, "backfill")
    if not caller.has_key:
        access.require_own_scores(caller, items)

    key = _idempotency_key(r.headers.get(b"idempotency-key"))
    scope = f"{caller.role}:{caller.player or ''}"
    batch = submit.Batch(items, listed, backfill, key, scope, masked=caller.role != "admin")
    results = await submit.submit(r.boards._session, r.name, r.guard, batch)
    metrics().scores.inc(sum(not result.replayed for result in results))
    if r.masked:
        accepted = schemas.Accepted()
        return schemas.AllAccepted([accepted] * len(results)) if listed else accepted
    return schemas.Results(results) if listed else results[0]


def _idempotency_key(header: bytes | None) -> bytes | None:
    """A header's bytes are the key, in whatever encoding. Receipts hold them read as Latin-1."""
    if header is None:
        return None
    receipts.checked_key(re.sub(rb"[\x80-\xff]", b"?", header).decode())
    return header.decode("latin-1").encode()


@route("GET", "", Access.SCORES, query=(*PAGING, *RANKING), reply=shapes.Page)
async def get_page(r: Request, page: int | None = None, **query: Any) -> object:
    """Read a page, by number or by cursor. It has 50 entries unless `size` says otherwise."""
    if page not in (None, 1) or "cursor" in query:
        return await r.board.page(page, **query)
    question = r.name, access.rights(r.caller, r.name), *query.items()
    return await r.load.first_pages.ask(question, lambda: r.board.page(page, **query))


@route(
    "GET",
    "players/{player}",
    Access.SCORES,
    query=("around", "fill", *RANKING),
    reply=shapes.Standing,
)
async def get_standing(r: Request, around: int = 5, **query: Any) -> shapes.Standing:
    """Read a player's rank, percentile and neighbours."""
    standing = await r.board.around(r.player, around, **query)
    if standing is None:
        raise PlayerNotFound.unranked(r.player)
    return standing


@route(
    "PATCH",
    "players/{player}",
    Access.KEY,
    query=PERIOD,
    body=schemas.Edit,
    reply={200: shapes.Entry, 204: None},
)
async def edit_player(r: Request, **query: Any) -> shapes.Entry | None:
    """Change a name or segments, or overwrite a score. It is 204 if there is no entry to show."""
    changes = r.fields(*schemas.Edit.__struct_fields__)
    if changes.get("score") is not None:
        access.require_admin(r.caller, "overwriting a score")
    entry = await r.board.edit(r.player, **changes, **query)
    return None if r.masked else entry


@route("DELETE", "players/{player}", Access.ADMIN, query=PERIOD)
async def remove_player(r: Request, **query: Any) -> None:
    """Take a player out of the open periods, or the one named."""
    if not await r.board.remove(r.player, **query):
        raise PlayerNotFound.unranked(r.player)


@route("PUT", "members/{player}", Access.OWN, body=schemas.Profile)
async def join(r: Request) -> None:
    """Count a player as a member before they score."""
    access.require_self(r.caller, r.player)
    await r.board.join(r.player, **r.fields(*schemas.Profile.__struct_fields__))


@route("POST", "among", Access.SCORES, query=RANKING, body=schemas.Players, reply=shapes.Among)
async def rank_among(r: Request, **query: Any) -> shapes.Among:
    """Rank some players against each other."""
    players = r.fields("players").get("players")
    if not isinstance(players, list):
        raise InvalidInput(f"must be a list of ids, not {quoted(players)}", "players")
    return await r.board.among(players, **query)


@route(
    "GET", "range", Access.SCORES, query=("low", "high", *PAGING, *RANKING), reply=shapes.RangePage
)
async def get_range(r: Request, **query: Any) -> shapes.RangePage:
    """Read the entries in a range of scores, and their count."""
    return await r.board.between(**query)


@route("GET", "rank-of", Access.SCORES, query=("score", *RANKING), reply=shapes.RankOf)
async def get_rank_of(r: Request, score: str, **query: Any) -> shapes.RankOf:
    """Find the rank that a score would get."""

    async def rank_of(state: State) -> shapes.RankOf:
        given = score.split(",") if state.settings.columns else score
        return await reads.rank_of(state, given, where(query), query.get("exact", False))

    return await r.boards._session.run(r.name, r.guard, rank_of)


@route("GET", "score-at", Access.SCORES, query=("percentile", *RANKING), reply=shapes.ScoreAt)
async def get_score_at(r: Request, **query: Any) -> shapes.ScoreAt:
    """Find the score that reaches a percentile."""
    return await r.board.score_at(**query)


@route("GET", "distribution", Access.SCORES, query=("buckets", *RANKING), reply=shapes.Distribution)
async def get_distribution(r: Request, **query: Any) -> shapes.Distribution:
    """Read a histogram of the scores."""
    return await r.board.distribution(**query)


@route("GET", "periods", Access.OUTLINE, query=("limit",), reply=shapes.Periods)
async def get_periods(r: Request, **query: Any) -> shapes.Periods:
    """List the current and kept periods, and the next reset."""
    return await r.board.periods(**query)


@route("GET", "bans", Access.ADMIN, query=("size", "cursor"), reply=shapes.BanList)
async def list_bans(r: Request, **query: Any) -> shapes.BanList:
    """List the banned players."""
    return await r.board.bans(**query)


@route("PUT", "bans/{player}", Access.ADMIN)
async def ban_player(r: Request) -> None:
    """Hide a player in every period, and refuse their scores."""
    await r.board.ban(r.player)


@route("DELETE", "bans/{player}", Access.ADMIN)
async def unban_player(r: Request) -> None:
    """Lift a ban, which restores the player's entries."""
    if not await r.board.unban(r.player):
        raise PlayerNotFound(f"{quoted(r.player)} is not banned", "player")


@route(
    "GET",
    "/players/{player}",
    Access.SCORES,
    query=("boards", *PERIOD, "exact"),
    reply=schemas.PlayerEntries,
)
async def get_entries(r: Request, boards: str, **query: Any) -> schemas.PlayerEntries:
    """Read one player's entry on each of several boards."""
    session, names = r.boards._session, boards.split(",")
    exact = query.get("exact", False)
    found = await collection.entries(session, r.guard, r.player, names, where(query), exact)
    return schemas.PlayerEntries(r.player, found)


@route("DELETE", "/players/{player}", Access.ADMIN, reply=schemas.Erased)
async def erase_player(r: Request) -> schemas.Erased:
    """Delete all that the store holds about a player, but their bans."""
    return schemas.Erased(await r.boards.erase(r.player))
