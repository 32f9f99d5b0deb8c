"""The game's routes and page, with rankboard mounted beside them at /boards."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

import rankboard
from examples import web
from examples.emoji.game import KEPT_SECONDS, LENGTH, PALETTE, Game, Player, board_name
from rankboard.server import create_app

STATIC = Path(__file__).with_name("static")


class NewGame(Struct, forbid_unknown_fields=True):
    seconds: Annotated[int, Meta(ge=1, le=3600)] = 600
    blind: bool = False


class NewPlayer(Struct, forbid_unknown_fields=True):
    name: Annotated[str, Meta(max_length=24, pattern=r"\S")]


class NewGuess(Struct, forbid_unknown_fields=True):
    emoji: list[str]

    def __post_init__(self) -> None:
        if len(self.emoji) != LENGTH or not set(self.emoji) <= set(PALETTE):
            raise ValueError(f"emoji must be {LENGTH} of {' '.join(PALETTE)}")


def build(store: str) -> Starlette:
    """Serve the emoji guessing game."""
    boards = rankboard.connect_async(store)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[dict[str, object]]:
        async with boards:
            yield {"boards": boards, "games": {}}  # each request's `state`

    routes = [
        Route("/", page),
        Route("/games", start, methods=["POST"]),
        Route("/games/{id}", describe),
        Route("/games/{id}/players", join, methods=["POST"]),
        Route("/games/{id}/me", me),
        Route("/games/{id}/guesses", guess, methods=["POST"]),
        Route("/games/{id}/leaderboard", leaderboard),
        Mount("/static", StaticFiles(directory=STATIC)),
        # Players have no key, so here they can only read, and blind boards stay blind.
        Mount("/boards", create_app(boards, admin_key=web.admin_key())),
    ]
    return Starlette(routes=routes, lifespan=lifespan, exception_handlers=web.ERROR_HANDLERS)


async def page(request: Request) -> Response:
    policy = {"content-security-policy": "default-src 'self'; img-src 'self' data:"}
    return FileResponse(STATIC / "index.html", headers=policy)


async def start(request: Request) -> Response:
    wanted, games = await web.read(request, NewGame), request.state.games
    game = await Game.start(request.state.boards, wanted.seconds, wanted.blind)
    games[game.id] = game
    # The board deletes itself; this forgets the rest.
    asyncio.get_running_loop().call_later(wanted.seconds + KEPT_SECONDS, games.pop, game.id)
    return web.reply(outline(game), 201)


async def describe(request: Request) -> Response:
    return web.reply(outline(game_of(request)))


async def join(request: Request) -> Response:
    game, wanted = game_of(request), await web.read(request, NewPlayer)
    token = await game.join(wanted.name.strip())
    return web.reply({"id": game.players[token].id, "token": token}, 201)


async def me(request: Request) -> Response:
    return web.reply(player_of(request))


async def guess(request: Request) -> Response:
    player, wanted = player_of(request), await web.read(request, NewGuess)
    return web.reply(await game_of(request).guess(player, wanted.emoji), 201)


async def leaderboard(request: Request) -> Response:
    board = await request.state.boards.get(board_name(request.path_params["id"]))
    # The library sees everything. `public` asks for no more than a stranger may see.
    return web.reply(await board.view(top=20, public=True))


def outline(game: Game) -> dict[str, object]:
    settings, now = game.board.settings, datetime.now(UTC)
    return {
        "id": game.id,
        "board": game.board.name,
        "blind": settings.blind,
        "seconds_left": max(0, ((settings.closes_at or now) - now).total_seconds()),
        "palette": PALETTE,
    }


def game_of(request: Request) -> Game:
    games: dict[str, Game] = request.state.games
    if game := games.get(request.path_params["id"]):
        return game
    raise HTTPException(404, "There is no such game. It may have ended long ago.")


def player_of(request: Request) -> Player:
    token = request.headers.get("authorization", "").removeprefix("Bearer ")
    if player := game_of(request).players.get(token):
        return player
    raise HTTPException(401, "Join this game, and send its token as 'Authorization: Bearer ...'.")


if __name__ == "__main__":
    web.command(build, "emoji.db")(prog_name="examples/emoji/run")
