"""A rating service: `POST /games` takes results, and rankboard serves every read."""

import asyncio
import random
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import click
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route

import rankboard
from examples import web
from examples.chess import ratings
from rankboard.server import create_app


def build(store: str, bots: bool = False) -> Starlette:
    """Rate chess games, and show the ratings live."""
    boards = rankboard.connect_async(store)

    async def finish_game(request: Request) -> Response:
        game = await web.read(request, ratings.Game)
        try:
            white, black = await ratings.rate(boards, game)
        except ratings.AlreadyRated:
            raise HTTPException(409, "That game has been rated already.") from None
        return web.reply({"white": summary(white), "black": summary(black)}, 201)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        async with boards:
            await ratings.create_boards(boards)
            playing = asyncio.create_task(play_bots(boards)) if bots else None
            yield
            if playing:
                playing.cancel()

    routes = [
        Route("/games", finish_game, methods=["POST"]),
        Mount("/", create_app(boards, admin_key=web.admin_key())),
    ]
    return Starlette(routes=routes, lifespan=lifespan, exception_handlers=web.ERROR_HANDLERS)


def summary(result: rankboard.Result) -> dict[str, object]:
    before = result.previous.score if result.previous else ratings.FIRST_RATING
    return {"before": before, "after": result.entry.score, "rank": result.entry.rank}


async def play_bots(boards: rankboard.AsyncBoards) -> None:
    """Finish ten games a second among 60 bots. The higher number tends to win."""
    while True:
        white, black = random.sample(range(1, 61), 2)
        lead = random.gauss(white - black, 30)
        game = ratings.Game(
            id=uuid.uuid4().hex,
            time_control=random.choice(ratings.TIME_CONTROLS),
            white=f"bot-{white}",
            black=f"bot-{black}",
            result="1-0" if lead > 5 else "0-1" if lead < -5 else "1/2-1/2",
        )
        with suppress(rankboard.StoreError, rankboard.PlayerBanned):
            await ratings.rate(boards, game)
        await asyncio.sleep(0.1)


if __name__ == "__main__":
    bots = click.option("--bots", is_flag=True, help="Keep the boards moving with made-up games.")
    bots(web.command(build, "chess.db"))(prog_name="examples/chess/run")
